"""A DataFrame's rows as Arrow batches in Python, and back."""

import functools
import gc
import sys
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from motherlode.transforms.dataflow import Pipe
from motherlode.transforms.joining import joined

_ROWS = 1 << 17


def map_batches(frame: DataFrame, function: Pipe, schema: StructType | str) -> DataFrame:
    """`mapInArrow`, for columns of any name, and in larger batches than its 10,000 rows."""
    names = frame.columns

    def task(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield from function(batch.rename_columns(names) for batch in joined(batches, lambda: _ROWS))

    return plainly_named(frame).mapInArrow(task, schema)


def settle() -> None:
    """For the end of a task. Spark then collects garbage, which takes 50 ms among Numba's objects."""
    _freeze(len(sys.modules))


@functools.cache
def _freeze(_modules: int) -> None:
    """Once for each new set of imports."""
    gc.collect()
    gc.freeze()


def plainly_named(frame: DataFrame) -> DataFrame:
    """Spark's Arrow functions cannot take a name with a dot in it."""
    return frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))


def arrow_schema(schema: StructType) -> pa.Schema:
    return to_arrow_schema(schema, timezone="UTC")


def conformed(rows: pa.Table, schema: pa.Schema) -> list[pa.RecordBatch]:
    """The rows in the result's columns, with nulls in those that they lack."""
    filled = [
        rows[f.name].cast(f.type) if f.name in rows.column_names else pa.nulls(len(rows), f.type)
        for f in schema
    ]
    return pa.table(filled, schema=schema).to_batches(1 << 16)
