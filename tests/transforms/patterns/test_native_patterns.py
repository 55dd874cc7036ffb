import json

import apache_beam as beam
import pytest
from apache_beam.testing import test_stream
from apache_beam.testing.util import assert_that, equal_to

from motherlode.sketches import (
    AssociationRules,
    FrequentItemsets,
    FrequentTrees,
    InputError,
    SerialEpisodes,
)
from motherlode.transforms import beam as ml_beam
from motherlode.transforms import spark as ml_spark
from tests.pattern_reference import random_baskets, random_events

BASKETS = random_baskets(1)
ITEMSETS = FrequentItemsets(0.02).update(BASKETS).result().to_pylist()
RULES = AssociationRules(0.02).update(BASKETS).result().to_pylist()
DOCUMENTS = [{"id": 1, "cart": basket} for basket in BASKETS]
TREES = FrequentTrees(min_count=100).update(list(map(json.dumps, DOCUMENTS))).result().to_pylist()
EVENTS = [{"at": time, "what": what} for time, what in random_events(1)]
EPISODES = SerialEpisodes(within="3s", time="at").update(EVENTS).result().to_pylist()


def test_beam_mines_lists_rows_and_windows(pipeline):
    with pipeline:
        lists = pipeline | beam.Create(BASKETS)
        assert_that(lists | ml_beam.FrequentItemsets(0.02, exact=True), equal_to(ITEMSETS), "sets")
        rows = lists | beam.Map(lambda basket: {"id": 1, "cart": basket})
        assert_that(rows | ml_beam.AssociationRules(0.02, item="cart"), equal_to(RULES), "rules")
        windowed = (
            pipeline
            | "timed" >> beam.Create([(0, {"a", "b"}), (1, {"a"}), (70, {"c"})])
            | beam.MapTuple(lambda time, basket: beam.window.TimestampedValue(basket, time))
            | beam.WindowInto(beam.window.FixedWindows(60))
            | "each" >> ml_beam.FrequentItemsets(1)
            | beam.Map(lambda row: (row["items"], row["estimate"]))
        )
        assert_that(windowed, equal_to([(["a"], 2), (["c"], 1)]), "windows")


def test_spark_mines_an_array_column(spark):
    frame = spark.createDataFrame(enumerate(BASKETS), "id int, cart array<int>")
    found = ml_spark.frequent_itemsets(frame, 0.02, item="cart", exact=True)
    assert [row.asDict() for row in found.collect()] == ITEMSETS
    rules = ml_spark.association_rules(frame, 0.02, item="cart")
    assert [row.asDict() for row in rules.collect()] == RULES and RULES


def test_beam_mines_documents_and_events(pipeline):
    with pipeline:
        documents, events = (
            pipeline | beam.Create(DOCUMENTS),
            pipeline | "events" >> beam.Create(EVENTS),
        )
        for twice in (False, True):
            trees = documents | f"t{twice}" >> ml_beam.FrequentTrees(min_count=100, exact=twice)
            assert_that(trees, equal_to(TREES), f"trees {twice}")
            found = events | f"e{twice}" >> ml_beam.SerialEpisodes(
                within="3s", time="at", sharded=twice
            )
            assert_that(found, equal_to(EPISODES), f"episodes {twice}")


def test_spark_mines_nested_rows_and_events(spark):
    nested = spark.createDataFrame(DOCUMENTS, "id int, cart array<int>")
    assert [
        row.asDict() for row in ml_spark.frequent_trees(nested, min_count=100, exact=True).collect()
    ] == TREES
    events = spark.createDataFrame(EVENTS).selectExpr("timestamp_seconds(at) as at", "what")
    found = ml_spark.serial_episodes(events, within="3s", time="at")
    assert [row.asDict() for row in found.collect()] == EPISODES and len(TREES) > 9 < len(EPISODES)


def test_beam_mines_each_window_of_an_unbounded_stream():
    def timed(time, baskets):
        return [beam.window.TimestampedValue(basket, time) for basket in baskets]

    stream = (
        test_stream.TestStream()
        .add_elements(timed(1, [["a", "b"], ["a"]]))
        .advance_watermark_to(15)
    )
    stream = stream.add_elements(timed(16, [["c"]])).advance_watermark_to_infinity()
    with beam.Pipeline("BundleBasedDirectRunner", argv=["--streaming"]) as streaming:
        windows = streaming | stream | beam.WindowInto(beam.window.FixedWindows(10))
        found = windows | ml_beam.FrequentItemsets(1) | beam.Map(lambda row: row["items"])
        assert_that(found, equal_to([["a"], ["c"]]))
        with pytest.raises(InputError, match="must be bounded"):
            ml_beam.FrequentItemsets(exact=True).expand(windows)
