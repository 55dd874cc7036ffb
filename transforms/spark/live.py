"""Live answers on Structured Streaming. The keeper's summary is in Spark's state store."""

import datetime
import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StringType

from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.windows.spans import lateness_of
from motherlode.sketches.windows.windowed import EDGES, Windowed
from motherlode.transforms import wire
from motherlode.transforms.engines import input_errors_unwrapped
from motherlode.transforms.live.answer import REVISION, with_revision
from motherlode.transforms.live.keeper import Keeper, LivePlan, Outcome, Parcel
from motherlode.transforms.plans import summaries
from motherlode.transforms.spark import columns
from motherlode.transforms.spark.batches import arrow_schema
from motherlode.transforms.spark.engine import SparkEngine
from motherlode.transforms.spark.state import LATE, as_rows, stepped

_FOR_EVER = "36500d"  # by default Spark passes over a file that is a week older than another


def results(
    frame: DataFrame, summary: Any, lateness: str | datetime.timedelta | None = None
) -> DataFrame:
    """The rows of any summary that merges, `Windowed`, `Fading` and `Trends` among them.

    On a stream, each micro-batch gives anew the windows that it changed, or the whole answer, with
    a higher `revision`. A record without a time, or whose window ended over `lateness` ago, comes
    out as JSON in the column `late`, which is null in all other rows. The lateness is by default
    the delay of the frame's `withWatermark`, or else two hours.
    """
    delays = [
        f"{delay}ms"
        for f in frame.schema
        if (delay := f.metadata.get("spark.watermarkDelayMs")) is not None
    ]
    frame, blank = columns.needed(frame, summary), summary.empty()
    if getattr(blank, "counts_records", False):
        raise InputError("a DataFrame's rows have no order to count them in; give a length of time")
    like = blank.empty().update(items.empty_batch(arrow_schema(frame.schema)))
    found = columns.widened(like).empty_table()
    if not frame.isStreaming:
        engine = SparkEngine(frame.sparkSession)
        return engine.frame(
            engine.batches(frame).fold(blank).map(summaries.results),
            from_arrow_schema(found.schema, True),
        )
    place = len(EDGES) * isinstance(blank, Windowed)
    found = found.add_column(place, REVISION, pa.array([], pa.int64()))
    schema = from_arrow_schema(found.schema, True).add(LATE, StringType())
    keeper = Keeper.of(
        blank, lateness_of(next(iter(delays), "2h") if lateness is None else lateness)
    )

    def tables_of(outcome: Outcome) -> Iterator[pa.Table]:
        if rows := outcome.rows:
            yield rows if place else with_revision(rows, outcome.number)
        yield pa.table({LATE: pa.array(outcome.aside, pa.string())})

    return as_rows(_kept(frame, keeper.pack, keeper), schema, tables_of)


def follow(session: SparkSession, plan: LivePlan) -> str:
    """Run a live job until it is stopped."""
    read_file, read_messages, write = plan.read_file, plan.read_messages, plan.write

    def from_files(batches: Iterator[pa.RecordBatch]) -> Iterator[Parcel]:
        return (
            parcel
            for batch in batches
            for path in batch[0].to_pylist()
            for parcel in read_file(path)
        )

    def from_topic(batches: Iterator[pa.RecordBatch]) -> Iterator[Parcel]:
        for batch in batches:
            for part in batch[0].unique().to_pylist():
                _, offsets, values = batch.filter(pa.compute.equal(batch[0], part)).columns
                yield from read_messages(
                    f"{topic}, partition {part}", "offset", values.to_pylist(), offsets.to_pylist()
                )

    def sink(outcomes: DataFrame, _: int) -> None:
        for row in outcomes.collect():
            write(wire.loads(row.element))

    topic = plan.inputs[0]
    is_topic = topic.startswith("kafka://")
    source = topic_frame(session, plan) if is_topic else _files_frame(session, plan)
    outcomes = _kept(source, from_topic if is_topic else from_files, plan.keeper)
    with _unless_stopped(plan), ExitStack() as ends, input_errors_unwrapped():
        checkpoint = plan.checkpoint or ends.enter_context(tempfile.TemporaryDirectory())
        partitions = "spark.sql.shuffle.partitions"  # each costs a task and a state file a step
        ends.callback(session.conf.set, partitions, session.conf.get(partitions))
        session.conf.set(partitions, "1")
        stream = outcomes.writeStream.option("checkpointLocation", checkpoint).foreachBatch(sink)
        query = stream.trigger(processingTime="500 milliseconds").start()
        ends.callback(query.stop)
        while not (plan.stop.is_set() or query.awaitTermination(1)):
            pass
        _finish_batch(query)
    return "stopped"


@contextmanager
def _unless_stopped(plan: LivePlan) -> Iterator[None]:
    """A signal to the whole process group ends the JVM too. The checkpoint holds what counts."""
    logging.getLogger().addFilter(is_wanted := lambda _: not plan.stop.is_set())  # py4j logs there
    try:
        yield
    except Exception:
        if not plan.stop.is_set():
            raise
    finally:
        logging.getLogger().removeFilter(is_wanted)


def topic_frame(session: SparkSession, plan: LivePlan) -> DataFrame:
    brokers, _, topic = plan.inputs[0].removeprefix("kafka://").partition("/")
    settings = {
        f"kafka.{name}": value
        for name, value in {"bootstrap.servers": brokers, **plan.kafka}.items()
    }
    reader = session.readStream.format("kafka").options(**settings, subscribe=topic)
    try:
        frame = reader.option("startingOffsets", "latest" if plan.skips else "earliest").load()
    except AnalysisException as error:
        package = f"org.apache.spark:spark-sql-kafka-0-10_2.13:{session.version}"
        raise InputError(
            f"Spark reads Kafka through a connector; add -- --packages {package}"
        ) from error
    return frame.select("partition", "offset", "value")


def _files_frame(session: SparkSession, plan: LivePlan) -> DataFrame:
    """Only the names: tasks open the files themselves."""
    reader = session.readStream.format("binaryFile").options(
        recursiveFileLookup=True, maxFileAge=_FOR_EVER
    )
    reader = reader.schema("path string, modificationTime timestamp, length long, content binary")
    return reduce(DataFrame.union, (reader.load(path).select("path") for path in plan.inputs))


def _finish_batch(query: Any) -> None:
    done = query.lastProgress
    while (
        query.status["isTriggerActive"]
        and query.lastProgress == done
        and not query.awaitTermination(1)
    ):
        pass


def _kept(
    frame: DataFrame, pack: Callable[[Iterator[pa.RecordBatch]], Iterable[Parcel]], keeper: Keeper
) -> DataFrame:
    def step(_: int, state: bytes | None, parcels: Iterable[Parcel]) -> tuple[bytes, list[Outcome]]:
        state, outcome = keeper.step(state, parcels)
        return state, [outcome]

    return stepped(frame, lambda some: ((0, each) for each in pack(some)), step, "keeper", "int")
