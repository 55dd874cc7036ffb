"""Whole jobs. Each takes paths or a table in memory, and returns a `pyarrow.Table`."""

from motherlode.pipelines.jobs.bursts import bursts
from motherlode.pipelines.jobs.classify import classify
from motherlode.pipelines.jobs.cluster import cluster
from motherlode.pipelines.jobs.complexity import complexity
from motherlode.pipelines.jobs.correlate import correlate
from motherlode.pipelines.jobs.episodes import episodes
from motherlode.pipelines.jobs.frequent import frequent
from motherlode.pipelines.jobs.itemsets import itemsets, rules
from motherlode.pipelines.jobs.monitor import monitor
from motherlode.pipelines.jobs.ngrams import ngrams
from motherlode.pipelines.jobs.outliers import outliers
from motherlode.pipelines.jobs.overlap import overlap
from motherlode.pipelines.jobs.peculiar import peculiar
from motherlode.pipelines.jobs.profile import profile
from motherlode.pipelines.jobs.repeats import repeats
from motherlode.pipelines.jobs.saved import merge, show
from motherlode.pipelines.jobs.similar import similar
from motherlode.pipelines.jobs.spectrum import spectrum
from motherlode.pipelines.jobs.strip import strip
from motherlode.pipelines.jobs.surprise import surprise
from motherlode.pipelines.jobs.templates import templates
from motherlode.pipelines.jobs.traffic import traffic
from motherlode.pipelines.jobs.trees import trees
from motherlode.pipelines.jobs.trends import trends

JOBS = [
    frequent,
    profile,
    overlap,
    trends,
    monitor,
    itemsets,
    rules,
    episodes,
    trees,
    classify,
    cluster,
    outliers,
    traffic,
    bursts,
    correlate,
    merge,
    show,
    repeats,
    spectrum,
    templates,
    strip,
    ngrams,
    complexity,
    peculiar,
    surprise,
    similar,
]

__all__ = [
    "JOBS",
    "bursts",
    "classify",
    "cluster",
    "complexity",
    "correlate",
    "episodes",
    "frequent",
    "itemsets",
    "merge",
    "monitor",
    "ngrams",
    "outliers",
    "overlap",
    "peculiar",
    "profile",
    "repeats",
    "rules",
    "show",
    "similar",
    "spectrum",
    "strip",
    "surprise",
    "templates",
    "traffic",
    "trees",
    "trends",
]
