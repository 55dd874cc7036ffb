"""Answers for each window, along time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.job import counted
from motherlode.pipelines.reports.blocks import COLOURS, Bar, Picture, Plot, Ranks, Section, colour
from motherlode.pipelines.reports.chart import chart
from motherlode.pipelines.reports.pictures.counts import amount
from motherlode.pipelines.reports.pictures.general import cut_off, ranked
from motherlode.pipelines.reports.pictures.profile import MEANINGS, chosen_statistics
from motherlode.pipelines.reports.result import (
    Result,
    axis_of,
    groups,
    label,
    leading,
    numbers,
    subject,
)
from motherlode.pipelines.reports.trace import spread
from motherlode.pipelines.reports.words import figure, named, percent, spelled
from motherlode.sketches.kernel import Array

START = "window_start"
_MOST_LINES, _MOST_POINTS, _MOST_BARS, _MOST_CHANGES = 6, 250, 12, 1000


def counts(result: Result) -> Picture:
    rows, names = result.rows, result.before("estimate")
    top = leading(rows, "estimate", _MOST_BARS).to_pylist()
    finding = (
        f"The highest count is {amount(top[0])}, for {subject(top[0], names)} in the window "
        f"from {_start(top[0])}."
    )
    caption = f"The commonest values of {named(' · '.join(names))}, where a window lists them."
    bars = [ranked(row, label(row, names), detail=_start(row)) for row in top]
    return Picture(
        finding,
        [
            Section("Window by window", caption, [_lines(rows, names, "count", {})]),
            Section("The highest counts", cut_off(len(top), len(rows)), [Ranks(bars)]),
        ],
    )


def statistics(result: Result) -> Picture:
    names, sections, finding = result.before("statistic"), [], ""
    paints: dict[str, int] = {}
    for statistic in chosen_statistics(result):
        rows = result.rows.filter(pc.equal(result.rows["statistic"], statistic))
        meaning = MEANINGS.get(statistic, statistic)
        for top in leading(rows, "estimate", 1).to_pylist():
            finding = finding or (
                f"{subject(top, names)} peaks in {meaning} at {amount(top)}, in the window "
                f"from {_start(top)}."
            )
            title = f"{meaning[0].upper()}{meaning[1:]}" if statistic in MEANINGS else statistic
            sections.append(
                Section(f"{title}, by window", "", [_lines(rows, names, meaning, paints)])
            )
    return Picture(finding, sections)


def trends(result: Result) -> Picture:
    names = result.before("before")
    rows = leading(result.rows, lambda some: np.abs(numbers(some["change"])), _MOST_CHANGES)
    top, x = rows.slice(0, _MOST_BARS).to_pylist(), numbers(rows[START])
    first, changes = top[0], numbers(rows["change"])
    about = "about " * (first["lower"] != first["upper"])
    finding = (
        f"{subject(first, names)} {'rose' if first['change'] > 0 else 'fell'} from "
        f"{about}{percent(first['before'])} to {percent(first['now'])} "
        f"in the window from {_start(first)}."
    )
    with chart(_across(rows), "change of share", axis_of(rows[START]), "share") as drawn:
        drawn.level(0)
        drawn.stems(x, 0, changes, "grid", linewidth=2)
        is_other = np.ones(len(rows), np.bool_)
        for series, (name, places) in enumerate(_leaders(rows, names, np.abs(changes))):
            drawn.dots(x[places], changes[places], colour(series), name, 8)
            is_other[places] = False
        drawn.dots(x[is_other], changes[is_other], "soft", "others", 4)
    bars = [
        Bar(
            f"{label(row, names)}, from {_start(row)}",
            row["change"],
            row["lower"],
            row["upper"],
            f"{100 * row['change']:+.3g} points",
            f"{percent(row['before'])} → {percent(row['now'])}",
        )
        for row in top
    ]
    caption = f"{cut_off(len(rows), len(result.rows))}Each window against the one before."
    return Picture(
        finding,
        [
            Section("Rises and falls", caption, [drawn.plot]),
            Section("The largest changes", cut_off(len(top), len(result.rows)), [Ranks(bars)]),
        ],
    )


def latest(result: Result, painter: Callable[[Result], Picture]) -> Picture:
    """How many rows each window has, and the picture of the last."""
    rows = result.rows
    starts, sizes = np.unique(numbers(rows[START]), return_counts=True)
    last = rows.filter(numbers(rows[START]) == starts[-1])
    finding, sections = painter(result.with_rows(last))
    when = _start(last.select([START]).slice(0, 1).to_pylist()[0])
    with chart(_across(rows), "rows", axis_of(rows[START]), "count", 0.7) as drawn:
        firsts = spread(len(starts), _MOST_POINTS)
        width = float(np.clip(200 / len(firsts), 1, 6))
        drawn.stems(starts[firsts], 0, np.maximum.reduceat(sizes, firsts), "c0", linewidth=width)
    caption = f"{counted(len(starts), 'window')} with rows. Below is the last, from {when}."
    return Picture(
        finding and f"{finding[:-1]}, in the last window.",
        [Section("Window by window", caption, [drawn.plot]), *sections],
    )


def _start(row: dict[str, Any]) -> str:
    start = row[START]
    return f"record {figure(start)}" if isinstance(start, int) else spelled(start)


def _across(rows: pa.Table) -> str:
    axis = axis_of(rows[START])
    return f"start of the window ({'record' if axis == 'count' else axis})"


def _leaders(rows: pa.Table, names: list[str], weights: Array) -> Iterator[tuple[str, Array]]:
    """The labels with the most weight, each with its rows."""
    codes = groups(rows, names)
    totals = np.bincount(codes, np.nan_to_num(weights))
    for code in np.argsort(-totals, kind="stable")[:_MOST_LINES]:
        places = np.flatnonzero(codes == code)
        yield label(rows.slice(places[0], 1).to_pylist()[0], names), places


def _lines(rows: pa.Table, names: list[str], measure: str, paints: dict[str, int]) -> Plot:
    """Where windows outnumber the points, a point is the highest of several.

    `paints` holds the colours of the plot before, which its labels keep.
    """
    starts, windows = np.unique(numbers(rows[START]), return_inverse=True)
    firsts = spread(len(starts) + 1, _MOST_POINTS + 1)[:-1]
    points = np.searchsorted(firsts, windows, "right") - 1
    figures = [numbers(rows[name]) for name in ("estimate", "lower", "upper")]
    leaders = list(_leaders(rows, names, figures[0]))
    peaks = [np.nan_to_num(figures[0][places]).max() for _, places in leaders]
    is_log = np.nanmin(figures[0]) > 0 and max(peaks) > 50 * min(peaks)
    is_thinned = len(firsts) < len(starts)
    up = measure + f", the highest of {figure(len(starts) / len(firsts))} windows" * is_thinned
    with chart(_across(rows), up, axis_of(rows[START]), "log" if is_log else "linear") as drawn:
        for name in set(paints) - {name for name, _ in leaders}:
            del paints[name]
        for name, places in leaders:
            series = paints.setdefault(name, min(set(range(COLOURS)) - set(paints.values())))
            estimate, lower, upper = lines = np.full((3, len(firsts)), np.nan)
            for line, values in zip(lines, figures, strict=True):
                np.fmax.at(line, points[places], values[places])
            if (lower < upper).any():
                lower = np.where(lower > 0, lower, estimate) if is_log else lower
                drawn.band(starts[firsts], lower, upper, colour(series))
            drawn.line(starts[firsts], estimate, colour(series), name)
        if not is_log:
            drawn.include(0)
    return drawn.plot
