"""Summaries as values of an ordinary binary column: one a key, stored, merged and read later."""

from collections.abc import Iterable, Iterator
from itertools import islice

import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.item_summary import ItemSummary
from motherlode.sketches.per_key import PerKey
from motherlode.sketches.summary import Summary
from motherlode.transforms.plans.summaries import merged

SUMMARY_COLUMN = "summary"


def stored_rows(summary: Summary) -> Iterator[pa.RecordBatch]:
    """A row for each key: its columns, and its own summary."""
    names = [*items.result_names(summary.by, [SUMMARY_COLUMN]), SUMMARY_COLUMN]
    if not (summary.by and isinstance(summary, ItemSummary | PerKey)):
        yield pa.record_batch([[summary.to_bytes()]], names)
        return
    rows = ((key, own.to_bytes()) for key, own in summary.per_key())
    while some := list(islice(rows, 1024)):
        keys, stored = zip(*some, strict=True)
        yield pa.record_batch(
            [*map(pa.concat_arrays, zip(*keys, strict=True)), pa.array(stored)], names
        )


def merge_stored(stored: Iterable[bytes | None]) -> bytes | None:
    """Nulls are passed over, as in any aggregate."""
    summaries = (Summary.from_bytes(data) for data in stored if data is not None)
    return next((whole.to_bytes() for whole in merged(summaries)), None)


def read_stored(stored: bytes | None) -> list[pa.RecordBatch]:
    return [] if stored is None else Summary.from_bytes(stored).result().to_batches()
