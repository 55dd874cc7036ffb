"""Frequent itemsets with certain bounds: CARMA, Lossy Counting and estDec on one lattice.

The three differ in when an itemset enters and leaves. All go a buffer of baskets at a time, where
the papers of CARMA (Hidber 1999) and estDec (Chang and Lee 2003) go a basket at a time.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError, check_limits
from motherlode.sketches.itemsets import baskets
from motherlode.sketches.itemsets.closure import condensed
from motherlode.sketches.itemsets.eclat import BasketSweep
from motherlode.sketches.itemsets.subsets import Subsets, spelled
from motherlode.sketches.kernel import Array
from motherlode.sketches.patterns.growth import Buffer, Sweep, one_in
from motherlode.sketches.patterns.lattice import NONE, Lattice
from motherlode.sketches.patterns.pattern_summary import BOUNDS, PatternSummary

DEFAULT_SUPPORT = 0.01
METHODS = ("carma", "lossy", "estdec")
_PRUNED_AT = 0.8  # of the floor, in estDec


class ItemsetSummary(PatternSummary):
    """What itemsets and rules share."""

    noun: ClassVar[str] = "itemset"
    are_sets: ClassVar[bool] = True
    buffer_scale: ClassVar[int] = 8
    bytes_per_pattern: ClassVar[int] = 512
    bytes_per_label: ClassVar[int] = 64

    def __init__(
        self,
        support: float,
        item: str | Sequence[str] | None,
        separator: str | None,
        method: str | None,
        error: float | None,
        max_size: int | None,
        memory: int | None,
        **parameters: Any,
    ) -> None:
        self.method = method or ("carma" if error is None else "lossy")
        if self.method not in METHODS:
            raise InputError(f"the method is one of {', '.join(METHODS)}, not {method!r}")
        if self.method == "lossy" and error is None and 0 < support <= 1:
            error = float(Fraction(str(support)) / 10)
        check_limits(min_count=parameters["min_count"])
        named = items.names(item) or None
        super().__init__(
            float(support),
            error,
            max_size,
            memory,
            item=named,
            separator=separator or None,
            method=self.method,
            **parameters,
        )

    @property
    def reads(self) -> list[str] | None:
        return self.parameters["item"]

    @property
    def least_count(self) -> float:
        return max(super().least_count, self.parameters["min_count"] or 0)

    @property
    def _least(self) -> str:
        least = self.parameters["min_count"]
        return super()._least + (f", a count of {least:,} or more" if least else "")

    def change_support(self, support: float) -> None:
        """Go on under another support, as CARMA allows.

        After a fall, `is_complete` is false until enough baskets have come to outweigh what the
        higher support let go.
        """
        changed: dict[str, Any] = self.parameters | {"support": support}
        self.parameters = type(self)(**changed).parameters
        self.support = self._share = self.parameters["support"]

    def _take(self, batch: pa.RecordBatch, weights: Array) -> None:
        columns = items.select(batch, self.reads or batch.schema.names)
        if not (len(batch) or any(kind != pa.null() for kind in columns.schema.types)):
            return
        if separator := self.parameters["separator"]:
            columns = baskets.split_cells(columns, separator)
        self.families = items.agreed(self.families, baskets.families(columns))
        part = baskets.numbered_baskets(columns, weights, self._vocabulary)
        self.records, self.nulls = (
            self.records + len(batch),
            self.nulls + len(batch) - len(part.marks),
        )
        self._hold(part)

    def _sweep(self, buffer: Buffer, is_last: bool) -> Sweep:
        return BasketSweep(buffer, len(self._vocabulary), bool((buffer.weights != 1).any()))

    def _thinned(self, buffer: Buffer, step: int) -> Buffer:
        is_kept = one_in(step, len(buffer.marks))
        return Buffer(
            buffer.labels[is_kept.repeat(buffer.marks)],
            buffer.marks[is_kept],
            buffer.weights[is_kept],
        )

    def _stay(self, floor: float) -> float:
        return floor * _PRUNED_AT if self.method == "estdec" else floor

    def _bounds(self, found: Lattice, entries: Array) -> list[Array]:
        _, lowers, uppers = super()._bounds(found, entries)
        return [uppers if self.method == "estdec" else lowers, lowers, uppers]

    def _check(self, buffer: Buffer) -> None:
        checked(buffer.marks, np.int64, len(buffer.marks), 0, len(buffer.labels))
        require(buffer.marks.sum() == len(buffer.labels), "the baskets do not hold the items")
        require(not baskets.has_repeats(buffer), "a basket repeats an item")


class FrequentItemsets(ItemsetSummary):
    """The sets of items that a share of the baskets hold.

    Each true count lies from `lower` to `upper`, after any updates and merges, and every itemset
    that reaches the support is in the result.

    >>> sets = FrequentItemsets(0.6).update([["tea", "milk"], ["tea"], ["milk", "tea", "jam"]])
    >>> [(row["items"], row["estimate"]) for row in sets.result().to_pylist()]
    [(['tea'], 3), (['milk'], 2), (['milk', 'tea'], 2)]

    Args:
        support: the least share of the baskets.
        min_count: the least count besides, which keeps chance itemsets out of a small key or window.
        item: a column of lists; or columns whose cells are items, as `column=value`. By default all.
        separator: what stands between the items in a text cell that holds several.
        method: `carma` admits an itemset just under the support; `lossy` at `error`; `estdec` like
            `carma`, but lets it go later, which suits fading counts, and estimates by the upper bound.
        error: the share of the baskets by which `lower` and `upper` may differ; for `lossy`, a tenth
            of the support unless given. Zero holds the baskets themselves, and is exact.
        max_size: the most items in an itemset.
        only: `closed` leaves out an itemset if a larger one surely has its count; `maximal`, if a
            larger one is surely frequent.
        memory: bytes, past which an update or a result is refused.
        seed: of the hash function.
        gives_up: whether too many itemsets give one row of nulls instead, leaving `is_complete` false
            if the counts are lost. That keeps one key or window from ending the others.
    """

    def __init__(
        self,
        support: float = DEFAULT_SUPPORT,
        *,
        min_count: int | None = None,
        item: str | Sequence[str] | None = None,
        separator: str | None = None,
        method: str | None = None,
        error: float | None = None,
        max_size: int | None = None,
        only: str | None = None,
        memory: int | None = None,
        seed: int = 0,
        gives_up: bool | None = None,
    ) -> None:
        if only not in (None, "closed", "maximal"):
            raise InputError(f"only takes closed or maximal, not {only!r}")
        super().__init__(
            support,
            item,
            separator,
            method,
            error,
            max_size,
            memory,
            only=only,
            seed=seed,
            min_count=min_count,
            gives_up=gives_up,
        )
        self.only = only

    def _rows(self, found: Lattice, entries: Array) -> pa.Table:
        if self.only:
            entries = entries[found.lowers[entries] > 0]
            entries = entries[~self._is_covered(found, entries)[entries]]
        lists, places = spelled(found, entries, self._vocabulary.values())
        bounds = self._bounds(found, entries)
        order = np.lexsort((places, -bounds[0]))
        return pa.table([lists, *bounds], ["items", *BOUNDS]).take(order)

    def _instead_of_all(self, buffer: Buffer) -> Lattice:
        if self.only and not (self._swept or self.is_weighed or self.max_size):
            wanted = int(self.least_count), self.only == "maximal"
            limits = self._most_patterns, self.memory // 2
            if found := condensed(buffer, len(self._vocabulary), *wanted, *limits):
                return found
        return super()._instead_of_all(buffer)

    def _is_covered(self, found: Lattice, entries: Array) -> Array:
        subsets, is_covered = Subsets(found), np.zeros(found.size + 1, np.bool_)
        for some in np.array_split(entries, len(entries) // (1 << 16) + 1):
            rows, members = subsets.members(some)
            larger = some[rows]
            smaller = subsets.without(larger, members)
            least = found.uppers[smaller] * (1 - 2**-40 * self.is_weighed)
            needed = least if self.only == "closed" else self.least_count
            is_covered[np.where(found.lowers[larger] >= needed, smaller, NONE)] = True
        return is_covered
