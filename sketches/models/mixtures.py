"""SmartSifter's model: discounted counts of cells, and a discounted Gaussian mixture in each.

Counts decay forward: each record weighs a little more than the one before.
"""

import math
from typing import NamedTuple

import numpy as np

from motherlode.sketches.hashing import scramble
from motherlode.sketches.kernel import I64, U64, Array, inline, kernel
from motherlode.sketches.models.gaussians import (
    LOG_VOLUME,
    WEIGHT,
    Gaussians,
    distance,
    learn,
    start,
)

BUCKETS = 1024  # of a categorical column's histogram
BINS = 17  # of a numeric column's, each four wide, so the middle one holds the linear range
UNIT, TOTAL = range(2)  # the weight of the next record, and of all so far
MEAN, VARIANCE = range(2)
_RESERVE = 3  # components that are left for what comes later
_FAR = 3.0  # times the squared distance that few points of a Gaussian pass
_LIGHT = 0.05  # the share of its cell below which a Gaussian may be replaced


class Settings(NamedTuple):
    growth: float  # of the UNIT, from one record to the next
    most_cells: int
    by_log_loss: bool
    learns: bool  # if not, the model needs an unused cell, and only that changes


class Numbers(NamedTuple):
    places: Array  # in a record
    centres: Array  # NaN until the column has had a value
    spreads: Array  # 0 until it has had two
    histograms: Array  # [column, bin]
    surprise: Array  # MEAN VARIANCE of all the bins' surprise together


class Categories(NamedTuple):
    places: Array
    in_cell: Array  # 1 for the columns whose values together name the cell
    histograms: Array  # [column, bucket]
    surprises: Array  # [column, MEAN VARIANCE]


class Model(NamedTuple):
    clock: Array  # UNIT, TOTAL
    numbers: Numbers
    categories: Categories
    keys: Array  # [cell]
    counts: Array  # [cell]; 0 for one not in use
    gaussians: Gaussians  # `components` for each cell


class Scratch(NamedTuple):
    is_categorical: Array  # [place]: a column that was empty at first is among both kinds
    point: Array  # [column]
    gaps: Array  # [component, column]
    pulls: Array
    distances: Array  # [component]


def components(width: int) -> int:
    """Of a cell's mixture. Wide ones cost more, and need more records to tell apart."""
    return 10 if width <= 12 else 4


@kernel
def run(
    model: Model,
    settings: Settings,
    scratch: Scratch,
    records: Array,
    scores: Array,
    reasons: Array,
    first: int,
) -> int:
    """Write each record's score and the column most to blame, then learn the record.

    Stops at one that needs more cells than there are yet, and returns its place.
    """
    for row in range(first, len(records)):
        record, unit, total = records[row], model.clock[UNIT], model.clock[TOTAL]
        cell = _cell_of(model, scratch, record, settings.most_cells)
        if cell < 0:
            return row
        expected, apart, rarest = _count_categories(model, scratch, record, settings.learns)
        by_cell = apart - math.log((model.counts[cell] + unit * expected) / (total + unit))
        _place(model.numbers, scratch, record, settings.learns)
        likeliest, log_loss, by_numbers, telling = _measure(model, scratch, cell)
        by_numbers += _count_bins(model, scratch.point, settings.learns)
        scores[row] = by_cell + (log_loss if settings.by_log_loss else by_numbers)
        blames_cell = not len(scratch.point) or (rarest >= 0 and by_cell > by_numbers)
        reasons[row] = rarest if blames_cell else model.numbers.places[_farthest(scratch, telling)]
        if not settings.learns:
            continue
        _learn_point(model, scratch, cell, likeliest)
        model.counts[cell] += unit
        model.clock[TOTAL], model.clock[UNIT] = total + unit, unit * settings.growth
        if unit > 1e100:
            _rescale(model)
    return len(records)


@inline
def _code(scratch: Scratch, record: Array, place: int) -> U64:
    value = record[place]
    return U64(value) if value == value and scratch.is_categorical[place] else U64(0)


@inline
def _cell_of(model: Model, scratch: Scratch, record: Array, most: int) -> int:
    """A new cell replaces the lightest; or is -1, while there may be more."""
    key, lightest = U64(0), I64(0)
    for column, place in enumerate(model.categories.places):
        if model.categories.in_cell[column]:
            key = scramble(key + _code(scratch, record, place) + U64(1))
    for cell in range(len(model.keys)):
        if model.keys[cell] == key and model.counts[cell]:
            return cell
    for cell in range(len(model.keys)):
        lightest = cell if model.counts[cell] < model.counts[lightest] else lightest
    if model.counts[lightest] and len(model.keys) < most:
        return -1
    model.keys[lightest], model.counts[lightest] = key, 0.0
    for component in range(len(scratch.gaps)):
        model.gaussians.tallies[len(scratch.gaps) * lightest + component, WEIGHT] = 0.0
    return lightest


@inline
def _count_categories(
    model: Model, scratch: Scratch, record: Array, learns: bool
) -> tuple[float, float, int]:
    """The cell's share if its columns were independent; the other columns' surprise, as far as it
    is unusual for them; and the place of the rarest value."""
    categories, unit, total = model.categories, model.clock[UNIT], model.clock[TOTAL]
    expected, apart, rarest, most = 1.0, 0.0, -1, -1.0
    for column, place in enumerate(categories.places):
        bucket = _code(scratch, record, place) % U64(BUCKETS)
        share = (categories.histograms[column, bucket] + unit / 2) / (total + unit)
        categories.histograms[column, bucket] += unit * learns
        surprise = -math.log(share)
        if categories.in_cell[column]:
            expected = max(expected * share, 1e-30)
        else:
            gap, deviation = _beyond_usual(model, categories.surprises[column], surprise, learns)
            surprise = max(gap - 2 * deviation, 0.0)
            apart += surprise
        if surprise > most:
            rarest, most = place, surprise
    return expected, apart, rarest


@inline
def _beyond_usual(model: Model, usual: Array, surprise: float, learns: bool) -> tuple[float, float]:
    """How far a surprise is above its recent mean, and its standard deviation."""
    step = min(2 * model.clock[UNIT] / (model.clock[TOTAL] + model.clock[UNIT]), 1.0)
    gap, deviation = surprise - usual[MEAN], math.sqrt(usual[VARIANCE])
    if learns:
        usual[MEAN] += step * gap
        usual[VARIANCE] = (1 - step) * (usual[VARIANCE] + step * gap * gap)
    return gap if step < 1 else 0.0, deviation


@inline
def _count_bins(model: Model, point: Array, learns: bool) -> float:
    """How unusual it is that so many numbers are each in a rare range. A few Gaussians cannot
    describe many columns, so this counts for more the more there are."""
    histograms, unit = model.numbers.histograms, model.clock[UNIT]
    surprise, share, scale = 0.0, 1.0, 1 / (model.clock[TOTAL] + unit)
    for column in range(len(point)):
        if point[column] == point[column]:
            at = int(min(max(point[column] / 4 + BINS / 2, 0.0), BINS - 1.0))
            share *= (histograms[column, at] + unit / 2) * scale
            histograms[column, at] += unit * learns
            if share < 1e-200:
                surprise, share = surprise - math.log(share), 1.0
    gap, deviation = _beyond_usual(
        model, model.numbers.surprise, surprise - math.log(share), learns
    )
    return min(len(point) / 12, 3.0) * max(gap, 0.0) / max(deviation, 1.0)


@inline
def _place(numbers: Numbers, scratch: Scratch, record: Array, learns: bool) -> None:
    """Write the record's numbers in units of their spreads: linear up to two, logarithmic beyond,
    so that bytes and seconds need no preparing."""
    for column, place in enumerate(numbers.places):
        value = np.nan if scratch.is_categorical[place] else record[place]
        if learns and numbers.centres[column] != numbers.centres[column]:
            numbers.centres[column] = value
        gap = value - numbers.centres[column]
        if abs(gap) > 0:
            spread = numbers.spreads[column] or abs(gap)
            if learns:
                numbers.spreads[column] = spread
            gap /= spread
            if abs(gap) > 2:
                gap = math.copysign(2 + 2 * math.log(min(abs(gap), 1e100) / 2), gap)
        scratch.point[column] = gap


@inline
def _measure(model: Model, scratch: Scratch, cell: int) -> tuple[int, float, float, int]:
    """The likeliest component and its log loss; how much learning the point would move the
    component that it moves least; and the component that shows what is odd about the point."""
    gaussians, unit, width = model.gaussians, model.clock[UNIT], max(len(scratch.point), 1)
    likeliest, log_loss, change, telling, heaviest, is_rare = 0, np.inf, np.inf, 0, 0, False
    for component in range(len(scratch.gaps)):
        one = len(scratch.gaps) * cell + component
        weight = gaussians.tallies[one, WEIGHT]
        if component and not weight:
            continue
        gaps, pulls, squared = scratch.gaps[component], scratch.pulls[component], -1.0
        for _ in range(2):  # again if it is new, or if rounding has spoilt it
            if not 0 <= squared < 1e30:
                if squared != -1 or not weight:
                    start(gaussians, one)
                squared = distance(gaussians, one, scratch.point, gaps, pulls)
        scratch.distances[component] = squared
        rarity, remoteness = (
            (model.counts[cell] + unit) / (weight + unit),
            (1 + squared / width) ** 2,
        )
        loss = squared / 2 + gaussians.tallies[one, LOG_VOLUME]
        if loss + (1 - 1 / rarity) < log_loss:  # this bound of the logarithm rules most out
            loss += math.log(rarity)
            if loss < log_loss:
                likeliest, log_loss = component, loss
        if rarity * remoteness < change:
            change, telling, is_rare = rarity * remoteness, component, rarity > remoteness
        if weight > gaussians.tallies[len(scratch.gaps) * cell + heaviest, WEIGHT]:
            heaviest = component
    return likeliest, log_loss, math.log(change), heaviest if is_rare else telling


@inline
def _farthest(scratch: Scratch, component: int) -> int:
    """The column that adds most to the distance."""
    farthest, most = 0, -np.inf
    for column in range(len(scratch.point)):
        part = scratch.gaps[component, column] * scratch.pulls[component, column]
        if part > most and scratch.point[column] == scratch.point[column]:
            farthest, most = column, part
    return farthest


@inline
def _learn_point(model: Model, scratch: Scratch, cell: int, component: int) -> None:
    """A point far from its likeliest component starts one, in place of a light one. So outliers do
    not blur the others, and a new regime gets its own (Stauffer and Grimson 1999)."""
    gaussians, point, first = model.gaussians, scratch.point, len(scratch.gaps) * cell
    one, lightest, squared = first + component, first, scratch.distances[component]
    for other in range(first, first + len(scratch.gaps)):
        if gaussians.tallies[other, WEIGHT] < gaussians.tallies[lightest, WEIGHT]:
            lightest = other
    gaps, pulls = scratch.gaps[component], scratch.pulls[component]
    is_far = squared > _FAR * (len(point) + 3 * math.sqrt(2 * len(point)))
    # Early on, so do points that are merely apart: else one component would span several clusters.
    is_unused = (
        not gaussians.tallies[lightest, WEIGHT] and lightest - first < len(scratch.gaps) - _RESERVE
    )
    is_seed = (
        is_unused and squared > len(point) / 2 and model.counts[cell] < 100 * model.clock[UNIT]
    )
    if (
        (is_far or is_seed)
        and lightest != one
        and gaussians.tallies[lightest, WEIGHT] < _LIGHT * model.counts[cell]
    ):
        start(gaussians, lightest)
        gaussians.tallies[lightest, WEIGHT] = model.clock[UNIT]
        for column in range(len(point)):
            gaussians.means[lightest, column] = gaussians.means[one, column] + gaps[column]
    else:
        learn(gaussians, one, point, gaps, pulls, squared, model.clock[UNIT])


@inline
def _rescale(model: Model) -> None:
    for counts in (model.clock, model.counts):
        for at in range(len(counts)):
            counts[at] *= 1e-100
    for one in range(len(model.gaussians.tallies)):
        model.gaussians.tallies[one, WEIGHT] *= 1e-100
    for histograms in (model.numbers.histograms, model.categories.histograms):
        for column in range(len(histograms)):
            for at in range(histograms.shape[1]):
                histograms[column, at] *= 1e-100
