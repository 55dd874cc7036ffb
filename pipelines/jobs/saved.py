"""`motherlode merge` and `motherlode show`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.jobs import (
    bursts,
    classify,
    cluster,
    correlate,
    frequent,
    monitor,
    outliers,
    profile,
)
from motherlode.pipelines.options.base import Names, Options, column_names, option, path
from motherlode.pipelines.options.streams import length
from motherlode.pipelines.wrappers import innermost
from motherlode.sketches.coverage import OverlapError
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    from motherlode.pipelines.readers.files import File
    from motherlode.pipelines.runs.run import Run
    from motherlode.sketches import Summary

_ALL = "all"


@dataclass(kw_only=True)
class ShowOptions(Options):
    unused: ClassVar[tuple[str, ...]] = (
        "date_order",
        "format",
        "where",
        "encoding",
        "delimiter",
        "names",
        "null",
        "mixed_columns",
        "bad_records",
    )
    by: Names | None = option(
        None,
        "roll up to these key columns, or with '' to none (default: keep all)",
        "A,B",
        lambda names: column_names(names or ()),
    )
    window: str | int | None = option(
        None,
        "roll windows up into longer ones, like 1mo, or with all into one (default: keep them)",
        "LENGTH",
        lambda value: _ALL if str(value).lower() == _ALL else length(value),
    )
    timezone: str | None = option(None, "of those windows' calendar (default: as saved)", "ZONE")


@dataclass(kw_only=True)
class MergeOptions(ShowOptions):
    save: str | None = option(None, "keep the merged summary in this file", "PATH", path)
    allow_overlap: bool = option(
        False, "merge summaries of one input, as of disjoint --where filters"
    )


@job(MergeOptions, inputs=("SAVED...",))
def merge(options: MergeOptions, run: Run) -> Answer:
    """Saved summaries together, as if one job had read all their inputs.

    Summaries are small, so they are merged here whatever the engine.

    examples:
      motherlode merge daily/2024-04-*.summary --save 2024-04.summary
      motherlode merge hourly/*.summary --window 1mo
    """
    from motherlode.pipelines.readers.files import real_paths

    first, *others = _files(run)
    if options.save:
        run.outputs.claim(
            options.save, real_paths(run.input_files)
        )  # a running total replaces itself
    whole = _opened(first, options)
    for file in others:
        summary = _opened(file, options)
        if _is_empty(summary):
            continue
        if _is_empty(whole):
            whole = summary
            continue
        covers = (*whole.covers, *summary.covers)
        if options.allow_overlap:
            summary.covers = ()
        try:
            whole.merge(summary).covers = covers
        except InputError as error:
            advice = " (if they do not overlap, give --allow-overlap)" * isinstance(
                error, OverlapError
            )
            earlier = first.name if file is others[0] else "those before it"
            raise InputError(f"cannot merge {file.name} with {earlier}: {error}{advice}") from None
    whole = run.evidence.summary = _rolled_up(whole, options.by)
    if options.save:
        run.outputs.write_on_commit(options.save, whole.to_bytes())
    return _answer_of(whole)


@job(ShowOptions, inputs=("SAVED",))
def show(options: ShowOptions, run: Run) -> Answer:
    """The answer of a saved summary.

    example:
      motherlode show 2024-04.summary
    """
    file, *others = _files(run)
    if others:
        raise InputError("show takes one summary; merge takes several")
    run.evidence.summary = _rolled_up(_opened(file, options), options.by)
    return _answer_of(run.evidence.summary)


def _files(run: Run) -> list[File]:
    """With repeats, which other jobs drop: here one means a mistake that the user should hear of."""
    from motherlode.pipelines.readers.files import find_files

    if not run.paths:
        raise InputError("give the paths of saved summaries")
    return [file for path in run.paths for file in find_files([path])]


def _opened(file: File, options: ShowOptions) -> Summary:
    """In the windows that were asked for, so that summaries of different ones merge."""
    from motherlode.pipelines.inputs.summaries import load
    from motherlode.sketches import Windowed

    summary = load(file)
    if options.timezone and options.window in (None, _ALL):
        raise InputError("--timezone needs a --window")
    if not options.window or (options.window == _ALL and not isinstance(summary, Windowed)):
        return summary
    if not isinstance(summary, Windowed):
        raise InputError(f"{file.name} has no windows to roll up; save it with a --window, like 1d")
    try:
        if options.window == _ALL:
            return summary.whole()
        return summary.coarsened(options.window, timezone=options.timezone)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None


def _is_empty(summary: Summary) -> bool:
    """An empty day knows no columns, so it would not merge."""
    return getattr(summary, "records", None) == 0


def _rolled_up(summary: Any, by: Names | None) -> Summary:
    from motherlode.sketches.items import check_coarser

    if not summary.by:
        check_coarser(by, ())
    return summary if by is None or not (by or summary.by) else summary.rolled_up(by)


def _answer_of(summary: Any) -> Answer:
    from motherlode.pipelines.modes import patterns
    from motherlode.pipelines.modes.timed import answer_over_time
    from motherlode.sketches import (
        Birch,
        Bursts,
        Correlations,
        Fading,
        FrequentItems,
        Profile,
        SmartSifter,
        TopMonitor,
        Windowed,
    )
    from motherlode.sketches.models.classifier import Classifier
    from motherlode.sketches.patterns.pattern_summary import PatternSummary

    if isinstance(summary, Windowed | Fading):
        return answer_over_time(summary, _answer_of)
    if isinstance(summary, FrequentItems):
        return frequent.answer_of(summary, can_settle=False)
    if isinstance(innermost(summary), PatternSummary):
        return patterns.answer_of(summary)
    if isinstance(summary, Profile):
        return profile.answer_of(summary)
    for kind, answer_of in (
        (Classifier, classify.answer_of),
        (Birch, cluster.answer_of),
        (SmartSifter, outliers.answer_of),
        (Bursts, bursts.answer_of),
        (Correlations, correlate.answer_of),
        (TopMonitor, monitor.answer_of),
    ):
        if isinstance(innermost(summary), kind):
            return answer_of(summary)
    rows = summary.result()
    if "estimate" not in rows.column_names:
        return Answer(rows, summary.records, counted(len(rows), "row"))
    return Answer(rows, rows["estimate"][0].as_py(), "the count is an estimate")
