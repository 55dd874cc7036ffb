"""The latest rows of a live run, which are all that its report can hold."""

from collections import deque

import numpy as np
import pyarrow as pa

from motherlode.pipelines.reports.result import groups
from motherlode.sketches.ordered import joined_rows
from motherlode.sketches.windows.windowed import EDGES
from motherlode.transforms.live.answer import REVISION

MOST_ROWS, MOST_BYTES = 200_000, 1 << 25


class LatestRows:
    def __init__(self) -> None:
        self._parts = deque[pa.Table]()
        self._rows = self._bytes = self.seen = 0

    @property
    def is_whole(self) -> bool:
        return self._rows == self.seen

    def add(self, rows: pa.Table) -> None:
        self.seen += len(rows)
        if fitting := min(len(rows), MOST_ROWS, MOST_BYTES * len(rows) // max(rows.nbytes, 1)):
            kept = rows.take(np.arange(len(rows) - fitting, len(rows)))  # a slice would hold all
            self._parts.append(kept)
            self._rows, self._bytes = self._rows + fitting, self._bytes + _weight(kept)
        while len(self._parts) > 1 and (self._rows > MOST_ROWS or self._bytes > MOST_BYTES):
            oldest = self._parts.popleft()
            self._rows, self._bytes = self._rows - len(oldest), self._bytes - _weight(oldest)

    def rows(self) -> pa.Table:
        """Of a window, only its highest revision."""
        rows = joined_rows(self._parts)
        if rows.column_names[:3] != [*EDGES, REVISION]:
            return rows
        windows, revisions = groups(rows, EDGES[:1]), rows[REVISION].to_numpy()
        highest = np.zeros(len(rows), np.int64)
        np.maximum.at(highest, windows, revisions)
        is_filled = np.any([column.is_valid() for column in rows.columns[3:]], axis=0)
        latest = rows.filter((revisions == highest[windows]) & is_filled)
        return latest.drop_columns(REVISION).sort_by(EDGES[0])


def _weight(rows: pa.Table) -> int:
    """A small table takes more memory than its cells."""
    return rows.nbytes + 512 * rows.num_columns
