"""What all summaries of items share: their columns, weights, keys and the rows left out."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, items, numbers
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError, check_seed
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import Array
from motherlode.sketches.keys import Keys, count_rows
from motherlode.sketches.summary import Summary

NULL_ITEMS, NULL_WEIGHTS = "null items", "null weights"


class Rows(NamedTuple):
    """A batch as an algorithm sees it."""

    columns: list[pa.Array]  # the item's, takeable
    groups: Array | None  # each row's key; None without keys
    weights: Array | None  # zero for a row that is left out; None if all are one

    def part(self, rows: slice) -> tuple[Array | None, Array | None]:
        """The weights and groups of some rows."""
        weights, groups = self.weights, self.groups
        return None if weights is None else weights[rows], None if groups is None else groups[rows]


class ItemSummary(Summary):
    """Keeps all keys in flat arrays, indexed by group. Without keys there is one group, 0."""

    takes_deletions: ClassVar[bool] = False
    leaves_out_null_items: ClassVar[bool] = True

    def __init__(self, item: Columns, by: Columns, seed: int, **parameters: Any) -> None:
        check_seed(seed)
        if "weight" in parameters:
            parameters["weight"] = items.names(parameters["weight"]) or None
        item, by = items.names(item) or None, items.names(by) or None
        super().__init__(**parameters, item=item, by=by, seed=seed)
        self.seed, self.item = seed, item or []  # the first batch names the item if no one has
        self._named = item
        if shared := set(self.item) & set(self.by):
            raise InputError(f'"{min(shared)}" is both a key and part of the item')
        self.families: dict[str, str] = {}
        self.keys = Keys(seed)
        self.null_weights = 0  # cells
        self._keyless = 0  # records of keys that were dropped
        self._records = np.zeros(1, np.int64)  # by group
        self._nulls = np.zeros(1, np.int64)

    @property
    def weight(self) -> list[str]:
        return self.parameters.get("weight") or []

    @property
    def reads(self) -> list[str] | None:
        named = self._named
        return list(dict.fromkeys(named + self.by + self.weight)) if named else None

    @property
    def groups(self) -> int:
        return len(self.keys) if self.by else 1

    @property
    def records(self) -> int:
        """How many rows were seen, those left out included."""
        return int(self._records.sum()) + self._keyless

    @property
    def nulls(self) -> int:
        """How many rows were left out because every column of their item was null."""
        return int(self._nulls.sum())

    @property
    def omissions(self) -> Counter[str]:
        return +Counter({NULL_ITEMS: int(self._nulls.sum()), NULL_WEIGHTS: self.null_weights})

    def add_weighed(self, batch: pa.RecordBatch, weights: Array) -> None:
        if not self.decays:
            self.scale(1.0)  # refuses, with the reason
        self._update(batch, weights)

    def item_among(self, schema: pa.Schema) -> list[str]:
        """The item's columns in a table: those named, or else all but the weights and keys."""
        item = self._named or [c for c in schema.names if c not in self.by + self.weight]
        if not item:
            raise InputError("no column is left to be the item")
        return item

    def split(self, parts: int) -> Iterator[tuple[int, Self]]:
        if not self.by:
            yield 0, self
            return
        homes = self.keys.checks() % np.uint64(parts)
        for part in range(parts):
            piece = self.empty()._take_in(self, np.flatnonzero(homes == part))
            if not part:
                piece.null_weights, piece._keyless = self.null_weights, self._keyless
            yield part, piece

    def rolled_up(self, by: Columns) -> Self:
        """The summary over fewer key columns, or none."""
        items.check_coarser(by, self.by)
        coarser = self.keyed(by)
        coarser._merge(self)
        coarser.covers = self.covers
        return coarser

    def per_key(self) -> Iterator[tuple[list[pa.Array], Self]]:
        """Each key, as columns of one row, with a summary of its own that has no keys."""
        step = math.ceil(self.groups / 32)  # taking one key costs as much as the summary is large
        for start in range(0, self.groups, step or 1):
            chosen = np.arange(start, min(start + step, self.groups))
            if step > 1:
                yield from self.empty()._take_in(self, chosen).per_key()
            else:
                yield (
                    self.key_columns(chosen),
                    self.keyed(None)._take_in(self, chosen),
                )

    def keyed(self, by: Columns) -> Self:
        """An empty summary like this one, with other key columns."""
        return type(self)(**{**self.parameters, "by": by})

    def _update(self, batch: pa.RecordBatch, factors: Array | None = None) -> None:
        columns, keys, weights, null_weights = self.read(batch)
        if factors is not None:
            weights = factors if weights is None else weights * factors
        if weights is not None:
            self._check_room(numbers.total_weight(weights))
        self._bind(columns.schema.names, items.families(columns) | items.families(keys))
        groups = self.keys.number(keys.columns) if self.by else None
        self._fit()
        count_rows(self._records, groups, len(batch))
        present = items.present(columns.columns) if self.leaves_out_null_items else None
        if present is not None:
            count_rows(self._nulls, None if groups is None else groups[~present], (~present).sum())
            weights = present.astype(np.int64) if weights is None else weights * present
        self.null_weights += null_weights
        self._add(Rows(columns.columns, groups, weights))

    def read(
        self, batch: pa.RecordBatch
    ) -> tuple[pa.RecordBatch, pa.RecordBatch, Array | None, int]:
        """The item's columns, the key's, the weights, and how many of those were null."""
        item = self.item_among(batch.schema)
        weighed = (
            numbers.sum_weights(batch, self.weight, self.takes_deletions)
            if self.weight
            else (None, 0)
        )
        return items.select(batch, item), items.select(batch, self.by), *weighed

    def _bind(self, item: list[str], families: dict[str, str]) -> None:
        if self.item and item and item != self.item:
            raise InputError(f"the item differs: {', '.join(self.item)} and {', '.join(item)}")
        seen = {name: each for name, each in families.items() if name in item or name in self.by}
        self.families = items.agreed(self.families, seen)
        self.item = self.item or item

    def _fit(self) -> None:
        self._records = buffers.grown(self._records, self.groups)
        self._nulls = buffers.grown(self._nulls, self.groups)

    def _merge(self, other: Self) -> None:
        self._take_in(other, np.arange(other.groups))
        self.null_weights += other.null_weights
        self._keyless += other._keyless

    def _take_in(self, other: Self, chosen: Array, given: Mapping[str, pa.Array] = {}) -> Self:
        """Add some of another summary's groups to those with the same key here. Columns of their
        keys may be `given` instead."""
        self._check_room(other._mass())
        families = other.families and other.families | items.families(pa.record_batch(given))
        self._bind(other.item, families and {name: families[name] for name in other.item + self.by})
        if not other.families:
            return self
        homes = np.full(other.groups, -1, np.int32)
        if self.by:
            keys = {**dict(zip(other.by, other.keys.values.take(chosen), strict=True)), **given}
            homes[chosen] = self.keys.number([keys[name] for name in self.by])
        else:
            homes[chosen] = 0
        self._fit()
        np.add.at(self._records, homes[chosen], other._records[chosen])
        np.add.at(self._nulls, homes[chosen], other._nulls[chosen])
        self._absorb(other, homes)
        return self

    def _check_room(self, weight: float) -> None:
        total = self._mass() + weight
        if isinstance(total, int) and total > numbers.MOST_WEIGHT:
            raise InputError(numbers.TOO_HEAVY)

    def key_columns(self, groups: Array) -> list[pa.Array]:
        return (
            self.keys.values.take(groups)
            if self.keys.values.types
            else [pa.nulls(0)] * len(self.by)
        )

    def _state(self) -> dict[str, Any]:
        return self._frame() | self._contents() if self.families else {}

    def _frame(self) -> dict[str, Any]:
        """The state that this class keeps."""
        state: dict[str, Any] = {
            "columns": list(self.families.items()),
            "records": self._records[: self.groups],
        }
        rare: dict[str, Any] = {
            "nulls": self._nulls[: self.groups],
            "null_weights": self.null_weights,
            "keyless": self._keyless,
        }
        state |= {name: value for name, value in rare.items() if np.any(value)}
        if self.by:
            state["keys"] = pa.RecordBatch.from_arrays(self.keys.values.columns(), self.by)
        return state

    def _restore(self, state: dict[str, Any]) -> None:
        if not state:
            return
        families = dict(state["columns"])
        require(
            all(isinstance(word, str) for pair in families.items() for word in pair), "bad columns"
        )
        self._bind([name for name in families if name not in self.by], families)
        require(self.item and list(self.families) == self.item + self.by, "columns are missing")
        if self.by:
            self.keys.number(self._stored_columns(state["keys"], self.by))
            require(len(self.keys) == len(state["keys"]), "a key is repeated")
        self._records = checked(state["records"], np.int64, self.groups, 0).copy()
        nulls = state.get("nulls", np.zeros_like(self._records))
        self._nulls = checked(nulls, np.int64, self.groups, 0, self._records).copy()
        self.null_weights, self._keyless = (
            int(state.get(name, 0)) for name in ("null_weights", "keyless")
        )
        self._restore_contents(state)

    def _stored_columns(self, batch: pa.RecordBatch, names: list[str]) -> list[pa.Array]:
        require(
            items.families(batch) == {name: self.families[name] for name in names}, "types differ"
        )
        return items.select(batch, names).columns

    def _mass(self) -> float:
        """The total weight seen, which must stay within 64 bits."""
        return self.records

    @abstractmethod
    def _add(self, rows: Rows) -> None: ...

    @abstractmethod
    def _absorb(self, other: Any, homes: Array) -> None:
        """Add the other's group g to group `homes[g]` here, or drop it where that is -1."""

    @abstractmethod
    def _contents(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore_contents(self, state: dict[str, Any]) -> None: ...
