import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.testing.util import assert_that, equal_to

from motherlode.sketches import HoeffdingTree, InputError, ShardedTrees, SmartSifter, Summary
from motherlode.transforms import beam as ml_beam
from motherlode.transforms import spark as ml_spark
from tests.sketches.models.reference import mixed

TABLE = mixed(0, 1000, 0.05)
TIMED = TABLE.append_column("at", pa.array(range(1_700_000_000, 1_700_001_000)))
PLACES = [{"key": key, "x": float(x), "name": "n"} for key in "ab" for x in (0, 2, 100, 102, 104)]
CLUSTERS = [(key, *each) for key in "ab" for each in ((0, 3, [102.0]), (1, 2, [1.0]))]
ASSIGNED = [row | {"cluster": int(row["x"] < 50)} for row in PLACES]


def picked(*names):
    return lambda row: tuple(row[name] for name in names)


def expected(summary, *names):
    return list(map(picked("row", *names), summary.advance(TABLE).to_pylist()))


def test_beam_learns_in_order_and_predicts_anywhere(pipeline):
    tree = HoeffdingTree().update(TABLE)
    with pipeline:
        rows = pipeline | beam.Create(TIMED.to_pylist())
        classified = (
            rows
            | ml_beam.Classify("label", time="at")
            | "a" >> beam.Map(picked("row", "prediction"))
        )
        assert_that(classified, equal_to(expected(HoeffdingTree(), "prediction")), "classified")
        scored = (
            rows
            | ml_beam.Outliers(["x", "colour"], time="at")
            | "b" >> beam.Map(picked("row", "score"))
        )
        assert_that(scored, equal_to(expected(SmartSifter(["x", "colour"]), "score")), "scored")
        predicted = (
            rows | ml_beam.Predict(tree.to_bytes()) | "c" >> beam.Map(picked("at", "prediction"))
        )
        guesses = zip(TIMED["at"].to_pylist(), tree.predict(TABLE).tolist(), strict=True)
        assert_that(predicted, equal_to(list(guesses)), "predicted")


def test_beam_clusters_and_assigns_per_key(pipeline):
    with pipeline:
        rows = pipeline | beam.Create(PLACES)
        for name, refine in (("rough", False), ("refined", True)):
            found = rows | name >> ml_beam.Cluster(2, by="key", refine=refine)
            shown = found | f"{name} rows" >> beam.Map(picked("key", "cluster", "size", "center"))
            assert_that(shown, equal_to(CLUSTERS), f"are {name}")
        assert_that(rows | ml_beam.Cluster(2, by="key", assign=True), equal_to(ASSIGNED))
        timed = pipeline | "timed" >> beam.Create(TIMED.to_pylist())
        windows = timed | "windows" >> ml_beam.Cluster(
            1, columns=["same", "x", "y"], window="10m", time="at"
        )
        assert_that(windows | beam.Map(picked("size")), equal_to([(400,), (600,)]), "by window")


def test_spark_learns_in_order_or_by_shard(spark):
    frame = spark.createDataFrame(TIMED).repartition(2)
    classified = ml_spark.classify(frame, "label", time="at").select("row", "prediction")
    assert sorted(map(tuple, classified.collect())) == expected(HoeffdingTree(), "prediction")
    scored = ml_spark.outliers(frame, ["x", "colour"], time="at").select("row", "score")
    assert sorted(map(tuple, scored.collect())) == expected(SmartSifter(["x", "colour"]), "score")
    stored = ml_spark.summarize(frame.drop("at"), ShardedTrees()).first().summary
    model = Summary.from_bytes(bytes(stored))
    predicted = ml_spark.predict(frame, stored).toArrow().sort_by("at")
    assert len(model.weights()) == 2
    assert predicted["prediction"].to_pylist() == model.predict(TABLE).tolist()
    with pytest.raises(InputError, match="summarize a ShardedTrees"):
        ml_spark.classify(frame, "label", method="sharded")


def test_spark_clusters_and_assigns_per_key(spark):
    frame = spark.createDataFrame(pa.Table.from_pylist(PLACES))
    found = ml_spark.cluster(frame, 2, by="key", refine=True).select(
        "key", "cluster", "size", "center"
    )
    assert sorted(map(tuple, found.collect())) == CLUSTERS
    assert ml_spark.cluster(frame, 2, by="key", assign=True).toArrow().to_pylist() == ASSIGNED
    windows = ml_spark.cluster(
        spark.createDataFrame(TIMED), 1, columns=["same", "x", "y"], window="10m", time="at"
    )
    assert sorted(row.size for row in windows.collect()) == [400, 600]
