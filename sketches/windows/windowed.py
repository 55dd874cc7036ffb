"""Tumbling and sliding windows around any summary that merges."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.encoding import require
from motherlode.sketches.errors import InputError
from motherlode.sketches.item_summary import ItemSummary
from motherlode.sketches.kernel import Array
from motherlode.sketches.ordered import joined_rows
from motherlode.sketches.per_key import PerKey
from motherlode.sketches.summary import Summary
from motherlode.sketches.times import EARLIEST, LATEST, NEVER
from motherlode.sketches.windows.grid import Grid
from motherlode.sketches.windows.panes import Panes, after_window, labels, move_groups, sums
from motherlode.sketches.windows.spans import Length
from motherlode.sketches.windows.timed import Timed

EDGES = ("window_start", "window_end")
_WINDOWS_AT_ONCE = 512  # a sliding window may be far larger than its panes
_MOST_WINDOWS = 5_000_000


class Windowed(Timed):
    """A summary's answer for each window that holds a record, whatever order the records come in.

    Rows start with `window_start` and `window_end`, and keep the bounds of the wrapped summary.
    Each record is summarised once, in its pane, however many windows hold it.

    >>> from motherlode.sketches import FrequentItems
    >>> hourly = Windowed(FrequentItems(top=1, item="path"), "1h", time="at")
    >>> _ = hourly.update({"at": ["2024-04-19 09:10", "2024-04-19 08:50"], "path": ["/a", "/b"]})
    >>> [(row["window_start"].hour, row["path"]) for row in hourly.result().to_pylist()]
    [(8, '/b'), (9, '/a')]

    Args:
        summary: what to keep for each window. Only its kind and parameters count.
        window: a time like `5m` or `1mo`, a `timedelta`, or a number of records.
        slide: how far apart windows start; by default their length.
        time: the column of event times. Windows of records need none.
        timezone: whose calendar the windows follow, and that of times without an offset.
    """

    def __init__(
        self,
        summary: Summary | str,
        window: Length,
        *,
        slide: Length | None = None,
        time: str | None = None,
        timezone: str | None = None,
    ) -> None:
        if isinstance(summary, PerKey) and isinstance(summary.blank, ItemSummary):
            summary = summary.blank.keyed(summary.by + summary.blank.by)
        self.grid = grid = Grid(window, slide, timezone)
        super().__init__(
            summary, grid.window, time, timezone, window=str(grid.window), slide=str(grid.slide)
        )
        if not self.blank.merges:
            raise InputError(
                f"{self.blank.kind} depends on the order of records, so it has no windows"
            )
        self.panes = Panes(self.blank)

    @property
    def reach(self) -> int:
        """How many panes, up to a window's end, its answer depends on."""
        return self.grid.length

    @property
    def records(self) -> int:
        return self.panes.records

    @property
    def omissions(self) -> Counter[str]:
        return self.panes.omissions

    @property
    def is_divisible(self) -> bool:
        return self.reach == 1

    @property
    def rough_bytes(self) -> int:
        return self.panes.rough_bytes

    @property
    def has_forgotten(self) -> bool:
        return self.panes.first > NEVER

    def check_whole(self) -> None:
        if self.has_forgotten:
            raise InputError(
                "this is a live run's state, which has forgotten its earlier windows; "
                "a run keeps them all if it has --save from its start"
            )

    def windows(self) -> Array:
        """Those that hold a record, ascending, each by its first pane."""
        panes = self.panes.numbers
        covered = np.minimum(np.diff(panes), self.grid.length).sum()
        if covered > _MOST_WINDOWS * self.grid.step:
            raise InputError(f"there would be over {_MOST_WINDOWS:,} windows; give a longer slide")
        windows = self.grid.windows_over(panes, self.grid.length)
        return windows[windows + self.grid.length - self.reach >= self.panes.first]

    def result(self) -> pa.Table:
        return self.answers(self.windows())[1]

    def answers(self, windows: Array) -> tuple[Array, pa.Table]:
        """The rows of some windows in their order, and each row's window."""
        found = list(self._answers(windows))
        owners = np.concatenate([owner for owner, _ in found])
        order = np.argsort(owners, kind="stable")
        rows = joined_rows(rows for _, rows in found).take(order)
        names = items.result_names(rows.column_names, (*EDGES, "revision"))
        return owners[order], pa.table(
            [*self.grid.edges(owners[order]), *rows.columns], [*EDGES, *names]
        )

    def split(self, parts: int) -> Iterator[tuple[int, Self]]:
        if not self.is_divisible:
            yield 0, self
            return
        for part in sorted({0, *(self.panes.numbers % parts).tolist()}):
            yield part, self.only(lambda panes, part=part: panes % parts == part, not part)

    def only(self, is_kept: Callable[..., Array], with_tally: bool = False) -> Self:
        """The panes that a test of their numbers picks. They are shared, not copied."""
        piece = self.empty()
        piece.panes = self.panes.only(is_kept, with_tally)
        return piece

    def rolled_up(self, by: str | Sequence[str] | None) -> Self:
        """The same windows over fewer key columns, or none."""
        coarser = type(self)(**{**self.parameters, "summary": self.blank.rolled_up(by)})
        coarser.panes.merge(self.panes)
        coarser.covers = self.covers
        return coarser

    def coarsened(
        self, window: Length, slide: Length | None = None, timezone: str | None = None
    ) -> Self:
        """The same records in longer windows, whose edges must not cut a pane."""
        self.check_whole()
        zone = timezone or self.parameters["timezone"]
        coarser = type(self)(
            **{**self.parameters, "window": window, "slide": slide, "timezone": zone}
        )
        ours, theirs, panes = self.grid, coarser.grid, self.panes.numbers
        if ours.counts_records != theirs.counts_records or not np.array_equal(
            theirs.panes(ours.starts(panes)), theirs.panes(ours.starts(panes + 1) - 1)
        ):
            raise InputError(
                f"windows of {theirs.window} in {theirs.zone} cannot be made of those of "
                f"{ours.slide} in {ours.zone}: their edges would cut them"
            )
        coarser.panes.merge(self.panes, lambda panes: theirs.panes(ours.starts(panes)))
        coarser.covers = self.covers
        return coarser

    def whole(self) -> Summary:
        """All the records in one summary of the wrapped kind."""
        self.check_whole()
        whole = self.panes.gathered(self.panes.numbers, is_whole=True).rolled_up(self.by)
        whole.covers = self.covers
        return whole

    def _answers(self, windows: Array) -> Iterator[tuple[Array, pa.Table]]:
        if self.grid.length > 1:
            yield from (after_window(summed.result()) for _, summed in self._sums(windows))
            return
        alone = self.panes.alone(windows)
        for window, summary in alone.items():
            yield np.full(len(rows := summary.result()), window), rows
        yield after_window(self.panes.gathered(np.setdiff1d(windows, list(alone))).result())

    def _sums(self, windows: Array) -> Iterator[tuple[Array, Any]]:
        """A few windows at a time, and a summary keyed by them and by any others that they need."""
        length, panes = self.grid.length, self.panes.numbers
        ends = np.append(windows, np.iinfo(np.int64).max - length) + length
        source = self.panes.gathered(
            panes[ends[np.searchsorted(ends, panes, "right")] - self.reach <= panes]
        )
        own, step = labels(source), max(_WINDOWS_AT_ONCE, length // self.grid.step)
        for some in np.split(windows, range(step, len(windows), step)):
            starts = np.union1d(some, some + length - self.reach)
            near = source
            if len(windows) > step:
                near = move_groups(
                    source.empty(), source, own, (own >= starts[0]) & (own < some[-1] + length)
                )
            yield some, sums(near, starts, length)

    def _add(self, batch: pa.RecordBatch, times: Array) -> None:
        self.panes.add(batch, times, self.grid)

    def _merge(self, other: Self) -> None:
        other.check_whole()
        if (other.panes.numbers < self.panes.first).any():
            self.check_whole()
        self.panes.merge(other.panes)

    def _state(self) -> dict[str, Any]:
        return self.panes.to_state()

    def _restore(self, state: dict[str, Any]) -> None:
        self.panes.restore(state)
        panes, grid = self.panes.numbers, self.grid
        least, most = (0, 2**62) if grid.counts_records else (EARLIEST, LATEST)
        require(
            ((panes >= grid.pane(least)) & (panes <= grid.pane(most))).all(),
            "a pane is out of range",
        )
