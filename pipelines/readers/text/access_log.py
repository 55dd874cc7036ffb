"""Apache and nginx access logs, in the common and combined formats. A `-` is null."""

import re
from collections.abc import Sequence

import numpy as np

from motherlode.pipelines.readers.layout import Hints
from motherlode.pipelines.readers.spans import (
    BACKSLASH,
    LF,
    NULL,
    QUOTE,
    SPACE,
    Spans,
    byte_at,
    find,
    find_either,
    is_line_end,
    note_record,
    skip_blanks,
)
from motherlode.pipelines.readers.text.layout import TextLayout
from motherlode.pipelines.readers.text.stream import TextStream
from motherlode.sketches.kernel import Array, inline, kernel

COLUMNS = "client user time method path query protocol status bytes referrer agent".split()  # noqa: SIM905
CLIENT, USER, TIME, METHOD, PATH, QUERY, PROTOCOL, STATUS, BYTES, REFERRER, AGENT = range(11)
FIRST_LINE = re.compile(r'\S+ \S+ .+? \[\d\d/\w{3}/\d{4}:[^\]]+\] "')
_DASH, _OPEN, _CLOSE, _QUESTION, _COLON, _SLASH = b"-[]?:/"


class AccessLog(TextLayout):
    def __init__(self, stream: TextStream, _: Hints) -> None:
        super().__init__(stream)
        self.columns = COLUMNS

    def _scan(
        self, block: Array, start: int, end: int, columns: Sequence[str], found: Spans
    ) -> int:
        places = np.array([columns.index(name) if name in columns else -1 for name in COLUMNS])
        return _scan(block, start, end, places, np.empty((len(COLUMNS), 2), np.int64), found)

    def _explain(self, fault: int) -> str:
        return (
            f"the line is cut off or is no access log line: it breaks at its {COLUMNS[fault - 1]}"
        )


@kernel
def _scan(
    block: Array, position: int, end: int, columns: Array, fields: Array, found: Spans
) -> int:
    row = 0
    while position < end:
        start = skip_blanks(block, position)
        stop = find(block, start, LF)
        if start < stop:
            for field in range(len(fields)):
                _put(fields, field, NULL, 0)
            note_record(found, row, position, stop, _line(block, start, fields) + 1)
            for field in range(len(fields)):
                if columns[field] >= 0:
                    first, last = fields[field, 0], fields[field, 1]
                    is_dash = last - first == 1 and block[first] == _DASH
                    found.starts[columns[field], row] = NULL if is_dash else first
                    found.ends[columns[field], row] = last
            row += 1
        position = stop + 1
    return row


@inline
def _put(fields: Array, field: int, start: int, end: int) -> None:
    fields[field, 0], fields[field, 1] = start, end


@inline
def _word(block: Array, start: int, fields: Array, field: int) -> int:
    """Where the next word starts, or the line ends."""
    end = find(block, start, SPACE)
    _put(fields, field, start, end)
    return end + (byte_at(block, end) == SPACE)


@inline
def _quoted(block: Array, start: int, fields: Array, field: int) -> int:
    """Where the next word starts, or the line ends; -1 if there is no whole quoted text."""
    if byte_at(block, start) != QUOTE:
        return -1
    end = find_either(block, start + 1, QUOTE, BACKSLASH)
    while byte_at(block, end) == BACKSLASH:
        end = find_either(
            block, end + 1 + (not is_line_end(byte_at(block, end + 1))), QUOTE, BACKSLASH
        )
    _put(fields, field, start + 1, end)
    return skip_blanks(block, end + 1) if byte_at(block, end) == QUOTE else -1


@inline
def _line(block: Array, position: int, fields: Array) -> int:
    """The field at which the line breaks the format, or -1."""
    position = _who(block, position, fields)
    closing = find(block, position, _CLOSE)
    if byte_at(block, position) != _OPEN or byte_at(block, closing) != _CLOSE:
        return TIME
    _put(fields, TIME, position + 1, closing)
    position = _quoted(block, skip_blanks(block, closing + 1), fields, PATH)
    if position < 0:
        return PATH
    _split_request(block, fields)
    position = _word(block, _word(block, position, fields, STATUS), fields, BYTES)
    for field in (STATUS, BYTES):
        if not _is_number_or_dash(block, fields[field, 0], fields[field, 1]):
            return field
    if byte_at(block, position) == QUOTE:
        position = _quoted(block, position, fields, REFERRER)
        if position < 0:
            return REFERRER
        if _quoted(block, position, fields, AGENT) < 0:
            return AGENT
    return -1


@inline
def _who(block: Array, start: int, fields: Array) -> int:
    """Client, identity and user, after a virtual host with its port if there is one."""
    second = _word(block, start, fields, CLIENT)
    position = _word(block, _word(block, second, fields, USER), fields, USER)
    if (
        byte_at(block, position) != _OPEN
        and find(block, start, _COLON) < second
        and block[second] != _DASH
    ):
        _word(block, second, fields, CLIENT)
        position = _word(block, position, fields, USER)
    if byte_at(block, position) != _OPEN:  # a user's name may hold spaces
        position = find(block, position, _OPEN)
        fields[USER, 1] = max(position - 1, fields[USER, 0])
    return position


@inline
def _split_request(block: Array, fields: Array) -> None:
    """`GET /path?query HTTP/1.1`. A request with no space, as scanners send, is all path."""
    start, end = fields[PATH, 0], fields[PATH, 1]
    space = find(block, start, SPACE)
    if space >= end:
        return
    _put(fields, METHOD, start, space)
    last = end - 1
    while block[last] != SPACE:
        last -= 1
    if last > space and end - last > 5 and block[last + 5] == _SLASH:
        _put(fields, PROTOCOL, last + 1, end)
        end = last
    question = min(find(block, space, _QUESTION), end)
    _put(fields, PATH, space + 1, question)
    if question < end:
        _put(fields, QUERY, question + 1, end)


@inline
def _is_number_or_dash(block: Array, start: int, end: int) -> bool:
    for position in range(start, end):
        if not (48 <= block[position] <= 57 or block[position] == _DASH):
            return False
    return end > start
