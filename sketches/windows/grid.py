"""Where windows start and end. A pane is the longest stretch that no window's edge cuts."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import U64, Array, kernel
from motherlode.sketches.times import DAY, EARLIEST, HOUR, INSTANT, LATEST, SECOND, time_zone
from motherlode.sketches.windows.spans import MICROSECONDS, MONTHS, RECORDS, WEEKS, Length, Span

MOST_PANES = 100_000  # in one window
_MONDAY = 4 * DAY
_WINTER_AND_SUMMER = pa.array([18_262 * DAY, 18_444 * DAY], INSTANT)


def span(name: str, value: Length) -> Span:
    try:
        return Span.parse(value)
    except ValueError as error:
        raise InputError(f"the {name} is {error}, not {value!r}") from None


class Grid:
    """Panes are numbered from 1970, or from the first record, and a window by its first pane.

    Panes of up to an hour are all equally long. Longer ones follow the zone's clocks, so a day
    runs from midnight to midnight. Weeks start on Monday.
    """

    def __init__(self, window: Length, slide: Length | None, timezone: str | None) -> None:
        self.window, self.slide = span("window", window), span("slide", slide or window)
        self.zone = time_zone(timezone or "UTC")
        units = {self.window.unit, self.slide.unit}
        if len(units) > 1 and units != {WEEKS, MICROSECONDS}:
            raise InputError(
                f"a window of {self.window} cannot slide by {self.slide}: give both in records, "
                "in months, or in weeks and less"
            )
        self.counts_records, self._has_months = RECORDS in units, MONTHS in units
        whole, step = (
            each.amount if self._has_months else each.usual_size
            for each in (self.window, self.slide)
        )
        if step > whole:
            raise InputError(
                f"a slide of {self.slide} would leave gaps between windows of {self.window}"
            )
        self._size = math.gcd(whole, step)
        self.length, self.step = whole // self._size, step // self._size  # in panes
        if self.length > MOST_PANES:
            raise InputError(
                f"a window of {self.window} that slides by {self.slide} has {self.length:,} panes, and "
                f"the most is {MOST_PANES:,}; give a longer slide that divides the window"
            )
        is_local = "/" in self.zone and self._size > HOUR and not self.counts_records
        self._is_even = not (self._has_months or is_local)
        self._origin = _MONDAY * (self.slide.unit == WEEKS)
        if self._is_even and not self.counts_records:
            self._origin -= int(self._standard_offset())

    def panes(self, times: Array) -> Array:
        """Of microseconds since 1970, or of record numbers."""
        wall = times if self._is_even else self._on_the_wall(times)
        if self._has_months:
            return wall.view("M8[us]").astype("M8[M]").view(np.int64) // self._size
        panes = (wall - self._origin) // self._size
        if not self._is_even and self._size % HOUR:  # an edge may lie in an hour that is repeated
            panes += times >= self.starts(panes + 1)
        return panes

    def starts(self, panes: Array) -> Array:
        times = np.asarray(panes, np.int64) * self._size + self._origin
        if self._has_months:
            times = times.view("M8[M]").astype("M8[us]").view(np.int64)
        if self._is_even:
            return times
        wall = pa.array(times, pa.timestamp("us"))
        instants = pc.assume_timezone(wall, self.zone, ambiguous="earliest", nonexistent="latest")
        return buffers.values(instants, np.int64)

    def pane(self, time: int) -> int:
        within = time if self.counts_records else min(max(time, EARLIEST), LATEST)
        return int(self.panes(np.array([within]))[0])

    def long_runs(self, times: Array, least: int) -> list[tuple[int, int, int]]:
        """(start, stop, pane) of each stretch of `least` records or more that share a pane."""
        if self._is_even:
            values, origin, size = times, self._origin, self._size
        elif (first := self.pane(int(times.min()))) == self.pane(int(times.max())):
            return [(0, len(times), first)] * (len(times) >= least)
        else:
            values, origin, size = self.panes(times), 0, 1
        runs = np.empty((len(times) // least + 1, 3), np.int64)
        return runs[: _find_runs(buffers.frozen(values), origin, size, least, runs)].tolist()

    def windows_over(self, panes: Array, reach: int) -> Array:
        """The windows, ascending, that have one of the ascending panes among their last `reach`."""
        if not len(panes):
            return panes
        firsts, lasts = (
            -((self.length - 1 - panes) // self.step),
            (panes + reach - self.length) // self.step,
        )
        firsts = np.maximum(
            firsts, np.append(0 if self.counts_records else firsts[0], lasts[:-1] + 1)
        )
        if self.counts_records:
            firsts = np.maximum(firsts, 0)
        counts = np.maximum(lasts - firsts + 1, 0)
        return (
            np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        ) * self.step

    def edges(self, windows: Array) -> list[pa.Array]:
        """`window_start` and `window_end`."""
        edges = [self.starts(windows + past) for past in (0, self.length)]
        if self.counts_records:
            return list(map(pa.array, edges))
        unit, per_unit = (
            ("us", 1) if self._size % SECOND and not self._has_months else ("s", SECOND)
        )
        return [pa.array(edge // per_unit, pa.timestamp(unit, self.zone)) for edge in edges]

    def _on_the_wall(self, times: Array) -> Array:
        local = pc.local_timestamp(pa.array(times, pa.timestamp("us", self.zone)))
        return buffers.values(local, np.int64)

    def _standard_offset(self) -> int:
        instants = buffers.values(_WINTER_AND_SUMMER, np.int64)
        return (self._on_the_wall(instants) - instants).min()


@kernel
def _find_runs(times: Array, origin: int, size: int, least: int, runs: Array) -> int:
    """A long run holds one of every `least`th record, so only those are looked at first."""
    count = done = 0
    while done + least <= len(times):
        start = stop = done + least - 1
        pane = (times[start] - origin) // size
        low = pane * size + origin
        while start > done and U64(times[start - 1] - low) < U64(size):
            start -= 1
        while stop + 64 <= len(times):  # a test of many at once vectorises
            outside = 0
            for time in times[stop : stop + 64]:
                outside += int(U64(time - low) >= U64(size))
            if outside:
                break
            stop += 64
        while stop < len(times) and U64(times[stop] - low) < U64(size):
            stop += 1
        runs[count, 0], runs[count, 1], runs[count, 2] = start, stop, pane
        count, done = count + (stop - start >= least), stop
    return count
