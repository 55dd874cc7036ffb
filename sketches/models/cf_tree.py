"""BIRCH's tree of clustering features, which raises its threshold to stay within its entries.

A feature is (weight, mean, squared deviation by column): sums of squares would cancel for values
far from zero. NaN in a mean is a value not yet seen, and is at no distance from anything.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.kernel import I64, Array, inline, kernel

BRANCHES = 12
_ROOT, _FEATURES, _NODES, _ENTRIES = range(4)
_SPARE = 40  # for the splits of one insertion, at most one a level
_FAR, _TRIMS = 10, 4  # standard deviations, beyond which lies under 1% of the weight; and rounds
_NO_DEVIATIONS = np.zeros((0, 0))


class Entries(NamedTuple):
    weights: Array
    means: Array  # [entry, column]
    squares: Array

    def take(self, chosen: Array | slice) -> "Entries":
        return Entries(*(array[chosen] for array in self))

    def pooled(self, groups: Array, count: int) -> "Entries":
        """The feature of each group. A group of -1 is left out."""
        shape = count, self.means.shape[1]
        sums = Entries(np.zeros(count), np.full(shape, np.nan), np.zeros(shape))
        _pool(self._frozen(), buffers.frozen(groups.astype(np.int64, copy=False)), sums)
        return sums

    @staticmethod
    def summed(parts: Sequence["Entries"]) -> "Entries":
        """Entry by entry."""
        count = len(parts[0].weights)
        joined = Entries(*map(np.concatenate, zip(*parts, strict=True)))
        return joined.pooled(np.tile(np.arange(count), len(parts)), count)

    def whole(self) -> "Entries":
        return self.pooled(np.zeros(len(self.weights), np.int64), 1)

    def scales(self) -> Array:
        """1 / each column's standard deviation, without the far values, one of which would else
        squeeze all the others together. In a constant column any difference is large."""
        scales = np.empty(self.means.shape[1])
        _write_scales(self._frozen(), scales)
        return scales

    def _frozen(self) -> "Entries":
        return Entries(*map(buffers.frozen, self))


def points(records: Array, weights: Array | None = None) -> Entries:
    return Entries(np.ones(len(records)) if weights is None else weights, records, _NO_DEVIATIONS)


class _Tree(NamedTuple):
    head: Array  # the _ROOT node, and how many _FEATURES, _NODES and _ENTRIES there are
    features: Entries  # an entry, or the sum of a node
    below: Array  # [feature]: the node that it sums up, or -1 for an entry
    members: Array  # [node, branch]: features
    sizes: Array  # [node]
    scales: Array  # [column]


class CFTree:
    def __init__(self, width: int, most: int, is_scaled: bool) -> None:
        self.most, self._is_scaled = most, is_scaled
        self.threshold = 0.0  # the squared distance within which an entry absorbs a point
        self._tree = _new_tree(np.ones(width))

    def __len__(self) -> int:
        return int(self._tree.head[_ENTRIES])

    @property
    def scales(self) -> Array:
        return self._tree.scales

    def entries(self) -> Entries:
        tree = self._tree
        return tree.features.take(np.flatnonzero(tree.below[: tree.head[_FEATURES]] < 0))

    def add(self, entries: Entries) -> None:
        done = 0
        while (done := self._insert(entries, done, self.threshold, self.most)) < len(
            entries.weights
        ):
            self._condense()

    def refill(self, entries: Entries, scales: Array, threshold: float) -> None:
        """Hold just these entries, none of them absorbed."""
        self._tree, self.threshold = _new_tree(scales), threshold
        self._insert(entries, 0, -1.0, self.most + 1)

    def scale(self, factor: float) -> None:
        weights, _, squares = self._tree.features
        weights *= factor
        squares *= factor

    def _insert(self, entries: Entries, done: int, threshold: float, most: int) -> int:
        """Insert from `done` on, until the end or until there are `most` entries."""
        while True:
            done = _insert(self._tree, entries._frozen(), done, threshold, most)
            if done == len(entries.weights) or len(self) >= most:
                return done
            tree, room = (
                self._tree,
                min(4 * len(self._tree.below), len(self._tree.below) + most) + _SPARE,
            )
            self._tree = tree._replace(
                features=Entries(*(buffers.resized(array, room) for array in tree.features)),
                **{
                    name: buffers.resized(getattr(tree, name), room)
                    for name in ("below", "members", "sizes")
                },
            )

    def _condense(self) -> None:
        """Insert the entries anew, with the usual gap between neighbours as the threshold. It is
        found afresh each time, since the columns' scales change."""
        entries, threshold = self.entries(), 0.0
        entries = entries.take(entries.weights > 1e-15 * entries.weights.max())  # the rest faded
        if self._is_scaled:
            self.scales[:] = entries.scales()
        while True:
            gaps = np.full(len(self._tree.below), np.inf)
            _gaps(self._tree, gaps)
            middle = len(self) * 6 // 10
            threshold = min(max(float(np.partition(gaps, middle)[middle]), 1.5 * threshold), 1e300)
            self._tree.head[:], self._tree.sizes[0] = (0, 0, 1, 0), 0
            self._insert(entries, 0, threshold, self.most + 1)
            if len(self) <= 0.8 * self.most:
                self.threshold = threshold
                return
            entries, threshold = self.entries(), threshold or 1e-30


def _new_tree(scales: Array) -> _Tree:
    room, width = _SPARE + 8, len(scales)
    return _Tree(
        np.array([0, 0, 1, 0]),
        Entries(np.zeros(room), np.zeros((room, width)), np.zeros((room, width))),
        np.zeros(room, np.int64),
        np.zeros((room, BRANCHES), np.int32),
        np.zeros(room, np.int64),
        scales,
    )


@inline
def _distance(left: Array, right: Array, scales: Array) -> float:
    total = 0.0
    for column in range(len(scales)):
        gap = (left[column] - right[column]) * scales[column]
        total += gap * gap if gap == gap else 0.0
    return total


@inline
def _absorb(into: Entries, at: int, source: Entries, row: int) -> None:
    weight, before = source.weights[row], into.weights[at]
    into.weights[at] = before + weight
    share = weight / (before + weight)
    for column in range(into.means.shape[1]):
        mean, value = into.means[at, column], source.means[row, column]
        if mean != mean:
            into.means[at, column] = value
        elif value == value:
            into.means[at, column] = mean + share * (value - mean)
            into.squares[at, column] += before * share * (value - mean) ** 2
        if len(source.squares):
            into.squares[at, column] += source.squares[row, column]


@inline
def _nearest(tree: _Tree, node: int, point: Array) -> tuple[int, float]:
    best, least = I64(tree.members[node, 0]), np.inf
    for branch in range(tree.sizes[node]):
        feature = I64(tree.members[node, branch])
        distance = _distance(tree.features.means[feature], point, tree.scales)
        best, least = feature if distance < least else best, min(distance, least)
    return best, least


@inline
def _blank(tree: _Tree, feature: int) -> None:
    tree.features.weights[feature] = 0
    for column in range(len(tree.scales)):
        tree.features.means[feature, column], tree.features.squares[feature, column] = np.nan, 0


@inline
def _attach(tree: _Tree, node: int, below: int) -> int:
    """A new, blank feature in a node."""
    feature = tree.head[_FEATURES]
    tree.head[_FEATURES] += 1
    tree.members[node, tree.sizes[node]], tree.below[feature] = feature, below
    tree.sizes[node] += 1
    _blank(tree, feature)
    return feature


@inline
def _new_node(tree: _Tree) -> int:
    node = tree.head[_NODES]
    tree.head[_NODES], tree.sizes[node] = node + 1, 0
    return node


@kernel
def _insert(tree: _Tree, entries: Entries, start: int, threshold: float, most: int) -> int:
    """Returns the entry at which the tree or its arrays were full. A full node is split on the way
    down, so its parent always has room."""
    for row in range(start, len(entries.weights)):
        if tree.head[_ENTRIES] >= most or tree.head[_FEATURES] + _SPARE > len(tree.below):
            return row
        if not entries.weights[row] > 0:
            continue
        node, point = tree.head[_ROOT], entries.means[row]
        if tree.sizes[node] == BRANCHES:
            node, old = _new_node(tree), node
            tree.head[_ROOT] = node
            _split(tree, node, _attach(tree, node, old))
        while True:
            feature, distance = _nearest(tree, node, point)
            below = tree.below[feature] if tree.sizes[node] else -1
            if below >= 0 and tree.sizes[below] == BRANCHES:
                _split(tree, node, feature)
                feature, distance = _nearest(tree, node, point)
                below = tree.below[feature]
                if tree.sizes[below] == BRANCHES:  # a tie led to another full node
                    feature = tree.head[_FEATURES] - 1
                    below = tree.below[feature]
            if below < 0 and (distance > threshold or not tree.sizes[node]):
                feature = _attach(tree, node, -1)
                tree.head[_ENTRIES] += 1
            _absorb(tree.features, feature, entries, row)
            if below < 0:
                break
            node = below
    return len(entries.weights)


@kernel
def _split(tree: _Tree, parent: int, feature: int) -> None:
    """Share the members of a feature's node between it and a new one, around the farthest two.
    Each gets at least a quarter, so the tree stays shallow."""
    node, means = tree.below[feature], tree.features.means
    first = second = I64(tree.members[node, 0])
    widest = -1.0
    for one in tree.members[node]:
        for other in tree.members[node]:
            distance = _distance(means[one], means[other], tree.scales) if one < other else -1.0
            if distance > widest:
                first, second, widest = I64(one), I64(other), distance
    sibling = _new_node(tree)
    while tree.sizes[node] > BRANCHES // 4:
        chosen, pull = 0, -np.inf
        for branch in range(tree.sizes[node]):
            mean = means[tree.members[node, branch]]
            lead = _distance(mean, means[first], tree.scales) - _distance(
                mean, means[second], tree.scales
            )
            if lead > pull:
                chosen, pull = branch, lead
        if pull <= 0 and tree.sizes[sibling] >= BRANCHES // 4:
            break
        tree.members[sibling, tree.sizes[sibling]] = tree.members[node, chosen]
        tree.sizes[sibling] += 1
        tree.sizes[node] -= 1
        tree.members[node, chosen] = tree.members[node, tree.sizes[node]]
    _blank(tree, feature)
    for sum_ in (feature, _attach(tree, parent, sibling)):
        for member in tree.members[tree.below[sum_], : tree.sizes[tree.below[sum_]]]:
            if tree.features.weights[member] > 0:
                _absorb(tree.features, sum_, tree.features, member)


@kernel
def _gaps(tree: _Tree, gaps: Array) -> None:
    """Write each entry's squared distance to the nearest in its leaf."""
    means = tree.features.means
    for node in range(tree.head[_NODES]):
        if tree.below[tree.members[node, 0]] < 0:
            for branch in range(tree.sizes[node]):
                one = tree.members[node, branch]
                for other in tree.members[node, :branch]:
                    distance = _distance(means[one], means[other], tree.scales)
                    gaps[one], gaps[other] = min(gaps[one], distance), min(gaps[other], distance)


@kernel
def _pool(entries: Entries, groups: Array, sums: Entries) -> None:
    for row in range(len(groups)):
        if groups[row] >= 0 and entries.weights[row] > 0:
            _absorb(sums, groups[row], entries, row)


@kernel
def _write_scales(entries: Entries, scales: Array) -> None:
    for column in range(len(scales)):
        centre, deviation = 0.0, np.inf
        for _ in range(_TRIMS):
            weight, mean, squares, is_trimmed = 0.0, 0.0, 0.0, False
            for row in range(len(entries.weights)):
                value, own = entries.means[row, column], entries.weights[row]
                if own > 0 and abs(value - centre) <= _FAR * deviation:
                    step = (value - mean) * (own / (weight + own))
                    squares += entries.squares[row, column] + weight * step * (value - mean)
                    weight, mean = weight + own, mean + step
            if squares <= 0 and deviation < np.inf:
                break
            centre, deviation = mean, math.sqrt(squares / max(weight, 1e-300))
            for row in range(len(entries.weights)):
                is_trimmed |= abs(entries.means[row, column] - centre) > _FAR * deviation
            if not is_trimmed:
                break
        scales[column] = 1 / max(deviation, 1e-13 * abs(centre), 1e-30)
