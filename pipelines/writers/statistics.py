"""Statistics with their bounds, as a line per item."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from motherlode.pipelines.writers.printable import FIGURES, MOST_ROWS, quantity
from motherlode.sketches.moments.statistics import STATISTICS


def at_a_glance(rows: pa.Table, statistics: Sequence[str], error: float) -> pa.Table:
    """A profile's rows with a column for each statistic. Past what a terminal shows, cells are null.

    Unless they were asked for, F2 and F3 are left out: `gini` and `max_count` say it more plainly.
    """
    labels = rows.select(range(rows.num_columns - 4))
    places = pa.compute.index_in(rows["statistic"], pa.array(statistics)).to_numpy()
    is_first = np.diff(places, prepend=len(statistics)) <= 0
    for label in labels.columns if len(rows) else ():  # a line may lack its first statistics
        codes = pa.compute.dictionary_encode(label.combine_chunks(), "encode").indices.to_numpy()
        is_first |= np.diff(codes, prepend=-1) != 0
    lines, glance = np.cumsum(is_first) - 1, labels.filter(is_first)
    cells = {name: [""] * min(len(glance), MOST_ROWS) for name in statistics}
    shown = rows.slice(0, np.searchsorted(lines, MOST_ROWS)).select(
        range(len(labels.columns), rows.num_columns)
    )
    for line, (name, *bounds) in zip(
        lines, zip(*shown.to_pydict().values(), strict=True), strict=False
    ):
        cells[name][line] = _with_bounds(*bounds, error=error, name=name)
    is_usual = [name for name in statistics if name != "distinct"] == [
        name for name in STATISTICS if name != "distinct"
    ]
    for name, column in cells.items():
        if any(column) and not (is_usual and _is_moment(name)):
            unseen = pa.nulls(len(glance) - len(column), pa.string())
            glance = glance.append_column(
                pa.field(name, pa.string(), metadata=FIGURES),
                pa.chunked_array([column, unseen], pa.string()),
            )
    return glance


def _is_moment(statistic: str) -> bool:
    return statistic == "self_join" or statistic.startswith("f")


def _with_bounds(estimate: float, lower: float, upper: float, *, error: float, name: str) -> str:
    if name == "gini":
        return f"{'≈' * (lower < upper)}{estimate:.3f}"
    if lower == upper:
        return quantity(estimate)
    if max(upper - estimate, estimate - lower) > 2.1 * error * abs(estimate):
        return f"{_rounded(lower, 3, math.floor)}–{_rounded(upper, 3, math.ceil)}"
    digits = math.ceil(math.log10(abs(estimate) / (upper - lower))) + 1  # as many as mean something
    return "≈" + _rounded(estimate, min(max(digits, 3), 15), round)


def _rounded(value: float, digits: int, towards: Callable[[float], int]) -> str:
    unit = 10.0 ** (math.floor(math.log10(abs(value) or 1)) - digits + 1)
    return quantity(float(f"{towards(value / unit) * unit:.15g}"))
