"""Closed and maximal itemsets without the others, by LCM's prefix-preserving closure extension.

Uno, Asai, Uchida and Arimura (2004). It needs all the baskets at once, so it serves where those fit
in memory and their frequent itemsets do not.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches.itemsets.eclat import intersect
from motherlode.sketches.kernel import U64, Array, inline, kernel
from motherlode.sketches.patterns.growth import Buffer
from motherlode.sketches.patterns.lattice import NONE, Lattice, single_labels

_MOST_WORK = 1 << 36  # words to intersect, which takes about half a minute


class Members(NamedTuple):
    """A stack: for each closed set on the path, the other items that are frequent with it."""

    labels: Array
    ones: Array
    bits: Array  # [member]: its baskets among those of the set


def condensed(
    buffer: Buffer, labels: int, least: int, is_maximal: bool, most: int, room: int
) -> Lattice | None:
    """The wanted itemsets, or None if they are too many. The prefixes that spell them have no lower bound."""
    counts, baskets = np.bincount(buffer.labels, minlength=labels), len(buffer.marks)
    order = np.argsort(counts, kind="stable")[np.count_nonzero(counts < least) :]
    words = (baskets + 63) // 64
    rows = min(room // (8 * words + 16), len(order) ** 2 + 1)
    if rows <= len(order) or len(order) ** 2 * words > _MOST_WORK:
        return None
    members = Members(
        np.empty(rows, np.int64), np.empty(rows, np.int64), np.zeros((rows, words), U64)
    )
    members.labels[: len(order)], members.ones[: len(order)] = order, counts[order]
    ranks = np.full(labels, NONE)
    ranks[order] = np.arange(len(order))
    _fill(buffer.labels, buffer.marks, ranks, members.bits)
    found = Lattice(*(np.zeros(labels + most, column.dtype) for column in single_labels(0)))
    found.parents[:labels], found.labels[:labels], found.uppers[:labels] = (
        NONE,
        np.arange(labels),
        counts,
    )
    frames = np.empty((len(order) + 1, 4), np.int64)
    size = _search(members, len(order), baskets, least, is_maximal, frames, found, labels)
    return Lattice(*(column[:size].copy() for column in found)) if size >= 0 else None


@kernel
def _fill(labels: Array, lengths: Array, ranks: Array, bits: Array) -> None:
    start = 0
    for basket in range(len(lengths)):
        for label in labels[start : start + lengths[basket]]:
            if ranks[label] != NONE:
                bits[ranks[label], basket >> 6] |= U64(1) << U64(basket & 63)
        start += lengths[basket]


@inline
def _with(found: Lattice, size: int, itemset: int, label: int, count: int) -> tuple[int, int]:
    """The new size, and the entry of an itemset with one more item."""
    if itemset == NONE:
        return size, label
    found.parents[size], found.labels[size], found.uppers[size] = itemset, label, count
    return size + 1, size


@kernel
def _search(
    members: Members,
    top: int,
    baskets: int,
    least: int,
    is_maximal: bool,
    frames: Array,
    found: Lattice,
    size: int,
) -> int:
    itemset, depth, work = NONE, 0, 0
    while top and members.ones[top - 1] == baskets and size < len(found.parents):
        top -= 1
        size, itemset = _with(found, size, itemset, members.labels[top], baskets)
    if itemset != NONE and not (is_maximal and top):
        found.lowers[itemset] = baskets
    frames[0, 0], frames[0, 1], frames[0, 2], frames[0, 3] = 0, 0, top, itemset
    while depth >= 0:
        first, member, end, itemset = (
            frames[depth, 0],
            frames[depth, 1],
            frames[depth, 2],
            frames[depth, 3],
        )
        if member == end:
            depth -= 1
            continue
        if size + end - first > len(found.parents) or 2 * end - first > len(members.ones):
            return -1
        if work > _MOST_WORK:
            return -1
        frames[depth, 1], count, top, start = member + 1, members.ones[member], end, end
        for other in range(first, end):
            if other == member:
                (size, itemset), start = (
                    _with(found, size, itemset, members.labels[member], count),
                    top,
                )
                continue
            ones = intersect(members.bits[member], members.bits[other], members.bits[top])
            work += members.bits.shape[1]
            if ones == count and other < member:  # its closure was reached from that item
                break
            if ones == count:
                size, itemset = _with(found, size, itemset, members.labels[other], count)
            elif ones >= least:
                members.labels[top], members.ones[top], top = members.labels[other], ones, top + 1
        else:
            found.lowers[itemset], depth = 0 if is_maximal and top > end else count, depth + 1
            frames[depth, 0], frames[depth, 1], frames[depth, 2], frames[depth, 3] = (
                end,
                start,
                top,
                itemset,
            )
    return size
