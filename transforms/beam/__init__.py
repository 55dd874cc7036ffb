"""Motherlode for Apache Beam pipelines."""

from motherlode.transforms.beam.combine import SummaryFn
from motherlode.transforms.beam.frequent import FrequentItems

__all__ = ["FrequentItems", "SummaryFn"]
