"""A result with a row for each record, in order, whether workers write it or the driver takes it."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.writers.parts import write_by_row
from motherlode.pipelines.writers.spool import spooled
from motherlode.sketches.ordered import ROW, joined_rows
from motherlode.transforms.dataflow import Flow, Placed
from motherlode.transforms.sorting import is_sorted, sorted_by


def by_record(run: Run, flow: Flow[Any], is_answer: bool = True) -> tuple[pa.Table, list[Any]]:
    """A flow's batches as one table, which need not fit in memory, and its other elements.

    Rows that have no `row` come in `Placed` batches. If the job answers with the rows as they
    are, workers may write them, and then none come back.
    """
    if is_answer and run.workers_write:
        return write_by_row(
            run, flow.map(lambda each: [each.batch if isinstance(each, Placed) else each])
        )
    places, others = list[Any](), list[Any]()

    def batches() -> Iterator[pa.RecordBatch]:
        for element in flow.collect(is_large=is_answer):
            if isinstance(element, Placed):
                places.append(element.place)
                yield element.batch
            elif isinstance(element, pa.RecordBatch):
                places.append(element[ROW][0].as_py() if len(element) else -1)
                yield element
            else:
                others.append(element)

    placed = sorted(zip(spooled(batches()), places, strict=True), key=lambda pair: pair[1])
    rows = joined_rows(batch for batch, _ in placed)
    # Keys, times and shards may each disturb the order of rows.
    if len(rows) and ROW in rows.column_names and not is_sorted(rows.to_batches(), ROW):
        rows = joined_rows(spooled(sorted_by(rows.to_batches(), ROW, run.memory)))
    return rows, others
