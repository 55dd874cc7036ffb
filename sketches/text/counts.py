"""How often each short substring of a shard occurs in the whole corpus.

A shard's suffixes, cut to the longest length wanted, form a trie. Its nodes come in preorder, each
with its count, so one pass over the suffixes knows the count of every prefix of the current one.
The nodes are walked here for a corpus of one shard; `exchange` gives the same for one of many.
"""

from typing import Any, NamedTuple

import numpy as np

from motherlode.sketches.kernel import I64, U64, Array, inline, kernel, prefetch
from motherlode.sketches.text import suffixes
from motherlode.sketches.text.intervals import Leaves, walk
from motherlode.sketches.text.slots import Slots
from motherlode.sketches.text.units import Text, matching_bytes, skip, units_in, whole_units

LONGEST = 255  # units; lengths are held in bytes
_AHEAD = 16
_LANES = 32


class Wanted(NamedTuple):
    """Substrings of up to `longest` units that occur at least so often on each side."""

    longest: int
    in_input: int
    in_reference: int = 0

    @property
    def has_singles(self) -> bool:
        return self.in_input + self.in_reference < 2


class Cut(NamedTuple):
    """Suffixes in order, each cut to the longest length or its document's end."""

    starts: Array  # bytes
    common: Array  # units shared with the one before
    depths: Array  # units
    common_bytes: Array  # these two are left empty unless asked for
    lengths: Array


class Nodes(NamedTuple):
    """A node stands for the prefixes of suffix `first` of over `parent` and up to `depth` units."""

    first: Array
    parent: Array
    depth: Array
    inputs: Array  # occurrences in the input
    references: Array  # and in the reference; empty without one


class Counted(NamedTuple):
    slots: Slots
    suffixes: Array  # their slots, in order
    common: Array
    nodes: Nodes
    is_own: Array  # by node: whether this is the one shard that reports its strings
    elsewhere: Array  # by suffix: the units shared with the reference, or else with another shard


def count_type(total: int) -> Any:
    return np.uint32 if total < 2**32 else np.int64


def cut_suffixes(text: Text, size: int, longest: int, with_bytes: bool) -> Cut:
    starts = suffixes.sort_suffixes(text, size)
    in_units = (np.empty(len(starts), np.uint8) for _ in range(2))
    in_bytes = (np.empty(len(starts) * with_bytes, np.int32) for _ in range(2))
    cut = Cut(starts, *in_units, *in_bytes)
    _cut(text, longest, cut)
    return cut


def count_alone(slots: Slots, wanted: Wanted, inputs: int | None = None) -> Counted:
    """For a corpus that is one shard. If only so many documents are input, the rest are reference."""
    corpus = slots.corpus
    starts, common, depths, _, _ = cut_suffixes(corpus.text, corpus.size, wanted.longest, False)
    elsewhere, references = common[:0], None
    if inputs is not None:
        is_reference = starts >= corpus.starts[inputs]
        references = np.zeros(len(starts) + 1, np.int32)
        np.cumsum(is_reference, dtype=np.int32, out=references[1:])
        if wanted.in_reference:
            elsewhere = shared_with_others(common, is_reference)
    nodes = tally(common, depths if wanted.has_singles else depths[:0], wanted, None, references)
    is_own = np.ones(len(nodes.first), np.bool_)
    return Counted(slots, slots.at(starts, reuse=True), common, nodes, is_own, elsewhere)


def tally(
    common: Array,
    leaves: Array,
    wanted: Wanted,
    totals: Array | None = None,
    references: Array | None = None,
    kind: Any = np.uint32,
) -> Nodes:
    """The nodes over sorted strings. `leaves` has the length of each that is to be a node itself.

    `totals` and `references` are running sums of the strings' counts, in all and in the reference.
    Without them each string is one occurrence in the input.
    """
    size, empty = len(common), np.zeros(0, kind)
    chunks = [Nodes(np.zeros(0, np.int32), common[:0], common[:0], empty, empty)]
    # A walk gives children first, so walking the mirror image gives the preorder backwards.
    mirrored = np.append(common[:1], common[:0:-1])
    for nodes in walk(mirrored, Leaves(leaves[::-1].astype(np.int32))):
        first, stop, theirs = size - nodes.stop, size - nodes.first, empty
        ours = stop - first if totals is None else totals.take(stop) - totals.take(first)
        if references is not None:
            theirs = references.take(stop) - references.take(first)
            ours -= theirs
        is_kept = ours >= wanted.in_input
        if wanted.in_reference:
            is_kept &= theirs >= wanted.in_reference
        kept = slice(None, None, -1) if is_kept.all() else np.flatnonzero(is_kept)[::-1]
        parent, depth = (column[kept].astype(np.uint8) for column in (nodes.parent, nodes.depth))
        theirs = theirs[kept].astype(kind) if len(theirs) else empty
        chunks.append(Nodes(first[kept], parent, depth, ours[kept].astype(kind), theirs))
    return Nodes(*map(np.concatenate, zip(*reversed(chunks), strict=True)))


def shared_with_others(common: Array, labels: Array) -> Array:
    """The most units that each sorted string shares with one that has another label."""
    shared = np.empty_like(common)
    _match_others(common, labels, shared)
    return shared


def by_slot(counted: Counted, values: Array) -> Array:
    """Values of the suffixes in the order of the text, with 0 for each END."""
    scattered = np.zeros(counted.slots.count, values.dtype)
    _scatter(values, counted.suffixes, scattered)
    return scattered


def prefix_counts(counted: Counted, *lengths: int) -> Array:
    """For each slot, the input's count of so many units from there on; 0 if they are not wanted."""
    found = np.zeros((counted.slots.count, len(lengths)), counted.nodes.inputs.dtype)
    path = empty_path(counted.nodes)
    _pick(counted.nodes, counted.common, counted.suffixes, np.array(lengths), path, found)
    return found


def empty_path(nodes: Nodes) -> Array:
    """Room for the count of each prefix of a suffix, by its length."""
    return np.zeros(LONGEST + 1 + _LANES, nodes.inputs.dtype)


@inline
def descend(
    nodes: Nodes, counts: Array, node: int, suffix: int, known: int, path: Array
) -> tuple[int, int]:
    """Enter the nodes that start at a suffix. Gives the next node, and how deep `path` is known."""
    while node < len(nodes.first) and nodes.first[U64(node)] == suffix:
        depth = I64(nodes.depth[U64(node)])
        count = counts[U64(node)]
        while known < depth:  # in whole vectors, so that the loop's end is easy to predict
            for lane in range(_LANES):
                path[U64(known + 1 + lane)] = count
            known += _LANES
        node, known = node + 1, depth
    return node, known


@kernel
def _cut(text: Text, longest: int, cut: Cut) -> None:
    before, length, missing = 0, 0, 1  # the END that opens the text matches nothing
    for i in range(len(cut.starts)):
        ahead = cut.starts[min(i + _AHEAD, len(cut.starts) - 1)]
        prefetch(text.data, ahead)
        prefetch(text.data, ahead + 31)
        start = I64(cut.starts[i])
        matched = matching_bytes(text.data, start, before, 0, length)
        common = longest
        if missing or matched < length:
            stop, missing = skip(text, start, longest)
            length, common = stop - start, matched
            if length != longest - missing:
                matched = whole_units(text, start, 0, matched)
                common = units_in(text, start, start + matched)
        cut.common[i], cut.depths[i], before = common, longest - missing, start
        if len(cut.lengths):
            cut.common_bytes[i], cut.lengths[i] = matched, length


@kernel
def _match_others(common: Array, labels: Array, shared: Array) -> None:
    reach = np.uint8(0)
    for i in range(len(common)):
        reach = common[i] if labels[i] != labels[i - 1] else min(reach, common[i])
        shared[i] = reach
    reach = np.uint8(0)
    for i in range(len(common) - 1, 0, -1):
        reach = common[i] if labels[i] != labels[i - 1] else min(reach, common[i])
        shared[i - 1] = max(shared[i - 1], reach)


@kernel
def _scatter(values: Array, positions: Array, scattered: Array) -> None:
    for i in range(len(positions)):
        prefetch(scattered, positions[min(i + _AHEAD, len(positions) - 1)])
        scattered[positions[i]] = values[i]


@kernel
def _pick(
    nodes: Nodes, common: Array, slots: Array, lengths: Array, path: Array, found: Array
) -> None:
    node = known = 0
    for i in range(len(slots)):
        prefetch(found, slots[min(i + _AHEAD, len(slots) - 1)] * len(lengths))
        node, known = descend(nodes, nodes.inputs, node, i, min(known, common[i]), path)
        for column in range(len(lengths)):
            found[slots[i], column] = path[lengths[column]] if lengths[column] <= known else 0
