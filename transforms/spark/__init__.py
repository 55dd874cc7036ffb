"""Motherlode for Spark: DataFrame in, DataFrame out."""

from motherlode.transforms.spark.frequent import frequent_items
from motherlode.transforms.spark.live import results
from motherlode.transforms.spark.models import classify, cluster, outliers, predict
from motherlode.transforms.spark.moments import overlap, profile
from motherlode.transforms.spark.ordered import scan, scan_summaries
from motherlode.transforms.spark.patterns import (
    association_rules,
    frequent_itemsets,
    frequent_trees,
    serial_episodes,
)
from motherlode.transforms.spark.signals import bursts, correlations
from motherlode.transforms.spark.stored import merge_summaries, read_summaries, summarize
from motherlode.transforms.spark.text import (
    complexity,
    ngrams,
    peculiar,
    repeats,
    similar,
    spectrum,
    strip,
    surprise,
    templates,
)

__all__ = [
    "association_rules",
    "bursts",
    "classify",
    "cluster",
    "complexity",
    "correlations",
    "frequent_items",
    "frequent_itemsets",
    "frequent_trees",
    "merge_summaries",
    "ngrams",
    "outliers",
    "overlap",
    "peculiar",
    "predict",
    "profile",
    "read_summaries",
    "repeats",
    "results",
    "scan",
    "scan_summaries",
    "serial_episodes",
    "similar",
    "spectrum",
    "strip",
    "summarize",
    "surprise",
    "templates",
]
