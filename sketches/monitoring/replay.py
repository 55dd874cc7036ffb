"""All the sites and the coordinator in one process, over a stream that names each record's site."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError
from motherlode.sketches.item_summary import NULL_ITEMS
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import Array, inline, kernel
from motherlode.sketches.keys import Keys
from motherlode.sketches.monitoring import levels
from motherlode.sketches.monitoring.levels import (
    COORDINATOR,
    Nodes,
    count,
    lift,
    resolve_alone,
    resolve_together,
    settle,
    widen,
)
from motherlode.sketches.monitoring.protocol import read_items
from motherlode.sketches.ordered import ROW, OrderedSummary

RESULT_COLUMNS = (ROW, "change", "count", "messages")
_LEDGER = np.dtype(
    [("sites", "i8"), ("filled", "i8"), ("messages", "i8"), ("tolerance", "f8"), ("heard", "f8")]
)
_CHANGE = np.dtype(
    [("at", "i8"), ("item", "i8"), ("enters", "i8"), ("count", "f8"), ("messages", "i8")]
)


class TopMonitor(OrderedSummary):
    """Replays a stream through a `Site` for each value of `site` and a `Coordinator`, with their
    kernels and their messages. `advance` gives a row for each item that enters or leaves the top.

    >>> monitor = TopMonitor("page", site="server", top=1)
    >>> changes = monitor.advance({"server": [1, 2, 2], "page": ["/a", "/b", "/b"]})
    >>> changes.select(["row", "change", "page"]).to_pydict()
    {'row': [0, 2, 2], 'change': ['enters', 'enters', 'leaves'], 'page': ['/a', '/b', '/a']}
    """

    def __init__(
        self,
        item: Columns,
        site: Columns,
        top: int = 10,
        error: float = 0.001,
        tolerance: float = 0,
        weight: Columns = (),
    ) -> None:
        levels.check_settings(top, error, tolerance)
        self.item, self.site, self.weight = map(items.names, (item, site, weight))
        if not (self.item and self.site):
            raise InputError("name the columns of the item and of the site")
        settings = {"top": top, "error": error, "tolerance": tolerance}
        super().__init__(item=self.item, site=self.site, **settings, weight=self.weight)
        self.top, self.nulls = top, 0
        self._items, self._sites, self._families = Keys(0), Keys(0), dict[str, str]()
        self._nodes = levels.fitted(levels.no_nodes(top), 1, 0)
        self._members = np.full(top, -1, np.int64)
        self._reported = np.zeros(1)  # by node: its total, as the coordinator last heard it
        self._ledger = np.zeros(1, _LEDGER)

    @property
    def reads(self) -> list[str]:
        return list(dict.fromkeys(self.item + self.site + self.weight))

    @property
    def sites(self) -> int:
        return len(self._sites)

    @property
    def messages(self) -> int:
        return int(self._ledger["messages"][0])

    @property
    def tolerance(self) -> float:
        """The most by which an outsider's count may now exceed that of an item in the top."""
        return float(self._ledger["tolerance"][0])

    @property
    def omissions(self) -> Counter[str]:
        return +Counter({NULL_ITEMS: self.nulls})

    def result(self) -> pa.Table:
        """The coordinator's top, with the counts that a poll would give now."""
        filled = self._ledger["filled"][0]
        counts = self._counts(self._nodes.tops[:, :filled].sum(axis=0) - self.tolerance)
        table = pa.table({**self._named(self._members[:filled]), "count": counts})
        return table.take(items.ascending([-counts, *table.columns[:-1]]))

    def _advance(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        chosen, weights = read_items(batch, self.item, self.weight)
        numbered, sites = self._number(chosen, items.select(batch, self.site))
        if (present := items.present(chosen.columns)) is not None:
            self.nulls += int((~present).sum())
        settings = float(self.parameters["error"]), float(self.parameters["tolerance"])
        state = self._nodes, self._members, self._reported, self._ledger, np.empty(self.top + 1)
        changes, found, row = np.empty(0, _CHANGE), 0, 0
        while row < len(batch):
            changes = buffers.grown(changes, found + 256)
            row, found = _replay(*state, *settings, numbered, sites, weights, row, changes, found)
        changes = changes[:found]
        return pa.record_batch(
            {
                ROW: self.record_numbers(batch)[changes["at"]],
                "change": pa.array(["leaves", "enters"]).take(changes["enters"].copy()),
                **self._named(changes["item"].copy()),
                "count": self._counts(changes["count"]),
                "messages": changes["messages"].copy(),
            }
        )

    def _number(self, chosen: pa.RecordBatch, sites: pa.RecordBatch) -> tuple[Array, Array]:
        seen = items.families(chosen) | items.families(sites)
        self._families = items.agreed(self._families, seen)
        numbers = self._items.number(chosen.columns), self._sites.number(sites.columns)
        self._nodes = levels.fitted(self._nodes, self.sites + 1, len(self._items))
        self._reported = buffers.grown(self._reported, self.sites + 1)
        return numbers

    def _named(self, numbered: Array) -> dict[str, pa.Array]:
        columns = self._items.values.take(numbered) or [pa.nulls(0)] * len(self.item)
        return dict(zip(items.result_names(self.item, RESULT_COLUMNS), columns, strict=True))

    def _counts(self, sums: Array) -> Array:
        """Sums of levels, without what rounding has added."""
        if not self.weight:
            return np.rint(sums).astype(np.int64)
        return np.where(np.isclose(sums, np.rint(sums), 1e-11, 0), np.rint(sums), sums)

    def _contents(self) -> dict[str, Any]:
        if not self._families:
            return {}
        nodes, used = self._nodes, self.sites + 1
        outside = levels.leaves(nodes)[:used, : len(self._items)].ravel()
        places = np.flatnonzero(outside)
        return {
            "items": pa.record_batch(self._items.values.columns(), self.item),
            "sites": pa.record_batch(self._sites.values.columns(), self.site),
            "members": self._members[: self._ledger["filled"][0]],
            "tops": nodes.tops[:used, :-1].ravel(),
            "places": places,
            "levels": outside[places],
            "totals": nodes.totals[:used],
            "reported": self._reported[:used],
            "nulls": self.nulls,
            **{name: self._ledger[name].item() for name in ("messages", "tolerance", "heard")},
        }

    def _restore_contents(self, state: dict[str, Any]) -> None:
        if "items" not in state:
            return
        self._number(
            items.select(state["items"], self.item), items.select(state["sites"], self.site)
        )
        nodes, used, known = self._nodes, self.sites + 1, len(self._items)
        require(
            (known, self.sites) == (len(state["items"]), len(state["sites"])), "a repeated value"
        )
        members = checked(state["members"], np.int64, len(set(state["members"])), 0, known - 1)
        self._members[: len(members)], nodes.slots[members] = members, np.arange(len(members)) + 1
        places = checked(state["places"], np.int64, len(state["levels"]), 0, used * known - 1)
        levels.leaves(nodes)[np.divmod(places, known or 1)] = _finite(state["levels"], len(places))
        levels.rebuild(nodes)
        nodes.tops[:used, :-1] = _finite(state["tops"], used * self.top).reshape(used, -1)
        nodes.totals[:used] = _finite(state["totals"], used)
        self._reported[:used], self.nulls = _finite(state["reported"], used), int(state["nulls"])
        noted = int(state["messages"]), float(state["tolerance"]), float(state["heard"])
        self._ledger[0] = (self.sites, len(members), *noted)


def _finite(array: Array, length: int) -> Array:
    return checked(array, np.float64, length, -1e300, 1e300)


@kernel
def _replay(
    nodes: Nodes,
    members: Array,
    reported: Array,
    ledger: Array,
    counts: Array,
    error: float,
    least: float,
    numbered: Array,
    sites: Array,
    weights: Array,
    start: int,
    changes: Array,
    found: int,
) -> tuple[int, int]:
    """Runs until the rows end or `changes` is full. Returns the next row and the changes found."""
    book = ledger[0]
    for row in range(start, len(numbered)):
        item, site = np.int64(numbered[row]), np.int64(sites[row]) + 1
        if site > book.sites:  # it joins, and is told the top
            book.sites += 1
            book.messages += 1
        if not count(nodes, site, item, weights[row]):
            continue
        lift(nodes, COORDINATOR, item)
        _hear(nodes, site, item, reported, book)
        book.tolerance = widen(nodes.tops, book.tolerance, max(least, error * book.heard))
        if resolve_alone(nodes.tops, nodes.borders, site, reported[site] / book.heard):
            settle(nodes, COORDINATOR, item)
            settle(nodes, site, item)
            book.messages += 1
            continue
        for other in range(1, book.sites + 1):
            if other != site:
                book.messages += 1
                _hear(nodes, other, item, reported, book)
        tops = nodes.tops[: book.sites + 1]
        place = resolve_together(tops, nodes.borders, book.filled, book.tolerance, counts)
        book.messages += book.sites
        outsider = item
        if place >= 0:
            outsider, members[place], nodes.slots[item] = members[place], item, place + 1
            found = _note(changes, found, row, item, 1, counts[place], book.messages)
            if outsider >= 0:
                nodes.slots[outsider] = 0
                found = _note(changes, found, row, outsider, 0, counts[-1], book.messages)
            book.filled += outsider < 0
        for node in range(book.sites + 1):
            settle(nodes, node, outsider)
        if found + 2 > len(changes):
            return row + 1, found
    return len(numbered), found


@inline
def _hear(nodes: Nodes, site: int, challenger: int, reported: Array, book: Any) -> None:
    lift(nodes, site, challenger)
    book.heard += nodes.totals[site] - reported[site]
    book.messages += 1
    reported[site] = nodes.totals[site]


@inline
def _note(
    changes: Array, found: int, row: int, item: int, enters: int, total: float, messages: int
) -> int:
    change = changes[found]
    change.at, change["item"], change.enters = row, item, enters
    change["count"], change.messages = total, messages
    return found + 1
