"""The options of jobs that go on from run to run, and of those that know time."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from motherlode.pipelines.options.base import (
    Names,
    Options,
    columns_option,
    option,
    path,
    whole_number,
)
from motherlode.pipelines.stores import is_remote
from motherlode.sketches.errors import InputError
from motherlode.sketches.windows.spans import RECORDS, Span, lateness_of


def length(value: Any) -> str:
    return str(Span.parse(value))


def _delay(value: Any) -> str:
    try:
        return str(lateness_of(value))
    except InputError:
        raise ValueError("a time like 0s, 10m or 2h") from None


@dataclass(kw_only=True)
class StreamOptions(Options):
    by: Names = columns_option("an answer for each value of these columns")
    save: str | None = option(
        None, "keep the summary in this file, for show and merge", "PATH", path
    )
    seed: int = option(
        0, "of the hash function; only summaries with one seed merge", "N", whole_number
    )


@dataclass(kw_only=True)
class LiveOptions(StreamOptions):
    # These may differ between runs that share a state.
    incidental: ClassVar[tuple[str, ...]] = (
        *("engine", "engine_arguments", "workers", "memory", "output", "save", "bad_records"),
        "report",
        *("follow", "start", "state", "kafka_config", "lateness", "mixed_columns", "date_order"),
        "run_record",
    )
    follow: bool = option(False, "keep reading files that grow, folders, or standard input")
    start: str = option(
        "beginning", "where a first run with --follow starts", choices=("beginning", "end")
    )
    state: str | None = option(
        None, "remember here what was read and learnt, and go on from there", "DIR", path
    )
    kafka_config: str | None = option(
        None, "settings for kafka://HOST:PORT/TOPIC, as lines of name=value", "PATH", path
    )

    @property
    def has_windows(self) -> bool:
        return False

    def may_go_on(self, paths: Sequence[str]) -> bool:
        """A quick test, which spares other runs the imports."""
        is_asked = self.follow or self.state or self.start != "beginning" or self.has_windows
        return bool(is_asked) or any("://" in each and not is_remote(each) for each in paths)

    def identity(self) -> dict[str, Any]:
        """What decides the answer, where it is not the default."""
        usual = type(self)
        return {
            field.name: value
            for field in dataclasses.fields(self)
            if field.name not in self.incidental
            and (value := getattr(self, field.name)) != getattr(usual, field.name)
        }


@dataclass(kw_only=True)
class EventOptions(LiveOptions):
    time: str | None = option(
        None, "the column of event times; found by its name or type unless given", "COLUMN"
    )
    timezone: str | None = option(
        None, "of the calendar, and of times without an offset (default: UTC)", "ZONE"
    )
    lateness: str = option("2h", "how long a live run waits for a record", "TIME", _delay)


@dataclass(kw_only=True)
class TimedOptions(EventOptions):
    window: str | int | None = option(
        None, "an answer for each 5m, 1h, 1d, 1mo, or so many records", "LENGTH", length
    )
    slide: str | int | None = option(
        None, "how far apart windows start (default: their length)", "LENGTH", length
    )
    half_life: str | int | None = option(
        None, "forget: a record counts half after this time, or so many records", "LENGTH", length
    )

    @property
    def has_windows(self) -> bool:
        return bool(self.window)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window and self.half_life:
            raise InputError("give --window or --half-life, not both")
        if self.slide and not self.window:
            raise InputError("--slide needs --window")
        span = self.window or self.half_life
        if self.time and not (span and Span.parse(span).unit != RECORDS):
            raise InputError(
                f"--time needs a --window or --half-life with a unit, like {span or 5}m"
                + "; a plain number counts records" * bool(span)
            )
