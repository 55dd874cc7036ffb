"""KPS: k counters, and on overflow all pay.

Karp, Papadimitriou and Shenker (2003), after Misra and Gries (1982); merging after Agarwal et al.
(2012). A counter is an entry's upper bound less its group's floor. Paying is done in bulk: the
floor rises to the (k+1)-th largest upper bound. Every unit that it rises takes a unit from at
least k+1 counters, so after any updates and merges the floor is at most N/(k+1).
"""

import numpy as np

from motherlode.sketches.frequency.entries import Entries
from motherlode.sketches.kernel import I64, U64, Array, inline, kernel


@kernel
def raise_kps_floors(
    entries: Entries, size: int, floors: Array, counters: int, uppers: Array, ends: Array
) -> None:
    """`uppers` has room for every entry and `ends` for every group; both are overwritten."""
    _sort_by_group(entries, size, uppers, ends)
    # Floats from zero up are ordered like their bits, so one search serves both kinds of count.
    upper_bits, floor_bits, start = uppers.view(np.int64), floors.view(np.int64), 0
    for group in range(len(ends)):
        if ends[group] - start > counters:
            floor_bits[group] = _lowest_floor(
                upper_bits[start : ends[group]], floor_bits[group], counters
            )
        start = ends[group]


@inline
def _sort_by_group(entries: Entries, size: int, uppers: Array, ends: Array) -> None:
    if len(ends) == 1:
        for entry in range(size):
            uppers[entry] = entries.counts[entry] + entries.missed[entry]
        ends[0] = size
        return
    for group in range(len(ends)):
        ends[group] = 0
    for entry in range(size):
        ends[entries.groups[entry]] += 1
    start = 0
    for group in range(len(ends)):
        ends[group], start = start, start + ends[group]
    for entry in range(size):
        uppers[ends[entries.groups[entry]]] = entries.counts[entry] + entries.missed[entry]
        ends[entries.groups[entry]] += 1


@inline
def _lowest_floor(uppers: Array, floor: int, counters: int) -> int:
    """The least value from `floor` up that at most `counters` of the uppers exceed.

    It is usually a step or two up, and counting vectorises, so galloping beats a selection.
    """
    low, step = floor - 1, U64(1)  # `low` is too low
    high = floor
    while _count_above(uppers, high) > counters:
        low = high
        high += I64(min(step, U64(2**63 - 1 - high)))
        step *= U64(2)
    while high - low > 1:
        middle = low + (high - low) // 2
        low, high = (middle, high) if _count_above(uppers, middle) > counters else (low, middle)
    return high


@inline
def _count_above(uppers: Array, floor: int) -> int:
    count = 0
    for position in range(len(uppers)):
        count += uppers[position] > floor
    return count
