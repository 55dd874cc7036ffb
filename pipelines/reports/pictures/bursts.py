"""A series with its bursts marked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.pipelines.reports import records
from motherlode.pipelines.reports.blocks import Picture, Plot, Ranks, Section
from motherlode.pipelines.reports.chart import chart
from motherlode.pipelines.reports.pictures.general import along, cut_off, ranked
from motherlode.pipelines.reports.result import (
    Result,
    among,
    axis_of,
    groups,
    leading,
    numbers,
    whose,
)
from motherlode.pipelines.reports.trace import Trace
from motherlode.pipelines.reports.words import figure, named, spelled
from motherlode.sketches.kernel import Array
from motherlode.sketches.signals.series import steps_of
from motherlode.sketches.windows.grid import Grid

_MOST_BARS, _MOST_SPANS, _MOST_SERIES, _MOST_STEPS = 12, 60, 3, 1 << 18


def bursts(result: Result) -> Picture:
    rows, keys = leading(result.rows, "strength", _MOST_SPANS), result.keys
    top, codes, obstacle = rows.to_pylist(), groups(rows, keys), records.obstacle(result)
    firsts = np.sort(np.unique(codes, return_index=True)[1])[:_MOST_SERIES]
    traces = [None] * len(firsts) if obstacle else _series(result, [top[n] for n in firsts])
    sections = [
        Section(
            "Bursts along the series" + among(top[first], keys),
            (cut_off(len(rows), len(result.rows)) + obstacle) * (not first),
            [_plot(result, rows, np.flatnonzero(codes == codes[first]), trace)],
        )
        for first, trace in zip(firsts.tolist(), traces, strict=True)
    ]
    bars = [
        ranked(row, f"#{rank} · {whose(row, keys)}{_extent(row)}", "strength", _against(row))
        for rank, row in enumerate(top[:_MOST_BARS], 1)
    ]
    finding = (
        f"The strongest burst starts at {_place(top[0]['start'])}, with {figure(top[0]['total'])} "
        f"against a threshold of {figure(top[0]['threshold'])}{among(top[0], keys)}."
    )
    caption = cut_off(len(bars), len(result.rows))
    caption += "By strength, with the total and the threshold of each one's strongest window."
    return Picture(finding, [*sections, Section("The strongest bursts", caption, [Ranks(bars)])])


def _plot(result: Result, rows: pa.Table, own: Array, trace: Trace | None) -> Plot:
    """Of some of the ranked rows. Without their series, they stand as high as they are strong."""
    axis, rows = axis_of(rows["start"]), rows.take(own)
    starts, ends, heights = (numbers(rows[name]) for name in ("start", "end", "strength"))
    x, measure = (starts + ends) / 2, "strength"
    if trace:
        trace, measure = _by_step(result.blank, trace)
        x, heights = np.transpose([_peak(trace, *span) for span in zip(starts, ends, strict=True)])
    with chart(along(axis), measure, axis, height=0.9) as drawn:
        if not trace:
            drawn.stems(x, 0, heights, "c0", linewidth=1.4)
        elif result.blank.interval:  # a step without records is 0, so no line may bridge it
            low, high = np.minimum(trace.bins.low, 0), np.maximum(trace.bins.high, 0)
            drawn.stems(trace.x, low, high, "c0", linewidth=1.4)
        else:
            drawn.line(trace.x, trace.mean, "c0", width=1.2)
            drawn.stems(trace.x, trace.bins.low, trace.bins.high, "c0", linewidth=1.4)
        drawn.dots(x, heights, "alert", "the peak of a burst")
        for n, row in enumerate(rows.to_pylist()):
            if (rank := int(own[n]) + 1) <= _MOST_BARS:
                drawn.span(starts[n], ends[n], "alert")
                drawn.point(x[n], heights[n], "alert", _extent(row), size=8)
                drawn.tag(x[n], heights[n], rank)
    return drawn.plot


def _by_step(blank: Any, trace: Trace) -> tuple[Trace, str]:
    """The series along time, and what it measures."""
    measure = named(blank.value) if blank.value else "records"
    if not blank.interval:
        return trace, measure
    measure += f" in {blank.interval}" + f", as a mean of {trace.width:,} steps" * (trace.width > 1)
    return Trace().add(grid_of(blank).starts(trace.x), trace.bins.total / trace.width), measure


def _peak(trace: Trace, start: float, end: float) -> tuple[float, float]:
    is_within = (trace.x + trace.width > start) & (trace.x <= end)
    highest = np.where(is_within, trace.bins.high, -np.inf).argmax()
    return (trace.x[highest], trace.bins.high[highest]) if is_within.any() else (start, 0)


def _series(result: Result, firsts: list[dict[str, Any]]) -> Sequence[Trace | None]:
    """Of these rows' keys: the records' values, or their totals in each step."""
    blank, by = result.blank, result.summary.by
    grid = grid_of(blank) if blank.interval else None
    traces = [Trace(_MOST_STEPS) if grid else Trace() for _ in firsts]
    for some in records.records(result.run, by, [blank.value] * bool(blank.value), blank.time):
        for row, trace in zip(firsts, traces, strict=True):
            if len((own := some.where(by, [row[key] for key in result.keys])).rows):
                values = own.values(blank.value) if blank.value else np.ones(len(own.rows))
                trace.add(grid.panes(own.places.astype(np.int64)) if grid else own.places, values)
    return traces


def grid_of(blank: Any) -> Grid:
    return steps_of(str(blank.interval), blank.zone)


def _place(place: Any) -> str:
    return f"row {place:,}" if isinstance(place, int) else spelled(place)


def _extent(row: dict[str, Any]) -> str:
    start, end = row["start"], row["end"]
    if isinstance(start, int):
        return f"rows {start:,} to {end:,}"
    minutes, seconds = divmod((end - start).total_seconds(), 60)
    parts = zip((*divmod(minutes, 60), seconds), "hms", strict=True)
    length = " ".join(f"{amount:g}{unit}" for amount, unit in parts if amount)
    return spelled(start) + f", for {length}" * bool(length)


def _against(row: dict[str, Any]) -> str:
    return f"{figure(row['total'])} against {figure(row['threshold'])}"
