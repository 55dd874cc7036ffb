"""The one hash table: it numbers distinct fingerprints 0, 1, 2, ... in order of arrival.

Whatever belongs to an entry (a count, a value) lives in plain arrays at that number.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import U64, Array, inline, kernel, load_word, prefetch, store_word

MOST_ENTRIES = 1 << 30
_FREE = np.uint32(2**32 - 1)
_CACHED_ENTRIES = 1 << 17  # larger tables miss the cache, so they prefetch


class Table(NamedTuple):
    slots: Array  # entry numbers by linear probing; a power of two long
    prints: Array  # (hash, check) by entry


class Index:
    def __init__(self) -> None:
        self.size = 0
        self.table = Table(np.full(32, _FREE), np.zeros((8, 2), U64))

    @property
    def capacity(self) -> int:
        return len(self.table.prints)

    def reserve(self, entries: int) -> None:
        """Make room for so many entries in all."""
        if entries <= self.capacity:
            return
        if entries > MOST_ENTRIES:
            raise InputError(f"more than {MOST_ENTRIES:,} distinct values in one summary")
        capacity = 1 << (entries - 1).bit_length()
        slots = np.empty(4 * capacity, np.uint32)
        self.table = Table(slots, buffers.resized(self.table.prints, capacity, self.size))
        rebuild(self.table, self.size)

    def number(self, prints: Array, entries: Array) -> None:
        """Write each fingerprint's entry, adding the new ones."""
        row = 0
        while row < len(prints):
            self.reserve(self.size + 1)
            row, self.size = _number(self.table, self.size, prints, row, entries)

    def first_rows(self, entries: Array, known: int) -> Array:
        """Where in `entries`, as `number` wrote them, each entry from `known` on first occurs."""
        firsts = np.empty(self.size - known, np.int64)
        if len(firsts):
            _first_rows(entries, known, firsts)
        return firsts

    def find(self, prints: Array) -> Array:
        """Each fingerprint's entry, or -1."""
        entries = np.empty(len(prints), np.int32)
        _find(self.table, self.size, prints, entries)
        return entries


@inline
def hash_of(prints: Array, row: int) -> U64:
    return load_word(prints, U64(2) * U64(row))


@inline
def check_of(prints: Array, row: int) -> U64:
    return load_word(prints, U64(2) * U64(row) + U64(1))


@inline
def is_large(table: Table) -> bool:
    return len(table.prints) > _CACHED_ENTRIES


@inline
def prefetch_slot(table: Table, hashed: U64) -> None:
    prefetch(table.slots, hashed & U64(len(table.slots) - 1))


@inline
def likely_entry(table: Table, size: int, hashed: U64) -> U64:
    """Where a hash probably is, once its slot is in the cache: what to prefetch next."""
    entry = min(U64(table.slots[hashed & U64(len(table.slots) - 1)]), U64(size))
    prefetch(table.prints, U64(2) * entry)
    return entry


@inline
def find_or_add(table: Table, size: int, hashed: U64, check: U64) -> U64:
    """A fingerprint's entry, which is `size` if it is new. The table must have room for it.

    The fingerprint is first written past the last entry, where a free slot leads. So no branch
    asks whether it is new, which on real data the processor cannot predict.
    """
    mask, spare = U64(len(table.slots) - 1), U64(size)
    store_word(table.prints, U64(2) * spare, hashed)
    store_word(table.prints, U64(2) * spare + U64(1), check)
    slot = hashed & mask
    while True:
        entry = min(U64(table.slots[slot]), spare)
        if hash_of(table.prints, entry) == hashed and check_of(table.prints, entry) == check:
            table.slots[slot] = entry
            return entry
        slot = (slot + U64(1)) & mask


@kernel
def rebuild(table: Table, size: int) -> None:
    """Fill the slots anew, after entries moved or the table grew."""
    mask = U64(len(table.slots) - 1)
    for position in range(len(table.slots)):
        table.slots[position] = _FREE
    for entry in range(size):
        prefetch_slot(table, table.prints[min(entry + 16, size - 1), 0])
        slot = table.prints[entry, 0] & mask
        while table.slots[slot] != _FREE:
            slot = (slot + U64(1)) & mask
        table.slots[slot] = entry


@kernel
def _number(table: Table, size: int, prints: Array, start: int, entries: Array) -> tuple[int, int]:
    prints, entries = prints[start:], entries[start:]
    for row in range(len(prints)):
        if size == len(table.prints):
            return start + row, size
        if is_large(table) and row + 32 < len(prints):
            prefetch_slot(table, prints[row + 32, 0])
            likely_entry(table, size, prints[row + 16, 0])
        entry = find_or_add(table, size, hash_of(prints, row), check_of(prints, row))
        entries[row] = entry
        size += entry == U64(size)
    return start + len(prints), size


@kernel
def _find(table: Table, size: int, prints: Array, entries: Array) -> None:
    mask = U64(len(table.slots) - 1)
    for row in range(len(prints)):
        if is_large(table) and row + 32 < len(prints):
            prefetch_slot(table, prints[row + 32, 0])
            likely_entry(table, size, prints[row + 16, 0])
        slot = prints[row, 0] & mask
        while True:
            entry = table.slots[slot]
            if entry == _FREE:
                break
            if (
                table.prints[entry, 0] == prints[row, 0]
                and table.prints[entry, 1] == prints[row, 1]
            ):
                break
            slot = (slot + U64(1)) & mask
        entries[row] = np.int32(entry)


@kernel
def _first_rows(entries: Array, known: int, firsts: Array) -> None:
    found = 0
    for row in range(len(entries)):
        firsts[found] = row
        found += entries[row] == known + found
        if found == len(firsts):
            return
