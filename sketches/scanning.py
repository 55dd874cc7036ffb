"""The steps of kernels that scan text.

A block is followed by `PADDING` line feeds, so scanners look 64 bytes ahead and always find an end.
"""

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.kernel import U64, Array, inline, match_64_bytes, trailing_zeros

PADDING = 128
LF, CR, TAB, SPACE, QUOTE, BACKSLASH = b'\n\r\t "\\'


def padded(*pieces: Array | bytes) -> Array:
    """The pieces joined, as a block."""
    parts = [np.frombuffer(piece, np.uint8) for piece in (*pieces, b"\n" * PADDING)]
    return np.concatenate(parts, out=buffers.scratch(sum(map(len, parts)), np.uint8))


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
