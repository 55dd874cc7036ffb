"""The scanner of JSON Lines. It checks each whole line, and notes where the wanted fields lie.

Names are matched by a trie over their bytes. Going into an object follows the edge for a dot, so
`id.orig_h` finds both {"id": {"orig_h": 1}} and {"id.orig_h": 1}.
"""

from typing import NamedTuple

from motherlode.pipelines.readers.spans import (
    LF,
    NULL,
    QUOTE,
    Spans,
    byte_at,
    find,
    is_line_end,
    note_record,
    skip_blanks,
)
from motherlode.sketches.hashing import GOLDEN
from motherlode.sketches.json_tokens import plain_end, string_end
from motherlode.sketches.kernel import U64, Array, inline, kernel

DEEPEST = 256
NOT_AN_OBJECT, MALFORMED, TOO_DEEP = 1, 2, 3
NOWHERE, ROOT = 0, 1  # nodes of the trie
_OBJECT, _END_OBJECT, _LIST, _END_LIST, _COLON, _COMMA, _DOT, _N = b"{}[]:,.n"
_NODE, _CLOSER, _COLUMN = range(3)  # what the stack holds for each open object or list


class Trie(NamedTuple):
    edges: Array  # [node, byte]
    columns: Array  # by node: the column whose name ends there, or -1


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
        last = after = plain_end(block, start)
        first = NULL if byte_at(block, start) == _N else start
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
