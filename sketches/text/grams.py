"""Judging the L-grams of one partition, by comparing their bytes, and marking them in shards."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.kernel import U64, Array, inline, kernel
from motherlode.sketches.text import rolling, units
from motherlode.sketches.text.minimizers import Copies, Stretches
from motherlode.sketches.text.rolling import Prefixes, prepare, span_hash
from motherlode.sketches.text.units import (
    END,
    PADDING,
    Text,
    is_start,
    matching_bytes,
    next_unit,
    previous_unit,
    skip,
)

# Marks, on the bytes of the unit where an L-gram starts.
REPEATED = 1  # it occurs often enough
LATER = 2  # and once wholly before this occurrence
OPENS = 4  # or after two different units, so a maximal repeat may start here. First byte only

IN_INPUT, IN_REFERENCE, _DIVERSE = 1, 2, 4


class Rule(NamedTuple):
    length: int
    min_count: int
    sides: int = IN_INPUT  # where an L-gram must occur


class Verdicts(NamedTuple):
    """The marks of spans of a shard, laid end to end."""

    starts: Array
    lengths: Array
    marks: Array


class _Group(NamedTuple):
    """Stretches in order of key, then of input."""

    starts: Array  # in the partition's text
    places: Array  # shard << 32 | start in the shard
    weights: Array
    sides: Array


class _Classes(NamedTuple):
    """The distinct L-grams of one key."""

    slots: Array  # hash << 32 | class + 1, by linear probing
    of_position: Array
    first: Array  # position
    place: Array
    counts: Array
    traits: Array


def judge(
    shards: Sequence[Stretches], sides: Sequence[int], separator: int, rule: Rule
) -> Iterator[tuple[int, Verdicts]]:
    """(index of a shard, its verdicts), given one partition of each shard in input order."""
    keys, starts, lengths, weights, data = map(np.concatenate, zip(*shards, strict=True))
    owners = np.arange(len(shards)).repeat([len(shard.keys) for shard in shards])
    order = units.by_key(keys)
    sizes = np.diff(units.key_bounds(keys[order]))
    order = order[(sizes > 1).repeat(sizes) | (weights[order] != 1)]  # the rest occur once
    if not len(order):
        return
    held_at = units.offsets_of(lengths + 1)[:-1] + 1 + owners * (1 + PADDING)
    text = Text(units.gather(data, held_at[order], lengths[order], True), separator)
    del data
    owners, starts, bounds = owners[order], starts[order], units.key_bounds(keys[order])
    group = _Group(
        units.offsets_of(lengths[order] + 1) + 1,
        owners << 32 | starts,
        np.abs(weights[order]),
        np.array(sides, np.uint8)[owners],
    )
    marks, marked = buffers.scratch(len(text.data), np.uint8), np.empty(len(order), np.int32)
    classes = _classes(int(np.diff(group.starts[bounds]).max()))
    _judge(text, group, bounds, rule, classes, rolling.prefixes(int(lengths.max())), marks, marked)
    chosen = np.flatnonzero(marked)
    chosen = chosen[units.by_key(owners[chosen])]
    cuts = units.key_bounds(owners[chosen])
    for part in np.split(chosen, cuts[1:-1]) if len(chosen) else ():
        own = units.gather(marks, group.starts[part], marked[part])
        yield int(owners[part[0]]), Verdicts(starts[part], marked[part], own)


def _classes(room: int) -> _Classes:
    kinds = np.uint32, np.int32, np.int64, np.int64, np.uint8
    return _Classes(np.empty(4 * room + 16, U64), *(np.empty(room, kind) for kind in kinds))


def mark(size: int, verdicts: Iterable[Verdicts], copies: Iterable[Copies]) -> Array:
    """A mark for each byte of a shard's text."""
    marks = np.zeros(size + 1, np.uint8)
    for part in verdicts:
        _paint(part, marks)
    for copied in copies:
        _paint_copies(copied, marks)
    return marks


def spans(text: Text, marks: Array, flag: int, length: int) -> tuple[Array, Array]:
    """For each run of L-grams with a flag, where the first starts and the last ends."""
    flagged = marks & flag
    edges = np.flatnonzero(flagged[1:] != flagged[:-1]) + 1
    starts, stops = edges[0::2].copy(), edges[1::2].copy()
    _skip_all(text, length - 1, stops)
    return starts, stops


@inline
def _follow_equal_units(text: Text, here: int, there: int) -> bool:
    size = here - previous_unit(text, here)
    if there <= size or not is_start(text, there - size):
        return False
    return matching_bytes(text.data, here - size, there - size, 0, size) == size


@inline
def _find(text: Text, classes: _Classes, mask: U64, hashed: U64, head: int, tail: int) -> U64:
    """The slot of this L-gram's class, or the free one that it should take."""
    slot = hashed & mask
    while classes.slots[slot]:
        held = classes.slots[slot]
        if held >> U64(32) == hashed >> U64(32):
            first = classes.first[np.uint32(held) - 1]
            if matching_bytes(text.data, head, first, 0, tail - head) == tail - head:
                break
        slot = slot + U64(1) & mask
    return slot


@inline
def _classify(
    text: Text,
    group: _Group,
    stretch: int,
    length: int,
    classes: _Classes,
    known: Prefixes,
    base: int,
    mask: U64,
    count: int,
) -> int:
    """Give each L-gram of a stretch its class. Returns the number of classes."""
    start, stop = group.starts[stretch], group.starts[stretch + 1] - 1
    head = next_unit(text, start)
    tail = skip(text, head, length)[0]
    prepare(known, text.data, start, stop)
    weight, side = group.weights[stretch], group.sides[stretch]
    while True:
        hashed = span_hash(known, text.data, start, head, tail)
        slot, distance, matched_to = _find(text, classes, mask, hashed, head, tail), 0, tail
        if classes.slots[slot]:
            found = np.uint32(classes.slots[slot] - U64(1))
            distance = head - classes.first[found]
            # As far as the text goes on alike, the following L-grams are known without a look.
            matched_to += matching_bytes(text.data, tail, tail - distance, 0, stop - tail)
            if not _follow_equal_units(text, head, head - distance):
                classes.traits[found] |= _DIVERSE
        else:
            found, count = np.uint32(count), count + 1
            classes.slots[slot] = hashed >> U64(32) << U64(32) | U64(count)
            classes.first[found], classes.counts[found] = head, 0
            classes.place[found] = group.places[stretch] + head - start
            classes.traits[found] = _DIVERSE if text.data[head - 1] == END else 0
        while True:
            classes.of_position[U64(head - base)] = found
            classes.counts[found] += weight
            classes.traits[found] |= side
            if tail == stop:
                return count
            head, tail = next_unit(text, head), next_unit(text, tail)
            if tail > matched_to:
                break
            found = classes.of_position[U64(head - distance - base)]


@inline
def _mark(
    text: Text, group: _Group, stretch: int, rule: Rule, classes: _Classes, base: int, marks: Array
) -> int:
    """Mark a stretch's L-grams. Returns how many of its bytes reach to the last mark."""
    start, stop = group.starts[stretch], group.starts[stretch + 1] - 1
    head, marked = next_unit(text, start), 0
    tail = skip(text, head, rule.length)[0]
    marks[start:head], to_place = 0, group.places[stretch] - start
    while True:
        found, following = classes.of_position[U64(head - base)], next_unit(text, head)
        traits = classes.traits[found]
        is_repeated = (classes.counts[found] >= rule.min_count) & (
            traits & rule.sides == rule.sides
        )
        is_later = classes.place[found] + tail - head <= to_place + head
        flags = is_repeated * (REPEATED | is_later * LATER | (traits & _DIVERSE != 0) * OPENS)
        marks[U64(head)], marked = flags, following - start if is_repeated else marked
        while head + 1 < following:
            head += 1
            marks[U64(head)] = flags & ~OPENS
        if tail == stop:
            return marked
        head, tail = following, next_unit(text, tail)


@kernel
def _judge(
    text: Text,
    group: _Group,
    bounds: Array,
    rule: Rule,
    classes: _Classes,
    known: Prefixes,
    marks: Array,
    marked: Array,
) -> None:
    for key in range(len(bounds) - 1):
        first, stop = bounds[key], bounds[key + 1]
        base, slots, count = group.starts[first], 16, 0
        while slots < 2 * (group.starts[stop] - base - (stop - first) * rule.length):
            slots *= 2
        classes.slots[:slots] = 0
        for stretch in range(first, stop):
            mask = U64(slots - 1)
            count = _classify(text, group, stretch, rule.length, classes, known, base, mask, count)
        for stretch in range(first, stop):
            marked[stretch] = _mark(text, group, stretch, rule, classes, base, marks)


@kernel
def _paint(verdicts: Verdicts, marks: Array) -> None:
    held = 1
    for span in range(len(verdicts.starts)):
        start = verdicts.starts[span]
        for i in range(verdicts.lengths[span]):
            marks[U64(start + i)] |= verdicts.marks[U64(held + i)]
        held += verdicts.lengths[span]


@kernel
def _paint_copies(copies: Copies, marks: Array) -> None:
    for span in range(len(copies.starts)):
        start, source = copies.starts[span], copies.sources[span]
        for i in range(copies.lengths[span]):
            flags = marks[U64(source + i)]
            marks[U64(start + i)] = flags | (flags & REPEATED) * LATER


@kernel
def _skip_all(text: Text, count: int, positions: Array) -> None:
    for i in range(len(positions)):
        positions[i] = skip(text, positions[i], count)[0]
