"""What any answer can show: its first measure as ranks or as a series."""

from typing import Any

import pyarrow as pa

from motherlode.pipelines.reports.blocks import Bar, Picture, Plot, Ranks, Section
from motherlode.pipelines.reports.chart import Chart, chart
from motherlode.pipelines.reports.result import Result, batches, label, leading, numbers
from motherlode.pipelines.reports.trace import Trace
from motherlode.pipelines.reports.words import figure, named

MOST_BARS = 20


def picture(result: Result) -> Picture:
    rows, labels = result.rows, result.answer.labels
    measures = [
        field.name
        for field in list(rows.schema)[labels:]
        if is_number(field) and field.name != "row"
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


def exact(name: str, value: float, shown: str, detail: str = "") -> Bar:
    return Bar(name, value, value, value, shown, detail)


def cut_off(shown: int, rows: int) -> str:
    return f"The top {shown:,} of {rows:,}. " if shown < rows else ""


def sampled(shown: int, rows: int) -> str:
    return f"These are {shown:,} of {rows:,}, from all ranks." if shown < rows else ""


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


def draw_range(drawn: Chart, trace: Trace) -> None:
    """A series; or, where it is denser than the plot, its mean within its least and greatest."""
    if (trace.bins.low < trace.bins.high).any():
        drawn.band(trace.x, trace.bins.low, trace.bins.high, "c0", 0.35)
        drawn.explain("c0", "mean, and range")
    drawn.line(trace.x, trace.mean, "c0", width=1.2)


def is_number(field: pa.Field) -> bool:
    return pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
