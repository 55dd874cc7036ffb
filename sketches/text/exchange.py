"""Global counts for a shard's substrings: its suffixes go to partitions, and nodes come back.

Every shard cuts its sorted suffixes at the same splitters (Berberich and Bedathur 2013). A short
substring may start suffixes in several ranges. So each range also gets the rest of the shard's
list, thinned to one string for each length that it shares with the range's ends, with the weight
of those left out. A partition then knows the full count of every prefix of its own strings.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from motherlode.sketches.kernel import U64, Array, kernel
from motherlode.sketches.text import counts, units
from motherlode.sketches.text.branches import Branches
from motherlode.sketches.text.counts import LONGEST, Counted, Cut, Nodes, Wanted
from motherlode.sketches.text.slots import Slots
from motherlode.sketches.text.trie import Trie
from motherlode.sketches.text.units import Text, skip

_SPLITTER_BYTES = 64


class Range(NamedTuple):
    """What a shard sends to one partition. Only the strings from `first` to `stop` lie in it."""

    tails: Array
    columns: Any  # arrays by name
    first: int
    stop: int


class Answer(NamedTuple):
    """A partition's answer for a range."""

    steps: Array  # by node: the strings since the node before
    depths: Array
    inputs: "_Small"
    references: "_Small"
    is_own: Array  # as bits
    elsewhere: Array  # by string


class _Small(NamedTuple):
    """Counts, of which most fit in a byte."""

    low: Array
    high: Array  # those that stand as 255 there

    @classmethod
    def of(cls, numbers: Array) -> "_Small":
        return cls(np.minimum(numbers, 255).astype(np.uint8), numbers.compress(numbers >= 255))


class Sorted(NamedTuple):
    """What a shard keeps until the answers come."""

    starts: Array
    common: Array
    is_distinct: Array  # as bits: the suffixes that were sent, each for its equals too


class _Merged(NamedTuple):
    common: Array
    shards: Array
    own_common: Array  # units shared with the string before it in its shard
    rank: Array  # within its shard's range; negative if it needs no answer
    is_input: Array


class _Dealt(NamedTuple):
    nodes: Array
    ranks: Array
    is_own: Array


def sample(slots: Slots, longest: int, count: int) -> list[bytes]:
    """About so many of the strings, each cut so that no splitter parts equal ones."""
    chosen = np.unique(np.random.default_rng(0).integers(0, slots.count, count))
    starts = slots.positions(chosen).astype(np.int64)
    stops, text = np.empty_like(starts), slots.corpus.text
    _skip_each(text, starts, longest, stops)
    stops = np.minimum(stops, starts + _SPLITTER_BYTES)
    return [text.data[start:stop].tobytes() for start, stop in zip(starts, stops, strict=True)]


def splitters(samples: list[bytes], partitions: int) -> list[bytes]:
    ordered = sorted(filter(None, samples))
    return sorted(
        {ordered[n * len(ordered) // partitions] for n in range(1, partitions) if ordered}
    )


def deal(text: Text, cut: Cut, between: Sequence[bytes]) -> tuple[Sorted, Iterator[Range]]:
    """A range for each partition in turn. There is one more partition than there are splitters."""
    is_distinct = cut.common != cut.depths
    is_distinct[1:] |= cut.depths[1:] != cut.depths[:-1]
    ranks = np.append(np.flatnonzero(is_distinct), len(is_distinct))

    def string(rank: int) -> bytes:
        return text.data[cut.starts[rank] : cut.starts[rank] + _SPLITTER_BYTES].tobytes()

    inner = (bisect_left(ranks, splitter, hi=len(ranks) - 1, key=string) for splitter in between)
    bounds = np.array([0, *inner, len(ranks) - 1])
    below, above = _thinned(cut.common.take(ranks[:-1]), bounds)

    def ranges() -> Iterator[Range]:
        for number, (first, stop) in enumerate(pairwise(bounds.tolist())):
            lower = sorted(set(below[number]) - {-1})
            upper = sorted({stop, *above[number + 1]})
            chosen = np.concatenate([ranks.take(lower), ranks[first:stop], ranks.take(upper)])
            yield _range(text, cut, chosen, len(lower), len(lower) + stop - first)

    return Sorted(cut.starts, cut.common, np.packbits(is_distinct)), ranges()


def answer(
    ranges: Sequence[Range], references: int, separator: int, wanted: Wanted, kind: Any
) -> Iterator[tuple[int, Answer]]:
    """Answers by the index of their range. The first so many are the reference's, and get none."""
    merged, elsewhere, nodes = _merge(ranges, references, separator, wanted, kind)
    bounds, dealt = _deal_nodes(nodes, merged, len(ranges))
    starts = units.offsets_of(np.array([len(sent.columns["units"]) for sent in ranges])).tolist()
    for number, (start, (_, _, first, stop)) in enumerate(zip(starts, ranges, strict=False)):
        if number >= references and first < stop:
            chosen, ranks, is_own = (
                column[bounds[number] : bounds[number + 1]] for column in dealt
            )
            ranks[1:] -= ranks[:-1]
            chosen = chosen.astype(np.intp)
            ours = _Small.of(nodes.inputs.take(chosen))
            others = _Small.of(nodes.references.take(chosen) if references else nodes.references)
            found = _narrowed(ranks), nodes.depth.take(chosen), ours, others, np.packbits(is_own)
            yield number, Answer(*found, elsewhere[start + first : start + stop])


def assemble(slots: Slots, kept: Sorted, answers: Sequence[Answer], wanted: Wanted) -> Counted:
    """The answers come in the order of their partitions."""
    if not answers:  # the shard holds no text
        return counts.count_alone(slots, wanted)
    steps, depths, inputs, references, is_own, elsewhere = zip(*answers, strict=True)
    is_distinct = np.unpackbits(kept.is_distinct, count=len(kept.starts)).view(np.bool_)
    ranks = np.flatnonzero(is_distinct).astype(np.int32)
    ranges = zip(units.offsets_of(np.array(list(map(len, elsewhere)))), steps, strict=False)
    first = np.concatenate([ranks[at:].take(own.cumsum(dtype=np.intp)) for at, own in ranges])
    depth = np.concatenate(depths)
    parent = kept.common[first]
    np.copyto(parent[1:], depth[:-1], where=first[1:] == first[:-1])
    nodes = Nodes(first, parent, depth, _widened(inputs), _widened(references))
    bits = [np.unpackbits(own, count=len(some)) for own, some in zip(is_own, depths, strict=True)]
    shared = np.concatenate(elsewhere).repeat(np.diff(ranks, append=len(is_distinct)))
    order = slots.at(kept.starts)
    return Counted(slots, order, kept.common, nodes, np.concatenate(bits).view(np.bool_), shared)


def _widened(parts: Sequence[_Small]) -> Array:
    low, high = map(np.concatenate, zip(*parts, strict=True))
    numbers = low.astype(high.dtype)
    numbers[low == 255] = high
    return numbers


def _thinned(common: Array, bounds: Array) -> tuple[list[list[int]], list[list[int]]]:
    """On each side of each bound, the strings at which the prefix shared with it gets shorter."""
    shape = len(bounds), int(common.max(initial=0)) + 1
    below, above = np.full(shape, -1), np.full(shape, len(common))
    _note_levels(common, bounds, below, above)
    return np.maximum.accumulate(below, 1).tolist(), np.minimum.accumulate(above, 1).tolist()


def _range(text: Text, cut: Cut, chosen: Array, first: int, stop: int) -> Range:
    """Each chosen suffix stands for all up to the next. The last only marks the end."""
    weights, chosen = np.diff(chosen), chosen[:-1]
    common, lengths = cut.common_bytes.take(chosen), cut.lengths.take(chosen)
    tails = units.gather(text.data, cut.starts.take(chosen) + common, lengths - common)
    columns = {"common": common, "length": lengths, "count": weights}
    narrow = {name: _narrowed(column) for name, column in columns.items()}
    return Range(tails, {**narrow, "units": cut.common.take(chosen)}, first, stop)


def _narrowed(numbers: Array) -> Array:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def _merge(
    ranges: Sequence[Range], references: int, separator: int, wanted: Wanted, kind: Any
) -> tuple[_Merged, Array, Nodes]:
    """The strings in order; what each, as they were sent, shares with other shards; their nodes."""
    trie = Trie([_branches(sent) for sent in ranges], separator, wanted.has_singles)
    common, shards = trie.common.astype(np.uint8), trie.by_shard(range(len(ranges)), np.int32)
    merged = _Merged(
        common, shards, trie.column("units"), trie.column("rank"), shards >= references
    )
    elsewhere = np.empty_like(common)
    elsewhere[trie.order] = counts.shared_with_others(
        common, merged.is_input if references else shards
    )
    theirs = units.offsets_of(trie.leaves.counts * ~merged.is_input) if references else None
    leaves, totals = trie.leaves.depth, trie.totals
    del trie  # the larger part of the memory
    return merged, elsewhere, counts.tally(common, leaves, wanted, totals, theirs, kind)


def _branches(sent: Range) -> Branches:
    columns = {name: sent.columns[name].astype(np.int32) for name in ("common", "length", "count")}
    rank = np.arange(-sent.first, len(columns["count"]) - sent.first, dtype=np.int32)
    rank[sent.stop :] = -1
    return Branches(sent.tails, columns | {"rank": rank, "units": sent.columns["units"]})


def _deal_nodes(nodes: Nodes, merged: _Merged, shards: int) -> tuple[Array, _Dealt]:
    """Each shard's nodes in preorder, at bounds[shard]:bounds[shard + 1]."""
    path, sizes = np.zeros(LONGEST + 2, np.int64), np.zeros(shards, np.int64)

    def room(count: int) -> _Dealt:
        return _Dealt(np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, bool))

    _project(nodes.first, nodes.depth, merged, path, sizes, room(0))
    bounds = units.offsets_of(sizes)
    dealt = room(bounds[-1])
    _project(nodes.first, nodes.depth, merged, path, bounds[:-1].copy(), dealt)
    return bounds, dealt


@kernel
def _skip_each(text: Text, starts: Array, longest: int, stops: Array) -> None:
    for i in range(len(starts)):
        stops[i] = skip(text, starts[i], longest)[0]


@kernel
def _note_levels(common: Array, bounds: Array, below: Array, above: Array) -> None:
    """For each bound and each value of `common`, the nearest strings before and after that have it."""
    for number in range(1, len(bounds)):
        back = len(bounds) - 1 - number
        for level in range(below.shape[1]):
            below[number, level] = below[number - 1, level]
            above[back, level] = above[back + 1, level]
        for i in range(bounds[number - 1], bounds[number]):
            below[number, common[i]] = i
        for i in range(min(bounds[back + 1], len(common) - 1), bounds[back], -1):
            above[back, common[i]] = i


@kernel
def _project(
    first: Array, depth: Array, merged: _Merged, path: Array, cursors: Array, dealt: _Dealt
) -> None:
    """Give each string the nodes above it that its shard has not met; with no room, count them.

    A node belongs to the shard of the first input string below it.
    """
    node = top = claimed = 0
    for i in range(len(merged.common)):
        claimed = min(claimed, merged.common[i])
        while top and depth[U64(path[U64(top - 1)])] > merged.common[i]:
            top -= 1
        while node < len(first) and first[U64(node)] == i:
            path[U64(top)], top, node = node, top + 1, node + 1
        if merged.rank[i] >= 0 and merged.is_input[i]:
            new, to = top, cursors[U64(merged.shards[i])]
            while new and depth[U64(path[U64(new - 1)])] > merged.own_common[i]:
                new -= 1
            cursors[U64(merged.shards[i])] += top - new
            for level in range(new, top if len(dealt.nodes) else 0):
                dealt.nodes[U64(to)], dealt.ranks[U64(to)] = path[U64(level)], merged.rank[i]
                dealt.is_own[U64(to)] = depth[U64(path[U64(level)])] > claimed
                to += 1
        if merged.is_input[i]:
            claimed = LONGEST
