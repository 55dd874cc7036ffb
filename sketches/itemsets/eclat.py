"""The itemsets of a buffer of baskets, depth first over bitmaps: Eclat (Zaki 2000).

Items are ranked, the commonest first, and a set grows by commoner items than it has. Common items get
bitmaps over all baskets. A rarer item first tallies the baskets that hold it (LCM's occurrence
delivery; Uno, Kiyomi and Arimura 2004), and its partners get bitmaps over those alone.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.kernel import U64, Array, count_ones, inline, kernel, masked_sum, prefetch
from motherlode.sketches.patterns.growth import (
    HOPELESS,
    OUT_OF_PATTERNS,
    OUT_OF_ROOM,
    Bars,
    Buffer,
    Growth,
    Sweep,
    belongs,
    first_known_child,
    record,
)
from motherlode.sketches.patterns.lattice import NONE, Lattice, indexed

_COMMON = 16  # an item in one of so many baskets gets a bitmap over all
_DEEPEST = 64


class Baskets(NamedTuple):
    labels: Array
    lengths: Array
    weights: Array  # filled up to whole words; empty if all are one
    ranks: Array  # by label; the number of ranks for one that is too rare to matter
    ranked: Array  # by rank: the label
    holders: Array  # by rank: how many baskets hold it
    common: int  # how many ranks get bitmaps over all baskets


class Delivery(NamedTuple):
    """The baskets of the rarer items."""

    ends: Array  # by rank: where its next basket goes in `baskets`
    baskets: Array
    spans: Array  # [basket]: the start and end in `ranks` of the items ranked so far
    ranks: Array
    tallies: Array  # by rank
    touched: Array  # by 64 ranks: whether one has a tally or a known itemset
    rows: Array  # by rank: its bitmap among the partners, from 1
    weights: Array  # of one item's baskets


class Classes(NamedTuple):
    """A stack of classes. The members of a class are one itemset with one more item each."""

    patterns: Array  # by member
    starts: Array  # by member: of its bitmap in `bits`
    ones: Array  # by member: its baskets
    frames: Array  # [depth]: first member, members left, end of the members, end of their bitmaps
    origins: Array  # by label: the known child of the itemset being grown
    bits: Array


class BasketSweep(Sweep):
    are_sets = True

    def __init__(self, buffer: Buffer, labels: int, is_weighed: bool) -> None:
        self._buffer, self._is_weighed = buffer, is_weighed
        self.weight, self._holders = buffer.weights.sum().item(), np.zeros(labels, np.int64)
        _count(buffer.labels, self._holders)
        self.singles = self._holders.astype(np.float64)
        if is_weighed:
            self.singles = np.bincount(buffer.labels, buffer.weights.repeat(buffer.marks), labels)

    def guide(self, known: Lattice, bars: Bars) -> Lattice:
        singles, (labels, lengths, weights) = known.singles, self._buffer
        is_live = known.uppers[:singles] + self.singles > bars.stay
        if bars.enter == np.inf:  # only known itemsets are wanted
            is_live = known.are_in_use()
        live = np.flatnonzero(is_live)
        ranked = live[np.argsort(-self._holders[live], kind="stable")].astype(np.int32)
        ranks, holders = np.full(singles, len(ranked), np.int32), self._holders[ranked]
        ranks[ranked] = np.arange(len(ranked))
        common = int(np.count_nonzero(holders * _COMMON > len(lengths)))
        padded = np.append(weights, np.zeros(64)) if self._is_weighed else np.zeros(0)
        self._baskets = Baskets(labels, lengths, padded, ranks, ranked, holders, common)
        return _ending_in_commonest(known, ranks) if known.size > singles else known

    def search(self, growth: Growth, room: int) -> int:
        baskets, count = self._baskets, len(self._baskets.ranked)
        rare, records = baskets.holders.copy(), len(baskets.lengths)
        rare[: baskets.common] = 0
        has_rare = count > baskets.common
        delivery = Delivery(
            np.append(rare.cumsum() - rare, rare.sum()),
            buffers.scratch(int(rare.sum()) + 16, np.int32),
            buffers.scratch(2 * records * has_rare, np.int32).reshape(-1, 2),
            buffers.scratch((len(baskets.labels) + 1) * has_rare, np.int32),
            np.zeros(count + 64),
            np.zeros(count // 64 + 1, np.bool_),
            np.zeros(count, np.int64),
            np.zeros(int(rare.max(initial=0)) + 64 if self._is_weighed else 0),
        )
        patterns, starts, ones = np.empty((3, count * (min(count, growth.longest) + 2)), np.int64)
        classes = Classes(
            patterns,
            starts,
            ones,
            np.empty((_DEEPEST, 4), np.int64),
            np.full(len(baskets.ranks), NONE, np.int32),
            buffers.scratch(room // 8 + 4 * (baskets.common + 1) * _words.py_func(records), U64),
        )
        if growth.bars.max_size == 1:
            return len(baskets.ranks)
        _spread(baskets, delivery, classes.bits)
        return _search(growth, baskets, delivery, classes)


def _ending_in_commonest(known: Lattice, ranks: Array) -> Lattice:
    """The same itemsets, each the child of itself less its commonest item, if that is known."""
    lasts = np.empty(known.size, np.int32)
    _commonest(known, ranks, lasts)
    moved = np.flatnonzero(lasts != known.labels)
    if not len(moved):
        return known
    prints, parents = known.prints(are_sets=True), known.parents.copy()
    parents[moved] = indexed(prints).find(prints[moved] - prints[lasts[moved]])
    return known._replace(parents=parents, labels=lasts)


@kernel
def _commonest(known: Lattice, ranks: Array, lasts: Array) -> None:
    for entry in range(len(lasts)):
        label, parent = known.labels[entry], known.parents[entry]
        is_last = parent == NONE or ranks[label] < ranks[lasts[parent]]
        lasts[entry] = label if is_last else lasts[parent]


@kernel
def _count(labels: Array, holders: Array) -> None:
    for label in labels:
        holders[U64(label)] += 1


@inline
def _words(bits: int) -> int:
    return (bits + 63) >> 6


@kernel
def _spread(baskets: Baskets, delivery: Delivery, bits: Array) -> None:
    """Fill the common items' bitmaps and the others' lists. Each has a spare, which spares a branch."""
    common, count, words = baskets.common, len(baskets.ranked), _words(len(baskets.lengths))
    for word in range((common + 1) * words):
        bits[word] = 0
    start = 0
    for basket in range(len(baskets.lengths)):
        bit, end, filled = U64(1) << U64(basket & 63), start + baskets.lengths[basket], start
        for place in range(start, end):
            rank = baskets.ranks[U64(baskets.labels[U64(place)])]
            bits[U64(min(rank, common) * words + (basket >> 6))] |= bit
            if count > common:
                delivery.ranks[U64(filled)] = rank
                filled += rank < common
                rank = count if rank < common else rank
                delivery.baskets[U64(delivery.ends[U64(rank)])] = basket
                delivery.ends[U64(rank)] += rank < count
        if count > common:
            delivery.spans[basket, 0], delivery.spans[basket, 1] = start, filled
        start = end


@kernel
def _search(growth: Growth, baskets: Baskets, delivery: Delivery, classes: Classes) -> int:
    size, words, members = len(baskets.ranks), _words(len(baskets.lengths)), baskets.common
    for rank in range(members):
        classes.patterns[rank], classes.starts[rank] = baskets.ranked[rank], rank * words
        classes.ones[rank] = baskets.holders[rank]
    rank, weights, length = baskets.common, baskets.weights, 1
    while True:
        if members > 1 and length < growth.bars.max_size:
            size = _grow_class(growth, size, classes, members, length, words, weights)
        if size < 0 or rank == len(baskets.ranked):
            return size
        holders = delivery.baskets[
            delivery.ends[rank] - baskets.holders[rank] : delivery.ends[rank]
        ]
        members = _partners(growth, size, baskets, delivery, classes, rank, holders)
        words, weights, length = _words(len(holders)), delivery.weights, 2
        if members < 0:
            return members
        if (members + 1) * words > len(classes.bits):
            return OUT_OF_ROOM
        _deliver(growth, baskets, delivery, classes, members, rank, holders)
        size, rank = size + members, rank + 1


@inline
def _mark_known(growth: Growth, classes: Classes, pattern: int, is_marked: bool) -> None:
    child = first_known_child(growth, pattern)
    while child != NONE:
        classes.origins[growth.known.labels[child]] = child if is_marked else NONE
        child = growth.next_sibling[child]


@inline
def _earlier_bounds(growth: Growth, left: int, right: int) -> tuple[float, float]:
    """Of the union of two members of a class, before the buffer (Chang and Lee 2003)."""
    found, shared = growth.found, growth.found.parents[left]
    either = growth.bars.total if shared == NONE else found.uppers[shared]
    upper = min(growth.bars.floor, found.uppers[left], found.uppers[right])
    return min(max(found.lowers[left] + found.lowers[right] - either, 0.0), upper), upper


@inline
def _partners(
    growth: Growth,
    size: int,
    baskets: Baskets,
    delivery: Delivery,
    classes: Classes,
    rank: int,
    holders: Array,
) -> int:
    """Record the pairs of a rare item, as the members of a class. Returns how many they are."""
    for row in range(len(holders)):
        prefetch(delivery.spans, 2 * holders[min(row + 16, len(holders) - 1)])
        prefetch(delivery.ranks, delivery.spans[U64(holders[min(row + 8, len(holders) - 1)]), 0])
        basket, weight = U64(holders[row]), 1.0
        if len(baskets.weights):
            weight = delivery.weights[row] = baskets.weights[basket]
        for place in range(delivery.spans[basket, 0], delivery.spans[basket, 1]):
            partner = U64(delivery.ranks[U64(place)])
            delivery.tallies[partner] += weight
            delivery.touched[partner >> U64(6)] = True
    item, members = baskets.ranked[rank], 0
    child = first_known_child(growth, item)
    while child != NONE:
        delivery.touched[baskets.ranks[growth.known.labels[child]] >> 6] = True
        child = growth.next_sibling[child]
    _mark_known(growth, classes, item, True)
    for block in range(_words(rank)):
        if not delivery.touched[block]:
            continue
        delivery.touched[block] = False
        for other in range(64 * block, min(64 * block + 64, rank)):
            label, count = baskets.ranked[other], delivery.tallies[other]
            origin, delivery.tallies[other] = classes.origins[label], 0.0
            if not belongs(growth, origin, growth.bars.floor, count):
                continue
            bounds = _earlier_bounds(growth, item, label)
            if belongs(growth, origin, bounds[1], count):
                if size + members == len(growth.counts):
                    return OUT_OF_PATTERNS
                record(growth, size + members, (item, label, 0), origin, bounds, count)
                classes.patterns[members], members = size + members, members + 1
    _mark_known(growth, classes, item, False)
    return members


@inline
def _deliver(
    growth: Growth,
    baskets: Baskets,
    delivery: Delivery,
    classes: Classes,
    members: int,
    rank: int,
    holders: Array,
) -> None:
    """Give the partners their bitmaps, and add the item to its baskets for the rarer ones."""
    words, bits = _words(len(holders)), classes.bits
    is_needed = members > 1 and growth.bars.max_size > 2
    for word in range((members + 1) * words * is_needed):
        bits[word] = 0
    for member in range(members):
        classes.starts[member] = (member + 1) * words
        other = baskets.ranks[growth.found.labels[classes.patterns[member]]]
        delivery.rows[other] = classes.starts[member]
    for row in range(len(holders)):
        basket, bit = U64(holders[row]), U64(1) << U64(row & 63)
        end = delivery.spans[basket, 1]
        for place in range(delivery.spans[basket, 0], end * is_needed):
            bits[U64(delivery.rows[U64(delivery.ranks[U64(place)])] + (row >> 6))] |= bit
        delivery.ranks[U64(end)], delivery.spans[basket, 1] = rank, end + 1
    for member in range(members):
        delivery.rows[baskets.ranks[growth.found.labels[classes.patterns[member]]]] = 0
        classes.ones[member] = 0
        for word in range(classes.starts[member], classes.starts[member] + words * is_needed):
            classes.ones[member] += count_ones(bits[U64(word)])


@inline
def intersect(left: Array, right: Array, both: Array) -> int:
    ones = 0
    for word in range(len(both)):
        both[word] = left[word] & right[word]
        ones += count_ones(left[word] & right[word])
    return ones


@inline
def _weigh(bitmap: Array, weights: Array) -> float:
    total = 0.0
    for word in range(len(bitmap)):
        if bitmap[word]:
            total += masked_sum(weights, 64 * word, bitmap[word])
    return total


@inline
def _grow_class(
    growth: Growth,
    size: int,
    classes: Classes,
    members: int,
    length: int,
    words: int,
    weights: Array,
) -> int:
    """Record all that grows from the class at the foot of the stack, whose sets have this length."""
    frames, bits, depth = classes.frames, classes.bits, 0
    frames[0, 0], frames[0, 1], frames[0, 2] = 0, members, members
    frames[0, 3], whole = (members + 1) * words, -1
    while depth >= 0:
        first, member, top, free = (
            frames[depth, 0],
            frames[depth, 1] - 1,
            frames[depth, 2],
            frames[depth, 3],
        )
        if member <= first:
            depth -= 1
            continue
        frames[depth, 1], pattern, start = member, classes.patterns[member], classes.starts[member]
        whole = classes.ones[frames[depth - 1, 1]] if depth else -1
        _mark_known(growth, classes, pattern, True)
        for partner in range(first, member):
            label = growth.found.labels[classes.patterns[partner]]
            origin, bounds = (
                classes.origins[label],
                _earlier_bounds(growth, pattern, classes.patterns[partner]),
            )
            at, ones, count = start, classes.ones[member], growth.counts[pattern]
            if not belongs(growth, origin, bounds[1], count):
                continue
            if classes.ones[partner] != whole:  # else it is in every basket of the class
                if free + words > len(bits):
                    return OUT_OF_ROOM
                at, other = free, classes.starts[partner]
                ones = intersect(bits[start:], bits[other:], bits[at : at + words])
                if ones < classes.ones[member]:
                    count = _weigh(bits[at : at + words], weights) if len(weights) else float(ones)
            if belongs(growth, origin, bounds[1], count):
                if size == len(growth.counts):
                    return OUT_OF_PATTERNS
                record(growth, size, (pattern, label, 0), origin, bounds, count)
                classes.patterns[top], classes.starts[top], classes.ones[top] = size, at, ones
                size, top, free = size + 1, top + 1, free + words * (at == free)
        _mark_known(growth, classes, pattern, False)
        if top - frames[depth, 2] > 1 and length + depth + 1 < growth.bars.max_size:
            depth += 1
            if length + depth > growth.longest:
                return HOPELESS
            frames[depth, 0], frames[depth, 1] = frames[depth - 1, 2], top
            frames[depth, 2], frames[depth, 3] = top, free
    return size
