"""Rows as CSV that a spreadsheet will not run."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from motherlode.pipelines.writers.json_lines import to_json, to_text
from motherlode.sketches import items
from motherlode.sketches.numbers import NUMBER

_FORMULA = r"^(\s*[-=+@]|[\t\r])"


def write_csv(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], sink: Any, delimiter: str = ","
) -> None:
    """A text cell that starts like a formula, and is not a number, gets a `'` in front."""
    names = _defused(pa.array(schema.names, pa.string())).to_pylist()

    def cells(batch: pa.RecordBatch) -> pa.RecordBatch:
        return pa.record_batch([_cells(column) for column in batch.columns], names)

    options = pyarrow.csv.WriteOptions(delimiter=delimiter)
    header = cells(items.empty_batch(schema)).schema
    with pyarrow.csv.CSVWriter(sink, header, write_options=options) as writer:
        for batch in batches:
            writer.write(cells(batch))


def _cells(column: pa.Array) -> pa.Array:
    kind = items.kept_type(column.type)
    if pa.types.is_nested(kind):
        return pc.if_else(column.is_valid(), to_json(column), None)
    if kind in (pa.string(), pa.binary()) or pa.types.is_timestamp(kind):
        return _defused(to_text(items.takeable(column).cast(kind)).cast(pa.string()))
    return column


def _defused(text: pa.Array) -> pa.Array:
    runs = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, NUMBER)
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)
