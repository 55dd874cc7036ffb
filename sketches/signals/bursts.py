"""Bursts of any length in a series of values, or in the times of events."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.ordered import OrderedSummary
from motherlode.sketches.signals import elastic, series, thresholds
from motherlode.sketches.signals.elastic import BLOCK, BURST, Scratch, Watch
from motherlode.sketches.signals.sizes import sizes_and_step
from motherlode.sketches.signals.thresholds import Thresholds
from motherlode.sketches.times import record_times, time_zone
from motherlode.sketches.windows.spans import Length

LARGEST_SIZE, LONGEST_PREFIX = 1 << 20, 1 << 24
STRONGEST = 100  # bursts that a summary remembers
_NO_ROWS: dict[Any, pa.RecordBatch] = {}  # by what decides their types; most keys give none
_BYTES = np.dtype(f"V{BURST.itemsize}")  # NumPy copies records field by field, and these whole
_CHUNK = 1 << 16  # points searched at once


class Bursts(OrderedSummary):
    """Finds exactly the windows, of the given sizes, whose total reaches their size's threshold,
    and joins those that overlap into one burst.

    `advance` gives a burst once no later window can overlap it, and `finish` the rest. `start` and
    `end` span it; the other columns describe its strongest window. `result` has the strongest yet.

    >>> bursts = Bursts("hits", sizes=[1, 3], threshold=[50, 30])
    >>> _ = bursts.update({"hits": [2, 1, 12, 14, 11, 0, 2, 1]})
    >>> bursts.result().select(["start", "end", "size", "total"]).to_pylist()
    [{'start': 2, 'end': 4, 'size': 3, 'total': 37.0}]

    Args:
        value: the numeric column. Without one, the records of each step are counted.
        sizes: numbers of points or steps, ranges like `1-250`, or times like `5m`. By default the
            powers of two up to 64, or up to 1024 for counts.
        time: the column of times. Without one, `start` and `end` are record numbers.
        step: a time, over which values are summed into one point. By default what divides the
            sizes if they are times, a second for counts, and else each record is a point.
        threshold: one for each size, or one for all. Without it, thresholds are learnt from the
            first `train` points, and again each time the series has doubled.
        sigmas: how many standard deviations above the usual total a learnt threshold lies.
        alarms: give each window that reaches its threshold, at once and not joined.
    """

    def __init__(
        self,
        value: str | None = None,
        sizes: Length | Iterable[Length] | None = None,
        *,
        time: str | None = None,
        step: Length | None = None,
        threshold: float | Sequence[float] | None = None,
        sigmas: float = 8,
        train: int | None = None,
        alarms: bool = False,
        timezone: str | None = None,
    ) -> None:
        spans, step = sizes_and_step(value, sizes, step)
        if step and not time:
            why = (
                "sizes and steps of time need"
                if value
                else "name a column of values, or to count events"
            )
            raise InputError(f"{why} the column of times")
        self.value, self.time, self.zone = value, time, time_zone(timezone or "UTC")
        self._grid = series.steps_of(step, timezone) if step else None
        self.interval = self._grid.window if self._grid else None
        counts = [series.in_steps("a size", each, self.interval) for each in spans]
        self.sizes, firsts = np.unique(counts, return_index=True)
        self.train = train or max(1000, 8 * int(self.sizes[-1]))
        _check_settings(self.sizes, self.train, sigmas)
        bars = None if threshold is None else _bars(threshold, len(counts))[firsts]
        super().__init__(
            value=value,
            sizes=self.sizes.tolist(),
            time=time,
            step=self.interval and str(self.interval),
            threshold=None if bars is None else bars.tolist(),
            sigmas=sigmas,
            train=self.train,
            alarms=alarms,
            timezone=self.zone,
        )
        self._watch = Watch.of(self.sizes, joins=not alarms, learns=bars is None)
        self._known = None if bars is None else thresholds.given(bars)
        self.missing = self.late = self._searched = 0
        # The points from a reach before the segment under way; at first that is padding.
        self._values, self._labels = _padding(self._watch.reach)
        # The steps with records that are no points yet: the one under way, and those of a prefix.
        self._steps: Array = np.zeros(0, np.int64)
        self._totals: Array = np.zeros(0)
        self._open, self._strongest = np.zeros(0, BURST), np.zeros(0, BURST)

    def empty(self) -> Self:
        """Of one that is blank, as for each new key, without working out the settings again."""
        if self.records:
            return super().empty()
        twin = self._twin()
        twin.covers = ()
        return twin

    @property
    def reads(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.value, self.time])))

    @property
    def omissions(self) -> Counter[str]:
        return +Counter({series.NO_VALUE: self.missing, series.LATE: self.late})

    @property
    def points(self) -> int:
        return self._origin + len(self._values) + self._spanned() + bool(len(self._steps))

    def _spanned(self) -> int:
        """How many points lie before the last of the steps."""
        return int(np.minimum(np.diff(self._steps), 2 * self.sizes[-1] + 1).sum())

    @property
    def _origin(self) -> int:
        """The position of the first point that is kept."""
        return self._searched // self._watch.segment * self._watch.segment - self._watch.reach

    def thresholds(self) -> pa.Table:
        """Those in force; null for a size of which too little was seen."""
        bars = self._ended()[0]._known.bars
        return pa.table({"size": self.sizes, "threshold": pa.array(bars, mask=np.isinf(bars))})

    def finish(self) -> pa.RecordBatch:
        return self._rows(self._open if self._has_too_few() else self._ended()[1])

    def result(self) -> pa.Table:
        return pa.table(
            self._rows(self._open if self._has_too_few() else self._ended()[0]._strongest)
        )

    def _has_too_few(self) -> bool:
        """Events, for any learnt threshold. Most keys of a log are so."""
        return not self.value and self._watch.learns and self.records < self.parameters["sigmas"]

    def _ended(self) -> tuple[Any, Array]:
        """A copy whose series has ended, and the bursts that this has closed."""
        ended = self._twin()
        found = [ended._add(*points) for points in ended._closed_steps()]
        found.append(ended._add(ended._totals, ended._steps))
        ended._known = ended._known or ended._from_prefix()
        found += [ended._search(), ended._close(len(ended._open))]
        return ended, _joined(found)

    def _twin(self) -> Self:
        """A copy, many times quicker than through bytes. Only kernels change arrays in place."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _open=self._open.copy())
        twin._known = self._known and Thresholds(*map(np.copy, self._known))
        return twin

    def _advance(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        labels = rows = self.record_numbers(batch)
        (values,), missing = series.read_values(batch, items.names(self.value), rows)
        if self.time:
            labels = record_times(batch, self.time, self.zone)
        if missing:
            self.missing += missing
            values, labels, rows = (each[~np.isnan(values)] for each in (values, labels, rows))
        if self._grid and len(labels):
            labels = self._grid.panes(labels)
            last = self._steps[-1] if len(self._steps) else labels[0]
            late = series.count_late(labels, last, self.time, rows)
            values, labels, self.late = values[late:], labels[late:], self.late + late
        found = [self._add(*points) for points in self._points(values, labels)]
        return self._rows(_joined(found or [self._open[:0]]))

    def _points(self, values: Array, labels: Array) -> Iterator[tuple[Array, Array]]:
        if not self._grid:
            for start in range(0, len(labels), _CHUNK):
                yield values[start : start + _CHUNK], labels[start : start + _CHUNK]
        elif len(labels):
            labels, values = np.append(self._steps, labels), np.append(self._totals, values)
            is_new = np.append(True, labels[1:] > labels[:-1])
            self._steps, self._totals = labels[is_new], np.bincount(np.cumsum(is_new) - 1, values)
            if self._known or self._spanned() >= self.train:
                yield from self._closed_steps()

    def _closed_steps(self) -> Iterator[tuple[Array, Array]]:
        steps, totals = self._steps, self._totals
        self._steps, self._totals = steps[-1:].copy(), totals[-1:].copy()
        return _with_silences(steps, totals, int(self.sizes[-1]))

    def _add(self, values: Array, labels: Array) -> Array:
        """The bursts that the next points close."""
        self._values = np.concatenate([self._values, values])
        self._labels = np.concatenate([self._labels, labels])
        if not self._known and len(self._values) - self._watch.reach >= self.train:
            self._known = self._from_prefix()
        return self._search() if self._known else self._open[:0]

    def _from_prefix(self) -> Thresholds:
        prefix = self._values[self._watch.reach :][: self.train]
        return thresholds.from_prefix(prefix, self.sizes, self.parameters["sigmas"], not self.value)

    def _search(self) -> Array:
        watch, origin, found = self._watch, self._origin, len(self._open)
        bursts, scratch = self._open, Scratch.of(watch)
        while self._searched < origin + len(self._values):
            assert self._known
            lesson = self.train << max((self._searched // self.train).bit_length(), 1)
            points = (each[: lesson - origin] for each in (self._values, self._labels))
            room = found + BLOCK * (1 if watch.joins else len(self.sizes))
            if len(bursts) < room:
                bursts = buffers.resized(bursts.view(_BYTES), 4 * room, found).view(BURST)
            self._searched, found = elastic.search(
                watch, self._known, scratch, *points, origin, self._searched, bursts, found
            )
            if watch.learns and self._searched == lesson:
                settings = self.sizes, self.parameters["sigmas"], not self.value
                self._known = thresholds.relearnt(self._known, *settings)
        self._values = self._values[self._origin - origin :].copy()
        self._labels = self._labels[self._origin - origin :].copy()
        self._open = bursts[:found]
        if not watch.joins:
            self._open = self._open.take(np.argsort(self._open["last"], kind="stable"))
            return self._close(found)
        return self._close(np.searchsorted(self._open["last"], self._searched + 1 - self.sizes[-1]))

    def _close(self, count: Any) -> Array:
        closed, self._open = self._open[:count], self._open[count:].copy()
        if count:
            least = np.sort(closed["strength"])[-STRONGEST:][0]
            both = np.concatenate([self._strongest, closed[closed["strength"] >= least]])
            self._strongest = both[np.argsort(-both["strength"], kind="stable")[:STRONGEST]]
        return closed

    def _rows(self, bursts: Array) -> pa.RecordBatch:
        if len(bursts):
            return self._table(bursts)
        if (kind := (bool(self.time), self.interval, self.zone, self._watch.joins)) not in _NO_ROWS:
            _NO_ROWS[kind] = self._table(bursts)
        return _NO_ROWS[kind]

    def _table(self, bursts: Array) -> pa.RecordBatch:
        def column(name: str) -> Any:
            if self.time and name.endswith(("start", "end")):
                return series.instants(bursts[name], self._grid, self.zone, name.endswith("end"))
            return bursts[name].copy()

        names = ["start", "end", "size", "total", "threshold", "strength"]
        names += ["peak_start", "peak_end", "alarms"] * self._watch.joins
        return pa.record_batch({name: column(name) for name in names})

    def _contents(self) -> dict[str, Any]:
        return {
            "searched": self._searched,
            "missing": self.missing,
            "late": self.late,
            "values": self._values[max(-self._origin, 0) :],
            "labels": self._labels[max(-self._origin, 0) :],
            "steps": self._steps,
            "totals": self._totals,
            "learnt": np.concatenate(self._known) if self._known and self._watch.learns else None,
            "open": [self._open[name] for name in BURST.names or ()],
            "strongest": [self._strongest[name] for name in BURST.names or ()],
        }

    def _restore_contents(self, state: dict[str, Any]) -> None:
        self._searched, self.missing, self.late = (
            int(state[n]) for n in ("searched", "missing", "late")
        )
        require(0 <= self._searched < 2**60, "a bad position")
        values, labels = _stored_points(state["values"], state["labels"])
        padding = _padding(max(-self._origin, 0))
        self._values, self._labels = np.append(padding[0], values), np.append(padding[1], labels)
        self._totals, self._steps = _stored_points(state["totals"], state["steps"])
        require((np.diff(self._steps) > 0).all(), "steps are out of order")
        if state["learnt"] is not None:
            learnt = checked(state["learnt"], np.float64, len(Thresholds._fields) * len(self.sizes))
            self._known = Thresholds(*learnt.reshape(-1, len(self.sizes)))
        waiting = self._origin + len(self._values) - self._searched
        require(0 <= waiting < self.train, "points are missing")
        self._open, self._strongest = _stored(state["open"]), _stored(state["strongest"])


def _joined(parts: list[Array]) -> Array:
    return np.concatenate([part.view(_BYTES) for part in parts]).view(BURST)


@functools.lru_cache(16)
def _padding(length: int) -> tuple[Array, Array]:
    return np.zeros(length), np.zeros(length, np.int64)


def _stored_points(values: Array, labels: Array) -> tuple[Array, Array]:
    return checked(values, np.float64, len(labels), -1e200, 1e200), checked(
        labels, np.int64, len(values), -(2**60), 2**60
    )


def _stored(fields: list[Array]) -> Array:
    bursts = np.zeros(len(fields[0]), BURST)
    for name, field in zip(BURST.names or (), fields, strict=True):
        bursts[name] = checked(field, BURST[name], len(bursts))
    return bursts


def _with_silences(steps: Array, totals: Array, largest: int) -> Iterator[tuple[Array, Array]]:
    """The totals and numbers of all steps up to the last, with zeros between. No window sees both
    ends of a long silence, so its middle is left out."""
    lengths = np.minimum(np.diff(steps), 2 * largest + 1)
    ends, done = np.cumsum(lengths), 0
    while done < len(lengths):
        stop = max(done + 1, int(np.searchsorted(ends, ends[done] + _CHUNK)))
        own = lengths[done:stop]
        starts = np.cumsum(own) - own
        values, labels = np.zeros(own.sum()), np.ones(own.sum(), np.int64)
        values[starts], labels[0] = totals[done:stop], steps[done]
        skipped = np.diff(steps[done : stop + 1]) - own
        labels[starts[skipped > 0] + largest + 1] += skipped[skipped > 0]
        yield values, np.cumsum(labels)
        done = stop


def _check_settings(sizes: Array, train: int, sigmas: float) -> None:
    if sizes[-1] > LARGEST_SIZE:
        raise InputError(f"a size has at most {LARGEST_SIZE:,} points; give a longer step")
    if not (isinstance(train, int) and 4 * sizes[-1] <= train <= LONGEST_PREFIX):
        raise InputError(
            f"train is from {4 * sizes[-1]:,} points, four times the largest size, to {LONGEST_PREFIX:,}"
        )
    if not 0 < sigmas < math.inf:
        raise InputError(f"sigmas is a number above 0, not {sigmas!r}")


def _bars(threshold: float | Sequence[float], sizes: int) -> Array:
    bars = np.array(threshold, float).ravel()
    if len(bars) not in (1, sizes) or not ((bars > 0) & (bars < np.inf)).all():
        raise InputError(f"give one threshold above 0, or one for each of the {sizes:,} sizes")
    return np.resize(bars, sizes)
