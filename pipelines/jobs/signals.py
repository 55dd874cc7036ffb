"""What `bursts`, `correlate` and `monitor` share."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    from motherlode.pipelines.readers.source import Source
    from motherlode.pipelines.runs.run import Run


def amount(value: Any) -> float:
    try:
        if 0 <= (number := float(value)) < math.inf:
            return number
    except ValueError:
        pass
    raise ValueError("a number from 0 up, like 8 or 2.5")


def needed_time(run: Run, source: Source) -> str:
    """The column of times, for a job that cannot do without."""
    from motherlode.pipelines.readers.time_column import likely_times

    options: Any = run.options
    if options.time or run.stored:
        return options.time or getattr(run.stored, "blank", run.stored).time
    likely, columns = likely_times(source.first), source.plain_columns()
    if len(likely) == 1 or not columns:
        return likely[0] if likely else "time"
    raise InputError(
        f"say which column holds the time with --time; {source.first.file.name} has "
        f"{', '.join((likely or columns)[:30])}"
    )


def evident_time(run: Run, source: Source) -> str | None:
    """The one column that holds times by its type or name. A live run goes by arrival instead."""
    from motherlode.pipelines.readers.time_column import likely_times

    if run.stored:
        return getattr(run.stored, "blank", run.stored).time
    likely = [] if run.is_live else likely_times(source.first)
    return likely[0] if len(likely) == 1 else None


def coarse_step(run: Run, source: Source, time: str | None) -> str | None:
    """The day, hour or minutes to which the first times are rounded. In finer steps, all the
    records of a day would seem to come at once."""
    from motherlode.pipelines.inputs.event_time import time_column
    from motherlode.sketches.windows.grid import Grid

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


def read_as_numbers(source: Source, names: Iterable[str]) -> None:
    """So that text among them is a bad record, named by its line."""
    source.hints = dataclasses.replace(source.hints, measures=tuple(names))


def each_of(summary: Any) -> list[Any]:
    """Each key's summary, or the only one."""
    return summary.summaries if summary.by else [summary]
