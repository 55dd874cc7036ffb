"""Putting records in order of time: more than fit in memory, or those of a stream that are due."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, items
from motherlode.sketches.kernel import Array
from motherlode.sketches.ordered import in_order, joined_rows, one_batch
from motherlode.transforms.local.spill import Spill

_CHUNKS_PER_RUN, _CHUNKS_PER_BATCH = 64, 16
_LARGEST_RUN = 1 << 26  # bytes


def sorted_by(
    batches: Iterable[pa.RecordBatch], column: str, memory: int
) -> Iterator[pa.RecordBatch]:
    """The rows in the order of a column of 64-bit integers or instants, which has no nulls.

    Sorted runs are spilled in chunks. The merge holds about one chunk of each run.
    """
    run_bytes = min(memory // 8, _LARGEST_RUN)
    with closing(Spill(run_bytes)) as spill:
        chunks: list[tuple[int, int, int]] = []  # first key, run, number
        for run, (rows, is_last) in enumerate(_runs(batches, run_bytes)):
            rows = in_order(rows, column)
            if is_last and not run:
                yield rows
                return
            step = len(rows) // _CHUNKS_PER_RUN + 1
            for start in range(0, len(rows), step):
                spill.add(0, len(chunks), rows.slice(start, step))
                chunks.append((int(_keys(rows, column)[start]), run, len(chunks)))
        chunks.sort()
        held: list[tuple[int, pa.RecordBatch]] = []
        for start in range(0, len(chunks), _CHUNKS_PER_BATCH):
            stop = start + _CHUNKS_PER_BATCH
            for _, run, number in chunks[start:stop]:
                held += [(run, chunk) for chunk in spill.batches(0, number)]
            following = chunks[stop] if stop < len(chunks) else None
            held.sort(key=lambda pair: pair[0])
            cuts = [_before(following, run, _keys(rows, column)) for run, rows in held]
            ready = [rows.slice(0, cut) for (_, rows), cut in zip(held, cuts, strict=True)]
            yield in_order(one_batch(joined_rows(ready)), column)
            held = [
                (run, rows.slice(cut))
                for (run, rows), cut in zip(held, cuts, strict=True)
                if cut < len(rows)
            ]


def due_and_held(
    records: pa.RecordBatch, column: str, until: int, ties: Sequence[str] = ()
) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    """The records up to a time, that time included, in order; and the others as they were."""
    is_due = _keys(records, column) <= until
    due, held = (records, records[:0]) if is_due.all() else map(records.filter, (is_due, ~is_due))
    due = in_order(due, column)
    if ties and not np.diff(_keys(due, column)).all():
        due = due.take(items.ascending(due.select([column, *ties]).columns))
    return due, held


def is_sorted(batches: Iterable[pa.RecordBatch], column: str) -> bool:
    last = np.iinfo(np.int64).min
    for keys in (_keys(rows, column) for rows in batches if len(rows)):
        if keys[0] < last or (keys[1:] < keys[:-1]).any():
            return False
        last = keys[-1]
    return True


def _keys(rows: pa.RecordBatch, column: str) -> Array:
    return buffers.values(rows[column], np.int64)


def _before(chunk: tuple[int, int, int] | None, run: int, keys: Array) -> int:
    """How many of a run's keys come before a chunk's first. Earlier runs win a tie."""
    if chunk is None:
        return len(keys)
    return int(np.searchsorted(keys, chunk[0], "right" if run <= chunk[1] else "left"))


def _runs(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[tuple[pa.RecordBatch, bool]]:
    """Batches of about so many bytes, and whether each is the last."""
    waiting: list[pa.RecordBatch] = []
    held = 0
    for batch in batches:
        if held > size and len(batch):
            yield one_batch(joined_rows(waiting)), False
            waiting, held = [], 0
        waiting.append(batch)
        held += batch.nbytes
    if waiting:
        yield one_batch(joined_rows(waiting)), True
