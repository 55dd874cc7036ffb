"""Frequent items: one pass, or as many as an exact answer needs."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import pyarrow as pa

from motherlode.sketches.errors import InputError
from motherlode.sketches.frequency import exact
from motherlode.sketches.frequency.frequent_items import FrequentItems
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.partition import partition_rows
from motherlode.transforms.plans.summaries import merged, narrowed

_BYTES_PER_ENTRY = 256  # of a full table while it grows, with a short value
_MOST_PARTITIONS = 4096


def frequent_items(
    batches: Flow[pa.RecordBatch], summary: FrequentItems, is_exact: bool = False
) -> Flow[FrequentItems]:
    """Small summaries that share no key, whose results together are the answer."""
    refine = refinement(batches, summary, is_exact)
    return refine(batches.fold(summary).map(narrowed))


def refinement(
    batches: Flow[pa.RecordBatch], summary: FrequentItems, is_exact: bool
) -> Callable[[Flow[FrequentItems]], Flow[FrequentItems]]:
    """What follows the first pass. It is chosen before that runs, so a refusal costs no pass."""
    if not is_exact:
        return lambda found: found
    if summary.is_sampled:
        raise InputError(
            "a sample may miss a frequent item, so it cannot be exact; use the method kps"
        )
    return partial(_count_exactly, batches, summary)


def _count_exactly(
    batches: Flow[pa.RecordBatch], summary: FrequentItems, found: Flow[FrequentItems]
) -> Flow[FrequentItems]:
    """From the first pass's narrowed summaries. Reads the batches again only if they leave a doubt."""
    first = found.gather(merged)
    unsure = first.filter(
        lambda each: exact.holds_every_answer(each) and not exact.is_settled(each)
    )
    recounted = batches.when(unsure).map(_recount, unsure).fold(exact.full_table(summary, True))
    if not summary.top:
        return first.map(_settle, recounted)
    flat = first.filter(lambda each: not exact.holds_every_answer(each))
    regrouped = (
        batches.when(flat)
        .map(partial(_deal_counts, batches.engine.memory), flat)
        .regroup(partial(_top_of_partition, exact.full_table(summary, True)))
        .fold(exact.full_table(summary, True))
    )
    return first.map(_settle, recounted, regrouped)


def _recount(batch: pa.RecordBatch, first: list[FrequentItems]) -> Iterator[pa.RecordBatch]:
    yield exact.recount(first[0], batch)


def _deal_counts(
    memory: int, batch: pa.RecordBatch, first: list[FrequentItems]
) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Counted within the batch first, so a heavy item sends one row and overloads no partition."""
    needed = math.ceil(first[0].records * _BYTES_PER_ENTRY / memory)
    rows = exact.counted_rows(exact.full_table(first[0], False).update(batch))
    return partition_rows(rows, rows.schema.names[:-1], min(max(needed, 32), _MOST_PARTITIONS))


def _top_of_partition(
    table: FrequentItems, _partition: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    table = table.empty()
    for batch in batches:
        table.update(batch)
    top = table.result().select([*range(len(table.by + table.item)), len(table.by + table.item)])
    yield from top.rename_columns([*table.by, *table.item, exact.COUNT]).to_batches()


def _settle(first: FrequentItems, *passes: list[FrequentItems]) -> Iterator[FrequentItems]:
    if exact.is_settled(first):
        yield first
        return
    counts = exact.full_table(first, True)
    for part in (part for parts in passes for part in parts):
        counts.merge(part)
    yield exact.settle(first, counts)
