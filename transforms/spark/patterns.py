"""Itemsets, rules, episodes and trees as Spark functions."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from motherlode.sketches import AssociationRules, FrequentItemsets, FrequentTrees, SerialEpisodes
from motherlode.sketches.itemsets.episodes import DEFAULT_SUPPORT as EPISODE_SUPPORT
from motherlode.sketches.itemsets.frequent_itemsets import DEFAULT_SUPPORT, ItemsetSummary
from motherlode.sketches.itemsets.rules import MEASURES
from motherlode.sketches.patterns.pattern_summary import BOUNDS
from motherlode.transforms.plans import episodes, patterns, trees
from motherlode.transforms.plans.summaries import results
from motherlode.transforms.spark import columns
from motherlode.transforms.spark.batches import plainly_named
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


def serial_episodes(
    frame: DataFrame, support: float = EPISODE_SUPPORT, *, time: str, **parameters: Any
) -> DataFrame:
    """A row for each frequent episode: `events`, its exact count and its `support`.

    Takes the arguments of `sketches.SerialEpisodes`. The rows may be in any order and of any number:
    they are shuffled into stretches of time. The passes run at the call.
    """
    summary = SerialEpisodes(support, time=time, lateness=None, **parameters)
    frame = columns.select(frame, summary.reads)
    first, *others = summary.parameters["item"] or [name for name in frame.columns if name != time]
    event = T.StringType() if others else frame.schema[first].dataType
    counts = dict.fromkeys(BOUNDS, T.LongType() if summary.counts_records else T.DoubleType())
    kinds = {"events": T.ArrayType(event)} | counts | {"support": T.DoubleType()}
    engine = SparkEngine(frame.sparkSession)
    found = episodes.serial_episodes(engine.batches(frame), summary)
    return engine.frame(found.map(results), columns.result_schema(frame, [], kinds, []))


def frequent_trees(
    frame: DataFrame, support: float | None = None, *, exact: bool = False, **parameters: Any
) -> DataFrame:
    """A row for each frequent pattern: `pattern`, `size`, `estimate`, `lower` and `upper`.

    Takes the arguments of `sketches.FrequentTrees`. `item` is a column of XML or JSON texts, or a nested
    one; by default the only column, or else the whole row. The result is lazy unless `exact`.
    """
    summary = FrequentTrees(support, **parameters)
    frame = columns.select(frame, summary.reads)
    first, *others = frame.schema
    if others:
        frame = frame.select(F.to_json(F.struct("*")).alias("row"))
    elif not isinstance(first.dataType, T.StringType):
        frame = plainly_named(frame).select(F.to_json("c0").alias(first.name))
    kinds = {"pattern": T.StringType()} | dict.fromkeys(["size", *BOUNDS], T.LongType())
    engine = SparkEngine(frame.sparkSession)
    batches = engine.batches(frame)
    pieces = batches.map(lambda batch: [[batch]])
    found = trees.frequent_trees(pieces, summary) if exact else batches.fold(summary)
    return engine.frame(found.map(results), columns.result_schema(frame, [], kinds, []))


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
