"""Itemsets and episodes by rank, rules by confidence and lift, and patterns drawn as trees."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.job import counted
from motherlode.pipelines.reports.blocks import Forest, Node, Picture, Ranks, Section
from motherlode.pipelines.reports.chart import chart
from motherlode.pipelines.reports.pictures.counts import amount, ranks
from motherlode.pipelines.reports.pictures.general import cut_off, exact, ranked, sampled
from motherlode.pipelines.reports.result import Result, among, label, leading, numbers, whose
from motherlode.pipelines.reports.trace import spread
from motherlode.pipelines.reports.words import figure, named, percent, spelled
from motherlode.sketches.kernel import Array

_MOST_BARS, _MOST_DOTS, _MOST_TREES, _MOST_NODES, _CANDIDATES = 15, 1500, 12, 40, 500
_TOKEN = re.compile(r'\("((?:[^"\\]|\\.)*)"|\(([^()]*)|\)', re.DOTALL)


def itemsets(result: Result) -> Picture:
    top, names = _combinations(result, "items"), result.before("estimate")
    are_sets = len(top[0]["items"]) > 1
    finding = (
        f"{named(top[0]['items'])} {'come together' if are_sets else 'comes'} most often, in "
        f"{amount(top[0])} baskets{among(top[0], result.keys)}."
    )
    title = "The commonest sets of two or more" if are_sets else "The commonest items"
    drawn = ranks(title, result.rows, top, names)
    return Picture(finding, [drawn, *_by_size(result.rows, "items", "item")])


def episodes(result: Result) -> Picture:
    top, names = _combinations(result, "events"), result.before("estimate")
    noun = "sequence" if len(top[0]["events"]) > 1 else "event"
    finding = f"The commonest {noun} is {named(label(top[0], ['events']))}, in "
    finding += f"{percent(top[0]['support'])} of the windows{among(top[0], result.keys)}."
    drawn = ranks(f"The commonest {noun}s", result.rows, top, names)
    return Picture(finding, [drawn, *_by_size(result.rows, "events", "event")])


def rules(result: Result) -> Picture:
    rows, top = result.rows, leading(result.rows, "lift", _MOST_BARS).to_pylist()
    first = top[0]
    about = "about " * (first["confidence_lower"] != first["confidence_upper"])
    finding = (
        f"Of the baskets with {named(first['antecedent'])}, "
        f"{about}{percent(first['confidence'])} also hold {named(first['consequent'])}: "
        f"{figure(first['lift'])} times the usual share{among(first, result.keys)}."
    )
    some = rows.select(["confidence", "lift", "support"]).take(spread(len(rows), _MOST_DOTS))
    confidence, lift, support = map(numbers, some.columns)
    is_wide = np.nanmax(lift) > 20 * np.nanmin(lift) > 0
    bars = []
    with chart("confidence", "lift", "share", "log" if is_wide else "linear") as drawn:
        sizes = _dot_sizes(support, np.nanmax(support))
        for size in np.unique(sizes)[::-1]:
            drawn.dots(
                confidence[sizes == size], lift[sizes == size], "c0", size=size, opacity=0.45
            )
        for place, row in enumerate(top):
            rule = f"{whose(row, result.keys)}{spelled(row['antecedent'])} → {spelled(row['consequent'])}"
            detail = f"confidence {percent(row['confidence'])}"
            bars.append(ranked(row, f"{place + 1}. {rule}", "lift", detail))
            size = _dot_sizes(row["support"], np.nanmax(support))
            drawn.point(row["confidence"], row["lift"], "c1", rule, size=size)
            if place < 3:
                drawn.tag(row["confidence"], row["lift"], place + 1)
        drawn.explain("c1", "listed below")
    caption = "A dot is a rule; a larger one holds in more baskets. A lift of 1 is chance. "
    caption += sampled(len(some), len(rows))
    return Picture(
        finding,
        [
            Section("Confidence and lift", caption, [drawn.plot]),
            Section("The highest lifts", cut_off(len(top), len(rows)), [Ranks(bars)]),
        ],
    )


def trees(result: Result) -> Picture:
    rows = result.rows.filter(pc.less_equal(result.rows["size"], _MOST_NODES))
    shown: list[tuple[dict[str, Any], Node, set[str]]] = []
    for row in leading(rows, _edges_covered, _CANDIDATES).to_pylist():
        root = tree_of(row["pattern"])
        paths = _paths(root, label(row, result.keys))
        is_new = not paths <= set().union(*(each[2] for each in shown))
        is_lone = not root.children and bool(shown and shown[0][1].children)
        if len(shown) < _MOST_TREES and is_new and not is_lone:
            shown.append((row, root, paths))
    drawn = [(root, f"{whose(row, result.keys)}{amount(row)} times") for row, root, _ in shown]
    first = shown[0][0]
    finding = f"The pattern that covers most is {named(first['pattern'])}, "
    finding += f"found {amount(first)} times{among(first, result.keys)}."
    caption = "By count × edges. One that adds no edge to those before it is left out."
    top = leading(result.rows, "estimate", _MOST_BARS).to_pylist()
    return Picture(
        finding,
        [
            Section("The patterns that cover most", caption, [Forest(drawn)]),
            ranks("The commonest patterns", result.rows, top, [*result.keys, "pattern"]),
        ],
    )


def tree_of(pattern: str) -> Node:
    """From `(movie(title)(year))`."""
    path = [Node("")]
    for token in _TOKEN.finditer(pattern):
        if token[0] == ")":
            path.pop()
            continue
        name = token[2] if token[1] is None else re.sub(r"\\(.)", r"\1", token[1], flags=re.DOTALL)
        path[-1].children.append(node := Node(spelled(name, 40)))
        path.append(node)
    return path[0].children[0]


def _dot_sizes(support: Any, highest: float) -> Any:
    """In three steps, since the dots of one size make one path."""
    return 2 + 3.5 * np.ceil(3 * np.sqrt(np.minimum(support / highest, 1)))


def _edges_covered(rows: pa.Table) -> Array:
    """Lone nodes come last, but still by their counts."""
    return (numbers(rows["size"]) - 0.999) * numbers(rows["estimate"])


def _paths(node: Node, key: str) -> set[str]:
    """Its edges; or its label, if it has none."""
    own = {f"{key}\n{node.label}\n{child.label}" for child in node.children}
    below = (_paths(child, key) for child in node.children if child.children)
    return own.union(*below) or {f"{key}\n{node.label}"}


def _combinations(result: Result, column: str) -> list[dict[str, Any]]:
    """The commonest with several members, since single ones say less; or else those."""
    several = result.rows.filter(pc.greater(pc.list_value_length(result.rows[column]), 1))
    return leading(several if len(several) else result.rows, "estimate", _MOST_BARS).to_pylist()


def _by_size(rows: pa.Table, column: str, noun: str) -> list[Section]:
    found = np.bincount(pc.list_value_length(rows[column]).to_numpy())
    bars = [
        exact(counted(size, noun), count, f"{count:,}")
        for size, count in enumerate(found.tolist())
        if count
    ]
    return [Section("How many there are of each size", "", [Ranks(bars[:30])])] * (len(bars) > 1)


def answered(job: str, result: Result) -> Result:
    """Without the null row of a key or window that had too many patterns."""
    named = {"itemsets": "items", "rules": "antecedent", "episodes": "events", "trees": "pattern"}
    if job not in named or not (column := result.rows[named[job]]).null_count:
        return result
    return result.with_rows(result.rows.filter(column.is_valid()))
