import apache_beam as beam
from apache_beam.testing.util import assert_that, equal_to

from motherlode.sketches import AssociationRules, FrequentItemsets
from motherlode.transforms import beam as ml_beam
from motherlode.transforms import spark as ml_spark
from tests.pattern_reference import random_baskets

BASKETS = random_baskets(1)
ITEMSETS = FrequentItemsets(0.02).update(BASKETS).result().to_pylist()
RULES = AssociationRules(0.02).update(BASKETS).result().to_pylist()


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
