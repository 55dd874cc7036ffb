"""`motherlode episodes`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import Answer, job
from motherlode.pipelines.options.base import (
    Names,
    byte_size,
    columns_option,
    count,
    empty_is_null,
    option,
    share,
)
from motherlode.pipelines.options.streams import TimedOptions, length
from motherlode.pipelines.wrappers import each_of
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    from motherlode.pipelines.readers.source import Source
    from motherlode.pipelines.runs.run import Run

_FIRST_LOOK = 3  # events; a busy window holds more episodes than any memory
_BYTES_PER_EVENT, _INFLATION = 4, 16  # at least, of stored input; and at most, of compressed input


@dataclass(kw_only=True)
class EpisodeOptions(TimedOptions):
    item: Names = columns_option("the event's column, or several", "A,B,C")
    within: str | int = option(
        "2s", "the width of a window: a time, or so many records", "LENGTH", length
    )
    support: float | None = option(
        None, "the least share of the windows (default: 0.01)", "SHARE", share
    )
    max_size: int | None = option(
        None,
        f"the most events in an episode (default: {_FIRST_LOOK}, or no limit with --support)",
        "N",
        count,
    )
    null: Names = empty_is_null()

    def __post_init__(self) -> None:
        time, self.time = self.time, None  # here it needs no window
        super().__post_init__()
        self.time = time
        if str(self.within).isdigit():
            for name in ("time", "by", "window", "half_life", "follow", "state", "save"):
                if getattr(self, name):
                    raise InputError(
                        f"--{name.replace('_', '-')} needs --within to have a unit, like "
                        f"{self.within}s; a plain number counts records"
                    )


@job(EpisodeOptions)
def episodes(options: EpisodeOptions, run: Run) -> Answer:
    """The sequences of events that recur within a short time.

    `support` is the share of all windows of that width which hold the events in that order. A window
    starts at every instant, so the counts are in seconds' worth of windows.

    examples:
      motherlode episodes conn.log.gz --item id.resp_p --within 2s --support 0.001
      motherlode episodes clicks.csv --item page --by user --within 5m --max-size 3
    """
    from motherlode.pipelines.inputs.event_time import likely_time, time_column
    from motherlode.pipelines.modes.folded import summarize
    from motherlode.pipelines.modes.patterns import answer_of, by_key_or_time
    from motherlode.sketches import SerialEpisodes
    from motherlode.sketches.itemsets.episodes import DEFAULT_SUPPORT
    from motherlode.sketches.ordered import RECORD_NUMBER
    from motherlode.transforms.plans.episodes import serial_episodes

    by_number = str(options.within).isdigit()
    source = run.open([*options.item, *options.by], wants_all=not (options.item or by_number))
    other_way = ", or give --within as a number of records"
    name = None if by_number else options.time or likely_time(source, other_way)
    time = time_column(run, source, name)
    if not (options.item or source.plain_columns()) and source.first.columns:
        raise InputError(f"an event is one value, and {source.first.file.name} holds only lists")
    item = source.item_columns(options.item, [*options.by, time.name if time else ""])
    summary = SerialEpisodes(
        DEFAULT_SUPPORT if options.support is None else options.support,
        within=options.within,
        item=item,
        time=time.name if time else RECORD_NUMBER,
        timezone=options.timezone,
        date_order=time and time.date_order,
        lateness=options.lateness if run.is_live and not options.window else None,
        max_size=options.max_size or (_FIRST_LOOK if options.support is None else None),
        memory=byte_size(options.memory),
        seed=options.seed,
    )
    if run.stored and not options.window:
        stored = run.stored.current() if options.half_life else run.stored
        for each in each_of(stored):
            each.make_room(options.lateness)
    if options.by or run.is_timed:
        return by_key_or_time(run, source, summary, time)
    batches = run.read(source, item, time=time, first_row=None if time else 0)
    if options.save or _fits(source, summary):
        return answer_of(summarize(run, source.hints, batches, summary, options.save))
    (found,) = serial_episodes(batches, summary).collect()
    return answer_of(found)


def _fits(source: Source, summary: Any) -> bool:
    """Whether one summary can surely hold the events, which spares two passes. A pipe has only one."""
    sizes = [
        (file.size or 0)
        * (_INFLATION if file.compression or file.suffix in (".parquet", ".pq") else 1)
        for file in source.files
    ]
    return sum(sizes) // _BYTES_PER_EVENT < summary.memory // summary.bytes_per_label
