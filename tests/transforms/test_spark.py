import datetime as dt

import pytest

from motherlode.sketches import InputError
from motherlode.transforms import spark as ml_spark
from tests.sketches.streams import stream, true_counts


def test_a_dataframe_gives_a_lazy_dataframe_that_shuffles_only_summaries(spark):
    table = stream(0)
    frame = spark.createDataFrame(table).repartition(5)
    found = ml_spark.frequent_items(frame, item="item", support=0.01)
    assert (
        found.schema.simpleString()
        == "struct<item:string,estimate:bigint,lower:bigint,upper:bigint>"
    )
    plan = found._jdf.queryExecution().executedPlan().toString()
    assert (
        plan.index("MapInArrow")
        < plan.index("Exchange SinglePartition")
        < plan.rindex("MapInArrow")
    )
    truth, rows = true_counts(table), {row.item: row for row in found.collect()}
    assert {item for (item,), count in truth.items() if count >= 200} <= set(rows)
    assert all(row.lower <= truth[(item,)] <= row.upper for item, row in rows.items())


def test_an_exact_weighted_answer_per_key_is_that_of_a_full_table(spark):
    table = stream(1)
    frame = spark.createDataFrame(table)
    found = ml_spark.frequent_items(
        frame, 0.01, error=0.01, item="item", by="key", weight="weight", exact=True
    )
    truth, totals = (
        true_counts(table, ["key", "item"], "weight"),
        true_counts(table, ["key"], "weight"),
    )
    expected = [(*item, n, n, n) for item, n in truth.items() if 100 * n >= totals[item[:1]]]
    assert sorted(map(tuple, found.collect())) == sorted(expected)


def test_dotted_and_nested_columns_keep_their_types(spark):
    when = dt.datetime(2024, 4, 19, 12)
    schema = "`id.orig_p` short, at struct<time: timestamp>, lower string, w float"
    frame = spark.createDataFrame(
        [(80, (when,), "x", 1.5), (80, (when,), "x", 2.0), (1, None, "", 1.0)], schema
    )
    found = ml_spark.frequent_items(
        frame, item=["id.orig_p", "at.time", "lower"], weight="w", top=1
    )
    assert found.dtypes[:4] == [
        ("id.orig_p", "smallint"),
        ("at.time", "timestamp"),
        ("item_lower", "string"),
        ("estimate", "double"),
    ]
    assert list(map(tuple, found.collect())) == [(80, when, "x", 3.5, 3.5, 3.5, True)]


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"by": "key"}], ids=str)
def test_an_empty_dataframe_gives_no_rows(spark, options):
    frame = spark.createDataFrame([], "src string, key int")
    assert ml_spark.frequent_items(frame, item="src", **options).collect() == []


def test_an_unknown_column_is_refused_at_the_call(spark):
    with pytest.raises(InputError, match='no column "idd"; did you mean "id"'):
        ml_spark.frequent_items(spark.range(3), item="idd")


def test_a_task_that_is_retried_counts_once(spark, tmp_path):
    def fail_once(batches):
        yield from batches
        if not (tmp_path / "failed").exists():
            (tmp_path / "failed").touch()
            raise OSError("the first attempt is lost")

    frame = (
        spark.range(0, 50_000, numPartitions=1)
        .selectExpr("id % 2 as n")
        .mapInArrow(fail_once, "n long")
    )
    assert [row.upper for row in ml_spark.frequent_items(frame).collect()] == [25_000, 25_000]
    assert (tmp_path / "failed").exists()
