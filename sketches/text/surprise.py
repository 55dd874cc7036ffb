"""z-scores: how far a substring's count lies from what a Markov model of the input expects.

z = (f - np) / sqrt(np(1 - p)), where n counts the places where the string fits. At order k, p is
the share of such places that its first k + 1 units take, times f(cx)/f(c) for each later unit x
after its k units of context c. Order 0 is the Bernoulli model.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches.kernel import U64, Array, kernel
from motherlode.sketches.text import arrays, counts, units
from motherlode.sketches.text.answers import Rows, chosen, leading
from motherlode.sketches.text.counts import Counted

SCHEMA = pa.schema(
    {
        "text": pa.large_string(),
        "length": pa.int64(),
        "count": pa.int64(),
        "expected": pa.float64(),
        "z": pa.float64(),
    }
)
_NODES = 1 << 14  # scored at a time
_LEAST_CHANCE = 1e-300  # so that z stays finite


class Model(NamedTuple):
    order: int
    counts: Array  # by slot: of the k + 1 units from there, and of the first k
    room: Array  # by length: the places where a string fits


def model(counted: Counted, order: int, room: Array) -> Model:
    return Model(order, counts.prefix_counts(counted, *[order + 1, order][: 1 + bool(order)]), room)


def z_scores(fitted: Model, slots: Array, lengths: Array, found: Array) -> tuple[Array, Array]:
    """The expected counts and z of strings of more than k units, whose parts were all counted."""
    expected, z = np.empty((2, len(slots)))
    _score(fitted, *(column.astype(np.int64) for column in (slots, lengths, found)), expected, z)
    return expected, z


def surprises(
    counted: Counted, fitted: Model, min_z: float, sign: int, top: int, budget: int
) -> pa.RecordBatch:
    """The shard's own strings whose z, times the sign, is at least `min_z`."""

    def chunks() -> Iterator[Rows]:
        nodes = counted.nodes
        own = np.flatnonzero(counted.is_own & (nodes.depth > fitted.order + 1))
        for start in range(0, len(own) + 1, _NODES):
            some = own[start : start + _NODES]
            shortest = np.maximum(nodes.parent[some].astype(np.int64), fitted.order + 1) + 1
            sizes = nodes.depth[some] - shortest + 1
            lengths = np.arange(sizes.sum()) + (shortest - units.offsets_of(sizes)[:-1]).repeat(
                sizes
            )
            slots = counted.suffixes[nodes.first[some]].repeat(sizes)
            found = nodes.inputs[some].repeat(sizes)
            expected, z = z_scores(fitted, slots, lengths, found)
            rows = {"slot": slots, "length": lengths, "count": found, "expected": expected, "z": z}
            yield chosen(rows, np.flatnonzero(sign * z >= min_z))

    rows = leading(chunks(), sign, top, budget)
    texts = counted.slots.spell(rows["slot"], rows["length"], budget)
    numbers = map(arrays.integers, (rows["length"], rows["count"]))
    return pa.record_batch(
        [texts, *numbers, *map(arrays.floats, (rows["expected"], rows["z"]))], SCHEMA
    )


@kernel
def _score(
    fitted: Model, slots: Array, lengths: Array, found: Array, expected: Array, z: Array
) -> None:
    order, chance, known = fitted.order, 0.0, 0
    for i in range(len(slots)):
        slot = slots[i]
        if not i or slot != slots[i - 1] or lengths[i] < known:
            chance, known = fitted.counts[slot, 0] / fitted.room[order + 1], order + 1
        while known < lengths[i]:
            at = U64(slot + known - order)
            context = float(fitted.counts[at, 1]) if order else float(fitted.room[1])
            chance, known = max(chance * (fitted.counts[at, 0] / context), _LEAST_CHANCE), known + 1
        expected[i] = fitted.room[known] * chance
        spread = math.sqrt(expected[i] * (1 - chance))
        z[i] = (found[i] - expected[i]) / spread if spread else 0.0
