"""One sweep of a buffer: it counts the patterns that are known, and finds those that should be."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from motherlode.sketches.kernel import Array, inline, kernel
from motherlode.sketches.patterns.lattice import NONE, Lattice

ANY_SIZE = 2**31
# What a kernel returns instead of the number of patterns.
OUT_OF_PATTERNS, OUT_OF_ROOM, HOPELESS = -1, -2, -3
# A task is a tree or episode to grow: its entry, its size, its occurrences, and the end of its siblings'.
PATTERN, SIZE, START, STOP, TOP = range(5)


class Buffer(NamedTuple):
    """Records that wait for a sweep: baskets, events or nodes."""

    labels: Array  # int32
    marks: Array  # int64, by record: a basket's length, an event's time or a node's depth
    weights: Array  # by record; zero for one that is only the context of others


def joined(parts: Sequence[Buffer]) -> Buffer:
    if len(parts) == 1:
        return parts[0]
    empty = np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0)
    return Buffer(*map(np.concatenate, zip(empty, *parts, strict=True)))


def one_in(step: int, count: int) -> Array:
    """A mask that is the same each time, and follows no period of the data."""
    return np.random.default_rng(0).integers(0, step, count) == 0


class Bars(NamedTuple):
    """What decides whether a pattern is in the lattice after a sweep."""

    floor: float  # the most that an unknown pattern has occurred before
    unsettled: float  # what it may have occurred beyond its parent's count
    enter: float  # an unknown pattern's upper bound must pass this
    stay: float  # and a known one's, this
    total: float  # the weight of all earlier records
    max_size: int


class Growth(NamedTuple):
    """A kernel's view of the old lattice, and its room for the new one."""

    bars: Bars
    longest: int  # a pattern with more removable labels has too many sub-patterns to hold
    known: Lattice
    first_child: Array  # in `known`
    next_sibling: Array
    found: Lattice  # its bounds are those from before the buffer
    origins: Array  # by found pattern: its entry in `known`, or NONE
    counts: Array  # by found pattern: in the buffer


class Tallies(NamedTuple):
    """By label, of the ways in which one tree or episode can grow."""

    counts: Array
    unsettled: Array  # counts that a later sweep will make
    lasts: Array  # what was last counted, so that nothing counts twice
    places: Array  # how many occurrences to list; then where the next goes, or NONE
    origins: Array  # in the known lattice
    touched: Array  # the labels that have any of these


def new_tallies(labels: int) -> Tallies:
    counts, unsettled = np.zeros((2, labels))
    lasts, origins, touched = np.full((3, labels + 1), NONE, np.int32)
    return Tallies(counts, unsettled, lasts, np.zeros_like(origins), origins, touched)


class Sweep(ABC):
    """A buffer, arranged for one kind of pattern."""

    are_sets: ClassVar[bool] = False
    weight: float  # of the records that this sweep settles
    singles: Array  # by label: the count that it settles
    unsettled = 0.0  # the weight of records that it searches, but leaves to a later sweep to count

    def guide(self, known: Lattice, bars: Bars) -> Lattice:
        """The known patterns, with the parents by which `search` will reach them."""
        return known

    @abstractmethod
    def search(self, growth: Growth, room: int) -> int:
        """Add to the single labels in `growth.found`, within `room` bytes. Returns how many it holds."""

    def rest(self) -> list[Buffer]:
        """After a search: what the next sweep needs of this buffer."""
        return []

    def grown(self, known: Lattice, bars: Bars, most: int, most_room: int) -> Lattice | None:
        """The lattice after this buffer; None if that has more than `most` larger patterns."""
        guide, singles = self.guide(known, bars), known.singles
        children, siblings = np.full((2, known.size), NONE, np.int32)
        _link(guide.parents, children, siblings)
        capacity = min(most, 2 * known.size + min(1 << 18, 64 * singles))
        room = min(most_room, 1 << 21)
        while True:
            found = Lattice(*(np.empty(singles + capacity, column.dtype) for column in known))
            for new, old in zip(found, known, strict=True):
                new[:singles] = old[:singles]
            origins, counts = np.empty(found.size, np.int32), np.empty(found.size)
            origins[:singles], counts[:singles] = np.arange(singles), self.singles
            longest = (most + singles).bit_length()
            size = self.search(
                Growth(bars, longest, guide, children, siblings, found, origins, counts), room
            )
            if size == OUT_OF_PATTERNS and capacity < most:
                capacity = min(most, 16 * capacity)
            elif size == OUT_OF_ROOM and room < most_room:
                room = min(most_room, 16 * room)
            elif size < 0:
                return None
            else:
                shape = (column[:size].copy() for column in found[:3])
                return Lattice(*shape, *(bound[:size] + counts[:size] for bound in found[3:]))


@kernel
def _link(parents: Array, first_child: Array, next_sibling: Array) -> None:
    for entry in range(len(parents) - 1, -1, -1):
        if parents[entry] != NONE:
            next_sibling[entry], first_child[parents[entry]] = first_child[parents[entry]], entry


@inline
def first_known_child(growth: Growth, pattern: int) -> int:
    origin = growth.origins[pattern]
    return NONE if origin == NONE else growth.first_child[origin]


@inline
def add_known_children(
    growth: Growth, tallies: Tallies, pattern: int, depth: int, touched: int
) -> int:
    """Those with no occurrence in the buffer may stay too. Returns the new number of touched labels."""
    child = first_known_child(growth, pattern)
    while child != NONE:
        label = growth.known.labels[child]
        if growth.known.depths[child] == depth:
            tallies.origins[label], tallies.touched[touched] = child, label
            touched += tallies.lasts[label] == NONE
        child = growth.next_sibling[child]
    return touched


@inline
def clear(tallies: Tallies, touched: int) -> None:
    for label in tallies.touched[:touched]:
        tallies.counts[label] = tallies.unsettled[label] = 0.0
        tallies.lasts[label] = tallies.origins[label] = NONE
        tallies.places[label] = 0


@inline
def push(task: Array, pattern: int, size: int, start: int, stop: int) -> None:
    task[PATTERN], task[SIZE], task[START], task[STOP] = pattern, size, start, stop


@inline
def order_tasks(tasks: Array, top: int) -> None:
    """The earliest task goes first: it has the most room to grow, so an explosion shows early."""
    for row in range(len(tasks)):
        tasks[row, TOP] = top
    for row in range(len(tasks) // 2):
        for field in range(TOP):
            tasks[row, field], tasks[-1 - row, field] = tasks[-1 - row, field], tasks[row, field]


@inline
def inherited_upper(growth: Growth, parent: int) -> float:
    """The most that an unknown child of a found pattern has occurred before the buffer."""
    return min(growth.bars.floor, growth.found.uppers[parent] + growth.bars.unsettled)


@inline
def belongs(growth: Growth, origin: int, upper_if_unknown: float, count: float) -> bool:
    if origin == NONE:
        return upper_if_unknown + count > growth.bars.enter
    return growth.known.uppers[origin] + count > growth.bars.stay


@inline
def record(
    growth: Growth,
    entry: int,
    step: tuple[int, int, int],
    origin: int,
    bounds_if_unknown: tuple[float, float],
    count: float,
) -> None:
    """Write down a pattern. Its step is its parent, and its last label and depth."""
    found, known = growth.found, growth.known
    found.parents[entry], found.labels[entry], found.depths[entry] = step[0], step[1], step[2]
    growth.origins[entry], growth.counts[entry] = origin, count
    found.lowers[entry], found.uppers[entry] = (
        bounds_if_unknown if origin == NONE else (known.lowers[origin], known.uppers[origin])
    )
