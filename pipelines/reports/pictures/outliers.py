"""Scores along the stream, and the series in which the oddest records lie."""

from collections import Counter
from typing import Any

import numpy as np

from motherlode.pipelines.reports import records
from motherlode.pipelines.reports.blocks import Picture, Ranks, Section
from motherlode.pipelines.reports.chart import Chart, chart
from motherlode.pipelines.reports.pictures.general import along, cut_off, draw_range, ranked, traced
from motherlode.pipelines.reports.result import Result, label, leading
from motherlode.pipelines.reports.trace import Trace
from motherlode.pipelines.reports.words import figure, named, spelled
from motherlode.sketches.models.predictor import numeric_in

_MOST_MARKED, _MOST_SERIES = 10, 2


def outliers(result: Result) -> Picture:
    rows = result.rows
    if not (top := leading(rows, "score", _MOST_MARKED).to_pylist()):
        return Picture("", ())
    kept = rows.column_names[rows.column_names.index("reason") + 1 :][:3]
    known = [*result.keys, *kept]
    names = [f"row {row['row']:,}" + f" · {label(row, known)}" * bool(known) for row in top]
    bars = [
        ranked(row, f"{rank}. {name}", "score", spelled(row["reason"], 24))
        for rank, (row, name) in enumerate(zip(top, names, strict=True), 1)
    ]
    with chart("row", "score", "count") as drawn:
        trace = traced(rows, "score")
        drawn.stems(trace.x, min(trace.bins.low.min(), 0), trace.bins.high, "c0", linewidth=1.4)
        _mark(drawn, {rank: (row["row"], row["score"]) for rank, row in enumerate(top, 1)}, names)
    is_thinned = trace.width > 1 and len(trace.x) < len(rows)
    caption = f"A line is the highest score in {trace.width:,} rows. " * is_thinned
    finding = (
        f"The oddest record is row {top[0]['row']:,}, for its {named(top[0]['reason'])}, "
        f"with a score of {figure(top[0]['score'])}."
    )
    sections = [
        *_series(result, top, names),
        Section("Scores along the input", caption + records.obstacle(result), [drawn.plot]),
        Section(
            "The oddest records",
            f"{cut_off(len(top), len(rows))}Each with its oddest column.",
            [Ranks(bars)],
        ),
    ]
    return Picture(finding, sections)


def _series(result: Result, top: list[dict[str, Any]], names: list[str]) -> list[Section]:
    """Of the numeric columns that are most often to blame."""
    numeric = numeric_in(result.summary)
    blamed = Counter(row["reason"] for row in top if row["reason"] in numeric)
    if records.obstacle(result) or not blamed:
        return []
    traces = {column: Trace() for column, _ in blamed.most_common(_MOST_SERIES)}
    marks: dict[str, dict[int, tuple[float, float]]] = {column: {} for column in traces}
    time = result.options.time
    for some in records.records(result.run, result.options.keep, numeric, time):
        for column, trace in traces.items():
            places, values = some.places, some.values(column)
            trace.add(places, values)
            for rank, row in enumerate(top, 1):
                at = row["row"] - some.rows[0]
                if row["reason"] == column and 0 <= at < len(values) and not np.isnan(values[at]):
                    marks[column][rank] = places[at], values[at]
    axis, sections = (result.options.timezone or "UTC") if time else "count", []
    for column, trace in traces.items():
        with chart(along(axis), named(column), axis) as drawn:
            draw_range(drawn, trace)
            _mark(drawn, marks[column], names)
        caption = "Marked are those of the oddest records that this column makes odd."
        sections.append(Section(f"Outliers in {named(column)}", caption, [drawn.plot]))
    return sections


def _mark(drawn: Chart, places: dict[int, tuple[float, float]], names: list[str]) -> None:
    for rank, place in sorted(places.items()):
        drawn.point(*place, "alert", names[rank - 1])
        drawn.tag(*place, rank)
