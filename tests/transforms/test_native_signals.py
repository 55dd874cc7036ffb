import apache_beam as beam
import pyarrow.parquet as pq
import pytest
from apache_beam.testing.util import assert_that, equal_to

from motherlode.sketches import Bursts, Correlations, PerKey
from motherlode.transforms import beam as ml_beam
from motherlode.transforms import spark as ml_spark
from tests.pipelines.test_signals import BURSTS, IN_TIME, METRICS, PAIRS, all_rows
from tests.transforms.test_native_scan import drain


@pytest.fixture(scope="module")
def expected():
    summaries = PerKey(Bursts(**BURSTS), "host"), Correlations(stream="host", **PAIRS)
    return [all_rows(summary, IN_TIME) for summary in summaries]


def test_beam_gives_the_summaries_rows(pipeline, expected):
    with pipeline:
        rows = pipeline | beam.Create(METRICS.to_batches(7000))
        assert_that(rows | ml_beam.Bursts(by="host", **BURSTS), equal_to(expected[0].to_pylist()))
        pairs = rows | ml_beam.Correlations(stream="host", **PAIRS)
        assert_that(pairs, equal_to(expected[1].to_pylist()), label="pairs")


def test_spark_gives_the_summaries_rows(spark, expected):
    frame = spark.createDataFrame(METRICS).repartition(3)
    found = ml_spark.bursts(frame, by="host", **BURSTS).toArrow().cast(expected[0].schema)
    assert found.sort_by("host") == expected[0].sort_by("host")
    found = ml_spark.correlations(frame, stream="host", **PAIRS).toArrow()
    assert found.cast(expected[1].schema) == expected[1]


def test_without_times_a_burst_is_placed_among_its_keys_own_records(pipeline):
    records = [{"key": n % 3, "v": 9 * (n == 30)} for n in range(60)]
    with pipeline:
        stamped = [beam.window.TimestampedValue(row, n) for n, row in enumerate(records)]
        found = (
            pipeline
            | beam.Create(stamped)
            | beam.Map(lambda row: row)
            | ml_beam.Bursts("v", 1, by="key", threshold=5)
        )
        assert_that(found | beam.Map(lambda row: (row["key"], row["start"])), equal_to([(0, 10)]))


def test_a_spark_stream_gives_the_bursts_that_its_records_have_closed(spark, expected, tmp_path):
    (tmp_path / "in").mkdir()
    for number, start in enumerate(range(0, len(METRICS), 16_000)):
        pq.write_table(METRICS.slice(start, 16_000), tmp_path / "in" / f"{number}.parquet")
    source = spark.readStream.schema("time timestamp_ntz, host string, requests long")
    source = source.option("maxFilesPerTrigger", 1).parquet(str(tmp_path / "in"))
    found = ml_spark.bursts(source, by="host", lateness="2m", **BURSTS)
    drain(found, tmp_path)
    rows = pq.read_table(tmp_path / "out")
    assert rows["late"].null_count == len(rows)
    rows = rows.drop_columns("late").cast(expected[0].schema)
    assert rows.sort_by("host") == expected[0].sort_by("host")
