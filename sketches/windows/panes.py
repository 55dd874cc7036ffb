"""A summary for each pane, and sums of consecutive panes.

A long run of one pane's records gets a summary of its own, which is as quick as having no windows.
All other records share one summary in which the pane is a key, so that many small panes cost no
Python work each.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.item_summary import ItemSummary
from motherlode.sketches.kernel import Array
from motherlode.sketches.keys import WINDOW
from motherlode.sketches.per_key import PerKey
from motherlode.sketches.times import NEVER
from motherlode.sketches.windows.grid import Grid

Keyed = Any  # an `ItemSummary` or a `PerKey`, whose first key is WINDOW
_LONG_RUN = 4096
_FAN_IN = 16
_RECORDS = "records"
_ENTRY_BYTES, _PANE_BYTES = 80, 1 << 21  # roughly, for a record and for a full pane


class Panes:
    def __init__(self, blank: Any) -> None:
        self._blank, self._own = blank, dict[int, Any]()
        is_keyed = isinstance(blank, ItemSummary | PerKey)
        self._shared: Keyed = (
            blank.keyed([WINDOW, *blank.by]) if is_keyed else PerKey(blank, WINDOW)
        )
        self._tally = Counter[str]()  # outlives the panes
        self.first = NEVER  # those before it are forgotten

    @property
    def records(self) -> int:
        return self._tally[_RECORDS]

    @property
    def omissions(self) -> Counter[str]:
        return self._tally - Counter({_RECORDS: self.records})

    @property
    def numbers(self) -> Array:
        """The panes that hold a record, ascending."""
        held = np.union1d(np.fromiter(self._own, np.int64), labels(self._shared))
        return held[held >= self.first]

    @property
    def rough_bytes(self) -> int:
        shared = min(self._shared.groups * _PANE_BYTES, self._shared.records * _ENTRY_BYTES)
        return shared + len(self._own) * _PANE_BYTES

    def add(self, batch: pa.RecordBatch, times: Array, grid: Grid) -> None:
        may_have_runs = isinstance(self._blank, ItemSummary) and len(batch) >= _LONG_RUN
        runs = grid.long_runs(times, _LONG_RUN) if may_have_runs else []
        edges = [0, *(edge for run in runs for edge in run[:2]), len(batch)]
        rest = [slice(*gap) for gap in zip(edges[::2], edges[1::2], strict=True) if gap[0] < gap[1]]
        if runs and not self._shared.families:  # it settles the item and its types for all
            rest.append(slice(0, 0))
        if rest and runs:
            others = pa.concat_batches([batch[part] for part in rest])
            self._share(others, grid.panes(np.concatenate([times[part] for part in rest])))
        elif not runs:
            self._share(batch, grid.panes(times))
        for start, stop, pane in runs:
            self._count(self._own_of(pane), batch[start:stop])

    def merge(self, other: Self, moved: Any = None) -> None:
        """`moved` gives the new numbers of the other's panes, if they change."""
        theirs = labels(other._shared)
        move_groups(self._shared, other._shared, moved(theirs) if moved else theirs)
        for pane, summary in other._own.items():
            self._own_of(int(moved(np.array([pane]))[0]) if moved else pane)._merge(summary)
        self._tally += other._tally
        self.first = max(self.first, other.first)

    def only(self, is_kept: Any, with_tally: bool) -> "Panes":
        """The panes that a test of their numbers picks. They share their own summaries with these."""
        kept, own, shared = (
            Panes(self._blank),
            np.fromiter(self._own, np.int64),
            labels(self._shared),
        )
        kept._own = {pane: self._own[pane] for pane in own[is_kept(own)].tolist()}
        move_groups(kept._shared, self._shared, shared, is_kept(shared))
        kept._tally = self._tally.copy() if with_tally else kept._tally
        return kept

    def forget_before(self, first: int) -> None:
        """Shared panes go once they are a quarter, since that costs as much as all are large."""
        if not (self.numbers < first).any():
            return
        self.first = first
        self._own = {pane: summary for pane, summary in self._own.items() if pane >= first}
        shared = labels(self._shared)
        if 4 * np.count_nonzero(shared < first) > len(shared):
            self._shared = move_groups(self._shared.empty(), self._shared, shared, shared >= first)

    def alone(self, panes: Array) -> dict[int, Any]:
        """Those of some panes that are wholly in a summary of their own."""
        lone = np.setdiff1d(panes, labels(self._shared)).tolist()
        return {pane: self._own[pane] for pane in lone if pane in self._own}

    def gathered(self, panes: Array, is_whole: bool = False) -> Keyed:
        """Some panes in one summary. Unless whole, it has only what answers for their sums need."""
        shared, own = labels(self._shared), [pane for pane in panes.tolist() if pane in self._own]
        is_wanted = np.isin(shared, panes)
        parts = [move_groups(self._shared.empty(), self._shared, shared, is_wanted)]
        parts += [self._own[pane] for pane in own]
        first, *others = parts if is_whole else self._blank.narrowed_together(parts)
        return self._joined([(None, first), *zip(own, others, strict=True)])

    def to_state(self) -> dict[str, Any]:
        own = sorted(self._own)
        return {
            "tally": dict(sorted((+self._tally).items())),
            "first": self.first,
            "shared": self._shared._state(),
            "panes": np.array(own, np.int64),
            "own": [self._own[pane]._state() for pane in own],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._tally = Counter({str(name): int(count) for name, count in state["tally"].items()})
        self._shared._restore(state["shared"])
        self.first = max(min(int(state["first"]), -NEVER), NEVER)
        if self._shared.groups:
            panes = self._shared.keys.values.columns()[0]
            require(panes.type == pa.int64() and not panes.null_count, "a pane has no number")
        own = checked(state["panes"], np.int64, len(state["own"]))
        require((np.diff(own) > 0).all(), "panes are out of order")
        for pane, stored in zip(own.tolist(), state["own"], strict=True):
            self._own_of(pane)._restore(stored)

    def _own_of(self, pane: int) -> Any:
        if pane not in self._own:
            self._own[pane] = self._blank.empty()
        return self._own[pane]

    def _share(self, batch: pa.RecordBatch, panes: Array) -> None:
        self._count(self._shared, batch.append_column(WINDOW, pa.array(panes)))

    def _count(self, summary: Any, batch: pa.RecordBatch) -> None:
        before = summary.omissions
        self._tally += summary.update(batch).omissions - before
        self._tally[_RECORDS] += len(batch)

    def _joined(self, parts: Sequence[tuple[int | None, Any]]) -> Keyed:
        """As a tree, since taking anything in costs as much as the taker is large."""
        if len(parts) > _FAN_IN:
            step = -(-len(parts) // _FAN_IN)
            parts = [
                (None, self._joined(parts[at : at + step])) for at in range(0, len(parts), step)
            ]
        whole = self._shared.empty()
        for pane, part in parts:
            move_groups(whole, part, labels(part) if pane is None else np.full(part.groups, pane))
        return whole


def labels(keyed: Keyed) -> Array:
    """Each group's pane or window."""
    if not keyed.groups:
        return np.zeros(0, np.int64)
    return buffers.values(keyed.keys.values.columns()[0], np.int64)


def move_groups(target: Keyed, source: Any, homes: Array, is_moved: Array | None = None) -> Keyed:
    """Add the source's groups, or some, to the target's panes or windows `homes`."""
    chosen = np.arange(source.groups) if is_moved is None else np.flatnonzero(is_moved)
    return target._take_in(source, chosen, {WINDOW: pa.array(homes[chosen], pa.int64())})


def sums(panes: Keyed, starts: Array, length: int) -> Keyed:
    """For each of the ascending starts, the merge of `length` panes from it on.

    Sums that overlap are made of their halves, which they share. So a pane is merged about
    2 log2(length) times, and all the starts take the same few calls.
    """
    own, whole = labels(panes), panes.empty()
    if (np.diff(starts) >= length).all():
        homes = np.append(starts, 0)[np.searchsorted(starts, own, "right") - 1]
        return move_groups(
            whole, panes, homes, np.isin(homes, starts) & (homes <= own) & (own < homes + length)
        )
    half = length // 2
    halves = sums(panes, np.union1d(starts, starts + half), half)
    for source, offset in [(halves, 0), (halves, half), (panes, length - 1)][: 2 + length % 2]:
        homes = labels(source) - offset
        move_groups(whole, source, homes, np.isin(homes, starts))
    return whole


def after_window(table: pa.Table) -> tuple[Array, pa.Table]:
    """A keyed summary's result as each row's window, and its other columns."""
    windows = items.takeable(table.column(0).combine_chunks()).cast(pa.int64())
    return buffers.values(windows), table.remove_column(0)
