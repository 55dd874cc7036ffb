"""Dealing every L-gram of a shard to the partition where its equals go (Roberts et al. 2004).

An L-gram's key is the least hash of its k-grams, so neighbours mostly share it and travel as one
stretch. A stretch that the shard has already sent is only noted as a copy. K-grams that are very
common rank last (Jain et al. 2020), so a passage's many surroundings go to many partitions.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from motherlode.sketches.index import Index
from motherlode.sketches.kernel import U64, Array, inline, kernel
from motherlode.sketches.text import units
from motherlode.sketches.text.corpus import Corpus
from motherlode.sketches.text.units import (
    END,
    ODD,
    Text,
    digest,
    is_start,
    key_of,
    matching_bytes,
    next_unit,
    previous_unit,
    scramble,
)

SAMPLED_EVERY = 256  # bytes, on average
_SLOT_BITS = 16  # of the table of common k-grams. A collision only moves a rare one back
_MOST_COMMON = 4096
_LAST = U64(1 << 63)


class Stretches(NamedTuple):
    """Neighbouring L-grams with one key. Each stretch is the unit before them, them, and END."""

    keys: Array
    starts: Array  # in the shard
    lengths: Array
    weights: Array  # how many copies the shard has; negative if it may repeat within itself
    data: Array


class Copies(NamedTuple):
    """Spans of L-gram starts that repeat an earlier span of the shard, without overlap."""

    starts: Array
    sources: Array
    lengths: Array


class _Found(NamedTuple):
    keys: Array
    starts: Array  # of the unit before
    heads: Array  # the first L-gram's start
    lasts: Array  # where the next L-gram would start
    stops: Array  # the last L-gram's end
    is_tied: Array


class _Window(NamedTuple):
    """Rings, a power of two long, of the last L units."""

    ranks: Array
    starts: Array


def _k(length: int) -> int:
    return min(32, max(length // 3, min(8, (length + 1) // 2)))


def _decay(length: int) -> np.uint64:
    """Multiplied by this at each unit, a hash forgets all but the last k."""
    return U64((1 << -(-64 // _k(length))) % 2**64)


def sample_common(corpus: Corpus, length: int) -> tuple[Array, Array]:
    """The hashes of the k-grams that a sample met more than once, and how often."""
    hashes = np.empty(corpus.size // (SAMPLED_EVERY // 2) + 1, U64)
    count = _sample(corpus.text, corpus.size, _k(length), _decay(length), hashes)
    hashes, counts = np.unique(hashes[:count], return_counts=True)
    most = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts > 1), _MOST_COMMON)]
    return hashes[most], counts[most]


def common_table(samples: list[tuple[Array, Array]], occurrences: float) -> Array:
    """Marks the k-grams that the samples show to occur at least so often."""
    table = np.zeros(1 << _SLOT_BITS, np.bool_)
    if samples:
        sampled, counts = map(np.concatenate, zip(*samples, strict=True))
        hashes, which = np.unique(sampled, return_inverse=True)
        totals = np.bincount(which, counts, len(hashes))
        most = np.argsort(-totals, kind="stable")[: 4 * _MOST_COMMON]
        common = hashes[most[totals[most] * SAMPLED_EVERY >= occurrences]]
        table[common >> U64(64 - _SLOT_BITS)] = True
    return table


def deal(
    corpus: Corpus, length: int, common: Array, partitions: int
) -> tuple[Copies, Iterator[tuple[int, Stretches]]]:
    """The shard's copies, and (partition, stretches) for everything else."""
    found = _stretches(corpus, length, common)
    sources = _sources(corpus.text, found)
    is_copy = sources != np.arange(len(sources))
    heads = found.heads[is_copy]
    copies = Copies(heads, found.heads[sources[is_copy]], found.lasts[is_copy] - heads)
    weights = np.bincount(sources, minlength=len(sources)).astype(np.int32)
    np.negative(weights, out=weights, where=found.is_tied)
    sent = np.flatnonzero(~is_copy)
    order, parts = units.by_partition(found.keys[sent], partitions)
    sent = sent[order]
    keys, starts, weights = found.keys[sent], found.starts[sent], weights[sent]
    lengths = found.stops[sent] - starts

    def stretches() -> Iterator[tuple[int, Stretches]]:
        for partition, part in parts:
            data = units.gather(corpus.text.data, starts[part], lengths[part], True)
            yield partition, Stretches(keys[part], starts[part], lengths[part], weights[part], data)

    return copies, stretches()


def _stretches(corpus: Corpus, length: int, common: Array) -> _Found:
    ring, width = 1 << min(length, corpus.size).bit_length(), length - _k(length) + 1
    window = _Window(np.empty(ring, U64), np.empty(ring, np.int32))
    kinds = np.uint32, np.int32, np.int32, np.int32, np.int32, np.bool_
    for room in (3 * corpus.size // width, corpus.size):  # the usual need, then the greatest
        found = _Found(*(np.empty(room, kind) for kind in kinds))
        count = _scan(
            corpus.text, corpus.size, length, width, _decay(length), common, window, found
        )
        if count >= 0:
            break
    return _Found(*(column[:count] for column in found))


def _sources(text: Text, found: _Found) -> Array:
    """For each stretch the first equal one, or itself where the two overlap."""
    prints, entries = np.empty((len(found.keys), 2), U64), np.empty(len(found.keys), np.int32)
    _hash_stretches(text.data, found, prints)
    index = Index()
    index.reserve(len(entries))
    index.number(prints, entries)
    sources = index.first_rows(entries, 0)[entries]
    _confirm(text.data, found, sources)
    return sources


@inline
def _roll(text: Text, at: int, rolled: U64, decay: U64) -> tuple[int, U64]:
    """Take in the unit at a position: the next position and the hash."""
    symbol, following = U64(text.data[U64(at)]), at + 1
    if text.separator or symbol >= 0x80:
        following = next_unit(text, at)
        symbol = scramble(digest(text.data, at, following))
    return following, rolled * decay + symbol * ODD


@kernel
def _sample(text: Text, size: int, k: int, decay: U64, hashes: Array) -> int:
    at, count = 1, 0
    while at < size:
        while not is_start(text, at):
            at += 1
        end, rolled, taken = at, U64(0), 0
        while taken < k and text.data[end] != END:
            end, rolled = _roll(text, end, rolled, decay)
            taken += 1
        hashes[count] = rolled * ODD
        count += taken == k
        at += SAMPLED_EVERY // 2 + key_of(U64(at)) % SAMPLED_EVERY  # uneven, for periodic text
    return count


@inline
def _least(ranks: Array, first: int, last: int) -> tuple[U64, int]:
    """The least rank in the window, and the last unit that has it."""
    least, where, mask = ~U64(0), first, U64(len(ranks) - 1)
    for unit in range(first, last + 1):
        rank = ranks[U64(unit) & mask]
        least, where = (rank, unit) if rank <= least else (least, where)
    return least, where


@kernel
def _scan(
    text: Text,
    size: int,
    length: int,
    width: int,
    decay: U64,
    common: Array,
    window: _Window,
    found: _Found,
) -> int:
    at, count, mask = 1, 0, U64(len(window.ranks) - 1)
    while at < size:
        unit, rolled, least, key, expiry, opened = 0, U64(0), U64(0), U64(0), length - 1, -1
        while text.data[U64(at)] != END:
            start = window.starts[U64(unit) & mask] = at
            at, rolled = _roll(text, at, rolled, decay)
            rank = rolled * ODD
            rank = rank >> U64(1) | U64(common[rank >> U64(64 - _SLOT_BITS)]) * _LAST
            window.ranks[U64(unit) & mask] = rank
            if unit == expiry or (rank <= least and opened >= 0):
                least, where = (rank, unit)
                if unit == expiry:
                    least, where = _least(window.ranks, unit - width + 1, unit)
                expiry = where + width
                # Periodic text has one key throughout. Cut into equal stretches, it collapses.
                if opened < 0 or least != key or unit - opened >= 4 * length:
                    if count == len(found.keys):
                        return -1
                    head = window.starts[U64(unit - length + 1) & mask]
                    if opened >= 0:
                        found.lasts[count - 1], found.stops[count - 1] = head, start
                    found.keys[count], found.heads[count] = key_of(least), head
                    found.starts[count], found.is_tied[count] = previous_unit(text, head), False
                    key, opened, count = least, unit, count + 1
                else:
                    found.is_tied[count - 1] = True
            unit += 1
        if opened >= 0:
            found.lasts[count - 1] = next_unit(text, window.starts[U64(unit - length) & mask])
            found.stops[count - 1] = at
        at += 1
    return count


@kernel
def _hash_stretches(data: Array, found: _Found, prints: Array) -> None:
    for stretch in range(len(prints)):
        start, stop = found.starts[stretch], found.stops[stretch]
        prints[stretch, 0], prints[stretch, 1] = scramble(digest(data, start, stop)), stop - start


@kernel
def _confirm(data: Array, found: _Found, sources: Array) -> None:
    for stretch in range(len(sources)):
        source = sources[stretch]
        here, there = found.starts[stretch], found.starts[source]
        size = found.stops[stretch] - here
        if (
            found.stops[source] > here
            or data[here] != data[there]  # apart, since it may be END
            or matching_bytes(data, here, there, 1, size) < size
        ):
            sources[stretch] = stretch
