"""The repeated runs of a shard, and how much of each place's text the other shards need to see.

A maximal repeat starts at an opening: an L-gram that follows two different units. It is no longer
than the text from there still follows two different units somewhere. Sending all of a run from
each opening would be quadratic, so hashes of prefixes of 4L, 16L, 64L ... bytes go first (the
rungs of a ladder), and text is then sent up to the first rung that always follows the same unit.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from motherlode.sketches.index import Index
from motherlode.sketches.kernel import U64, Array, kernel
from motherlode.sketches.text import grams, rolling, units
from motherlode.sketches.text.corpus import Corpus
from motherlode.sketches.text.rolling import Prefixes, prepare, span_hash
from motherlode.sketches.text.units import END, Text, digest, is_start, previous_unit

MIXED = U64(0)  # in place of the unit before: several different ones, or a document's start
_STEP = 4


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
    """The number of each opening's rungs in turn, and the distinct rungs by partition."""
    heights, rung = np.zeros(len(found.starts), np.int8), _STEP * length
    while (is_longer := found.lengths > rung).any():
        heights += is_longer
        rung *= _STEP
    prints = np.zeros((int(heights.sum()), 2), U64)
    known = rolling.prefixes(int(found.lengths.max(initial=0)))
    _hash_rungs(found, _STEP * length, known, prints)
    numbers, firsts, befores = _classes(
        prints, units_before(found.text, found.starts)[1].repeat(heights)
    )
    hashes = prints[firsts, 0]
    keys = (hashes >> U64(32)).astype(np.uint32)
    order = units.by_key(keys)
    parts = [(n, order[part]) for n, part in units.key_ranges(keys[order], partitions)]
    return numbers, [(n, Rungs(part, hashes[part], befores[part])) for n, part in parts]


def mixed_rungs(shards: Sequence[Rungs]) -> Iterator[Array]:
    """For each shard, the numbers of its rungs that follow different units anywhere."""
    _, hashes, befores = map(np.concatenate, zip(*shards, strict=True))
    classes, _, befores = _classes(np.stack([hashes, hashes], axis=1), befores)
    is_mixed = (befores == MIXED)[classes]
    for shard in shards:
        yield shard.numbers[is_mixed[: len(shard.numbers)]]
        is_mixed = is_mixed[len(shard.numbers) :]


def shorten(found: Openings, length: int, numbers: Array, mixed: Sequence[Array]) -> Openings:
    """The openings, each reaching to its first rung that is not mixed."""
    is_mixed, lengths = np.zeros(len(numbers), np.bool_), found.lengths.copy()
    for part in mixed:
        is_mixed[part] = True
    _shorten(found, _STEP * length, is_mixed[numbers], lengths)
    return found._replace(lengths=lengths)


def _classes(prints: Array, befores: Array) -> tuple[Array, Array, Array]:
    """Each row's class; each class's first row, and the unit before all its rows or MIXED."""
    index, classes = Index(), np.empty(len(prints), np.int32)
    index.number(prints, classes)
    firsts = index.first_rows(classes, 0)
    return classes, firsts, agreed(befores, classes, firsts)


def agreed(befores: Array, classes: Array, firsts: Array) -> Array:
    """For each class the unit before all of its rows, or MIXED."""
    shared = befores[firsts]
    shared[classes[befores != shared[classes]]] = MIXED
    return shared


@kernel
def _units_before(text: Text, positions: Array, starts: Array, hashes: Array) -> None:
    for i in range(len(positions)):
        start = starts[i] = previous_unit(text, np.int64(positions[i]))
        hashes[i] = MIXED if text.data[start] == END else digest(text.data, start, positions[i])


@kernel
def _hash_rungs(found: Openings, lowest: int, known: Prefixes, prints: Array) -> None:
    data, count, prepared_at, prepared_to = found.text.data, 0, 0, 0
    for opening in range(len(found.starts)):
        start, length, rung = found.starts[opening], found.lengths[opening], lowest
        if length > rung and start >= prepared_to:
            prepared_at, prepared_to = start, start + length
            prepare(known, data, prepared_at, prepared_to)
        while length > rung:
            prints[count, 0] = span_hash(known, data, prepared_at, start, start + rung) ^ U64(rung)
            count, rung = count + 1, rung * _STEP


@kernel
def _shorten(found: Openings, lowest: int, is_mixed: Array, lengths: Array) -> None:
    count = 0
    for opening in range(len(lengths)):
        start, rung = found.starts[opening], lowest
        while found.lengths[opening] > rung:
            if not is_mixed[count] and rung < lengths[opening]:
                lengths[opening] = rung
                while not is_start(found.text, start + lengths[opening]):
                    lengths[opening] += 1
            count, rung = count + 1, rung * _STEP
