"""Sites and their coordinator, as objects that may live in different processes."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from motherlode.sketches import items, numbers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array, kernel
from motherlode.sketches.keys import Keys
from motherlode.sketches.monitoring import levels
from motherlode.sketches.monitoring.levels import COORDINATOR, Nodes, count
from motherlode.sketches.ordered import joined_rows, one_batch


class Report(NamedTuple):
    """From a site: an alert, or the answer to a poll."""

    challenger: pa.RecordBatch  # one item
    levels: Array  # of the top's places, then of the challenger
    border: float
    total: float


class Adjustment(NamedTuple):
    """To a site."""

    top: pa.RecordBatch | None  # None while it is empty
    outsider: pa.RecordBatch | None  # the item of the last level
    levels: Array


class Reachable(Protocol):
    """A site, or a stand-in that forwards the two calls to one."""

    def report(self, challenger: pa.RecordBatch) -> Report: ...

    def adjust(self, adjustment: Adjustment) -> None: ...


class Site:
    """Counts its own records exactly, and speaks only when the top may have changed.

    It takes in no records between a report, or an alert, and the adjustment that answers it.
    """

    def __init__(
        self, item: str | Sequence[str] = items.PLAIN_COLUMN, weight: str | Sequence[str] = ()
    ) -> None:
        self.item, self.weight = items.names(item), items.names(weight)
        self._items, self._top = Keys(0), np.zeros(0, np.int32)
        self._nodes, self._waits = levels.no_nodes(0), True

    def observe(self, data: Any) -> Iterator[Report]:
        """Count records, pausing at each alert until the coordinator has resolved it."""
        for batch in items.as_batches(data, self.item[0]):
            self._check_free()
            chosen, weights = read_items(batch, self.item, self.weight)
            numbered, row = self._number(chosen), 0
            while (row := _observe(self._nodes, numbered, weights, row) + 1) <= len(batch):
                yield self.report(chosen.slice(row - 1, 1))
                self._check_free()

    def report(self, challenger: pa.RecordBatch) -> Report:
        (item,) = self._number(challenger)
        nodes, self._waits = self._nodes, True
        levels.lift(nodes, 0, int(item))
        own = pa.record_batch(self._items.values.take(np.array([item])), self.item)
        return Report(own, nodes.tops[0].copy(), float(nodes.borders[0]), float(nodes.totals[0]))

    def adjust(self, adjustment: Adjustment) -> None:
        if not len(self._nodes.tops):
            self._nodes = levels.fitted(levels.no_nodes(len(adjustment.levels) - 1), 1, 0)
        top, outsider = self._number(adjustment.top), self._number(adjustment.outsider)
        nodes = self._nodes
        nodes.slots[self._top] = 0
        nodes.slots[top], nodes.tops[0] = np.arange(1, len(top) + 1), adjustment.levels
        levels.settle(nodes, 0, int(outsider[0]) if len(outsider) else -1)
        self._top, self._waits = top, False

    def _check_free(self) -> None:
        if self._waits:
            raise InputError("the site waits for its coordinator: join it, and resolve each alert")

    def _number(self, chosen: pa.RecordBatch | None) -> Array:
        numbered = self._top[:0] if chosen is None else self._items.number(chosen.columns)
        self._nodes = levels.fitted(self._nodes, 1, len(self._items))
        return numbered


class Coordinator:
    """Knows the top K of all its sites' records together, right within `tolerance` at every moment:
    no other item's count exceeds that of one in the top by more.

    The tolerance starts as given, and grows to `error` times the total that sites have reported.

    >>> coordinator, sites = Coordinator(top=1), {"east": Site(), "west": Site()}
    >>> for name, site in sites.items():
    ...     coordinator.join(name, site)
    >>> for name, records in [("east", ["a", "a"]), ("west", ["b"] * 500)]:
    ...     for alert in sites[name].observe(records):
    ...         _ = coordinator.resolve(name, alert)
    >>> coordinator.result().to_pydict(), coordinator.messages < 30
    ({'item': ['b']}, True)
    """

    def __init__(self, top: int = 10, error: float = 0.001, tolerance: float = 0) -> None:
        levels.check_settings(top, error, tolerance)
        self.top, self.error, self.tolerance, self.messages = top, error, 0.0, 0
        self._least = float(tolerance)
        self._sites: dict[Hashable, Reachable] = {}
        self._totals: dict[Hashable, float] = {}
        self._own, self._members = (
            Site(),
            list[pa.RecordBatch](),
        )  # its own levels are like a site's
        self._own.adjust(self._adjustment(None, np.zeros(top + 1)))

    def join(self, name: Hashable, site: Reachable) -> None:
        """Add a site that has seen nothing yet."""
        if name in self._sites:
            raise InputError(f"a site named {name!r} has joined already")
        self._sites[name] = site
        self._send(name, self._adjustment(None, np.zeros(self.top + 1)))

    def resolve(self, name: Hashable, alert: Report) -> bool:
        """Answer a site's alert, polling the others if need be. True if the top changed."""
        self._own.item = alert.challenger.schema.names
        own = self._own.report(alert.challenger)
        self._hear(name, alert)
        names, (tops, borders) = [name], _gathered([own, alert])
        heard = sum(self._totals.values())
        self.tolerance = levels.widen(tops, self.tolerance, max(self._least, self.error * heard))
        outsider, place = alert.challenger, -1
        if not levels.resolve_alone(tops, borders, 1, alert.total / heard):
            names, own = list(self._sites), own._replace(levels=tops[COORDINATOR])
            reports = [alert if each == name else self._poll(each, outsider) for each in names]
            tops, borders = _gathered([own, *reports])
            place = levels.resolve_together(
                tops, borders, len(self._members), self.tolerance, np.empty(self.top + 1)
            )
        if place == len(self._members):
            self._members.append(outsider)
            outsider = None
        elif place >= 0:
            self._members[place], outsider = outsider, self._members[place]
        adjustment = self._adjustment(outsider, tops[COORDINATOR])
        self._own.adjust(adjustment)
        for each, its in zip(names, tops[1:], strict=True):
            self._send(each, adjustment._replace(levels=its))
        return place >= 0

    def result(self) -> pa.Table:
        """The items of the top, in no order of rank."""
        return joined_rows(self._members)

    def _adjustment(self, outsider: pa.RecordBatch | None, its: Array) -> Adjustment:
        return Adjustment(one_batch(self.result()) if self._members else None, outsider, its)

    def _poll(self, name: Hashable, challenger: pa.RecordBatch) -> Report:
        self.messages += 1
        return self._hear(name, self._sites[name].report(challenger))

    def _hear(self, name: Hashable, report: Report) -> Report:
        self.messages += 1
        self._totals[name] = report.total
        return report

    def _send(self, name: Hashable, adjustment: Adjustment) -> None:
        self.messages += 1
        self._sites[name].adjust(adjustment)


def read_items(
    batch: pa.RecordBatch, item: list[str], weight: list[str]
) -> tuple[pa.RecordBatch, Array]:
    """The item's columns and each row's weight, which is zero where the item is all null."""
    chosen = items.select(batch, item)
    weights = numbers.sum_weights(batch, weight)[0] if weight else np.ones(len(batch))
    present = items.present(chosen.columns)
    return chosen, (weights if present is None else weights * present).astype(float, copy=False)


def _gathered(reports: list[Report]) -> tuple[Array, Array]:
    return np.array([each.levels for each in reports]), np.array([each.border for each in reports])


@kernel
def _observe(nodes: Nodes, numbered: Array, weights: Array, start: int) -> int:
    """The row of the next alert, or else the number of rows."""
    for row in range(start, len(numbered)):
        if count(nodes, 0, numbered[row], weights[row]):
            return row
    return len(numbered)
