"""What any answer can show: its first rows, and its first measure as ranks or as a series."""

from typing import Any

import pyarrow as pa

from motherlode.pipelines.job import counted
from motherlode.pipelines.reports.blocks import Bar, Picture, Plot, Ranks, Section, Table
from motherlode.pipelines.reports.chart import Chart, chart
from motherlode.pipelines.reports.result import Result, batches, label, leading, numbers
from motherlode.pipelines.reports.trace import Trace
from motherlode.pipelines.reports.words import figure, named, spelled
from motherlode.pipelines.writers.terminal import FIGURES, quantity

MOST_BARS = 20
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 20, 16, 160


def picture(result: Result) -> Picture:
    rows, labels = result.rows, result.answer.labels
    measures = [
        field.name
        for field in list(rows.schema)[labels:]
        if _is_number(field) and field.name != "row"
    ]
    if not measures:
        return Picture("", ())
    measure = "estimate" if "estimate" in measures else measures[0]
    if result.has("row"):
        title = f"{named(measure)} along the input"
        return Picture("", [Section(title, "", [along_rows(rows, measure)])])
    names = result.before(measure)
    bars = [
        ranked(row, label(row, names) if names else measure, measure)
        for row in leading(rows, measure, MOST_BARS).to_pylist()
    ]
    section = Section(f"By {named(measure)}", cut_off(len(bars), len(rows)), [Ranks(bars)])
    return Picture("", [section] * bool(bars))


def ranked(row: dict[str, Any], name: str, measure: str = "estimate", detail: str = "") -> Bar:
    """With its bounds, if the measure is an estimate."""
    value = row[measure]
    bounds = (row.get(end) if measure == "estimate" else None for end in ("lower", "upper"))
    lower, upper = (value if end is None or abs(end) == float("inf") else end for end in bounds)
    if lower < upper:
        detail = " · ".join(filter(None, [detail, f"{figure(lower)}–{figure(upper)}"]))
    return Bar(name, value, lower, upper, figure(value), detail)


def cut_off(shown: int, rows: int) -> str:
    return f"The top {shown:,} of {rows:,}. " if shown < rows else ""


def along(axis: str) -> str:
    return "row" if axis == "count" else f"time ({axis})"


def along_rows(rows: pa.Table, measure: str) -> Plot:
    with chart("row", named(measure), across="count") as drawn:
        draw_range(drawn, traced(rows, measure))
    return drawn.plot


def traced(rows: pa.Table, measure: str) -> Trace:
    trace = Trace()
    for batch in batches(rows.select(["row", measure])):
        trace.add(numbers(batch[0]), numbers(batch[1]))
    return trace


def draw_range(drawn: Chart, trace: Trace, name: str = "") -> None:
    """A series; or, where it is denser than the plot, its mean within its least and greatest."""
    if (trace.bins.low < trace.bins.high).any():
        drawn.band(trace.x, trace.bins.low, trace.bins.high, "c0", 0.35)
        name = f"{name} (mean, and range)".strip() if name else "mean, and range"
    drawn.line(trace.x, trace.mean, "c0", name, 1.2)


def first_rows(result: Result) -> list[Section]:
    """As the terminal has them."""
    answer = result.answer
    if not len(answer.rows):
        return []
    rows = (
        answer.rows
        if answer.is_written or not answer.for_people
        else answer.for_people(answer.rows)
    )
    shown = rows.slice(0, _MOST_ROWS).select(range(min(rows.num_columns, _MOST_COLUMNS)))
    are_figures = [
        (_is_number(field) and place >= answer.labels) or field.metadata == FIGURES
        for place, field in enumerate(shown.schema)
    ]
    cells = [
        [_cell(value, is_figure) for value in _values(column)]
        for column, is_figure in zip(shown.columns, are_figures, strict=True)
    ]
    names = [spelled(name, 40) for name in shown.column_names]
    table = Table(list(zip(names, are_figures, strict=True)), list(zip(*cells, strict=True)))
    caption = ""
    if len(shown) < len(rows) or shown.num_columns < rows.num_columns:
        part = f"{counted(len(shown), 'row')} and {counted(shown.num_columns, 'column')}"
        caption = f"Here are {part}; --output or --json gives all."
    return [Section("The result", caption, [table])] * bool(len(shown))


def _is_number(field: pa.Field) -> bool:
    return pa.types.is_integer(field.type) or pa.types.is_floating(field.type)


def _values(column: pa.ChunkedArray) -> list[Any]:
    """Python has no time for some that Arrow can hold."""
    return (column.cast(pa.string()) if pa.types.is_temporal(column.type) else column).to_pylist()


def _cell(value: Any, is_figure: bool) -> tuple[str, str]:
    if value is None or (isinstance(value, str) and is_figure):
        return value or "null" * (value is None), "null" * (value is None)
    return quantity(value) if is_figure else spelled(value, _LONGEST_CELL), ""
