"""Summaries as a binary column of a DataFrame, for rollups."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import BinaryType

from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.summary import Summary
from motherlode.transforms.plans.stored import (
    SUMMARY_COLUMN,
    merge_stored,
    read_stored,
    stored_rows,
)
from motherlode.transforms.spark import columns
from motherlode.transforms.spark.batches import plainly_named
from motherlode.transforms.spark.engine import SparkEngine


def summarize(frame: DataFrame, summary: Summary) -> DataFrame:
    """A row for each key of the given summary: the key's columns, and `summary`, its own as bytes."""
    frame, engine = columns.needed(frame, summary), SparkEngine(frame.sparkSession)
    schema = columns.result_schema(
        frame, summary.by, {SUMMARY_COLUMN: BinaryType()}, [SUMMARY_COLUMN]
    )
    return engine.frame(engine.batches(frame).fold(summary.empty()).map(stored_rows), schema)


def merge_summaries(
    frame: DataFrame, by: str | Sequence[str] = (), column: str = SUMMARY_COLUMN
) -> DataFrame:
    """A row for each value of the `by` columns, with the merge of its rows' stored summaries."""
    names = [*items.names(by), column]
    plain = plainly_named(columns.select(frame, names))
    *keys, stored = plain.columns

    def merge_groups(table: pa.Table) -> pa.Table:
        flat = table.append_column("row", pa.array(range(len(table)))).append_column(
            "all", pa.repeat(0, len(table))
        )
        while any(map(pa.types.is_struct, flat.schema.types)):  # as a time window is
            flat = flat.flatten()
        grouped = flat.group_by([name for name in flat.column_names if name not in ("row", stored)])
        lists = grouped.aggregate([("row", "min"), (stored, "list")])
        merged = [
            some[0] if len(some) == 1 else merge_stored(some)
            for some in lists[f"{stored}_list"].to_pylist()
        ]
        return table.take(lists["row_min"]).set_column(
            len(keys), table.field(stored), pa.array(merged, table[stored].type)
        )

    def merge_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:  # before the shuffle, so that a hot key sends few
            yield from merge_groups(pa.table(batch)).to_batches()

    partial = plain.mapInArrow(merge_batches, plain.schema)
    return partial.groupBy(keys).applyInArrow(merge_groups, plain.schema).toDF(*names)


def read_summaries(frame: DataFrame, column: str = SUMMARY_COLUMN) -> DataFrame:
    """Each stored summary's result, beside the other columns of its row.

    One summary is fetched at the call, to learn the result's columns.
    """
    others = [name for name in frame.columns if name != column]
    first = columns.select(frame, [column]).toDF("stored").dropna().first()
    if first is None:
        raise InputError(f'"{column}" holds no summary, so the columns of the result are unknown')
    like = Summary.from_bytes(bytes(first.stored))
    found = {field.name: field.dataType for field in from_arrow_schema(columns.widened(like))}

    def read(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        for row, stored in enumerate(batch[column].to_pylist()):
            for result in read_stored(stored):
                if result.schema.names != list(found):
                    raise InputError(
                        f'the summaries in "{column}" have results with different columns'
                    )
                beside = [pa.repeat(batch[name][row], len(result)) for name in others]
                yield pa.record_batch([*beside, *result.columns], [*others, *found])

    engine = SparkEngine(frame.sparkSession)
    return engine.frame(
        engine.batches(frame).map(read), columns.result_schema(frame, others, found, list(found))
    )
