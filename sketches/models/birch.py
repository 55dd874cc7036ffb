"""BIRCH (Zhang, Ramakrishnan and Livny 1997): clusters from one pass, in bounded memory.

Sizes add up to the records exactly, and each centre is the exact mean of the records it counts.
Which records those are depends a little on their order and on the tree of merges.
"""

from collections import Counter
from typing import Any, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError, whole_number
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import Array
from motherlode.sketches.measures import CATEGORICAL, LARGEST, likely_kind
from motherlode.sketches.models.cf_tree import CFTree, Entries, points
from motherlode.sketches.models.features import Features, as_table, check_same_columns
from motherlode.sketches.models.grouping import Grouping, grouped
from motherlode.sketches.ordered import ROW, without_numbers
from motherlode.sketches.summary import Summary

RESULT_COLUMNS = ("cluster", "size", "radius", "center")
_ENTRIES_PER_CLUSTER, _LEAST_ENTRIES, _MOST_ENTRIES = 20, 500, 100_000


class Birch(Summary):
    """Keeps up to `entries` small clusters, and joins them into `clusters` when asked.

    Without `clusters`, their number is found from the data. Without `columns`, it takes the numeric
    ones. With `scale`, a column's unit does not matter. A missing value is at no distance.

    >>> places = Birch(2).update({"x": [0, 2, 100, 104, 102], "y": [5, 5, 9, 9, 9]})
    >>> places.result().select(["cluster", "size", "center"]).to_pylist()
    [{'cluster': 0, 'size': 3, 'center': [102.0, 9.0]}, {'cluster': 1, 'size': 2, 'center': [1.0, 5.0]}]
    >>> places.predict({"x": [3, 90], "y": [4, None]}).tolist()
    [1, 0]
    """

    decays = True

    def __init__(
        self,
        clusters: int | None = None,
        *,
        columns: Columns = None,
        entries: int | None = None,
        scale: bool = True,
    ) -> None:
        if clusters is not None:
            whole_number("clusters", clusters, 1, _MOST_ENTRIES // _ENTRIES_PER_CLUSTER)
        if entries is None:
            entries = max(_LEAST_ENTRIES, _ENTRIES_PER_CLUSTER * (clusters or 100))
        whole_number("entries", entries, max(20, 2 * (clusters or 0)), _MOST_ENTRIES)
        columns = items.names(columns) or None
        super().__init__(clusters=clusters, columns=columns, entries=entries, scale=bool(scale))
        self.records = 0
        self.nulls = 0  # records left out because they had no value at all
        self._is_weighed = False
        self._bind(columns or [])

    def _bind(self, names: list[str]) -> None:
        self.features = Features.numeric(names)
        self._tree = CFTree(len(names), self.parameters["entries"], self.parameters["scale"])
        self._grouping: Grouping | None = None

    @property
    def reads(self) -> list[str] | None:
        return self.parameters["columns"]

    @property
    def omissions(self) -> Counter[str]:
        return +Counter({"records left out for having no value at all": self.nulls})

    def grouping(self) -> Grouping:
        if self._grouping is None:
            entries, given = self._entries(), self.parameters
            self._grouping = (
                grouped(entries, given["clusters"], given["scale"])
                if len(entries.weights)
                else Grouping(entries, self._tree.scales)
            )
        return self._grouping

    def result(self) -> pa.Table:
        """`radius` is the root mean squared distance to the `center`, in the columns' own units."""
        clusters = self.grouping().clusters
        order = np.argsort(-clusters.weights, kind="stable")[: np.count_nonzero(clusters.weights)]
        weights, means, squares = clusters.take(order)
        offsets = pa.array(np.arange(len(order) + 1) * means.shape[1], pa.int32())
        made = [
            order,
            weights if self._is_weighed else weights.clip(max=2**62).round().astype(np.int64),
            np.sqrt(squares.sum(axis=1) / weights),
            pa.ListArray.from_arrays(offsets, pa.array(means.ravel(), from_pandas=True)),
        ]
        return pa.table(made, RESULT_COLUMNS)

    def predict(self, data: Any) -> Array:
        """Each record's nearest cluster, or -1 for one that has no value."""
        return np.concatenate([self._nearest(batch, None) for batch in self._batches(data)])

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """`row` and `cluster` for each record."""
        batch, rows = without_numbers(batch)
        rows = np.arange(len(batch)) if rows is None else rows
        nearest = self._nearest(batch, rows)
        return pa.record_batch({ROW: rows, "cluster": pa.array(nearest, mask=nearest < 0)})

    def measure(self, batch: pa.RecordBatch) -> Entries:
        """For a refining pass: what the records nearest to each centre add up to."""
        grouping = self.grouping()
        count = len(grouping.clusters.weights)
        blocks = self.features.read(batch, None).blocks() if count else ()
        parts = [points(block).pooled(grouping.nearest(block), count) for _, block in blocks]
        return Entries.summed(parts or [grouping.clusters.pooled(np.full(count, -1), count)])

    def report(self, clusters: Entries) -> None:
        """Let `result` give what a refining pass measured, until more is learnt."""
        self._grouping = Grouping(clusters, self._tree.scales)

    def _nearest(self, batch: pa.RecordBatch, rows: Array | None) -> Array:
        nearest, grouping = np.full(len(batch), -1), self.grouping()
        if len(grouping.clusters.weights):
            for part, records in self.features.read(batch, rows).blocks():
                nearest[part] = grouping.nearest(records)
        return nearest

    def scale(self, factor: float) -> None:
        self._tree.scale(factor)
        self._is_weighed, self._grouping = True, None

    def add_weighed(self, batch: pa.RecordBatch, weights: Array) -> None:
        self._add(batch, np.asarray(weights, np.float64))
        self._is_weighed = True

    def _batches(self, data: Any) -> Any:
        return super()._batches(as_table(data))

    def _update(self, batch: pa.RecordBatch) -> None:
        self._add(batch, None)

    def _add(self, batch: pa.RecordBatch, weights: Array | None) -> None:
        batch, rows = without_numbers(batch)
        if not self.features.names:
            if not len(batch):
                return
            self._bind(_numeric_columns(batch))
        rows = np.arange(self.records, self.records + len(batch)) if rows is None else rows
        for part, records in self.features.read(batch, rows).blocks():
            own = np.ones(len(records)) if weights is None else weights[part]
            if np.isnan(records[:, 0]).any():
                is_blank = np.isnan(records).all(axis=1)
                own, self.nulls = own * ~is_blank, self.nulls + int(is_blank.sum())
            self._tree.add(points(records, own))
        self.records, self._grouping = self.records + len(batch), None

    def _entries(self) -> Entries:
        entries = self._tree.entries()
        return entries.take(entries.weights > 1e-100 * entries.weights.max(initial=1e-200))

    def _merge(self, other: Self) -> None:
        check_same_columns(self.features.names, other.features.names)
        if len(self._tree):
            self._tree.add(other._entries())
        elif other.features.names:
            self._bind(other.features.names)
            self._tree.refill(other._entries(), other._tree.scales.copy(), other._tree.threshold)
        self.records, self.nulls = self.records + other.records, self.nulls + other.nulls
        self._is_weighed, self._grouping = self._is_weighed or other._is_weighed, None

    def _state(self) -> dict[str, Any]:
        entries = self._entries()
        return {
            "columns": self.features.names,
            "records": self.records,
            "nulls": self.nulls,
            "is_weighed": self._is_weighed,
            "threshold": self._tree.threshold,
            "scales": self._tree.scales,
            **{name: array.ravel() for name, array in entries._asdict().items()},
        }

    def _restore(self, state: dict[str, Any]) -> None:
        names, count = items.names(state["columns"]), len(state["weights"])
        require(all(isinstance(name, str) for name in names), "bad columns")
        require(self.reads in (None, names) and (names or not count), "bad columns")
        require(count <= self.parameters["entries"], "there are too many entries")
        self._bind(names)
        self.records, self.nulls = int(state["records"]), int(state["nulls"])
        self._is_weighed, shape = bool(state["is_weighed"]), (count, len(names))
        entries = Entries(
            checked(state["weights"], np.float64, count, 1e-300, 1e30),
            checked(state["means"], np.float64, count * len(names)).reshape(shape),
            checked(state["squares"], np.float64, count * len(names), 0, 1e250).reshape(shape),
        )
        require(not (np.abs(entries.means) > 2 * LARGEST).any(), "a value is too large")
        require(not np.isnan(entries.means).all(axis=1).any(), "an entry has no value")
        require(0 <= state["threshold"] <= 1e300, "a bad threshold")
        scales = checked(state["scales"], np.float64, len(names), 0, 2e30)
        self._tree.refill(entries, scales, float(state["threshold"]))


def _numeric_columns(batch: pa.RecordBatch) -> list[str]:
    sample = items.select(batch.slice(0, 1000), Features(None).names_in(batch.schema))
    if names := [name for name in sample.schema.names if likely_kind(sample[name]) != CATEGORICAL]:
        return names
    raise InputError("no column holds numbers, so there is nothing to cluster")
