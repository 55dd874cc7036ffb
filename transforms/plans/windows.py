"""The rows of windows, made on the workers that hold their panes."""

from collections import Counter
from typing import NamedTuple

import pyarrow as pa

from motherlode.sketches.ordered import joined_rows
from motherlode.sketches.windows.windowed import EDGES, Windowed
from motherlode.transforms.dataflow import Flow


class WindowRows(NamedTuple):
    rows: pa.Table
    records: int
    omissions: Counter[str]

    @classmethod
    def of(cls, summary: Windowed) -> "WindowRows":
        return cls(summary.result(), summary.records, summary.omissions)


def window_rows(parts: Flow[Windowed]) -> WindowRows:
    """From a fold's summaries, which share no window."""
    found = list(parts.map(lambda part: [WindowRows.of(part)]).collect())
    rows = joined_rows(part.rows for part in found)
    return WindowRows(
        rows.sort_by(EDGES[0]) if found[1:] else rows,
        sum(part.records for part in found),
        sum((part.omissions for part in found), Counter()),
    )
