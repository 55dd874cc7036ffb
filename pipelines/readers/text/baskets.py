"""Baskets: a line each, with spaces or another separator between the items."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.readers import spans
from motherlode.pipelines.readers.layout import Decoded, Hints
from motherlode.pipelines.readers.spans import QUOTE, SPACE, TAB, byte_at
from motherlode.pipelines.readers.text.delimited import Lines
from motherlode.pipelines.readers.text.header import find_header
from motherlode.pipelines.readers.text.json_lists import json_lists
from motherlode.pipelines.readers.text.layout import check_encoding, head_text
from motherlode.pipelines.readers.text.stream import TextStream
from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import (
    U64,
    Array,
    copy_32_bytes,
    inline,
    kernel,
    match_64_bytes,
    trailing_zeros,
)

BASKET_COLUMN = "items"
SOME_BASKETS = "baskets, or a table of them"  # a format that each file's content settles
_SEPARATORS = ",;\t|"
_REMARKS = re.compile(r"(?:(?:sep=.|#[ #][^\r\n]*)\r?\n)*")
_WORDS = r"((?:(?=[^\r\n]*[^\W\d])[^\r\n]+\r?\n){1,3})"
_TITLE = re.compile(_WORDS + r"(?:[,;\t| ]*\r?\n)+")
_TITLE_OF_NUMBERS = re.compile(_WORDS + r"(?=[\d\s,;|]*\Z)")
_NO_LIST = "the line is not one whole JSON list"
_UNCLOSED = "a quoted item does not end in a quote and a separator on its line"


class Baskets(Lines):
    """One column of lists. Spaces around an item are dropped, and so are empty items."""

    def __init__(self, stream: TextStream, hints: Hints) -> None:
        super().__init__(stream, hints)
        text, mark, _ = head_text(stream)
        above = _preamble(text)
        check_encoding(stream, text[: max(len(above), 2)])
        if above:
            self.data_start, text = mark + len(above.encode()), text[len(above) :]
            self.note = (
                f"the baskets of {self.file.name} start on line {len(above.splitlines()) + 1}; "
                "what is above was passed over"
            )
        self.columns = list(hints.names[:1] or [BASKET_COLUMN])
        self.is_json = bool(re.match(r'\s*\[["\d\]].*\]\s*$', text.lstrip().partition("\n")[0]))
        self.is_json |= self.file.suffix in (".jsonl", ".ndjson", ".json")
        if re.match(r"\s*\[\s*[\[{]", text):
            raise InputError(
                f"{self.file.name} is one JSON document; save it as JSON Lines, a basket a line"
            )
        self.is_guessed, self._nulls = (
            hints.format == SOME_BASKETS,
            [null for null in hints.null if null],
        )
        self.separator = hints.delimiter or separator_of(text, self.file.suffix)
        if self.is_guessed and not self.is_json and _may_be_title(text, self.separator):
            raise InputError(
                f"{self.file.name}, line {len(above.splitlines()) + 1} may be a title or a basket; "
                "delete it, or give --format baskets to count it"
            )

    def types(self) -> dict[str, pa.DataType]:
        return dict.fromkeys(self.columns, pa.list_(pa.string()))

    def _decode(self, *arguments: Any) -> Decoded:
        lines = super()._decode(*arguments)
        if not lines.batch.num_columns:
            return lines
        text, reason = lines.batch[0], _NO_LIST if self.is_json else _UNCLOSED
        lists, wrong = json_lists(text) if self.is_json else split_lines(text, self.separator)
        if self._nulls:
            values = pc.if_else(pc.is_in(lists.values, pa.array(self._nulls)), None, lists.values)
            lists = pa.ListArray.from_arrays(lists.offsets, values, mask=lists.is_null())
        faults: Sequence[Any] = [*lines.faults, (wrong, lambda _: reason)]
        return Decoded(pa.record_batch([lists], lines.batch.schema.names), lines.describe, faults)


def holds_baskets(stream: TextStream, format: str, hints: Hints) -> bool:
    """Whether text is baskets, and no table, whose rows fit a header that names none of their values."""
    text, _, is_all = head_text(stream)
    if format == "jsonl":
        return text.lstrip().startswith("[")
    if hints.wanted or len(hints.names) > 1:
        return set(hints.wanted) == {BASKET_COLUMN} and BASKET_COLUMN not in text[:4096].casefold()
    lines = text if is_all else text[: text.rfind("\n") + 1]
    header = find_header(lines, "\t" if format == "tsv" else ",", hints)
    try:
        body = list(csv.reader(lines[header.end :].splitlines(), delimiter=header.delimiter))
    except csv.Error:
        return True
    body = [
        cells
        for row in body
        if any(cells := [cell.strip() for cell in row]) and cells != header.names
    ]
    width, names = len(header.names), [name for name in header.names if name]
    lengths = [len(row) - (len(row) > width and not row[-1]) for row in body]
    is_even = max(lengths, default=0) <= width and 2 * lengths.count(width) > len(lengths)
    if not (is_even and len(names) > 1 and re.search(r"[^\W\d]", "".join(names))):
        return True
    met = {(cell, place) for row in body for place, cell in enumerate(row) if cell in names}
    if not met:
        return False
    if {cell for cell, _ in met} == set(names) or any(
        header.names[at : at + 1] != [cell] for cell, at in met
    ):
        return True
    raise InputError(
        f"the first line of {stream.file.name} may be a header or a basket; name a table's columns "
        "with --item, or give --format baskets"
    )


def _preamble(text: str) -> str:
    """A spreadsheet's `sep=` line, comments, and a title: words above baskets of numbers, or words
    that a blank row alone sets apart, and that no basket holds."""
    above = _REMARKS.match(text)[0]  # type: ignore[index]
    for pattern in (_TITLE_OF_NUMBERS, _TITLE):
        title = pattern.match(text, len(above))
        if title and len(body := text[title.end() :].rstrip().splitlines()) > 8:
            is_apart = all(line.strip(_SEPARATORS + " ") for line in body)
            if pattern is _TITLE_OF_NUMBERS or (
                is_apart and _cells(title[1]).isdisjoint(_cells("\n".join(body)))
            ):
                return above + title[0]
    return above


def _cells(text: str) -> set[str]:
    return {cell.strip(' "') for cell in re.split(r"[,;\t|\r\n]", text)} - {""}


def _may_be_title(text: str, separator: str) -> bool:
    """Whether the first line is one item that no other holds, where hardly a basket is like that."""
    first, *others = [
        basket
        for line in text.splitlines()
        if (basket := {item.strip(' "') for item in line.split(separator)} - {""})
    ] or [set()]
    counts = Counter(item for basket in (first, *others) for item in basket)
    is_lone = [all(counts[item] == 1 for item in basket) for basket in (first, *others)]
    is_words = (len(first) == 1 or separator == " ") and re.search(r"[^\W\d]", "".join(first))
    return bool(is_words) and is_lone[0] and 100 * sum(is_lone) <= len(others)


def separator_of(text: str, suffix: str) -> str:
    """The sign that most lines hold. Spaces count only without one, since names hold them too."""
    lines = re.sub(r'"[^"\r\n]*"', "x", text).splitlines()
    counts = {sign: sum(sign in line.rstrip() for line in lines) for sign in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    usual = {".csv": ",", ".tsv": "\t", ".tab": "\t"}.get(suffix)
    if not counts[best] and re.fullmatch(
        r"[\d\s]*", text
    ):  # no name is numbers with spaces between
        return " "
    if usual or not counts[best]:
        return best if counts[best] else usual or " "
    bare = sum(" " in line.strip() and best not in line for line in lines)
    return " " if bare > 10 * counts[best] else best


class Items(NamedTuple):
    lists: Array  # by line: its first item
    offsets: Array
    data: Array
    is_unclosed: Array  # by line


def split_lines(lines: pa.Array, separator: str) -> tuple[pa.Array, Array]:
    """Each line's items, and the lines whose quotes are wrong. A line without items is null."""
    bounds, text = buffers.offsets_and_bytes(lines)
    found = Items(
        np.zeros(len(lines) + 1, np.int32),
        buffers.scratch((len(text) + len(lines)) // 2 + 2, np.int32),
        buffers.scratch(len(text) + 32, np.uint8),
        np.zeros(len(lines), np.bool_),
    )
    sign = ord(separator)
    count = _split(spans.padded(text), bounds, sign, TAB if sign == SPACE else sign, found)
    stored = [None, pa.py_buffer(found.offsets), pa.py_buffer(found.data[: found.offsets[count]])]
    values, is_empty = pa.Array.from_buffers(pa.string(), count, stored), np.diff(found.lists) == 0
    mask = pa.array(is_empty) if is_empty.any() else None
    lists = pa.ListArray.from_arrays(found.lists, values, mask=mask)
    return lists, np.flatnonzero(found.is_unclosed)


@inline
def _is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB)


@inline
def _unquote(text: Array, start: int, end: int, data: Array, to: int) -> tuple[int, int]:
    """From after an opening quote: the place after the closing one or -1, and the end of the copy."""
    first = last = to
    while start < end:
        if text[start] == QUOTE:
            start += 1
            if start == end or text[start] != QUOTE:
                return start, last
        data[to], is_blank, start = text[start], _is_blank(text[start]), start + 1
        to += to > first or not is_blank
        last = last if is_blank else to
    return -1, last


@kernel
def _split(text: Array, bounds: Array, sign: int, other_sign: int, found: Items) -> int:
    count = to = found.offsets[0] = 0
    for line in range(len(bounds) - 1):
        start, end, base, signs = bounds[line] + 0, bounds[line + 1], bounds[line] - 64, U64(0)
        while start < end:
            while not signs and base + 64 < end:
                base += 64
                signs = match_64_bytes(text, base, sign) | match_64_bytes(text, base, other_sign)
            stop = min(base + trailing_zeros(signs), end)
            signs &= signs - U64(1)
            first, last, start = start, stop, stop + 1
            while first < last and _is_blank(byte_at(text, first)):
                first += 1
            if first < last and byte_at(text, first) == QUOTE:
                stop, to = _unquote(text, first + 1, end, found.data, to)
                while 0 <= stop < end and text[stop] != sign and text[stop] == SPACE:
                    stop += 1
                if stop < 0 or (stop < end and text[stop] != sign and text[stop] != other_sign):
                    found.is_unclosed[line], stop = True, end
                start, base, signs = stop + 1, stop - 63, U64(0)
            else:
                while first < last and _is_blank(byte_at(text, last - 1)):
                    last -= 1
                for offset in range(0, last - first, 32):
                    copy_32_bytes(found.data, to + offset, text, first + offset)
                to += last - first
            found.offsets[U64(count + 1)] = to
            count += to > found.offsets[U64(count)]
        found.lists[line + 1] = count
    return count
