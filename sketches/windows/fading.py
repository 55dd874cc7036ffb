"""Forgetting by half-life, around any summary that decays.

This is forward decay (Cormode, Shkapenyuk, Srivastava and Xu, 2009) with the latest time as its
landmark. A record's weight depends only on its time, so order does not matter and summaries merge.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.kernel import Array
from motherlode.sketches.ordered import joined_rows, one_batch
from motherlode.sketches.summary import Summary
from motherlode.sketches.times import DAY, NEVER, tomorrow
from motherlode.sketches.windows.grid import span
from motherlode.sketches.windows.spans import Length
from motherlode.sketches.windows.timed import Timed

MOST_STRAYS, MOST_FUTURE = 16, 10_000


class Fading(Timed):
    """A summary in which a record counts for half as much with each half-life of its age.

    Age is measured from the latest record. A few stray records, which lie over a day and ten
    half-lives past all the others, are held back until more follow: else they would erase the rest.

    >>> from motherlode.sketches import FrequentItems
    >>> recent = Fading(FrequentItems(top=2, item="path"), "1h", time="at")
    >>> _ = recent.update({"at": ["2024-04-19 08:00", "2024-04-19 10:00"], "path": ["/a", "/b"]})
    >>> recent.result().select(["path", "estimate"]).to_pydict()
    {'path': ['/b', '/a'], 'estimate': [1.0, 0.25]}

    Args:
        summary: what to keep. Only its kind and parameters count.
        half_life: a time like `1h`, a `timedelta`, or a number of records.
        time: the column of event times. A half-life of records needs none.
        timezone: that of times without an offset.
    """

    def __init__(
        self,
        summary: Summary | str,
        half_life: Length,
        *,
        time: str | None = None,
        timezone: str | None = None,
    ) -> None:
        half_life = span("half-life", half_life)
        super().__init__(summary, half_life, time, timezone, half_life=str(half_life))
        self._summary = self.blank.empty()
        self._summary.scale(1.0)  # refuses if it cannot decay
        self._half_life, self._now, self._records = half_life.usual_size, NEVER, 0
        self._gap = 2**62 if self.counts_records else max(10 * self._half_life, DAY)
        self._held, self._held_times = pa.record_batch({}), np.zeros(0, np.int64)

    @property
    def records(self) -> int:
        return self._records

    @property
    def omissions(self) -> Counter[str]:
        return self.current().omissions

    def result(self) -> pa.Table:
        return self.current().result()

    def current(self) -> Any:
        """The wrapped summary as of the latest record that is no stray. It must not be changed."""
        is_timely = ~self._are_strays()
        if not is_timely.any():
            return self._summary
        settled = self.copy()
        settled._weigh(self._held.filter(is_timely), self._held_times[is_timely])
        return settled._summary

    def strays(self) -> tuple[pa.RecordBatch, Array]:
        """The records that are held back, and their times."""
        is_stray = self._are_strays()
        return self._held.filter(is_stray), self._held_times[is_stray]

    def rolled_up(self, by: str | Sequence[str] | None) -> Self:
        """The same over fewer key columns, or none."""
        coarser = type(self)(**{**self.parameters, "summary": self.blank.rolled_up(by)})
        coarser._restore(self._state() | {"summary": self._summary.rolled_up(by)._state()})
        coarser.covers = self.covers
        return coarser

    def _are_strays(self) -> Array:
        """Those past the first wide gap that has ten times as many records before it as after; or
        as many, if they are dated in the future."""
        times = np.sort(self._held_times)
        after, is_future = np.arange(len(times), 0, -1), times > tomorrow()
        outweighed = np.where(is_future, 2 * after, 11 * (after - is_future.sum())) <= self._records
        is_past_gap = (np.diff(times, prepend=self._now) > self._gap) & outweighed
        return self._held_times >= times[is_past_gap].min(initial=2**62)

    def _add(self, batch: pa.RecordBatch, times: Array) -> None:
        self._take(items.select(batch, self.blank.reads or batch.schema.names), times)
        self._records += len(batch)

    def _take(self, batch: pa.RecordBatch, times: Array) -> None:
        """Hold the records that may still turn out to be strays, and weigh the others."""
        every = np.append(self._held_times, times) if len(self._held_times) else times
        bar = self._now + self._gap
        if every.max(initial=bar) > bar:
            past = every[every <= tomorrow()]
            usual = past if len(every) - len(past) <= MOST_FUTURE else every
            if len(usual) > MOST_STRAYS:
                bar = max(bar, np.partition(usual, -MOST_STRAYS - 1)[-MOST_STRAYS - 1] + self._gap)
        if every.max(initial=bar) <= bar and not len(self._held_times):
            self._weigh(batch, times)
            return
        self._weigh(batch.filter(times <= bar), times[times <= bar])
        if (is_due := self._held_times <= bar).any():
            self._weigh(self._held.filter(is_due), self._held_times[is_due])
        ahead = pa.record_batch(
            items.copies(batch.columns, np.flatnonzero(times > bar)), batch.schema.names
        )
        self._held = one_batch(joined_rows([self._held.filter(~is_due), ahead]))
        self._held_times = every[every > bar]

    def _weigh(self, batch: pa.RecordBatch, times: Array) -> None:
        self._move_to(int(times.max(initial=self._now)))
        self._summary.add_weighed(batch, np.exp2((times - self._now) / self._half_life))

    def _move_to(self, now: int) -> None:
        if now > self._now:
            self._summary.scale(2.0 ** ((self._now - now) / self._half_life))
            self._now = now

    def _merge(self, other: Self) -> None:
        if other._now < self._now:
            other = other.copy()
            other._move_to(self._now)
        self._move_to(other._now)
        self._summary.merge(other._summary)
        self._records += other._records
        if len(other._held_times):
            self._take(other._held, other._held_times)

    def _state(self) -> dict[str, Any]:
        state = {"summary": self._summary._state(), "now": self._now, "records": self._records}
        return state | (
            {"held": self._held, "times": self._held_times} if len(self._held_times) else {}
        )

    def _restore(self, state: dict[str, Any]) -> None:
        self._summary._restore(state["summary"])
        self._now, self._records = int(state["now"]), int(state["records"])
        require(NEVER <= self._now < 2**62 and self._records >= 0, "a time is out of range")
        if "held" in state:
            self._held = state["held"]
            self._held_times = checked(state["times"], np.int64, len(self._held), NEVER, 2**62)
