"""F∞, and F_k for k above 2, from parts that merge; AMS's own sampling estimator does not.

KPS gives the heavy items, with certain bounds. The items with the smallest hashes, counted
exactly, stand for the rest. An item that is too light for KPS may also be too rare for the
sample, so the upper bound allows for as many such items as F2 leaves room for. On flat data that
makes it wide, as it must be in small memory.
"""

from typing import Any

import numpy as np

from motherlode.sketches.encoding import checked
from motherlode.sketches.frequency.counters import KPS, Counted, Counters, Rule
from motherlode.sketches.kernel import U64, Array
from motherlode.sketches.moments.interval import Z_95, Interval
from motherlode.sketches.moments.tallies import Tallies, Words

_ALL = U64(2**64 - 1)
_UNSEEN = 3  # a sample misses as many as 3/p items of one kind with a chance of 5%


class HeavyItems:
    def __init__(self, counters: int) -> None:
        self.counters = Counters(Rule(KPS, counters, 1 / counters, spared=1))

    def fit(self, groups: int) -> None:
        self.counters.fit(groups)

    def scale(self, factor: float) -> None:
        self.counters.scale(factor)

    def add(self, rows: Words) -> None:
        if rows.counts is not None:
            self.counters.fit(len(self.counters.state.totals), rows.counts.dtype)
        self.counters.add(_as_prints(rows.words), rows.counts, rows.groups)

    def absorb(self, other: "HeavyItems", homes: Array) -> None:
        self.counters.absorb(other.counters.counted(), homes)
        self.counters.shrink()

    def max_count(self) -> Interval:
        counted = self.counters.counted()
        lower, upper = np.zeros_like(counted.floors), counted.floors.copy()
        np.maximum.at(lower, counted.groups, counted.counts)
        np.maximum.at(upper, counted.groups, counted.counts + counted.missed)
        return Interval(lower, lower, upper)

    def to_state(self) -> dict[str, Any]:
        counted = self.counters.counted()
        return {"hashes": counted.prints[:, 1].copy(), **counted.to_state()}

    def restore(self, state: dict[str, Any]) -> None:
        hashes, groups = (
            checked(state["hashes"], U64, len(state["hashes"])),
            len(self.counters.state.totals),
        )
        self.counters.absorb(
            Counted.from_state(state, _as_prints(hashes), groups), np.arange(groups, dtype=np.int32)
        )


class Sample:
    """Each group's items with a hash up to its limit: the `size` smallest, whatever the order."""

    def __init__(self, size: int) -> None:
        self._size, self._tallies, self._limits = size, Tallies(has_counts=True), np.zeros(0, U64)

    def fit(self, groups: int) -> None:
        self._tallies.fit(groups)
        self._limits = np.append(self._limits, np.full(groups - len(self._limits), _ALL))

    def scale(self, factor: float) -> None:
        self._tallies.scale(factor)

    def add(self, rows: Words) -> None:
        limits = self._limits[0 if rows.groups is None else rows.groups]
        self._tallies.add(rows.only(np.flatnonzero(rows.words <= limits)))
        if self._tallies.is_due:
            self._trim()

    def absorb(self, other: "Sample", homes: Array) -> None:
        # The other's smallest hashes hold all of the union's smallest that it has seen.
        self.add(other._trim().rows(homes))

    def rows(self) -> tuple[Words, Array]:
        """The sampled items, and each group's chance of sampling one."""
        rows, is_cut = self._trim().rows(), self._limits < _ALL
        is_inside = rows.words < self._limits[rows.groups]  # the last only marks the limit
        return rows.only(is_inside), np.where(is_cut, self._limits / 2.0**64, 1.0)

    def to_state(self) -> list[Any]:
        return self._trim().to_state()

    def restore(self, state: list[Any]) -> None:
        self._tallies.restore(state)

    def _trim(self) -> Tallies:
        tallies = self._tallies
        tallies.sort()
        is_full = tallies.sizes >= self._size
        self._limits[is_full] = tallies.words[
            (np.cumsum(tallies.sizes) - tallies.sizes)[is_full] + self._size - 1
        ]
        tallies.keep(tallies.words <= np.repeat(self._limits, tallies.sizes))
        return tallies


def moment(
    k: int, heavy: HeavyItems, sample: Sample, self_join: Interval, largest: Array
) -> Interval:
    """F_k by group, given F2's interval and a count that no item is likely to exceed."""
    counted, (sampled, chances) = heavy.counters.counted(), sample.rows()
    is_heavy = counted.counts >= counted.missed
    lowers, uppers = (
        counts.astype(np.float64) for counts in (counted.counts, counted.counts + counted.missed)
    )
    cap = counted.floors.astype(np.float64)  # on the count of an item that is not heavy
    np.maximum.at(cap, counted.groups[~is_heavy], uppers[~is_heavy])
    is_light = ~np.append(is_heavy, False)[
        heavy.counters.find(_as_prints(sampled.words), sampled.groups)
    ]
    _, light_groups, light_counts = sampled.only(is_light)

    def of_heavy(counts: Array, power: int) -> Array:
        return np.bincount(counted.groups[is_heavy], counts[is_heavy] ** power, len(cap))

    def of_light(power: int) -> Interval:
        """Horvitz and Thompson's estimate."""
        values = np.asarray(light_counts, np.float64) ** power
        seen, squares = (
            np.bincount(np.asarray(light_groups), each, len(cap)) for each in (values, values**2)
        )
        spread = Z_95 * np.sqrt(squares * (1 - chances)) / chances
        return Interval(
            seen / chances, np.maximum(seen / chances - spread, seen), seen / chances + spread
        )

    light, room = of_light(k), (self_join.upper - of_heavy(lowers, 2) - of_light(2).lower).clip(0)
    room = np.maximum(room, self_join.upper - self_join.estimate)  # F2 may be off by that much
    hidden_count = np.minimum(cap, np.minimum(largest, np.sqrt(room)))
    hidden = np.minimum(
        room, _UNSEEN * hidden_count**2 * (1 - chances) / chances
    ) * hidden_count ** (k - 2)
    most_mass, least_mass = (counted.totals - of_heavy(counts, 1) for counts in (lowers, uppers))
    light = light._replace(upper=light.upper + hidden).within(
        least_mass * (counted.counts.dtype == np.int64), most_mass * cap ** (k - 1)
    )
    return Interval(
        *(
            of_heavy(counts, k) + rest
            for counts, rest in zip((lowers, lowers, uppers), light, strict=True)
        )
    )


def _as_prints(hashes: Array) -> Array:
    prints = np.empty((len(hashes), 2), U64)
    prints[:, 0] = prints[:, 1] = hashes
    return prints
