"""Windows, forgetting, live input and state, for any job that builds a summary."""

import dataclasses
import datetime
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow.compute as pc

from motherlode.pipelines.inputs.event_time import time_column, time_name
from motherlode.pipelines.inputs.summaries import coverage
from motherlode.pipelines.job import Answer, counted, omission_notes
from motherlode.pipelines.modes.folded import is_written_by_key
from motherlode.pipelines.readers.reader import Wanted
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.time_column import TimeColumn
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.writers.parts import write_summaries
from motherlode.pipelines.writers.printable import quantity
from motherlode.sketches.coverage import Covered
from motherlode.sketches.windows.fading import Fading
from motherlode.sketches.windows.models import TIME_ARGUMENTS, in_time
from motherlode.sketches.windows.spans import lateness_of
from motherlode.sketches.windows.timed import Timed
from motherlode.sketches.windows.windowed import Windowed
from motherlode.transforms.live.answer import LiveAnswer
from motherlode.transforms.live.fading import LiveFading
from motherlode.transforms.live.windows import LiveWindows
from motherlode.transforms.plans.summaries import merged
from motherlode.transforms.plans.windows import WindowRows, window_rows

Describe = Callable[[Any], Answer]


def over_time(
    run: Run,
    source: Source,
    blank: Any,
    describe: Describe,
    weights: Sequence[str] = (),
    windows: Callable[..., Windowed] = Windowed,
    time: str | None = None,
) -> Answer:
    """The answer of a job for which `run.is_timed`. `describe` gives that of a summary like `blank`.

    `time` is a column of times that `blank` itself reads.
    """
    options: Any = run.options
    given = {name: getattr(options, name, None) for name in TIME_ARGUMENTS}
    summary = run.stored or in_time(
        blank, **given | {"time": time_name(run, source)}, windows=windows
    )
    is_timed, run.evidence.summary = isinstance(summary, Timed), summary
    inner = summary.blank if is_timed else summary
    labels = (*inner.by, *getattr(inner, "item", ()))  # a weight among them is needed as written
    columns = [
        name
        for name in inner.reads or source.plain_columns()
        if name in labels or name not in weights
    ]
    wanted = Wanted(
        columns, weights, time_column(run, source, (summary.time if is_timed else None) or time)
    )
    if options.save:
        run.outputs.claim(options.save)
        if isinstance(summary, Windowed):
            summary.check_whole()
    if (
        run.stored
        and source.first.columns
        and (
            new := [
                name for name in blank.reads or () if name not in columns and name not in weights
            ]
        )
    ):
        run.note(
            f"the state began without {', '.join(new)}, which only a new --state would take in"
        )
    if run.is_live:
        return _follow(run, source, summary, describe, wanted)
    first_row = summary.records if is_timed and summary.counts_records else None
    parts = run.read(source, *wanted, first_row).fold(summary.empty())
    if isinstance(summary, Windowed) and not (options.save or options.state):
        if is_written_by_key(run, inner):
            write_summaries(run, parts)
            return _of_windows(summary, WindowRows.of(summary), describe)
        return _of_windows(summary, window_rows(parts), describe)
    (whole,) = merged(parts.collect(), summary.empty())
    whole = summary.merge(whole) if run.stored else whole
    keep(run, source, whole, wanted.time, options.save)
    return answer_over_time(whole, describe)


def answer_over_time(summary: Any, describe: Describe) -> Answer:
    """That of a summary with windows, a half-life, or neither."""
    if isinstance(summary, Windowed):
        return _of_windows(summary, WindowRows.of(summary), describe)
    if not isinstance(summary, Fading):
        return describe(summary)
    answer, strays = describe(summary.current()), summary.strays()[1]
    half_life = summary.parameters["half_life"] + " records" * summary.counts_records
    notes = list(answer.notes)
    if len(strays):
        first = datetime.datetime.fromtimestamp(int(strays.min()) // 10**6, datetime.UTC)
        notes.append(
            f"{counted(len(strays), 'record')} from {first:%Y-%m-%d} on, far past all the others, "
            "held back until the stream gets there"
        )
    return dataclasses.replace(
        answer,
        records=summary.records,
        finding=f"{answer.finding}, at a half-life of {half_life}",
        notes=notes,
    )


def keep(run: Run, source: Source, summary: Any, time: TimeColumn | None, save: str | None) -> None:
    """Have `--save` and `--state` written once the output is. A live run has committed its state."""
    going, run.evidence.summary = run.continuation, summary
    if going and going.state and not run.is_live and summary.records:
        kept = going.kept | {"positions": going.positions(), "date_order": time and time.date_order}
        run.outputs.call_on_commit(partial(going.state.commit, summary, **kept))
    if save:
        saved = summary.copy()
        saved.covers = [*saved.covers, *coverage(run.inputs, source.hints)]
        if run.is_live:
            saved.covers.append(Covered("a live run", [uuid.uuid4().hex]))
        if going and going.state:  # a later save holds all that this one does
            saved.covers.append(Covered(f"the state in {going.state.folder}", [going.state.id]))
        run.outputs.write_on_commit(save, saved.to_bytes())


def _of_windows(summary: Windowed, found: WindowRows, describe: Describe) -> Answer:
    like, rows = describe(summary.blank), found.rows
    forgotten = [
        "earlier windows were written by a live run, and are not kept"
    ] * summary.has_forgotten
    finding = f"{counted(len(rows), 'row')} in {counted(len(pc.unique(rows[0])), 'window')}"
    if {"estimate", "lower", "upper"} <= set(rows.column_names) and len(rows):
        doubt = pc.max(pc.subtract(rows["upper"], rows["lower"])).as_py()
        is_count = "statistic" not in rows.column_names
        finding += (
            "; every figure is exact"
            if not doubt
            else f"; a count may be off by up to {quantity(doubt)}" * is_count
        )
    return Answer(
        rows,
        found.records,
        finding,
        omission_notes(found.omissions) + forgotten,
        like.labels + 2,
        like.for_people,
    )


def _follow(run: Run, source: Source, summary: Any, describe: Describe, wanted: Wanted) -> Answer:
    from motherlode.pipelines.live.loop import follow

    options: Any = run.options
    layout, omitted = answer_over_time(summary.empty(), describe), summary.omissions
    answer_of: Callable[[Any], LiveAnswer] = LiveAnswer
    if isinstance(summary, Windowed):
        answer_of = partial(
            LiveWindows, lateness=lateness_of(options.lateness), keeps_all=bool(options.save)
        )
        layout.labels += 1
    elif isinstance(summary, Fading) and summary.time:
        answer_of = LiveFading
    rows = follow(run, source, wanted, summary, answer_of, layout)
    keep(run, source, summary, wanted.time, options.save)
    if not isinstance(summary, Windowed):
        return answer_over_time(summary, describe)
    return dataclasses.replace(layout, rows=rows, notes=omission_notes(summary.omissions - omitted))
