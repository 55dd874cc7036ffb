"""The histogram of complexity with its threshold, and documents shaded by what each unit costs."""

from itertools import groupby
from typing import Any

import numpy as np
import pyarrow.compute as pc

from motherlode.pipelines.job import counted
from motherlode.pipelines.reports.blocks import Passage, Picture, Plot, Section
from motherlode.pipelines.reports.chart import chart
from motherlode.pipelines.reports.result import Result, numbers
from motherlode.pipelines.reports.words import document, figure, percent
from motherlode.sketches.kernel import Array
from motherlode.transforms.plans.text.complexity import COSTS

_BINS, _MOST_FLAGGED, _TAIL, _LONGEST = 60, 5, 0.998, 500
_STEPS = {"novelty": (0.2, 0.45, 0.7, 0.9)}  # from each of these costs on, a stronger shade
_BITS = (0.1, 1, 3, 6)


def complexity(result: Result) -> Picture:
    rows, options = result.rows, result.options
    scores, threshold = numbers(rows["complexity"]), rows["threshold"][0].as_py()
    if not len(scores := scores[~np.isnan(scores)]):
        return Picture("", ())
    flagged, median = pc.sum(rows["flagged"]).as_py(), float(np.median(scores))
    finding = "No document is flagged: the scores have no valley that sets some apart."
    if threshold:
        finding = (
            f"{flagged:,} of {counted(len(rows), 'document')} ({percent(flagged / len(rows))}) "
            f"{'looks' if flagged == 1 else 'look'} mass-produced, with a complexity under {threshold:g}."
        )
    unit = result.unit
    measure = "novelty" if options.estimate == "novelty" else f"bits a {unit}"
    known = result.run.evidence.exhibits.sort_by("complexity").to_pylist()
    low = [row for row in known if row["flagged"]] or known[:2]
    middling = sorted(known, key=lambda row: abs(row["complexity"] - median))[:3]
    usual = max(middling, key=lambda row: (not row["flagged"], min(row["length"], 300)))
    marks = np.linspace(low[0]["complexity"], low[-1]["complexity"], _MOST_FLAGGED)
    apart = np.unique(
        np.searchsorted([row["complexity"] for row in low], marks).clip(max=len(low) - 1)
    )
    shading = f"The stronger the shade, the more a {unit} cost. What is plain, the other documents predict."
    sections = [
        Section(
            "How the scores spread",
            "Text that other documents predict well scores low. The last bar takes all that is higher.",
            [_histogram(scores, threshold, measure)],
        ),
        Section(
            "Flagged documents" if flagged else "The lowest scores",
            shading,
            [_shaded(result, low[n], measure) for n in apart],
        ),
    ]
    if usual not in low:
        sections.append(
            Section("An ordinary document, to compare", "", [_shaded(result, usual, measure)])
        )
    return Picture(finding, sections)


def _histogram(scores: Array, threshold: float | None, measure: str) -> Plot:
    """The threshold is the edge of a bin, and the last bin takes the long tail."""
    highest = max(float(np.quantile(scores, _TAIL)), 1.1 * (threshold or 0), 1e-3)
    width = highest / min(_BINS, max(len(scores) // 3, 10))
    below = int(np.ceil(threshold / width)) if threshold else 0
    edges = (threshold or 0) + width * np.arange(-below, np.ceil(highest / width) - below + 2)
    counts = np.histogram(np.clip(scores, edges[0], highest), edges)[0]
    edges = np.maximum(edges, 0)
    with chart(f"complexity ({measure})", "documents", up="count") as drawn:
        if threshold:
            drawn.steps(edges[: below + 1], counts[:below], "alert", "flagged")
            drawn.rule(threshold, f"threshold, {threshold:g}")
        drawn.steps(edges[below:], counts[below:], "c0")
    return drawn.plot


def _shaded(result: Result, row: dict[str, Any], measure: str) -> Passage:
    options, costs = result.options, row[COSTS]["costs"]
    units = [unit[:_LONGEST] + "…" * (len(unit) > _LONGEST) for unit in row[COSTS]["units"]]
    shades = np.searchsorted(_STEPS.get(options.estimate, _BITS), costs, "right").tolist()
    joiner, runs = result.joiner, []
    for shade, run in groupby(zip(shades, units, strict=True), lambda pair: pair[0]):
        runs.append(("".join(unit + joiner for _, unit in run), f"s{shade}" * bool(shade)))
    if len(units) < row["length"]:
        runs.append((f"{options.length(row['length'])} in all", "gap"))
    return Passage(f"{document(row['id'])}: {figure(row['complexity'])} {measure}", runs)
