"""Frequent tree patterns as a Spark function."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from motherlode.sketches import FrequentTrees
from motherlode.sketches.patterns.pattern_summary import BOUNDS
from motherlode.transforms.plans import trees
from motherlode.transforms.plans.summaries import results
from motherlode.transforms.spark import columns
from motherlode.transforms.spark.engine import SparkEngine


def frequent_trees(
    frame: DataFrame, support: float | None = None, *, exact: bool = False, **parameters: Any
) -> DataFrame:
    """A row for each frequent pattern: `pattern`, `size`, `estimate`, `lower` and `upper`.

    Takes the arguments of `sketches.FrequentTrees`. `item` is a column of XML or JSON texts, or a nested
    one; by default the only column, or else the whole row. The result is lazy unless `exact`.
    """
    summary = FrequentTrees(support, **parameters)
    frame = columns.select(frame, summary.reads)
    (first, *others), plain = frame.schema, frame.toDF(*map(str, range(len(frame.columns))))
    if others:
        frame = frame.select(F.to_json(F.struct("*")).alias("row"))
    elif not isinstance(first.dataType, T.StringType):
        frame = plain.select(F.to_json("0").alias(first.name))
    kinds = {"pattern": T.StringType()} | dict.fromkeys(["size", *BOUNDS], T.LongType())
    engine = SparkEngine(frame.sparkSession)
    batches = engine.batches(frame)
    pieces = batches.map(lambda batch: [[batch]])
    found = trees.frequent_trees(pieces, summary) if exact else batches.fold(summary)
    return engine.frame(found.map(results), columns.result_schema(frame, [], kinds, []))
