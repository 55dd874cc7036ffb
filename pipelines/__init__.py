"""Whole jobs. Each takes paths or a table in memory, and returns a `pyarrow.Table`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from motherlode.pipelines.job import Job
    from motherlode.pipelines.jobs.bursts import bursts as bursts
    from motherlode.pipelines.jobs.classify import classify as classify
    from motherlode.pipelines.jobs.cluster import cluster as cluster
    from motherlode.pipelines.jobs.complexity import complexity as complexity
    from motherlode.pipelines.jobs.correlate import correlate as correlate
    from motherlode.pipelines.jobs.episodes import episodes as episodes
    from motherlode.pipelines.jobs.frequent import frequent as frequent
    from motherlode.pipelines.jobs.itemsets import itemsets as itemsets
    from motherlode.pipelines.jobs.itemsets import rules as rules
    from motherlode.pipelines.jobs.monitor import monitor as monitor
    from motherlode.pipelines.jobs.ngrams import ngrams as ngrams
    from motherlode.pipelines.jobs.outliers import outliers as outliers
    from motherlode.pipelines.jobs.overlap import overlap as overlap
    from motherlode.pipelines.jobs.peculiar import peculiar as peculiar
    from motherlode.pipelines.jobs.profile import profile as profile
    from motherlode.pipelines.jobs.repeats import repeats as repeats
    from motherlode.pipelines.jobs.saved import merge as merge
    from motherlode.pipelines.jobs.saved import show as show
    from motherlode.pipelines.jobs.similar import similar as similar
    from motherlode.pipelines.jobs.spectrum import spectrum as spectrum
    from motherlode.pipelines.jobs.strip import strip as strip
    from motherlode.pipelines.jobs.surprise import surprise as surprise
    from motherlode.pipelines.jobs.templates import templates as templates
    from motherlode.pipelines.jobs.traffic import traffic as traffic
    from motherlode.pipelines.jobs.trees import trees as trees
    from motherlode.pipelines.jobs.trends import trends as trends

# Each job's module, in the order of `--help`. A run imports only its own, which starts it sooner.
MODULES = {
    "frequent": "frequent",
    "profile": "profile",
    "overlap": "overlap",
    "trends": "trends",
    "monitor": "monitor",
    "itemsets": "itemsets",
    "rules": "itemsets",
    "episodes": "episodes",
    "trees": "trees",
    "classify": "classify",
    "cluster": "cluster",
    "outliers": "outliers",
    "traffic": "traffic",
    "bursts": "bursts",
    "correlate": "correlate",
    "merge": "saved",
    "show": "saved",
    "repeats": "repeats",
    "spectrum": "spectrum",
    "templates": "templates",
    "strip": "strip",
    "ngrams": "ngrams",
    "complexity": "complexity",
    "peculiar": "peculiar",
    "surprise": "surprise",
    "similar": "similar",
}
JOBS: "list[Job]"

__all__ = ["JOBS", *MODULES]


def __getattr__(name: str) -> Any:
    if name == "JOBS":
        return list(map(__getattr__, MODULES))
    if name not in MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.jobs.{MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
