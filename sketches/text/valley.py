"""A threshold without labels: the valley that parts a hill of low scores from the rest."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from motherlode.sketches.kernel import Array

_BINS_PER_UNIT = 500
_SMOOTHED_AS = 10_000  # more documents make the histogram surer, and no finer
_HIGHEST_FLOOR = 0.7  # of a valley, against the lower of its two hills
_DEVIATIONS = 3  # by which that hill must stand out from counting noise
_MOST_FLAGGED = 0.75


class Histogram(NamedTuple):
    bins: Array
    counts: Array


def histogram(scores: Array) -> Histogram:
    return Histogram(
        *np.unique((scores[~np.isnan(scores)] * _BINS_PER_UNIT).astype(int), return_counts=True)
    )


def valley(parts: Iterable[Histogram]) -> float | None:
    """The highest score at which the smoothed histogram has a clear valley, if it has any."""
    counts = np.bincount(*map(np.concatenate, zip(*parts, strict=True))).astype(float)
    if np.count_nonzero(counts) < 2:
        return None
    width, below = _bandwidth(counts), np.cumsum(counts) / counts.sum()
    reach = int(4 * width)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    heights = np.convolve(counts, bell)[reach : reach + len(counts)].round(6)
    steps = np.flatnonzero(np.diff(heights))
    is_rising = np.diff(heights)[steps] > 0
    for turn in np.flatnonzero(is_rising[1:] & ~is_rising[:-1])[::-1]:
        middle = (steps[turn] + 1 + steps[turn + 1]) // 2
        floor, hill = heights[middle], min(_hill(heights[middle:]), _hill(heights[middle::-1]))
        # Under this bell, a height's variance is the height divided by the root of 2.
        is_clear = hill - floor > _DEVIATIONS * np.sqrt((hill + floor) / np.sqrt(2))
        if is_clear and floor <= _HIGHEST_FLOOR * hill and below[middle] <= _MOST_FLAGGED:
            return float(middle / _BINS_PER_UNIT)
    return None


def _bandwidth(counts: Array) -> float:
    """Silverman's rule, in bins."""
    bins, total = np.arange(len(counts)), counts.sum()
    deviation = np.sqrt(np.cov(bins, aweights=counts, ddof=0))
    low, high = np.searchsorted(np.cumsum(counts), [total / 4, 3 * total / 4])
    spread = np.clip((high - low) / 1.34, deviation / 4, deviation)
    return float(max(0.9 * spread * min(total, _SMOOTHED_AS) ** -0.2, 1))


def _hill(heights: Array) -> float:
    """The highest point on the way from the first to any lower one."""
    return float(heights[: np.append(heights < heights[0], True).argmax()].max())
