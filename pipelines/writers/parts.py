"""A large result on a cluster: workers write it as parts, and the driver hears only their names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.pipelines.job import counted, omission_notes
from motherlode.pipelines.writers.output import publish_parts, stage_part
from motherlode.pipelines.writers.staging import Staging
from motherlode.sketches import buffers
from motherlode.sketches.ordered import ROW, in_order, joined_rows, one_batch
from motherlode.transforms.dataflow import Flow

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run

RECORDS_PER_PART = 1 << 20


class Part(NamedTuple):
    place: Any  # parts are numbered in this order
    name: str | None  # of its draft; one without rows has none
    rows: int
    empty: pa.Table  # for the columns


class _Totals(NamedTuple):
    records: int
    omissions: Counter[str]


def write_placed(
    run: Run, flow: Flow[Any], schema: pa.Schema | None = None
) -> tuple[pa.Table, list[Any]]:
    """Each (place, rows) pair of the flow as a part. Returns a table without rows, and the flow's
    other elements, which are small. A flow that may have no pair needs a `schema`."""
    staging, parts, others = run.staging(), list[Part](), list[Any]()
    for element in flow.map(partial(_staged, staging)).collect():
        (parts if isinstance(element, Part) else others).append(element)
    filled = sorted((part for part in parts if part.name), key=lambda part: part.place)
    empty = (
        schema.empty_table() if schema else joined_rows([part.empty for part in filled or parts])
    )
    names = [str(part.name) for part in filled] or [stage_part(staging, empty)]
    rows = sum(part.rows for part in filled)
    run.outputs.deliver(partial(publish_parts, staging, names), rows)
    run.outputs.outcome["finding"] = f"{counted(rows, 'row')} in {counted(len(names), 'part')}"
    return empty, others


def write_by_row(run: Run, flow: Flow[Any]) -> tuple[pa.Table, list[Any]]:
    """The same for batches that have a `row`. The parts hold them in that order."""
    return write_placed(run, flow.map(partial(_dealt, RECORDS_PER_PART)).regroup(_joined))


def write_summaries(run: Run, summaries: Flow[Any]) -> None:
    """The results of summaries that share no key."""
    _, totals = write_placed(run, summaries.map(_result))
    run.outputs.outcome["records"] = sum(each.records for each in totals)
    run.outputs.outcome["notes"] = omission_notes(
        sum((each.omissions for each in totals), Counter())
    )


def _staged(staging: Staging, element: Any) -> Iterator[Any]:
    if not (isinstance(element, tuple) and isinstance(element[-1], pa.Table | pa.RecordBatch)):
        yield element
        return
    place, rows = element[0], pa.table(element[-1])
    name = stage_part(staging, rows) if len(rows) else None
    yield Part(place, name, len(rows), rows.slice(0, 0))


def _dealt(step: int, element: Any) -> Iterator[tuple[int, Any]]:
    if not (isinstance(element, pa.RecordBatch) and len(element)):
        yield 0, element
        return
    rows = in_order(element, ROW)
    parts = buffers.values(rows[ROW], np.int64) // step
    starts = np.flatnonzero(np.diff(parts, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
        yield int(parts[start]), rows.slice(start, stop - start)


def _joined(part: int, elements: Iterable[Any]) -> Iterator[Any]:
    batches = []
    for element in elements:
        if isinstance(element, pa.RecordBatch):
            batches.append(element)
        else:
            yield element
    if batches:
        rows = joined_rows(batches)
        yield part, in_order(one_batch(rows), ROW) if len(rows) else rows


def _result(summary: Any) -> Iterator[Any]:
    rows = summary.result()
    yield repr(rows.slice(0, 1).to_pylist()), rows  # its first key is in no other part
    yield _Totals(summary.records, Counter(getattr(summary, "omissions", ())))
