"""The second pass: count only the candidates of the first, and so count them exactly.

This is Arimura's DoubleScan, with one shortcut: most heavy items never lose their counter, and
where that holds for every candidate the first pass is already exact.
"""

import numpy as np
import pyarrow as pa

from motherlode.sketches import hashing, items
from motherlode.sketches.errors import InputError
from motherlode.sketches.frequency import ranking
from motherlode.sketches.frequency.frequent_items import FrequentItems
from motherlode.sketches.kernel import Array

COUNT = "__count__"  # the weight column of rows that are already counted


def holds_every_answer(first: FrequentItems) -> bool:
    """Whether the candidates surely include the whole answer. A hot list on flat data's may not."""
    if not first.top:
        return True
    counted = first.counters.counted()
    bars = ranking.kth_largest(counted, first.top)
    return bool(((counted.floors == 0) | (bars > counted.floors)).all())


def is_settled(first: FrequentItems) -> bool:
    """Whether a narrowed summary's result is already the exact answer."""
    return holds_every_answer(first) and not first.counters.counted().missed.any()


def full_table(like: FrequentItems, of_counts: bool) -> FrequentItems:
    """An empty summary that counts every item: of the input's rows, or of `counted_rows`."""
    weight = [COUNT] if of_counts else like.weight
    return FrequentItems(**{**like.parameters, "method": "full", "weight": weight})


def counted_rows(
    summary: FrequentItems, entries: Array | None = None, counts: Array | None = None
) -> pa.RecordBatch:
    """Keys, items and counts of some entries; by default all, with their own counts."""
    counted = summary.counters.counted()
    entries = np.arange(len(counted.counts)) if entries is None else entries
    counts = (counted.counts if counts is None else counts)[entries]
    columns = [
        *summary.key_columns(counted.groups[entries]),
        *summary.values(entries),
        pa.array(counts),
    ]
    return pa.RecordBatch.from_arrays(columns, [*summary.by, *summary.item, COUNT])


def recount(first: FrequentItems, batch: pa.RecordBatch) -> pa.RecordBatch:
    """The `counted_rows` of the candidates that occur in a batch."""
    columns, keys, weights, _ = first.read(batch)
    entries = entries_of(first, keys.columns, columns.columns)
    counts = np.zeros(first.counters.index.size + 1, np.int64 if weights is None else weights.dtype)
    np.add.at(counts, entries, 1 if weights is None else weights)  # the last takes all the -1s
    return counted_rows(first, np.flatnonzero(counts[:-1]), counts)


def counts_of(table: FrequentItems, values: list[pa.Array]) -> Array:
    """Some items' counts in a full table without keys."""
    return np.append(table.counters.counted().counts, 0)[entries_of(table, [], values)]


def settle(first: FrequentItems, exact: FrequentItems) -> FrequentItems:
    """The first pass's summary, with exact counts in place of its counters."""
    rows, before = counted_rows(exact), first.counters.counted()
    keys, values = items.select(rows, first.by).columns, items.select(rows, exact.item).columns
    found = exact.counters.counted()
    groups = first.keys.find(keys) if first.by else found.groups
    entries = entries_of(first, keys, values)
    lowers = np.append(before.counts, 0)[entries]
    uppers = np.where(
        entries >= 0, np.append(before.counts + before.missed, 0)[entries], before.floors[groups]
    )
    slack = 1 + 1e-9 if found.counts.dtype == np.float64 else 1
    is_lost = holds_every_answer(first) and len(entries) < len(before.counts)
    if (
        is_lost
        or (groups < 0).any()
        or ((found.counts * slack < lowers) | (found.counts > uppers * slack)).any()
    ):
        raise InputError("the input changed between the two passes of an exact count")
    counts = found.counts.astype(before.totals.dtype)
    after = before._replace(
        prints=found.prints, groups=groups, counts=counts, missed=np.zeros_like(counts)
    )
    if first.top:  # what is left out is known to come after the last rank
        after = after._replace(
            floors=np.minimum(before.floors, ranking.kth_largest(after, first.top))
        )
    return first.with_counters(after, values)


def entries_of(summary: FrequentItems, keys: list[pa.Array], values: list[pa.Array]) -> Array:
    """Each item's entry under its key, or -1."""
    groups = summary.keys.find(keys) if summary.by else None
    entries = np.empty(len(values[0]), np.int32)
    for rows, prints in hashing.fingerprint_blocks(values, summary.seed):
        entries[rows] = summary.counters.find(prints, None if groups is None else groups[rows])
    return entries
