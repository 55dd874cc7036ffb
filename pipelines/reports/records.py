"""The input's records once more, on this machine, for a picture of the data behind an answer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.inputs.event_time import time_column
from motherlode.pipelines.reports.result import Result, numbers
from motherlode.pipelines.runs.run import Run
from motherlode.sketches import items
from motherlode.sketches.kernel import Array
from motherlode.sketches.measures import parse_measures
from motherlode.sketches.times import RECORD_TIME
from motherlode.transforms.dataflow import Step
from motherlode.transforms.local.threads import Work

MOST_FROM_CLUSTER = 2 * 10**9  # stored bytes
_UNREAD = "The records themselves are not drawn, since"


class Records(NamedTuple):
    batch: pa.RecordBatch
    rows: Array  # their numbers

    @property
    def places(self) -> Array:
        """Their times in microseconds, if those were asked for; else their numbers."""
        has_times = RECORD_TIME in self.batch.schema.names
        return numbers(self.batch[RECORD_TIME]) if has_times else self.rows

    def values(self, column: str) -> Array:
        return numbers(parse_measures(items.select(self.batch, [column])[0], column).numbers)

    def where(self, columns: Sequence[str], values: Sequence[object]) -> "Records":
        is_kept = np.ones(len(self.batch), np.bool_)
        for column, value in zip(items.select(self.batch, columns).columns, values, strict=True):
            column = items.takeable(column).cast(items.kept_type(column.type))
            is_kept &= pc.is_in(column, pa.array([value], column.type)).to_numpy(False)
        return Records(self.batch.filter(is_kept), self.rows[is_kept])


def obstacle(result: Result) -> str:
    """Why the records cannot be read again, as a sentence; or nothing."""
    run = result.run
    sizes = [file.size for file in run.input_files]
    if "format" in run.options.unused:
        return f"{_UNREAD} a summary does not hold them."
    if run.is_live or None in sizes or result.options.state:
        return f"{_UNREAD} they are read only once."
    if run.options.engine != "local" and sum(filter(None, sizes)) > MOST_FROM_CLUSTER:
        return f"{_UNREAD} they are too many for this machine."
    return ""


def records(
    run: Run, labels: Sequence[str], measures: Sequence[str], time: str | None = None
) -> Iterator[Records]:
    """In order, and without those that the job left out. `measures` must be all that it parsed."""
    columns = list(dict.fromkeys([*labels, *measures, *filter(None, [time])]))
    source = run.open(columns)
    source.parse_while_reading(name for name in measures if name != time)
    reader, workers = run.reader(source, columns, time=time_column(run, source, time)), run.threads
    steps = [Step(reader.pieces), Step(lambda piece: [reader.sift(piece)[0]])]
    row = 0
    for batch in Work(source.splits(reader.schema.names, workers), steps).in_order(workers):
        if len(batch):
            yield Records(batch, np.arange(row, row := row + len(batch)))
