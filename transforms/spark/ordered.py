"""Any ordered summary on a DataFrame, bounded or streaming."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import BinaryType, StringType, StructType

from motherlode.sketches import encoding, items
from motherlode.sketches.items import Columns
from motherlode.sketches.per_key import per_key
from motherlode.sketches.times import NEVER
from motherlode.sketches.windows.watermark import WITNESSES, Watermark
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.live.keeper import resumed
from motherlode.transforms.plans.stored import SUMMARY_COLUMN, stored_rows
from motherlode.transforms.sequencer import AT, FOR_EVER, Lateness, Sequencer, microseconds
from motherlode.transforms.spark import columns
from motherlode.transforms.spark.batches import arrow_schema, conformed
from motherlode.transforms.spark.engine import SparkEngine
from motherlode.transforms.spark.state import LATE, as_rows, stepped

_NEWEST = 4 * WITNESSES  # times of each batch that all parts hear of


def scan(
    frame: DataFrame,
    summary: Any,
    *,
    by: Columns = None,
    time: str | None = None,
    keep: Columns = None,
    lateness: Lateness = "2h",
) -> DataFrame:
    """The rows that a copy of `summary` produces, given each key's records in order.

    The order is that of the column `time`, or else of the partitions and their rows. A result for
    a record carries that column and those in `keep`, and as `row` its place among its key's records.

    On a stream, the summaries live in the state store, and a record waits until one that is
    `lateness` newer has come. A record without a time, or older than one that was scanned,
    comes out as JSON in the column `late`, which is null in all other rows.
    """
    sequencer = Sequencer(per_key(summary, by), time, keep)
    frame = columns.select(frame, sequencer.reads)
    schema = _result_schema(frame, sequencer)
    if frame.isStreaming:
        return _scan_live(frame, sequencer, microseconds(lateness), schema.add(LATE, StringType()))
    engine, arrow = SparkEngine(frame.sparkSession), arrow_schema(schema)
    scanned = _scan_whole(engine.batches(frame), sequencer)
    return engine.frame(scanned.map(lambda made: conformed(made[0], arrow)), schema)


def scan_summaries(
    frame: DataFrame, summary: Any, *, by: Columns = None, time: str | None = None
) -> DataFrame:
    """What `scan` has learnt by the end of a bounded DataFrame, as `summarize` gives it."""
    sequencer = Sequencer(per_key(summary, by), time)
    frame, stored = columns.select(frame, sequencer.reads), {SUMMARY_COLUMN: BinaryType()}
    schema = columns.result_schema(frame, sequencer.start.by, stored, [SUMMARY_COLUMN])
    engine = SparkEngine(frame.sparkSession)
    scanned = _scan_whole(engine.batches(frame), sequencer)
    return engine.frame(scanned.map(lambda made: stored_rows(made[1])), schema)


def _result_schema(frame: DataFrame, sequencer: Sequencer) -> StructType:
    nothing = items.empty_batch(arrow_schema(frame.schema))
    found = sequencer.whole(0, [sequencer.placed(nothing, np.zeros(0, np.int64))])[0].schema
    kinds = [pa.string() if kind == pa.null() else kind for kind in found.types]
    return from_arrow_schema(pa.schema(zip(found.names, kinds, strict=True)), True)


class _Placer:
    """Gives a task's batches their places. A task has its own copy."""

    def __init__(self, sequencer: Sequencer) -> None:
        self._sequencer, self._seen = sequencer, dict[int, int]()  # rows, by the task's attempt

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        task = TaskContext.get()
        first = self._seen.get(task.taskAttemptId(), task.partitionId() << 40)
        self._seen[task.taskAttemptId()] = first + len(batch)
        return self._sequencer.placed(batch, np.arange(first, first + len(batch)))


def _scan_whole(batches: Flow[pa.RecordBatch], sequencer: Sequencer) -> Flow[Any]:
    place = _Placer(sequencer)
    dealt = batches.map(lambda batch: sequencer.deal(place(batch)))
    return dealt.regroup(lambda part, shares: [sequencer.whole(part, shares)])


def _scan_live(
    frame: DataFrame, sequencer: Sequencer, lateness: int, schema: StructType
) -> DataFrame:
    """Spark's own watermark drops late rows unseen, and would follow one that is dated years ahead.
    So every part hears the newest times of every batch, and keeps the watermark in its state."""
    place = _Placer(sequencer)

    def deal(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, Any]]:
        for placed in map(place, batches):
            newest = np.sort(placed[AT].drop_null())[-_NEWEST:]
            shares = dict(sequencer.deal(placed))
            yield from ((part, (newest, shares.get(part))) for part in range(sequencer.parts))

    made = stepped(frame, deal, partial(_scan_part, sequencer, lateness), "part", "long")
    return as_rows(made, schema, lambda table: [table])


def _scan_part(
    sequencer: Sequencer, lateness: int, part: int, state: bytes | None, arrived: Iterable[Any]
) -> tuple[bytes, list[pa.Table]]:
    kept: dict[str, Any] = {"latest": NEVER, "held": []}
    (newest, shares), watermark, made = zip(*arrived, strict=True), Watermark(lateness), []
    if state:
        kept = encoding.decode(state)
        watermark.restore(kept["watermark"])
    watermark.judge(np.sort(np.concatenate(newest)), "", ())
    if batches := [*kept["held"], *(share for share in shares if share is not None)]:
        summary = (
            resumed(sequencer.start, kept["summary"].tobytes())
            if "summary" in kept
            else sequencer.begin(part)
        )
        until = max(watermark.now - lateness, NEVER) if sequencer.time else FOR_EVER
        rows, late, held, latest = sequencer.release(summary, batches, kept["latest"], until)
        kept["summary"] = np.frombuffer(summary.to_bytes(), np.uint8)
        kept["held"], kept["latest"] = [held] * bool(held), latest if sequencer.time else NEVER
        texts = [json.dumps(record, default=str) for record in late.to_pylist()]
        made = [some for some in (rows, pa.table({LATE: texts})) if len(some)]
    return encoding.encode(kept | {"watermark": watermark.to_state()}), made
