"""The closest pairs of streams, and the first of them laid over each other."""

from typing import Any

import numpy as np

from motherlode.pipelines.job import counted
from motherlode.pipelines.reports import records
from motherlode.pipelines.reports.blocks import Picture, Ranks, Section, colour
from motherlode.pipelines.reports.chart import chart
from motherlode.pipelines.reports.pictures.bursts import grid_of
from motherlode.pipelines.reports.pictures.general import along, cut_off, exact
from motherlode.pipelines.reports.result import (
    Result,
    among,
    leading,
    numbers,
    whose,
)
from motherlode.pipelines.reports.trace import Trace
from motherlode.pipelines.reports.words import named, spelled
from motherlode.sketches.kernel import Array
from motherlode.sketches.windows.grid import Grid
from motherlode.sketches.windows.windowed import EDGES

_MOST_BARS, _MOST_PLOTS, _POINTS = 12, 2, 200
_SIDES = ("left", "right")


def correlate(result: Result) -> Picture:
    rows = leading(result.rows, lambda some: np.abs(numbers(some["correlation"])), _MOST_BARS)
    top, keys, obstacle = rows.to_pylist(), result.keys, records.obstacle(result)
    bars = [
        exact(
            f"{whose(row, keys)}{spelled(row['left'], 60)} and {spelled(row['right'], 60)}",
            row["correlation"],
            f"{row['correlation']:.3f}",
            f"lag {row['lag']}" * bool(row["lag"]),
        )
        for row in top
    ]
    first = top[0]
    way = "together" if first["correlation"] > 0 else "against each other"
    finding = f"{_pair(first)} move {way} most closely, at {first['correlation']:.3f}"
    finding += f", the first leading by {counted(first['lag'], 'step')}" * bool(first["lag"])
    plots = [] if obstacle or result.blank.stream[1:] else _overlaid(result, top[:_MOST_PLOTS])
    caption = cut_off(len(top), len(result.rows)) + obstacle
    ranks = Section("The closest pairs", caption, [Ranks(bars, 1)])
    return Picture(f"{finding}{among(first, keys)}.", [*plots, ranks])


def _pair(row: dict[str, Any]) -> str:
    return f"{named(row['left'])} and {named(row['right'])}"


def _overlaid(result: Result, top: list[dict[str, Any]]) -> list[Section]:
    blank, sections = result.blank, list[Section]()
    axis = blank.zone if blank.time else "count"
    for row, streams in zip(top, _streams(result, top), strict=True):
        with chart(along(axis), "standard deviations from its mean", axis, height=0.8) as drawn:
            for series, (side, (x, y)) in enumerate(zip(_SIDES, streams, strict=True)):
                standard = (y - y.mean()) / (y.std() or 1)
                drawn.line(x, standard, colour(series), spelled(row[side], 60), 1.4)
        title = f"{_pair(row)}: {row['correlation']:.3f}{among(row, result.keys)}"
        caption = "A point may be the mean of several records." * (not sections)
        sections.append(Section(title, caption, [drawn.plot]))
    return sections


def _streams(result: Result, top: list[dict[str, Any]]) -> list[list[tuple[Array, Array]]]:
    """The places and values of both sides of each pair, within their window."""
    blank, labels = result.blank, [*result.summary.by, *result.blank.stream]
    start, end = -np.inf, np.inf
    if result.has_windows:
        start, end = (numbers(result.rows[edge][:1])[0] for edge in EDGES)
    grid = grid_of(blank) if blank.counts_events else None
    traces = [[Trace(_POINTS) for _ in _SIDES] for _ in top]
    measures = blank.columns or [blank.value] * bool(blank.value)
    for some in records.records(result.run, labels, measures, blank.time):
        for row, pair in zip(top, traces, strict=True):
            for side, trace in zip(_SIDES, pair, strict=True):
                own = some.where(
                    labels, [row[name] for name in (*result.keys, side)][: len(labels)]
                )
                if (is_within := (start <= own.places) & (own.places < end)).any():
                    places = own.places[is_within].astype(np.int64)
                    if grid:
                        trace.add(grid.panes(places), np.ones(len(places)))
                    else:
                        trace.add(places, own.values(blank.value or row[side])[is_within])
    return [
        [_counts(each, grid) if grid else (each.x, each.mean) for each in pair] for pair in traces
    ]


def _counts(trace: Trace, grid: Grid) -> tuple[Array, Array]:
    """With zeros for the steps without a record."""
    counts = np.bincount(trace.bins.numbers - trace.bins.numbers[0], trace.bins.counts)
    return grid.starts(trace.x[0] + trace.width * np.arange(len(counts))), counts
