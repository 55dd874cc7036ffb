"""The scanner of JSON Lines. It checks each whole line, and notes where the wanted fields lie.

Names are matched by a trie over their bytes. Going into an object follows the edge for a dot, so
`id.orig_h` finds both {"id": {"orig_h": 1}} and {"id.orig_h": 1}.
"""

from typing import NamedTuple

import numpy as np

from motherlode.pipelines.readers.spans import (
    BACKSLASH,
    LF,
    NULL,
    QUOTE,
    Spans,
    byte_at,
    find,
    find_either,
    holds,
    is_line_end,
    note_record,
    skip_blanks,
)
from motherlode.sketches.hashing import GOLDEN
from motherlode.sketches.kernel import U64, Array, inline, kernel

DEEPEST = 256
NOT_AN_OBJECT, MALFORMED, TOO_DEEP = 1, 2, 3
NOWHERE, ROOT = 0, 1  # nodes of the trie
_OBJECT, _END_OBJECT, _LIST, _END_LIST, _COLON, _COMMA, _DOT, _U = b"{}[]:,.u"
_NODE, _CLOSER, _COLUMN = range(3)  # what the stack holds for each open object or list


def _table(values: dict[int, int], otherwise: int) -> Array:
    return np.array([values.get(byte, otherwise) for byte in range(256)], np.int32)


_HEX = _table({ord(digit): int(digit, 16) for digit in "0123456789abcdefABCDEF"}, -1)
_ESCAPED = _table(dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t', strict=True)), 0)
_IN_NUMBER = _table(dict.fromkeys(b"0123456789+-.eE", 1), 0)
_IN_WORD = _table(dict.fromkeys(b"truefalsnNIiy", 1), 0)
_NULL, _TRUE, _FALSE, _NAN, _INFINITY = (
    np.frombuffer(word, np.uint8) for word in (b"null", b"true", b"false", b"NaN", b"Infinity")
)


class Trie(NamedTuple):
    edges: Array  # [node, byte]
    columns: Array  # by node: the column whose name ends there, or -1


@inline
def _code_unit(data: Array, position: int) -> int:
    """Four hex digits; negative if they are not."""
    unit = 0
    for offset in range(4):
        unit = unit << 4 | _HEX[byte_at(data, position + offset)]
    return unit


@inline
def string_end(block: Array, position: int) -> tuple[int, bool]:
    """From after the opening quote: the closing one or -1, and whether there are escapes."""
    has_escapes = False
    while True:
        position = find_either(block, position, QUOTE, BACKSLASH)
        if byte_at(block, position) != BACKSLASH:
            return position if byte_at(block, position) == QUOTE else -1, has_escapes
        escaped = byte_at(block, position + 1)
        if not (_ESCAPED[escaped] or (escaped == _U and _code_unit(block, position + 2) >= 0)):
            return -1, True
        position, has_escapes = position + 2, True


@inline
def _plain_end(block: Array, start: int) -> int:
    """The end of a number or of a word such as `true`, or -1. NaN and Infinity are taken too."""
    end = start
    while _IN_NUMBER[byte_at(block, end)]:
        end += 1
    if end > start and 48 <= byte_at(block, end - 1) <= 57:
        return end
    start = end = start + (byte_at(block, start) == 45)
    while _IN_WORD[byte_at(block, end)]:
        end += 1
    is_known = holds(block, start, end, _NULL) or holds(block, start, end, _TRUE)
    is_known = is_known or holds(block, start, end, _FALSE) or holds(block, start, end, _NAN)
    return end if is_known or holds(block, start, end, _INFINITY) else -1


@inline
def _key(block: Array, position: int, trie: Trie, node: int) -> tuple[int, int]:
    """Where a key's value starts or -1, and the key's node."""
    end = string_end(block, position + 1)[0] if byte_at(block, position) == QUOTE else -1
    if end < 0:
        return -1, NOWHERE
    position += 1
    while position < end and node != NOWHERE:
        node, position = trie.edges[U64(node), byte_at(block, position)], position + 1
    colon = skip_blanks(block, end + 1)
    return skip_blanks(block, colon + 1) if byte_at(block, colon) == _COLON else -1, node


@inline
def _simple_value(block: Array, start: int, column: int, found: Spans, row: int) -> int:
    """Where a string, number or word ends, or -1."""
    if byte_at(block, start) == QUOTE:
        end, has_escapes = string_end(block, start + 1)
        first, last, after = start + 1, -end if has_escapes else end, end + 1 if end >= 0 else -1
    else:
        last = after = _plain_end(block, start)
        first = NULL if byte_at(block, start) == _NULL[0] else start
    if column >= 0:
        found.starts[column, row], found.ends[column, row] = first, last
    return after


@inline
def _line(block: Array, position: int, trie: Trie, stack: Array, found: Spans, row: int) -> int:
    """A fault, or 0. `position` is always at a value, whose name has the node `node`."""
    if byte_at(block, position) != _OBJECT:
        return NOT_AN_OBJECT
    depth, node = 0, NOWHERE
    while position >= 0:
        opener, column, is_first = byte_at(block, position), trie.columns[U64(node)], False
        if opener == _OBJECT or opener == _LIST:
            if depth == DEEPEST:
                return TOO_DEEP
            stack[depth, _NODE] = trie.edges[node, _DOT] if depth else ROOT
            stack[depth, _CLOSER], stack[depth, _COLUMN] = opener + 2, column
            if column >= 0:
                found.starts[column, row] = position
            depth, position, is_first = depth + 1, position + 1, True
        else:
            position = _simple_value(block, position, column, found, row)
            if position < 0:
                break
        position = skip_blanks(block, position)
        while byte_at(block, position) == stack[U64(depth - 1), _CLOSER]:
            depth, is_first = depth - 1, False
            if stack[depth, _COLUMN] >= 0:
                found.ends[stack[depth, _COLUMN], row] = position + 1
            position = skip_blanks(block, position + 1)
            if not depth:
                return 0 if is_line_end(byte_at(block, position)) else MALFORMED
        if not is_first:
            if byte_at(block, position) != _COMMA:
                break
            position = skip_blanks(block, position + 1)
        node = NOWHERE
        if stack[U64(depth - 1), _CLOSER] == _END_OBJECT:
            position, node = _key(block, position, trie, stack[U64(depth - 1), _NODE])
    return MALFORMED


@kernel
def scan(block: Array, position: int, end: int, trie: Trie, stack: Array, found: Spans) -> int:
    row = 0
    while position < end:
        start = skip_blanks(block, position)
        stop = find(block, start, LF)
        if start < stop:
            for column in range(len(found.starts)):
                found.starts[column, row], found.ends[column, row] = NULL, 0
            note_record(found, row, position, stop, _line(block, start, trie, stack, found, row))
            row += 1
        position = stop + 1
    return row


@inline
def _code_point(data: Array, start: int, end: int) -> tuple[int, int]:
    """The character of a \\u escape, and where the escape ends. Half a pair becomes U+FFFD."""
    point = _code_unit(data, start + 2)
    if (
        point >> 10 == 0x36
        and start + 12 <= end
        and data[start + 6] == BACKSLASH
        and data[start + 7] == _U
    ):
        low = _code_unit(data, start + 8)
        if low >> 10 == 0x37:
            return 0x10000 + ((point & 0x3FF) << 10 | low & 0x3FF), start + 12
    return 0xFFFD if point >> 11 == 0x1B else point, start + 6


@inline
def _write_utf8(data: Array, to: int, point: int) -> int:
    more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    data[to] = (0xFF80 >> more if more else 0) & 0xFF | point >> 6 * more
    for byte in range(1, more + 1):
        data[to + byte] = 0x80 | point >> 6 * (more - byte) & 0x3F
    return to + more + 1


@kernel
def unescape(offsets: Array, data: Array, ends: Array) -> None:
    to = start = 0
    for row in range(len(ends)):
        end, has_escapes = offsets[row + 1], ends[row] < 0
        while start < end:
            byte = data[U64(start)]
            if byte != BACKSLASH or not has_escapes:
                data[U64(to)], to, start = byte, to + 1, start + 1
            elif data[start + 1] != _U:
                data[to], to, start = _ESCAPED[data[start + 1]], to + 1, start + 2
            else:
                point, start = _code_point(data, start, end)
                to = _write_utf8(data, to, point)
        offsets[row + 1] = to


@kernel
def shapes(block: Array, position: int, end: int, starts: Array, hashes: Array) -> int:
    """Each line's start, and a hash of its keys and braces, which lines with the same fields share."""
    row = 0
    while position < end:
        starts[row], hashed = position, U64(0)
        while not is_line_end(byte_at(block, position)):
            byte, stop = byte_at(block, position), position
            if byte == QUOTE:
                closing = string_end(block, position + 1)[0]
                stop = closing if closing >= 0 else find(block, position, LF) - 1
            if (
                byte == _OBJECT
                or byte == _END_OBJECT
                or (byte == QUOTE and byte_at(block, skip_blanks(block, stop + 1)) == _COLON)
            ):
                for place in range(position, stop + 1):
                    hashed = (hashed ^ U64(byte_at(block, place))) * GOLDEN
            position = stop + 1
        hashes[row], row, position = hashed, row + (hashed != 0), position + 1
    return row
