"""An answer that is kept up to date while records arrive."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.kernel import Array

REVISION = "revision"
FUTURE = "the record is dated in the future, over a day past the rest of the stream"


class Refused(NamedTuple):
    rows: Array
    reason: str


class Moment(NamedTuple):
    """Where a stream stands between two reads."""

    behind: Collection[str] = ()  # the sources that have records still unread
    quiet: float = 0.0  # seconds since the last record
    is_last: bool = False


class LiveAnswer:
    """The whole answer so far, given anew as it changes. Subclasses give rows that add up."""

    adds_rows = False

    def __init__(self, summary: Any) -> None:
        self.summary, self._revision = summary, 0
        self._has_changed = True

    def take(
        self, batch: pa.RecordBatch, source: str, behind: Collection[str]
    ) -> Sequence[Refused]:
        """Take in a source's next records, but for those that it returns."""
        self.summary.update(batch)
        self._has_changed |= bool(len(batch))
        return ()

    def take_summary(self, partial: Any, newest: Any, source: str, behind: Collection[str]) -> Any:
        """Take in records that a worker has summarised, but for a summary of those that it returns."""
        self.summary.merge(partial)
        self._has_changed = True

    def due(self, moment: Moment) -> pa.Table | None:
        """The rows to write now, if any. They then count as written."""
        if not self._has_changed:
            return None
        rows, self._has_changed = self.summary.result(), False
        self._revision += 1
        return rows

    @property
    def revision(self) -> int:
        """That of the rows last given."""
        return self._revision - 1

    def remarks(self) -> list[str]:
        """What the user should hear of, once."""
        return []

    def to_state(self) -> dict[str, Any]:
        """All but the summary."""
        return {"revision": self._revision}

    def restore(self, state: dict[str, Any]) -> None:
        self._revision = int(state["revision"])


def with_revision(rows: pa.Table, revision: int) -> pa.Table:
    """A whole answer, told from those before it."""
    named = rows.rename_columns(items.result_names(rows.column_names, [REVISION]))
    return named.add_column(0, REVISION, pa.repeat(revision, len(rows)))


def without(batch: pa.RecordBatch, refused: Sequence[Refused]) -> pa.RecordBatch:
    if not any(len(each.rows) for each in refused):
        return batch
    is_kept = np.ones(len(batch), np.bool_)
    is_kept[np.concatenate([each.rows for each in refused])] = False
    return batch.filter(is_kept)
