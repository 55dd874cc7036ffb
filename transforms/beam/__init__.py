"""Motherlode for Apache Beam pipelines."""

from motherlode.transforms.beam.combine import SummaryFn
from motherlode.transforms.beam.frequent import FrequentItems
from motherlode.transforms.beam.live import Results
from motherlode.transforms.beam.models import Classify, Cluster, Outliers, Predict
from motherlode.transforms.beam.moments import Overlap, Profile
from motherlode.transforms.beam.ordered import Scan
from motherlode.transforms.beam.patterns import (
    AssociationRules,
    FrequentItemsets,
    FrequentTrees,
    SerialEpisodes,
)
from motherlode.transforms.beam.signals import Bursts, Correlations
from motherlode.transforms.beam.stored import MergeSummaries, ReadSummaries, Summarize
from motherlode.transforms.beam.text import (
    Complexity,
    Ngrams,
    Peculiar,
    Repeats,
    Similar,
    Spectrum,
    Strip,
    Surprise,
    Templates,
)

__all__ = [
    "AssociationRules",
    "Bursts",
    "Classify",
    "Cluster",
    "Complexity",
    "Correlations",
    "FrequentItems",
    "FrequentItemsets",
    "FrequentTrees",
    "MergeSummaries",
    "Ngrams",
    "Outliers",
    "Overlap",
    "Peculiar",
    "Predict",
    "Profile",
    "ReadSummaries",
    "Repeats",
    "Results",
    "Scan",
    "SerialEpisodes",
    "Similar",
    "Spectrum",
    "Strip",
    "Summarize",
    "SummaryFn",
    "Surprise",
    "Templates",
]
