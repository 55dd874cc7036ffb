"""JSON Lines in which a field that is a list comes as one, of the texts of its values."""

import json
import re
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.pipelines.readers import spans
from motherlode.pipelines.readers.layout import Decoded, Hints
from motherlode.pipelines.readers.spans import BACKSLASH, NULL, QUOTE, SPACE
from motherlode.pipelines.readers.text.json_lines import JsonLines
from motherlode.pipelines.readers.text.layout import head_text
from motherlode.pipelines.readers.text.stream import TextStream
from motherlode.sketches import buffers
from motherlode.sketches.json_tokens import string_end, unescape
from motherlode.sketches.kernel import Array, inline, kernel

LISTED_JSON = "JSON lines with lists"
_LIST, _END_LIST, _OBJECT, _END_OBJECT, _COMMA, _N = b"[]{},n"


class ListedJsonLines(JsonLines):
    """A field is a list if it is one in any of the first lines. Elsewhere it may be a lone value."""

    def __init__(self, stream: TextStream, hints: Hints) -> None:
        super().__init__(stream, hints)
        text = head_text(stream, 1 << 20)[0]
        keys = {
            name: json.dumps(name.rpartition(".")[2], ensure_ascii=False) for name in self.columns
        }
        self._lists = {
            name for name, key in keys.items() if re.search(rf"{re.escape(key)}\s*:\s*\[", text)
        }

    def types(self) -> dict[str, pa.DataType]:
        return super().types() | dict.fromkeys(self._lists, pa.list_(pa.string()))

    def _decode(self, *arguments: Any) -> Decoded:
        decoded = super()._decode(*arguments)
        names = decoded.batch.schema.names
        columns = [
            json_lists(column)[0] if name in self._lists else column
            for name, column in zip(names, decoded.batch.columns, strict=True)
        ]
        return decoded._replace(batch=pa.record_batch(columns, names))


def json_lists(cells: pa.Array) -> tuple[pa.Array, Array]:
    """Each cell's values, and the cells that are no whole list. Such a cell is its own one value."""
    bounds, text = buffers.offsets_and_bytes(cells)
    block, lists = spans.padded(text), np.zeros(len(cells) + 1, np.int32)
    starts, ends = np.empty((2, len(text) // 2 + len(cells)), np.int32)
    is_lone = np.zeros(len(cells), np.bool_)
    count = _find_values(block, bounds, lists, starts, ends, is_lone)
    values = spans.text_array(
        [spans.Cells(block, starts[:count], ends[:count])],
        lambda offsets, data: unescape(offsets, data, ends[:count]),
    )
    mask = cells.is_null() if cells.null_count else None
    is_lone &= np.diff(bounds) > 0
    return pa.ListArray.from_arrays(lists, values, mask=mask), np.flatnonzero(is_lone)


@inline
def _value_end(block: Array, position: int, end: int) -> int:
    """The next comma or closing bracket outside strings and inner values, or else `end`."""
    depth, is_quoted = 0, False
    while position < end:
        byte = block[position]
        if is_quoted:
            position, is_quoted = position + (byte == BACKSLASH), byte != QUOTE
        elif byte == _COMMA or byte == _END_LIST or byte == _END_OBJECT:
            if not depth:
                return position
            depth -= byte != _COMMA
        else:
            depth, is_quoted = depth + (byte == _LIST or byte == _OBJECT), byte == QUOTE
        position += 1
    return end


@inline
def _note_values(block: Array, start: int, end: int, starts: Array, ends: Array, count: int) -> int:
    """Of a list from after its opening bracket. Returns the new count, or -1 if it is not whole."""
    while True:
        stop = _value_end(block, start, end)
        if stop == end or (block[stop] != _COMMA and stop != end - 1):
            return -1
        first, last = spans.skip_blanks(block, start), stop
        while first < last and block[last - 1] == SPACE:
            last -= 1
        if block[first] == QUOTE:
            if string_end(block, first + 1)[0] != last - 1:
                return -1
            starts[count], ends[count], count = first + 1, 1 - last, count + 1
        elif first < last:
            is_null = block[first] == _N and last - first == 4
            starts[count], ends[count], count = NULL if is_null else first, last, count + 1
        if stop == end - 1:
            return count if block[stop] == _END_LIST else -1
        start = stop + 1


@kernel
def _find_values(
    block: Array, bounds: Array, lists: Array, starts: Array, ends: Array, is_lone: Array
) -> int:
    for row in range(len(is_lone)):
        start, end, count = bounds[row], bounds[row + 1], -1
        while start < end and block[end - 1] == SPACE:
            end -= 1
        if start < end and block[start] == _LIST:
            count = _note_values(block, start + 1, end, starts, ends, lists[row])
        if count < 0:
            is_lone[row], count = True, lists[row] + (start < end)
            starts[lists[row]], ends[lists[row]] = start, end
        lists[row + 1] = count
    return lists[len(is_lone)]
