"""A user's own streams on Beam and Spark."""

import json

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from apache_beam.testing import test_stream
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import trigger
from apache_beam.transforms.window import TimestampedValue

from motherlode.sketches import FrequentItems, Windowed
from motherlode.transforms import beam as ml_beam
from motherlode.transforms import spark as ml_spark
from tests.pipelines.live.running import final, written
from tests.sketches.windows.reference import START, check_frequent, timed_stream, true_windows

TABLE = timed_stream(2, 9000, order="jittered").select(["at", "item"])
WINDOWS = {"item": "item", "support": 0.02, "window": "2m", "slide": "1m", "time": "at"}


@pytest.fixture
def streaming():
    return beam.Pipeline("BundleBasedDirectRunner", argv=["--streaming", "--allow_unsafe_triggers"])


def check_windows(rows):
    check_frequent(final(rows), true_windows(TABLE, 120, 60), 0.02)


def unwindowed(elements):
    return elements | "Unwindow" >> beam.WindowInto(
        beam.window.GlobalWindows(), trigger.DefaultTrigger()
    )


@pytest.mark.parametrize("transform", ["exact", "top", "overlap"])
def test_a_late_row_revises_its_window_under_beams_own_triggers(streaming, transform):
    def row(key, second):
        return TimestampedValue({"key": key, "src": f"{key}{second}"}, second)

    events = test_stream.TestStream().add_elements([row("a", 1), row("b", 2), row("b", 3)])
    events = events.advance_watermark_to(15).add_elements([row("a", 4), row("a", 5)])
    rows = (
        streaming
        | events.advance_watermark_to_infinity()
        | beam.WindowInto(
            beam.window.FixedWindows(10),
            trigger.AfterWatermark(late=trigger.AfterCount(2)),
            trigger.AccumulationMode.ACCUMULATING,
            allowed_lateness=60,
        )
    )
    found, label, expected = {
        "exact": lambda: (
            rows | ml_beam.FrequentItems(item="key", top=1, exact=True),
            "key",
            [("b", 2), ("a", 3)],
        ),
        "top": lambda: (
            rows | ml_beam.Profile("src", by="key", top=1, statistics="distinct"),
            "key",
            [("b", 2), ("a", 3)],
        ),
        "overlap": lambda: (
            (rows, rows)
            | ml_beam.Overlap("key")
            | beam.Filter(lambda row: row["statistic"] == "join_size"),
            "statistic",
            [("join_size", 5), ("join_size", 13)],
        ),
    }[transform]()

    def check(rows):
        assert {(row[label], row["estimate"]) for row in rows} >= set(expected)

    assert_that(unwindowed(found), check)
    streaming.run().wait_until_finish()


def test_beam_takes_windows_from_a_field_of_an_unbounded_input(streaming):
    events = test_stream.TestStream()
    for number, batch in enumerate(TABLE.to_batches(3000)):
        events = events.add_elements(batch.to_pylist()).advance_watermark_to(2 * START + 9 * number)
    events = events.add_elements(
        [{"at": START, "item": "late"}, {"at": "soon", "item": "bad"}]
    ).advance_watermark_to(3 * START)
    events = events.advance_watermark_to_infinity()
    summary = Windowed(FrequentItems(0.02, item="item"), "2m", slide="1m", time="at")
    rows, late = streaming | events | ml_beam.Results(summary, lateness="30s", with_late=True)
    assert_that(rows, check_windows)
    assert_that(
        late | beam.Map(lambda each: each["record"]["item"]), equal_to(["late", "bad"]), "late"
    )
    streaming.run().wait_until_finish()


def test_beam_takes_windows_from_a_field_of_bounded_batches(pipeline):
    rows = pipeline | beam.Create(TABLE.to_batches(1000)) | ml_beam.FrequentItems(**WINDOWS)
    assert_that(rows | beam.Map(lambda row: row | {"revision": 0}), check_windows)
    pipeline.run().wait_until_finish()


def test_spark_gives_the_windows_of_a_bounded_frame(spark):
    rows = ml_spark.frequent_items(spark.createDataFrame(TABLE), **WINDOWS).toArrow().to_pylist()
    check_frequent(rows, true_windows(TABLE, 120, 60), 0.02)


def test_spark_keeps_a_streams_windows_in_its_state_store_across_restarts(spark, tmp_path):
    (arrived := tmp_path / "in").mkdir()
    table = TABLE.set_column(0, "at", TABLE["at"].cast(pa.timestamp("s", "UTC")))
    stream = spark.readStream.schema("at timestamp, item string").parquet(str(arrived))
    found = ml_spark.frequent_items(stream.withWatermark("at", "30 seconds"), **WINDOWS)
    late = table[:1].set_column(1, "item", pa.array(["late"]))
    partitions = spark.conf.get("spark.sql.shuffle.partitions")
    spark.conf.set("spark.sql.shuffle.partitions", "1")
    try:
        for number, rows in enumerate([table[:5000], pa.concat_tables([table[5000:], late])]):
            pq.write_table(rows, arrived / f"{number}.parquet")
            sink = found.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint"))
            sink.trigger(availableNow=True).start(str(tmp_path / "out")).awaitTermination()
    finally:
        spark.conf.set("spark.sql.shuffle.partitions", partitions)
    rows = written(tmp_path / "out")
    assert [json.loads(row["late"])["record"]["item"] for row in rows if row["late"]] == ["late"]
    check_windows([row for row in rows if not row["late"]])
