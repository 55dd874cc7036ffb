"""Quantiles with certain bounds, from a histogram that coarsens as it fills.

A bucket is a float's leading bits, so buckets grow with the value, as in DDSketch (Masson, Rim
and Lee, 2019). A group starts with all 64 bits, which is exact, and gives up the fewest that
bring it down to `size` buckets, but never so many that a bucket is wider than the relative error.
So time stamps, which differ only in late bits, are resolved as well as sizes are. The histogram
does not depend on the order of updates and merges.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.encoding import checked
from motherlode.sketches.frequency.ranking import least_counts
from motherlode.sketches.kernel import U64, Array, kernel
from motherlode.sketches.moments.interval import Interval
from motherlode.sketches.moments.tallies import Tallies, Words

_SIGN = U64(1 << 63)


class Histograms:
    def __init__(self, error: float, size: int) -> None:
        self.is_whole = True  # whether every value was a whole number
        self._size, self._most_dropped = size, 52 + math.floor(math.log2(error))
        self._tallies, self._dropped = (
            Tallies(has_counts=True),
            np.zeros(1, np.uint8),
        )  # bits, by group

    def fit(self, groups: int) -> None:
        self._tallies.fit(groups)
        self._dropped = buffers.grown(self._dropped, groups)

    def add(self, values: Array, groups: Array | None, counts: Array | None) -> None:
        """The values are finite float64s."""
        for start in range(0, len(values), 1 << 16):
            rows = Words(values, groups, counts).only(slice(start, start + (1 << 16)))
            buckets = np.empty(len(rows.words), U64)
            self.is_whole &= _to_buckets(rows.words, rows.groups, self._dropped, buckets)
            self._tallies.add(rows._replace(words=buckets))
            if self._tallies.is_due:
                self._coarsen(slack=2)

    def scale(self, factor: float) -> None:
        self._tallies.scale(factor)

    def absorb(self, other: "Histograms", homes: Array) -> None:
        rows, kept = other._coarsen().rows(homes), np.flatnonzero(homes >= 0)
        dropped = self._dropped.copy()
        np.maximum.at(dropped, homes[kept], other._dropped[kept])
        self._drop(dropped)
        self._tallies.add(rows._replace(words=_leading(rows.words, dropped[rows.groups])))
        self.is_whole &= other.is_whole
        if self._tallies.is_due:
            self._coarsen(slack=2)

    def quantile(self, share: Fraction) -> Interval:
        """The least value that this share of a group's values do not exceed; NaN if it has none."""
        tallies = self._coarsen()
        tallies.sort()
        counts, ends = np.asarray(tallies.counts), np.cumsum(tallies.sizes)
        if (
            not tallies.is_whole
        ):  # as whole shares of their group, so that light groups are not lost
            masses = np.repeat(tallies.sums(counts), tallies.sizes)
            counts = np.rint(counts / np.where(masses > 0, masses, 1) * 2**36).astype(np.int64)
        passed = np.append(0, np.cumsum(counts))
        before, totals = passed[ends - tallies.sizes], passed[ends]
        rank = np.maximum(least_counts(totals - before, share), 1)
        first = np.append(tallies.words, _SIGN)[np.searchsorted(passed, before + rank) - 1]
        last = first | (U64(1) << self._dropped[: len(first)]) - U64(1)
        lower, upper = (
            np.where(totals > before, _to_values(edge), np.nan) for edge in (first, last)
        )
        middle = lower + (upper - lower) / 2
        found = (
            Interval(np.round(middle), np.ceil(lower), np.floor(upper))
            if self.is_whole
            else Interval(middle, lower, upper)
        )
        return found.within(found.lower, found.upper)

    def to_state(self) -> list[Any]:
        tallies = self._coarsen()
        return [tallies.to_state(), self._dropped[: len(tallies.sizes)], bool(self.is_whole)]

    def restore(self, state: list[Any]) -> None:
        self._tallies.restore(state[0])
        self._tallies.settle()
        self._dropped = checked(state[1], np.uint8, len(self._tallies.sizes), 0, self._most_dropped)
        self.is_whole = bool(state[2])

    def _coarsen(self, slack: int = 1) -> Tallies:
        tallies = self._tallies
        tallies.settle()
        if (
            (tallies.sizes > slack * self._size)
            & (self._dropped[: len(tallies.sizes)] < self._most_dropped)
        ).any():
            tallies.sort()
            dropped = self._dropped.copy()
            _fewest_to_drop(tallies.words, tallies.sizes, self._size, self._most_dropped, dropped)
            self._drop(dropped)
            tallies.settle()
        return tallies

    def _drop(self, dropped: Array) -> None:
        if (is_coarser := dropped > self._dropped).any():
            self._tallies.settle()
            rows = self._tallies.remove(is_coarser[: len(self._tallies.sizes)])
            self._tallies.add(rows._replace(words=_leading(rows.words, dropped[rows.groups])))
            self._dropped = dropped


def _leading(buckets: Array, dropped: Array) -> Array:
    return buckets >> dropped << dropped


def _to_values(buckets: Array) -> Array:
    return np.where(buckets & _SIGN, buckets ^ _SIGN, ~buckets).view(np.float64) + 0.0


@kernel
def _to_buckets(values: Array, groups: Array | None, dropped: Array, buckets: Array) -> bool:
    """Words that are ordered like the values. Returns whether all the values are whole."""
    bits, is_whole = values.view(U64), True
    for row in range(len(values)):
        word = bits[row] | _SIGN if values[row] >= 0 else ~bits[row]
        shift = U64(dropped[0 if groups is None else groups[row]])
        buckets[row] = word >> shift << shift
        is_whole &= np.floor(values[row]) == values[row]
    return is_whole


@kernel
def _fewest_to_drop(buckets: Array, sizes: Array, size: int, most: int, dropped: Array) -> None:
    start = 0
    for group in range(len(sizes)):
        own, start = buckets[start : start + sizes[group]], start + sizes[group]
        while len(own) > size and dropped[group] < most:
            left = 1
            for place in range(len(own) - 1):
                left += (own[place] ^ own[place + 1]) >> U64(dropped[group]) != 0
            if left <= size:
                break
            dropped[group] += 1
