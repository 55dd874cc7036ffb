"""Which column gives a run's records their times."""

import time
from typing import Any

import pyarrow as pa

from motherlode.pipelines.readers.layout import loosely
from motherlode.pipelines.readers.reader import Wanted
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.time_column import TimeColumn, find_date_order, likely_times
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.wrappers import innermost
from motherlode.sketches.errors import InputError
from motherlode.sketches.times import INSTANT, RECORD_TIME, time_zone
from motherlode.sketches.windows.grid import Grid
from motherlode.sketches.windows.spans import RECORDS, Span

ARRIVAL = "arrival"  # as a name of the time: when a live run read the record


def time_name(run: Run, source: Source) -> str | None:
    """That of a job whose windows or half-life are lengths of time."""
    options: Any = run.options
    span = getattr(options, "window", None) or getattr(options, "half_life", None)
    if not span or Span.parse(span).unit == RECORDS:
        return None
    is_unknown = run.is_live and not (options.time or run.stored or likely_times(source.first))
    if is_unknown and len(source.plain_columns()) == 1:
        run.say("the records have no time, so each gets that of its arrival")
        return ARRIVAL
    return needed_time(run, source, f", or give --time {ARRIVAL}" * run.is_live)


def needed_time(run: Run, source: Source, other_way: str = "") -> str:
    """That of a job which cannot do without."""
    options: Any = run.options
    if options.time or run.stored:
        return options.time or _stored_time(run)
    return likely_time(source, other_way)


def likely_time(source: Source, other_way: str) -> str:
    likely, columns = likely_times(source.first), source.plain_columns()
    if len(likely) == 1 or not columns:
        return likely[0] if likely else "time"
    raise InputError(
        f"say which column holds the time with --time{other_way}; {source.first.file.name} has "
        f"{', '.join((likely or columns)[:30])}"
    )


def _stored_time(run: Run) -> str:
    return (run.stored if hasattr(run.stored, "time") else innermost(run.stored)).time


def evident_time(run: Run, source: Source) -> str | None:
    """The one column that holds times by its type or name. A live run goes by arrival instead."""
    if run.stored:
        return _stored_time(run)
    likely = [] if run.is_live else likely_times(source.first)
    return likely[0] if len(likely) == 1 else None


def coarse_step(run: Run, source: Source, time: str | None) -> str | None:
    """The day, hour or minutes to which the first times are rounded. In finer steps, all the
    records of a day would seem to come at once."""
    column = time_column(run, source, time) if source.first.columns and not run.stored else None
    if not column:
        return None
    written = source.first.sample([source.first.spelling(column.name)])[0]
    times = column.parse(written).numbers.drop_null().unique().cast("int64").to_numpy()
    for step, witnesses in ("1d", 1), ("1h", 2), ("15m", 8), ("5m", 8), ("1m", 3):
        grid = Grid(step, None, column.zone)
        if len(times) >= witnesses and (grid.starts(grid.panes(times)) == times).all():
            return step
    return None


def time_column(run: Run, source: Source, name: str | None) -> TimeColumn | None:
    """How to read it; None for no time, or that of arrival."""
    options: Any = run.options
    if not name or (
        name == ARRIVAL and run.is_live and name not in map(loosely, source.first.columns)
    ):
        return None
    kept = run.continuation.kept if run.continuation else {}
    given, known = options.date_order, kept.get("date_order")
    if given and known and given != known:
        raise InputError(f"the state in {options.state} has read its dates as {known}, not {given}")
    order = given or known or find_date_order(source, name)
    return TimeColumn(name, time_zone(getattr(options, "timezone", None) or "UTC"), order)


def stamps_arrival(summary: Any, wanted: Wanted) -> bool:
    return getattr(summary, "time", None) == ARRIVAL and not wanted.time


def stamped(batch: pa.RecordBatch) -> pa.RecordBatch:
    """With the present as each record's time."""
    return batch.append_column(
        RECORD_TIME, pa.repeat(pa.scalar(time.time_ns() // 1000, INSTANT), len(batch))
    )
