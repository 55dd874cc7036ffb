"""A series of any length in bounded memory, for a plot a few hundred pixels wide."""

from typing import NamedTuple

import numpy as np

from motherlode.sketches.kernel import Array

COLUMNS = 500  # of a plot


class Bins(NamedTuple):
    """Those that hold a value, in order."""

    numbers: Array
    counts: Array
    total: Array
    low: Array
    high: Array


class Trace:
    """Values in bins along an axis of whole numbers. The bins widen when there are too many."""

    def __init__(self, most: int = COLUMNS, width: int = 1) -> None:
        self._most, self.width = most, width
        self.bins = Bins(np.zeros(0, np.int64), *np.zeros((4, 0)))
        self._origin = 0

    @property
    def x(self) -> Array:
        """Where each bin starts."""
        return self._origin + self.bins.numbers * self.width

    @property
    def mean(self) -> Array:
        return self.bins.total / self.bins.counts

    def add(self, x: Array, values: Array) -> "Trace":
        """In any order. NaN is no value."""
        is_known = ~(np.isnan(values) | np.isnan(x))
        x, values = x[is_known].astype(np.int64), values[is_known].astype(float)
        if not len(x):
            return self
        if not len(self.bins.numbers):
            self._origin = int(x.min())
        new = Bins((x - self._origin) // self.width, np.ones(len(x)), values, values, values)
        bins = Bins(*map(np.concatenate, zip(self.bins, new, strict=True)))
        span = int(bins.numbers.max() - bins.numbers.min())
        shift = (span // self._most).bit_length()
        self.width <<= shift
        self.bins = _joined(bins._replace(numbers=bins.numbers >> shift))
        return self


def _joined(bins: Bins) -> Bins:
    order = np.argsort(bins.numbers, kind="stable")
    numbers, count, total, low, high = (each[order] for each in bins)
    firsts = np.flatnonzero(np.diff(numbers, prepend=numbers[0] - 1))
    sums = np.add.reduceat(count, firsts), np.add.reduceat(total, firsts)
    ends = np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts)
    return Bins(numbers[firsts], *sums, *ends)


def spread(count: int, most: int) -> Array:
    """At most so many places from 0 to count - 1, evenly apart."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(np.int64))
