"""One partition of the trie of all shards' strings, merged from their branches."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches.kernel import U64, Array, kernel, prefetch
from motherlode.sketches.text import arrays, sorting, tournament, units
from motherlode.sketches.text.answers import BYTES_PER_ROW, check_budget
from motherlode.sketches.text.branches import Branches
from motherlode.sketches.text.intervals import Intervals, Leaves, walk
from motherlode.sketches.text.units import END, Text, copy_bytes, counts_as_unit, skip


class _Strings(NamedTuple):
    starts: Array  # where each would start in the text, which lacks its `common` first bytes
    lengths: Array
    common: Array


class Trie:
    """Its leaves are the distinct strings in order. Those that occur once are nodes on request.

    `order` numbers them as the shards sent them, and `common` counts units.
    """

    def __init__(self, shards: Sequence[Branches], separator: int, singles: bool = False) -> None:
        self._shards = shards
        self._text = Text(np.concatenate([shard.tails for shard in shards]), separator)
        lengths, common = self._joined("length"), self._joined("common")
        bases = units.offsets_of(np.array([len(shard.tails) for shard in shards]))
        starts = np.concatenate([_tails_at(shard) + bases[n] for n, shard in enumerate(shards)])
        starts -= common
        strings = self._text, starts, lengths, common
        if "key" in shards[0].columns:
            order, common = sorting.merge(*strings, self._joined("key"))
        else:  # each shard's strings are one sorted list
            order, common = tournament.merge(*strings, units.offsets_of(self._sizes()))
        self.order = order.astype(np.intp)
        self._strings = _Strings(starts.take(self.order), lengths.take(self.order), common)
        counts = self.column("count")
        seen = self.column("seen") if "seen" in shards[0].columns else counts[:0]
        self.common, self.leaves = (
            np.empty_like(common),
            Leaves(np.empty_like(common), seen, counts),
        )
        self._longest = int(lengths.max())
        units_in = np.zeros(self._longest + 1, np.int32)
        _measure(self._text, self._strings, 2 - singles, units_in, self.common, self.leaves)
        self.totals = units.offsets_of(counts)

    def column(self, name: str) -> Array:
        """A column of the branches, by leaf."""
        return self._joined(name).take(self.order)

    def by_shard(self, values: Sequence[int], kind: Any = np.int64) -> Array:
        """For each leaf, its shard's value."""
        return np.array(values, kind).repeat(self._sizes()).take(self.order)

    def intervals(self, whole: bool = False) -> Iterator[Intervals]:
        """Only the lengths that this partition answers for. With `whole`, no edge is cut short."""
        chunks = walk(self.common, self.leaves)
        if not any("limit" in shard.columns for shard in self._shards):
            return chunks
        limits = self.column("limit")
        return (_within(nodes, limits.take(nodes.first), whole) for nodes in chunks)

    def counts(self, nodes: Intervals) -> Array:
        return self.totals[nodes.stop] - self.totals[nodes.first]

    def spell(self, leaves: Array, lengths: Array, budget: int) -> pa.Array:
        """So many first units of each of these leaves, if that takes no more than the budget."""
        budget -= BYTES_PER_ROW * len(leaves)
        check_budget(int(lengths.sum()), budget)
        order, sizes = units.by_key(leaves), np.empty(len(leaves), np.int64)
        wanted = leaves.astype(np.int64), lengths.astype(np.int64), order
        current = Text(units.padded(self._longest), self._text.separator)
        nowhere = np.zeros(0, np.uint8)
        _spell(self._text, self._strings, *wanted, current, sizes, nowhere)
        offsets = units.offsets_of(sizes)
        check_budget(int(offsets[-1]), budget)
        data = np.empty(offsets[-1] + 1, np.uint8)
        _spell(self._text, self._strings, *wanted, current, offsets, data)
        return arrays.strings(offsets, data)

    def _sizes(self) -> Array:
        return np.array([len(shard.columns["count"]) for shard in self._shards])

    def _joined(self, name: str) -> Array:
        return np.concatenate(
            [
                shard.columns[name]
                if name in shard.columns
                else np.zeros_like(shard.columns["count"])
                for shard in self._shards
            ]
        )


def _within(nodes: Intervals, limits: Array, whole: bool) -> Intervals:
    depth = np.where(limits < 0, np.minimum(nodes.depth, -limits - 1), nodes.depth)
    within = nodes._replace(depth=depth, parent=np.maximum(nodes.parent, limits - 1))
    is_kept = depth > within.parent
    return within.where(is_kept & (depth == nodes.depth) if whole else is_kept)


def _tails_at(shard: Branches) -> Array:
    if "tails_at" in shard.columns:
        return shard.columns["tails_at"].astype(np.int64)
    return units.offsets_of(shard.columns["length"] - shard.columns["common"])[:-1] + 1


@kernel
def _measure(
    text: Text, strings: _Strings, least: int, units_in: Array, depths: Array, leaves: Leaves
) -> None:
    """Turn bytes into units. units_in[n] counts those in the current string's first n bytes."""
    last = len(depths) - 1
    for leaf in range(len(depths)):
        start, common, is_node = (
            strings.starts[leaf],
            strings.common[leaf],
            leaves.counts[leaf] >= least,
        )
        needed = strings.common[leaf + 1] if leaf < last else 0
        needed = strings.lengths[leaf] if is_node else needed
        ahead = min(leaf + 8, last)
        prefetch(text.data, strings.starts[ahead] + strings.common[ahead])
        depth = depths[leaf] = units_in[common]
        for at in range(common, needed):
            depth += counts_as_unit(text, text.data[U64(start + at)])
            units_in[U64(at + 1)] = depth
        leaves.depth[leaf] = depth if is_node else 0
        if len(leaves.seen):
            leaves.seen[leaf] = units_in[leaves.seen[leaf]]


@kernel
def _spell(
    text: Text,
    strings: _Strings,
    leaves: Array,
    lengths: Array,
    order: Array,
    current: Text,
    offsets: Array,
    data: Array,
) -> None:
    """Write the texts at their offsets; or, with no data to write to, their sizes."""
    leaf = -1
    for row in order:
        while leaf < leaves[row]:
            leaf += 1
            common, length = strings.common[leaf], strings.lengths[leaf]
            length = length if leaf == leaves[row] else strings.common[leaf + 1]
            start = strings.starts[leaf] + common
            copy_bytes(current.data, 1 + common, text.data, start, length - common)
            current.data[1 + length] = END
        if len(data):
            for i in range(offsets[row + 1] - offsets[row]):
                data[offsets[row] + i] = current.data[1 + i]
        else:  # the last word's or line's separator is left out
            offsets[row] = skip(current, 1, lengths[row])[0] - 1 - (text.separator != 0)
