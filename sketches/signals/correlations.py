"""Which of many streams move together, in each window and at which lag."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import Array
from motherlode.sketches.keys import Keys
from motherlode.sketches.ordered import OrderedSummary, joined_rows
from motherlode.sketches.signals import series
from motherlode.sketches.signals.pairs import MOST_STREAMS, Pairs, find_pairs
from motherlode.sketches.signals.panel import MOST_CELLS, Panel
from motherlode.sketches.signals.vectors import Query
from motherlode.sketches.times import record_times, time_zone
from motherlode.sketches.windows.grid import Grid, span
from motherlode.sketches.windows.spans import MONTHS, RECORDS, WEEKS, Length, Span

CELLS_WITHOUT_WINDOW = 1 << 25
_LONGEST_SILENCE = 1000  # steps that count, between events, where there is no window


class Correlations(OrderedSummary):
    """Pairs of streams whose Pearson correlation reaches `min_correlation`. None is false. Among
    more than 256 streams a pair is missed with a chance of 1% at most, and among fewer never.

    With a `window`, `advance` gives each window's pairs as it ends. `result` has the latest.

    >>> moves = Correlations(["a", "b", "c"], max_lag=1)
    >>> _ = moves.update({"a": [1, 5, 2, 8, 3], "b": [0, 2, 10, 4, 16], "c": [4, 4, 3, 3, 9]})
    >>> moves.result().to_pylist()
    [{'left': 'a', 'right': 'b', 'lag': 1, 'correlation': 1.0}]

    Args:
        columns: a stream each; a record is a step, unless there is a step of time. A pair of
            columns is compared on the records that have both.
        stream: instead, the columns that name each record's stream. This needs `time`.
        value: with `stream`, the numeric column. Without one, records are counted.
        window: a number of steps, or a time. By default the whole input.
        slide: how far apart windows end; by default their length.
        step: the time over which a stream's values are averaged; by default found from the first
            records, or a minute for counts. A step without a value takes the one before.
        max_lag: how far `left` may lead `right`. A pair comes once, with its best lag, in steps.
        negative: also give the pairs at or below minus `min_correlation`.
    """

    def __init__(
        self,
        columns: Columns = None,
        *,
        stream: Columns = None,
        value: str | None = None,
        time: str | None = None,
        window: Length | None = None,
        slide: Length | None = None,
        step: Length | None = None,
        min_correlation: float = 0.9,
        max_lag: Length = 0,
        negative: bool = False,
        timezone: str | None = None,
        seed: int = 0,
    ) -> None:
        self.columns, self.stream = items.names(columns), items.names(stream)
        self.value, self.time, self.zone = value, time, time_zone(timezone or "UTC")
        self.counts_events = bool(self.stream and not value)
        self._lengths = _lengths(window, slide, max_lag)
        self._is_by_calendar = needs_time(window, slide, max_lag)
        self._is_stepped = bool(step or self.stream or self._is_by_calendar)
        self._check_settings(min_correlation, step)
        super().__init__(
            columns=self.columns or None,
            stream=self.stream or None,
            value=value,
            time=time,
            **{name: str(each) for name, each in self._lengths.items()},
            step=step and str(span("step", step)),
            min_correlation=min_correlation,
            negative=negative,
            timezone=self.zone,
            seed=seed,
        )
        self.parameters = dict.fromkeys(("window", "slide")) | {"max_lag": 0} | self.parameters
        self.missing, self.late, self._family = 0, 0, dict[str, str]()
        self._keys, self._ranks = Keys(seed), np.arange(len(self.columns))
        self._ranked = pa.array(self.columns)  # the streams' names, by rank
        self._checked_streams = 0
        self._phase = 0  # a step at which a window starts; for weeks, a Monday's first
        self._held = [np.zeros(0, kind) for kind in ("i8", "i8", "f8")]  # until the step is known
        self._grid: Grid | None = None
        self._panel, self._start, self._done = Panel(0), 0, 0  # first position; last window's end
        self.window = self.slide = self.max_lag = 0  # in steps
        if step or self.counts_events or not self._is_stepped:
            self._set_step(step or ("1m" if self.counts_events else None))

    @property
    def reads(self) -> list[str]:
        return list(
            dict.fromkeys([*self.columns, *self.stream, *filter(None, [self.value, self.time])])
        )

    @property
    def omissions(self) -> Counter[str]:
        missing = (
            "missing values, in place of which the one before counts"
            if self._is_stepped
            else series.NO_VALUE
        )
        return +Counter({missing: self.missing, series.LATE: self.late})

    @property
    def interval(self) -> Span | None:
        return self._grid.window if self._grid else None

    def finish(self) -> pa.Table:
        """The pairs of a last window that ends with the input, unless one did."""
        ended, rows = self._ended()
        is_due = ended._done != ended._panel.end or not ended.window
        return ended._joined([*rows, *ended._latest()] if is_due else rows)

    def result(self) -> pa.Table:
        ended = self._ended()[0]
        return ended._joined(ended._latest())

    def extent(self) -> dict[str, Any]:
        """Of the latest window: the `step`, its `steps`, those `before` it, and how many `streams`
        there are, of which so many are too `sparse` to take part."""
        ended = self._ended()[0]
        query, panel = ended._latest_query(), ended._panel
        present = (~np.isnan(panel.cells[:, panel.used - query.window : panel.used])).sum(axis=1)
        return {
            "step": ended.interval,
            "steps": query.window,
            "before": max(panel.end - ended._start - query.window - query.max_lag, 0),
            "streams": panel.streams,
            "sparse": int(((present > 0) & (present < query.least_values)).sum()),
        }

    def _check_settings(self, bar: float, step: Length | None) -> None:
        if bool(self.columns) == bool(self.stream) or (self.columns and self.value):
            raise InputError(
                "name the columns that are streams, or else those of the stream and the value"
            )
        if len(self.columns) == 1:
            raise InputError(
                f'a correlation needs two columns or more, not only "{self.columns[0]}"'
            )
        if self._is_stepped and not self.time:
            raise InputError(
                "streams are set side by side by their times, so name the column of times"
            )
        if "slide" in self._lengths and "window" not in self._lengths:
            raise InputError("a slide needs a window")
        if (step is None or span("step", step).unit != MONTHS) and any(
            each.unit == MONTHS for each in self._lengths.values()
        ):
            raise InputError("months differ in length, so give days, like 30d, or a step of 1mo")
        if not 0 < bar <= 1:
            raise InputError(f"the least correlation is above 0 and at most 1, not {bar!r}")

    def _set_step(self, step: Length | None) -> None:
        self._grid = series.steps_of(step, self.zone) if step else None
        steps = {
            name: series.in_steps(f"a {name.removeprefix('max_')}", each, self.interval)
            for name, each in self._lengths.items()
        }
        self.window, self.max_lag = steps.get("window", 0), steps.get("max_lag", 0)
        self.slide = steps.get("slide", self.window)
        if self.window and not 3 <= self.window <= MOST_CELLS // 2:
            of = f" of {self.interval}" * bool(step)
            raise InputError(
                f"a window has from 3 to {MOST_CELLS // 2:,} steps, not {self.window:,}{of}"
            )
        if self.slide > self.window or self.max_lag > 10_000:
            raise InputError("a slide is at most the window, and a lag at most 10,000 steps")
        self._panel.history = self.window + self.max_lag + 1
        beat = self._lengths.get("slide") or self._lengths.get("window")
        if self._grid and beat and beat.unit == WEEKS:
            self._phase = self._grid.pane(Grid(beat, None, self.zone).starts(np.zeros(1))[0])

    def _advance(self, batch: pa.RecordBatch) -> pa.Table:
        labels = rows = self.record_numbers(batch)
        names = self.columns or items.names(self.value)
        values, missing = series.read_values(batch, names, rows)
        if self.time:
            labels = record_times(batch, self.time, self.zone)
        self.missing += missing
        if not self._is_stepped:
            self._fit(len(self.columns))
            added = self._panel.add_columns(values, labels)
            made = [rows for _ in added for rows in self._due(self._panel.end)]
        else:
            if self.stream:
                points = [self._number(items.select(batch, self.stream)), labels, values[0], rows]
            else:
                width = len(self.columns)
                streams = np.tile(np.arange(width), len(batch))
                points = [streams, labels.repeat(width), values.T.ravel(), rows.repeat(width)]
            made = list(
                self._add(*(each[~np.isnan(points[2])] if missing else each for each in points))
            )
            self._forget_silent_streams()
        return self._joined(made)

    def _number(self, names: pa.RecordBatch) -> Array:
        self._family = items.agreed(self._family, items.families(names))
        streams = self._keys.number(names.columns)
        if len(self._keys) > MOST_STREAMS:
            raise InputError(f"more than {MOST_STREAMS:,} streams at once")
        return streams

    def _add(self, streams: Array, times: Array, values: Array, rows: Array) -> Iterator[Any]:
        if not self._grid:
            held = len(self._held[0])
            streams, times, values = self._held = [
                np.concatenate(both)
                for both in zip(self._held, (streams, times, values), strict=True)
            ]
            rows = np.append(np.zeros(held, np.int64), rows)
            enough = np.arange(1, len(times) + 1) >= np.clip(
                8 * np.maximum.accumulate(streams + 1), 64, 1 << 22
            )
            if not enough.any():
                return
            self._learn_step(int(enough.argmax()) + 1)
        if not len(times):
            return
        assert self._grid
        panel, labels = self._panel, self._grid.panes(times)
        last = int(panel.labels[panel.used - 1] if panel.used else labels[0])
        late = series.count_late(labels, last, self.time, rows)
        streams, labels, values = streams[late:], labels[late:], values[late:]
        self.late += late
        if not panel.used:
            self._start = self._done = last if self._is_by_calendar else 0
        leaps = self._shortened(np.diff(labels, prepend=last))
        positions = np.cumsum(leaps) + (panel.end - 1 if panel.used else self._start)
        self._fit(len(self._keys) or len(self.columns))
        streams, values = streams.astype(np.int64, copy=False), buffers.frozen(values)
        for is_open in panel.add_points(streams, positions, labels, values, self.counts_events):
            yield from self._due(panel.end - is_open)

    def _learn_step(self, count: int) -> None:
        streams, times = self._held[0][:count], self._held[1][:count]
        order = np.lexsort((times, streams))
        gaps = np.diff(times[order])[np.diff(streams[order]) == 0]
        lengths = [each.usual_size for each in self._lengths.values() if each.unit != RECORDS]
        self._set_step(series.fitting_step(gaps[gaps > 0], lengths))
        self._held = [each[:0].copy() for each in self._held]

    def _shortened(self, leaps: Array) -> Array:
        """Steps in which no stream has a value are passed over, unless they tell something."""
        if not (self._is_by_calendar or self.counts_events):
            return np.minimum(leaps, 1)
        if not self.window:
            return np.minimum(leaps, self.max_lag + _LONGEST_SILENCE)
        longest = self._panel.history + self.slide
        if leaps.max(initial=0) <= longest:
            return leaps
        return np.where(leaps > longest, longest + (leaps - longest) % self.slide, leaps)

    def _fit(self, streams: int) -> None:
        if not self.window:
            self._panel.history = CELLS_WITHOUT_WINDOW // max(streams, 2) + self.max_lag

    def _forget_silent_streams(self) -> None:
        """Those without a value in the history, once they are half of all."""
        panel = self._panel
        if self.stream and self.window and panel.streams > 2 * max(self._checked_streams, 64):
            recent = panel.cells[:, max(panel.used - panel.history, 0) : panel.used]
            heard = np.flatnonzero(~np.isnan(recent).all(axis=1))
            names, self._keys = self._keys.values.take(heard), Keys(self.parameters["seed"])
            self._keys.number(names)
            panel.keep_streams(heard)
            self._checked_streams, self._ranks = len(heard), self._ranks[:0]

    def _due(self, closed: int) -> Iterable[pa.RecordBatch]:
        """The pairs of the windows that end by this position."""
        if not self.window:
            return ()
        after = max(self._done + 1, max(self._start, self._panel.first) + self.window)
        ends = np.arange(
            after + (self._phase + self.window - after) % self.slide, closed + 1, self.slide
        )
        if not len(ends):
            return ()
        self._done = int(ends[-1])
        return self._pairs(ends - self._panel.first, self._query(self.window, self.max_lag))

    def _ended(self) -> tuple["Correlations", list[pa.RecordBatch]]:
        """This summary with its step settled, and the rows that settling it has given."""
        if not len(self._held[0]):
            return self, []
        ended = self.copy()
        held = ended._held
        ended._learn_step(len(held[0]))
        return ended, list(ended._add(held[0], held[1], held[2], np.zeros_like(held[0])))

    def _latest_query(self) -> Query:
        steps = min(self._panel.used, self._panel.history)
        lag = self.max_lag if self.window else min(self.max_lag, steps // 2)
        return self._query(min(self.window, steps) or steps - lag, lag)

    def _latest(self) -> Iterable[pa.RecordBatch]:
        query = self._latest_query()
        if query.window < 3:
            return ()
        return self._pairs(np.array([self._panel.used]), query)

    def _query(self, window: int, max_lag: int) -> Query:
        least = min(window // 2, 8) if self.counts_events else (window + 1) // 2
        bar, negative = float(self.parameters["min_correlation"]), bool(self.parameters["negative"])
        return Query(
            window, max_lag, bar, negative, max(least, 3), self.counts_events, not self._is_stepped
        )

    def _pairs(self, ends: Array, query: Query) -> Iterator[pa.RecordBatch]:
        if len(self._ranks) != len(self._keys) and self.stream:
            order = items.ascending(self._keys.values.columns())
            self._ranks, self._ranked = np.argsort(order), self._names().take(order)
        for pairs in find_pairs(
            self._panel.cells, self._ranks, ends, query, self.parameters["seed"]
        ):
            yield self._rows(pairs, self._ranked, query.window)

    def _joined(self, parts: Iterable[pa.RecordBatch]) -> pa.Table:
        return joined_rows(list(parts) or [self._rows(Pairs.of(0), self._names(), 0)])

    def _rows(self, pairs: Pairs, names: pa.Array, window: int) -> pa.RecordBatch:
        columns = {}
        if "window" in self._lengths:
            is_one = len(pairs.ends) and pairs.ends[0] == pairs.ends[-1]
            edges = self._edges(pairs.ends[:1] if is_one else pairs.ends, window)
            edges = [pa.repeat(edge[0], len(pairs.ends)) if is_one else edge for edge in edges]
            columns = dict(zip(("window_start", "window_end"), edges, strict=True))
        columns |= {"left": names.take(pairs.left), "right": names.take(pairs.right)}
        return pa.record_batch(columns | {"lag": pairs.lags, "correlation": pairs.correlations})

    def _edges(self, ends: Array, window: int) -> list[pa.Array]:
        firsts, lasts = (self._panel.labels[ends - back] for back in (window, 1))
        firsts = lasts + 1 - window if self._is_by_calendar else firsts
        if not self.time:
            return [pa.array(firsts), pa.array(lasts + 1)]
        return [
            series.instants(each, self._grid, self.zone, past)
            for past, each in enumerate((firsts, lasts))
        ]

    def _names(self) -> pa.Array:
        if self.columns:
            return self._ranked
        columns = self._keys.values.columns() or [pa.nulls(0)]
        if len(columns) == 1:
            return columns[0]
        texts = [column.cast(pa.string()) for column in columns]
        return pc.binary_join_element_wise(*texts, ",", null_handling="replace")

    def _contents(self) -> dict[str, Any]:
        names = self._keys.values.columns()
        return {
            "names": pa.record_batch(names, self.stream) if names else None,
            "step": self.interval and str(self.interval),
            "held": self._held,
            "panel": self._panel.to_state(),
            "start": self._start,
            "done": self._done,
            "missing": self.missing,
            "late": self.late,
        }

    def _restore_contents(self, state: dict[str, Any]) -> None:
        if state["names"] is not None:
            self._number(items.select(state["names"], self.stream))
        if state["step"] and self._is_stepped:
            self._set_step(state["step"])
        known, panel = len(self._keys) or len(self.columns), self._panel
        streams, times, values = state["held"]
        self._held = [
            checked(streams, np.int64, len(streams), 0, known - 1),
            checked(times, np.int64, len(streams)),
            checked(values, np.float64, len(streams), -1e200, 1e200),
        ]
        self._fit(known)
        panel.restore(state["panel"])
        counts = (int(state[name]) for name in ("start", "done", "missing", "late"))
        self._start, self._done, self.missing, self.late = counts
        require(panel.streams <= known and not (len(streams) and self._grid), "streams are missing")


def needs_time(window: Any, slide: Any, max_lag: Any, step: Any = None) -> bool:
    return bool(step) or any(
        each.unit != RECORDS for each in _lengths(window, slide, max_lag).values()
    )


def _lengths(window: Any, slide: Any, max_lag: Any) -> dict[str, Span]:
    given = {"window": window, "slide": slide, "max_lag": None if str(max_lag) == "0" else max_lag}
    return {name: span(name, each) for name, each in given.items() if each is not None}
