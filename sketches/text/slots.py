"""A corpus by unit rather than by byte. Each unit has a slot, and so has each END between them."""

import sys
from functools import cached_property

import numpy as np
import pyarrow as pa

from motherlode.sketches.kernel import U64, Array, count_ones, kernel
from motherlode.sketches.text import arrays, units
from motherlode.sketches.text.answers import BYTES_PER_ROW, check_budget
from motherlode.sketches.text.corpus import Corpus
from motherlode.sketches.text.units import END


class Marks:
    """Some positions, as a bit for each, so that numbering them stays in the cache."""

    def __init__(self, is_marked: Array) -> None:
        self.bits = np.zeros(len(is_marked) // 64 + 1, U64)
        packed = np.packbits(is_marked, bitorder="little")
        self.bits.view(np.uint8)[: len(packed)] = packed
        self._before = units.offsets_of(np.bitwise_count(self.bits)).astype(np.int32)

    def numbers(self, positions: Array, reuse: bool = False) -> Array:
        """For each position, the number of the last mark at or before it; in its place if `reuse`."""
        numbers = positions if reuse else np.empty(len(positions), np.int32)
        _number(self.bits, self._before, positions.astype(np.int32, copy=False), numbers)
        return numbers

    def positions(self) -> Array:
        return np.flatnonzero(np.unpackbits(self.bits.view(np.uint8), bitorder="little").view(bool))


class Slots:
    """Document d has the slots from starts[d] up to starts[d + 1], of which the last is an END."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, data = corpus, corpus.text.data[: corpus.size]
        is_start = np.ones(corpus.size + 1, np.bool_)
        if separator := corpus.text.separator:
            is_start[1:] = (data == separator) | (data == END)
        else:
            np.greater_equal(data.view(np.int8), -64, out=is_start[:-1])  # not 0x80 to 0xBF
        self._marks = None if is_start.all() else Marks(is_start)
        self.starts, self.ends = self.at(corpus.starts), self.at(np.flatnonzero(data == END))
        self.count = int(self.starts[-1])

    def at(self, positions: Array, reuse: bool = False) -> Array:
        """The slots of bytes."""
        if self._marks is None:
            return positions.astype(np.int32, copy=False)
        return self._marks.numbers(positions, reuse)

    def positions(self, slots: Array) -> Array:
        """The bytes where slots start."""
        return slots if self._marks is None else self._positions[slots]

    def documents(self, slots: Array) -> Array:
        is_first = np.zeros(self.count + 1, np.bool_)
        is_first[self.starts] = True
        return Marks(is_first).numbers(slots)

    def lengths(self) -> Array:
        """The units in each document."""
        return np.diff(self.starts) - np.diff(np.searchsorted(self.ends, self.starts))

    def room(self, longest: int) -> Array:
        """For each length from 0 to `longest`, the number of places where a string of it fits."""
        lengths = np.diff(self.ends).astype(np.int64) - 1
        at_least = np.bincount(np.minimum(lengths, longest), minlength=longest + 1)[::-1].cumsum()
        return (at_least.cumsum() + np.maximum(lengths - longest, 0).sum())[::-1]

    def spell(self, slots: Array, lengths: Array, budget: int = sys.maxsize) -> pa.Array:
        """So many units from each of these slots on, if that takes no more than the budget."""
        starts = self.positions(slots)
        sizes = self.positions(slots + lengths) - starts - (self.corpus.text.separator != 0)
        check_budget(int(sizes.sum()) + BYTES_PER_ROW * len(slots), budget)
        data = units.gather(self.corpus.text.data, starts, sizes)
        return arrays.strings(units.offsets_of(sizes), data[1:])

    @cached_property
    def _positions(self) -> Array:
        assert self._marks
        return self._marks.positions()


@kernel
def _number(bits: Array, before: Array, positions: Array, numbers: Array) -> None:
    for i in range(len(positions)):
        word = U64(positions[i] >> 6)
        numbers[i] = before[word] + count_ones(bits[word] << U64(63 - (positions[i] & 63))) - 1
