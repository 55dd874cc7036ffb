"""Ranks with their bounds."""

from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.pipelines.job import counted
from motherlode.pipelines.reports.blocks import Picture, Ranks, Section
from motherlode.pipelines.reports.chart import chart
from motherlode.pipelines.reports.pictures.general import MOST_BARS, cut_off, ranked
from motherlode.pipelines.reports.result import Result, label, leading, numbers, subject
from motherlode.pipelines.reports.words import bounded, figure, named, percent, times

_CURVE_POINTS = 300
_OVERLAP = {"union": "on either side", "intersection": "on both sides"}


def frequent(result: Result) -> Picture:
    names, blank = result.before("estimate"), result.blank
    summary = result.summary.current() if hasattr(result.summary, "current") else result.summary
    top = leading(result.rows, "estimate", MOST_BARS).to_pylist()
    first, total = top[0], summary.total
    whole = (
        f"a total weight of {figure(total)}" if blank.weight else counted(round(total), "record")
    )
    finding = (
        f"{subject(first, names)} leads with {amount(first)} of {whole}"
        f"{' (fading with age)' * (summary is not result.summary)}"
        f", or {percent(first['estimate'] / (total or 1))}."
    )
    title = f"The most frequent {named(' · '.join(names))}"
    return Picture(finding, [ranks(title, result.rows, top, names, total), *curve(result.rows)])


def overlap(result: Result) -> Picture:
    if result.options.top:
        names, top = result.before("left"), result.rows.slice(0, MOST_BARS).to_pylist()
        bars = [
            ranked(row, label(row, names), detail=f"{row['left']:,} × {row['right']:,}")
            for row in top
        ]
        finding = f"{subject(top[0], names)} adds the most to the join: {bars[0].figure} rows."
        caption = f"{cut_off(len(top), len(result.rows))}Rows on the left × rows on the right."
        return Picture(finding, [Section("The keys that add most", caption, [Ranks(bars)])])
    known = {row["statistic"]: row for row in result.rows.to_pylist()}
    finding = (
        f"The two sides share {amount(known['intersection'])} of {amount(known['union'])} distinct "
        f"items, and their join has {amount(known['join_size'])} rows."
    )
    bars = [ranked(known[name], wording) for name, wording in _OVERLAP.items()]
    caption = "A whisker is a 95% interval." * any(bar.lower < bar.upper for bar in bars)
    return Picture(finding, [Section("Distinct items", caption, [Ranks(bars)])])


def ngrams(result: Result) -> Picture:
    top = result.rows.slice(0, MOST_BARS).to_pylist()
    bars = [
        ranked(row, visibly(row["text"]), "count", f"in {counted(row['documents'], 'document')}")
        for row in top
    ]
    finding = f"The commonest n-gram is {named(bars[0].label)}, found {times(top[0]['count'])}."
    section = Section("The commonest n-grams", cut_off(len(top), len(result.rows)), [Ranks(bars)])
    return Picture(finding, [section, *curve(result.rows, "count")])


def visibly(text: str) -> str:
    """A short string, with the spaces at its ends in sight."""
    start, end = len(text) - len(text.lstrip(" ")), len(text.rstrip(" "))
    shown = "␣" * start + text[start:end] + "␣" * (len(text) - max(start, end))
    return label({"text": shown}, ["text"])


def amount(row: dict[str, Any]) -> str:
    return bounded(row["estimate"], row["lower"], row["upper"])


def ranks(
    title: str, rows: pa.Table, top: list[dict[str, Any]], names: list[str], total: float = 0
) -> Section:
    bars = [
        ranked(row, label(row, names), detail=percent(row["estimate"] / total) if total else "")
        for row in top
    ]
    is_bounded = any(bar.lower < bar.upper for bar in bars)
    caption = cut_off(len(top), len(rows)) + "Whiskers show the bounds of a count." * is_bounded
    return Section(title, caption, [Ranks(bars)])


def curve(rows: pa.Table, measure: str = "estimate") -> list[Section]:
    """Every rank, if the bars have room for few of them."""
    counts = numbers(rows[measure])
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 0)]
    if len(order) <= MOST_BARS:
        return []
    places = np.unique(np.geomspace(1, len(order), _CURVE_POINTS).round().astype(np.int64))
    chosen = order[places - 1]
    with chart("rank", "count", "log", "log", 0.8) as drawn:
        if measure == "estimate" and not rows["lower"].equals(rows["upper"]):
            lower, upper = (numbers(rows[end].take(chosen)) for end in ("lower", "upper"))
            drawn.band(places, np.maximum(lower, counts[chosen].min() / 4), upper, "c0")
        drawn.line(places, counts[chosen], "c0")
    caption = "Both axes are logarithmic. The steeper the line, the more the first few dominate."
    return [Section(f"All {len(order):,} by rank", caption, [drawn.plot])]
