"""Keeping the rows of an answer few: only the leaders, and within a budget of bytes."""

from collections.abc import Iterable

import numpy as np

from motherlode.sketches.errors import InputError
from motherlode.sketches.items import leaders
from motherlode.sketches.kernel import Array

BYTES_PER_ROW = 100  # beside its text

Rows = dict[str, Array]


def check_budget(size: int, budget: int) -> None:
    if size > budget:
        raise InputError(
            "the answer is too large to hold: ask for fewer rows with --top or --min-count, "
            "or raise --memory"
        )


def leading(chunks: Iterable[Rows], sign: int, top: int, budget: int) -> Rows:
    """All rows, or the `top` by z and their ties. Too many are refused as soon as that shows."""
    held: list[Rows] = []
    count = 0
    for rows in chunks:
        held.append(rows)
        count += len(rows["z"])
        if top and count > 2 * top:
            rows = _joined(held)
            held = [chosen(rows, leaders(sign * rows["z"], top))]
            count = len(held[0]["z"])
        check_budget(BYTES_PER_ROW * count, budget)
    return _joined(held)


def chosen(rows: Rows, kept: Array) -> Rows:
    return {name: column[kept] for name, column in rows.items()}


def _joined(parts: list[Rows]) -> Rows:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
