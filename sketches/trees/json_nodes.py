"""JSON as trees: a node for each value, labelled `$` at the top, `*` in a list, and else by its key."""

import numpy as np
import pyarrow as pa

from motherlode.sketches.json_tokens import plain_end, string_end, unescape
from motherlode.sketches.kernel import Array, inline, kernel
from motherlode.sketches.scanning import LF, QUOTE, byte_at, find
from motherlode.sketches.trees.nodes import (
    DEEPEST,
    TOO_DEEP,
    VALUE_MARK,
    Nodes,
    Scanner,
    add_node,
    skip_spaces,
)

_OBJECT, _END_OBJECT, _LIST, _END_LIST, _COLON, _COMMA, _TOP, _ANY = b"{}[]:,$*"
_OPENED, _AFTER_VALUE, _AFTER_COMMA = range(3)
_CUT, _MALFORMED, _TOO_DEEP = -1, -2, -3
_REASONS = {_CUT: "the JSON is cut off", _MALFORMED: "this is not valid JSON", _TOO_DEEP: TOO_DEEP}


class JsonScanner(Scanner):
    """Any number of documents, one after another. With `is_lines`, each must end on its line."""

    def __init__(self, values: bool = False, is_lines: bool = False) -> None:
        super().__init__(values)
        self._is_lines, self._closers = is_lines, np.zeros(DEEPEST + 1, np.uint8)
        self._state = np.array([0, _OPENED])  # the depth, and what came last

    def _scan(self, block: Array, end: int, is_last: bool, found: Nodes) -> tuple[int, int, str]:
        flags = self._values, self._is_lines
        count, position, fault = _scan(
            block, end + is_last, *flags, self._closers, self._state, found
        )
        if block[:position].max(initial=0) > 127:
            try:
                str(block[:position].data, "utf-8")
            except UnicodeDecodeError as error:
                return 0, error.start, "the text is not UTF-8; give its --encoding"
        if is_last and self._state[0] and not fault:
            fault = _CUT
        return count, min(position, end), _REASONS[fault] if fault < _CUT + is_last else ""

    def _labels(self, found: Nodes, count: int) -> pa.Array:
        if found.escapes[:count].any():
            unescape(found.offsets, found.data, found.escapes[:count].astype(np.int32))
        return super()._labels(found, count)


@inline
def _token(block: Array, start: int, end: int) -> tuple[int, bool]:
    """Where a string, number or word ends, or a fault; and whether it has escapes."""
    if byte_at(block, start) == QUOTE:
        stop, has_escapes = string_end(block, start + 1)
        stop += stop >= 0
    else:
        stop, has_escapes = plain_end(block, start), False
    if stop < 0:  # on the last line, more text may yet mend it
        return _CUT if find(block, start, LF) >= end else _MALFORMED, False
    return _CUT if stop >= end else stop, has_escapes


@inline
def _member(
    block: Array,
    start: int,
    end: int,
    depth: int,
    is_keyed: bool,
    values: bool,
    found: Nodes,
    count: int,
) -> tuple[int, int]:
    """Note a value, with its key. Returns where it ends, or its first bracket does, or a fault."""
    if is_keyed:
        if byte_at(block, start) != QUOTE:
            return _MALFORMED, count
        stop, has_escapes = _token(block, start, end)
        if stop < 0:
            return stop, count
        count = add_node(found, count, depth, 0, block, start + 1, stop - 1)
        found.escapes[count - 1], colon = -1 * has_escapes, skip_spaces(block, stop, end)
        start = skip_spaces(block, colon + 1, end)
        if colon < end and byte_at(block, colon) != _COLON:
            return _MALFORMED, count
        if start >= end:
            return _CUT, count
    else:
        count = add_node(found, count, depth, _ANY if depth else _TOP, block, 0, 0)
    if byte_at(block, start) == _OBJECT or byte_at(block, start) == _LIST:
        return start + 1, count
    stop, has_escapes = _token(block, start, end)
    if values and stop >= 0:
        quotes = byte_at(block, start) == QUOTE
        count = add_node(found, count, depth + 1, VALUE_MARK, block, start + quotes, stop - quotes)
        found.escapes[count - 1] = -1 * has_escapes
    return stop, count


@kernel
def _scan(
    block: Array, end: int, values: bool, is_lines: bool, closers: Array, state: Array, found: Nodes
) -> tuple[int, int, int]:
    depth, last, position, count, fault = state[0], state[1], 0, 0, 0
    while not fault:
        start = skip_spaces(block, position, end)
        if is_lines and depth and find(block, position, LF) < start:
            fault = _MALFORMED
            break
        position, byte = start, byte_at(block, start)
        if position >= end:
            break
        if depth and byte == closers[depth - 1] and last != _AFTER_COMMA:
            depth, last, position = depth - 1, _AFTER_VALUE, position + 1
        elif depth and last == _AFTER_VALUE:
            last, position, fault = _AFTER_COMMA, position + 1, _MALFORMED * (byte != _COMMA)
        elif depth > DEEPEST:
            fault = _TOO_DEEP
        else:
            is_keyed = depth > 0 and closers[depth - 1] == _END_OBJECT
            stop, more = _member(block, position, end, depth, is_keyed, values, found, count)
            if stop < 0:
                fault = stop
            else:
                position, count, last, byte = stop, more, _AFTER_VALUE, byte_at(block, stop - 1)
                if byte == _OBJECT or byte == _LIST:
                    closers[depth], depth, last = byte + 2, depth + 1, _OPENED
    state[0], state[1] = depth, last
    return count, position, fault
