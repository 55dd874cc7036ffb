"""The statistics of one item: which sketches each needs, and how it is read from them."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, hashing, items
from motherlode.sketches.encoding import checked, checked_counts
from motherlode.sketches.errors import InputError, suggestion
from motherlode.sketches.item_summary import Rows
from motherlode.sketches.kernel import Array
from motherlode.sketches.keys import count_rows
from motherlode.sketches.moments.interval import Interval
from motherlode.sketches.moments.moments import BITMAPS, HEAVY, SAMPLE, SIGNS, Moments, exact_up_to
from motherlode.sketches.moments.quantiles import Histograms
from motherlode.sketches.moments.tallies import Words
from motherlode.sketches.numbers import parse_numbers

STATISTICS = (
    "rows",
    "nulls",
    "distinct",
    "self_join",
    "max_count",
    "gini",
    "f3",
    "p50",
    "p90",
    "p99",
)
_NEEDS = {
    "rows": (),
    "nulls": (),
    "distinct": (BITMAPS,),
    "self_join": (SIGNS,),
    "gini": (SIGNS,),
    "max_count": (HEAVY,),
    **{f"f{k}": (HEAVY, SAMPLE, SIGNS) for k in range(3, 9)},
}


def is_quantile(statistic: str) -> bool:
    return bool(re.fullmatch(r"p(\d\d?(\.\d+)?|100)", statistic))


def check_statistic(statistic: str) -> None:
    if statistic not in _NEEDS and not is_quantile(statistic):
        advice = (
            "moments go from f3 to f8"
            if re.fullmatch(r"f\d+", statistic)
            else suggestion(statistic, STATISTICS, "statistics")
        )
        raise InputError(f'no statistic "{statistic}"; {advice}')


class ItemStatistics:
    def __init__(
        self, statistics: Sequence[str], error: float, seed: int, has_weights: bool
    ) -> None:
        needs = {name for statistic in statistics for name in _NEEDS.get(statistic, ())}
        self.moments = Moments(needs, error, seed) if needs else None
        # Given up at the first value that is no number.
        self.histograms = (
            Histograms(error, exact_up_to(error)) if any(map(is_quantile, statistics)) else None
        )
        self._seed, self._has_weights = seed, has_weights
        self._nulls = np.zeros(1, np.int64)
        self._faded: Array | None = (
            None  # under forgetting: each group's weight of rows and of nulls
        )

    def scale(self, factor: float) -> None:
        self._fade()[:] *= factor
        for part in (self.moments, self.histograms):
            if part:
                part.scale(factor)

    def fit(self, groups: int) -> None:
        self._nulls = buffers.grown(self._nulls, groups)
        if self._faded is not None:
            self._faded = buffers.grown(self._faded, len(self._nulls))
        for part in (self.moments, self.histograms):
            if part:
                part.fit(groups)

    def add(self, rows: Rows) -> None:
        columns, groups, weights = rows
        present = items.present(columns)
        if present is not None:
            count_rows(self._nulls, None if groups is None else groups[~present], (~present).sum())
        if weights is not None and weights.dtype == np.float64:
            cells = 2 * (0 if groups is None else groups) + (0 if present is None else ~present)
            sums = np.bincount(np.broadcast_to(cells, weights.shape), weights, self._fade().size)
            self._fade()[:] += sums.reshape(-1, 2)
        if (
            groups is None
            and weights is None
            and len(columns) == 1
            and pa.types.is_dictionary(columns[0].type)
        ):
            columns, weights = _by_dictionary(columns[0])
            present = items.present(columns)
        if self.moments:
            for part, hashes in hashing.hash_blocks(columns, self._seed):
                words = Words(
                    hashes, *(None if each is None else each[part] for each in (groups, weights))
                )
                self.moments.add(
                    words if present is None else words.only(np.flatnonzero(present[part]))
                )
        if self.histograms:
            self._add_numbers(columns, groups, weights)

    def absorb(self, other: "ItemStatistics", homes: Array) -> None:
        kept = np.flatnonzero(homes >= 0)
        np.add.at(self._nulls, homes[kept], other._nulls[kept])
        if other._faded is not None:
            np.add.at(self._fade(), homes[kept], other._faded[kept])
        if self.moments and other.moments:
            self.moments.absorb(other.moments, homes)
        self.histograms = self.histograms if other.histograms else None
        if self.histograms and other.histograms:
            self.histograms.absorb(other.histograms, homes)

    def nulls(self, groups: int) -> Array:
        return self._nulls[:groups]

    def read(self, statistic: str, records: Array) -> Interval:
        """By group; NaN where it is not defined."""
        nulls = self.nulls(len(records))
        rows = (records - nulls).astype(np.float64)
        if self._faded is not None:
            rows, nulls = self._faded[: len(records)].T
        if statistic in ("rows", "nulls"):
            return Interval.exact(rows if statistic == "rows" else nulls.astype(np.float64))
        if is_quantile(statistic):
            share = Fraction(statistic[1:]) / 100
            return (
                self.histograms.quantile(share)
                if self.histograms
                else Interval.exact(rows * np.nan)
            )
        assert self.moments
        if statistic == "distinct":
            return self.moments.distinct().within(0, rows)
        if statistic == "max_count":
            return self.moments.max_count()
        if statistic not in ("self_join", "gini"):
            return self.moments.moment(int(statistic[1:]))
        self_join = self.moments.self_join().within(
            *((0, np.inf) if self._has_weights else (rows * self.moments.is_whole, rows**2))
        )
        if statistic == "self_join":
            return self_join
        estimate, upper, lower = (
            1 - each / np.where(rows**2, rows**2, np.nan) for each in self_join
        )
        return Interval(estimate, lower, upper)

    def to_state(self, groups: int) -> list[Any]:
        nulls = self.nulls(groups)
        parts = (part.to_state() if part else 0 for part in (self.moments, self.histograms))
        faded = [] if self._faded is None else [self._faded[:groups].reshape(-1)]
        return [nulls if nulls.any() else 0, *parts, *faded]

    def restore(self, state: list[Any], records: Array) -> None:
        nulls, moments, histograms, *faded = state
        if faded:
            self._fade()[: len(records)] = checked_counts(faded[0], 2 * len(records), 0).reshape(
                -1, 2
            )
        if isinstance(nulls, np.ndarray):
            self._nulls = checked(nulls, np.int64, len(records), 0, records)
        if self.moments:
            self.moments.restore(moments, None if self._has_weights else 1)
        self.histograms = self.histograms if histograms else None
        if self.histograms:
            self.histograms.restore(histograms)

    def _fade(self) -> Array:
        if self._faded is None:
            self._faded = np.zeros((len(self._nulls), 2))
            if self.moments:
                self.moments.is_whole = False
        return self._faded

    def _add_numbers(
        self, columns: list[pa.Array], groups: Array | None, weights: Array | None
    ) -> None:
        if (numbers := _as_numbers(columns)) is None or not self.histograms:
            self.histograms = None
            return
        rows = Words(
            numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), groups, weights
        )
        is_finite = np.isfinite(rows.words)
        values, groups, weights = rows if is_finite.all() else rows.only(np.flatnonzero(is_finite))
        self.histograms.add(buffers.frozen(values), groups, weights)


def _as_numbers(columns: list[pa.Array]) -> pa.Array | None:
    family = items.family("", columns[0].type)
    if len(columns) > 1 or not family.startswith(
        ("text", "integer", "float", "decimal", items.UNKNOWN)
    ):
        return None
    for sample in (columns[0][:64], columns[0]):  # most text shows at once that it is no number
        numbers, bad = parse_numbers(sample, "")
        if bad is not None:
            return None
    return numbers


def _by_dictionary(column: pa.DictionaryArray) -> tuple[list[pa.Array], Array]:
    """The values that occur, and how often."""
    counts = np.bincount(buffers.values(column.indices.drop_null()).astype(np.intp))
    used = np.flatnonzero(counts)
    return [column.dictionary.take(used)], counts[used]
