"""Patterns as a prefix tree in flat arrays, each with bounds on its count.

A pattern is its parent and one more label. The first entries are the labels themselves, each at its
own number, and a parent comes before its children. Nothing counts more than its parent does.
"""

from typing import Any, NamedTuple

import numpy as np

from motherlode.sketches.encoding import checked, require
from motherlode.sketches.hashing import GOLDEN, scramble
from motherlode.sketches.index import Index
from motherlode.sketches.kernel import U64, Array, kernel

NONE = -1


class Lattice(NamedTuple):
    parents: Array  # int32; NONE for a single label
    labels: Array  # int32
    depths: Array  # int32; of the last node of a tree, and else zero
    lowers: Array  # float64, in which whole counts are exact
    uppers: Array

    @property
    def size(self) -> int:
        return len(self.parents)

    @property
    def singles(self) -> int:
        return int(np.searchsorted(self.parents != NONE, True))

    def widened(self, labels: int, upper: float) -> "Lattice":
        """With so many single labels. Each new one has occurred at most `upper` times."""
        known = self.singles
        if labels == known:
            return self
        added = single_labels(labels, upper)
        wider = Lattice(
            *(
                np.concatenate([ours[:known], new[known:], ours[known:]])
                for ours, new in zip(self, added, strict=True)
            )
        )
        wider.parents[wider.parents >= known] += labels - known
        return wider

    def only(self, is_kept: Array) -> "Lattice":
        """Some of the patterns, with all their parents. Labels are numbered anew, in their order."""
        places = np.append(np.cumsum(is_kept) - 1, NONE).astype(np.int32)
        kept = Lattice(*(column[is_kept] for column in self))
        return kept._replace(parents=places[kept.parents], labels=places[kept.labels])

    def are_in_use(self) -> Array:
        """By label: whether a larger pattern holds it."""
        singles, is_used = self.singles, np.zeros(self.size, np.bool_)
        is_used[self.labels[singles:]] = is_used[self.parents[singles:]] = True
        return is_used[:singles]

    def lengths(self) -> Array:
        lengths = np.empty(self.size, np.int64)
        _measure(self.parents, lengths)
        return lengths

    def paths(self, patterns: Array) -> tuple[Array, Array]:
        """Offsets and entries: the prefixes of each pattern, the shortest first."""
        offsets = np.concatenate([[0], self.lengths()[patterns].cumsum()])
        entries = np.empty(offsets[-1], np.int32)
        _trace(self.parents, patterns.astype(np.int64), offsets, entries)
        return offsets, entries

    def prints(self, are_sets: bool) -> Array:
        """Fingerprints. A set's is the sum of its labels', so the order of labels does not matter."""
        prints = np.empty((self.size, 2), U64)
        _fingerprint(self, are_sets, prints)
        return prints

    def to_state(self) -> dict[str, Any]:
        bounds = {"lowers": compact(self.lowers), "missed": compact(self.uppers - self.lowers)}
        if bounds["missed"].dtype == np.float64:  # adding it back would round
            bounds = {"lowers": bounds["lowers"], "uppers": self.uppers}
        return {"parents": self.parents, "labels": self.labels, "depths": self.depths} | bounds

    @staticmethod
    def from_state(state: dict[str, Any], singles: int, are_trees: bool) -> "Lattice":
        size = len(state["parents"])
        is_single = np.arange(size) < singles
        parents = checked(state["parents"], np.int64, size, -1 * is_single, np.arange(size) - 1)
        labels = checked(state["labels"], np.int64, size, 0, singles - 1)
        require(size >= singles and (parents[:singles] == NONE).all(), "a label has a parent")
        require((labels[:singles] == np.arange(singles)).all(), "a label is out of place")
        is_deep = ~is_single & are_trees
        depths = checked(state["depths"], np.int64, size, is_deep)
        checked(depths, np.int64, size, high=(depths[parents] + 1) * is_deep)
        lowers = amounts(state["lowers"], size)
        uppers = state["uppers"] if "uppers" in state else lowers + amounts(state["missed"], size)
        uppers = checked(amounts(uppers, size), np.float64, size, lowers)
        parents, labels, depths = (column.astype(np.int32) for column in (parents, labels, depths))
        return Lattice(parents, labels, depths, lowers, uppers)


def single_labels(count: int, upper: float = 0.0) -> Lattice:
    parents, labels = np.full(count, NONE, np.int32), np.arange(count, dtype=np.int32)
    return Lattice(
        parents, labels, np.zeros(count, np.int32), np.zeros(count), np.full(count, 1.0 * upper)
    )


def compact(amounts: Array) -> Array:
    """As integers if all are whole, since those are stored in fewer bytes."""
    return amounts.astype(np.int64) if (amounts == np.floor(amounts)).all() else amounts


def amounts(stored: Array, length: int) -> Array:
    return checked(stored.astype(np.float64), np.float64, length, 0, 2.0**62)


def indexed(prints: Array) -> Index:
    """An index in which each of these distinct fingerprints has its own row's number."""
    index = Index()
    index.reserve(len(prints) + 1)
    index.number(prints, np.empty(len(prints), np.int32))
    return index


class Side(NamedTuple):
    """One of two lattices to be added."""

    lattice: Lattice
    floor: float  # the most that a pattern it lacks has occurred
    label_floor: float  # the same for a single label
    unsettled: float  # the weight of occurrences that its counts leave for later


def added(ours: Side, theirs: Side, numbers: Array, labels: int, are_sets: bool) -> Lattice:
    """The sum of two lattices. `numbers` are their labels among all the `labels`."""
    left = ours.lattice.widened(labels, ours.label_floor)
    right = theirs.lattice._replace(labels=numbers[theirs.lattice.labels])
    index, homes = indexed(left.prints(are_sets)), np.empty(right.size, np.int32)
    index.number(right.prints(are_sets), homes)
    new = index.first_rows(homes, left.size)
    parents, names, depths = (
        np.concatenate(pair)
        for pair in [
            (left.parents, homes[right.parents[new]]),
            (left.labels, right.labels[new]),
            (left.depths, right.depths[new]),
        ]
    )
    whole = Lattice(parents, names, depths, np.zeros(index.size), np.zeros(index.size))
    for side, own, places in ((ours, left, np.arange(left.size)), (theirs, right, homes)):
        uppers = np.full(index.size, np.nan)
        uppers[:labels], uppers[places] = side.label_floor, own.uppers
        _inherit(whole, side.floor, side.unsettled, are_sets, uppers)
        whole.lowers[places] += own.lowers
        whole.uppers[:] += uppers
    return whole


@kernel
def _inherit(lattice: Lattice, floor: float, slack: float, are_sets: bool, uppers: Array) -> None:
    """Give each pattern without an upper bound the best that its parts prove."""
    for entry in range(len(uppers)):
        if np.isnan(uppers[entry]):
            uppers[entry] = min(floor, uppers[lattice.parents[entry]] + slack)
            if are_sets:
                uppers[entry] = min(uppers[entry], uppers[lattice.labels[entry]])


@kernel
def _measure(parents: Array, lengths: Array) -> None:
    for entry in range(len(parents)):
        lengths[entry] = 1 if parents[entry] == NONE else lengths[parents[entry]] + 1


@kernel
def _trace(parents: Array, patterns: Array, offsets: Array, entries: Array) -> None:
    for row in range(len(patterns)):
        entry = patterns[row]
        for place in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            entries[place], entry = entry, parents[entry]


@kernel
def _fingerprint(lattice: Lattice, are_sets: bool, prints: Array) -> None:
    for entry in range(len(prints)):
        parent = lattice.parents[entry]
        step = U64(lattice.labels[entry]) << U64(32) | U64(lattice.depths[entry])
        for word in range(2):
            before = U64(0) if parent == NONE else prints[parent, word]
            own = scramble(scramble(step + GOLDEN) + U64(word) * GOLDEN)
            prints[entry, word] = own + (before if are_sets else scramble(before))
