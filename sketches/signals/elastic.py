"""Every window, of many sizes, whose total reaches its size's threshold.

As in Zhu and Shasha's shifted wavelet tree (2003), a cheap bound rules out most windows in bulk,
and the rest are checked one by one. Their bound, the total of a window up to four times as long,
rules out nothing in a series whose level is far from zero. Ours takes the level out of the running
sum, and bounds a window by that sum's highest point near its end and its lowest near its start.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches.kernel import Array, inline, kernel
from motherlode.sketches.signals.thresholds import Thresholds

BLOCK = 16  # ends, and sizes, that share a bound
_FULLY_LEARNT, _SAMPLED = 1 << 19, 7  # past so many points, one segment stands for seven
BURST = np.dtype(
    [
        *((name, "i8") for name in ("first", "last")),  # positions in the series
        *((name, "i8") for name in ("start", "end", "peak_start", "peak_end")),  # their labels
        *((name, "i8") for name in ("size", "alarms")),
        *((name, "f8") for name in ("total", "threshold", "strength")),
    ]
)


class Watch(NamedTuple):
    """What is fixed by the sizes."""

    sizes: Array  # ascending
    groups: Array  # where each run of sizes within a block of each other starts, and the last ends
    reach: int  # the largest size, rounded up to whole blocks
    segment: int  # running sums start anew this often, so they stay precise
    joins: bool
    learns: bool

    @classmethod
    def of(cls, sizes: Array, joins: bool, learns: bool) -> "Watch":
        groups = np.append(np.flatnonzero(np.diff((sizes - 1) // BLOCK, prepend=-1)), len(sizes))
        reach = -(-int(sizes[-1]) // BLOCK) * BLOCK
        return cls(sizes, groups, reach, max(1024, 2 * reach), joins, learns)


class Scratch(NamedTuple):
    sums: Array  # sums[k] is the total of a segment's first k values, those of its reach included
    highs: Array  # of the level sum, by block
    lows: Array
    margins: Array  # by group: the least that a level sum must rise for an alarm
    ends: Array  # by end in a block: its alarms, joined

    @classmethod
    def of(cls, watch: Watch) -> "Scratch":
        length = watch.reach + watch.segment
        extremes, margins = np.empty((2, length // BLOCK + 1)), np.empty(len(watch.groups))
        return cls(np.empty(length + 1), extremes[0], extremes[1], margins, np.zeros(BLOCK, BURST))


@kernel
def search(
    watch: Watch,
    known: Thresholds,
    scratch: Scratch,
    values: Array,
    labels: Array,
    origin: int,
    start: int,
    bursts: Array,
    found: int,
) -> tuple[int, int]:
    """Add to `bursts` for the windows that end at the positions from `start` on, until it is full.

    values[0] is at the position `origin`, a reach before a segment. Returns the next position, and
    how many bursts there are.
    """
    stop, room = origin + len(values), BLOCK * (1 if watch.joins else len(watch.sizes))
    while start < stop and found + room <= len(bursts):
        base = start // watch.segment * watch.segment - watch.reach
        length = min(stop - base, watch.reach + watch.segment)
        _sum_up(watch, known, scratch, values[base - origin : base - origin + length])
        own, at = labels[base - origin :], start - base
        while at < length and found + room <= len(bursts):
            until = min((at // BLOCK + 1) * BLOCK, length)
            found = _search_block(watch, known, scratch, own, base, at, until, bursts, found)
            at = until
        weight = 1 if base < _FULLY_LEARNT else _SAMPLED * (start // watch.segment % _SAMPLED == 0)
        if watch.learns and weight:
            _gather(watch.sizes, known, scratch.sums, base, start, base + at, weight)
        start = base + at
    return start, found


@inline
def _sum_up(watch: Watch, known: Thresholds, scratch: Scratch, values: Array) -> None:
    """Fill the scratch for a segment."""
    sums, total, size = scratch.sums, 0.0, 0.0
    sums[0] = scratch.highs[0] = scratch.lows[0] = 0.0
    for at in range(len(values)):
        total += values[at]
        size += abs(values[at])
        sums[at + 1] = total
    level = total / len(values)
    for block in range(-(-len(values) // BLOCK)):
        high, low = -np.inf, np.inf
        for step in range(1, BLOCK + 1):
            at = min(block * BLOCK + step, len(values))
            level_sum = sums[np.uint64(at)] - level * at
            high, low = (
                high if high > level_sum else level_sum,
                low if low < level_sum else level_sum,
            )
        scratch.highs[block + 1], scratch.lows[block + 1] = high, low
    for group in range(len(watch.groups) - 1):
        margin = np.inf
        for place in range(watch.groups[group], watch.groups[group + 1]):
            margin = min(margin, known.bars[place] - level * watch.sizes[place])
        scratch.margins[group] = margin - 1e-14 * size  # more than rounding can hide


@inline
def _search_block(
    watch: Watch,
    known: Thresholds,
    scratch: Scratch,
    labels: Array,
    base: int,
    at: int,
    until: int,
    bursts: Array,
    found: int,
) -> int:
    block, has_alarms = at // BLOCK + 1, False
    for group in range(len(watch.groups) - 1):
        far = block - (watch.sizes[watch.groups[group]] - 1) // BLOCK
        rise = scratch.highs[block] - min(scratch.lows[far], scratch.lows[far - 1])
        if rise < scratch.margins[group]:
            continue
        for place in range(watch.groups[group], watch.groups[group + 1]):
            size = watch.sizes[place]
            first = max(at, size - 1 - base)  # no window reaches before the series
            if first >= until or not _reaches(scratch.sums, first, until, size, known.bars[place]):
                continue
            for end in range(first, until):
                total = scratch.sums[end + 1] - scratch.sums[end + 1 - size]
                if total >= known.bars[place]:
                    alarm = scratch.ends[end - at] if watch.joins else bursts[found]
                    alarm.alarms *= watch.joins
                    _add_alarm(alarm, known, place, size, total, labels, base, end)
                    found += not watch.joins
                    has_alarms = watch.joins
    for alarm in scratch.ends[: (until - at) * has_alarms]:
        if alarm.alarms:
            bursts[found] = alarm
            found, alarm.alarms = _join(bursts, found), 0
    return found


@inline
def _reaches(sums: Array, first: int, until: int, size: int, bar: float) -> bool:
    ends, starts, count = sums[first + 1 : until + 1], sums[first + 1 - size :], 0
    for at in range(len(ends)):
        count += ends[at] - starts[at] >= bar
    return count > 0


@inline
def _add_alarm(
    alarm: Array,
    known: Thresholds,
    place: int,
    size: int,
    total: float,
    labels: Array,
    base: int,
    end: int,
) -> None:
    """Sizes come in ascending order, so the last one gives the start."""
    strength = (total - known.usual[place]) / (known.bars[place] - known.usual[place])
    alarm["first"], alarm["last"] = base + end + 1 - size, base + end
    alarm["start"], alarm["end"] = labels[end + 1 - size], labels[end]
    if not alarm["alarms"] or strength > alarm["strength"]:
        alarm["peak_start"], alarm["peak_end"], alarm["size"] = alarm["start"], alarm["end"], size
        alarm["total"], alarm["threshold"], alarm["strength"] = total, known.bars[place], strength
    alarm["alarms"] += 1


@inline
def _join(bursts: Array, last: int) -> int:
    """Join the last burst with those that it overlaps. Returns how many are left."""
    while last and bursts[last - 1]["last"] >= bursts[last]["first"]:
        earlier, later = bursts[last - 1], bursts[last]
        opening = earlier if earlier["first"] <= later["first"] else later
        first, start, alarms = (
            opening["first"],
            opening["start"],
            earlier["alarms"] + later["alarms"],
        )
        if later["strength"] > earlier["strength"]:
            bursts[last - 1] = later
        earlier["first"], earlier["start"], earlier["alarms"] = first, start, alarms
        earlier["last"], earlier["end"] = later["last"], later["end"]
        last -= 1
    return last + 1


@inline
def _gather(
    sizes: Array, known: Thresholds, sums: Array, base: int, start: int, stop: int, weight: int
) -> None:
    """Learn from windows that lie end to end, which costs little for the long ones."""
    for place in range(len(sizes)):
        size, cap, centre = sizes[place], known.caps[place], known.centres[place]
        floor = known.usual[place] - (cap - known.usual[place] if cap < np.inf else 0.0)
        count, total, squares = known.counts[place], known.sums[place], known.squares[place]
        ends = sums[(start // size + 1) * size - base - size : stop - base + 1]
        for at in range(size, len(ends), size):
            distance = (
                max(min(ends[np.uint64(at)] - ends[np.uint64(at - size)], cap), floor) - centre
            )
            count, total = count + weight, total + weight * distance
            squares += weight * distance * distance
        known.counts[place], known.sums[place], known.squares[place] = count, total, squares
