"""Text formats read so that a row can be written again with only its text changed."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.readers.spans import CR, LF, NULL, QUOTE, Spans, new_spans, padded
from motherlode.pipelines.readers.text.delimited import Lines
from motherlode.pipelines.readers.text.json_lines import JsonLines, find_fields
from motherlode.sketches import buffers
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


def with_key_renamed(objects: pa.Array, key: str, new_key: str) -> pa.Array:
    """JSON objects with one top-level key renamed. The new key ends in the old."""
    if not pc.any(pc.match_substring(objects, f'"{key}"')).as_py():
        return objects
    offsets, data = buffers.offsets_and_bytes(objects)
    data, offsets = data[offsets[0] : offsets[-1]], offsets - offsets[0]
    block, found = padded(np.insert(data, offsets[1:], LF)), new_spans(1, len(objects) + 1)
    count = find_fields(block, 0, len(data) + len(objects), [key], found)
    rows = np.flatnonzero(found.ends[0, :count])
    values = (
        np.where(found.starts[0, rows] == NULL, found.ends[0, rows], found.starts[0, rows]) - rows
    )
    spelled = np.frombuffer(f'"{key}"'.encode(), np.uint8)
    keys = np.flatnonzero(data[: len(data) - len(spelled) + 1] == QUOTE)
    for place, byte in enumerate(spelled):
        keys = keys[data[keys + place] == byte]
    places = keys[np.searchsorted(keys + len(spelled), values) - 1] + 1  # the last before the value
    prefix = np.frombuffer(new_key.removesuffix(key).encode(), np.uint8)
    data = np.insert(data, np.repeat(places, len(prefix)), np.tile(prefix, len(places)))
    offsets = offsets + len(prefix) * np.searchsorted(places, offsets)
    return pa.Array.from_buffers(
        objects.type, len(objects), [None, *map(pa.py_buffer, (offsets, data))]
    )
