"""JSON Lines. A field comes as the text it is written in, so its type may vary from line to line."""

import functools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from motherlode.pipelines.readers.layout import Hints, loosely
from motherlode.pipelines.readers.spans import Spans
from motherlode.pipelines.readers.text import json_scan
from motherlode.pipelines.readers.text.json_scan import Trie
from motherlode.pipelines.readers.text.layout import (
    FIRST_LINE,
    LONGEST_RECORD,
    TextLayout,
    check_encoding,
    head_text,
    too_long,
)
from motherlode.pipelines.readers.text.stream import TextStream
from motherlode.sketches.errors import InputError
from motherlode.sketches.json_tokens import unescape
from motherlode.sketches.kernel import Array

_SAMPLE_LINES = 1000
_OPENS_LIST = re.compile(r"\s*\[ *[\r\n]\s*\{")  # whose last element would pass for a record
_OPENS_DOCUMENT = re.compile(r"\s*(\[\s*\{|\{ *[\r\n])")
_REASONS = {
    json_scan.NOT_AN_OBJECT: "the line is not a JSON object; JSON Lines has one whole object a line",
    json_scan.MALFORMED: "the line is cut off or is not valid JSON",
    json_scan.TOO_DEEP: f"the JSON is nested more than {json_scan.DEEPEST} deep",
}


class JsonLines(TextLayout):
    """`columns` are those of the first lines. Any other name can be asked for, and may be null."""

    has_fixed_columns = False

    def __init__(self, stream: TextStream, hints: Hints) -> None:
        super().__init__(stream)
        size = 1 << 16
        while True:
            text, _, is_all = head_text(stream, size)
            lines = re.split("[\r\n]+", text.strip(), maxsplit=_SAMPLE_LINES)
            if is_all or len(lines) > 1:
                break
            if size > LONGEST_RECORD:
                raise too_long(self.file, FIRST_LINE)
            size = min(16 * size, LONGEST_RECORD + (1 << 16))
        self.columns = list(dict.fromkeys(name for line in lines for name in _names(line)))
        if not self.columns and any(_record(line) is not None for line in lines):
            self.columns = [""]  # its records have no fields so far
        if (_OPENS_LIST if self.columns else _OPENS_DOCUMENT).match(text):
            raise InputError(
                f"{self.file.name} is JSON, but not JSON Lines, which has one whole object a line; "
                f"convert it, as with jq -c '.{'[]' * text.lstrip().startswith('[')}', "
                "or see its structure with `trees --format json`"
            )
        if text.strip() and not self.columns:
            check_encoding(stream, lines[0][:100])
            line = len((text[: text.index(lines[0])] + ".").splitlines())
            raise InputError(f"{self.file.name}, line {line}: {_REASONS[json_scan.NOT_AN_OBJECT]}")

    def all_fields(self) -> Iterator[str]:
        """Those of every line, with repeats. Only a line with new keys is parsed."""
        known = np.zeros(0, np.uint64)
        for block, start, end, lines, _, _ in self.cut(self.stream.chunks(None)):
            starts, shapes = np.empty(lines + 2, np.int64), np.empty(lines + 2, np.uint64)
            count = json_scan.shapes(block, start, end, starts, shapes)
            shapes, firsts = np.unique(shapes[:count], return_index=True)
            starts[count] = end
            for row in np.sort(firsts[~np.isin(shapes, known)]):
                line = block[starts[row] : starts[row + 1]].tobytes().decode("utf-8-sig", "replace")
                yield from _names(line)
            known = np.union1d(known, shapes)[: 1 << 20]

    def spelling(self, name: str) -> str:
        return super().spelling(name) if loosely(name) in map(loosely, self.columns) else name

    def _scan(
        self, block: Array, start: int, end: int, columns: Sequence[str], found: Spans
    ) -> int:
        return find_fields(block, start, end, columns, found)

    def _explain(self, fault: int) -> str:
        return _REASONS[fault]

    def _unescape(self, offsets: Array, data: Array, ends: Array) -> None:
        unescape(offsets, data, ends)


def find_fields(block: Array, start: int, end: int, names: Sequence[str], found: Spans) -> int:
    stack = np.empty((json_scan.DEEPEST, 3), np.int64)
    return json_scan.scan(block, start, end, _trie(tuple(names)), stack, found)


def _names(line: str) -> Iterator[str]:
    def leaves(record: dict[str, Any], prefix: str) -> Iterator[str]:
        for key, value in record.items():
            yield from (
                leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key]
            )

    try:
        return iter(list(leaves(_record(line) or {}, "")))
    except RecursionError:
        return iter(())


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return None  # the scanner will say what is wrong with it
    return record if isinstance(record, dict) else None


@functools.lru_cache(16)
def _trie(columns: tuple[str, ...]) -> Trie:
    edges: list[dict[int, int]] = [{}, {}]
    named = {}
    for column, name in enumerate(columns):
        for spelling in _spellings(name):
            node = json_scan.ROOT
            for byte in spelling.encode(errors="surrogatepass"):
                if byte not in edges[node]:
                    edges[node][byte] = len(edges)
                    edges.append({})
                node = edges[node][byte]
            named[node] = column
    trie = Trie(np.zeros((len(edges), 256), np.int32), np.full(len(edges), -1))
    for node, leaving in enumerate(edges):
        trie.edges[node, list(leaving)] = list(leaving.values())
    trie.columns[list(named)] = list(named.values())
    return trie


def _spellings(name: str) -> set[str]:
    """The ways in which JSON writers escape a key."""
    plain, escaped = (json.dumps(name, ensure_ascii=wanted)[1:-1] for wanted in (False, True))
    capitals = re.sub(r"(?<=\\u)[0-9a-f]{4}", lambda digits: digits[0].upper(), escaped)
    for_html = re.sub("[<>&]", lambda sign: f"\\u{ord(sign[0]):04x}", plain)
    return {
        way
        for text in (plain, escaped, capitals, for_html)
        for way in (text, text.replace("/", "\\/"))
    }
