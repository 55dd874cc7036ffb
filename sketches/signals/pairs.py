"""The pairs of streams that correlate in a window, without trying every pair.

A random hyperplane parts two unit vectors with the chance angle/π (Charikar 2002). So each stream
gets a sketch of 128 signs, and only pairs whose signs nearly agree go on. Their lowest frequencies
then bound the correlation, as in StatStream (Zhu and Shasha 2002), which turns away the near misses
among smooth streams. The rest are verified on the values themselves.
"""

import functools
import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import (
    U64,
    Array,
    count_ones,
    inline,
    kernel,
    match_64_bytes,
    trailing_zeros,
)
from motherlode.sketches.signals.vectors import (
    Query,
    Vectors,
    exactly,
    normalize,
    product,
    product_32,
    values_in,
)

MOST_STREAMS, MOST_PAIRS = 1 << 21, 1 << 26
FEW_STREAMS = 256  # up to so many, every pair is verified
MISSED = 0.01  # the chance of missing a pair that just reaches the bar; less for a closer one
_SIGNS, _OUTLINE = 128, 32
_TILE = 1024  # streams, at most, whose vectors are to stay in the second-level cache
_DOUBT = 1e-5  # a product of float32 vectors is off by less
_MILLION = 10**6


class Pairs(NamedTuple):
    """By window, then the closest first, then by rank. `left` is `lags` steps ahead of `right`."""

    ends: Array
    left: Array  # ranks
    right: Array
    lags: Array
    correlations: Array

    @classmethod
    def of(cls, count: int) -> "Pairs":
        return cls(*(buffers.scratch(count, kind) for kind in ("i8", "i4", "i4", "i8", "f8")))


class _Found(NamedTuple):
    """Pairs, packed so that their keys sort as they are to be reported."""

    keys: Array  # millionths short of 1 (20 bits), the lower rank (21), the higher (21), the sign
    tags: Array  # the window's end (32 bits), the lag (31), whether the higher rank leads
    ranks: Array  # by stream


class _Sketches(NamedTuple):
    vectors: Vectors
    signs: Array  # two rows of words
    outlines: Array  # a stream's lowest frequencies, and last the length of the rest


def find_pairs(cells: Array, ranks: Array, ends: Array, query: Query, seed: int) -> Iterator[Pairs]:
    """For the windows that end before these columns, in a row of cells for each stream."""
    now, earlier = Vectors.of(len(cells), query.window), Vectors.of(len(cells), query.window)
    found, done = _Found(np.empty(1 << 12, np.int64), np.empty(1 << 12, np.int64), ranks), 0
    while done < len(ends):
        done, count, needed = _search_few(cells, ends, done, query, now, earlier, found)
        if needed < 0 and not count:
            found, count = _search_many(cells, int(ends[done]), query, now, earlier, seed, found)
            done += 1
        if count:
            yield _in_order(found.keys[:count], found.tags[:count], query)
        found = _with_room(found, 0, needed)


def _with_room(found: _Found, count: int, needed: int) -> _Found:
    if needed <= len(found.keys):
        return found
    if count > MOST_PAIRS:
        raise InputError(f"more than {MOST_PAIRS:,} pairs in a window; raise the least correlation")
    keys, tags = (buffers.scratch(2 * needed, np.int64) for _ in range(2))
    keys[:count], tags[:count] = found.keys[:count], found.tags[:count]
    return found._replace(keys=keys, tags=tags)


def _in_order(keys: Array, tags: Array, query: Query) -> Pairs:
    if query.max_lag:  # each pair once, at its best lag
        both = keys >> 1 & (MOST_STREAMS**2 - 1)
        order = np.lexsort((tags, keys >> 43, both, tags >> 32))
        is_best = np.diff(both[order], prepend=-1) | np.diff(tags[order] >> 32, prepend=-1)
        keys, tags = keys[order[is_best != 0]], tags[order[is_best != 0]]
    if query.max_lag or tags[0] != tags[-1]:
        order = np.lexsort((keys, tags >> 32))
        keys, tags = keys[order], tags[order]
    else:
        keys.sort()
    pairs = Pairs.of(len(keys))
    _unpack(keys, tags, pairs)
    return pairs


@kernel
def _unpack(keys: Array, tags: Array, pairs: Pairs) -> None:
    for at in range(len(keys)):
        key, tag = keys[at], tags[at]
        low, high = key >> 22 & (MOST_STREAMS - 1), key >> 1 & (MOST_STREAMS - 1)
        pairs.left[at], pairs.right[at] = (high, low) if tag & 1 else (low, high)
        pairs.ends[at], pairs.lags[at] = tag >> 32, (tag & 0xFFFFFFFF) >> 1
        pairs.correlations[at] = (1 - 2 * (key & 1)) * (_MILLION - (key >> 43)) / _MILLION


def _search_many(
    cells: Array, end: int, query: Query, now: Vectors, earlier: Vectors, seed: int, found: _Found
) -> tuple[_Found, int]:
    def sketch(vectors: Vectors, lag: int) -> _Sketches:
        units = vectors.units[: normalize(cells, end - lag, query, vectors)]
        sums = buffers.scratch(len(units) * (_SIGNS + _OUTLINE), "f4").reshape(
            len(units), _SIGNS + _OUTLINE
        )
        np.matmul(units, _directions(query.window, seed), out=sums)
        outlines = sums[:, _SIGNS:].copy()
        outlines[:, -1] = np.sqrt(1 + 10 * _DOUBT - np.einsum("ij,ij->i", outlines, outlines))
        signs = np.packbits(sums[:, :_SIGNS] > 0, axis=1).view(U64).T.copy()
        return _Sketches(vectors, signs, outlines)

    right, count, most = sketch(now, 0), 0, most_differing(query.bar)
    scratch = np.zeros(_TILE, np.uint8), np.empty((2, _TILE + 6), np.uint32)
    for lag in range(min(query.max_lag, end - query.window) + 1):
        left, done = sketch(earlier, lag) if lag else right, 0
        while done >= 0:
            found = _with_room(found, count, count + _TILE)
            done, count = _sift(
                cells, end, lag, query, left, right, most, *scratch, done, found, count
            )
    return found, count


@functools.lru_cache(1)
def _directions(window: int, seed: int) -> Array:
    """Columns: the random hyperplanes' normals, the cosines, and one of zeros.

    Smooth streams lie in the span of a few cosines, where an unlucky draw would lose many pairs at
    once. So along each cosine, every normal takes its part from a different quantile.
    """
    random, directions = np.random.default_rng(seed), np.zeros((window, _SIGNS + _OUTLINE), "f4")
    angles = np.outer(np.arange(window) + 0.5, np.arange(1, min(_OUTLINE, window))) * np.pi / window
    cosines, normals = np.cos(angles) * np.sqrt(2 / window), random.normal(size=(window, _SIGNS))
    quantiles = [NormalDist().inv_cdf((n + 0.5) / _SIGNS) for n in range(_SIGNS)]
    parts = random.permuted(np.tile(quantiles, (cosines.shape[1], 1)), axis=1)
    directions[:, :_SIGNS] = normals + cosines @ (parts - cosines.T @ normals)
    directions[:, _SIGNS:][:, : cosines.shape[1]] = cosines
    return directions


@functools.cache
def most_differing(bar: float) -> int:
    """How many signs of a candidate may differ."""
    chance = math.acos(bar) / math.pi
    chances = [
        math.comb(_SIGNS, n) * chance**n * (1 - chance) ** (_SIGNS - n) for n in range(_SIGNS + 1)
    ]
    return max(int(np.searchsorted(np.cumsum(chances), 1 - MISSED)), 1)  # rounding may flip one


@kernel
def _search_few(
    cells: Array,
    ends: Array,
    done: int,
    query: Query,
    now: Vectors,
    earlier: Vectors,
    found: _Found,
) -> tuple[int, int, int]:
    """Returns the windows done, the pairs found, and the room that the next needs: -1 if it has
    many streams."""
    count = 0
    for number in range(done, len(ends)):
        end, before = ends[number], count
        if _has_many(cells, end, query):
            return number, count, -1
        rights = normalize(cells, end, query, now)
        for lag in range(min(query.max_lag, end - query.window) + 1):
            left = earlier if lag else now
            lefts = normalize(cells, end - lag, query, earlier) if lag else rights
            if count + lefts * rights > len(found.keys):
                return number, before, count - before + lefts * rights
            for one in range(lefts):
                for other in range(0 if lag else one + 1, rights):
                    count = _verify(cells, end, lag, query, left, one, now, other, found, count)
    return len(ends), count, 0


@inline
def _has_many(cells: Array, end: int, query: Query) -> bool:
    """Whether to sketch. A sketch says nothing of a pair with gaps to skip."""
    count, first = 0, max(end - query.window - query.max_lag, 0)
    for stream in range(len(cells) if len(cells) > FEW_STREAMS else 0):
        values = values_in(cells[stream, first:end])
        if query.skips_gaps and query.least_values <= values < end - first:
            return False
        count += values >= query.least_values
        if count > FEW_STREAMS and not query.skips_gaps:
            break
    return count > FEW_STREAMS


@kernel
def _sift(
    cells: Array,
    end: int,
    lag: int,
    query: Query,
    left: _Sketches,
    right: _Sketches,
    most: int,
    flags: Array,
    others: Array,
    done: int,
    found: _Found,
    count: int,
) -> tuple[int, int]:
    """Verify the candidates, until there is no room. Returns where to go on, or -1."""
    lefts, rights = len(left.outlines), len(right.outlines)
    least = _SIGNS - most if query.negative else _SIGNS + 1
    width = min(max((1 << 17) // query.window, 128), _TILE)
    for tile in range(done // max(lefts, 1), -(-rights // width)):
        stop = min((tile + 1) * width, rights)
        for one in range(max(done - tile * lefts, 0), lefts if lag else stop - 1):
            if count + _TILE > len(found.keys):
                return tile * lefts + one, count
            first = tile * width if lag else max(tile * width, one + 1)
            _flag(left.signs, one, right.signs, first, most, least, flags[: stop - first])
            alike = others[0, : _flagged(flags, first, stop, others[0])]
            near = _bounded(query, left.outlines[one], right.outlines, alike, others[1])
            for other in others[1, :near]:
                count = _verify(
                    cells,
                    end,
                    lag,
                    query,
                    left.vectors,
                    one,
                    right.vectors,
                    np.int64(other),
                    found,
                    count,
                )
    return -1, count


@inline
def _flag(
    its: Array, one: int, signs: Array, first: int, most: int, least: int, flags: Array
) -> None:
    low, high, lows, highs = its[0, one], its[1, one], signs[0, first:], signs[1, first:]
    for at in range(len(flags)):
        differing = count_ones(low ^ lows[at]) + count_ones(high ^ highs[at])
        flags[at] = (differing <= most) | (differing >= least)


@inline
def _flagged(flags: Array, first: int, stop: int, others: Array) -> int:
    count = 0
    for offset in range(0, stop - first, 64):
        word = match_64_bytes(flags, offset, 1) & ~U64(0) >> U64(max(first + offset + 64 - stop, 0))
        at, count = count, count + count_ones(word)
        while True:  # six at a time, wanted or not: the processor cannot guess how many there are
            for place in range(6):
                others[U64(at + place)] = first + offset + trailing_zeros(word)
                word &= word - U64(1)
            at += 6
            if not word:
                break
    return count


@inline
def _bounded(query: Query, outline: Array, outlines: Array, others: Array, kept: Array) -> int:
    """Keep those whose correlation could reach the bar, were their higher frequencies the same."""
    count = 0
    for other in others:
        bound = product_32(outline, outlines[other], 0)
        if query.negative:
            bound = max(bound, 2 * outline[-1] * outlines[other, -1] - bound)
        kept[U64(count)] = other
        count += bound >= query.bar - 10 * _DOUBT
    return count


@inline
def _verify(
    cells: Array,
    end: int,
    lag: int,
    query: Query,
    left: Vectors,
    one: int,
    right: Vectors,
    other: int,
    found: _Found,
    count: int,
) -> int:
    """Writes the pair in any case and then counts it or not, which spares a wrong guess at a branch."""
    ours, theirs = left.streams[one], right.streams[other]
    correlation = product(left.units[one], right.units[other])
    if abs(abs(correlation) - query.bar) < _DOUBT or (
        query.skips_gaps and (left.has_gaps[one] | right.has_gaps[other])
    ):
        correlation = exactly(
            cells[ours, : end - lag], cells[theirs, :end], query, left.filled[0], left.filled[1]
        )
    leads, follows = found.ranks[ours], found.ranks[theirs]
    distance = int(max(1 - abs(correlation), 0.0) * _MILLION + 0.5)
    both = min(leads, follows) * MOST_STREAMS + max(leads, follows)
    found.keys[count] = distance << 43 | both << 1 | (correlation < 0)
    found.tags[count] = end << 32 | lag << 1 | ((lag > 0) & (leads > follows))
    size = abs(correlation) if query.negative else correlation
    return count + ((size >= query.bar - 1e-12) & (ours != theirs))
