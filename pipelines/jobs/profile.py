"""`motherlode profile`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import (
    Names,
    column_names,
    count,
    empty_is_null,
    option,
    share,
)
from motherlode.pipelines.options.streams import TimedOptions

if TYPE_CHECKING:
    from motherlode.pipelines.readers.source import Source
    from motherlode.pipelines.runs.run import Run
    from motherlode.sketches import Profile


def _items(value: Any) -> tuple[tuple[str, ...], ...]:
    return tuple(map(column_names, [value] if isinstance(value, str) else value))


def _moments(value: Any) -> tuple[int, ...]:
    return tuple(map(count, column_names(value if isinstance(value, list | tuple) else str(value))))


@dataclass(kw_only=True)
class ProfileOptions(TimedOptions):
    item: str | Sequence[Names] = option(
        (),
        "a column, or several for a tuple; repeatable (default: each column)",
        "A,B,C",
        _items,
        repeats=True,
    )
    statistic: Names = option(
        (),
        "only these: rows nulls distinct self_join max_count gini f3 p50 p90 p99, or any other p",
        "NAME,...",
        column_names,
        repeats=True,
    )
    moment: int | Sequence[int] = option(
        (), "also the moment F_K, for K from 3 to 8", "K", _moments, repeats=True
    )
    error: float = option(0.01, "relative standard error", "SHARE", share)
    top: int | None = option(
        None, "with --by: the K keys that lead in the first statistic", "K", count
    )
    null: Names = empty_is_null()


@job(ProfileOptions)
def profile(options: ProfileOptions, run: Run) -> Answer:
    """Distinct counts, skew and quantiles of every column, in one pass.

    Small columns are exact. Others come with a 95% interval, or with certain bounds for
    max_count and the quantiles.

    examples:
      motherlode profile conn.log.gz
      motherlode profile conn.log.gz --by id.orig_h --item id.resp_p --statistic distinct --top 10
    """
    from motherlode.pipelines.inputs.event_time import time_name
    from motherlode.pipelines.modes.folded import summarize
    from motherlode.sketches import Profile
    from motherlode.sketches.moments.statistics import STATISTICS, is_quantile

    named = [list(each) for each in options.item]
    source = run.open(
        [*(name for each in named for name in each), *options.by], wants_all=not named
    )
    keys = {source.first.spelling(name) for name in options.by if source.first.columns}
    time = (time_name(run, source) or "").casefold()
    others = [
        name for name in source.plain_columns() if name not in keys and name.casefold() != time
    ]
    classic = {1: "rows", 2: "self_join"}
    moments = [classic.get(k, f"f{k}") for k in _moments(options.moment)]
    statistics = [name.lower() for name in (*(options.statistic or STATISTICS), *moments)]
    if options.half_life and "distinct" in statistics and set(statistics) != {"distinct"}:
        statistics = [name for name in statistics if name != "distinct"]
        run.note("distinct counts cannot forget, and are left out; --window gives them")
    summary = Profile(
        named or others or ["item"],
        statistics=statistics,
        error=options.error,
        by=options.by,
        top=options.top,
        seed=options.seed,
    )
    source.parsed_later = summary.item if any(map(is_quantile, statistics)) else []
    if run.is_timed:
        from motherlode.pipelines.modes.timed import over_time

        answer = over_time(run, source, summary, answer_of)
    else:
        batches = run.read(source, summary.by + summary.item)
        answer = answer_of(summarize(run, source.hints, batches, summary, options.save))
    if answer.records and not run.is_live:
        lacking = _without_quantiles(answer, summary)
        if lacking := lacking if options.statistic else _mostly_numbers(source, lacking):
            why = "some value is no number (try --null N/A)"
            answer.notes = [*answer.notes, f"no quantiles for {', '.join(lacking)}: {why}"]
    return answer


def _without_quantiles(answer: Answer, summary: Profile) -> list[str]:
    import pyarrow as pa
    import pyarrow.compute as pc

    from motherlode.sketches.moments.statistics import is_quantile

    asked, rows = list(filter(is_quantile, summary.statistics)), answer.rows
    if not asked or "statistic" not in rows.column_names:  # or else workers wrote them
        return []
    answered = rows["item"].filter(pc.is_in(rows["statistic"], pa.array(asked))).unique()
    known = set(answered.to_pylist())
    return [name for name in map(",".join, summary.items) if name not in known]


def _mostly_numbers(source: Source, names: list[str]) -> list[str]:
    from motherlode.pipelines.readers.text.layout import TextLayout
    from motherlode.sketches.measures import NUMERIC, likely_kind

    names = [name for name in names if name in source.first.columns]
    if not (names and isinstance(source.first, TextLayout)):
        return []
    sample = source.first.sample(names)
    return [name for name in names if likely_kind(sample[name]) == NUMERIC]


def answer_of(summary: Profile) -> Answer:
    from motherlode.pipelines.writers.statistics import at_a_glance

    rows = summary.result()
    finding = counted(len(summary.items), "item")
    if summary.by:
        keys = counted(min(summary.groups, summary.top or summary.groups), "key")
        finding += f" for the top {keys}" if summary.top else f" for {keys}"
    if rows["lower"].equals(rows["upper"]):
        finding += "; every figure is exact"
    else:
        widest = 200 * summary.parameters["error"]
        finding += f"; ≈ is within {widest:.2g}%, and a wider interval is shown whole"
    glance = partial(at_a_glance, statistics=summary.statistics, error=summary.parameters["error"])
    return Answer(rows, summary.records, finding, labels=len(summary.by) + 1, for_people=glance)
