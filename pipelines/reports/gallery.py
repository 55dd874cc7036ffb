"""Which picture shows which answer. A job that is not listed gets the general one."""

from collections.abc import Callable

from motherlode.pipelines.reports.blocks import Picture
from motherlode.pipelines.reports.pictures import (
    bursts,
    classes,
    clusters,
    complexity,
    copies,
    correlations,
    counts,
    general,
    monitor,
    outliers,
    patterns,
    phrases,
    profile,
    timelines,
)
from motherlode.pipelines.reports.result import Result

Painter = Callable[[Result], Picture]

PICTURES: dict[str, Painter] = {
    "frequent": counts.frequent,
    "overlap": counts.overlap,
    "ngrams": counts.ngrams,
    "profile": profile.profile,
    "itemsets": patterns.itemsets,
    "rules": patterns.rules,
    "episodes": patterns.episodes,
    "trees": patterns.trees,
    "spectrum": copies.spectrum,
    "repeats": copies.repeats,
    "templates": copies.templates,
    "strip": copies.strip,
    "complexity": complexity.complexity,
    "peculiar": phrases.peculiar,
    "surprise": phrases.surprise,
    "similar": phrases.similar,
    "classify": classes.classify,
    "cluster": clusters.cluster,
    "outliers": outliers.outliers,
    "bursts": bursts.bursts,
    "correlate": correlations.correlate,
    "monitor": monitor.monitor,
}
OVER_WINDOWS: dict[str, Painter] = {
    **dict.fromkeys(("frequent", "itemsets", "episodes", "trees"), timelines.counts),
    "trends": timelines.trends,
    "profile": timelines.statistics,
}
# The job whose picture `show` and `merge` draw, by the class of the summary.
SAVED_BY = {
    "FrequentItems": "frequent",
    "Profile": "profile",
    "FrequentItemsets": "itemsets",
    "AssociationRules": "rules",
    "SerialEpisodes": "episodes",
    "FrequentTrees": "trees",
    **dict.fromkeys(("HoeffdingTree", "TreeEnsemble", "ShardedTrees"), "classify"),
    "Birch": "cluster",
    "SmartSifter": "outliers",
    "Bursts": "bursts",
    "Correlations": "correlate",
    "TopMonitor": "monitor",
}


def picture_of(job: str, result: Result) -> Picture:
    if not (len(result.rows) and result.answer.records):
        return Picture("", ())
    if job in ("show", "merge"):
        is_trends = type(result.summary).__name__ == "Trends"
        job = "trends" if is_trends else SAVED_BY.get(type(result.blank).__name__, job)
    painter, result = PICTURES.get(job, general.picture), patterns.answered(job, result)
    if not result.has_windows:
        return painter(result)
    return OVER_WINDOWS[job](result) if job in OVER_WINDOWS else timelines.latest(result, painter)
