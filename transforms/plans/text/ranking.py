"""The best rows of all partitions."""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches.text.trie import BYTES_PER_ROW, check_budget
from motherlode.transforms.dataflow import Flow

Order = list[tuple[str, str]]


def best(found: Flow[pa.RecordBatch], order: Order, top: int) -> Flow[pa.RecordBatch]:
    """The first `top` rows in order; or, if `top` is 0, all rows, left where they are."""
    if not top:
        return found
    return found.map(partial(_leading_of_one, order, top)).gather(partial(_leading, order, top))


def ranked(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, order: Order, budget: int
) -> pa.Table:
    """All rows in order, in one place. It stops as soon as they are too many."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += max(batch.nbytes, BYTES_PER_ROW * len(batch))
        check_budget(size, budget)
    return pa.Table.from_batches(held, schema).sort_by(order)


def _leading(order: Order, top: int, batches: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    if batches:
        rows = pa.concat_batches(batches)
        yield rows.take(pc.sort_indices(rows, order)[:top])


def _leading_of_one(order: Order, top: int, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    return _leading(order, top, [batch])
