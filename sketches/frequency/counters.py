"""Counters for fingerprints in bounded memory, by any of the methods, for any number of groups."""

from typing import Any, NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.frequency.entries import (
    Entries,
    Groups,
    count_until_full,
    evict,
)
from motherlode.sketches.frequency.kps import raise_kps_floors
from motherlode.sketches.frequency.lossy import raise_lossy_floors
from motherlode.sketches.hashing import GOLDEN
from motherlode.sketches.index import Index, Table
from motherlode.sketches.kernel import U64, Array, kernel

KPS, LOSSY, FULL = range(3)
METHODS = {"kps": KPS, "lossy": LOSSY, "sample": FULL, "full": FULL}  # a sample evicts on its own
_FEWEST_TO_PAY = 1024  # a smaller table would spend its time paying


class Rule(NamedTuple):
    method: int
    counters: int  # 1/error, rounded down
    error: float
    spared: int = 0  # entries per group that are never evicted, so a hot list is never short


class Counted(NamedTuple):
    """Counters laid out to be read, stored or merged."""

    prints: Array  # of the items, by entry
    groups: Array
    counts: Array
    missed: Array
    totals: Array  # by group
    floors: Array

    def only(self, entries: Array) -> "Counted":
        return self._replace(**{name: getattr(self, name)[entries] for name in self._fields[:4]})

    def to_state(self) -> dict[str, Any]:
        """All but the fingerprints. One group needs no column of its numbers."""
        state = {name: getattr(self, name) for name in self._fields[1:]}
        return state | {
            "groups": self.groups[: None if len(self.totals) > 1 else 0].astype(np.int64)
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], prints: Array, groups: int) -> "Counted":
        dtype, size = state["totals"].dtype, len(prints)
        require(dtype in (np.int64, np.float64), "counts have the wrong type")
        totals = checked(state["totals"], dtype, groups, 0, np.finfo(np.float64).max)
        owners = state["groups"] if groups > 1 else np.zeros(size, np.int64)
        owners = checked(owners, np.int64, size, 0, groups - 1).astype(np.int32)
        slack = 1 if dtype == np.int64 else 1.001  # floats round
        counts = checked(state["counts"], dtype, size, 0, totals[owners] * slack)
        most = np.iinfo(dtype).max if dtype == np.int64 else np.finfo(dtype).max
        missed = checked(state["missed"], dtype, size, 0, most - counts)
        return cls(
            prints, owners, counts, missed, totals, checked(state["floors"], dtype, groups, 0, most)
        )


class Counters:
    def __init__(self, rule: Rule) -> None:
        self.rule, self.index = rule, Index()
        self.entries = Entries(
            *(np.zeros(0, kind) for kind in (np.int64, np.int64, np.int32, np.int64))
        )
        self.most_entries = 0  # the size at its peak
        self._totals, self._floors, self._groups = np.zeros(1, np.int64), np.zeros(1, np.int64), 1
        self._reserve(0)

    @property
    def state(self) -> Groups:
        return Groups(self._totals[: self._groups], self._floors[: self._groups])

    @property
    def origins(self) -> Array:
        return self.entries.origins[: self.index.size]

    @property
    def owners(self) -> Array:
        """Each entry's group."""
        return self.entries.groups[: self.index.size]

    def scale(self, factor: float) -> None:
        self.fit(self._groups, np.float64)
        for counts in (*(each[: self.index.size] for each in self.entries[:2]), *self.state):
            counts *= factor

    def fit(self, groups: int, dtype: Any = np.int64) -> None:
        """Make room for so many groups. Counts turn to floats with the first that is one."""
        self._totals, self._floors = (
            buffers.grown(a, groups) for a in (self._totals, self._floors)
        )
        self._groups = groups
        if dtype == np.float64 and self._totals.dtype != np.float64:
            self._totals, self._floors = self._totals.astype(dtype), self._floors.astype(dtype)
            counts, missed, *rest = self.entries
            self.entries = Entries(counts.astype(dtype), missed.astype(dtype), *rest)

    def add(
        self, prints: Array, weights: Array | None, groups: Array | None, origin: int = 0
    ) -> None:
        """Count rows, of which the first is row number `origin`."""
        if weights is not None:
            weights = weights.astype(self._totals.dtype, copy=False)
        row, index = 0, self.index
        while row < len(prints):
            work = index.table, self.entries, index.size, self.state
            if self._may_pay(index.capacity):
                row, index.size, peak = _count_and_pay(
                    *work, prints, weights, groups, row, origin, self.rule, *self._scratch()
                )
            else:
                row, index.size = count_until_full(*work, prints, weights, groups, row, origin)
                peak = index.size
            self.most_entries = max(self.most_entries, peak)
            if row < len(prints):
                is_small = 4 * index.capacity < self._paying_size()  # each window starts anew
                self._reserve(
                    4 * index.capacity if is_small and 4 * row < len(prints) else index.capacity + 1
                )

    def tidy(self, new_entries: int) -> None:
        """Pay early if that spares copying the values of many entries that are about to leave."""
        is_worth_it = 2 * new_entries > max(self.index.size, self.rule.counters, _FEWEST_TO_PAY)
        if is_worth_it and self.state.floors.any():
            self._pay()

    def absorb(self, other: Counted, homes: Array, origin: int = 0) -> None:
        """Add the other's group g to group `homes[g]`, or drop it where that is -1."""
        self.fit(self._groups, other.totals.dtype)
        known, kept, rows = self.index.size, homes >= 0, np.flatnonzero(homes[other.groups] >= 0)
        other = other.only(rows) if len(rows) < len(other.counts) else other
        raised = np.zeros_like(self.state.floors)
        np.add.at(raised, homes[kept], other.floors[kept])
        np.add.at(self._totals, homes[kept], other.totals[kept])
        self._floors[: self._groups] += raised
        self.entries.missed[:known] += raised[self.entries.groups[:known]]

        self._reserve(known + len(rows))
        groups, found = homes[other.groups], np.empty(len(rows), np.int32)
        self.index.number(in_groups(other.prints, groups), found)
        firsts, new = self.index.first_rows(found, known), slice(known, self.index.size)
        self.entries.groups[new], self.entries.origins[new] = groups[firsts], origin + rows[firsts]
        self.entries.missed[new] = self._floors[groups[firsts]]
        # Every entry now bears the other's floor; where the other has the item, it knows better.
        np.add.at(self.entries.counts, found, other.counts)
        np.add.at(self.entries.missed, found, other.missed - other.floors[other.groups])
        np.maximum(self.entries.missed, 0, out=self.entries.missed)  # floats round

    def shrink(self) -> None:
        """Return to the bound on entries, after absorbing."""
        if self._may_pay(self.index.size):
            self._pay()

    def find(self, prints: Array, groups: Array | None) -> Array:
        """Each row's entry, or -1."""
        return self.index.find(prints if groups is None else in_groups(prints, groups))

    def counted(self, chosen: Array | None = None) -> Counted:
        """All the entries, or some."""
        rows = slice(self.index.size) if chosen is None else chosen
        counts, missed, groups = (column[rows] for column in self.entries[:3])
        prints = self.index.table.prints[rows]
        prints = in_groups(prints, -groups.astype(np.int64)) if self._groups > 1 else prints
        return Counted(prints, groups, counts, missed, *self.state)

    def _may_pay(self, entries: int) -> bool:
        return self.rule.method != FULL and entries >= self._paying_size()

    def _paying_size(self) -> int:
        return max(2 * (self.rule.counters + self.rule.spared), _FEWEST_TO_PAY)

    def _pay(self) -> None:
        index = self.index
        index.size = _pay(
            index.table, self.entries, index.size, self.state, self.rule, *self._scratch()
        )

    def _scratch(self) -> tuple[Array, Array]:
        return np.empty(self.index.capacity, self._totals.dtype), np.empty(self._groups, np.int64)

    def _reserve(self, entries: int) -> None:
        self.index.reserve(entries)
        if len(self.entries.counts) < self.index.capacity:
            room, size = self.index.capacity, self.index.size
            self.entries = Entries(
                *(buffers.resized(column, room, size) for column in self.entries)
            )


def in_groups(prints: Array, groups: Array) -> Array:
    moved = prints.copy()
    moved[:, 0] += groups.astype(U64) * GOLDEN
    return moved


@kernel
def _pay(
    table: Table, entries: Entries, size: int, state: Groups, rule: Rule, uppers: Array, ends: Array
) -> int:
    if rule.method == KPS:
        raise_kps_floors(entries, size, state.floors, rule.counters, uppers, ends)
    else:
        raise_lossy_floors(state, rule.error)
    for group in range(len(ends)):
        ends[group] = rule.spared
    return evict(table, entries, size, state.floors, ends)


@kernel
def _count_and_pay(
    table: Table, entries: Entries, size: int, state: Groups,
    prints: Array, weights: Array | None, groups: Array | None, row: int, origin: int,
    rule: Rule, uppers: Array, ends: Array,
) -> tuple[int, int, int]:  # fmt: skip
    """Count until the rows end, or paying frees less than half the table, which must then grow."""
    peak = size
    while True:
        row, size = count_until_full(
            table, entries, size, state, prints, weights, groups, row, origin
        )
        peak = max(peak, size)
        if row == len(prints):
            return row, size, peak
        size = _pay(table, entries, size, state, rule, uppers, ends)
        if 2 * size > len(table.prints):
            return row, size, peak
