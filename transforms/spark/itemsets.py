"""Itemsets and rules as Spark functions."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from motherlode.sketches import AssociationRules, FrequentItemsets
from motherlode.sketches.itemsets.frequent_itemsets import DEFAULT_SUPPORT, ItemsetSummary
from motherlode.sketches.itemsets.rules import MEASURES
from motherlode.sketches.patterns.pattern_summary import BOUNDS
from motherlode.transforms.plans import patterns
from motherlode.transforms.plans.summaries import results
from motherlode.transforms.spark import columns
from motherlode.transforms.spark.engine import SparkEngine


def frequent_itemsets(
    frame: DataFrame, support: float = DEFAULT_SUPPORT, *, exact: bool = False, **parameters: Any
) -> DataFrame:
    """A row for each frequent itemset: `items`, `estimate`, `lower` and `upper`.

    Takes the arguments of `sketches.FrequentItemsets`; `item` is an array column, or several plain
    ones. The result is lazy unless `exact`, which runs its passes at the call.
    """
    summary = FrequentItemsets(support, **parameters)
    return _mined(frame, summary, exact, ["items"], dict.fromkeys(BOUNDS, T.LongType()))


def association_rules(
    frame: DataFrame, support: float = DEFAULT_SUPPORT, *, exact: bool = False, **parameters: Any
) -> DataFrame:
    """A row for each rule. Like `frequent_itemsets`, for `sketches.AssociationRules`."""
    measures = dict.fromkeys(MEASURES, T.DoubleType()) | {"count": T.LongType()}
    summary = AssociationRules(support, **parameters)
    return _mined(frame, summary, exact, ["antecedent", "consequent"], measures)


def _mined(
    frame: DataFrame,
    summary: ItemsetSummary,
    exact: bool,
    lists: list[str],
    measures: dict[str, T.DataType],
) -> DataFrame:
    frame = columns.select(frame, summary.reads)
    first, *others = (field.dataType for field in frame.schema)
    item = first.elementType if isinstance(first, T.ArrayType) and not others else T.StringType()
    schema = columns.result_schema(
        frame, [], dict.fromkeys(lists, T.ArrayType(item)) | measures, []
    )
    engine = SparkEngine(frame.sparkSession)
    batches = engine.batches(frame)
    found = patterns.frequent_itemsets(batches, summary, True) if exact else batches.fold(summary)
    return engine.frame(found.map(results), schema)
