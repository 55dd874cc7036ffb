"""A DataFrame's columns by the names that summaries use."""

from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from motherlode.sketches import items
from motherlode.sketches.errors import InputError, suggestion
from motherlode.sketches.item_summary import ItemSummary
from motherlode.sketches.summary import Summary
from motherlode.transforms.spark.batches import arrow_schema


def select(frame: DataFrame, names: Sequence[str] | None) -> DataFrame:
    """Only these columns cross to Python. A dotted name is a column's own, or reaches into one."""
    known = {".".join(path): path for path in _paths(frame.schema)}
    return frame.select([_column(known, name).alias(name) for name in names or frame.columns])


def needed(frame: DataFrame, summary: Summary) -> DataFrame:
    """The columns that a summary reads."""
    if summary.reads or not isinstance(summary, ItemSummary):
        return select(frame, summary.reads)
    item = summary.item_among(arrow_schema(frame.schema))
    return select(frame, list(dict.fromkeys(item + summary.by + summary.weight)))


def _column(known: dict[str, tuple[str, ...]], name: str) -> Column:
    found = known.get(name) or {key.casefold(): path for key, path in known.items()}.get(
        name.casefold()
    )
    if not found:
        raise InputError(f'no column "{name}"; {suggestion(name, known)}')
    return F.col(".".join("`" + step.replace("`", "``") + "`" for step in found))


def _paths(schema: T.StructType) -> list[tuple[str, ...]]:
    paths: list[tuple[str, ...]] = []
    for field in schema:
        inner = _paths(field.dataType) if isinstance(field.dataType, T.StructType) else []
        paths += [(field.name, *path) for path in [*inner, ()]]
    return paths


def result_schema(
    frame: DataFrame, names: Sequence[str], results: dict[str, T.DataType], reserved: Sequence[str]
) -> T.StructType:
    """Some of the input's columns, with their types, and then the result's own."""
    kinds = [frame.schema[name].dataType for name in names]
    fields = [*zip(items.result_names(names, reserved), kinds, strict=True), *results.items()]
    return T.StructType([T.StructField(name, kind) for name, kind in fields])


def count_type(frame: DataFrame, weights: Sequence[str]) -> T.DataType:
    is_whole = all(isinstance(frame.schema[name].dataType, T.IntegralType) for name in weights)
    return T.LongType() if is_whole else T.DoubleType()


def widened(summary: Summary) -> pa.Schema:
    """A result's types, wide enough for other summaries like this one."""
    is_weighted = bool(
        getattr(summary, "blank", summary).parameters.get("weight")
    )  # whole in one summary, not in the next
    schema = summary.result().schema
    counts = {"estimate", "lower", "upper"} if is_weighted else set()
    kinds = [
        pa.float64() if f.name in counts else pa.string() if f.type == pa.null() else f.type
        for f in schema
    ]
    return pa.schema(zip(schema.names, kinds, strict=True))
