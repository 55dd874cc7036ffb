"""What a scanner of text finds: where each record and each wanted cell lies in a block.

A block is followed by `PADDING` line feeds, so scanners look 64 bytes ahead and always find an end.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers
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


def cells(block: Array, starts: Array, ends: Array) -> tuple[Array, Array, pa.Buffer | None]:
    """One column's offsets, bytes and validity, with any escapes still in."""
    offsets = buffers.scratch(len(starts) + 1, np.int32)
    has_nulls = _measure(starts, ends, offsets)
    data = buffers.scratch(int(offsets[-1]) + 32, np.uint8)
    _copy(block, starts, offsets, data)
    return (
        offsets,
        data,
        pa.py_buffer(np.packbits(starts != NULL, bitorder="little")) if has_nulls else None,
    )


@kernel
def _measure(starts: Array, ends: Array, offsets: Array) -> bool:
    total, has_nulls = 0, False
    for row in range(len(starts)):
        offsets[row] = total
        total += 0 if starts[row] == NULL else abs(ends[row]) - starts[row]
        has_nulls |= starts[row] == NULL
    offsets[len(starts)] = total
    return has_nulls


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
def find_either(block: Array, position: int, first: int, second: int) -> int:
    """The next of two bytes, or else the end of the line."""
    while True:
        found = match_64_bytes(block, position, first) | match_64_bytes(block, position, second)
        found |= match_64_bytes(block, position, LF) | match_64_bytes(block, position, CR)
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
    for position in range(len(text)):  # noqa: SIM110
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
