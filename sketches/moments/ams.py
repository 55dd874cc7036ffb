"""F2, join sizes and single counts, after Alon, Matias and Szegedy (1996) and Alon, Gibbons,
Matias and Szegedy (1999).

In each of three rows an item adds its weight, with a random sign, to one counter. A row's sum of
squares is then an unbiased estimate of F2, and the answer is the median of the rows'. Signs and
counters come from a random cubic over the field of 2^61 - 1 elements, so they are 4-wise
independent. The sketch is linear: it takes deletions, and merges by addition in any order.

A row's error is what items that share a counter add. Sliding one half of the row along the other
makes new, equally likely collisions, and the interval comes from those. So it is narrow on skewed
data, where the paper's bound is far from tight.
"""

import math
from typing import Any

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.encoding import checked_counts
from motherlode.sketches.hashing import seed_word
from motherlode.sketches.kernel import I64, U64, Array, inline, kernel
from motherlode.sketches.moments.interval import Interval
from motherlode.sketches.moments.tallies import Words

ROWS = 3
_WIDEST = 1 << 19  # counters a row, for an error of 0.0013
PRIME = U64(2**61 - 1)
_MEDIAN_VARIANCE = 1 - math.sqrt(3) / math.pi  # of three standard normal values
# A median of three exceeds x with chance 3p² - 2p³, where one value does with chance p. That is
# 2.5% for p = 9.43%, so the median's 95% interval is one value's 81.1% interval.
_SHARE_OF_A_ROW = 0.8114


class Signs:
    """`ROWS` rows of counters for each group."""

    def __init__(self, error: float, seed: int) -> None:
        self.width, self._groups = min(2 * math.ceil(_MEDIAN_VARIANCE / error**2), _WIDEST), 0
        self._counters: Array = np.zeros((0, ROWS, self.width), np.int64)
        self.cubic = np.empty(4, U64)
        _draw_cubic(U64(seed), self.cubic)

    @property
    def counters(self) -> Array:
        return self._counters[: self._groups]

    def fit(self, groups: int) -> None:
        self._counters, self._groups = buffers.grown(self._counters, groups), groups

    def scale(self, factor: float) -> None:
        self._counters = self._counters * factor

    def add(self, rows: Words) -> None:
        if rows.counts is not None:
            self._counters = self._counters.astype(
                np.result_type(self._counters, rows.counts), copy=False
            )
        _add(
            self._values(rows.words),
            rows.groups,
            rows.counts,
            self._counters.reshape(-1),
            self.width,
        )

    def absorb(self, other: "Signs", homes: Array) -> None:
        self._counters = self._counters.astype(
            np.result_type(self._counters, other._counters), copy=False
        )
        for group in np.flatnonzero(homes >= 0):
            self._counters[homes[group]] += other._counters[group]

    def self_join(self) -> Interval:
        found = np.array([join_size(rows, rows) for rows in self.counters]).reshape(-1, 3)
        return Interval(*found.T)

    def counts(self, hashes: Array) -> Interval:
        """Of single items, in the first group. Any other counter shows how large the noise is."""
        found = np.empty((len(hashes), ROWS), self._counters.dtype)
        _read(self._values(hashes), self.counters[0], found)
        estimate, noise = np.median(found, axis=1), _spread(self.counters[0])
        return Interval(estimate, estimate - noise, estimate + noise)

    def largest_count(self) -> Array:
        """For each group, a count that no item is likely to exceed: it would stand out in a row."""
        sizes = np.abs(self.counters)
        return np.median(sizes.max(axis=2), axis=1) + np.quantile(sizes, 0.95, axis=(1, 2))

    def _values(self, hashes: Array) -> Array:
        values = buffers.scratch(len(hashes), U64)
        evaluate(self.cubic, hashes, values)
        return values

    def to_state(self) -> Any:
        return self.counters.reshape(-1)

    def restore(self, state: Any) -> None:
        self._counters = checked_counts(state, self._counters.size, None).reshape(
            self._counters.shape
        )


def join_size(left: Array, right: Array) -> Interval:
    """From the rows of two sketches with one seed."""
    is_whole = left.dtype == right.dtype == np.int64
    left, right, half = left.astype(np.float64), right.astype(np.float64), left.shape[1] // 2
    estimate = np.median((left * right).sum(axis=1))
    ours, theirs = (np.fft.rfft(rows.reshape(ROWS, 2, half)) for rows in (left, right))
    errors = np.fft.irfft(ours[:, 0].conj() * theirs[:, 1] + theirs[:, 0].conj() * ours[:, 1], half)
    spread = np.round(_spread(errors)) if is_whole else _spread(errors)
    return Interval(estimate, estimate - spread, estimate + spread)


def _spread(errors: Array) -> float:
    return float(np.quantile(np.abs(errors), _SHARE_OF_A_ROW, method="higher"))


@kernel
def _draw_cubic(seed: U64, coefficients: Array) -> None:
    for number in range(len(coefficients)):
        coefficients[number] = (seed_word(seed, 16 + number) >> U64(3)) % PRIME


@inline
def _times_plus(left: U64, right: U64, added: U64) -> U64:
    """left × right + added, modulo the prime but up to 7 too large, as the arguments may be."""
    half = U64(2**32 - 1)  # products of halves vectorise, and 128-bit ones do not
    high, low = (left >> U64(32)) * (right >> U64(32)), (left & half) * (right & half)
    middle = (left >> U64(32)) * (right & half) + (left & half) * (right >> U64(32))
    total = (high << U64(3)) + (middle >> U64(29)) + (middle << U64(32) & PRIME)  # as 2^61 is 1
    total += (low >> U64(61)) + (low & PRIME) + added
    return (total & PRIME) + (total >> U64(61))


@kernel
def evaluate(cubic: Array, hashes: Array, values: Array) -> None:
    a0, a1, a2, a3 = cubic[0], cubic[1], cubic[2], cubic[3]
    for place in range(len(hashes)):
        x = hashes[place] & PRIME
        value = _times_plus(_times_plus(_times_plus(a3, x, a2), x, a1), x, a0)
        values[place] = min(value, value - PRIME)


@inline
def _counter_and_sign(value: U64, row: int, width: int) -> tuple[U64, int]:
    """Each row has 20 bits of the cubic's value to itself."""
    bits = value >> U64(20 * row)
    return (bits >> U64(1) & U64(_WIDEST - 1)) * U64(width) // U64(_WIDEST), 1 - 2 * I64(
        bits & U64(1)
    )


@kernel
def _add(
    values: Array, groups: Array | None, weights: Array | None, counters: Array, width: int
) -> None:
    for place in range(len(values)):
        value, weight = values[place], 1 if weights is None else weights[place]
        first = 0 if groups is None else groups[place] * ROWS * width
        for row in range(ROWS):
            counter, sign = _counter_and_sign(value, row, width)
            counters[U64(first + row * width) + counter] += sign * weight


@kernel
def _read(values: Array, counters: Array, found: Array) -> None:
    for place in range(len(values)):
        for row in range(ROWS):
            counter, sign = _counter_and_sign(values[place], row, counters.shape[1])
            found[place, row] = sign * counters[row, counter]
