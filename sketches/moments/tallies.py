"""For each group, a set of 64-bit words with optional counts: 8 or 16 bytes a word, and no more.

New rows wait in a log. Settling sorts them in beside their group's words and drops repeats, so a
million small groups need no table each, and no random probes.
"""

from typing import Any, NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.encoding import checked, checked_counts, require
from motherlode.sketches.hashing import GOLDEN
from motherlode.sketches.kernel import U64, Array, inline, kernel, prefetch
from motherlode.sketches.keys import count_rows

_SHORTEST_LOG = 1 << 15
_GAPS = np.array(
    [int(2.25**power) for power in range(26, 0, -1) if power != 1] + [1]
)  # for Shellsort


class Words(NamedTuple):
    """Rows of words."""

    words: Array
    groups: Array | None  # None if all are in group 0
    counts: Array | None  # None if all are one, or counts are not kept

    def only(self, rows: Array | slice) -> "Words":
        return Words(*(None if column is None else column[rows] for column in self))  # type: ignore[arg-type]


class Tallies:
    """Group g holds words[ends[g - 1]:ends[g]], once settled."""

    def __init__(self, has_counts: bool) -> None:
        self.words, self.sizes = np.zeros(0, U64), np.zeros(1, np.int64)
        self.counts: Array | None = np.zeros(0, np.int64) if has_counts else None
        self._log: list[Words] = []
        self._logged, self._groups, self._is_sorted = 0, 1, True

    @property
    def is_due(self) -> bool:
        """Whether the log is long enough to pay for settling."""
        return self._logged >= max(_SHORTEST_LOG, (len(self.words) + self._groups) // 2)

    @property
    def is_whole(self) -> bool:
        return self.counts is None or self.counts.dtype == np.int64

    def fit(self, groups: int) -> None:
        self._groups = groups

    def add(self, rows: Words) -> None:
        """The arrays are kept, so the caller must not write to them again."""
        if self.is_whole and rows.counts is not None and rows.counts.dtype == np.float64:
            self.scale(1.0)
        if len(rows.words):
            self._log.append(rows)
            self._logged += len(rows.words)

    def scale(self, factor: float) -> None:
        """The counts are floats from here on."""
        if self.counts is not None:
            self.settle()
            self.counts = self.counts * factor

    def settle(self) -> None:
        if len(self.sizes) != self._groups:
            self.sizes = buffers.resized(self.sizes, self._groups)
        if not self._log:
            return
        room = self.sizes.copy()
        for rows in self._log:
            count_rows(room, rows.groups, len(rows.words))
        cursors = np.cumsum(room) - room
        words = np.empty(len(self.words) + self._logged, U64)
        counts = None if self.counts is None else np.empty(len(words), self.counts.dtype)
        _spread(self.words, self.counts, self.sizes, cursors, words, counts)
        self.words, self.counts = words, counts
        while self._log:
            _scatter(*self._log.pop(), cursors, words, counts)
        seen = np.zeros(max(1 << (2 * int(room.max())).bit_length(), 1024), np.int64)
        size = _drop_repeats(words, counts, cursors, self.sizes, seen)
        self.words, self.counts = _cut(words, size), None if counts is None else _cut(counts, size)
        self._logged, self._is_sorted = 0, False

    def sort(self) -> None:
        """Settle, and put each group's words in ascending order."""
        self.settle()
        if not self._is_sorted:
            _sort_groups(self.words, self.counts, self.sizes)
            self._is_sorted = True

    def owners(self) -> Array:
        """Each settled word's group."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    def rows(self, homes: Array | None = None) -> Words:
        """Copies of the settled words. With `homes`, in those groups, and none where that is -1."""
        self.settle()
        groups = self.owners() if homes is None else np.repeat(homes, self.sizes)
        return Words(self.words, groups, self.counts).only(groups >= 0)

    def remove(self, chosen: Array) -> Words:
        """Take out the groups that a mask picks."""
        self.settle()
        is_taken, groups = np.repeat(chosen, self.sizes), np.flatnonzero(chosen).astype(np.int32)
        taken = (
            Words(self.words, None, self.counts)
            .only(is_taken)
            ._replace(groups=np.repeat(groups, self.sizes[groups]))
        )
        self.words, _, self.counts = Words(self.words, None, self.counts).only(~is_taken)
        self.sizes[chosen] = 0
        return taken

    def keep(self, is_kept: Array) -> None:
        """Keep the settled words that a mask picks."""
        self.sizes = self.sums(is_kept.astype(np.int64)).astype(np.int64)
        self.words, _, self.counts = Words(self.words, None, self.counts).only(is_kept)

    def sums(self, values: Array, reduce: np.ufunc = np.add) -> Array:
        """A value per settled word, reduced by group; zero for an empty one."""
        reduced, has_words = np.zeros(len(self.sizes)), self.sizes > 0
        reduced[has_words] = reduce.reduceat(
            values, (np.cumsum(self.sizes) - self.sizes)[has_words]
        )
        return reduced

    def to_state(self) -> list[Any]:
        self.sort()
        stored = [self.sizes, self.words] if len(self.words) else []
        return stored if self.counts is None or not stored else [*stored, self.counts]

    def restore(self, state: list[Any], least_count: int | None = 1) -> None:
        if state:
            sizes, words, *counts = state
            checked(sizes, np.int64, self._groups, 0, len(checked(words, U64, len(words))))
            require(sizes.sum() == len(words), "sizes do not add up")
            owners = np.repeat(np.arange(self._groups, dtype=np.int32), sizes)
            has_counts = self.counts is not None
            self.add(
                Words(
                    words,
                    owners,
                    checked_counts(counts[0], len(words), least_count) if has_counts else None,
                )
            )


def _cut(array: Array, size: int) -> Array:
    return array[:size] if 4 * size > 3 * len(array) else array[:size].copy()


@kernel
def _spread(
    old_words: Array,
    old_counts: Array | None,
    sizes: Array,
    cursors: Array,
    words: Array,
    counts: Any,
) -> None:
    source = U64(0)
    for group in range(len(sizes)):
        for target in range(U64(cursors[group]), U64(cursors[group] + sizes[group])):
            words[target] = old_words[source]
            if old_counts is not None:
                counts[target] = old_counts[source]
            source += U64(1)
        cursors[group] += sizes[group]


@kernel
def _scatter(
    new_words: Array, groups: Array | None, new_counts: Array | None,
    cursors: Array, words: Array, counts: Array | None,
) -> None:  # fmt: skip
    for row in range(len(new_words)):
        group = U64(0)
        if groups is not None:
            group = U64(groups[row])
            if row + 32 < len(groups):
                prefetch(cursors, groups[row + 32])
                prefetch(words, cursors[U64(groups[row + 16])])
        target = U64(cursors[group])
        cursors[group] += 1
        words[target] = new_words[row]
        if counts is not None:
            counts[target] = 1 if new_counts is None else new_counts[row]


@kernel
def _drop_repeats(
    words: Array, counts: Array | None, ends: Array, sizes: Array, seen: Array
) -> int:
    """`seen` holds 1 + the place of a kept word. Those of earlier groups are as good as free."""
    start = kept = 0
    for group in range(len(ends)):
        first, bits = kept, 10
        while 1 << bits < 2 * (ends[group] - start):
            bits += 1
        for source in range(U64(start), U64(ends[group])):
            word = words[U64(kept)] = words[source]
            slot = (word ^ word >> U64(32)) * GOLDEN >> U64(64 - bits)
            while True:
                place = seen[slot] - 1 if seen[slot] > first else kept
                if words[U64(place)] == word:
                    break
                slot = (slot + U64(1)) & U64((1 << bits) - 1)
            if counts is not None:
                counts[U64(place)] = counts[source] + (counts[U64(place)] if place < kept else 0)
            seen[slot] = place + 1
            kept += place == kept
        start, sizes[group] = ends[group], kept - first
    return kept


@inline
def _shellsort(words: Array, counts: Array | None, start: int, end: int) -> None:
    for gap in _GAPS[len(_GAPS) - 1 if end - start < 16 else 0 :]:
        for source in range(start + gap, end):
            word, count, place = words[source], 0 if counts is None else counts[source], source
            while place - gap >= start and words[U64(place - gap)] > word:
                words[U64(place)] = words[U64(place - gap)]
                if counts is not None:
                    counts[U64(place)] = counts[U64(place - gap)]
                place -= gap
            words[U64(place)] = word
            if counts is not None:
                counts[U64(place)] = count


@kernel
def _sort_groups(words: Array, counts: Array | None, sizes: Array) -> None:
    start = 0
    for size in sizes:
        _shellsort(words, counts, start, start + size)
        start += size
