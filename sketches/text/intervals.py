"""The one walk over LCP intervals (Kasai et al. 2001): the nodes of a trie of sorted strings.

An interval is the range of strings below a node. Each prefix longer than `parent` units and at
most `depth` long starts exactly those strings. Documents are counted as Hui (1992) does: a string
whose document has been seen in the interval is a duplicate.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from motherlode.sketches.kernel import Array, inline, kernel

_CHUNK = 1 << 16
_NONE = np.zeros(0, np.int32)


class Intervals(NamedTuple):
    first: Array
    stop: Array
    depth: Array
    parent: Array
    duplicates: Array

    def where(self, kept: Array) -> "Intervals":
        return Intervals(*(column[kept] for column in self))


class Leaves(NamedTuple):
    """What more is known of each string. An empty array says nothing."""

    depth: Array = _NONE  # the string's length if it is to be a node itself, else 0
    seen: Array = _NONE  # what it shares with the last string before it from its document
    counts: Array = _NONE  # how many occurrences it stands for; needed with `seen`


class _Path(NamedTuple):
    """The open intervals, from the root down."""

    first: Array
    depth: Array
    duplicates: Array


def _room(count: int) -> Intervals:
    first, stop, depth, parent = np.empty((4, count), np.int32)
    return Intervals(first, stop, depth, parent, np.empty(count, np.int64))


def walk(common: Array, leaves: Leaves | None = None) -> Iterator[Intervals]:
    """All intervals in chunks, children first. `common` is each string's LCP with the last one."""
    height = min(int(common.max(initial=0)), len(common)) + 3
    path = _Path(np.zeros(height, np.int32), np.zeros(height, np.int32), np.zeros(height, np.int64))
    at = top = 0
    while at < len(common):
        found = _room(max(min(_CHUNK, 2 * len(common)), height) + height)
        at, top, count = _walk(common, leaves or Leaves(), path, at, top, found)
        yield Intervals(*(column[:count] for column in found))


def joined(chunks: list[Intervals]) -> Intervals:
    return Intervals(*map(np.concatenate, zip(_room(0), *chunks, strict=True)))


@inline
def _open(path: _Path, level: int, first: int, depth: int, duplicates: int) -> None:
    path.first[level], path.depth[level], path.duplicates[level] = first, depth, duplicates


@inline
def first_at_least(ascending: Array, last: int, wanted: int) -> int:
    """The first index up to `last` whose value is at least `wanted`; else `last`."""
    first = 0
    while first < last:
        middle = (first + last) >> 1
        first, last = (middle + 1, last) if ascending[middle] < wanted else (first, middle)
    return first


@kernel
def _walk(
    common: Array, leaves: Leaves, path: _Path, at: int, top: int, found: Intervals
) -> tuple[int, int, int]:
    count = 0
    while at < len(common) and count + top + 2 <= len(found.first):
        following = common[at + 1] if at + 1 < len(common) else 0
        depth = max(following, leaves.depth[at]) if len(leaves.depth) else following
        if depth > path.depth[top]:
            top += 1
            _open(path, top, at, depth, 0)
        if len(leaves.seen) and leaves.seen[at]:
            path.duplicates[first_at_least(path.depth, top, leaves.seen[at])] += leaves.counts[at]
        at += 1
        while path.depth[top] > following:
            first, duplicates, above = path.first[top], path.duplicates[top], path.depth[top - 1]
            found.first[count], found.stop[count], found.duplicates[count] = first, at, duplicates
            found.depth[count], found.parent[count] = path.depth[top], max(following, above)
            count += 1
            if above < following:
                path.depth[top] = following
            else:
                top -= 1
                path.duplicates[top] += duplicates
    return at, top, count
