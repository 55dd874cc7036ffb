"""How two inputs overlap, and which keys make up their join."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches import FrequentItems, Profile, items
from motherlode.sketches.frequency import exact
from motherlode.transforms.dataflow import Flow, S, U

JOIN_COLUMNS = ("left", "right", "estimate")


class Overlap(NamedTuple):
    rows: pa.Table
    records: int
    nulls: int
    most_unlisted: int = 0  # for keys: the most that one without a counter may add


def text_positions(left: pa.Schema, right: pa.Schema) -> list[int]:
    """Where integers meet text, and so match by their spelling. Other mismatches are refused."""
    ours, theirs = ({f.name: items.family(f.name, f.type) for f in side} for side in (left, right))
    mixed = [
        n
        for n, pair in enumerate(zip(ours.values(), theirs.values(), strict=False))
        if set(pair) == {"integer", "text"}
    ]
    items.check_comparable(
        *(
            {name: "text" if n in mixed else kind for n, (name, kind) in enumerate(side.items())}
            for side in (ours, theirs)
        )
    )
    return mixed


def aligned(
    batches: Flow[pa.RecordBatch],
    columns: Sequence[str],
    names: Sequence[str],
    as_text: Sequence[int],
) -> Flow[pa.RecordBatch]:
    """One side's item columns, under the names that both sides will share."""
    return batches.map(partial(align, columns, names, as_text))


def align(
    columns: Sequence[str], names: Sequence[str], as_text: Sequence[int], batch: pa.RecordBatch
) -> Iterator[pa.RecordBatch]:
    chosen = enumerate(items.select(batch, columns).columns)
    yield pa.record_batch(
        [each.cast(pa.string()) if n in as_text else each for n, each in chosen], list(names)
    )


def comparing(item: Sequence[str], error: float = 0.01, seed: int = 0) -> Profile:
    """What each side is summarised in."""
    return Profile([item], statistics=["distinct", "self_join"], error=error, seed=seed)


def overlap(
    left: Flow[pa.RecordBatch], right: Flow[pa.RecordBatch], item: Sequence[str],
    top: int | None = None, error: float = 0.01, seed: int = 0,
) -> Flow[Overlap]:  # fmt: skip
    """Of aligned flows: their statistics in one pass, or with `top` the join's keys in two."""
    if top is None:
        return _both(left, right, comparing(item, error, seed), _compare)
    heavy = FrequentItems(top=top, item=item, seed=seed)
    candidates = _both(left, right, heavy, _candidates).gather(list)
    counts = [
        side.map(_recount, candidates).fold(exact.full_table(heavy, True)) for side in (left, right)
    ]
    return candidates.map(partial(_largest_products, top), *counts)


def _both(
    left: Flow[Any], right: Flow[Any], blank: S, function: Callable[[S, S], Iterator[U]]
) -> Flow[U]:
    """What a function makes of the two sides' summaries. A window may lack either."""
    ours, theirs = (side.fold(blank).map(lambda summary: [(0, summary)]) for side in (left, right))
    return ours.regroup(
        lambda _, *sides: function(*(next(iter(side), blank) for side in sides)), theirs
    )


def _compare(left: Profile, right: Profile) -> Iterator[Overlap]:
    yield Overlap(left.overlap(right), left.records + right.records, left.nulls + right.nulls)


def _candidates(
    left: FrequentItems, right: FrequentItems
) -> Iterator[tuple[FrequentItems, Overlap]]:
    """Every key with a counter on either side: one that is rare on the left may still add most."""
    either = exact.full_table(left, True)
    for side in (left, right):
        either.update(exact.counted_rows(side))
    totals = left.records + right.records, left.nulls + right.nulls, int(left.floor * right.floor)
    yield either, Overlap(pa.table({}), *totals)


def _recount(
    batch: pa.RecordBatch, found: list[tuple[FrequentItems, Overlap]]
) -> Iterator[pa.RecordBatch]:
    for either, _ in found:
        yield exact.recount(
            either, batch.append_column(exact.COUNT, pa.array(np.ones(len(batch), np.int64)))
        )


def _largest_products(
    top: int, found: tuple[FrequentItems, Overlap], *sides: list[FrequentItems]
) -> Iterator[Overlap]:
    either, totals = found
    keys = exact.counted_rows(either).columns[:-1]
    left, right = (
        exact.counts_of(side[0], keys) if side else np.zeros(len(keys[0]), np.int64)
        for side in sides
    )
    products = left * right.astype(np.float64)
    order = items.ascending([-products, *keys])[: min(top, np.count_nonzero(products))]
    columns = [*(key.take(order) for key in keys), left[order], right[order], products[order]]
    yield totals._replace(
        rows=pa.table(columns, [*items.result_names(either.item, JOIN_COLUMNS), *JOIN_COLUMNS])
    )
