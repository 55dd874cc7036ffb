"""What a scanner of text finds: where each record and each wanted cell lies in a block.

A block is followed by `PADDING` line feeds, so scanners look 64 bytes ahead and always find an end.
"""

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
    trailing_zeros,
)

PADDING = 128
LF, CR, TAB, SPACE, QUOTE, BACKSLASH = b'\n\r\t "\\'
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


def padded(*pieces: Array | bytes) -> Array:
    """The pieces joined, as a block."""
    parts = [np.frombuffer(piece, np.uint8) for piece in (*pieces, b"\n" * PADDING)]
    return np.concatenate(parts, out=buffers.scratch(sum(map(len, parts)), np.uint8))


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


@inline
def byte_at(block: Array, position: int) -> int:
    return block[U64(position)]


@inline
def marks(block: Array, position: int, first: int, second: int) -> U64:
    """A bit for each of the next 64 bytes that is one of these two, or ends a line."""
    found = match_64_bytes(block, position, first) | match_64_bytes(block, position, second)
    return found | match_64_bytes(block, position, LF) | match_64_bytes(block, position, CR)


@inline
def find_either(block: Array, position: int, first: int, second: int) -> int:
    """The next of two bytes, or else the end of the line."""
    while True:
        found = marks(block, position, first, second)
        if found:
            return position + trailing_zeros(found)
        position += 64


@inline
def find(block: Array, position: int, byte: int) -> int:
    """The next such byte, or else the end of the line."""
    return find_either(block, position, byte, byte)


@inline
def is_line_end(byte: int) -> bool:
    return (byte == LF) | (byte == CR)


@inline
def skip_blanks(block: Array, position: int) -> int:
    while byte_at(block, position) == SPACE or byte_at(block, position) == TAB:
        position += 1
    return position


@inline
def holds(block: Array, start: int, end: int, text: Array) -> bool:
    """Whether the bytes from `start` to `end` are this text."""
    if end - start != len(text):
        return False
    for position in range(len(text)):
        if byte_at(block, start + position) != text[position]:
            return False
    return True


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
