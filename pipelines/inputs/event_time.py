"""Which column gives a run's records their times."""

import time
from typing import Any

import pyarrow as pa

from motherlode.pipelines.readers.layout import loosely
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.time_column import TimeColumn, find_date_order, likely_times
from motherlode.pipelines.runs.run import Run, Wanted
from motherlode.sketches.errors import InputError
from motherlode.sketches.times import INSTANT, RECORD_TIME, time_zone
from motherlode.sketches.windows.spans import RECORDS, Span

ARRIVAL = "arrival"  # as a name of the time: when a live run read the record


def time_name(run: Run, source: Source) -> str | None:
    """That of a job whose windows or half-life are lengths of time."""
    options: Any = run.options
    span = getattr(options, "window", None) or getattr(options, "half_life", None)
    if not span or Span.parse(span).unit == RECORDS:
        return None
    if options.time or run.stored:
        return options.time or run.stored.time
    likely, columns = likely_times(source.first), source.plain_columns()
    if len(likely) == 1 or not columns:
        return likely[0] if likely else "time"
    if run.is_live and len(columns) == 1:
        run.say("the records have no time, so each gets that of its arrival")
        return ARRIVAL
    raise InputError(
        f"say which column holds the time with --time; {source.first.file.name} has "
        f"{', '.join((likely or columns)[:30])}" + f"; or give --time {ARRIVAL}" * run.is_live
    )


def time_column(run: Run, source: Source, name: str | None) -> TimeColumn | None:
    """How to read it; None for no time, or that of arrival."""
    options: Any = run.options
    if not name or (
        name == ARRIVAL and run.is_live and name not in map(loosely, source.first.columns)
    ):
        return None
    kept = run.continuation.kept if run.continuation else {}
    given, known = getattr(options, "date_order", None), kept.get("date_order")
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
