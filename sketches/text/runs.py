"""The repeated runs of a shard, and how much of each place's text the other shards need to see.

A maximal repeat starts at an opening: an L-gram that follows two different units. It is no longer
than the text from there still follows two different units somewhere. Sending all of a run from
each opening would be quadratic, so hashes of prefixes of 2L, 6L, 32L ... bytes go first (the
rungs of a ladder), and text is then sent up to the first rung that always follows the same unit.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from motherlode.sketches.kernel import U64, Array, inline, kernel
from motherlode.sketches.text import grams, rolling, units
from motherlode.sketches.text.corpus import Corpus
from motherlode.sketches.text.rolling import Prefixes, prepare, span_hash
from motherlode.sketches.text.units import END, ODD, Text, digest, is_start, previous_unit

MIXED = U64(0)  # in place of the unit before: several different ones, or a document's start
_RUNGS = 2, 6, 32, 256, 4096, 65536  # in bytes for each unit of L. Few repeats get far up


class Openings(NamedTuple):
    text: Text  # each run with the unit before it
    starts: Array
    lengths: Array  # in bytes
    documents: Array
    offsets: Array  # as Corpus.places gives them


class Rungs(NamedTuple):
    numbers: Array  # in their shard
    hashes: Array
    befores: Array


def openings(corpus: Corpus, marks: Array, length: int) -> Openings:
    """Every opening of a marked shard, reaching to the end of its run."""
    heads, stops = grams.spans(corpus.text, marks, grams.REPEATED, length)
    places = np.flatnonzero(marks >= grams.OPENS)
    starts = units_before(corpus.text, heads.astype(np.int32))[0]
    text = Text(units.gather(corpus.text.data, starts, stops - starts, True), corpus.text.separator)
    per_run = np.diff(np.searchsorted(places, heads), append=len(places))
    moved = units.offsets_of(stops - starts + 1)[:-1] + 1 - starts
    columns = places + moved.repeat(per_run), stops.repeat(per_run) - places, *corpus.places(places)
    return Openings(text, *(column.astype(np.int32) for column in columns))


def units_before(text: Text, positions: Array) -> tuple[Array, Array]:
    """Where the unit before each position starts, and its hash."""
    starts, hashes = np.empty_like(positions), np.empty(len(positions), U64)
    _units_before(text, positions, starts, hashes)
    return starts, hashes


def ladder(found: Openings, length: int, partitions: int) -> tuple[Array, list[tuple[int, Rungs]]]:
    """The number of each opening's rungs in turn, and the rungs by partition.

    A rung that was seen lately keeps its number, so a passage with many copies is sent once.
    """
    rungs = _rungs(length)
    count = int(np.searchsorted(rungs, found.lengths).sum())
    numbers, hashes, befores = np.empty(count, np.int32), *np.empty((2, count), U64)
    known, lately = rolling.prefixes(int(found.lengths.max())), np.zeros(1 << 16, np.int32)
    count = _hash_rungs(found, rungs, known, lately, Rungs(numbers, hashes, befores))
    order, parts = units.by_partition((hashes[:count] >> U64(32)).astype(np.uint32), partitions)
    keys = hashes[:count].astype(np.uint32)
    chosen = ((partition, order[part]) for partition, part in parts)
    return numbers, [(n, Rungs(own, keys.take(own), befores.take(own))) for n, own in chosen]


def mixed_rungs(shards: Sequence[Rungs]) -> Iterator[Array]:
    """For each shard, the numbers of its rungs that follow different units anywhere."""
    _, keys, befores = map(np.concatenate, zip(*shards, strict=True))
    is_mixed = np.zeros(len(keys), np.bool_)
    order = units.by_key(keys).astype(np.intp)
    _find_mixed(order, keys.take(order), befores.take(order), is_mixed)
    for shard in shards:
        yield shard.numbers[is_mixed[: len(shard.numbers)]]
        is_mixed = is_mixed[len(shard.numbers) :]


def shorten(found: Openings, length: int, numbers: Array, mixed: Sequence[Array]) -> Openings:
    """The openings, each reaching to its first rung that is not mixed."""
    is_mixed, lengths = np.zeros(len(numbers), np.bool_), found.lengths.copy()
    for part in mixed:
        is_mixed[part] = True
    _shorten(found, _rungs(length), is_mixed.take(numbers), lengths)
    return found._replace(lengths=lengths)


def _rungs(length: int) -> Array:
    return np.append(length * np.array(_RUNGS), 2**62)


def agreed(befores: Array, classes: Array, firsts: Array) -> Array:
    """For each class the unit before all of its rows, or MIXED."""
    shared = befores[firsts]
    shared[classes[befores != shared[classes]]] = MIXED
    return shared


@inline
def _unit_before(text: Text, position: int) -> tuple[int, U64]:
    start = previous_unit(text, position)
    return start, MIXED if text.data[start] == END else digest(text.data, start, position)


@kernel
def _units_before(text: Text, positions: Array, starts: Array, hashes: Array) -> None:
    for i in range(len(positions)):
        starts[i], hashes[i] = _unit_before(text, np.int64(positions[i]))


@kernel
def _hash_rungs(found: Openings, rungs: Array, known: Prefixes, lately: Array, sent: Rungs) -> int:
    data, climbed, count, prepared_at, prepared_to = found.text.data, 0, 0, 0, 0
    for opening in range(len(found.starts)):
        start, length = found.starts[opening], found.lengths[opening]
        if length > rungs[0] and start >= prepared_to:
            prepared_at, prepared_to = start, start + length
            prepare(known, data, prepared_at, prepared_to)
        before = _unit_before(found.text, np.int64(start))[1]
        for rung in rungs:
            if rung >= length:
                break
            hashed = span_hash(known, data, prepared_at, start, start + rung) + U64(rung) * ODD
            slot = hashed & U64(len(lately) - 1)
            number = lately[slot]
            if number == count or sent.hashes[number] != hashed:
                number, lately[slot], count = np.int32(count), count, count + 1
                sent.hashes[number], sent.befores[number] = hashed, before
            elif sent.befores[number] != before:
                sent.befores[number] = MIXED
            sent.numbers[climbed], climbed = number, climbed + 1
    return count


@kernel
def _find_mixed(order: Array, keys: Array, befores: Array, is_mixed: Array) -> None:
    first = 0
    while first < len(keys):
        stop, differs = first, False
        while stop < len(keys) and keys[stop] == keys[first]:
            differs |= (befores[stop] == MIXED) | (befores[stop] != befores[first])
            stop += 1
        for at in range(first, stop if differs else first):
            is_mixed[order[at]] = True
        first = stop


@kernel
def _shorten(found: Openings, rungs: Array, is_mixed: Array, lengths: Array) -> None:
    climbed = 0
    for opening in range(len(lengths)):
        for rung in rungs:
            if rung >= found.lengths[opening]:
                break
            if not is_mixed[climbed] and rung < lengths[opening]:
                lengths[opening] = rung
                while not is_start(found.text, found.starts[opening] + lengths[opening]):
                    lengths[opening] += 1
            climbed += 1
