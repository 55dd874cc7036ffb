"""A classifier's accuracy along the stream, and its tree."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.job import counted
from motherlode.pipelines.reports.blocks import Node, Outline, Picture, Ranks, Section
from motherlode.pipelines.reports.chart import chart
from motherlode.pipelines.reports.pictures.general import cut_off, exact
from motherlode.pipelines.reports.result import Result, batches
from motherlode.pipelines.reports.trace import spread
from motherlode.pipelines.reports.words import figure, named, percent, spelled
from motherlode.sketches import HoeffdingTree
from motherlode.sketches.models.hits import Tally
from motherlode.sketches.models.predictor import models_of
from motherlode.sketches.models.rules import Leaf

_POINTS, _LEAST_RECORDS, _MOST_CLASSES, _MOST_SPLITS, _DEEPEST = 60, 50, 12, 11, 6


def classify(result: Result) -> Picture:
    rows, tree = result.rows, _tree(result)
    if not result.has("row"):  # a saved model, whose rows are its rules
        (first,) = rows.slice(0, 1).to_pylist()
        finding = (
            f"The rule with the most records predicts {named(first['prediction'])}, which "
            f"{percent(first['probability'])} of its {counted(first['records'], 'record')} have."
        )
        return Picture(finding * (not result.keys and not result.has("tree")), tree)
    if not result.has("label") or rows["label"].null_count == len(rows):
        finding, sections = _predictions(rows)
        return Picture(finding, [*sections, *tree])
    finding, accuracy = _accuracy(result)
    return Picture(finding, [accuracy, *tree, _by_class(rows)])


def _predictions(rows: pa.Table) -> Picture:
    if not (top := _tallied(rows, "prediction").most_common(_MOST_CLASSES)):
        return Picture("", ())
    bars = [exact(spelled(name), n, f"{n:,}", percent(n / len(rows))) for name, n in top]
    finding = (
        f"The commonest prediction is {named(top[0][0])}, for {bars[0].detail} of the records."
    )
    return Picture(finding, [Section("Predictions", "", [Ranks(bars)])])


def _accuracy(result: Result) -> tuple[str, Section]:
    rows, tally = result.rows.select(["row", "prediction", "label"]), Tally()
    edges = spread(len(rows) + 1, min(_POINTS, len(rows) // _LEAST_RECORDS) + 2)
    totals = [tally.hits]
    for start, size in zip(edges, np.diff(edges), strict=False):
        for batch in batches(rows.slice(start, size)):
            tally.add_rows(batch)
        totals.append(tally.hits)
    labelled, *right = np.diff(totals, axis=0).T
    shares = np.divide(right, np.where(labelled, labelled, np.nan))
    x, hits = [rows["row"][edge - 1].as_py() for edge in edges[1:]], tally.hits
    has_baselines = not (result.keys or result.options.time)  # they follow the order of learning
    with chart("row", "accuracy", "count", "share") as drawn:
        drawn.explain("c0", "the model")
        if has_baselines:
            drawn.line(x, shares[1], "soft", "the commonest class so far", 1)
            drawn.line(x, shares[2], "c1", "the same as the last record", 1)
        drawn.line(x, shares[0], "c0", width=2.4)
    accuracy = percent(hits.model / hits.labelled)
    finding = f"The model predicts {accuracy} of {counted(hits.labelled, 'label')} rightly"
    if has_baselines:
        guesses = {"guessing the commonest": hits.majority, "repeating the last": hits.same_as_last}
        best = max(guesses, key=guesses.__getitem__)
        finding += f"; {best} gets {percent(guesses[best] / hits.labelled)}"
    caption = f"Each point is about {figure(len(rows) / len(x))} records."
    caption += " A record is predicted before it is learnt from." * (not result.options.model)
    return f"{finding}.", Section("Accuracy over time", caption, [drawn.plot])


def _tallied(rows: pa.Table, column: str, only_right: bool = False) -> Counter[Any]:
    counts = Counter[Any]()
    for batch in batches(rows):
        values = batch[column]
        if only_right:
            values = values.filter(pc.equal(values, batch["prediction"].cast(values.type)))
        found = values.drop_null().value_counts().flatten()
        counts.update(dict(zip(*(each.to_pylist() for each in found), strict=True)))
    return counts


def _by_class(rows: pa.Table) -> Section:
    seen, right = _tallied(rows, "label"), _tallied(rows, "label", only_right=True)
    bars = [
        exact(spelled(name), right[name] / count, percent(right[name] / count), f"of {count:,}")
        for name, count in seen.most_common(_MOST_CLASSES)
    ]
    caption = "The share of each class's records that were predicted rightly."
    return Section("Class by class", cut_off(len(bars), len(seen)) + caption, [Ranks(bars, 1)])


def _tree(result: Result) -> list[Section]:
    model = max(models_of(result.summary), key=lambda each: each.records)
    leaves, classes = model.leaves(_DEEPEST)
    if not leaves:
        return []
    root = _node("root", leaves, classes)
    unsplit = [(root, leaves, 0)]
    for _ in range(_MOST_SPLITS):
        inner = [n for n, (_, below, depth) in enumerate(unsplit) if below[0].tests[depth:]]
        if not inner:
            break
        node, below, depth = unsplit.pop(max(inner, key=lambda n: _records(unsplit[n][1])))
        for side in (True, False):
            own = [leaf for leaf in below if leaf.tests[depth][0] == side]
            node.children.append(_node(own[0].tests[depth][1], own, classes))
            unsplit.append((node.children[-1], own, depth + 1))
    for node, below, _ in unsplit:
        node.detail += f" · {len(below):,} leaves" * (len(below) > 1)
    caption = "Each line has the commonest class in the leaves below it, and that class's share."
    caption += " A new leaf inherits only some of the earlier records."
    caption += " This is the busiest key's tree." * bool(result.keys)
    caption += " Of several, it has the heaviest vote." * (not isinstance(model, HoeffdingTree))
    return [Section("The tree", caption, [Outline(root)])]


def _records(leaves: Sequence[Leaf]) -> float:
    return sum(leaf.totals.sum() for leaf in leaves)


def _node(test: str, leaves: Sequence[Leaf], classes: pa.Array) -> Node:
    totals = np.sum([leaf.totals for leaf in leaves], axis=0)
    if not totals.any():
        return Node(spelled(test), "no records yet")
    share, name = percent(totals.max() / totals.sum()), classes[int(totals.argmax())].as_py()
    return Node(spelled(test), f"→ {named(name)}, {share} of {figure(max(round(totals.sum()), 1))}")
