"""What a scanner of text finds: where each record and each wanted cell lies in a block."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import (
    U64,
    Array,
    copy_32_bytes,
    count_ones,
    inline,
    kernel,
    match_64_bytes,
)
from motherlode.sketches.scanning import (  # noqa: F401 - the readers' scanners take them from here
    BACKSLASH,
    CR,
    LF,
    PADDING,
    QUOTE,
    SPACE,
    TAB,
    byte_at,
    find,
    find_either,
    holds,
    is_line_end,
    marks,
    padded,
    skip_blanks,
)

NULL = -1  # the start of a cell that is missing
OTHER_HEADER = -9  # a fault that no later record can be read past


class Spans(NamedTuple):
    starts: Array  # [column, row]
    ends: Array  # negative if the cell holds escapes
    records: Array  # [row]: where it starts and ends
    faults: Array  # by row: zero, or a code that the scanner's format explains


def new_spans(columns: int, rows: int) -> Spans:
    starts, ends = (
        buffers.scratch(columns * rows, np.int32).reshape(columns, rows) for _ in range(2)
    )
    records = buffers.scratch(2 * rows, np.int32).reshape(rows, 2)
    return Spans(starts, ends, records, buffers.scratch(rows, np.int32))


class Cells(NamedTuple):
    """One column's share of a block."""

    block: Array
    starts: Array
    ends: Array

    def only(self, rows: Any) -> "Cells":
        return Cells(self.block, self.starts[rows], self.ends[rows])


def text_array(
    parts: Sequence[Cells], unescape: Callable[[Array, Array], None] | None = None
) -> pa.Array:
    """The cells copied into one array. `unescape(offsets, bytes)` may then shorten them in place."""
    bounds = [0, *itertools.accumulate(len(part.starts) for part in parts)]
    offsets, size, nulls = buffers.scratch(bounds[-1] + 1, np.int32), 0, 0
    for part, row in zip(parts, bounds, strict=False):
        size, nulls = _measure(part.starts, part.ends, offsets[row:], size, nulls)
    if size >= 2**31 - 32:
        raise InputError(f"{bounds[-1]:,} values in a row hold more than 2 GB of text")
    data, validity = buffers.scratch(size + 32, np.uint8), None
    for part, row in zip(parts, bounds, strict=False):
        _copy(part.block, part.starts, offsets[row:], data)
    if unescape:
        unescape(offsets, data)
    if nulls:
        is_valid = np.concatenate([part.starts != NULL for part in parts])
        validity = pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    stored = [validity, pa.py_buffer(offsets), pa.py_buffer(data[: offsets[-1]])]
    return pa.Array.from_buffers(pa.string(), bounds[-1], stored, nulls)


@kernel
def _measure(starts: Array, ends: Array, offsets: Array, size: int, nulls: int) -> tuple[int, int]:
    for row in range(len(starts)):
        offsets[row] = size
        size += 0 if starts[row] == NULL else abs(ends[row]) - starts[row]
        nulls += starts[row] == NULL
    offsets[len(starts)] = size
    return size, nulls


@kernel
def _copy(block: Array, starts: Array, offsets: Array, data: Array) -> None:
    for row in range(len(starts)):
        to, start, end = offsets[row], max(starts[row], 0), offsets[U64(row + 1)]
        while True:  # a cell may overrun, since the next overwrites that
            copy_32_bytes(data, to, block, start)
            to, start = to + 32, start + 32
            if to >= end:
                break


@inline
def note_record(found: Spans, row: int, start: int, end: int, fault: int) -> None:
    found.records[U64(row), 0], found.records[U64(row), 1] = start, end
    found.faults[U64(row)] = fault


@kernel
def count_lines(block: Array, start: int, end: int) -> int:
    """How many line ends lie from `start` to `end`: LF, CRLF or CR."""
    lines = 0
    for position in range(start, end, 64):
        feeds = match_64_bytes(block, position, LF)
        returns = match_64_bytes(block, position, CR) & ~match_64_bytes(block, position + 1, LF)
        inside = ~U64(0) >> U64(max(0, position + 64 - end))
        lines += count_ones((feeds | returns) & inside)
    return lines


@kernel
def after_last_line(block: Array, end: int) -> int:
    """Where the last whole line ends, or 0. A CR at the very end may be half a CRLF."""
    for position in range(end - 1, -1, -1):
        if block[position] == LF or (block[position] == CR and position < end - 1):
            return position + 1
    return 0
