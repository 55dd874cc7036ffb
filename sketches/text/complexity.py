"""Document complexity (Uemura, Ikeda and Arimura 2008): how well the other documents predict one.

Each unit x costs -log2 f(cx)/f(c), for the longest context c that the others have with x. The
factors of the units that one match adds telescope, so a slot needs only two counts: that of the
longest match from it, and that of the part which the match from the slot before already covered.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches.kernel import I64, U64, Array, inline, kernel, prefetch
from motherlode.sketches.text import arrays, counts, units
from motherlode.sketches.text.branches import shared_in_document
from motherlode.sketches.text.counts import LONGEST, Counted, Nodes, Wanted, descend
from motherlode.sketches.text.slots import Slots

ESTIMATES = ("overlapping", "characters", "substrings", "novelty")
_MATCH, _OVERLAP = range(2)
_LONE_WEIGHT = 0.75  # of a match that occurs once elsewhere: one copy is no mass production
_AHEAD, _PIECE = 16, 1 << 18
STRETCHES = pa.list_(
    pa.struct({"offset": pa.int64(), "length": pa.int64(), "text": pa.large_string()})
)
COSTS = pa.struct({"units": pa.list_(pa.large_string()), "costs": pa.list_(pa.float64())})
_COSTED_BYTES = 900


class Matches(NamedTuple):
    """By slot, in the other documents."""

    lengths: Array  # of the longest match
    counts: Array  # of that match, and of its overlap with the one before


def matches(counted: Counted, has_reference: bool) -> Matches:
    slots, suffixes, common, nodes, _, lengths = counted
    pieces: Iterable[tuple[Array, Array]] = ()
    if not has_reference:
        nearby, pieces = _apart(counted)
        lengths = np.maximum(nearby, lengths) if len(lengths) else nearby
    totals, path = nodes.references if has_reference else nodes.inputs, counts.empty_path(nodes)
    found = Matches(counts.by_slot(counted, lengths), np.zeros((slots.count, 2), totals.dtype))
    _add_counts(nodes, totals, common, suffixes, 1, path, found)
    for suffixes, common in pieces:
        own = counts.tally(common, common[:0], Wanted(LONGEST, 2), kind=totals.dtype)
        _add_counts(own, own.inputs, common, suffixes, -1, path, found)
    return found


def _apart(counted: Counted) -> tuple[Array, list[tuple[Array, Array]]]:
    """What each suffix shares with another document; and each document's own suffixes in order,
    with what they share, in pieces that the cache holds."""
    documents, bounds = (
        counted.slots.documents(counted.suffixes),
        units.offsets_of(counted.slots.lengths()),
    )
    suffixes, common = np.empty_like(counted.suffixes), np.empty_like(counted.common)
    seen = shared_in_document(documents, counted.common)
    _by_document(documents, counted.suffixes, seen, bounds.copy(), suffixes, common)
    cuts = bounds[units.key_bounds(bounds // _PIECE)[1:-1]]
    pieces = zip(np.split(suffixes, cuts), np.split(common, cuts), strict=True)
    return counts.shared_with_others(counted.common, documents), list(pieces)


def scores(slots: Slots, found: Matches, others: Array, estimate: str, longest: int) -> Array:
    """Each document's score, or NaN if it is empty. `others` has the length of its other documents.

    `characters` is `overlapping` on matches of one unit.
    """
    sums, is_end = np.empty(len(others)), np.zeros(slots.count, np.bool_)
    is_end[slots.ends] = True
    if estimate == "novelty":
        _add_novelty(found, slots.starts, is_end, longest, sums)
    else:
        _add_bits(found, slots.starts, is_end, others, estimate == "substrings", sums)
    lengths = slots.lengths()
    return sums / np.where(lengths, lengths, np.nan)


def costs(
    slots: Slots, found: Matches, scores: Array, others: Array, estimate: str, longest: int
) -> pa.Array:
    """The first units of a few documents, from the lowest score to the median, each with its part of
    the score; null for the rest. For `substrings`, which has no such parts, they are `overlapping`'s."""
    order = np.argsort(scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]
    ranks = np.unique((np.linspace(0, 1, 24) ** 2 * (len(order) // 2)).astype(np.int64))
    is_end, places, listed = np.zeros(slots.count, np.bool_), np.full(len(scores), -1), list[Any]()
    is_end[slots.ends] = True
    for document in order[ranks[: len(order)]]:
        first, stop = slots.starts[document : document + 2]
        size = min((stop - first) // (1 + slots.corpus.reading.both_strands), _COSTED_BYTES)
        each = np.arange(first, first + size + 1, dtype=slots.starts.dtype)
        bytes_before = slots.positions(each) - slots.positions(each[:1])
        each = each[: max(np.searchsorted(bytes_before, _COSTED_BYTES, "right"), 2)]
        sums = np.empty(len(each) - 1)
        if estimate == "novelty":
            _add_novelty(found, each, is_end, longest, sums)
        else:
            _add_bits(found, each, is_end, np.full(len(sums), others[document]), False, sums)
        kept = ~is_end[each[:-1]]
        spelled = slots.spell(each[:-1][kept], np.ones(kept.sum(), np.int64))
        places[document] = len(listed)
        listed.append({"units": spelled.to_pylist(), "costs": sums[kept].tolist()})
    return pa.array(listed, COSTS).take(pa.array(places, mask=places < 0))


def stretches(slots: Slots, found: Matches, shortest: int) -> pa.Array:
    """For each document, the stretches that matches of at least so many units cover."""
    firsts = np.flatnonzero(found.lengths >= shortest)
    stops = firsts + found.lengths[firsts]  # these never descend
    opens = np.flatnonzero(firsts > np.append(-1, stops[:-1]))
    firsts, stops = firsts[opens], stops[np.append(opens, len(stops))[1:] - 1]
    documents, offsets = slots.corpus.places(slots.positions(firsts))
    kept = offsets >= 0  # the second strand only mirrors the first
    firsts, lengths = firsts[kept], (stops - firsts)[kept]
    columns = *map(arrays.integers, (offsets[kept], lengths)), slots.spell(firsts, lengths)
    members = pa.StructArray.from_arrays(columns, fields=list(STRETCHES.value_type))
    return arrays.lists(np.searchsorted(documents[kept], np.arange(len(slots.starts))), members)


@kernel
def _by_document(
    documents: Array, suffixes: Array, seen: Array, cursors: Array, slots: Array, common: Array
) -> None:
    for i in range(len(documents)):
        prefetch(cursors, documents[min(i + 2 * _AHEAD, len(documents) - 1)])
        near = cursors[documents[min(i + _AHEAD, len(documents) - 1)]]
        prefetch(slots, near)
        prefetch(common, near)
        to = U64(cursors[documents[i]])
        slots[to], common[to] = suffixes[i], seen[i]
        cursors[documents[i]] += 1


@inline
def _overlap(found: Matches, slot: int) -> int:
    return max(I64(found.lengths[U64(slot - 1)]) - 1, 0)


@kernel
def _add_counts(
    nodes: Nodes, totals: Array, common: Array, slots: Array, sign: int, path: Array, found: Matches
) -> None:
    """A string below the last node occurs once."""
    node = known = 0
    for i in range(len(slots)):
        ahead = I64(slots[min(i + _AHEAD, len(slots) - 1)])
        prefetch(found.lengths, ahead)
        prefetch(found.counts, 2 * ahead)
        node, known = descend(nodes, totals, node, i, min(known, common[i]), path)
        slot = U64(slots[i])
        length, overlap = found.lengths[slot], _overlap(found, slots[i])
        found.counts[slot, _MATCH] += sign * I64(path[length] if length <= known else 1)
        found.counts[slot, _OVERLAP] += sign * I64(path[U64(overlap)] if overlap <= known else 1)


@kernel
def _add_bits(
    found: Matches, starts: Array, is_end: Array, others: Array, is_greedy: bool, sums: Array
) -> None:
    """If `is_greedy`, each match starts where the one before it ended."""
    for document in range(len(sums)):
        slot, total, bits = I64(starts[document]), float(others[document]), 0.0
        while slot < starts[document + 1]:
            length = I64(found.lengths[U64(slot)])
            overlap = 0 if is_greedy else _overlap(found, slot)
            if length > overlap:
                context = float(found.counts[U64(slot), _OVERLAP]) if overlap else total
                if context != found.counts[U64(slot), _MATCH]:
                    bits += math.log2(context / found.counts[U64(slot), _MATCH])
            elif not length and not is_end[U64(slot)]:
                bits += math.log2(total + 1)
            slot += max(length, 1) if is_greedy else 1
        sums[document] = bits


@kernel
def _add_novelty(found: Matches, starts: Array, is_end: Array, longest: int, sums: Array) -> None:
    for document in range(len(sums)):
        novelty = 0.0
        for slot in range(starts[document], starts[document + 1]):
            weight = _LONE_WEIGHT if found.counts[slot, _MATCH] == 1 else 1.0
            novelty += (not is_end[slot]) - weight * (found.lengths[slot] / longest) ** 2
        sums[document] = novelty
