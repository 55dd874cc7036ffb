"""A tree as rules that a person can read."""

import math
from collections.abc import Sequence
from decimal import ROUND_FLOOR, Context
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches.kernel import Array
from motherlode.sketches.models.pool import Pool, Test
from motherlode.sketches.ordered import joined_rows

NO_VALUE, OTHER, FIRST_CODE = range(3)  # a categorical column's codes


def table(
    pool: Pool | None,
    tree: int,
    names: Sequence[str],
    categories: dict[int, list[str]],
    classes: pa.Array,
) -> pa.Table:
    """Each leaf's rule, its commonest class, that class's share, and its records."""
    rules, totals = [], np.zeros((0, 1))
    if pool:
        paths, deviations = dict(pool.paths(tree)), pool.deviations()
        totals = pool.leaves.totals[list(paths)]
        for path in paths.values():
            conditions = []
            for column in dict.fromkeys(test.column for test in path):
                tests = [test for test in path if test.column == column]
                conditions.append(
                    _among(names[column], tests, categories[column])
                    if column in categories
                    else _between(names[column], tests, deviations[column])
                )
            rules.append(" and ".join(conditions) or "always")
    records = totals.sum(axis=1)
    found = {
        "rule": pa.array(rules, pa.string()),
        "prediction": classes.take(totals.argmax(axis=1)),
        "probability": totals.max(axis=1) / np.maximum(records, 1e-300),
        "records": records.clip(max=2**62).round().astype(np.int64),
    }
    return pa.table(found).sort_by([("records", "descending")])


class Leaf(NamedTuple):
    tests: list[tuple[bool, str]]  # from the root: whether each is passed, and that in words
    totals: Array  # [class]


def leaves(
    pool: Pool, names: Sequence[str], categories: dict[int, list[str]], depth: int
) -> list[Leaf]:
    """Those of the tree with the heaviest vote, each with its first so many tests."""
    deviations = pool.deviations()

    @cache
    def spelled(test: Test) -> tuple[bool, str]:
        name = names[test.column]
        if test.column in categories:
            return test.passes, _among(name, [test], categories[test.column])
        return test.passes, _between(name, [test], deviations[test.column])

    paths = pool.paths(int(pool.weights().argmax()))
    return [
        Leaf(list(map(spelled, path[:depth])), pool.leaves.totals[leaf]) for leaf, path in paths
    ]


def of_several(tables: Sequence[pa.Table], weights: Array) -> pa.Table:
    """Trees' rules after their ranks and weights."""
    return joined_rows(
        tables[tree]
        .add_column(0, "weight", pa.array(np.full(len(tables[tree]), weights[tree])))
        .add_column(0, "tree", pa.array(np.full(len(tables[tree]), rank)))
        for rank, tree in enumerate(np.argsort(-weights, kind="stable"))
    )


def _between(name: str, tests: list[Test], deviation: float) -> str:
    low = max((test.cut for test in tests if not test.passes), default=None)
    high = min((test.cut for test in tests if test.passes), default=None)
    if low is None or high is None:
        (cut,) = {low, high} - {None}
        return f"{name} {'>' if high is None else '<='} {_spelled(cut or 0.0, deviation)}"
    deviation = min(deviation, high - low)
    return f"{_spelled(low, deviation)} < {name} <= {_spelled(high, deviation)}"


def _spelled(cut: float, deviation: float) -> str:
    """Four digits, and more for a column that varies little beside its size. It is rounded down,
    and no further than to a whole number, so that round values stay on their side."""
    size = abs(cut) / max(min(deviation, 1000), 1e-300)
    digits = 4 + int(math.log10(min(max(size, 1), 1e11)))
    return f"{float(Context(digits, ROUND_FLOOR).create_decimal(repr(cut))):.15g}"


def _among(name: str, tests: list[Test], categories: list[str]) -> str:
    known = dict(enumerate(["(missing)", "(other)", *categories]))
    chosen = [test for test in tests if test.passes][:1]
    values = [known.get(int(test.cut), known[OTHER]) or '""' for test in chosen or tests]
    if len(values) > 1:
        return f"{name} not in ({', '.join(values)})"
    return f"{name} {'=' if chosen else '!='} {values[0]}"
