"""XML as a tree: a node for each element and, marked `@`, each attribute, named without a prefix."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches.kernel import U64, Array, inline, kernel, match_64_bytes, trailing_zeros
from motherlode.sketches.scanning import CR, LF, SPACE, byte_at, holds
from motherlode.sketches.trees.nodes import (
    DEEPEST,
    TOO_DEEP,
    VALUE_MARK,
    Nodes,
    Scanner,
    add_node,
    is_space,
    skip_spaces,
)
from motherlode.sketches.trees.xml_text import XmlText

_OPEN, _CLOSE, _SLASH, _BANG, _ASK, _EQUALS, _COLON, _AT, _AND, _DASH, _END_DATA = b"<>/!?=:@&-]"
_XMLNS, _AMP = (np.frombuffer(word, np.uint8) for word in (b"xmlns", b"amp;"))
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


class ElementScanner(Scanner):
    """Of elements, one after another, that are known to be well-formed."""

    def __init__(self, values: bool = False, attributes: bool = True) -> None:
        super().__init__(values)
        self._attributes, self._depth = attributes, 0

    def _scan(self, block: Array, end: int, is_last: bool, found: Nodes) -> tuple[int, int, str]:
        count, position, self._depth = _scan(
            block, end, self._depth, self._values, self._attributes, found
        )
        return count, position, TOO_DEEP * (self._depth > DEEPEST)

    def _labels(self, found: Nodes, count: int) -> pa.Array:
        labels = super()._labels(found, count)
        if not (self._values and (is_escaped := pc.match_substring(labels, "&")).true_count):
            return labels
        coded = labels.filter(is_escaped).dictionary_encode()
        plain = [re.sub(r"&(#?\w+);", _character, text) for text in coded.dictionary.to_pylist()]
        return pc.replace_with_mask(labels, is_escaped, pa.array(plain).take(coded.indices))


class XmlScanner(ElementScanner):
    """Of one document."""

    def __init__(
        self,
        values: bool = False,
        attributes: bool = True,
        read_dtd: Callable[[str], bytes | None] = lambda _: None,
    ) -> None:
        super().__init__(values, attributes)
        self._text, self._has_begun = XmlText(read_dtd), False

    def _joined(self, text: Any, is_last: bool) -> list[Any]:
        body = self._text.checked(text, is_last)
        if len(body) and not self._has_begun:
            self._has_begun, self._line = True, self._text.root_line
        if self._values or self._text.has_markup_in_entities:
            return [self._text.expanded(self._rest + bytes(body))]
        return [self._rest, body]


def _character(reference: re.Match[str]) -> str:
    """An entity of a DTD that is not at hand stays as it is written."""
    name = reference[1]
    if name.startswith("#"):
        return chr(int(name[2:], 16) if name[1] == "x" else int(name[1:]))
    return _NAMED.get(name, reference[0])


@inline
def _find(block: Array, position: int, end: int, byte: int) -> int:
    """The next such byte, or else `end`."""
    while position < end:
        found = match_64_bytes(block, position, byte)
        if found:
            return position + trailing_zeros(found)
        position += 64
    return end


@inline
def _aside_end(block: Array, start: int, end: int) -> int:
    """The last byte of a comment, a CDATA section or a processing instruction, or else `end`."""
    is_instruction = byte_at(block, start + 1) == _ASK
    sign = _ASK if is_instruction else _DASH if byte_at(block, start + 2) == _DASH else _END_DATA
    position = start + (2 if is_instruction else 5)
    while True:
        position = _find(block, position + 1, end, _CLOSE)
        if position == end or (
            block[position - 1] == sign and (is_instruction or block[position - 2] == sign)
        ):
            return position


@inline
def _add_text(
    block: Array, start: int, end: int, is_data: bool, found: Nodes, first: int, to: int
) -> int:
    """Go on with the value that began at `first`, which starts with no space."""
    for position in range(start, end):
        byte = byte_at(block, position)
        if (to > first or not is_space(byte)) and not (byte == CR and block[position + 1] == LF):
            found.data[U64(to)], to = byte, to + 1
            if is_data and byte == _AND:
                found.data[to], found.data[to + 1], found.data[to + 2] = _AMP[0], _AMP[1], _AMP[2]
                found.data[to + 3], to = _AMP[3], to + 4
    return to


@inline
def _end_value(found: Nodes, count: int, depth: int, first: int, to: int) -> int:
    while to > first and is_space(found.data[to - 1]):
        to -= 1
    found.data[first - 1], found.depths[count], found.offsets[count + 1] = VALUE_MARK, depth, to
    return count + (to > first)


@inline
def _content(
    block: Array, position: int, end: int, depth: int, values: bool, found: Nodes, count: int
) -> tuple[int, int]:
    """Where the next tag starts, or `end`; and the count with the value of the text before it."""
    first = to = found.offsets[U64(count)] + 1
    while True:
        start = _find(block, position, end, _OPEN)
        if values:
            to = _add_text(block, position, start, False, found, first, to)
        if byte_at(block, start + 1) != _BANG and byte_at(block, start + 1) != _ASK:
            return start, _end_value(found, count, depth, first, to) if to > first else count
        position = min(_aside_end(block, start, end) + 1, end)
        if values and block[start + 1] == _BANG and block[start + 2] != _DASH:
            to = _add_text(block, start + 9, position - 3, True, found, first, to)


@inline
def _name(block: Array, start: int) -> tuple[int, int]:
    """Where a name starts after its prefix, and where it ends."""
    position = start
    while True:
        byte = byte_at(block, position)
        if byte <= SPACE or byte == _CLOSE or byte == _SLASH or byte == _EQUALS:
            return start, position
        position += 1
        start = position if byte == _COLON else start


@inline
def _start_tag(
    block: Array,
    start: int,
    end: int,
    depth: int,
    wanted: tuple[bool, bool],
    found: Nodes,
    count: int,
) -> tuple[int, int]:
    """Note an element and its attributes. Returns where the tag's `>` is, or `end`."""
    (values, attributes), (local, position) = wanted, _name(block, start + 1)
    count = add_node(found, count, depth, 0, block, local, position)
    while True:
        start = skip_spaces(block, position, end)
        if start >= end or byte_at(block, start) == _CLOSE or byte_at(block, start) == _SLASH:
            return min(start + (byte_at(block, start) == _SLASH), end), count
        local, stop = _name(block, start)
        quote = skip_spaces(block, skip_spaces(block, stop, end) + 1, end)
        position = _find(block, quote + 1, end, byte_at(block, quote)) + 1
        if position > end:
            return end, count
        if attributes and not holds(block, start, local - 1 if local > start else stop, _XMLNS):
            count = add_node(found, count, depth + 1, _AT, block, local, stop)
            if values:
                first = found.offsets[count] + 1
                to = _add_text(block, quote + 1, position - 1, False, found, first, first)
                count = _end_value(found, count, depth + 2, first, to)


@kernel
def _scan(
    block: Array, end: int, depth: int, values: bool, attributes: bool, found: Nodes
) -> tuple[int, int, int]:
    """Up to the end of the last whole tag, or of one that is too deep."""
    position = count = 0
    while depth <= DEEPEST:
        start, more = _content(block, position, end, depth, values and depth > 0, found, count)
        if start + 1 >= end:
            break
        is_end_tag = byte_at(block, start + 1) == _SLASH
        if is_end_tag:
            stop = _find(block, start, end, _CLOSE)
        else:
            stop, more = _start_tag(block, start, end, depth, (values, attributes), found, more)
        if stop >= end:
            break
        depth += -1 if is_end_tag else byte_at(block, stop - 1) != _SLASH
        position, count = stop + 1, more
    return count, position, depth
