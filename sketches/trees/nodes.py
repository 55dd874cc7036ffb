"""Trees as (depth, label) pairs in document order, and what their scanners share."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import U64, Array, copy_32_bytes, inline
from motherlode.sketches.scanning import CR, LF, PADDING, SPACE, TAB, byte_at, padded

COLUMNS = ["depth", "label"]
DEEPEST = 1000
TOO_DEEP = f"the document is nested more than {DEEPEST:,} deep"
VALUE_MARK = ord("=")  # before a text value, which no name is to be taken for
LONGEST_TOKEN = 1 << 26  # one that is cut is scanned again with each piece
TOO_LONG = "a tag or value is cut off, or longer than 64 MB"


class Malformed(InputError):
    """Whoever knows the document's name adds it."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason, line)
        self.reason, self.line = reason, line

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"


class Nodes(NamedTuple):
    depths: Array
    offsets: Array
    data: Array
    escapes: Array  # negative for a label that holds any


class Scanner(ABC):
    """Takes a document's UTF-8 in pieces cut anywhere, and holds only the token that is cut."""

    def __init__(self, values: bool) -> None:
        self._values, self._rest, self._line = values, b"", 1

    def nodes(self, text: Any, is_last: bool) -> pa.RecordBatch:
        block = padded(*self._joined(text, is_last))
        end = len(block) - PADDING
        room = end + 2
        found = Nodes(
            buffers.scratch(room, np.int32),
            buffers.scratch(room + 1, np.int32),
            buffers.scratch(room * (5 if self._values else 2) + 64, np.uint8),
            buffers.scratch(room, np.int8),
        )
        found.offsets[0] = 0
        count, position, fault = self._scan(block, end, is_last, found)
        self._line += int(np.count_nonzero(block[:position] == LF))
        if fault or end - position > LONGEST_TOKEN:
            raise Malformed(fault or TOO_LONG, self._line)
        self._rest = block[position:end].tobytes()
        return pa.record_batch([found.depths[:count], self._labels(found, count)], COLUMNS)

    def _joined(self, text: Any, is_last: bool) -> list[Any]:
        return [self._rest, text]

    def _labels(self, found: Nodes, count: int) -> pa.Array:
        stored = [
            None,
            pa.py_buffer(found.offsets),
            pa.py_buffer(found.data[: found.offsets[count]]),
        ]
        return pa.Array.from_buffers(pa.string(), count, stored)

    @abstractmethod
    def _scan(self, block: Array, end: int, is_last: bool, found: Nodes) -> tuple[int, int, str]:
        """How many nodes it found, where it stopped, and what is wrong there, if anything."""


@inline
def is_space(byte: int) -> bool:
    return (byte == SPACE) | (byte == LF) | (byte == TAB) | (byte == CR)


@inline
def skip_spaces(block: Array, position: int, end: int) -> int:
    while position < end and is_space(byte_at(block, position)):
        position += 1
    return position


@inline
def add_node(
    found: Nodes, count: int, depth: int, mark: int, block: Array, start: int, end: int
) -> int:
    """A node whose label is a mark, unless that is zero, and some bytes. Returns the new count."""
    to = found.offsets[U64(count)]
    found.data[U64(to)], to = mark, to + (mark != 0)
    for offset in range(0, end - start, 32):
        copy_32_bytes(found.data, to + offset, block, start + offset)
    found.depths[U64(count)], found.escapes[U64(count)] = depth, 0
    found.offsets[U64(count + 1)] = to + end - start
    return count + 1
