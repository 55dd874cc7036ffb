"""Frequent serial episodes: WINEPI's (Mannila, Toivonen and Verkamo 1995), with bounds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, items, times
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError
from motherlode.sketches.itemsets.baskets import named_values
from motherlode.sketches.itemsets.occurrences import (
    EventSweep,
    count_stretches,
    gaps,
    in_order,
    sample_stretches,
)
from motherlode.sketches.itemsets.subsets import spelled
from motherlode.sketches.kernel import Array
from motherlode.sketches.patterns.growth import Buffer, Sweep
from motherlode.sketches.patterns.lattice import Lattice
from motherlode.sketches.patterns.pattern_summary import BOUNDS, PatternSummary
from motherlode.sketches.windows.grid import span
from motherlode.sketches.windows.spans import RECORDS, Length, Span

DEFAULT_SUPPORT = 0.01
_NEVER = 2**61  # no time is so far from zero
_STRAYS = 0.01  # the share of the events that may be dated ahead without making the others late


class SerialEpisodes(PatternSummary):
    """The sequences of events that a share of the windows of one width hold, in that order.

    Other events may come between, and simultaneous events are in no order. A window starts at every
    instant from `within` before the first event to the last. So a count is in seconds' worth of
    windows, which for times in whole seconds is the paper's number of windows, and `support` is its share.

    Events may come in any order, since they are held, and counts are then exact. With `lateness`, they
    are held only that long. Each true count then lies from `lower` to `upper`, and none is missed.

    >>> episodes = SerialEpisodes(0.6, within=3).update(list("abcabcab"))
    >>> episodes.result().select(["events", "estimate"]).to_pylist()[-2:]
    [{'events': ['c'], 'estimate': 6}, {'events': ['a', 'b'], 'estimate': 6}]

    Args:
        support: the least share of the windows.
        within: their width: a time like `2s`, a `timedelta`, or a number of records.
        item: the event's column; or several, which give `column=value column=value`. By default all.
        time: the column of times. If `within` counts records, one of their numbers, or none.
        timezone: that of times without an offset.
        date_order: `dmy` or `mdy`, for dates like 03/04/2024.
        lateness: how far an event may be behind the latest. It suits a summary that sees a whole stream.
        max_size: the most events in an episode.
        error: the share of the windows by which `lower` and `upper` may differ.
        memory: bytes, past which an update or a result is refused.
        seed: of the hash function.
        gives_up: as in `FrequentItemsets`.
    """

    noun: ClassVar[str] = "episode"
    label_name: ClassVar[str] = "event"

    def __init__(
        self,
        support: float = DEFAULT_SUPPORT,
        *,
        within: Length,
        item: str | Sequence[str] | None = None,
        time: str | None = None,
        timezone: str | None = None,
        date_order: str | None = None,
        lateness: Length | None = None,
        max_size: int | None = None,
        error: float | None = None,
        memory: int | None = None,
        seed: int = 0,
        gives_up: bool | None = None,
    ) -> None:
        width, delay = span("width", within), None if lateness is None else Span.parse(lateness, 0)
        self.within, self.counts_records, self.time = width.usual_size, width.unit == RECORDS, time
        if not (time or self.counts_records):
            raise InputError(f"{width} is a length of time, so name the column of times")
        self._lateness = delay and delay.usual_size
        own: dict[str, Any] = {
            "within": str(width),
            "item": items.names(item) or None,
            "time": time,
        }
        own |= {"timezone": timezone, "date_order": date_order, "lateness": delay and str(delay)}
        own |= {"gives_up": gives_up}
        super().__init__(float(support), error, max_size, memory, seed, **own)
        self.late = 0  # events left out because their windows were settled
        self._first, self._last = _NEVER, -_NEVER
        self._settled = -_NEVER  # no event up to this time can be taken in
        self._is_whole = False  # whether it holds stretches, which need no other event

    @property
    def reads(self) -> list[str] | None:
        named = self.parameters["item"]
        return named and list(dict.fromkeys([*named, *filter(None, [self.time])]))

    @property
    def omissions(self) -> Counter[str]:
        return +(super().omissions + Counter({"events past the lateness, left out": self.late}))

    @property
    def total(self) -> float:
        """The measure of all the windows, in microseconds or records."""
        if not self.is_weighed:
            return max(self._last - self._first + self.within, 0)
        events = self._buffer()
        return self._swept + (events.weights * gaps(events.marks, self.within)).sum().item()

    def times_of(self, batch: pa.RecordBatch) -> Array:
        if not self.time:
            return np.arange(self.records, self.records + len(batch))
        is_parsed = times.RECORD_TIME in batch.schema.names
        column = items.select(batch, [times.RECORD_TIME if is_parsed else self.time])[0]
        if not self.counts_records:
            zone, order = self.parameters["timezone"], self.parameters["date_order"]
            parsed = times.parse_times(column, self.time, zone, order).numbers
        elif items.family(self.time, column.type) in ("integer", items.UNKNOWN):
            parsed = column.cast(pa.int64())
        else:
            raise InputError(
                f'"{self.time}" holds no record numbers; give the width as a time, like 2s'
            )
        if parsed.null_count:
            wrong = column[pc.index(parsed.is_null(), True).as_py()].as_py()
            raise InputError(times.not_a_time(self.time, wrong))
        return buffers.values(parsed, np.int64)

    def counted_rows(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Those that hold an event."""
        present = items.present(self._events(batch).columns)
        return batch if present is None else batch.filter(present)

    def make_room(self, lateness: Length) -> None:
        """If the events fill a quarter of the memory, settle those over `lateness` behind the latest.

        Call it only on a summary that has seen all the events so far.
        """
        if 4 * self._held >= self._most_held:
            usual, self._lateness = self._lateness, Span.parse(lateness, 0).usual_size
            self._full = min(self._full, self._held)
            self._sweep_if_full()
            self._lateness = usual

    def add_stretch(self, batches: Iterable[pa.RecordBatch], after: int, until: int) -> Self:
        """Take in all the events of a stretch of time, with those at its start and `within` past its end.

        Summaries of stretches merge in bounded memory, and a summary takes no other events beside them.
        """
        self._is_whole = True
        for batch in batches:
            at = self.times_of(batch)
            is_own = (at > after) & (at <= until)
            records, nulls = self.records, self.nulls
            self._take(batch, is_own.astype(np.float64))
            self.records = records + int(is_own.sum())
            self.nulls = nulls + int(is_own.sum()) - len(self.counted_rows(batch.filter(is_own)))
        return self

    def recounted_stretch(self, batches: Iterable[pa.RecordBatch], after: int, until: int) -> Self:
        return self._recounter().add_stretch(batches, after, until)._finished()

    def _events(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        others = [name for name in batch.schema.names if name not in (self.time, times.RECORD_TIME)]
        return items.select(batch, self.parameters["item"] or others)

    def _take(self, batch: pa.RecordBatch, weights: Array) -> None:
        columns, at = self._events(batch), self.times_of(batch)
        self.families = items.agreed(self.families, items.families(columns))
        present, is_timely = items.present(columns.columns), at > self._settled
        is_kept = is_timely if present is None else is_timely & present
        late = len(batch) - int(np.count_nonzero(is_timely))
        if is_kept.all():
            at = at.copy()
        else:
            columns, at, weights = columns.filter(is_kept), at[is_kept], weights[is_kept]
        self._hold(Buffer(self._vocabulary.number(_labels(columns)), at, weights))
        self._first, self._last = int(at.min(initial=self._first)), int(at.max(initial=self._last))
        self.records, self.late = self.records + len(batch), self.late + late
        self.nulls += len(batch) - len(at) - late

    def _buffer(self) -> Buffer:
        return in_order(super()._buffer())

    def _sweep_if_full(self) -> None:
        """A short time alone has far more episodes than the whole, so a sweep waits for many events."""
        if self._lateness is not None and self._held >= min(self._full, self._most_held):
            at = self._buffer().marks
            if at[len(at) // 2] + self.within <= self._horizon(at):
                super()._sweep_if_full()
            else:
                self._full = 2 * self._held
        elif self._is_whole and 2 * self._held >= self._most_held:
            super()._sweep_if_full()
        if self._held >= self._most_held:
            raise InputError(
                f"over {self._most_held:,} events wait to be put in order; raise --memory, or "
                + (
                    "lower --lateness"
                    if self._lateness
                    else "give a --window, or less input to each run with --state or --save"
                )
            )

    def _horizon(self, at: Array) -> int:
        """The latest time at which no more events can come, given those that wait, in order."""
        latest = int(at[int((len(at) - 1) * (1 - _STRAYS))])
        return max(self._settled, latest - (self._lateness or 0) - 1)

    def _sweep(self, buffer: Buffer, is_last: bool) -> Sweep:
        until = None
        if not (is_last or self._is_whole):
            self._settled = self._horizon(buffer.marks)
            until = self._settled + 1 - self.within
        return EventSweep(buffer, len(self._vocabulary), self.within, until)

    def _independent_records(self, buffer: Buffer) -> float:
        """Events that share a window are not."""
        stretches = count_stretches(buffer.marks, 4 * self.within)
        return min(super()._independent_records(buffer), float(max(stretches, 1)))

    def _thinned(self, buffer: Buffer, step: int) -> Buffer:
        """Short stretches of time, with their context."""
        sample = Buffer(*(buffers.scratch(len(column), column.dtype) for column in buffer))
        count = sample_stretches(buffer, 4 * self.within, step, self.within, sample)
        return Buffer(*(column[:count] for column in sample))

    def _shell(self) -> Self:
        shell = super()._shell()
        shell._first, shell._last, shell.late = self._first, self._last, self.late
        return shell

    def _rows(self, found: Lattice, entries: Array) -> pa.Table:
        lists, places = spelled(found, entries, self._vocabulary.values(), are_sets=False)
        bounds = self._bounds(found, entries)
        order, shares = np.lexsort((places, -bounds[0])), bounds[0] / (self.total or 1)
        counts = bounds if self.counts_records else [bound / 1e6 for bound in bounds]
        return pa.table([lists, *counts, shares], ["events", *BOUNDS, "support"]).take(order)

    def _compared_parameters(self) -> dict[str, Any]:
        return super()._compared_parameters() | dict.fromkeys(
            ["timezone", "date_order", "lateness"]
        )

    def _merge(self, other: Any) -> None:
        if not self.time:  # its records follow ours
            other = other.copy()
            other._move(self.records)
        if self._settled > -_NEVER and other._settled < self._first <= other._last:
            other = other._after(
                self._settled
            )  # a live stream's next events, as a worker sends them
        if self.records and other.records:
            are_apart = (
                self._first > other._last + self.within or other._first > self._last + self.within
            )
            is_behind = self._first <= other._settled or other._first <= self._settled
            is_both = min(self._settled, other._settled) > -_NEVER
            if self._is_whole != other._is_whole or is_both or (is_behind and not are_apart):
                raise InputError(
                    "these episodes were counted apart, so their events cannot be mixed"
                )
        items.agreed(self.families, other.families)
        self._first, self._last = min(self._first, other._first), max(self._last, other._last)
        self._settled, self.late = max(self._settled, other._settled), self.late + other.late
        self._is_whole = other._is_whole if other.records else self._is_whole
        super()._merge(other)

    def _after(self, time: int) -> Self:
        """A summary that has settled nothing, with its events up to a time left out as late."""
        if self._first > time or self._settled > -_NEVER:
            return self
        timely, events = self.copy(), self._buffer()
        late = int(np.searchsorted(events.marks, time, "right"))
        timely._hold_only([Buffer(*(column[late:] for column in events))])
        timely._first, timely.late = int(events.marks[late:].min(initial=_NEVER)), self.late + late
        return timely

    def _move(self, later: int) -> None:
        self._waiting = [part._replace(marks=part.marks + later) for part in self._waiting]
        self._first, self._last, self._settled = (
            time + later * (abs(time) < _NEVER) for time in (self._first, self._last, self._settled)
        )

    def _state(self) -> dict[str, Any]:
        own = np.array([self._first, self._last, self._settled, self.late, self._is_whole])
        return super()._state() | {"times": own}

    def _restore(self, state: dict[str, Any]) -> None:
        own = checked(state["times"], np.int64, 5, -_NEVER, _NEVER).tolist()
        (self._first, self._last, self._settled, self.late), self._is_whole = own[:4], bool(own[4])
        super()._restore(state)

    def _check(self, buffer: Buffer) -> None:
        require(len(buffer.labels) == len(buffer.marks), "an event has no time")
        checked(buffer.marks, np.int64, len(buffer.labels), self._first, self._last)


def _labels(columns: pa.RecordBatch) -> pa.Array:
    if columns.num_columns == 1:
        return columns[0]
    named = map(named_values, columns.schema.names, columns.columns)
    return pc.binary_join_element_wise(*named, " ", null_handling="skip")
