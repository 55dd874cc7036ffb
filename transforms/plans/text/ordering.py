"""Giving a pipeline's own rows an order, which no engine keeps: a sample sort by one column.

It also fixes the pieces, so that every pass over them sees the same ones.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, hashing, items
from motherlode.sketches.ordered import joined_rows, one_batch
from motherlode.sketches.text import arrays, units
from motherlode.sketches.text.corpus import as_documents
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.parcels import Parcel, opened, packed
from motherlode.transforms.plans.text.shards import Documents, shard_bytes

_SAMPLED_EVERY = 1 << 18  # bytes

Sample = tuple[pa.Array, int]  # keys that each stand for the same number of bytes, and all bytes


def in_order(
    text: str, key: str | None, rows: Flow[pa.RecordBatch], reference: Flow[pa.RecordBatch] | None
) -> Flow[Documents]:
    """Rows by their key, or by a hash of their text if they have none."""
    engine, sides = rows.engine, [rows] if reference is None else [rows, reference]
    dealt = [
        side.map(
            partial(_deal, text, key),
            side.map(partial(_sample, text, key)).gather(
                partial(_splitters, engine.memory, engine.workers)
            ),
        )
        for side in sides
    ]
    return engine.regroup(dealt, partial(_sort, text, key))


def _keys(text: str, key: str | None, rows: pa.RecordBatch) -> pa.Array:
    documents = as_documents(items.select(rows, [text])[0])
    if not key or key not in rows.schema.names:
        return arrays.integers(hashing.fingerprints([documents])[:, 0].view(np.int64))
    column = items.select(rows, [key])[0]
    return column.cast(items.kept_type(column.type))


def _joined(keys: list[pa.Array]) -> pa.Array:
    return one_batch(joined_rows(pa.record_batch({"key": some}) for some in keys))[0]


def _sample(text: str, key: str | None, rows: pa.RecordBatch) -> Iterator[Sample]:
    if len(rows):
        count = min(rows.nbytes // _SAMPLED_EVERY + 1, len(rows))
        chosen = rows.take(arrays.integers(np.arange(count) * len(rows) // count))
        yield _keys(text, key, chosen), rows.nbytes


def _splitters(memory: int, workers: int, samples: list[Sample]) -> Iterator[pa.Array]:
    if samples:
        keys, size = _joined([keys for keys, _ in samples]), sum(size for _, size in samples)
        weights = np.concatenate([np.full(len(keys), size / len(keys)) for keys, size in samples])
        order = buffers.values(pc.sort_indices(keys), np.int64)
        pieces = np.cumsum(weights[order]) // shard_bytes(size, memory, workers)
        yield keys.take(arrays.integers(order[units.key_bounds(pieces)[1:-1]]))


def _deal(
    text: str, key: str | None, rows: pa.RecordBatch, splitters: list[pa.Array]
) -> Iterator[Parcel]:
    if not len(rows):
        return
    count = len(splitters[0])
    together = _joined([splitters[0], _keys(text, key, rows)])
    order = buffers.values(pc.sort_indices(together), np.int64)
    homes = np.cumsum(order < count)[order >= count]
    order = order[order >= count] - count
    for first, stop in pairwise(units.key_bounds(homes).tolist()):
        yield int(homes[first]), packed(rows.take(arrays.integers(order[first:stop])))


def _sort(text: str, key: str | None, number: int, *sides: Iterable[Any]) -> Iterator[Documents]:
    for side, parcels in enumerate(sides):
        if parts := list(opened(parcels)):
            rows = one_batch(joined_rows(parts))
            keys = pa.table({"key": _keys(text, key, rows), "text": as_documents(rows[text])})
            order = pc.sort_indices(keys, [("key", "ascending"), ("text", "ascending")])
            yield Documents((number,), rows.take(order), side == 1)
