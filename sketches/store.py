"""The values behind fingerprints, kept as Arrow columns."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.kernel import Array


class ValueStore:
    """Rows of item values, numbered in order of arrival. It holds copies, never a caller's buffer."""

    def __init__(self) -> None:
        self.size = 0
        self.types: list[pa.DataType] = []
        self._chunks: list[list[pa.Array]] = []

    def append(self, columns: Sequence[pa.Array], rows: Array) -> None:
        """Copy some rows of takeable columns."""
        kinds = [items.kept_type(column.type) for column in columns]
        self.types = list(map(items.wider_type, self.types or kinds, kinds))
        if not len(rows):
            return
        self._chunks.append(items.copies(columns, rows))
        self.size += len(rows)
        # Joining like-sized chunks keeps their number logarithmic.
        while len(self._chunks) > 1 and len(self._chunks[-2][0]) <= min(
            2 * len(self._chunks[-1][0]), 4096
        ):
            self._chunks[-2:] = [self._joined(self._chunks[-2:])]

    def columns(self) -> list[pa.Array]:
        chunks = self._chunks = [self._joined(self._chunks)] if self._chunks else []
        return chunks[0] if chunks else [pa.array([], kind) for kind in self.types]

    def take(self, rows: Array) -> list[pa.Array]:
        return [column.take(rows) for column in self.columns()]

    def keep(self, rows: Array) -> None:
        """Keep only these rows, numbered in this order."""
        self._chunks, self.size = [self.take(np.asarray(rows))] if len(rows) else [], len(rows)

    def _joined(self, chunks: list[list[pa.Array]]) -> list[pa.Array]:
        parts = [
            [items.as_type(chunk[n], kind) for chunk in chunks] for n, kind in enumerate(self.types)
        ]
        return [part[0] if len(part) == 1 else pa.concat_arrays(part) for part in parts]
