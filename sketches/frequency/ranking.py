"""Which counters may belong in an answer, and which ranks their bounds prove."""

from fractions import Fraction

import numpy as np

from motherlode.sketches.frequency.counters import Counted
from motherlode.sketches.kernel import Array, kernel


def thresholds(totals: Array, support: float) -> Array:
    """The least count that is frequent in each group. Exact: in floats, 0.07 × 100 exceeds 7."""
    if totals.dtype == np.float64:
        return totals * support * (1 - 2**-40)
    return least_counts(totals, Fraction(str(support)))


def least_counts(totals: Array, share: Fraction) -> Array:
    top, bottom = share.as_integer_ratio()
    fits = max(int(totals.max(initial=1)) * top, bottom) < 2**63
    return (-(-totals.astype(np.int64 if fits else object) * top // bottom)).astype(np.int64)


def kth_largest(counted: Counted, k: int) -> Array:
    """Each group's k-th largest lower bound, or zero where it has fewer entries."""
    if len(counted.totals) == 1 and len(counted.counts) >= k:  # no need to sort
        return np.partition(counted.counts, -k)[[-k]]
    sizes = np.bincount(counted.groups, minlength=len(counted.totals))
    full = sizes >= k
    rows = np.flatnonzero(full[counted.groups])
    ascending = counted.counts[rows][np.lexsort((counted.counts[rows], counted.groups[rows]))]
    bars = np.zeros_like(counted.totals)
    bars[full] = ascending[np.cumsum(sizes[full]) - k]
    return bars


def ranks(groups: Array) -> Array:
    """Each row's place from 0 among the adjacent rows of its group."""
    places = np.arange(len(groups))
    is_first = np.diff(groups, prepend=groups[:1] - 1) != 0
    return places - np.maximum.accumulate(np.where(is_first, places, 0))


def certain(groups: Array, lowers: Array, uppers: Array, floors: Array) -> Array:
    """For rows in rank order: whether no counts within the bounds could take a row's rank."""
    proven = np.empty(len(groups), np.bool_)
    if len(groups):
        _prove_ranks(groups, lowers, uppers, floors, proven)
    return proven


@kernel
def _prove_ranks(groups: Array, lowers: Array, uppers: Array, floors: Array, proven: Array) -> None:
    below = floors[0]  # the most that any later item of the group may have
    for row in range(len(groups) - 1, -1, -1):
        if row == len(groups) - 1 or groups[row] != groups[row + 1]:
            below = floors[groups[row]]
        is_first = row == 0 or groups[row - 1] != groups[row]
        proven[row] = lowers[row] >= below and (is_first or uppers[row] <= lowers[row - 1])
        below = max(below, uppers[row])
