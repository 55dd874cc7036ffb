"""The table of counters that every frequent-items method shares.

An entry counts its item exactly from the moment it enters. A group's `floor` is the most that an
item without an entry can have occurred, and an entry keeps the floor it entered at as `missed`.
So the true count lies from `count` to `count + missed`, and an item that has been in the table
since before the floor first rose is counted exactly. The methods differ only in how they raise
the floor.
"""

from typing import NamedTuple

from motherlode.sketches.hashing import GOLDEN
from motherlode.sketches.index import (
    Table,
    check_of,
    find_or_add,
    hash_of,
    likely_entry,
    prefetch_slot,
    rebuild,
)
from motherlode.sketches.kernel import I64, U64, Array, inline, kernel, prefetch


class Entries(NamedTuple):
    counts: Array
    missed: Array
    groups: Array
    origins: Array  # the row that brought the entry, in ascending order


class Groups(NamedTuple):
    totals: Array
    floors: Array


@inline
def _hash_in_group(prints: Array, groups: Array | None, row: int) -> U64:
    """An entry's hash is its item's, moved by its group, so one table serves all groups."""
    if groups is None:
        return hash_of(prints, row)
    return hash_of(prints, row) + U64(groups[row]) * GOLDEN


@inline
def _count(
    table: Table, entries: Entries, size: int, totals: Array,
    prints: Array, weights: Array | None, groups: Array | None, start: int,
) -> tuple[int, int]:  # fmt: skip
    stop = min(len(prints), start + len(table.prints) - size)  # so every row has room
    for row in range(U64(start), U64(stop)):
        weight = 1 if weights is None else weights[row]
        if weight == 0:
            continue
        if row + U64(32) < U64(len(prints)):  # decoding a batch empties the cache
            prefetch_slot(table, _hash_in_group(prints, groups, row + U64(32)))
            soon = likely_entry(table, size, _hash_in_group(prints, groups, row + U64(16)))
            prefetch(entries.counts, soon)
        entries.origins[U64(size)] = row
        entry = find_or_add(table, size, _hash_in_group(prints, groups, row), check_of(prints, row))
        entries.counts[entry] += weight
        size += entry == U64(size)
        if groups is not None:
            totals[U64(groups[row])] += weight
    if groups is None:
        totals[0] += stop - start if weights is None else weights[start:stop].sum()
    return stop, size


@kernel
def count_until_full(
    table: Table, entries: Entries, size: int, state: Groups,
    prints: Array, weights: Array | None, groups: Array | None, start: int, origin: int,
) -> tuple[int, int]:  # fmt: skip
    """Count rows from `start` until they or the room run out. Returns the next row and the size."""
    known = size
    while start < len(prints) and size < len(table.prints):
        start, size = _count(table, entries, size, state.totals, prints, weights, groups, start)
    for entry in range(U64(known), U64(size)):
        group = 0 if groups is None else groups[entries.origins[entry]]
        entries.groups[entry], entries.missed[entry] = group, state.floors[group]
        entries.origins[entry] += origin
    return start, size


@kernel
def evict(table: Table, entries: Entries, size: int, floors: Array, spared: Array) -> int:
    """Drop entries that their floor has reached, but for each group's first `spared[group]`."""
    kept = U64(0)
    for entry in range(size):
        count, missed, group = entries.counts[entry], entries.missed[entry], entries.groups[entry]
        table.prints[kept, 0], table.prints[kept, 1] = (
            table.prints[entry, 0],
            table.prints[entry, 1],
        )
        entries.counts[kept], entries.missed[kept], entries.groups[kept] = count, missed, group
        entries.origins[kept] = entries.origins[entry]
        is_spared = spared[U64(group)] > 0
        if is_spared:
            spared[U64(group)] -= 1
        kept += U64((count + missed > floors[U64(group)]) | is_spared)
    for entry in range(kept, U64(size)):
        entries.counts[entry] = 0
    rebuild(table, I64(kept))
    return I64(kept)
