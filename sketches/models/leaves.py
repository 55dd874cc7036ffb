"""What a leaf of a Hoeffding tree keeps, what it predicts, and where it would best be split."""

import math
from typing import NamedTuple

import numpy as np

from motherlode.sketches.kernel import U64, Array, inline, kernel

COUNT, MEAN, SQUARES, LOW, HIGH = range(5)  # what is kept of a column's values
SINCE_TRIED, BAYES_HITS, MAJORITY_HITS = range(3)  # a leaf's tallies
CUTS = 10  # thresholds tried in a numeric column
LEAST_BRANCH = 0.01  # share of a leaf's records
PRIOR = 0.1  # so many records of a column's overall variance join each class's
FARTHEST = 1e7  # the squared gap beyond which a value counts no more against a class


class Leaves(NamedTuple):
    totals: Array  # [leaf, class]: records, with those estimated from the parent
    seen: Array  # [leaf, class]: records learnt here
    tallies: Array
    moments: Array  # [leaf, class, COUNT MEAN SQUARES LOW HIGH, column]
    cells: Array  # [leaf, class, cell]: how often each category came


class Columns(NamedTuple):
    overall: (
        Array  # [COUNT MEAN SQUARES LOW HIGH, column] of all records; categories by their codes
    )
    starts: Array  # [column]: its first cell, or -1 for a numeric column
    categorical: Array  # those columns


class Scratch(NamedTuple):
    scales: Array  # [column]: 1 / variance, or 0 if the record's number there tells nothing
    terms: Array  # [column], filled up with ones to a multiple of four
    is_known: Array  # [column]: whether the leaf has seen the record's category
    chances: Array  # [class]
    shifts: Array
    left: Array


@inline
def add_record(moments: Array, record: Array) -> None:
    """Welford's update, which stays exact enough for values far from zero."""
    for column in range(len(record)):
        count, mean, value = moments[COUNT, column], moments[MEAN, column], record[column]
        is_there = value == value
        gap = value - mean if is_there else 0.0
        step = gap / (count + 1)
        moments[COUNT, column] = count + 1 if is_there else count
        moments[MEAN, column] = mean + step
        moments[SQUARES, column] += gap * (gap - step)
    for column in range(len(record)):
        low, high, value = moments[LOW, column], moments[HIGH, column], record[column]
        is_first = (moments[COUNT, column] == 1) & (value == value)
        moments[LOW, column] = value if is_first | (value < low) else low
        moments[HIGH, column] = value if is_first | (value > high) else high


@inline
def learn(leaves: Leaves, columns: Columns, leaf: int, record: Array, label: int) -> None:
    leaves.totals[leaf, label] += 1
    leaves.seen[leaf, label] += 1
    leaves.tallies[leaf, SINCE_TRIED] += 1
    add_record(leaves.moments[leaf, label], record)
    for column in columns.categorical:
        if record[column] == record[column]:
            leaves.cells[leaf, label, columns.starts[column] + int(record[column])] += 1


@inline
def set_scales(columns: Columns, scratch: Scratch, record: Array) -> None:
    for column in range(len(record)):
        squares = columns.overall[SQUARES, column]
        tells = (record[column] == record[column]) & (squares > 1e-280)
        scratch.scales[column] = columns.overall[COUNT, column] / squares if tells else 0.0
    for column in columns.categorical:
        scratch.scales[column] = 0.0


@inline
def largest(counts: Array, classes: int) -> tuple[int, float]:
    """The first class with the most, and the total."""
    best, total = 0, 0.0
    for each in range(classes):
        total += counts[each]
        best = each if counts[each] > counts[best] else best
    return best, total


@inline
def naive_bayes(
    leaves: Leaves, columns: Columns, scratch: Scratch, leaf: int, record: Array, classes: int
) -> int:
    """Write each class's chance, and return the likeliest, or -1 at a leaf that has seen nothing.

    Numbers follow Student's t with four degrees of freedom, so one wild value cannot outvote the
    other columns. The inverse square of that density is a polynomial, so no logarithm is needed:
    a class's `odds` against it are a float times 1e100 to the power of its `shift`.
    """
    for column in columns.categorical:  # a category that is new here favours no class
        count = 0.0
        for each in range(classes if record[column] == record[column] else 0):
            count += leaves.cells[leaf, each, columns.starts[column] + int(record[column])]
        scratch.is_known[column] = count > 0
    least = np.inf
    for each in range(classes):
        odds, shift = np.inf, np.inf
        if leaves.seen[leaf, each]:
            _write_terms(leaves, columns, scratch, leaf, each, record)
            odds, shift, terms = 1.0 / leaves.totals[leaf, each] ** 2, 0.0, scratch.terms
            for group in range(len(terms) // 4):
                at = U64(4 * group)
                odds *= (terms[at] * terms[at + U64(1)]) * (terms[at + U64(2)] * terms[at + U64(3)])
                if odds > 1e100:
                    odds, shift = (
                        (odds * 1e-200, shift + 2) if odds > 1e200 else (odds * 1e-100, shift + 1)
                    )
                elif odds < 1e-100:
                    odds, shift = odds * 1e100, shift - 1
        scratch.chances[each], scratch.shifts[each], least = odds, shift, min(least, shift)
    if least == np.inf:
        return -1
    for each in range(classes):
        behind = scratch.shifts[each] - least
        factor = 1.0 if behind == 0 else 1e-50 if behind == 1 else 1e-100 if behind == 2 else 0.0
        scratch.chances[each] = factor / math.sqrt(scratch.chances[each])
    best, total = largest(scratch.chances, classes)
    for each in range(classes):
        scratch.chances[each] *= 1 / total
    return best


@inline
def _write_terms(
    leaves: Leaves, columns: Columns, scratch: Scratch, leaf: int, label: int, record: Array
) -> None:
    moments = leaves.moments[leaf, label]
    for column in range(len(record)):
        count, scale = moments[COUNT, column], scratch.scales[column]
        own, usual = moments[MEAN, column], columns.overall[MEAN, column]
        gap = record[column] - (own if count else usual)
        variance = (moments[SQUARES, column] * scale + PRIOR) / (count + PRIOR)
        term = 1.0 + min(gap * gap * scale / (4 * variance), FARTHEST)
        scratch.terms[column] = (term * term) * (term * term) * (term * variance) if scale else 1.0
    for column in columns.categorical:
        if scratch.is_known[column]:
            count = leaves.cells[leaf, label, columns.starts[column] + int(record[column])]
            unseen = 1.0 / (columns.overall[HIGH, column] + 2)
            scratch.terms[column] = ((moments[COUNT, column] + 1) / (count + unseen)) ** 2


@inline
def best_cut(
    leaves: Leaves, columns: Columns, scratch: Scratch, leaf: int, column: int, classes: int
) -> tuple[float, float]:
    """The most bits that a test of this column saves over all the leaf's records, and its cut."""
    low, high, records, impurity = np.inf, -np.inf, 0.0, 0.0
    for each in range(classes):
        count = leaves.moments[leaf, each, COUNT, column]
        if count:
            low = min(low, leaves.moments[leaf, each, LOW, column])
            high = max(high, leaves.moments[leaf, each, HIGH, column])
            records, impurity = records + count, impurity - _bits(count)
    best, chosen, is_categorical = 0.0, 0.0, columns.starts[column] >= 0
    if not low < high:
        return best, chosen
    before = 0.0
    for at in range(int(high - low) + 1 if is_categorical else CUTS):
        cut = low + at if is_categorical else low + (high - low) * (at + 1) / (CUTS + 1)
        left = going_left(leaves, columns, scratch, leaf, column, cut, classes)
        if min(left, records - left) > LEAST_BRANCH * records and (is_categorical or left > before):
            gain = impurity + _bits(records) - _bits(left) - _bits(records - left)
            for each in range(classes):
                right = leaves.moments[leaf, each, COUNT, column] - scratch.left[each]
                gain += _bits(scratch.left[each]) + _bits(right)
            if gain > best:
                best, chosen = gain, cut
        before = left
    return best, chosen


@inline
def _bits(count: float) -> float:
    return count * math.log2(count) if count > 0 else 0.0


@kernel
def going_left(
    leaves: Leaves,
    columns: Columns,
    scratch: Scratch,
    leaf: int,
    column: int,
    cut: float,
    classes: int,
) -> float:
    """Write how many of each class pass a test, numbers being normal within their range."""
    total = 0.0
    for each in range(classes):
        moments = leaves.moments[leaf, each]
        left, squares = moments[COUNT, column], moments[SQUARES, column]
        if columns.starts[column] >= 0:
            left = leaves.cells[leaf, each, columns.starts[column] + int(cut)]
        elif cut < moments[LOW, column]:
            left = 0.0
        elif cut < moments[HIGH, column] and squares > 0:
            left *= 0.5 * math.erfc((moments[MEAN, column] - cut) / math.sqrt(2 * squares / left))
        scratch.left[each] = left
        total += left
    return total


@kernel
def clear(leaves: Leaves, leaf: int) -> None:
    for tally in range(3):
        leaves.tallies[leaf, tally] = 0
    for each in range(leaves.seen.shape[1]):
        leaves.totals[leaf, each] = leaves.seen[leaf, each] = 0
        for moment in range(5):
            for column in range(leaves.moments.shape[3]):
                leaves.moments[leaf, each, moment, column] = 0
        for cell in range(leaves.cells.shape[2]):
            leaves.cells[leaf, each, cell] = 0
