"""Gaussians that learn a point at a time. Each keeps the inverse of its covariance, which a point
changes by a term of rank one (Sherman and Morrison), so nothing is ever inverted."""

import math
from typing import NamedTuple

from motherlode.sketches.kernel import Array, inline, kernel

WEIGHT, LOG_VOLUME, TURN = range(3)
FIRST_VARIANCE = 0.3  # of a new Gaussian, in units of the columns' spreads
PRIOR = 30.0  # records that this variance counts for
FLOOR = 1e-5  # the variance of a column that is constant
_SWEEPS = 8


class Gaussians(NamedTuple):
    tallies: Array  # [gaussian, WEIGHT LOG_VOLUME TURN]
    means: Array  # [gaussian, column]
    precisions: Array  # [gaussian, column, column]


@kernel
def start(gaussians: Gaussians, one: int) -> None:
    """Make it a round one at the origin, of no weight."""
    width = gaussians.means.shape[1]
    gaussians.tallies[one, WEIGHT] = gaussians.tallies[one, TURN] = 0.0
    gaussians.tallies[one, LOG_VOLUME] = width * math.log(FIRST_VARIANCE) / 2
    for column in range(width):
        gaussians.means[one, column] = 0.0
        for other in range(width):
            gaussians.precisions[one, column, other] = (column == other) / FIRST_VARIANCE


@inline
def distance(gaussians: Gaussians, one: int, point: Array, gaps: Array, pulls: Array) -> float:
    """Mahalanobis's, squared. Writes the gaps from the mean, and the precision times those.

    A missing value takes its likeliest one given the others, by Gauss-Seidel sweeps.
    """
    precision, lacks = gaussians.precisions[one], False
    for column in range(len(point)):
        gap = point[column] - gaussians.means[one, column]
        gaps[column], pulls[column], lacks = gap if gap == gap else 0.0, 0.0, lacks | (gap != gap)
    for column in range(len(point)):
        _add_row(precision, column, gaps[column], pulls)
    for _ in range(_SWEEPS * lacks):
        for column in range(len(point)):
            if point[column] != point[column] and abs(pulls[column]) > 1e-6:
                move = -pulls[column] / precision[column, column]
                gaps[column] += move
                _add_row(precision, column, move, pulls)
    squared = 0.0
    for column in range(len(point)):
        squared += gaps[column] * pulls[column]
    return squared


@inline
def _add_row(matrix: Array, row: int, factor: float, total: Array) -> None:
    if factor:
        for column in range(len(total)):
            total[column] += factor * matrix[row, column]


@inline
def learn(
    gaussians: Gaussians,
    one: int,
    point: Array,
    gaps: Array,
    pulls: Array,
    squared: float,
    unit: float,
) -> None:
    """Take in a point of weight `unit`, with what `distance` gave for it, which is spent.

    The columns take turns to get the floor added to their variance; and, if the point lacks that
    column, the variance that its likeliest value hides.
    """
    tallies, precision, width = gaussians.tallies[one], gaussians.precisions[one], len(point)
    tallies[WEIGHT] += unit
    count = tallies[WEIGHT] / unit
    if not width:
        return
    step, turn = 2 / (count + 2 * PRIOR), int(tallies[TURN])
    spread = step * (1 - 1 / count) / (1 - step)
    root = math.sqrt(spread / (1 + spread * squared))
    for column in range(width):
        gaussians.means[one, column] += gaps[column] * (1 / count)
        pulls[column] *= root
    noise = gaps
    for column in range(width):
        noise[column] = precision[turn, column] - pulls[turn] * pulls[column]
    added = (
        step * width * (FLOOR if point[turn] == point[turn] else FLOOR + min(1 / noise[turn], 1e4))
    )
    growth = 1 + added * noise[turn]
    root, scale = math.sqrt(added / growth), 1 / (1 - step)
    for column in range(width):
        noise[column] *= root
    for row in range(width):
        pull, own = pulls[row], noise[row]
        for column in range(width):
            precision[row, column] = (
                precision[row, column] - pull * pulls[column] - own * noise[column]
            ) * scale
    tallies[LOG_VOLUME] += (
        math.log((1 + spread * squared) * growth) + width * math.log1p(-step)
    ) / 2
    tallies[TURN] = (turn + 1) % width
