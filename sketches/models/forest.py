"""Hoeffding trees in one pool of arrays, and the kernel that predicts with them and grows them.

A binary tree has one test fewer than leaves, so a slot of the pool holds a leaf and a test: a
split takes one slot, and a tree's first slot has no test. A node is referred to by its slot if it
is a test, and by ~slot if it is a leaf.
"""

import math
from typing import NamedTuple

from motherlode.sketches.kernel import I64, Array, inline, kernel
from motherlode.sketches.models.leaves import (
    BAYES_HITS,
    COUNT,
    HIGH,
    MAJORITY_HITS,
    SINCE_TRIED,
    Columns,
    Leaves,
    Scratch,
    add_record,
    best_cut,
    clear,
    going_left,
    largest,
    learn,
    naive_bayes,
    set_scales,
)

FREE = -1
LEFT, RIGHT, MISSING = range(3)
RECORDS, CLASSES = range(2)
FOR_VOTING, FOR_KEEPING = range(2)  # a tree's errors: on the last few records, and the last chunk
FADE = 1 / 32  # the weight of the newest record among the last few


class Settings(NamedTuple):
    grace: int  # records between a leaf's attempts to split
    log_risk: float  # ln(1 / the chance of splitting on the wrong column)
    tie: float
    room: int  # the numbers that one tree's leaves may hold
    chunk: int  # records between new trees; 0 for a single tree


class Trees(NamedTuple):
    learnt: Array  # how many RECORDS and CLASSES so far
    shares: Array  # [class]: among the last few records
    roots: Array  # [tree]
    sizes: Array  # [tree]: leaves; 0 for one not yet planted
    errors: Array  # [tree, FOR_VOTING FOR_KEEPING]: mean squared
    owners: Array  # [slot]: the tree, or FREE
    tested: Array  # [slot]: the column
    cuts: Array  # [slot]: the left child takes numbers up to this, or this category
    children: Array  # [slot, LEFT RIGHT MISSING]


class Forest(NamedTuple):
    trees: Trees
    leaves: Leaves
    columns: Columns
    scratch: Scratch
    settings: Settings


@kernel
def run(forest: Forest, records: Array, labels: Array, votes: Array, start: int) -> int:
    """Write each record's chances by class, then learn it unless its label is -1.

    Stops at a record for which the pool may be too small, and returns its place.
    """
    trees, settings = forest.trees, forest.settings
    free = len(trees.owners)
    for size in trees.sizes:
        free -= size
    for row in range(start, len(records)):
        record, label, vote = records[row], labels[row], votes[row]
        if label >= 0 and free <= len(trees.roots):
            return row
        set_scales(forest.columns, forest.scratch, record)
        classes, total = trees.learnt[CLASSES], 0.0
        best_error, chance_error = _errors_to_beat(trees, classes) if settings.chunk else (0.0, 0.0)
        for each in range(len(vote)):
            vote[each] = 0.0
        for tree in range(len(trees.roots)):
            weight = tree_weight(trees.errors[tree, FOR_VOTING], best_error, chance_error)
            if not trees.sizes[tree] or (label < 0 and not weight):
                continue
            leaf, parent = _descend(trees, forest.columns, trees.roots[tree], record)
            total += weight * _predict(forest, leaf, record, label, classes)
            for each in range(classes):
                vote[each] += weight * forest.scratch.chances[each]
            if label >= 0:
                if settings.chunk:
                    _score(forest, tree, forest.scratch.chances[label] if label < classes else 0.0)
                learn(forest.leaves, forest.columns, leaf, record, label)
                if forest.leaves.tallies[leaf, SINCE_TRIED] >= settings.grace:
                    free -= _try_split(forest, tree, leaf, parent, max(classes, label + 1))
        if total != 1:
            for each in range(classes):
                vote[each] /= max(total, 1e-300)
        if label >= 0:
            free += _count_record(forest, record, label)
    return len(records)


@inline
def _descend(trees: Trees, columns: Columns, node: int, record: Array) -> tuple[int, int]:
    """A record's leaf, and the test above it or -1."""
    parent = -1
    while node >= 0:
        column, parent = trees.tested[node], node
        value, cut = record[column], trees.cuts[node]
        goes_right = value != cut if columns.starts[column] >= 0 else value > cut
        node = trees.children[node, MISSING if value != value else int(goes_right)]
    return ~node, parent


@inline
def _predict(forest: Forest, leaf: int, record: Array, label: int, classes: int) -> bool:
    """Write a leaf's chances, by naive Bayes or by its classes' shares: whichever was right more
    often there. Returns whether it knows anything."""
    leaves, scratch = forest.leaves, forest.scratch
    by_bayes = naive_bayes(leaves, forest.columns, scratch, leaf, record, classes)
    by_majority, total = largest(leaves.totals[leaf], classes)
    if by_bayes < 0 or leaves.tallies[leaf, BAYES_HITS] < leaves.tallies[leaf, MAJORITY_HITS]:
        for each in range(classes):
            scratch.chances[each] = leaves.totals[leaf, each] / max(total, 1e-300)
    if label >= 0 and by_bayes >= 0:
        leaves.tallies[leaf, BAYES_HITS] += by_bayes == label
        leaves.tallies[leaf, MAJORITY_HITS] += by_majority == label
    return total > 0


@inline
def _count_record(forest: Forest, record: Array, label: int) -> int:
    """What all trees share. Returns the slots that were freed."""
    trees, settings = forest.trees, forest.settings
    trees.learnt[RECORDS] += 1
    trees.learnt[CLASSES] = max(trees.learnt[CLASSES], label + 1)
    add_record(forest.columns.overall, record)
    if not settings.chunk:
        return 0
    for each in range(trees.learnt[CLASSES]):
        trees.shares[each] += FADE * ((each == label) - trees.shares[each])
    return 0 if trees.learnt[RECORDS] % settings.chunk else _replace_worst(trees, forest.leaves)


@kernel
def _try_split(forest: Forest, tree: int, leaf: int, parent: int, classes: int) -> int:
    """Split a leaf if the Hoeffding bound separates its two best columns, or they are tied, and the
    gain is more than chance would give. Returns the slots taken."""
    leaves, columns, settings = forest.leaves, forest.columns, forest.settings
    leaves.tallies[leaf, SINCE_TRIED] = 0
    records, kinds, cells = 0.0, 0, 0.0
    for each in range(classes):
        records, kinds = records + leaves.seen[leaf, each], kinds + (leaves.seen[leaf, each] > 0)
    for column in columns.categorical:
        cells += columns.overall[HIGH, column]
    per_leaf = classes * (5 * len(columns.starts) + cells + 2) + 9
    if kinds < 2 or (forest.trees.sizes[tree] + 1) * per_leaf > settings.room:
        return 0
    best, second, chosen, chosen_cut = 0.0, 0.0, 0, 0.0
    for column in range(len(columns.starts)):
        gain, cut = best_cut(leaves, columns, forest.scratch, leaf, column, classes)
        second = max(second, min(gain, best))
        if gain > best:
            best, chosen, chosen_cut = gain, column, cut
    margin = math.sqrt(settings.log_risk / (2 * records))
    is_clear = (best - second) / records > margin * math.log2(kinds)
    if best * math.log(2) < settings.log_risk / 2 + kinds or not (
        is_clear or margin < settings.tie
    ):
        return 0
    left = going_left(leaves, columns, forest.scratch, leaf, I64(chosen), chosen_cut, classes)
    _split(forest, tree, leaf, parent, chosen, chosen_cut, left, classes)
    return 1


@inline
def _split(
    forest: Forest,
    tree: int,
    leaf: int,
    parent: int,
    column: int,
    cut: float,
    left: float,
    classes: int,
) -> None:
    """The leaf becomes the left child, and a new slot holds the test and the right one."""
    trees, leaves, lefts = forest.trees, forest.leaves, forest.scratch.left
    slot, right = _take_slot(trees, leaves, tree), 0.0
    for each in range(classes):
        leaves.totals[slot, each] = leaves.moments[leaf, each, COUNT, column] - lefts[each]
        right += leaves.totals[slot, each]
    clear(leaves, leaf)
    for each in range(classes):
        leaves.totals[leaf, each] = lefts[each]
    trees.tested[slot], trees.cuts[slot] = column, cut
    trees.children[slot, LEFT], trees.children[slot, RIGHT] = ~leaf, ~slot
    trees.children[slot, MISSING] = ~leaf if left > right else ~slot
    if parent < 0:
        trees.roots[tree] = slot
        return
    for side in range(3):
        if trees.children[parent, side] == ~leaf:
            trees.children[parent, side] = slot


@inline
def _take_slot(trees: Trees, leaves: Leaves, tree: int) -> int:
    slot = I64(0)
    while trees.owners[slot] != FREE:
        slot += 1
    trees.owners[slot] = tree
    trees.sizes[tree] += 1
    clear(leaves, slot)
    return slot


@inline
def _errors_to_beat(trees: Trees, classes: int) -> tuple[float, float]:
    """The least error of a tree, and that of guessing by the classes' shares."""
    best, chance = trees.errors[0, FOR_VOTING], 0.0
    for tree in range(len(trees.roots)):
        if trees.sizes[tree]:
            best = min(best, trees.errors[tree, FOR_VOTING])
    for each in range(classes):
        chance += trees.shares[each] * (1 - trees.shares[each]) ** 2
    return best, chance


@inline
def tree_weight(error: float, best: float, chance: float) -> float:
    """By how much a tree beats chance. The best has weight 1 even if it does not."""
    if error == best:
        return 1.0
    return (chance - error) / (chance - best) if error < chance else 0.0


@inline
def _score(forest: Forest, tree: int, chance: float) -> None:
    errors, error = forest.trees.errors[tree], (1 - chance) ** 2
    errors[FOR_VOTING] += FADE * (error - errors[FOR_VOTING])
    errors[FOR_KEEPING] += (error - errors[FOR_KEEPING]) / (forest.settings.chunk / 2 + 1)


@kernel
def _replace_worst(trees: Trees, leaves: Leaves) -> int:
    """Plant a tree, in place of the worst once all are planted. Returns the slots freed."""
    worst, voting, keeping = I64(0), 0.0, 0.0
    for tree in range(len(trees.roots)):
        if not trees.sizes[tree]:
            worst = tree
            break
        if trees.errors[tree, FOR_KEEPING] >= trees.errors[worst, FOR_KEEPING]:
            worst = tree
        voting = max(voting, trees.errors[tree, FOR_VOTING])
        keeping = max(keeping, trees.errors[tree, FOR_KEEPING])
    freed, trees.sizes[worst] = trees.sizes[worst], 0
    for slot in range(len(trees.owners)):
        if trees.owners[slot] == worst:
            trees.owners[slot] = FREE
    trees.errors[worst, FOR_VOTING], trees.errors[worst, FOR_KEEPING] = voting, keeping
    trees.roots[worst] = ~_take_slot(trees, leaves, worst)
    return freed - 1
