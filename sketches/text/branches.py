"""What a shard sends to build a trie: its strings sorted, front-coded, and counted where equal.

Short substrings come from the shard's suffix array, cut to the longest length wanted (Suffix-σ;
Berberich and Bedathur 2013). Long repeats come from its openings. All strings that share their
first `shortest` units go to one partition, which so knows the whole trie below that depth.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from motherlode.sketches.kernel import U64, Array, kernel, prefetch
from motherlode.sketches.text import periods, runs, sorting, suffixes, units
from motherlode.sketches.text.corpus import Corpus
from motherlode.sketches.text.intervals import first_at_least
from motherlode.sketches.text.units import ODD, Text, digest, key_of, scramble, skip

PLACES = 5  # how many occurrences of a repeat are located
_NONE = np.zeros(0, np.int32)


class Branches(NamedTuple):
    """`tails` holds each string from its `common` bytes on: in turn, or at `tails_at`."""

    tails: Array
    columns: dict[str, Array]


class _Sorted(NamedTuple):
    starts: Array
    lengths: Array
    common: Array
    limits: Array = _NONE  # n: it counts from n units on; -n: only below n units; 0: always
    seen: Array = _NONE  # the bytes shared with the last string from the same document


class _Distinct(NamedTuple):
    source: Array  # the first of the sorted strings that it stands for
    key: Array
    common: Array
    counts: Array
    seen: Array


def bands(shortest: int, longest: int) -> list[tuple[int, int]]:
    """Ranges of lengths to count apart: a few first units would split a deep trie unevenly."""
    limits = [
        (max(shortest, low), min(longest, high)) for low, high in ((1, 3), (4, 7), (8, longest))
    ]
    return [(low, high) for low, high in limits if low <= high]


def of_substrings(
    corpus: Corpus, ranges: list[tuple[int, int]], partitions: int, with_documents: bool
) -> Iterator[tuple[int, int, Branches]]:
    """(band, partition, branches) that count every substring with a length in the ranges."""
    text, starts = corpus.text, suffixes.sort_suffixes(corpus.text, corpus.size)
    common = suffixes.common_prefixes(text, corpus.size, starts)
    if with_documents:
        numbers = np.arange(-1, len(corpus.starts) - 1, dtype=np.int32)
        documents = suffixes.take(numbers.repeat(np.diff(corpus.starts, prepend=0)), starts)
    lengths = np.empty_like(starts)
    for band, (shortest, longest) in reversed(list(enumerate(ranges))):
        _truncate(text, starts, longest, lengths, common)
        strings = _Sorted(starts, lengths, common)
        sources: Any = slice(None)
        if partitions > 1 and longest > shortest >= 8:
            sources, strings = _spread(text, strings, shortest)
        if with_documents:
            strings = strings._replace(seen=shared_in_document(documents[sources], strings.common))
        distinct = _collapse(text, strings, shortest, 1, _NONE)
        for partition, branches in _deal(text, strings, distinct, {}, partitions):
            yield band, partition, branches


def of_spans(
    text: Text, starts: Array, lengths: Array, shortest: int, partitions: int
) -> Iterator[tuple[int, Branches]]:
    """(partition, branches) that count the prefixes of spans."""
    order, common = sorting.sort(text, starts, lengths, shortest)
    _, strings = _spread(text, _Sorted(starts[order], lengths[order], common), shortest)
    return _deal(text, strings, _collapse(text, strings, shortest, 1, _NONE), {}, partitions)


def of_openings(
    found: runs.Openings, first_row: int, shortest: int, partitions: int, is_signed: bool
) -> Iterator[tuple[int, Branches]]:
    """(partition, branches) that also know where each string is, and the unit before it."""
    order, common = sorting.sort(found.text, found.starts, found.lengths, shortest)
    strings = _Sorted(found.starts[order], found.lengths[order], common)
    sources, strings = _spread(found.text, strings, shortest)
    order = sorting.stabilized(order[sources], strings.lengths, strings.common).astype(np.intp)
    documents, entries = found.documents.take(order), np.empty(len(order), np.int32)
    strings = strings._replace(seen=shared_in_document(documents, strings.common))
    distinct = _collapse(found.text, strings, shortest, PLACES, entries)
    befores = runs.units_before(found.text, found.starts)[1].take(order)
    known = {
        "before": runs.agreed(befores, entries, distinct.source),
        "document": documents[distinct.source],
        "offset": found.offsets[order[distinct.source]],
    }
    if is_signed:
        known["signature"] = np.zeros(len(distinct.source), U64)
        _sign(documents, first_row, entries, known["signature"])
    return _deal(found.text, strings, distinct, known, partitions)


def _spread(text: Text, strings: _Sorted, shortest: int) -> tuple[Any, _Sorted]:
    """The strings with the periodic ones cut, then those again whole; and where each came from."""
    starts, lengths, common, _, _ = strings
    cuts, limits = periods.find_cuts(text, starts, lengths, common, shortest)
    if not len(again := np.flatnonzero(cuts)):
        return slice(None), strings
    cuts, shared = cuts[again], common[again]
    sources = np.append(np.arange(len(starts), dtype=np.int32), again.astype(np.int32))
    starts, lengths = np.append(starts, starts[again]), np.append(lengths, lengths[again])
    common = np.append(common, shared * (shared >= cuts))
    lengths[again], common[again] = cuts, np.minimum(shared, cuts)
    return sources, _Sorted(starts, lengths, common, np.append(-limits, limits[again]))


def shared_in_document(documents: Array, common: Array) -> Array:
    """What each sorted string shares with the last one before it from the same document."""
    seen, last = np.empty_like(common), np.full(int(documents.max(initial=0)) + 1, -1, np.int32)
    path = np.empty((2, min(int(common.max(initial=0)), len(common)) + 2), np.int32)
    _match_within_documents(documents, common, last, path[0], path[1], seen)
    return seen


def _collapse(text: Text, strings: _Sorted, shortest: int, apart: int, entries: Array) -> _Distinct:
    kinds = np.int32, np.uint32, np.int32, np.int32, np.int32
    distinct = _Distinct(*(np.empty(len(strings.starts), kind) for kind in kinds))
    latest = np.full(1024, -1, np.int32)
    count = _count_equal(text, strings, shortest, apart, latest, distinct, entries)
    return _Distinct(*(column[:count] for column in distinct))


def _deal(
    text: Text, strings: _Sorted, distinct: _Distinct, known: dict[str, Array], partitions: int
) -> Iterator[tuple[int, Branches]]:
    columns = {"key": distinct.key, "common": distinct.common, "count": distinct.counts, **known}
    if len(strings.seen):
        columns["seen"] = distinct.seen
    order, parts = units.by_partition(distinct.key, partitions)
    for partition, own in parts:
        part = order[own].astype(np.intp)
        sent = {name: column.take(part) for name, column in columns.items()}
        sources = distinct.source.take(part).astype(np.intp)
        sent["length"] = strings.lengths.take(sources)
        if len(strings.limits):
            sent["limit"] = strings.limits.take(sources)
        starts, lengths = (
            strings.starts.take(sources) + sent["common"],
            sent["length"] - sent["common"],
        )
        if lengths.sum() > 4 * len(text.data) + 64 * len(part):  # tails overlap: periodic text
            yield partition, Branches(text.data, {**sent, "tails_at": starts})
        else:
            yield partition, Branches(units.gather(text.data, starts, lengths), sent)


@kernel
def _truncate(text: Text, starts: Array, longest: int, lengths: Array, common: Array) -> None:
    """Cut suffixes to so many units. One that repeats its neighbour need not be read."""
    length, missing = 0, 1
    for i in range(len(starts)):
        if missing or common[i] < length:
            prefetch(text.data, starts[min(i + 16, len(starts) - 1)])
            stop, missing = skip(text, np.int64(starts[i]), longest)
            length = stop - starts[i]
        lengths[i], common[i] = length, min(common[i], length)


@kernel
def _match_within_documents(
    documents: Array, common: Array, last: Array, ranks: Array, least: Array, seen: Array
) -> None:
    """`least` ascends: the least of `common` from a rank on is at the first of `ranks` there."""
    top = -1
    for i in range(len(common)):
        while top >= 0 and least[top] >= common[i]:
            top -= 1
        top += 1
        ranks[top], least[top] = i, common[i]
        seen[i] = least[first_at_least(ranks, top, last[documents[i]] + 1)]
        last[documents[i]] = i


@kernel
def _count_equal(
    text: Text,
    strings: _Sorted,
    shortest: int,
    apart: int,
    latest: Array,
    distinct: _Distinct,
    entries: Array,
) -> int:
    """Equal strings become one entry for each value of `seen`; the first few stay `apart`."""
    count, first_equal, head, missing, key = 0, 0, 0, 1, np.uint32(0)
    for i in range(len(strings.starts)):
        start, length, common = np.int64(strings.starts[i]), strings.lengths[i], strings.common[i]
        if missing or common < head:
            prefetch(text.data, strings.starts[min(i + 16, len(strings.starts) - 1)])
            limit = strings.limits[i] if len(strings.limits) else 0
            stop, missing = skip(text, start, max(limit, shortest))
            if missing:
                continue
            head, common = stop - start, np.int32(0)
            # A whole string and a cut one must never be sorted together.
            key = np.uint32(key_of(digest(text.data, start, stop)) & ~1 | (limit > 0))
        if common < length or length != strings.lengths[i - 1]:
            first_equal = count
        seen = strings.seen[i] if len(strings.seen) and strings.seen[i] >= head else 0
        slot = seen & len(latest) - 1
        entry = latest[slot]
        if entry < first_equal or distinct.seen[entry] != seen or count - first_equal < apart:
            entry, latest[slot], count = np.int32(count), count, count + 1
            distinct.source[entry], distinct.key[entry], distinct.common[entry] = i, key, common
            distinct.counts[entry], distinct.seen[entry] = 0, seen
        distinct.counts[entry] += 1
        if len(entries):
            entries[i] = entry
    return count


@kernel
def _sign(documents: Array, first_row: int, entries: Array, signatures: Array) -> None:
    """Strings have equal sums if they occur equally often in the same documents."""
    for i in range(len(entries)):
        row = U64(first_row + documents[i]) * ODD + ODD
        signatures[entries[i]] += scramble(scramble(row) ^ row >> U64(32))
