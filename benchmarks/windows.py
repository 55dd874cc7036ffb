"""What windows cost, here and against Beam's and Spark's own."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import datasets
from benchmarks.clusters import run_beam, spark_session
from benchmarks.harness import Timed, benchmark, check, duckdb_process, motherlode, race, report
from motherlode.pipelines import frequent
from motherlode.sketches import FrequentItems, Windowed

START, MINUTE = 1_713_484_800_000_000, 60_000_000
_TOP = {"item": "ip", "top": 10, "window": "1m", "time": "at"}


def _with_times(table: pa.Table, per_minute: int, first: int = 0) -> pa.Table:
    times = START + np.arange(first, first + len(table)) * MINUTE // per_minute
    return table.append_column("at", pa.array(times, pa.timestamp("us", "UTC")))


class _Timed:
    """`datasets.skewed` in time order."""

    def __init__(self, per_minute: int = 10**6) -> None:
        self.__name__, self._per_minute, self._made = f"timed-{per_minute}", per_minute, 0

    def __call__(self, random: np.random.Generator, rows: int) -> pa.Table:
        first, self._made = self._made, self._made + rows * (rows > 1)
        return _with_times(datasets.skewed(random, rows), self._per_minute, first)


def _leaders(rows: Any) -> list[str]:
    """The first three of each window, which stand well apart."""
    return sorted(f"{row[0]} {row[1]}" for row in rows)


def _our_leaders(rows: pa.Table) -> list[str]:
    rows = rows.sort_by([("window_start", "ascending"), ("estimate", "descending")])
    starts = rows["window_start"].cast(pa.timestamp("s", "UTC")).cast(pa.int64()).to_pylist()
    return _leaders(
        pair
        for place, pair in enumerate(zip(starts, rows["ip"].to_pylist(), strict=True))
        if place % 10 < 3
    )


@benchmark
def from_memory() -> None:
    for shape in (datasets.skewed, datasets.flows):
        plain = pa.concat_tables([datasets.table(shape, 12_000_000)] * 10)
        blank = FrequentItems(item=plain.column_names)
        for per_minute in (1_000_000, 100_000):
            table = _with_times(plain if per_minute > 10**5 else plain[:24_000_000], per_minute)
            none, tumbling, sliding = race(
                *(
                    lambda each=each, table=table: each.empty().update(table).result()
                    for each in (
                        blank,
                        Windowed(blank, "1m", time="at"),
                        Windowed(blank, "1h", slide="1m", time="at"),
                    )
                )
            )
            panes = len(table) // per_minute
            for timed, kind, windows, target in [
                (tumbling, "tumbling", panes, 1.3),
                (sliding, "sliding, 60 panes", panes + 59, 2),
            ]:
                check(
                    len(pc.unique(timed.answer["window_start"])) == windows, "every window has rows"
                )
                report(
                    f"{kind}, {shape.__name__}, {panes} panes of {per_minute:,}",
                    "no windows",
                    timed,
                    none,
                    1 / target,
                )


@benchmark
def command() -> None:
    path = datasets.file(_Timed(), 20_000_000)
    minute = 'epoch(time_bucket(interval 1 minute, "at"))'
    query = f"select {minute}, approx_top_k(ip, 10) from '{path}' group by 1"
    ours, theirs = race(
        lambda: motherlode("frequent", path, "--item=ip", "--top=10", "--window=1m", "--json"),
        lambda: duckdb_process(query),
    )
    check(len(ours.answer) == 10 * len(theirs.answer), "both have every window")
    report(
        "the command, top 10 of 20 windows, 20M skewed", "DuckDB `approx_top_k`", ours, theirs, 2
    )


@benchmark
def beam_windows() -> None:
    import apache_beam as beam

    from motherlode.transforms import beam as ml_beam

    def batches(pipeline: Any) -> Any:
        return pipeline | beam.io.ReadFromParquetBatched(path)

    def windowed(pipeline: Any) -> Any:
        def stamped(table: pa.Table) -> Any:
            seconds = (table["at"].cast(pa.int64()).to_numpy() // 10**6).tolist()
            return map(beam.window.TimestampedValue, table["ip"].to_pylist(), seconds)

        return (
            batches(pipeline)
            | beam.FlatMap(stamped)
            | beam.WindowInto(beam.window.FixedWindows(60))
        )

    def unwindowed(elements: Any) -> Any:
        return elements | "Unwindow" >> beam.WindowInto(beam.window.GlobalWindows())

    def peer(pipeline: Any) -> Any:
        top = beam.combiners.Top.Of(10, key=lambda pair: pair[1]).without_defaults()
        found = windowed(pipeline) | beam.combiners.Count.PerElement() | top
        return unwindowed(
            found
            | beam.FlatMap(
                lambda top, window=beam.DoFn.WindowParam: [
                    (int(window.start), ip) for ip, _ in top[:3]
                ]
            )
        )

    path = datasets.file(_Timed(100_000), 500_000)
    job, from_batches, from_rows, floor, theirs = race(
        lambda: frequent(path, **_TOP, engine="beam", workers=1),
        lambda: pa.Table.from_pylist(
            run_beam(lambda pipeline: batches(pipeline) | ml_beam.FrequentItems(**_TOP))
        ),
        lambda: run_beam(
            lambda pipeline: unwindowed(windowed(pipeline) | ml_beam.FrequentItems(top=10))
        ),
        lambda: run_beam(
            lambda pipeline: unwindowed(windowed(pipeline) | beam.FlatMap(lambda _: ()))
        ),
        lambda: run_beam(peer),
        rounds=2,
    )
    check(
        _our_leaders(job.answer) == _our_leaders(from_batches.answer) == _leaders(theirs.answer),
        "the leaders agree",
    )
    check(len(from_rows.answer) == len(job.answer), "every window has its rows")
    for ours, source in [
        (job, "files"),
        (from_batches, "batches"),
        (from_rows, "rows under `WindowInto`"),
    ]:
        report(
            f"Beam, one worker, 500,000 in 5 windows, from {source}",
            "windowed `Count` + `Top`",
            ours,
            theirs,
            10,
        )
    report("Beam, `WindowInto` alone", "windowed `Count` + `Top`", floor, theirs)


@benchmark
def spark_stream() -> None:
    """Twenty files, each query from an empty checkpoint."""
    import pyarrow.parquet as pq
    import pytest
    from pyspark.sql import Window
    from pyspark.sql import functions as F

    from motherlode.transforms import spark as ml_spark
    from tests.pipelines.live.test_clusters import run_until

    def run(frame: Any, mode: str, finish: Any) -> list[Any]:
        rows: list[Any] = []
        with tempfile.TemporaryDirectory() as checkpoint:
            query = frame.writeStream.outputMode(mode).option("checkpointLocation", checkpoint)
            query.foreachBatch(lambda batch, _: rows.append(finish(batch).toArrow())).trigger(
                availableNow=True
            ).start().awaitTermination()
        return pa.concat_tables(rows)

    def ranked(counts: Any) -> Any:
        rank = F.row_number().over(Window.partitionBy("window").orderBy(F.desc("count")))
        return (
            counts.withColumn("rank", rank)
            .where("rank <= 10")
            .select(F.unix_seconds("window.start"), "ip", "rank")
        )

    session = spark_session()
    session.conf.set("spark.sql.shuffle.partitions", "2")  # the default of 200 would slow both
    with tempfile.TemporaryDirectory() as folder:
        whole = pq.read_table(datasets.file(_Timed(250_000), 5_000_000))
        for number in range(20):
            pq.write_table(whole.slice(number * 250_000, 250_000), f"{folder}/{number:02}.parquet")
        files = session.readStream.schema("ip string, at timestamp")
        backlog = files.parquet(folder).withWatermark("at", "2 minutes")
        stream = (
            files.option("maxFilesPerTrigger", 4).parquet(folder).withWatermark("at", "2 minutes")
        )

        def native(batch_rows: int) -> pa.Table:
            session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", batch_rows)
            return run(ml_spark.frequent_items(stream, **_TOP), "append", lambda batch: batch)

        def peer(frame: Any) -> pa.Table:
            return run(frame.groupBy(F.window("at", "1 minute"), "ip").count(), "update", ranked)

        def job() -> Timed:
            """Until its first micro-batch, which takes every file, is committed."""
            with tempfile.TemporaryDirectory() as own, pytest.MonkeyPatch.context() as patches:
                started, ended = time.perf_counter(), []

                def is_done() -> bool:
                    ended.append(time.perf_counter())
                    return Path(own, "state/checkpoint/commits/0").exists()

                paths = {"state": f"{own}/state", "output": f"{own}/out/"}
                run_until(patches, is_done, folder, **_TOP, **paths, follow=True, engine="spark")
                return Timed(ended[-1] - started, pq.read_table(f"{own}/out"))

        usual, large, theirs, ours, at_once = race(
            lambda: native(10_000),
            lambda: native(200_000),
            lambda: peer(stream),
            job,
            lambda: peer(backlog),
            rounds=2,
        )
    expected = _leaders(list(row.values()) for row in theirs.answer.to_pylist() if row["rank"] <= 3)
    for timed, other, work in [
        (ours, at_once, "the job, one micro-batch"),
        (usual, theirs, "a DataFrame, five micro-batches"),
        (large, theirs, "the same in Arrow batches of 200,000"),
    ]:
        check(_our_leaders(timed.answer) == expected, "the leaders agree")
        report(
            f"Spark streaming, 5M in 20 windows, {work}",
            "windowed `count` and rank",
            timed,
            other,
            2,
        )
