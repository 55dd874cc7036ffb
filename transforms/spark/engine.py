"""The dataflow on Spark.

Moving rows from the JVM to Python costs more than any sketch. So the JVM sees only whole elements
as bytes, tasks open files themselves, and a chain of steps runs in one Python call.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from motherlode.sketches.errors import InputError
from motherlode.transforms import wire
from motherlode.transforms.dataflow import (
    DEFAULT_MEMORY,
    KEY_PARTS,
    Engine,
    Flow,
    Pipe,
    S,
    Seeds,
    T,
    U,
    run_steps,
)
from motherlode.transforms.engines import input_errors_unwrapped
from motherlode.transforms.joining import BATCH_BYTES, joined
from motherlode.transforms.local import LocalEngine
from motherlode.transforms.plans.summaries import absorbed
from motherlode.transforms.spark.batches import arrow_schema, map_batches
from motherlode.transforms.spark.executors import check_executors, on_executors
from motherlode.transforms.spark.session import job_session

_CARRIER = "part long, side int, element binary"
_CARRIER_SCHEMA = pa.schema({"part": pa.int64(), "side": pa.int32(), "element": pa.binary()})
_MERGE_FAN_IN = 64

_Row = tuple[int, int, memoryview]  # of the carrier


class _Origin(NamedTuple):
    frame: DataFrame
    unpack: Pipe  # a task's Arrow batches to its elements


class SparkEngine(Engine):
    def __init__(self, session: SparkSession, memory: int = DEFAULT_MEMORY) -> None:
        self.session, self.memory = session, memory
        context = getattr(session, "_sc", None)  # Spark Connect has none
        self.workers = context.defaultParallelism if context else _MERGE_FAN_IN
        self._driver = LocalEngine(1, memory)

    @classmethod
    def for_job(cls, arguments: Sequence[str], workers: int | None, memory: int) -> "SparkEngine":
        session = job_session(arguments, workers)
        check_executors(session)  # which waits for the first, so that their cores are counted
        return cls(session, memory)

    def try_on_workers(self, trial: Callable[[], object]) -> None:
        on_executors(self.session, trial)

    def batches(self, frame: DataFrame) -> Flow[pa.RecordBatch]:
        """A user's DataFrame as a flow. Select the needed columns first."""
        if frame.isStreaming:
            raise InputError(
                "this function takes a bounded DataFrame; call it in foreachBatch, or see `results`"
            )
        return Flow(self, _Origin(frame, iter))

    def frame(self, flow: Flow[pa.RecordBatch], schema: StructType) -> DataFrame:
        """A flow of batches as a DataFrame, which takes their columns by position."""
        arrow = arrow_schema(schema)

        def conform(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
            yield batch.rename_columns(arrow.names).cast(arrow)

        flow = flow.map(conform)
        if flow.engine is self:
            return self._run(flow, iter, schema)
        return self.session.createDataFrame(pa.Table.from_batches(flow.collect(), arrow), schema)

    def fold(self, flow: Flow[Any], summary: S) -> Flow[S]:
        if flow.is_shut():
            return self._driver.spread([summary.empty()])
        parts = KEY_PARTS if summary.is_divisible else 1

        def summarize(batches: Iterator[Any]) -> Iterator[pa.RecordBatch]:
            partial = summary.empty()
            for batch in joined(batches, partial.batch_rows):
                partial.update(batch)
            return _pack((part, _task(), piece) for part, piece in partial.split(parts))

        # They merge in the order of their tasks, so a task that is run again changes no estimate.
        partials = self._run(flow, summarize, _CARRIER)
        if summary.is_divisible:
            shuffled = _shuffled(partials, min(self.workers, parts), "part", "side")
            return Flow(self, _Origin(shuffled, lambda some: absorbed(_unpack(some))))
        if self.workers > _MERGE_FAN_IN:
            partials = _shuffled(partials, _MERGE_FAN_IN, "side", "side").mapInArrow(
                lambda some: _pack((0, _task(), s) for s in absorbed(_unpack(some))), _CARRIER
            )
        together = _shuffled(partials, 1, "part", "side")
        return Flow(self, _Origin(together, lambda some: [*absorbed(_unpack(some))] or [summary]))

    def regroup(self, flows: Sequence[Flow[Any]], function: Callable[..., Iterable[U]]) -> Flow[U]:
        sides = range(len(flows))
        opened = [(side, flow) for side, flow in enumerate(flows) if not flow.is_shut()]
        if not opened:
            return self._driver.spread([])
        carriers = [
            self._run(self._here(flow), functools.partial(_pack_side, side), _CARRIER)
            for side, flow in opened
        ]
        together = functools.reduce(DataFrame.union, carriers)

        def apply(group: tuple[int, Iterable[_Row]]) -> Iterable[U]:
            rows = list(group[1]) if len(sides) > 1 else group[1]  # one side need not fit in memory
            return function(group[0], *(_of_side(side, rows) for side in sides))

        shuffled = _shuffled(together, 4 * self.workers, "part", "part")
        return Flow(self, _Origin(shuffled, _groups)).map(apply)

    def gather(self, flow: Flow[T], function: Callable[[list[T]], Iterable[U]]) -> Flow[U]:
        return self._driver.gather(flow, function)

    def collect(self, flow: Flow[T]) -> Iterator[T]:
        if not flow.is_shut():
            with input_errors_unwrapped():
                packed = self._run(flow, lambda some: _pack((0, 0, e) for e in some), _CARRIER)
                rows = packed.toArrow()
            yield from _unpack(rows.to_batches())

    def collect_large(self, flow: Flow[T]) -> Iterator[T]:
        """Through a shuffle, of which Spark makes partitions of some 64 MB, and fetches each alone."""

        def numbered(elements: Iterator[T]) -> Iterator[pa.RecordBatch]:
            return _pack((number, _task(), each) for number, each in enumerate(elements))

        pieces = self._run(flow, numbered, _CARRIER).repartition("part", "side")
        with input_errors_unwrapped():
            yield from (wire.loads(row.element) for row in pieces.toLocalIterator())

    def follow(self, plan: Any) -> str:
        from motherlode.transforms.spark.live import follow

        return follow(self.session, plan)

    def _here(self, flow: Flow[T]) -> Flow[T]:
        """A flow on the executors, though it may have been gathered on the driver."""
        return flow if flow.engine is self else self.spread(list(flow.collect()))

    def _run(self, flow: Flow[Any], finish: Pipe, schema: Any) -> DataFrame:
        is_spread, steps = isinstance(flow.origin, Seeds), flow.bound_steps()
        frame, unpack = self._dealt(flow.origin) if is_spread else flow.origin

        def task(batches: Iterator[pa.RecordBatch]) -> Iterable[pa.RecordBatch]:
            return finish(made for element in unpack(batches) for made in run_steps(steps, element))

        return map_batches(frame.limit(0) if flow.is_shut() else frame, task, schema)

    def _dealt(self, seeds: Seeds) -> _Origin:
        packets = seeds.packets
        tasks = max(1, min(len(packets), max(self.workers, len(packets) // 8)))

        def unpack(batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
            for number in (n for batch in batches for n in batch[0].to_pylist()):
                yield from wire.unpacked(packets[number])

        return _Origin(self.session.range(len(packets), numPartitions=tasks), unpack)


def _shuffled(carrier: DataFrame, tasks: int, by: str, order: str) -> DataFrame:
    """In turns by a column's number. A hash of so few numbers would leave some tasks idle."""
    return carrier.repartitionById(tasks, (F.col(by) % tasks).cast("int")).sortWithinPartitions(
        order
    )


def _task() -> int:
    return TaskContext.get().partitionId()


def _pack(elements: Iterable[tuple[int, int, Any]]) -> Iterator[pa.RecordBatch]:
    """(part, side, element) triples as the rows that the JVM carries, a few megabytes a batch."""
    rows: list[tuple[int, int, bytes]] = []
    size = 0
    for part, side, element in elements:
        rows.append((int(part), side, wire.dumps(element)))
        size += len(rows[-1][2])
        if size > BATCH_BYTES:
            yield pa.record_batch(list(zip(*rows, strict=True)), schema=_CARRIER_SCHEMA)
            rows, size = [], 0
    if rows:
        yield pa.record_batch(list(zip(*rows, strict=True)), schema=_CARRIER_SCHEMA)


def _pack_side(side: int, pairs: Iterator[tuple[int, Any]]) -> Iterator[pa.RecordBatch]:
    return _pack((part, side, batch) for part, batch in pairs)


def _rows(batches: Iterable[pa.RecordBatch]) -> Iterator[_Row]:
    for parts, sides, elements in (batch.columns for batch in batches):
        views = (memoryview(element.as_buffer()) for element in elements)
        yield from zip(parts.to_pylist(), sides.to_pylist(), views, strict=True)


def _unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    return (wire.loads(data) for _, _, data in _rows(batches))


def _groups(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, Iterator[_Row]]]:
    return itertools.groupby(_rows(batches), key=lambda row: row[0])


def _of_side(side: int, rows: Iterable[_Row]) -> Iterator[Any]:
    return (wire.loads(data) for _, tag, data in rows if tag == side)
