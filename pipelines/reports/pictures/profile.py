"""Skew and distinct counts for each column, or the keys that lead in a statistic."""

import math
from typing import Any

import pyarrow.compute as pc

from motherlode.pipelines.reports.blocks import Bar, Picture, Ranks, Section
from motherlode.pipelines.reports.pictures.counts import amount
from motherlode.pipelines.reports.pictures.general import MOST_BARS, cut_off, exact, ranked
from motherlode.pipelines.reports.result import Result, label, leading, subject
from motherlode.pipelines.reports.words import figure, named, percent, spelled

Statistics = dict[str, dict[str, Any]]
MEANINGS = {
    "rows": "records",
    "distinct": "distinct values",
    "nulls": "nulls",
    "max_count": "records with the commonest value",
    "self_join": "rows in the self-join",
}
_MOST_COLUMNS, _MOST_READ, _MOST_SECTIONS = 40, 50_000, 3


def profile(result: Result) -> Picture:
    if result.keys:
        return _by_key(result)
    columns: dict[str, Statistics] = {}
    for row in result.rows.slice(0, _MOST_READ).to_pylist():
        if row["estimate"] is not None and math.isfinite(row["estimate"]):
            columns.setdefault(row["item"], {})[row["statistic"]] = row
    skews = [bar for name, known in columns.items() for bar in _skew(name, known)]
    sizes = sorted(
        (
            ranked(known["distinct"], spelled(name))
            for name, known in columns.items()
            if "distinct" in known
        ),
        key=lambda bar: -bar.value,
    )
    if not (skews or sizes):
        return _by_key(result)
    skews.sort(key=lambda bar: -bar.value)
    skew = "The share of a column's values that its commonest one takes, nulls aside."
    sections = [
        *_section("Skew", skew, skews, 1),
        *_section("Distinct values", "The scale is logarithmic.", list(map(_logarithmic, sizes))),
        *_section("Nulls", "", sorted(_nulls(columns), key=lambda bar: -bar.value), 1),
    ]
    return Picture(_finding(skews, sizes), sections)


def chosen_statistics(result: Result) -> list[str]:
    """Those worth a plot each: the first that were asked for, or else the most telling."""
    present = result.rows["statistic"].unique().to_pylist()
    usual = [name for name in ("distinct", "max_count", "p50") if name in present]
    is_usual = present[:1] == ["rows"] and len(present) > _MOST_SECTIONS
    return (usual if is_usual and usual else present)[:_MOST_SECTIONS]


def _finding(skews: list[Bar], sizes: list[Bar]) -> str:
    parts = []
    if sizes:
        most = "the most distinct values, " * (len(sizes) > 1)
        count = "about " * (sizes[0].lower < sizes[0].upper) + sizes[0].figure
        parts.append(f"{named(sizes[0].label)} has {most}{count}" + " distinct values" * (not most))
    if varied := [bar for bar in skews if bar.value < 1]:
        share = "about " * (varied[0].lower < varied[0].upper) + varied[0].figure
        parts.append(
            f"one value makes up {share.replace('about over', 'over')} of {named(varied[0].label)}"
        )
    sentence = ", and ".join(parts)
    return sentence and f"{sentence[0].upper()}{sentence[1:]}."


def _skew(name: str, known: Statistics) -> list[Bar]:
    if not {"rows", "max_count"} <= known.keys():
        return []
    if (values := known["rows"]["estimate"]) <= 0:
        return []
    share, lower, upper = (
        known["max_count"][end] / values for end in ("estimate", "lower", "upper")
    )
    detail = f"gini {known['gini']['estimate']:.3f}" if "gini" in known else ""
    return [Bar(spelled(name), share, lower, upper, percent(share), detail)]


def _nulls(columns: dict[str, Statistics]) -> list[Bar]:
    return [
        exact(spelled(name), share, percent(share), figure(nulls))
        for name, known in columns.items()
        if {"rows", "nulls"} <= known.keys()
        and (nulls := known["nulls"]["estimate"])
        and (share := nulls / (nulls + known["rows"]["estimate"]))
    ]


def _logarithmic(bar: Bar) -> Bar:
    value, lower, upper = (math.log1p(max(each, 0)) for each in (bar.value, bar.lower, bar.upper))
    return bar._replace(value=value, lower=lower, upper=upper)


def _section(title: str, caption: str, bars: list[Bar], full: float = 0) -> list[Section]:
    shown = bars[:_MOST_COLUMNS]
    section = Section(title, cut_off(len(shown), len(bars)) + caption, [Ranks(shown, full)])
    return [section] if bars else []


def _by_key(result: Result) -> Picture:
    names, sections, finding = result.before("statistic"), [], ""
    for statistic in chosen_statistics(result):
        rows = result.rows.filter(pc.equal(result.rows["statistic"], statistic))
        if not (top := leading(rows, "estimate", MOST_BARS).to_pylist()):
            continue
        is_one = result.keys and len(rows["item"].unique()) == 1
        meaning = MEANINGS.get(statistic, statistic) + f" of {named(top[0]['item'])}" * bool(is_one)
        bars = [ranked(row, label(row, result.keys if is_one else names)) for row in top]
        leader = subject(top[0], result.keys if is_one else names)
        finding = finding or f"{leader} leads in {meaning}, with {amount(top[0])}."
        sections.append(Section(f"By {meaning}", cut_off(len(top), len(rows)), [Ranks(bars)]))
    return Picture(finding, sections)
