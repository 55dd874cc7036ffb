"""The members and subsets of frequent itemsets."""

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.kernel import Array, kernel
from motherlode.sketches.patterns.lattice import Lattice, indexed


class Subsets:
    """Itemsets go by their entries in the lattice. One that is not there is `NONE`."""

    def __init__(self, lattice: Lattice) -> None:
        self._lattice, self._prints = lattice, lattice.prints(are_sets=True)
        self._index = indexed(self._prints)

    def members(self, itemsets: Array) -> tuple[Array, Array]:
        """For each item of each itemset: the itemset's position, and the item."""
        offsets, prefixes = self._lattice.paths(itemsets)
        return np.arange(len(itemsets)).repeat(np.diff(offsets)), self._lattice.labels[prefixes]

    def without(self, itemsets: Array, parts: Array) -> Array:
        return self._index.find(self._prints[itemsets] - self._prints[parts])


def spelled(
    lattice: Lattice, patterns: Array, values: pa.Array, are_sets: bool = True
) -> tuple[pa.Array, Array]:
    """Each pattern as a list of values, sorted if it is a set, and its place in the order of those lists."""
    offsets, prefixes = lattice.paths(patterns)
    order = items.ascending([values]) if len(values) else np.zeros(0, np.int64)
    ranks = np.argsort(order).astype(np.int32)[lattice.labels[prefixes]]
    if are_sets:
        _sort_each(offsets, ranks)
    lists = pa.ListArray.from_arrays(offsets.astype(np.int32), values.take(order).take(ranks))
    return lists, _list_ranks(offsets, ranks)


def _list_ranks(offsets: Array, numbers: Array) -> Array:
    """Each list's place among these lists of numbers, the shorter ones first."""
    stored = [None, pa.py_buffer(4 * offsets), pa.py_buffer(numbers.astype(">u4"))]
    keys = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, stored)
    places = np.empty(len(keys), np.int64)
    places[items.ascending([np.diff(offsets), keys])] = np.arange(len(keys))
    return places


@kernel
def _sort_each(offsets: Array, numbers: Array) -> None:
    for row in range(len(offsets) - 1):
        for end in range(offsets[row] + 1, offsets[row + 1]):
            number, place = numbers[end], end
            while place > offsets[row] and numbers[place - 1] > number:
                numbers[place], place = numbers[place - 1], place - 1
            numbers[place] = number
