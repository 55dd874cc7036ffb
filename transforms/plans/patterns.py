"""Frequent patterns: one pass, and a second over its candidates where the counts must be exact."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.itemsets import baskets
from motherlode.sketches.ordered import joined_rows
from motherlode.sketches.patterns.pattern_summary import PatternSummary
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.partition import partition_rows
from motherlode.transforms.plans.summaries import merged, narrowed

P = TypeVar("P", bound=PatternSummary)
_BASKETS_PER_PARTITION, _MOST_PARTITIONS = 1 << 15, 1024
_ID_PARTITIONS = 256


def frequent_itemsets(batches: Flow[pa.RecordBatch], summary: P, is_exact: bool) -> Flow[P]:
    """One narrowed summary, of itemsets or rules, from bounded input.

    In sorted input a stretch of like baskets may hold more itemsets than memory does, though few are
    frequent overall. The first pass then gives up, and is made again over shuffled baskets.
    """
    lenient = type(summary)(**summary.parameters | {"gives_up": True})
    first = batches.fold(lenient).map(narrowed).gather(merged)
    skewed = first.filter(lambda each: not each.is_complete)
    shuffled = batches.when(skewed).map(_dealt, skewed).regroup(lambda _, some: some).fold(summary)
    found = first.map(partial(_complete, summary), shuffled.map(narrowed))
    return counted_exactly(batches, summary, found) if is_exact else found


def baskets_of_rows(
    batches: Flow[pa.RecordBatch], by: Sequence[str], basket: Sequence[str], item: Sequence[str]
) -> Flow[pa.RecordBatch]:
    """Baskets from a row for each item bought, wherever in the input those rows are."""

    def gathered(_partition: int, parts: Iterable[pa.RecordBatch]) -> list[pa.RecordBatch]:
        return baskets.gathered(joined_rows(parts), by, basket, item).to_batches()

    return batches.map(partial(_by_basket, basket)).regroup(gathered)


def counted_exactly(
    pieces: Flow[Any],
    summary: P,
    found: Flow[P],
    recount: Callable[[P, Any], P] = lambda first, batch: first.recounted([batch]),
) -> Flow[P]:
    """From the first pass's narrowed summary. Reads the pieces again only if it leaves a doubt.

    Whatever is frequent overall is among its candidates, however the input was sharded.
    """
    first = found.gather(merged)
    unsure = first.filter(lambda each: not each.is_exact)
    counts = pieces.when(unsure).map(partial(_recounted, recount), unsure).fold(summary)
    return first.map(_settled, counts)


def _by_basket(
    basket: Sequence[str], batch: pa.RecordBatch
) -> Iterator[tuple[int, pa.RecordBatch]]:
    plain = [column.cast(items.kept_type(column.type)) for column in batch.columns]
    return partition_rows(pa.record_batch(plain, batch.schema.names), basket, _ID_PARTITIONS)


def _dealt(batch: pa.RecordBatch, first: list[P]) -> Iterator[tuple[int, pa.RecordBatch]]:
    partitions = min(first[0].records // _BASKETS_PER_PARTITION + 64, _MOST_PARTITIONS)
    order = np.random.default_rng(len(batch)).permutation(len(batch))
    for partition, rows in enumerate(np.array_split(order, partitions)):
        if len(rows):
            yield (partition + len(batch)) % partitions, batch.take(rows)


def _complete(blank: P, first: P, shuffled: list[P]) -> Iterator[P]:
    """Like `blank` again, which refuses a result that the first pass would give up on."""
    yield blank.empty().merge(first) if first.is_complete else shuffled[0]


def _recounted(recount: Callable[[P, Any], P], piece: Any, first: list[P]) -> Iterator[P]:
    yield recount(first[0], piece)


def _settled(first: P, counts: list[P]) -> Iterator[P]:
    yield first if first.is_exact else counts[0].narrowed()
