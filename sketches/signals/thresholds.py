"""A threshold for each window size: the usual total, and so many standard deviations more."""

from typing import NamedTuple

import numpy as np

from motherlode.sketches.kernel import Array

_LEAST_WINDOWS = 4  # of a size, end to end, before it is watched
_DEVIATIONS_TO_NINTH_DECILE = 1.2816  # of a normal distribution


class Thresholds(NamedTuple):
    """By size. The last four gather what the next thresholds are learnt from."""

    bars: Array  # a window whose total reaches this is an alarm
    usual: Array
    caps: Array  # a larger total is learnt from as this, and a smaller one as no further below
    centres: Array  # totals are gathered as their distances from these
    counts: Array
    sums: Array
    squares: Array


def given(bars: Array) -> Thresholds:
    return Thresholds(np.array(bars, float), *np.zeros((6, len(bars))))


def from_prefix(values: Array, sizes: Array, sigmas: float, counts_events: bool) -> Thresholds:
    """Windows far above the prefix's ninth decile are bursts themselves, and are left out. So are
    those as far below, such as with -999 for a failed reading, which would hide every burst."""
    offset = float(np.median(values)) if len(values) else 0.0
    sums = np.cumsum(np.append(0.0, values - offset))
    means, deviations = np.zeros(len(sizes)), np.full(len(sizes), np.inf)
    for place, size in enumerate(
        sizes[: np.searchsorted(sizes * _LEAST_WINDOWS, len(values), "right")]
    ):
        totals = np.sort(sums[size:] - sums[:-size])
        median, decile = totals[len(totals) // 2], totals[len(totals) * 9 // 10]
        far = max(sigmas, 8) * (decile - median) / _DEVIATIONS_TO_NINTH_DECILE
        totals = totals[(totals >= median - far) & (totals <= median + (far or np.inf))]
        means[place], deviations[place] = totals.mean() + offset * size, totals.std()
    fresh = given(means)._replace(centres=means)
    return _set(fresh, means, deviations, sizes, sigmas, counts_events)


def relearnt(known: Thresholds, sizes: Array, sigmas: float, counts_events: bool) -> Thresholds:
    """From all the windows gathered since the start."""
    counts = np.maximum(known.counts, 1)
    shifts = known.sums / counts
    deviations = np.sqrt(np.maximum(known.squares / counts - shifts**2, 0))
    deviations[known.counts < _LEAST_WINDOWS] = np.inf
    return _set(known, known.centres + shifts, deviations, sizes, sigmas, counts_events)


def _set(
    known: Thresholds,
    means: Array,
    deviations: Array,
    sizes: Array,
    sigmas: float,
    counts_events: bool,
) -> Thresholds:
    # Long windows are few, so they are taken to vary at least as independent values would.
    deviations = np.maximum(deviations, deviations[0] * np.sqrt(sizes / sizes[0]))
    if counts_events:
        deviations = np.maximum(deviations, np.sqrt(np.maximum(means, 1)))  # as by chance
    rounding = np.maximum(1e-11 * np.abs(means), 1e-12)  # a constant series has no burst
    bars = means + np.maximum(sigmas * deviations, rounding)
    caps = np.where(deviations > rounding, bars, np.inf)
    return known._replace(bars=bars, usual=means.copy(), caps=caps)
