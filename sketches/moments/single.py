"""Profiles of one item for one purpose. Their results have the columns of any `Profile`'s."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import hashing, items, numbers
from motherlode.sketches.errors import InputError
from motherlode.sketches.item_summary import Rows
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import Array
from motherlode.sketches.moments.interval import Interval
from motherlode.sketches.moments.moments import SIGNS
from motherlode.sketches.moments.profile import Profile


class _OneItem(Profile):
    """As in `FrequentItems`, the item is the tuple of the named columns, or of all."""

    def __init__(self, item: Columns, statistics: Sequence[str], **parameters: Any) -> None:
        super().__init__([items.names(item)], statistics=statistics, **parameters)
        self.parameters["item"] = items.names(item) or None
        del self.parameters["statistics"]

    @property
    def items(self) -> list[list[str]]:
        return [self.item or [items.PLAIN_COLUMN]]

    def item_among(self, schema: pa.Schema) -> list[str]:
        return super(Profile, self).item_among(schema)


class DistinctCount(_OneItem):
    """The number of distinct items, with a 95% interval, and their overlap with another stream's.

    Exact up to about 0.2/error² items; past that, `error` is the relative standard error. Any order
    of updates and merges gives the same bytes.

    >>> left, right = DistinctCount().update([1, 2, 3]), DistinctCount().update([3, 4])
    >>> left.overlap(right).to_pydict()["estimate"]  # union, intersection, Jaccard
    [4.0, 1.0, 0.25]
    """

    def __init__(
        self,
        error: float = 0.01,
        *,
        item: Columns = None,
        by: Columns = None,
        top: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(item, ["distinct"], error=error, by=by, top=top, seed=seed)


class SelfJoin(_OneItem):
    """F2, the sum of the squared counts, with a 95% interval; join sizes; any one item's count.

    Exact up to about 0.2/error² items; past that, the relative standard error is at most `error`.
    A `weight` is a whole number, and a negative one deletes.

    >>> stock = SelfJoin(weight="n").update({"part": ["a", "b", "a"], "n": [5, 4, -2]})
    >>> stock.result()["estimate"].to_pylist(), stock.counts(["a"])["estimate"].to_pylist()
    ([25.0], [3.0])
    """

    takes_deletions: ClassVar[bool] = True

    def __init__(
        self,
        error: float = 0.01,
        *,
        item: Columns = None,
        weight: Columns = None,
        by: Columns = None,
        top: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(item, ["self_join"], error=error, weight=weight, by=by, top=top, seed=seed)
        self._moved = 0  # the weights' sizes, which no counter can exceed

    def counts(self, asked: Any) -> pa.Table:
        """Some items, as values or a table, each with its estimated count."""
        moments, (item,) = self.only_item(), self.items
        (batch,) = items.as_batches(items.as_table(asked, item[0]).combine_chunks())
        chosen = items.select(batch, item)
        items.check_comparable(self.families or items.families(chosen), items.families(chosen))
        hashes = hashing.fingerprints(chosen.columns, self.seed)[:, 0].copy()
        if moments.slots[0] >= 0:
            found = (
                moments.sketches[SIGNS]
                .counts(hashes)
                .within(-np.inf if self.weight else 0, self._mass())
            )
        else:
            known, _, counts = moments.small.rows()
            places = pa.compute.index_in(hashes, pa.array(known))
            found = Interval.exact(
                pa.array(counts, pa.int64())
                .take(places)
                .fill_null(0)
                .cast(pa.float64(), safe=False)
            )
        return pa.table(
            [*chosen.columns, *found], [*items.result_names(item, found._fields), *found._fields]
        )

    def read(
        self, batch: pa.RecordBatch
    ) -> tuple[pa.RecordBatch, pa.RecordBatch, Array | None, int]:
        columns, keys, weights, nulls = super().read(batch)
        if weights is not None and weights.dtype != np.int64:
            raise InputError(
                "the weights of a self-join are whole numbers, so that sums do not round"
            )
        return columns, keys, weights, nulls

    def _mass(self) -> float:
        return self._moved if self.weight else self.records

    def _add(self, rows: Rows) -> None:
        self._moved += 0 if rows.weights is None else int(numbers.total_weight(rows.weights))
        super()._add(rows)

    def _absorb(self, other: Self, homes: Array) -> None:
        self._moved += other._moved
        super()._absorb(other, homes)

    def _contents(self) -> dict[str, Any]:
        return super()._contents() | {"moved": self._moved}

    def _restore_contents(self, state: dict[str, Any]) -> None:
        self._moved = abs(int(state["moved"]))
        super()._restore_contents(state)
