"""Statistics of every column in one pass."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.frequency import ranking
from motherlode.sketches.item_summary import ItemSummary, Rows
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import Array
from motherlode.sketches.keys import WINDOW
from motherlode.sketches.moments import overlap
from motherlode.sketches.moments.interval import Interval
from motherlode.sketches.moments.moments import Moments
from motherlode.sketches.moments.statistics import STATISTICS, ItemStatistics, check_statistic

RESULT_COLUMNS = ("item", "statistic", *Interval._fields)


class Profile(ItemSummary):
    """Distinct counts, skew and quantiles of several items, hashing each value once.

    A row of the result is an `item`, a `statistic`, its `estimate`, and bounds. They are certain
    for `rows`, `nulls`, `max_count` and quantiles, and a 95% interval for the rest. Everything is
    exact up to about 0.2/error² distinct values. A statistic that is not defined, such as the
    median of words, has no row.

    >>> table = Profile(statistics=["distinct", "p50"]).update({"port": [22, 80, 80]}).result()
    >>> table.select(["item", "statistic", "estimate"]).to_pydict()
    {'item': ['port', 'port'], 'statistic': ['distinct', 'p50'], 'estimate': [2.0, 80.0]}

    Args:
        item: a list of items, each a column or a list of columns; by default each column.
        statistics: of `rows` (not null), `nulls`, `distinct`, `self_join`, `max_count`, `gini`,
            `f3` to `f8`, and `p0` to `p100`.
        error: the relative standard error of `distinct` and `self_join`, and the most relative
            error of a quantile.
        by: key columns. Keys come ranked by the first statistic of the first item.
        top: how many keys to list.
        seed: of the hash function.
    """

    leaves_out_null_items: ClassVar[bool] = False  # each item has its own

    def __init__(
        self,
        item: str | Sequence[str | Sequence[str]] | None = None,
        *,
        statistics: Columns = None,
        error: float = 0.01,
        by: Columns = None,
        top: int | None = None,
        seed: int = 0,
        **more: Any,
    ) -> None:
        named = [items.names(each) for each in ([item] if isinstance(item, str) else item or ())]
        named = [each for place, each in enumerate(named) if each and each not in named[:place]]
        self.statistics = list(
            dict.fromkeys([statistics] if isinstance(statistics, str) else statistics or STATISTICS)
        )
        for statistic in self.statistics:
            check_statistic(statistic)
        if not 0.001 <= error <= 0.1:
            raise InputError(f"the error is a share from 0.001 to 0.1, not {error:g}")
        if top is not None and not (isinstance(top, int) and top > 0 and by):
            raise InputError("top is a number of keys from 1 up, so it needs key columns (by)")
        if more.keys() - ({"weight"} if self.takes_deletions else set()):
            raise TypeError(f"{self.kind} takes no argument {min(more)!r}")
        columns = list(dict.fromkeys(name for each in named for name in each))
        super().__init__(
            columns, by, seed, statistics=self.statistics, error=error, top=top, **more
        )
        self.parameters["item"], self.top, self._named_items = named or None, top, named
        self._each: list[ItemStatistics] = []
        self.decays = "distinct" not in self.statistics

    @property
    def items(self) -> list[list[str]]:
        return self._named_items or [[name] for name in self.item]

    def item_among(self, schema: pa.Schema) -> list[str]:
        """By default, every column that holds single values, those inside structs included."""
        plain = {
            name: kind
            for name, kind in items.leaves(schema)
            if not pa.types.is_nested(items.kept_type(kind))
        }
        found = super().item_among(pa.schema(plain))
        return self.item if sorted(found) == sorted(self.item) else found

    def result(self) -> pa.Table:
        found, groups = list(self._read()), self._ranked()
        bounds = [
            np.array([interval[n][groups] for _, _, interval in found])
            .reshape(len(found), len(groups))
            .T
            for n in range(3)
        ]
        rows, kinds = np.nonzero(~np.isnan(bounds[0]))
        labels = [pa.array([each[n] for each in found], pa.string()).take(kinds) for n in range(2)]
        columns = [
            *self.key_columns(groups[rows]),
            *labels,
            *(bound[rows, kinds] for bound in bounds),
        ]
        return pa.table(columns, [*items.result_names(self.by, RESULT_COLUMNS), *RESULT_COLUMNS])

    def narrowed(self) -> Self:
        """A summary with the same result, that holds only the keys that are in it."""
        if not self.top:
            return self
        leaders = self.empty()._take_in(self, self._ranked())
        leaders._keyless = self.records - leaders.records
        return leaders

    def overlap(self, other: "Profile") -> pa.Table:
        """How the one item of this summary overlaps that of another, with 95% intervals.

        `join_size` is how many rows a join on the item would give, and needs `self_join` in both.
        `union`, `intersection` and `jaccard` are of the distinct items, and need `distinct`.
        """
        for name in ("error", "seed"):
            if self.parameters[name] != other.parameters[name]:
                raise InputError(
                    f"{name} differs: {self.parameters[name]} and {other.parameters[name]}"
                )
        left, right = self.only_item(), other.only_item()
        if self.families and other.families:
            items.check_comparable(self.families, other.families)
        shared, found = set(self.statistics) & set(other.statistics), {}
        if not shared & {"self_join", "distinct"}:
            raise InputError("an overlap needs distinct or self_join in both summaries")
        if "self_join" in shared:
            least = -np.inf if self.weight or other.weight else 0
            found["join_size"] = overlap.join_size(left, right).within(least, np.inf)
        if "distinct" in shared:
            found |= overlap.compare_sets(left, right)
        bounds = np.array(list(found.values()), np.float64).T
        table = pa.table([list(found), *bounds], list(RESULT_COLUMNS[1:]))
        return table.filter(~np.isnan(bounds[0]))

    def only_item(self) -> Moments:
        """The moments of a summary that has one item and no keys."""
        statistics = self._each[0] if self._each else self._new_statistics()
        if self.by or len(self.items) > 1 or not statistics.moments:
            raise InputError("this needs a summary of one item's moments, without keys")
        return statistics.moments

    @property
    def nulls(self) -> int:
        """How many rows' first item was null."""
        return int(self._each[0].nulls(self.groups).sum()) if self._each else 0

    def keyed(self, by: Columns) -> Self:
        has_keys = set(items.names(by)) - {WINDOW}
        return type(self)(**{**self.parameters, "by": by, "top": self.top if has_keys else None})

    def scale(self, factor: float) -> None:
        if not self.decays:
            raise InputError("distinct counts cannot forget; give windows, or other statistics")
        for each in self._each:
            each.scale(factor)

    def _compared_parameters(self) -> dict[str, Any]:
        """Items may come in another order, as a file's columns may."""
        return self.parameters | {"item": sorted(map(",".join, self._named_items)) or None}

    def _bind(self, item: list[str], families: dict[str, str]) -> None:
        if self.items != [self.item] and item and sorted(item) == sorted(self.item):
            item, families = (
                self.item,
                {name: families[name] for name in self.item + self.by if families},
            )
        super()._bind(item, families)

    def _read(self) -> Iterator[tuple[str, str, Interval]]:
        for columns, each in zip(self.items, self._fitted(), strict=True):
            for statistic in self.statistics:
                yield (
                    ",".join(columns),
                    statistic,
                    each.read(statistic, self._records[: self.groups]),
                )

    def _ranked(self) -> Array:
        """The groups of the result, in order."""
        if not (self.by and self.groups):
            return np.arange(self.groups)
        first = np.nan_to_num(next(self._read())[2].estimate, nan=-np.inf)
        if self.by[0] == WINDOW:
            windows, *keys = self.keys.values.columns()
            order = items.ascending([windows, -first, *keys])
            return order[ranking.ranks(windows.to_numpy()[order]) < (self.top or self.groups)]
        groups = items.leaders(first, self.top)
        return groups[items.ascending([-first[groups], *self.key_columns(groups)])[: self.top]]

    def _new_statistics(self) -> ItemStatistics:
        return ItemStatistics(
            self.statistics, self.parameters["error"], self.seed, bool(self.weight)
        )

    def _fitted(self) -> list[ItemStatistics]:
        self._each = self._each or [self._new_statistics() for _ in self.items]
        for each in self._each:
            each.fit(self.groups)
        return self._each

    def _add(self, rows: Rows) -> None:
        by_name = dict(zip(self.item, rows.columns, strict=True))
        for columns, each in zip(self.items, self._fitted(), strict=True):
            each.add(rows._replace(columns=[by_name[name] for name in columns]))

    def _absorb(self, other: Self, homes: Array) -> None:
        theirs = dict(zip(map(tuple, other.items), other._fitted(), strict=True))
        for columns, ours in zip(self.items, self._fitted(), strict=True):
            ours.absorb(theirs[tuple(columns)], homes)

    def _contents(self) -> dict[str, Any]:
        return {"items": [each.to_state(self.groups) for each in self._fitted()]}

    def _restore_contents(self, state: dict[str, Any]) -> None:
        for each, stored in zip(self._fitted(), state["items"], strict=True):
            each.restore(stored, self._records)
