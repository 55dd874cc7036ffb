"""The first rows of an answer, as the terminal has them."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.job import counted
from motherlode.pipelines.reports.blocks import Picture, Section, Table
from motherlode.pipelines.reports.pictures.general import is_number
from motherlode.pipelines.reports.result import Result
from motherlode.pipelines.reports.words import spelled
from motherlode.pipelines.writers.printable import FIGURES, quantity

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 20, 16, 160


def first_rows(result: Result) -> Picture:
    answer, rows = result.answer, result.rows
    if len(rows) and answer.for_people and not answer.is_written:
        rows = answer.for_people(rows)
    if not len(rows):
        return Picture("", ())
    shown = rows.slice(0, _MOST_ROWS).select(range(min(rows.num_columns, _MOST_COLUMNS)))
    are_figures = [
        (is_number(field) and place >= answer.labels) or field.metadata == FIGURES
        for place, field in enumerate(shown.schema)
    ]
    cells = [
        [_cell(value, is_figure) for value in _values(column)]
        for column, is_figure in zip(shown.columns, are_figures, strict=True)
    ]
    names = [spelled(name, 40) for name in shown.column_names]
    table = Table(list(zip(names, are_figures, strict=True)), list(zip(*cells, strict=True)))
    part = f"the first {counted(len(shown), 'row')}"
    part += f" and {_MOST_COLUMNS} columns" * (rows.num_columns > _MOST_COLUMNS)
    caption = f"These are {part}; --output or --json gives all." * (shown.shape != rows.shape)
    return Picture("", [Section("The result", caption, [table])])


def _values(column: pa.ChunkedArray) -> list[Any]:
    """Python has no time for some that Arrow can hold."""
    if pa.types.is_temporal(column.type):
        column = pc.replace_substring_regex(column.cast(pa.string()), r"\.0+\b|\.0+(Z)", r"\1")
    return column.to_pylist()


def _cell(value: Any, is_figure: bool) -> tuple[str, str]:
    if value is None:
        return "null", "null"
    if not is_figure:
        return spelled(value, _LONGEST_CELL), ""
    return value if isinstance(value, str) else quantity(value), ""
