"""Text formats read so that a row can be written again with only its text changed."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from motherlode.pipelines.readers.delimited import Lines
from motherlode.pipelines.readers.json_lines import JsonLines
from motherlode.pipelines.readers.spans import CR, LF, NULL, QUOTE, Spans
from motherlode.sketches.kernel import Array

EVERY_LINE, WHOLE_JSON = "every line", "whole JSON lines"
# Columns that no file has: the bytes of a record on either side of its text.
BEFORE, AFTER = "\x01before", "\x01after"


class EveryLine(Lines):
    """A blank line is a row too. `AFTER` is a line's ending."""

    def types(self) -> dict[str, pa.DataType]:
        return {**super().types(), AFTER: pa.string()}

    def spelling(self, name: str) -> str:
        return name if name == AFTER else super().spelling(name)

    def _scan(
        self, block: Array, start: int, end: int, columns: Sequence[str], found: Spans
    ) -> int:
        stops = np.flatnonzero(block[start:end] <= CR) + start
        is_lone_return = (block[stops] == CR) & ((block[stops + 1] != LF) | (stops + 1 == end))
        stops = stops[(block[stops] == LF) | is_lone_return]
        ends = stops - ((block[stops] == LF) & (block[stops - 1] == CR))
        edges = np.append(start, stops + 1)
        if edges[-1] < end:  # the last line has no ending
            ends, edges = np.append(ends, end), np.append(edges, end)
        count = len(ends)
        found.records[:count], found.faults[:count] = np.column_stack([edges[:-1], ends]), 0
        for number, name in enumerate(columns):
            span = (ends, edges[1:]) if name == AFTER else (edges[:-1], ends)
            found.starts[number, :count], found.ends[number, :count] = span
        return count


class WholeJsonLines(JsonLines):
    """The first column is the text. Where it is not a string it is null, and all is `AFTER`."""

    def types(self) -> dict[str, pa.DataType]:
        return {**super().types(), BEFORE: pa.string(), AFTER: pa.string()}

    def _scan(
        self, block: Array, start: int, end: int, columns: Sequence[str], found: Spans
    ) -> int:
        count = super()._scan(block, start, end, columns, found)
        if BEFORE in columns:
            starts, ends = found.starts[:, :count], found.ends[:, :count]
            (firsts, stops), before = found.records[:count].T, columns.index(BEFORE)
            is_text = (starts[0] != NULL) & (block[starts[0] - 1] == QUOTE)
            starts[before], ends[before] = firsts, np.where(is_text, starts[0] - 1, firsts)
            starts[before + 1], ends[before + 1] = (
                np.where(is_text, abs(ends[0]) + 1, firsts),
                stops,
            )
            starts[0, ~is_text] = NULL
        return count
