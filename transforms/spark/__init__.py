"""Motherlode for Spark: DataFrame in, DataFrame out."""

from motherlode.transforms.spark.frequent import frequent_items

__all__ = ["frequent_items"]
