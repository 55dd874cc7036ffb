"""Peculiar compositions (Ikeda and Suzuki 2009): ordinary parts that make an unusual whole.

The pair (x, y) is peculiar if xy is typical of the target, and x and y of the background. Each
slot links to the nodes above its suffix that are typical of the background. So a whole meets only
the parts that qualify, where the paper's method tries every split of every string.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches.kernel import I64, U64, Array, kernel, prefetch
from motherlode.sketches.text import arrays, surprise
from motherlode.sketches.text.answers import Rows, chosen, leading
from motherlode.sketches.text.counts import LONGEST, Counted, Nodes

_PARTS, _SIDES = ("xy", "x", "y"), ("target", "background")
SCHEMA = pa.schema(
    {
        "x": pa.large_string(),
        "y": pa.large_string(),
        **{f"{part}_{side}": pa.int64() for part in _PARTS for side in _SIDES},
        "z": pa.float64(),
    }
)
_ROWS = 1 << 16  # found at a time
_AHEAD = 16


class Contrast(NamedTuple):
    """How many times likelier a string must be in the target, or in the background."""

    target: float
    background: float


class _Links(NamedTuple):
    """To the deepest node that is typical of the background; -1 for none."""

    above_node: Array
    above_slot: Array


class _Pairs(NamedTuple):
    slot: Array
    split: Array  # the length of x
    length: Array
    xy: Array  # the three nodes
    x: Array
    y: Array


def compositions(
    counted: Counted, contrast: Contrast, room: Array, background: int, top: int, budget: int
) -> pa.RecordBatch:
    """The pairs whose whole is the shard's own. `background` is the length of that text."""
    nodes, slots = counted.nodes, counted.slots
    ours, theirs = nodes.inputs * float(background), nodes.references * float(room[1])
    links = _Links(np.empty(len(ours), np.int32), np.full(slots.count, -1, np.int32))
    is_part, path = theirs > contrast.background * ours, np.full(LONGEST + 1, -1, np.int32)
    _link(nodes, counted.common, counted.suffixes, is_part, path, links)
    is_whole = (ours > contrast.target * theirs) & counted.is_own & (links.above_node >= 0)
    wholes, fitted = np.flatnonzero(is_whole), surprise.model(counted, 0, room)

    def chunks() -> Iterator[Rows]:
        done = -1
        while done < len(wholes):
            pairs = _Pairs(*np.empty((len(_Pairs._fields), _ROWS + LONGEST**2), np.int32))
            done, count = _pair(nodes, counted.suffixes, links, wholes, max(done, 0), pairs)
            rows = chosen(pairs._asdict(), np.arange(count))
            found = nodes.inputs[rows["xy"]]
            yield rows | {"z": surprise.z_scores(fitted, rows["slot"], rows["length"], found)[1]}

    rows = leading(chunks(), 1, top, budget)
    x = slots.spell(rows["slot"], rows["split"], budget)
    y = slots.spell(rows["slot"] + rows["split"], rows["length"] - rows["split"], budget - x.nbytes)
    sides = nodes.inputs, nodes.references
    found = [arrays.integers(side[rows[part]]) for part in _PARTS for side in sides]
    return pa.record_batch([x, y, *found, arrays.floats(rows["z"])], SCHEMA)


@kernel
def _link(
    nodes: Nodes, common: Array, slots: Array, is_part: Array, path: Array, links: _Links
) -> None:
    node = known = 0
    for i in range(len(slots)):
        prefetch(links.above_slot, slots[min(i + _AHEAD, len(slots) - 1)])
        known = min(known, common[i])
        while node < len(nodes.first) and nodes.first[U64(node)] == i:
            links.above_node[node] = above = path[known]
            known = I64(nodes.depth[node])
            path[known] = node if is_part[node] else above
            node += 1
        links.above_slot[slots[i]] = path[known]


@kernel
def _pair(
    nodes: Nodes, slots: Array, links: _Links, wholes: Array, done: int, pairs: _Pairs
) -> tuple[int, int]:
    count = 0
    while done < len(wholes) and count < _ROWS:
        xy, done = wholes[done], done + 1
        slot, x = slots[nodes.first[xy]], links.above_node[xy]
        shortest, longest = nodes.parent[xy] + 1, I64(nodes.depth[xy])
        while x >= 0:
            for split in range(nodes.parent[x] + 1, nodes.depth[x] + 1):
                y = links.above_slot[slot + split]
                while y >= 0 and split + nodes.depth[y] >= shortest:
                    first = max(split + nodes.parent[y] + 1, shortest)
                    for length in range(first, min(split + nodes.depth[y], longest) + 1):
                        pairs.slot[count], pairs.split[count] = slot, split
                        pairs.length[count], pairs.xy[count] = length, xy
                        pairs.x[count], pairs.y[count] = x, y
                        count += 1
                    y = links.above_node[y]
            x = links.above_node[x]
    return done, count
