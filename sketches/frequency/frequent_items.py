"""Frequent items and the hot list, with certain bounds."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import hashing, items
from motherlode.sketches.encoding import require
from motherlode.sketches.errors import InputError, check_limits
from motherlode.sketches.frequency import ranking, sampling
from motherlode.sketches.frequency.counters import METHODS, Counted, Counters, Rule
from motherlode.sketches.index import Index
from motherlode.sketches.item_summary import ItemSummary, Rows
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import Array
from motherlode.sketches.store import ValueStore

DEFAULT_SUPPORT = 0.001
RESULT_COLUMNS = ("estimate", "lower", "upper", "certain")


class FrequentItems(ItemSummary):
    """The items that make up at least a share of a stream, or its `top` most frequent.

    With N the total weight, each row's true count lies from `lower` to `upper`, and these differ
    by less than `error` × N, after any updates and merges. Every item that reaches the support is
    in the result. A hot list has one more column, `certain`: whether the bounds prove that rank.

    >>> hot = FrequentItems(support=0.3).update(["a", "b", "a", "c", "a"])
    >>> hot.result().to_pylist()
    [{'item': 'a', 'estimate': 3, 'lower': 3, 'upper': 3}]

    Args:
        support: the least share of N, 0.001 unless this or `top` is given.
        top: how many items to list instead.
        error: at most the support. By default a tenth of it, or for a hot list 1/(100 × top)
            and at most 0.0001. Memory is proportional to 1/error.
        method: `kps`; `lossy`; `sample`, whose `upper` and promise to miss nothing hold for an
            item with a chance of 95%; or `full`, which counts every item in unbounded memory.
        item: the item's columns; by default all but the weights and keys.
        weight: columns whose sum is a row's weight, instead of one.
        by: key columns. Each key gets its own answer, and its own N.
        seed: of the hash function.
    """

    def __init__(
        self,
        support: float | None = None,
        *,
        top: int | None = None,
        error: float | None = None,
        method: str = "kps",
        item: Columns = None,
        weight: Columns = None,
        by: Columns = None,
        seed: int = 0,
    ) -> None:
        support, error = _settle_support_and_error(support, top, error)
        if method not in METHODS:
            raise InputError(f"the method is one of {', '.join(METHODS)}, not {method!r}")
        super().__init__(
            item, by, seed, support=support, top=top, error=error, method=method, weight=weight
        )
        self.support, self.top = support, top
        counters = min(int(1 / Fraction(str(error))), 2**40)
        rule, self.is_sampled = (
            Rule(METHODS[method], counters, error, min(top or 0, 2**40)),
            method == "sample",
        )
        self.counters = sampling.CountingSample(rule, seed) if self.is_sampled else Counters(rule)
        self._values, self.decays = ValueStore(), not self.is_sampled

    @property
    def total(self) -> float:
        """N: the weight of all rows that were not left out."""
        return self.counters.state.totals.sum().item()

    @property
    def floor(self) -> float:
        """The most that any count may be off by, and that an item without a counter may have."""
        return self.counters.state.floors.max(initial=0).item()

    def result(self) -> pa.Table:
        counted, entries = self.counters.counted(), self.candidates()
        groups, lowers = counted.groups[entries], counted.counts[entries]
        keys, values = self.key_columns(groups), self.values(entries)
        # The busiest key first, so that the first rows matter most.
        sorted_by = [-counted.totals[groups], *keys, -lowers, *values]
        order = items.ascending(sorted_by if self.by else sorted_by[1:])
        groups, lowers, uppers = (
            groups[order],
            lowers[order],
            (lowers + counted.missed[entries])[order],
        )
        estimates = (
            lowers + sampling.expected_missed(uppers - lowers) if self.is_sampled else lowers
        )
        columns = [*(column.take(order) for column in keys + values), estimates, lowers, uppers]
        if self.top:
            proven = ranking.certain(groups, lowers, uppers, self._floors_without(entries))
            columns.append(proven & (lowers == uppers) if self.is_sampled else proven)
        named = items.result_names(self.by + (self.item or [items.PLAIN_COLUMN]), RESULT_COLUMNS)
        table = pa.table(columns, [*named, *RESULT_COLUMNS][: len(columns)])
        return table.filter(ranking.ranks(groups) < self.top) if self.top else table

    def values(self, entries: Array) -> list[pa.Array]:
        """The item columns of some entries."""
        if not self._values.types:
            return [pa.nulls(0)] * max(len(self.item), 1)
        return self._values.take(self.counters.origins[entries])

    def narrowed(self) -> Self:
        """A summary with the same result, that holds only the counters that may be in it."""
        entries = self.candidates()
        counted = (
            self.counters.counted().only(entries)._replace(floors=self._floors_without(entries))
        )
        return self.with_counters(counted, self.values(entries))

    def narrowed_together(self, parts: Sequence[Self]) -> Sequence[Self]:
        """An item that reaches the support in a merge of parts does so in one of them."""
        if self.top or len(parts) < 2:
            return parts
        counted, wanted = [part.counters.counted() for part in parts], Index()
        prints = np.concatenate(
            [each.prints[part.candidates()] for part, each in zip(parts, counted, strict=True)]
        )
        wanted.number(prints, np.empty(len(prints), np.int32))
        kept = [np.flatnonzero(wanted.find(each.prints) >= 0) for each in counted]
        return [
            part.with_counters(each.only(entries), part.values(entries))
            for part, each, entries in zip(parts, counted, kept, strict=True)
        ]

    def scale(self, factor: float) -> None:
        if self.is_sampled:
            raise InputError("the method sample counts whole records, so it cannot forget; use kps")
        self.counters.scale(factor)

    def with_counters(self, counted: Counted, values: Sequence[pa.Array]) -> Self:
        """A summary of the same rows and keys, with other counters."""
        changed = self.empty()
        if self.families:
            changed._restore(self._frame() | _contents(counted, values, self.item))
        return changed

    def candidates(self) -> Array:
        """The entries whose upper bound reaches the support, or the `top`th lower bound."""
        counted = self.counters.counted()
        if self.top:
            bars = ranking.kth_largest(counted, self.top)
        else:
            bars = ranking.thresholds(counted.totals, self.support or DEFAULT_SUPPORT)
        uppers = counted.counts + counted.missed
        return np.flatnonzero((uppers >= bars[counted.groups]) & (uppers > 0))

    def _floors_without(self, entries: Array) -> Array:
        """The most that an item may have occurred if it is none of these entries."""
        counted = self.counters.counted()
        uppers, floors = counted.counts + counted.missed, counted.floors.copy()
        uppers[entries] = 0
        np.maximum.at(floors, counted.groups, uppers)
        return floors

    def _mass(self) -> float:
        return self.total if self.weight else self.records

    def _add(self, rows: Rows) -> None:
        columns, _, weights = rows
        self.counters.fit(self.groups, np.int64 if weights is None else weights.dtype)
        for part, prints in hashing.fingerprint_blocks(columns, self.seed):
            self.counters.add(prints, *rows.part(part), self._values.size + part.start)
        self.counters.tidy(len(self._new_origins()))
        self._keep_values(columns)

    def _absorb(self, other: Self, homes: Array) -> None:
        entries = np.flatnonzero(homes[other.counters.owners] >= 0)
        self._take_counters(
            other.counters.counted(entries), other.values(entries), homes, shrink=True
        )

    def _take_counters(
        self, counted: Counted, values: list[pa.Array], homes: Array, shrink: bool
    ) -> None:
        self.counters.fit(self.groups)
        self.counters.absorb(counted, homes, self._values.size)
        if shrink:
            self.counters.shrink()
        self._keep_values(values)

    def _new_origins(self) -> Array:
        origins = self.counters.origins
        return origins[np.searchsorted(origins, self._values.size) :]

    def _keep_values(self, columns: Sequence[pa.Array]) -> None:
        """Copy the values of the entries that these rows brought and that are still there."""
        new, stored = self._new_origins(), self._values.size
        self._values.append(columns, new - stored)
        new[:] = np.arange(stored, self._values.size)
        origins = self.counters.origins
        if self._values.size > 2 * len(origins) + 1024:
            self._values.keep(origins)
            origins[:] = np.arange(len(origins))

    def _contents(self) -> dict[str, Any]:
        counted = self.counters.counted()
        return _contents(counted, self.values(np.arange(len(counted.counts))), self.item)

    def _restore_contents(self, state: dict[str, Any]) -> None:
        values = self._stored_columns(state["items"], self.item)
        counted = Counted.from_state(state, hashing.fingerprints(values, self.seed), self.groups)
        self._take_counters(counted, values, np.arange(self.groups, dtype=np.int32), shrink=False)
        require(self.counters.index.size == len(counted.counts), "an item is repeated")


def _contents(counted: Counted, values: Sequence[pa.Array], item: list[str]) -> dict[str, Any]:
    return {"items": pa.RecordBatch.from_arrays(list(values), item), **counted.to_state()}


def _settle_support_and_error(
    support: float | None, top: int | None, error: float | None
) -> tuple[float | None, float]:
    if top is not None:
        if support is not None:
            raise InputError("give a support or a top, not both")
        check_limits(top=top)
        usual = min(0.0001, 0.01 / top)
    else:
        support = DEFAULT_SUPPORT if support is None else float(support)
        if not 0 < support <= 1:
            raise InputError(
                f"the support is a share above 0 and at most 1, like 0.001, not {support:g}"
            )
        usual = float(Fraction(str(support)) / 10)
    error = usual if error is None else float(error)
    if not 0 < error <= (support or 1):
        raise InputError(f"the error is above 0 and at most {support or 1:g}, not {error:g}")
    return support, error
