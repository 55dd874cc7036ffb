"""The keys of a summary that answers per key. A key's number is its `group`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.sketches import hashing, items
from motherlode.sketches.index import Index
from motherlode.sketches.kernel import U64, Array, kernel, prefetch
from motherlode.sketches.store import ValueStore

WINDOW = "__window__"  # a first key of this name is the window, within which keys are ranked
_WORTH_NUMBERING = 4096  # rows


class Keys:
    def __init__(self, seed: int) -> None:
        self.values = ValueStore()
        self._index, self._seed = Index(), seed

    def __len__(self) -> int:
        return self._index.size

    def number(self, columns: Sequence[pa.Array]) -> Array:
        """Each row's group; new keys get the next numbers. A null is a key like any other."""
        groups, known = np.empty(len(columns[0]), np.int32), len(self)
        for rows, prints in hashing.fingerprint_blocks(columns, self._seed):
            self._index.number(prints, groups[rows])
        self.values.append(columns, self._index.first_rows(groups, known))
        return groups

    def find(self, columns: Sequence[pa.Array]) -> Array:
        """Each row's group, or -1."""
        return self._index.find(hashing.fingerprints(columns, self._seed))

    def checks(self) -> Array:
        """A well-mixed word for each key, the same in every summary with this seed."""
        return self._index.table.prints[: len(self), 1]


def distinct(column: pa.Array) -> tuple[pa.Array, Callable[[Any], Any]]:
    """For work that is done value by value: a takeable column's values in order of arrival, null
    among them; and what spreads an array of results over its rows. Few rows stay as they are."""
    if len(column) < _WORTH_NUMBERING:
        return items.copies([column], np.arange(len(column)))[0], lambda results: results
    keys = Keys(0)
    places = keys.number([column])
    return keys.values.columns()[0], lambda results: results.take(places)


def count_rows(counts: Array, groups: Array | None, rows: int) -> None:
    """Add to each group's count its share of so many rows."""
    if groups is None:
        counts[0] += rows
    else:
        _count_groups(groups, counts)


@kernel
def _count_groups(groups: Array, counts: Array) -> None:
    for row in range(len(groups)):
        prefetch(counts, groups[min(row + 32, len(groups) - 1)])
        counts[U64(groups[row])] += 1
