"""Profiles, overlaps and stored summaries in users' own Beam pipelines and DataFrames."""

import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.testing.util import assert_that, equal_to

from motherlode.sketches import DistinctCount, FrequentItems, Profile
from motherlode.transforms import beam as ml_beam
from motherlode.transforms import spark as ml_spark
from tests.sketches.streams import pieces, stream

ROWS = stream(0, rows=6000, skew=0.5)
ROWS = ROWS.append_column("day", pa.array([n % 4 for n in range(len(ROWS))]))
ASKED = {"statistics": ["distinct", "self_join", "p50"], "error": 0.03}
PER_DAY = DistinctCount(0.03, item="item", by=["key", "day"])
PER_KEY = DistinctCount(0.03, item="item", by="key").update(ROWS).result().to_pylist()
CASES = [{"item": "item"}, {"item": ["item", "weight"], "by": "key"}, {"by": "item", "top": 3}]


def ordered(rows):
    return sorted(rows, key=lambda row: str(sorted(row.items())))


def collected(frame):
    return ordered(row.asDict() for row in frame.collect())


@pytest.mark.parametrize("options", CASES, ids=str)
def test_a_beam_profile_is_the_local_one(pipeline, options):
    expected = Profile(**ASKED, **options).update(ROWS).result().to_pylist()
    with pipeline:
        found = pipeline | beam.Create(ROWS.to_pylist()) | ml_beam.Profile(**ASKED, **options)
        assert_that(found, equal_to(expected))


@pytest.mark.parametrize("options", CASES, ids=str)
def test_a_spark_profile_is_the_local_one(spark, options):
    expected = Profile(**ASKED, **options).update(ROWS).result().to_pylist()
    assert collected(
        ml_spark.profile(spark.createDataFrame(ROWS).repartition(3), **ASKED, **options)
    ) == ordered(expected)


def test_a_distinct_count_combines_per_key_in_plain_beam(pipeline):
    with pipeline:
        pairs = pipeline | beam.Create([(row["key"], row["item"]) for row in ROWS.to_pylist()])
        summaries = pairs | beam.CombinePerKey(ml_beam.SummaryFn(DistinctCount(0.03)))
        found = summaries | beam.MapTuple(
            lambda key, summary: {"key": key} | summary.result().to_pylist()[0]
        )
        assert_that(found, equal_to(PER_KEY))


def test_beam_overlaps_two_collections(pipeline):
    with pipeline:
        sides = (
            pipeline | "left" >> beam.Create([1, 1, 2]),
            pipeline | "right" >> beam.Create([{"id": "1"}, {"id": "3"}]),
        )
        figures = (
            sides
            | ml_beam.Overlap(right_item="id", as_text=True)
            | beam.Map(lambda row: row["estimate"])
        )
        assert_that(figures, equal_to([2, 3, 1, 1 / 3]))
        keys = sides | "keys" >> ml_beam.Overlap(right_item="id", as_text=True, top=5)
        assert_that(
            keys, equal_to([{"item": "1", "left": 2, "right": 1, "estimate": 2}]), label="top"
        )


def test_a_window_with_only_a_right_side_has_an_overlap(pipeline):
    def timed(name, times):
        values = (
            pipeline
            | name >> beam.Create(times)
            | f"{name} at" >> beam.Map(lambda t: beam.window.TimestampedValue("a", t))
        )
        return values | f"{name} by" >> beam.WindowInto(beam.window.FixedWindows(10))

    with pipeline:
        found = (timed("left", [1]), timed("right", [1, 11])) | ml_beam.Overlap()
        assert_that(
            found | beam.Map(lambda row: row["estimate"]), equal_to([1, 1, 1, 1, 0, 1, 0, 0])
        )


def test_spark_merges_summaries_by_a_struct(spark):
    stored = [((day // 2, 0), DistinctCount().update([day]).to_bytes()) for day in range(3)]
    frame = spark.createDataFrame(stored, "w struct<start: int, end: int>, summary binary")
    found = ml_spark.read_summaries(ml_spark.merge_summaries(frame, by="w"))
    assert sorted((row.w.start, row.estimate) for row in found.collect()) == [(0, 2), (1, 1)]


def test_spark_overlaps_two_dataframes(spark):
    left, right = (
        spark.createDataFrame([(1,), (1,), (2,)], "n int"),
        spark.createDataFrame([("1",), ("3",)], "id string"),
    )
    assert [
        row.estimate for row in ml_spark.overlap(left, right, "n", right_item="id").collect()
    ] == [2, 3, 1, 1 / 3]
    assert list(
        map(tuple, ml_spark.overlap(left, right, "n", right_item="id", top=5).collect())
    ) == [(1, 2, 1, 2)]


def test_a_column_of_summaries_is_stored_by_spark_and_rolled_up_by_either_engine(
    spark, pipeline, tmp_path
):
    ml_spark.summarize(spark.createDataFrame(ROWS), PER_DAY).write.parquet(str(tmp_path / "daily"))
    daily = spark.read.parquet(str(tmp_path / "daily"))
    assert (daily.count(), daily.dtypes[-1]) == (12, ("summary", "binary"))
    assert collected(ml_spark.read_summaries(ml_spark.merge_summaries(daily, by="key"))) == ordered(
        PER_KEY
    )
    (whole,) = ml_spark.merge_summaries(daily).collect()
    assert whole.summary == DistinctCount(0.03, item="item").update(ROWS).to_bytes()
    with pipeline:
        stored = pipeline | beam.io.ReadFromParquet(f"{tmp_path}/daily/*.parquet")
        assert_that(
            stored | ml_beam.MergeSummaries(by="key") | ml_beam.ReadSummaries(), equal_to(PER_KEY)
        )


def test_beam_stores_the_same_bytes_for_each_key(pipeline):
    own = [
        {"key": key[0].as_py(), "day": day[0].as_py(), "summary": summary.to_bytes()}
        for (key, day), summary in PER_DAY.empty().update(ROWS).per_key()
    ]
    with pipeline:
        assert_that(
            pipeline | beam.Create(pieces(ROWS, 3)) | ml_beam.Summarize(PER_DAY), equal_to(own)
        )


def test_spark_reads_stored_frequent_items_beside_their_keys(spark):
    frame = spark.createDataFrame(
        [("a", "/x"), ("a", "/x"), (None, "/y"), ("b", None)], "`the.site` string, page string"
    )
    stored = ml_spark.summarize(frame, FrequentItems(by="the.site"))
    found = ml_spark.read_summaries(
        ml_spark.merge_summaries(stored.union(stored), by="the.site").orderBy(
            "`the.site`", ascending=False
        )
    )
    assert {tuple(row) for row in found.collect()} == {("a", "/x", 4, 4, 4), (None, "/y", 2, 2, 2)}
