"""A summary that depends on order, run over records as they arrive."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers
from motherlode.sketches.ordered import joined_rows, one_batch, with_numbers
from motherlode.sketches.times import NEVER, RECORD_TIME, SECOND
from motherlode.sketches.windows.spans import Span
from motherlode.sketches.windows.watermark import Watermark
from motherlode.transforms.live.answer import FUTURE, LiveAnswer, Moment, Refused, without
from motherlode.transforms.scan import for_summary, with_instants
from motherlode.transforms.sorting import due_and_held


class LiveScan(LiveAnswer):
    """In order of arrival; or by a time column, for which a record waits out the lateness."""

    adds_rows = True

    def __init__(self, summary: Any, time: str | None, lateness: Span, goes_on: bool) -> None:
        """If a later run `goes_on`, what waits at the end is left to it."""
        super().__init__(summary)
        self._time, self._goes_on, self.watermark = time, goes_on, Watermark(lateness.usual_size)
        self._too_late = f"the record came after later ones had waited {lateness} for it"
        self._held: list[pa.RecordBatch] = []
        self._made: list[pa.Table] = []
        self._taken, self._scanned = summary.records, NEVER  # how many; up to what time
        self._earliest = -NEVER  # of those held

    def take(
        self, batch: pa.RecordBatch, source: str, behind: Collection[str]
    ) -> Sequence[Refused]:
        refused = []
        if self._time:
            times = buffers.values(batch[RECORD_TIME], np.int64)
            future = self.watermark.judge(times, source, behind).future
            refused = [
                Refused(np.flatnonzero(times < self._scanned), self._too_late),
                Refused(future, FUTURE),
            ]
        numbered = without(with_numbers(batch, self._taken), refused)
        self._taken += len(batch)
        if not self._time:
            self._made.append(self.summary.advance(numbered))
        elif len(numbered):
            self._hold(numbered)
        return refused

    def due(self, moment: Moment) -> pa.Table | None:
        watermark, is_end = self.watermark, moment.is_last and not self._goes_on
        watermark.advance(moment.behind)
        until = watermark.now - watermark.lateness + int(moment.quiet * SECOND)
        if self._held and (is_end or until >= self._earliest):
            self._scan(-NEVER if is_end else until)
        made, self._made = [*self._made, *([self.summary.finish()] if is_end else [])], []
        return joined_rows(made) or None

    def to_state(self) -> dict[str, Any]:
        held = [one_batch(joined_rows(self._held))] if self._held else []
        return {
            "watermark": self.watermark.to_state(),
            "taken": self._taken,
            "scanned": self._scanned,
            "held": held,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.watermark.restore(state["watermark"])
        self._taken, self._scanned = int(state["taken"]), int(state["scanned"])
        for batch in state["held"]:
            self._hold(batch)

    def _hold(self, batch: pa.RecordBatch) -> None:
        self._held.append(batch)
        self._earliest = min(
            self._earliest, int(buffers.values(batch[RECORD_TIME], np.int64).min())
        )

    def _scan(self, until: int) -> None:
        due, held = due_and_held(one_batch(joined_rows(self._held)), RECORD_TIME, until)
        self._held, self._earliest = [], -NEVER
        if len(held):
            self._hold(held)
        self._scanned = due[RECORD_TIME][-1].value
        timed = with_instants(due, self._time or "")
        self._made.append(self.summary.advance(for_summary(timed, self.summary, self._time)))
