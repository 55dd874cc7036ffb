"""Motherlode for Apache Beam pipelines."""

from motherlode.transforms.beam.combine import SummaryFn
from motherlode.transforms.beam.frequent import FrequentItems
from motherlode.transforms.beam.moments import Overlap, Profile
from motherlode.transforms.beam.stored import MergeSummaries, ReadSummaries, Summarize

__all__ = [
    "FrequentItems",
    "MergeSummaries",
    "Overlap",
    "Profile",
    "ReadSummaries",
    "Summarize",
    "SummaryFn",
]
