"""Sorting spans of a text while keeping their common prefixes (LCP merge sort; Ng, Kakehi 2008).

A merge never reads what a string shares with the one before it, so front-coded lists from many
shards merge as they arrive. A string sorts after its extensions, as END does in a suffix array.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches.kernel import U64, Array, inline, kernel, prefetch
from motherlode.sketches.text import suffixes, units
from motherlode.sketches.text.units import (
    PADDING,
    Text,
    digest,
    key_of,
    matching_bytes,
    whole_units,
)

_COMPARED_PER_SORTED = 1500  # comparing so many bytes costs as much as suffix sorting one
_AHEAD = 16


class Order(NamedTuple):
    strings: Array  # their numbers, in order
    common: Array  # bytes of the whole units shared with the string before


def merge(text: Text, starts: Array, lengths: Array, common: Array, keys: Array) -> Order:
    """Strings by key, then by text. Each whose `common` is not 0 follows the one before it."""
    strings = units.by_key(keys)
    order, bounds = Order(strings, common[strings]), units.key_bounds(keys[strings])
    spare, runs = Order(*np.empty((2, len(keys)), np.int32)), np.empty(len(keys) + 2, np.int32)
    _sort_groups(text, starts.astype(np.int64, copy=False), lengths, bounds, order, spare, runs)
    return order


def sort(text: Text, starts: Array, lengths: Array, shortest: int) -> Order:
    """Spans of at least `shortest` bytes, with all that share so many together and in order."""
    if lengths.sum() > _COMPARED_PER_SORTED * len(text.data):
        return _by_suffix_array(text, starts, lengths)
    keys = np.empty(len(starts), np.uint32)
    _key_spans(text.data, starts, shortest, keys)
    return merge(text, starts, lengths, np.zeros(len(starts), np.int32), keys)


def stabilized(strings: Array, lengths: Array, common: Array) -> Array:
    """Sorted strings' numbers, ascending wherever the strings are equal."""
    words = np.cumsum((common != lengths) | (lengths != np.roll(lengths, 1))) << 32 | strings
    words.sort()
    return words.astype(np.int32)


def _by_suffix_array(text: Text, starts: Array, lengths: Array) -> Order:
    """For periodic text, where spans overlap so much that comparing them would be quadratic."""
    size = len(text.data) - PADDING
    everything = suffixes.sort_suffixes(text, size)
    numbers = np.full(size, -1, np.int32)
    numbers[starts] = np.arange(len(starts))
    numbers = suffixes.take(numbers, everything)
    ranks = np.flatnonzero(numbers >= 0)
    between = suffixes.common_prefixes(text, size, everything)[: ranks[-1] + 1]
    strings, common = numbers[ranks], np.zeros(len(ranks), np.int32)
    lengths = lengths[strings]
    if len(ranks) > 1:
        shorter = np.minimum(lengths[1:], lengths[:-1])
        common[1:] = np.minimum(np.minimum.reduceat(between, ranks[:-1] + 1), shorter)
    return Order(strings, common)


@kernel
def _key_spans(data: Array, starts: Array, size: int, keys: Array) -> None:
    for i in range(len(starts)):
        keys[i] = key_of(digest(data, np.int64(starts[i]), starts[i] + size))


@inline
def compare(
    text: Text, starts: Array, lengths: Array, left: int, right: int, known: int
) -> tuple[int, bool]:
    """What two strings share, and whether the left one comes first."""
    here, there, limit = (
        starts[U64(left)],
        starts[U64(right)],
        np.int64(min(lengths[U64(left)], lengths[U64(right)])),
    )
    matched = matching_bytes(text.data, here, there, known, limit)
    if matched == limit:
        return matched, lengths[U64(left)] >= lengths[U64(right)]
    is_first = text.data[here + matched] < text.data[there + matched]
    return whole_units(text, here, known, matched), is_first


@inline
def _merge(
    text: Text, starts: Array, lengths: Array, runs: Array, run: int, source: Order, target: Order
) -> None:
    """Merge a run and the next. Each side knows what its head shares with the last string out."""
    left, middle, stop = np.int64(runs[run]), np.int64(runs[run + 1]), np.int64(runs[run + 2])
    right, left_shares, right_shares = middle, 0, 0
    for to in range(left, stop):
        shares = max(left_shares, right_shares)
        if left == middle or right == stop:
            is_left = right == stop
        elif left_shares != right_shares:
            is_left = left_shares > right_shares
        else:
            one, other = source.strings[U64(left)], source.strings[U64(right)]
            left_shares, is_left = compare(text, starts, lengths, one, other, shares)
            right_shares = left_shares
        target.common[U64(to)] = shares
        if is_left:
            target.strings[U64(to)], left = source.strings[U64(left)], left + 1
            left_shares = source.common[U64(left)] if left < middle else 0
        else:
            target.strings[U64(to)], right = source.strings[U64(right)], right + 1
            right_shares = source.common[U64(right)] if right < stop else 0


@kernel
def _sort_groups(
    text: Text,
    starts: Array,
    lengths: Array,
    bounds: Array,
    order: Order,
    spare: Order,
    runs: Array,
) -> None:
    for group in range(len(bounds) - 1):
        first, stop, count = bounds[group], bounds[group + 1], 0
        for at in range(first, stop):
            runs[count] = at
            count += order.common[at] == 0
            far, near = min(at + 2 * _AHEAD, bounds[-1] - 1), min(at + _AHEAD, bounds[-1] - 1)
            prefetch(starts, order.strings[far])
            prefetch(lengths, order.strings[far])
            for line in range(2):
                prefetch(text.data, starts[order.strings[near]] + order.common[near] + 64 * line)
        source, target, is_moved = order, spare, False
        while count > 1:
            runs[count] = runs[count + 1] = stop
            for run in range(0, count, 2):
                _merge(text, starts, lengths, runs, run, source, target)
                runs[run >> 1] = runs[run]
            source, target, is_moved, count = target, source, not is_moved, (count + 1) >> 1
        if is_moved:
            for at in range(first, stop):
                order.strings[at], order.common[at] = spare.strings[at], spare.common[at]
