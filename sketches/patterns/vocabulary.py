"""The labels that patterns are made of, numbered 0, 1, 2, ... in order of arrival."""

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, hashing, items
from motherlode.sketches.index import Index
from motherlode.sketches.kernel import Array
from motherlode.sketches.store import ValueStore


class Vocabulary:
    def __init__(self, name: str, seed: int) -> None:
        self.name, self.seed = name, seed  # the name is for messages
        self._index, self._values = Index(), ValueStore()

    def __len__(self) -> int:
        return self._index.size

    def check(self, kind: pa.DataType) -> None:
        """Refuse labels that could never equal those seen so far."""
        known = items.family(self.name, self._values.types[0] if len(self) else pa.null())
        items.agree(self.name, known, items.family(self.name, kind))

    def number(self, labels: pa.Array) -> Array:
        """Each label's number. None may be null."""
        self.check(labels.type)
        labels, known = items.takeable(labels), len(self)
        if not known:
            self._values.types = self._values.types * (labels.type == pa.null())
        numbers = buffers.scratch(len(labels), np.int32)
        for rows, prints in hashing.fingerprint_blocks([labels], self.seed):
            self._index.number(prints, numbers[rows])
        if len(labels) or not known:
            self._values.append([labels], self._index.first_rows(numbers, known))
        return numbers

    def values(self) -> pa.Array:
        return self._values.columns()[0] if self._values.types else pa.nulls(0)

    def only(self, numbers: Array) -> "Vocabulary":
        fewer = Vocabulary(self.name, self.seed)
        fewer.number(self.values().take(numbers))
        return fewer
