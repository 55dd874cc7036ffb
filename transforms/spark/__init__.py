"""Motherlode for Spark: DataFrame in, DataFrame out."""

from motherlode.transforms.spark.frequent import frequent_items
from motherlode.transforms.spark.moments import overlap, profile
from motherlode.transforms.spark.ordered import scan, scan_summaries
from motherlode.transforms.spark.stored import merge_summaries, read_summaries, summarize
from motherlode.transforms.spark.text import ngrams, repeats, spectrum, strip, templates

__all__ = [
    "frequent_items",
    "merge_summaries",
    "ngrams",
    "overlap",
    "profile",
    "read_summaries",
    "repeats",
    "scan",
    "scan_summaries",
    "spectrum",
    "strip",
    "summarize",
    "templates",
]
