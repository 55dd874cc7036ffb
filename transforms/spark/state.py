"""Bytes that last from one micro-batch to the next, in Spark's state store."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from motherlode.transforms import wire
from motherlode.transforms.dataflow import Pipe
from motherlode.transforms.spark.batches import arrow_schema, conformed, map_batches, settle

LATE = "late"  # a stream's column for the records that were set aside, as JSON
_ELEMENTS = "element binary"

# From a part's number, its state if it has one, and its new elements: its state and its results.
Step = Callable[[int, bytes | None, Iterable[Any]], tuple[bytes, list[Any]]]


def stepped(frame: DataFrame, deal: Pipe, step: Step, key: str, key_type: str) -> DataFrame:
    """What `step` makes in each micro-batch, as bytes. `deal` makes (part, element) pairs of batches.

    The name and type of the key are part of a checkpoint.
    """

    def packed(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for part, element in deal(batches):
            yield pa.record_batch({"part": [part], "element": [wire.dumps(element)]})

    return (
        map_batches(frame, packed, f"part long, {_ELEMENTS}")
        .select(F.col("part").cast(key_type).alias(key), "element")
        .groupBy(key)
        .applyInPandasWithState(
            partial(_apply, step), _ELEMENTS, "state binary", "append", "NoTimeout"
        )
    )


def as_rows(
    made: DataFrame, schema: StructType, tables_of: Callable[[Any], Iterable[pa.Table]]
) -> DataFrame:
    """The results of `stepped` as rows, with nulls in the columns that a table lacks."""
    arrow = arrow_schema(schema)

    def unpacked(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for data in (data for batch in batches for data in batch[0].to_pylist()):
            for table in tables_of(wire.loads(data)):
                yield from conformed(table, arrow)

    return map_batches(made, unpacked, schema)


def _apply(step: Step, key: Any, frames: Iterable[Any], state: Any) -> Iterator[Any]:
    import pandas as pd

    elements = (wire.loads(data) for frame in frames for data in frame["element"])
    stored, made = step(int(key[0]), state.get[0] if state.exists else None, elements)
    state.update((stored,))
    if made:
        yield pd.DataFrame({"element": pd.Series(list(map(wire.dumps, made)), dtype=object)})
    settle()
