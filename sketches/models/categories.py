"""The classes or categories that a model knows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, items
from motherlode.sketches.encoding import require
from motherlode.sketches.kernel import Array


class Categories:
    """Values numbered in order of arrival. It never changes."""

    def __init__(self, values: pa.Array | None = None) -> None:
        self.values = pa.nulls(0) if values is None else values

    @classmethod
    def stored(cls, values: pa.Array) -> "Categories":
        items.family("a class", values.type)
        require(len(values.drop_null().unique()) == len(values), "a value is repeated")
        return cls(values)

    def __len__(self) -> int:
        return len(self.values)

    def find(self, column: pa.Array) -> Array:
        """Each value's number, or -1."""
        if not len(self):
            return np.full(len(column), -1, np.int32)
        return buffers.values(pc.index_in(column, self.values).fill_null(-1))

    def extended(self, column: pa.Array, most: int) -> tuple["Categories", Array]:
        """With the column's new values, up to `most` in all; and the column's numbers in that."""
        if len(self) >= most or column.null_count == len(column):
            return self, self.find(column)
        coded = column.dictionary_encode()
        is_new = self.find(coded.dictionary) < 0
        longer = self
        if is_new.any():
            new = coded.dictionary.filter(is_new)[: most - len(self)]
            longer = Categories(pa.concat_arrays([self.values.cast(new.type), new]))
        numbers = np.append(longer.find(coded.dictionary), np.int32(-1))
        return longer, numbers[buffers.values(coded.indices.fill_null(-1))]
