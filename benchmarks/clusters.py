"""Stream jobs on Beam and Spark, against what each engine has built in."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import datasets
from benchmarks.frequent import TOP, check_ours, check_peer, true_frequent
from benchmarks.harness import benchmark, race, report
from benchmarks.moments import check_distinct, true_distinct
from motherlode.pipelines import frequent, profile
from motherlode.transforms import wire


def run_beam(build: Callable[[Any], Any]) -> list[Any]:
    """The elements of a pipeline, run on one worker."""
    import apache_beam as beam

    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "elements")
        with beam.Pipeline("FnApiRunner", argv=[]) as pipeline:
            listed = build(pipeline) | beam.combiners.ToList()
            _ = listed | "Save" >> beam.Map(
                lambda elements: saved.write_bytes(wire.dumps(elements))
            )
        return wire.loads(saved.read_bytes())


def spark_session() -> Any:
    from pyspark.sql import SparkSession

    from motherlode.transforms.spark.session import job_session

    return job_session([] if SparkSession.getActiveSession() else ["--driver-memory", "6g"], None)


def _values(pipeline: Any, path: str) -> Any:
    import apache_beam as beam

    tables = pipeline | beam.io.ReadFromParquetBatched(path)
    return tables | beam.FlatMap(lambda table: table["ip"].to_pylist())


def _count_and_top(values: Any) -> Any:
    import apache_beam as beam

    counts = values | beam.combiners.Count.PerElement()
    return (
        counts
        | beam.combiners.Top.Of(TOP, key=lambda pair: pair[1])
        | beam.FlatMap(lambda top: [item for item, _ in top])
    )


@benchmark
def beam_frequent() -> None:

    from motherlode.transforms import beam as ml_beam

    path = datasets.file(datasets.skewed, 5_000_000)
    truth = true_frequent(path, ["ip"])
    from_files, from_rows, peer = race(
        lambda: frequent(path, engine="beam", workers=1).to_pylist(),
        lambda: run_beam(lambda pipeline: _values(pipeline, path) | ml_beam.FrequentItems()),
        lambda: run_beam(lambda pipeline: _count_and_top(_values(pipeline, path))),
        rounds=2,
    )
    check_peer(peer.answer, truth)
    for ours, source, target in [(from_files, "files", 20), (from_rows, "rows", 3)]:
        check_ours(ours.answer, truth)
        report(
            f"Beam, one worker, 5M skewed, from {source}",
            "`Count.PerElement` + `Top`",
            ours,
            peer,
            target,
        )


@benchmark
def spark_frequent() -> None:
    from motherlode.transforms import spark as ml_spark

    def nothing(batches: Any) -> Any:
        for _ in batches:
            pass
        yield from ()

    path = datasets.file(datasets.skewed, 20_000_000)
    truth, frame = true_frequent(path, ["ip"]), spark_session().read.parquet(path)
    from_files, peer, from_frame, floor = race(
        lambda: frequent(path, engine="spark").to_pylist(),
        lambda: frame.selectExpr(f"approx_top_k(ip, {TOP})").collect(),
        lambda: [row.asDict() for row in ml_spark.frequent_items(frame).collect()],
        lambda: frame.mapInArrow(nothing, "n long").collect(),
        rounds=4,
    )
    check_peer([found.item for found in peer.answer[0][0]], truth)
    check_ours(from_files.answer, truth)
    check_ours(from_frame.answer, truth)
    report("Spark, warm, 20M skewed, from files", "`approx_top_k`", from_files, peer, 2)
    report(
        "Spark, warm, 20M skewed, a DataFrame", "an empty `mapInArrow`", from_frame, floor, 1 / 1.2
    )


@benchmark
def beam_distinct() -> None:
    from apache_beam.transforms.stats import ApproximateUnique

    def peer(pipeline: Any) -> Any:
        return _values(pipeline, path) | ApproximateUnique.Globally(error=0.02)  # 1% standard error

    path = datasets.file(datasets.skewed, 5_000_000)
    ours, theirs = race(
        lambda: profile(path, statistic="distinct", engine="beam", workers=1),
        lambda: run_beam(peer),
        rounds=2,
    )
    check_distinct(true_distinct(path, "ip"), ours.answer["estimate"][0].as_py(), theirs.answer[0])
    report(
        "Beam, one worker, distinct, 5M skewed", "`ApproximateUnique` with mmh3", ours, theirs, 10
    )


@benchmark
def spark_distinct() -> None:
    path = datasets.file(datasets.skewed, 20_000_000)
    frame = spark_session().read.parquet(path)
    ours, theirs = race(
        lambda: profile(path, statistic="distinct", engine="spark"),
        lambda: frame.selectExpr("hll_sketch_estimate(hll_sketch_agg(ip, 13))").collect(),
        rounds=4,
    )
    check_distinct(
        true_distinct(path, "ip"), ours.answer["estimate"][0].as_py(), theirs.answer[0][0]
    )
    report("Spark, warm, distinct, 20M skewed, from files", "`hll_sketch_agg`", ours, theirs, 2)
