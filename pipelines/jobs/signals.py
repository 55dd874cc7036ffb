"""What `bursts`, `correlate` and `monitor` share."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    from motherlode.pipelines.readers.source import Source
    from motherlode.pipelines.run import Run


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


def read_as_numbers(source: Source, names: Iterable[str]) -> None:
    """So that text among them is a bad record, named by its line."""
    source.hints = dataclasses.replace(source.hints, measures=tuple(names))


def each_of(summary: Any) -> list[Any]:
    """Each key's summary, or the only one."""
    return summary.summaries if summary.by else [summary]
