"""The maximal repeats in a partition of the trie: nodes whose strings follow different units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches.items import leaders
from motherlode.sketches.kernel import Array, inline, kernel
from motherlode.sketches.text import arrays, units
from motherlode.sketches.text.branches import PLACES, Branches
from motherlode.sketches.text.corpus import Reading
from motherlode.sketches.text.intervals import Intervals, joined
from motherlode.sketches.text.runs import MIXED
from motherlode.sketches.text.trie import Trie

ORDER = [("score", "descending"), ("length", "descending"), ("text", "ascending")]


class Origin(NamedTuple):
    """The shard that some branches came from, and the ids of the documents that they name."""

    first_row: int
    is_reference: bool
    documents: Array
    ids: pa.Array | None


class Wanted(NamedTuple):
    min_length: int
    min_count: int = 2
    top: int = 0
    against: bool = False  # only what occurs both in the input and in the reference
    counts: Array | None = None  # only with one of these counts, and with a `signature` column


def origin(branches: Branches, first_row: int, is_reference: bool, ids: pa.Array | None) -> Origin:
    if ids is None:
        return Origin(first_row, is_reference, np.zeros(0, np.int64), None)
    named = np.flatnonzero(np.bincount(branches.columns["document"]))
    return Origin(first_row, is_reference, named, ids.take(arrays.integers(named)))


def schema(reading: Reading, against: bool) -> pa.Schema:
    place = {"id": pa.large_string(), "row": pa.int64(), "offset": pa.int64()}
    places = pa.list_(pa.struct(place | ({"strand": pa.string()} if reading.both_strands else {})))
    numbers = dict.fromkeys(["length", "count", "documents", "score"], pa.int64())
    theirs = {"against_count": pa.int64(), "against_places": places} if against else {}
    return pa.schema({"text": pa.large_string(), **numbers, "places": places, **theirs})


def maximal_repeats(
    shards: Sequence[Branches],
    origins: Sequence[Origin],
    reading: Reading,
    wanted: Wanted,
    budget: int,
) -> pa.RecordBatch:
    """With `top`, the highest scores and any that tie with them. Shards come in input order."""
    trie = Trie(shards, reading.separator)
    is_reference = trie.by_shard([shard.is_reference for shard in origins])
    in_reference = units.offsets_of(is_reference * trie.column("count")) if wanted.against else None
    nodes = _maximal(trie, wanted, in_reference)
    counts = trie.counts(nodes)
    numbers = nodes.depth, counts, counts - nodes.duplicates, (counts - 1) * nodes.depth
    columns = [trie.spell(nodes.first, nodes.depth, budget), *map(arrays.integers, numbers)]
    rows = trie.by_shard([shard.first_row for shard in origins]) + trie.column("document")
    leaves = _Leaves(is_reference, rows, trie.column("offset").view(np.uint32))
    columns.append(_places(nodes, leaves, origins, False, reading))
    if in_reference is not None:
        columns.append(arrays.integers(in_reference[nodes.stop] - in_reference[nodes.first]))
        columns.append(_places(nodes, leaves, origins, True, reading))
    found = pa.record_batch(columns, schema(reading, wanted.against))
    if wanted.counts is None:
        return found
    sums = units.offsets_of(trie.column("signature").view(np.int64))
    return found.append_column("signature", arrays.integers(sums[nodes.stop] - sums[nodes.first]))


class _Leaves(NamedTuple):
    is_reference: Array
    rows: Array
    offsets: Array  # unsigned, so that a second strand sorts after the first


def _maximal(trie: Trie, wanted: Wanted, in_reference: Array | None) -> Intervals:
    befores = trie.column("before")
    is_mixed = befores == MIXED
    changes = units.offsets_of(is_mixed | (befores != np.roll(befores, 1)))
    chunks = []
    for nodes in trie.intervals(whole=True):
        counts = trie.counts(nodes)
        kept = is_mixed[nodes.first] | (changes[nodes.stop] > changes[nodes.first + 1])
        kept &= (nodes.depth >= wanted.min_length) & (counts >= wanted.min_count)
        if in_reference is not None:
            theirs = in_reference[nodes.stop] - in_reference[nodes.first]
            kept &= (theirs > 0) & (theirs < counts)
        if wanted.counts is not None:
            kept &= np.isin(counts, wanted.counts)
        kept = np.flatnonzero(kept)
        chunks.append(nodes.where(kept[leaders(((counts - 1) * nodes.depth)[kept], wanted.top)]))
    nodes = joined(chunks)
    return nodes.where(leaders((trie.counts(nodes) - 1) * nodes.depth, wanted.top))


def _places(
    nodes: Intervals, leaves: _Leaves, origins: Sequence[Origin], side: bool, reading: Reading
) -> pa.Array:
    earliest = np.full((len(nodes.first), PLACES), -1)
    _find_earliest(nodes.first, nodes.stop, leaves, side, earliest)
    chosen, per_node = earliest[earliest >= 0], (earliest >= 0).sum(axis=1)
    rows, offsets = leaves.rows[chosen], leaves.offsets[chosen].view(np.int32)
    ids = arrays.integers(rows)
    if named := [at for at in origins if at.is_reference == side and at.ids is not None]:
        known = np.concatenate([shard.first_row + shard.documents for shard in named])
        ids = pa.concat_arrays([shard.ids for shard in named])
        ids = ids.take(arrays.integers(np.searchsorted(known, rows)))
    starts = np.where(offsets < 0, -offsets - nodes.depth.repeat(per_node), offsets)
    fields = [ids.cast(pa.large_string()), arrays.integers(rows), arrays.integers(starts)]
    if reading.both_strands:
        fields.append(pa.array(["+", "-"]).take(arrays.integers(offsets < 0)))
    kind = schema(reading, False).field("places").type.value_type
    members = pa.StructArray.from_arrays(fields, fields=list(kind))
    return arrays.lists(units.offsets_of(per_node), members)


@inline
def _is_before(leaves: _Leaves, leaf: int, other: int) -> bool:
    if other < 0 or leaves.rows[leaf] != leaves.rows[other]:
        return other < 0 or leaves.rows[leaf] < leaves.rows[other]
    return leaves.offsets[leaf] < leaves.offsets[other]


@kernel
def _find_earliest(
    firsts: Array, stops: Array, leaves: _Leaves, side: bool, earliest: Array
) -> None:
    for node in range(len(firsts)):
        for leaf in range(firsts[node], stops[node]):
            slot = PLACES - 1
            if leaves.is_reference[leaf] != side or not _is_before(
                leaves, leaf, earliest[node, slot]
            ):
                continue
            while slot and _is_before(leaves, leaf, earliest[node, slot - 1]):
                earliest[node, slot] = earliest[node, slot - 1]
                slot -= 1
            earliest[node, slot] = leaf
