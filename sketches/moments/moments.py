"""The frequency moments of one item, for any number of groups, from one hash of each value.

A group is counted exactly until it has more than `exact_up_to` distinct items. Only then does it
get sketches, so memory follows the items. Whether a group has outgrown that does not depend on
the order of updates and merges, and so neither do its distinct count and F2.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.kernel import U64, Array, kernel, prefetch
from motherlode.sketches.moments import higher
from motherlode.sketches.moments.ams import Signs
from motherlode.sketches.moments.flajolet_martin import Bitmaps, bitmaps_for
from motherlode.sketches.moments.interval import Interval
from motherlode.sketches.moments.tallies import Tallies, Words

BITMAPS, SIGNS, HEAVY, SAMPLE = "bitmaps", "signs", "heavy", "sample"


def exact_up_to(error: float) -> int:
    """As many hashes as take the room of the bitmaps."""
    return bitmaps_for(error) // 2


class Moments:
    def __init__(self, sketches: Collection[str], error: float, seed: int) -> None:
        self._names, self._error, self._seed = sorted(sketches), error, seed
        self.small = Tallies(has_counts=self._names != [BITMAPS])
        self.sketches: dict[str, Any] = {}  # their groups are the large ones, numbered by `_slots`
        self._slots, self._groups, self._large = np.zeros(1, np.int32), 1, 0  # 1 + slot, or 0
        self._recent: Array | None = None
        self.is_whole = True  # false once forgetting makes counts fractions

    @property
    def slots(self) -> Array:
        """Each group's number in the sketches, or -1 while it is small."""
        self._settle()
        return self._slots[: self._groups] - 1

    def fit(self, groups: int) -> None:
        self._slots, self._groups = buffers.grown(self._slots, groups), groups
        self.small.fit(groups)

    def add(self, rows: Words) -> None:
        """The words are hashes, and may be overwritten after the call."""
        if rows.groups is None and self._large:
            self._add_large(rows)
            return
        if rows.groups is not None and self._large:
            slots, order = np.empty(len(rows.words), np.int32), np.empty(len(rows.words), np.int64)
            large = _large_rows_first(rows.groups, self._slots, slots, order)
            self._add_large(rows._replace(groups=slots).only(order[:large]))
            rows = rows.only(order[large:]) if large else rows
        if rows.groups is None and self.small.counts is None and len(rows.words) > 1024:
            rows = Words(self._unseen(rows.words), None, None)
        self.small.add(rows._replace(words=rows.words.copy()))
        if self.small.is_due:
            self._settle()

    def scale(self, factor: float) -> None:
        for part in (self.small, *self.sketches.values()):
            part.scale(factor)

    def absorb(self, other: "Moments", homes: Array) -> None:
        """Add the other's group g to group `homes[g]`, or drop it where that is -1."""
        slots = other.slots
        if len(large := np.flatnonzero((slots >= 0) & (homes >= 0))):
            self._promote(np.unique(homes[large]))
            slot_homes = np.full(other._large, -1, np.int32)
            slot_homes[slots[large]] = self._slots[homes[large]] - 1
            for name, sketch in self.sketches.items():
                sketch.absorb(other.sketches[name], slot_homes)
        self.add(other.small.rows(homes))

    def sketched(self) -> "Moments":
        """A copy of one without keys that has sketches, however small it is."""
        copy = Moments(self._names, self._error, self._seed)
        copy._promote(np.zeros(1, np.int64))
        copy.absorb(self, np.zeros(1, np.int32))
        return copy

    def distinct(self) -> Interval:
        self._settle()
        least = exact_up_to(self._error) + 1
        return self._answer(
            self.small.sizes, lambda: self.sketches[BITMAPS].distinct().within(least, np.inf)
        )

    def max_count(self) -> Interval:
        exact = self.small.sums(self._counts(), np.maximum)
        return self._answer(exact, lambda: self.sketches[HEAVY].max_count())

    def self_join(self) -> Interval:
        return self._answer(
            self.small.sums(self._counts() ** 2), lambda: self.sketches[SIGNS].self_join()
        )

    def moment(self, k: int) -> Interval:
        def estimate() -> Interval:
            heavy, sample, signs = (self.sketches[name] for name in (HEAVY, SAMPLE, SIGNS))
            return higher.moment(k, heavy, sample, signs.self_join(), signs.largest_count())

        return self._answer(self.small.sums(self._counts() ** k), estimate)

    def to_state(self) -> list[Any]:
        """Large groups in their own order, not in that of their growing up."""
        large = np.flatnonzero(self.slots >= 0)
        if not len(large):
            return [self.small.to_state()]
        ordered = self._new_sketches(len(large))
        for name, sketch in ordered.items():
            sketch.absorb(self.sketches[name], np.argsort(self.slots[large]).astype(np.int32))
        return [self.small.to_state(), large, *(sketch.to_state() for sketch in ordered.values())]

    def restore(self, state: list[Any], least_count: int | None) -> None:
        if state[1:]:
            large = checked(state[1], np.int64, len(state[1]), 0, self._groups - 1)
            require(len(large) and (np.diff(large) > 0).all(), "groups are out of order")
            self._promote(large)
            for sketch, stored in zip(self.sketches.values(), state[2:], strict=True):
                sketch.restore(stored)
        self.small.restore(state[0], least_count)
        self.small.settle()
        require(
            not self.small.sizes[self._slots[: self._groups] > 0].any(), "a group is there twice"
        )

    def _counts(self) -> Array:
        self._settle()
        return np.asarray(self.small.counts, np.float64)

    def _answer(self, exact: Array, estimate: Any) -> Interval:
        answer, slots = Interval(*(exact.astype(np.float64) for _ in range(3))), self.slots
        if self._large:
            found = estimate().whole() if self.is_whole else estimate()
            for column, of_large in zip(answer, found, strict=True):
                column[slots >= 0] = of_large[slots[slots >= 0]]
        return answer

    def _add_large(self, rows: Words) -> None:
        for sketch in self.sketches.values():
            sketch.add(rows)

    def _unseen(self, hashes: Array) -> Array:
        """The hashes, less most repeats. A set of few items then costs one look-up a row."""
        if self._recent is None:
            self._recent = np.arange(1, 1 + (1 << 14), dtype=U64)  # no hash's own slot holds it
        return hashes[: _keep_unseen(hashes, self._recent)]

    def _settle(self) -> None:
        self.small.settle()
        if len(grown := np.flatnonzero(self.small.sizes > exact_up_to(self._error))):
            self._promote(grown)

    def _promote(self, groups: Array) -> None:
        """Give groups sketches, and move their exact counts there."""
        new = groups[self._slots[groups] == 0]
        if not len(new):
            return
        self._slots[new] = self._large + 1 + np.arange(len(new))
        self._large, self._recent = self._large + len(new), None
        self.sketches = self.sketches or self._new_sketches(self._large)
        for sketch in self.sketches.values():
            sketch.fit(self._large)
        rows = self.small.remove(self._slots[: self._groups] > 0)
        self._add_large(rows._replace(groups=self._slots[rows.groups] - 1))

    def _new_sketches(self, groups: int) -> dict[str, Any]:
        makers: dict[str, Any] = {
            BITMAPS: lambda: Bitmaps(self._error),
            SIGNS: lambda: Signs(self._error, self._seed),
            HEAVY: lambda: higher.HeavyItems(bitmaps_for(self._error)),
            SAMPLE: lambda: higher.Sample(exact_up_to(self._error)),
        }
        sketches = {name: makers[name]() for name in self._names}
        for sketch in sketches.values():
            sketch.fit(groups)
        return sketches


@kernel
def _keep_unseen(hashes: Array, recent: Array) -> int:
    kept = 0
    for row in range(len(hashes)):
        hashed = hashes[row]
        slot = hashed & U64(len(recent) - 1)
        if recent[slot] != hashed:
            recent[slot] = hashes[U64(kept)] = hashed
            kept += 1
    return kept


@kernel
def _large_rows_first(groups: Array, slot_numbers: Array, slots: Array, order: Array) -> int:
    for row in range(len(groups)):
        prefetch(slot_numbers, groups[min(row + 32, len(groups) - 1)])
        slots[row] = slot_numbers[U64(groups[row])] - 1
    large, small = 0, len(groups) - 1
    for row in range(len(groups)):
        order[U64(large)] = order[U64(small)] = row
        large, small = large + (slots[row] >= 0), small - (slots[row] < 0)
    return large
