"""Windows that are written as they close, and again when late records revise them."""

import time
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers
from motherlode.sketches.kernel import Array
from motherlode.sketches.ordered import joined_rows
from motherlode.sketches.times import NEVER, SECOND
from motherlode.sketches.windows.spans import Span
from motherlode.sketches.windows.watermark import Watermark
from motherlode.sketches.windows.windowed import EDGES, Windowed
from motherlode.transforms.live.answer import FUTURE, REVISION, LiveAnswer, Moment, Refused, without

_PATIENCE = 5.0  # seconds of quiet, after which the present closes windows


class LiveWindows(LiveAnswer):
    """Only records make others late. Time that passes in quiet closes windows, and loses nothing."""

    adds_rows = True
    summary: Windowed

    def __init__(self, summary: Windowed, lateness: Span, keeps_all: bool = False) -> None:
        super().__init__(summary)
        self.watermark, self._keeps_all = Watermark(lateness.usual_size), keeps_all
        self._too_late = f"the record came over {lateness} after the end of its window"
        self._changed = set(summary.windows().tolist())  # since they were last written
        self._revisions = dict[int, int]()  # the next of each window that was written
        self._open = NEVER  # the first pane that still takes records

    def take(
        self, batch: pa.RecordBatch, source: str, behind: Collection[str]
    ) -> Sequence[Refused]:
        summary, grid, refused = self.summary, self.summary.grid, []
        times = summary.times(batch)
        if not grid.counts_records and len(batch):
            old, clocks, future = self.watermark.judge(times, source, behind)
            is_late = grid.starts(grid.panes(times[old]) + 1) + self.watermark.lateness <= clocks
            late = old[is_late]
            if grid.pane(int(times.min())) < self._open:  # an earlier run had less lateness
                late = np.union1d(late, np.flatnonzero(grid.panes(times) < self._open))
            refused = [Refused(late, self._too_late), Refused(future, FUTURE)]
            batch = without(batch, refused)
            times = times if len(batch) == len(times) else summary.times(batch)
        summary.update(batch)
        self._changed.update(grid.windows_over(self._panes_of(times), summary.reach).tolist())
        return refused

    def take_summary(self, partial: Any, newest: Any, source: str, behind: Collection[str]) -> Any:
        self.watermark.judge(newest, source, behind)
        expired = None
        if (partial.panes.numbers < self._open).any():
            expired = partial.only(lambda panes: panes < self._open)
            partial = partial.only(lambda panes: panes >= self._open, with_tally=True)
        self.summary.merge(partial)
        self._changed.update(
            self.summary.grid.windows_over(partial.panes.numbers, partial.reach).tolist()
        )
        return expired

    def due(self, moment: Moment) -> pa.Table | None:
        grid, watermark = self.summary.grid, self.watermark
        watermark.advance(moment.behind)
        unfinished = -NEVER if moment.is_last else grid.pane(self._closing_time(moment))
        windows = sorted(window for window in self._changed if window + grid.length <= unfinished)
        self._changed.difference_update(windows)
        rows = self._revised(np.array(windows, np.int64)) if windows else None
        if grid.counts_records:
            self._expire(grid.pane(self.summary.records))
        elif watermark.now > NEVER and watermark.is_settled:
            self._expire(grid.pane(watermark.now - watermark.lateness))
        return rows or None

    def remarks(self) -> list[str]:
        strays, self.watermark.strays = self.watermark.strays, 0
        said = f"records dated over a day ahead of the stream: {strays:,}; each counts in its own window"
        return [said] * bool(strays)

    def to_state(self) -> dict[str, Any]:
        return {
            "watermark": self.watermark.to_state(),
            "open": self._open,
            "changed": np.array(sorted(self._changed), np.int64),
            "written": np.fromiter(self._revisions, np.int64),
            "revisions": np.fromiter(self._revisions.values(), np.int64),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.watermark.restore(state["watermark"])
        self._open, self._changed = int(state["open"]), set(state["changed"].tolist())
        self._revisions = dict(
            zip(state["written"].tolist(), state["revisions"].tolist(), strict=True)
        )

    def _panes_of(self, times: Array) -> Array:
        grid = self.summary.grid
        ends = grid.panes(np.array([times.min(), times.max()])) if len(times) else times
        if len(ends) and ends[1] - ends[0] > 1:
            return np.sort(buffers.values(pc.unique(pa.array(grid.panes(times)))))
        return np.unique(ends)

    def _closing_time(self, moment: Moment) -> int:
        if self.summary.grid.counts_records:
            return self.summary.records
        if moment.behind or not moment.quiet:
            return self.watermark.now
        reached = self.watermark.proposed + int(moment.quiet * SECOND)
        return max(reached, int(time.time() * SECOND)) if moment.quiet > _PATIENCE else reached

    def _revised(self, windows: Array) -> pa.Table:
        """A window that had rows and now has none gets one of nulls, so that readers learn of it."""
        owners, rows = self.summary.answers(windows)
        emptied = [
            each for each in np.setdiff1d(windows, owners).tolist() if each in self._revisions
        ]
        if emptied:
            rows = joined_rows([rows, pa.table(self.summary.grid.edges(np.array(emptied)), EDGES)])
            owners = np.append(owners, emptied)
        written, places = np.unique(owners, return_inverse=True)
        revisions = np.array([self._revisions.get(each, 0) for each in written.tolist()], np.int64)
        self._revisions.update(zip(written.tolist(), (revisions + 1).tolist(), strict=True))
        return rows.add_column(len(EDGES), REVISION, pa.array(revisions[places]))

    def _expire(self, first_open: int) -> None:
        if first_open > self._open:
            self._open, length = first_open, self.summary.grid.length
            self._revisions = {
                w: count for w, count in self._revisions.items() if w + length > first_open
            }
            if not self._keeps_all:
                self.summary.panes.forget_before(first_open - self.summary.reach + 1)
