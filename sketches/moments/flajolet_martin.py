"""Distinct counts from Flajolet and Martin's bitmaps (PCSA, 1985).

An item sets bit j of one of m bitmaps, with chance 2^-(j+1). Bitmaps merge by OR, so any order
gives the same bits. The estimate is the maximum-likelihood one, whose relative standard error is
0.65/√m. A bitmap holds about 4.7 bits of entropy, and is stored in that many (Pettie and Wang,
2021).
"""

import math
import zlib
from typing import Any

import constriction
import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.kernel import U64, Array, inline, kernel, trailing_zeros
from motherlode.sketches.moments.interval import Z_95, Interval
from motherlode.sketches.moments.tallies import Words

LEVELS = 32
_CHANCES = 0.5 ** np.minimum(np.arange(1, LEVELS + 1), LEVELS - 1)  # the last level takes the rest


def bitmaps_for(error: float) -> int:
    return math.ceil(round((0.65 / error) ** 2, 6))


class Bitmaps:
    """A row of bitmaps for each group."""

    def __init__(self, error: float) -> None:
        self.size, self._groups = bitmaps_for(error), 0
        self._bits = np.zeros((0, self.size), np.uint32)

    @property
    def bits(self) -> Array:
        return self._bits[: self._groups]

    def fit(self, groups: int) -> None:
        self._bits, self._groups = buffers.grown(self._bits, groups), groups

    def add(self, rows: Words) -> None:
        _set_bits(rows.words, rows.groups, self._bits.reshape(-1), self.size)

    def absorb(self, other: "Bitmaps", homes: Array) -> None:
        np.bitwise_or.at(self._bits, homes[homes >= 0], other.bits[homes >= 0])

    def distinct(self) -> Interval:
        estimate = most_likely(self.bits)
        variance = covariance(estimate, estimate, estimate, self.size)
        spread = np.exp(Z_95 * np.sqrt(variance.clip(0)) / estimate)
        return Interval(estimate, estimate / spread, estimate * spread)

    def to_state(self) -> list[Any]:
        """Each level's bits are range-coded with the share of ones that the level really has."""
        ones, coder = _ones(self.bits), constriction.stream.queue.RangeEncoder()
        for group, level in zip(*np.nonzero((ones > 0) & (ones < self.size)), strict=True):
            symbols = (self.bits[group] >> level & 1).astype(np.int32)
            coder.encode(symbols, self._model(ones[group, level]))
        used = int(np.bitwise_or.reduce(self.bits, axis=None)).bit_length()
        return [ones[:, :used].reshape(-1), coder.get_compressed(), self._checksum()]

    def restore(self, state: list[Any]) -> None:
        stored, words, checksum = state
        ones = checked(stored, np.int64, len(stored), 0, self.size).reshape(self._groups, -1)
        require(ones.shape[1] <= LEVELS and ones.any(axis=1).all(), "bitmaps have the wrong levels")
        # Bitmaps start at half an item each, so none codes to under a bit. This bounds the work.
        require(32 * len(words) >= self._groups * self.size // 2, "the bitmaps are too short")
        coder = constriction.stream.queue.RangeDecoder(checked(words, np.uint32, len(words)))
        for group, level in zip(*np.nonzero(ones), strict=True):
            count = ones[group, level]
            symbols = coder.decode(self._model(count), self.size) if count < self.size else 1
            self._bits[group] |= np.uint32(symbols) << np.uint32(level)
        require(checksum == self._checksum(), "the bitmaps do not decode")

    def _model(self, ones: int) -> Any:
        return constriction.stream.model.Bernoulli(int(ones) / self.size, perfect=False)

    def _checksum(self) -> int:
        return zlib.crc32(self.bits.astype("<u4").tobytes())


def most_likely(bits: Array) -> Array:
    """For each row of bitmaps, the count at which the likelihood's slope is zero."""
    ones, size = _ones(bits), bits.shape[1]
    chances = _CHANCES / size
    low, high = np.full(len(bits), -1.0), np.full(len(bits), 64.0)  # logarithms to base 2
    for _ in range(40):
        middle = (low + high) / 2
        odds = np.expm1(np.minimum(2 ** middle[:, None] * chances, 700))
        is_more = ((ones / odds - (size - ones)) * chances).sum(axis=1) > 0
        low, high = np.where(is_more, middle, low), np.where(is_more, high, middle)
    return 2**low


def covariance(left: Any, right: Any, union: Any, size: int) -> Array:
    """Of the estimates for two sets of these sizes and this union, to first order."""
    chances = _CHANCES / size

    def zeros_and_weights(count: Any) -> tuple[Array, Array]:
        """The chance that a bit is zero, and what a bit adds to the estimate."""
        expected = np.multiply.outer(count, chances)
        zeros, scores = np.exp(-expected), chances / -np.expm1(-expected)
        return zeros, scores / (size * scores * chances * zeros).sum(axis=-1, keepdims=True)

    (left_zeros, left_weights), (right_zeros, right_weights) = map(zeros_and_weights, (left, right))
    of_bits = zeros_and_weights(union)[0] - left_zeros * right_zeros
    # Independent bits would mean a Poisson number of shared items, but theirs is fixed.
    return size * (left_weights * right_weights * of_bits).sum(axis=-1) - (left + right - union)


def _ones(bits: Array) -> Array:
    return np.stack(
        [np.count_nonzero(bits & np.uint32(1 << level), axis=1) for level in range(LEVELS)], 1
    )


@inline
def _set_bit(bits: Array, first: int, size: int, hashed: U64) -> None:
    low = hashed | U64(1 << (LEVELS - 1))
    bits[U64(first) + ((hashed >> U64(32)) * U64(size) >> U64(32))] |= low & (U64(0) - low)


@inline
def _set_rare_bits(hashes: Array, bits: Array, size: int) -> int:
    """Once the low levels are full, pass over their hashes 64 at a time. Returns the rows done."""
    common = np.uint32(2**LEVELS - 1)
    for bitmap in range(size):
        common &= bits[bitmap]
    full = U64(common & ~(common + 1))
    done = len(hashes) // 64 * 64 if full >= 3 else 0
    for start in range(0, done, 64):
        rare, some = U64(0), hashes[start : start + 64]
        for row in range(len(some)):
            rare |= U64(some[row] & full == 0) << U64(row)
        while rare:
            _set_bit(bits, 0, size, some[U64(trailing_zeros(rare))])
            rare &= rare - U64(1)
    return done


@kernel
def _set_bits(hashes: Array, groups: Array | None, bits: Array, size: int) -> None:
    done = _set_rare_bits(hashes, bits, size) if groups is None else 0
    for row in range(U64(done), U64(len(hashes))):
        _set_bit(bits, 0 if groups is None else groups[row] * size, size, hashes[row])
