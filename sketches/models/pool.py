"""The arrays behind a forest: growing them, storing them, and reading rules out of them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.encoding import checked, fill, require
from motherlode.sketches.kernel import Array
from motherlode.sketches.models import forest
from motherlode.sketches.models.forest import FREE, LEFT, MISSING, RIGHT, Forest, Settings, Trees
from motherlode.sketches.models.leaves import COUNT, HIGH, LOW, SQUARES, Columns, Leaves, Scratch

_BY_SLOT = ("tested", "cuts", "children")


class Test(NamedTuple):
    column: int
    cut: float
    passes: bool


class Pool:
    def __init__(self, trees: int, width: int) -> None:
        whole = np.int64
        self.trees = Trees(
            learnt=np.zeros(2, whole),
            shares=np.zeros(1),
            roots=np.full(trees, ~0, whole),
            sizes=(np.arange(trees) == 0).astype(whole),
            errors=np.zeros((trees, 2)),
            owners=np.zeros(1, whole),
            tested=np.zeros(1, whole),
            cuts=np.zeros(1),
            children=np.zeros((1, 3), whole),
        )
        shapes = (1, 1), (1, 1), (1, 3), (1, 1, 5, width), (1, 1, 0)
        self.leaves = Leaves(*map(np.zeros, shapes))
        self.overall = np.zeros((5, width))
        self._categories = np.zeros(width, whole)  # by column; 0 for a numeric one

    @property
    def classes(self) -> int:
        return len(self.trees.shares)

    def fit(self, classes: int, categories: Sequence[int]) -> None:
        """Make room for so many classes, and so many categories in each column."""
        leaves = self.leaves
        if (more := classes - self.classes) > 0:
            self.trees = self.trees._replace(shares=buffers.resized(self.trees.shares, classes))
            by_class = ("totals", "seen", "moments", "cells")
            leaves = leaves._replace(**{n: _widened(getattr(leaves, n), more) for n in by_class})
        if (added := np.array(categories, np.int64) - self._categories).any():
            ends = np.repeat(np.cumsum(self._categories), added)
            cells = np.ascontiguousarray(np.insert(leaves.cells, ends, 0, axis=2))
            leaves, self._categories = leaves._replace(cells=cells), self._categories + added
        self.leaves = leaves

    def run(self, settings: Settings, records: Array, labels: Array) -> Array:
        """Each record's chances by class, from before it is learnt. A label of -1 teaches nothing."""
        width, classes, counts = records.shape[1], self.classes, self._categories
        starts = np.where(counts > 0, np.cumsum(counts) - counts, -1)
        columns = Columns(self.overall, starts, np.flatnonzero(counts))
        scratch = Scratch(
            np.zeros(width),
            np.ones(4 * math.ceil(width / 4)),
            np.zeros(width, np.bool_),
            *np.zeros((3, classes)),
        )
        votes, row = np.empty((len(records), classes)), 0
        while True:
            whole = Forest(self.trees, self.leaves, columns, scratch, settings)
            row = forest.run(whole, records, buffers.frozen(labels), votes, row)
            if row == len(records):
                return votes
            self._resize(len(self.trees.owners) * 3 // 2 + len(self.trees.roots) + 1)

    def _resize(self, slots: int) -> None:
        grown = {name: buffers.resized(getattr(self.trees, name), slots) for name in _BY_SLOT}
        owners = np.r_[self.trees.owners, np.full(slots - len(self.trees.owners), FREE)]
        self.trees = self.trees._replace(owners=owners, **grown)
        self.leaves = Leaves(*(buffers.resized(array, slots) for array in self.leaves))

    def weights(self) -> Array:
        """Each tree's share of the vote."""
        errors, shares = self.trees.errors[:, forest.FOR_VOTING], self.trees.shares
        errors = errors[: np.count_nonzero(self.trees.sizes)]
        return vote_shares(errors, float((shares * (1 - shares) ** 2).sum()))

    def paths(self, tree: int) -> Iterator[tuple[int, list[Test]]]:
        """Each leaf of a tree, with the tests that lead to it."""
        waiting: list[tuple[int, list[Test]]] = [(int(self.trees.roots[tree]), [])]
        while waiting:
            node, path = waiting.pop()
            if node < 0:
                yield ~node, path
                continue
            column, cut = int(self.trees.tested[node]), float(self.trees.cuts[node])
            for side in (RIGHT, LEFT):
                test = Test(column, cut, side == LEFT)
                waiting.append((int(self.trees.children[node, side]), [*path, test]))

    def deviations(self) -> Array:
        return np.sqrt(self.overall[SQUARES] / np.maximum(self.overall[COUNT], 1))

    def state(self) -> dict[str, Any]:
        """Only slots in use are stored, and of those only the classes that they have seen."""
        trees, leaves = self.trees, self.leaves
        used = np.flatnonzero(trees.owners != FREE)
        is_seen = leaves.seen[used] > 0
        arrays = {
            **{name: getattr(trees, name) for name in ("learnt", "shares", "roots", "errors")},
            "owners": trees.owners[: used[-1] + 1],
            **{name: getattr(trees, name)[used] for name in _BY_SLOT},
            **{name: getattr(leaves, name)[used] for name in ("totals", "seen", "tallies")},
            **{name: getattr(leaves, name)[used][is_seen] for name in ("moments", "cells")},
            "overall": self.overall,
        }
        return {name: array.ravel() for name, array in arrays.items()}

    def restore(self, state: dict[str, Any], is_numeric: Array) -> None:
        """Fill a new pool that `fit` has sized."""
        slots, count = len(state["owners"]), len(self.trees.roots)
        used = np.flatnonzero(checked(state["owners"], np.int64, slots, FREE, count - 1) != FREE)
        require(
            len(used) and slots * self.leaves.moments[0].size < 1 << 31, "a bad number of leaves"
        )
        self._resize(slots)
        trees, leaves = self.trees, self.leaves
        trees.owners[:], trees.sizes[:] = (
            state["owners"],
            np.bincount(state["owners"][used], None, count),
        )
        for name in ("learnt", "shares", "errors"):
            fill(getattr(trees, name), state[name])
        fill(trees.roots, state["roots"], low=-slots)
        fill(self.overall, state["overall"], low=-1e300)
        for name, low in zip(_BY_SLOT, (0, -1e300, -slots), strict=True):
            fill(getattr(trees, name), state[name], used, low)
        for name in ("totals", "seen", "tallies"):
            fill(getattr(leaves, name), state[name], used)
        fill(leaves.moments, state["moments"], leaves.seen > 0, -1e300)
        fill(leaves.cells, state["cells"], leaves.seen > 0)
        require(trees.learnt[forest.CLASSES] <= self.classes, "a class is unknown")
        require((trees.tested < len(is_numeric)).all(), "a column is unknown")
        for moments in (leaves.moments, self.overall):
            codes = moments[..., [LOW, HIGH], :][..., ~is_numeric]
            require(
                ((codes >= 0) & (codes <= (self._categories - 1).clip(0)[~is_numeric])).all(),
                "a category is unknown",
            )
            require((moments[..., [COUNT, SQUARES], :] >= 0).all(), "a count is negative")
        self._check_shape()

    def _check_shape(self) -> None:
        trees = self.trees
        require(trees.sizes[: np.count_nonzero(trees.sizes)].all(), "a tree is missing")
        for tree in np.flatnonzero(trees.sizes):
            waiting, met = [int(trees.roots[tree])], set()
            while waiting:
                node = waiting.pop()
                require(node not in met and trees.owners[max(node, ~node)] == tree, "not a tree")
                met.add(node)
                if node >= 0:
                    sides = trees.children[node, :MISSING].tolist()
                    require(trees.children[node, MISSING] in sides, "not a tree")
                    waiting += sides


def vote_shares(errors: Array, chance: float) -> Array:
    """Weights that add up to 1, for trees with these mean squared errors."""
    weights = np.array([forest.tree_weight.py_func(each, errors.min(), chance) for each in errors])
    return weights / weights.sum()


def _widened(array: Array, classes: int) -> Array:
    return np.concatenate([array, np.zeros((len(array), classes, *array.shape[2:]))], axis=1)
