"""The scanner of CSV, TSV, Zeek logs and plain lines.

A quoted cell ends at a quote that a separator or a line end follows. A record whose quotes break
that rule is its first line alone, so one stray quote never swallows the rows after it.
"""

from typing import NamedTuple

from motherlode.pipelines.readers.spans import (
    CR,
    LF,
    OTHER_HEADER,
    QUOTE,
    SPACE,
    Spans,
    byte_at,
    find,
    holds,
    is_line_end,
    marks,
    note_record,
    skip_blanks,
)
from motherlode.sketches.kernel import (
    U64,
    Array,
    count_ones,
    inline,
    kernel,
    match_64_bytes,
    trailing_zeros,
)

LONGEST_QUOTED_CELL = 1 << 24
# A positive fault is the number of cells in a ragged row.
BROKEN_QUOTES, UNCLOSED_QUOTE = -1, -2
_HASH = ord("#")


class Dialect(NamedTuple):
    delimiter: int
    cells: int
    has_quotes: bool = False
    takes_stray_quotes: bool = False  # as text, since most writers of TSV quote nothing
    skips_spaces: bool = False  # after a separator
    has_comments: bool = False


class Wanted(NamedTuple):
    columns: Array  # by cell: its column in the spans, or -1
    cells: Array  # those that have one
    edges: Array  # room for where a record's separators are, and 64 more


@inline
def _closing_quote(block: Array, position: int, end: int) -> tuple[int, bool]:
    """From inside a quoted cell: its closing quote or a fault, and whether it holds a quote."""
    limit, has_escapes = position + LONGEST_QUOTED_CELL, False
    while position < min(end, limit):
        quotes = match_64_bytes(block, position, QUOTE)
        position += trailing_zeros(quotes)
        if quotes and position < min(end, limit):
            if byte_at(block, position + 1) != QUOTE:
                return position, has_escapes
            position, has_escapes = position + 2, True
    return (BROKEN_QUOTES if limit <= end else UNCLOSED_QUOTE), False


@inline
def _holds_rows(block: Array, start: int, end: int, dialect: Dialect) -> bool:
    """Whether quoted text is more likely the rows between two stray quotes."""
    separators, has_lines = 0, False
    for position in range(start, end):
        separators += byte_at(block, position) == dialect.delimiter
        has_lines |= is_line_end(byte_at(block, position))
    return has_lines and separators >= max(dialect.cells - 1, 1)


@inline
def _quoted_cell(block: Array, start: int, end: int, dialect: Dialect) -> tuple[int, int]:
    """The cell's end as `Spans` has it, and what follows the cell or a fault."""
    closing, has_escapes = _closing_quote(block, start, end)
    if closing < 0:
        return 0, closing
    after, delimiter = closing + 1, dialect.delimiter
    if dialect.takes_stray_quotes and _holds_rows(block, start, closing, dialect):
        return 0, BROKEN_QUOTES
    while byte_at(block, after) == SPACE and delimiter != SPACE:
        after += 1
    is_whole = byte_at(block, after) == delimiter or is_line_end(byte_at(block, after))
    return -closing if has_escapes else closing, after if is_whole else BROKEN_QUOTES


@inline
def _record(
    block: Array, position: int, end: int, dialect: Dialect, has_quotes: bool,
    columns: Array, found: Spans, row: int,
) -> tuple[int, int, bool]:  # fmt: skip
    """One record: where it ends or a fault, its number of cells, and whether all are empty."""
    cell, is_empty, delimiter = 0, True, dialect.delimiter
    base, ahead = position, marks(block, position, delimiter, delimiter)  # serves several cells
    while True:
        while dialect.skips_spaces and byte_at(block, position) == SPACE:
            position += 1
        if has_quotes and byte_at(block, position) == QUOTE:
            start = position + 1
            stop, position = _quoted_cell(block, start, end, dialect)
            if position < 0:
                return position, cell, False
        else:
            start = position
            rest = ahead >> U64(position - base) if position - base < 64 else U64(0)
            while not rest:
                base = position = max(position, base + 64)
                rest = ahead = marks(block, position, delimiter, delimiter)
            stop = position = position + trailing_zeros(rest)
        is_empty &= stop == start
        column = columns[U64(cell)] if cell < len(columns) else -1
        if column >= 0:
            found.starts[U64(column), U64(row)], found.ends[U64(column), U64(row)] = start, stop
        cell += 1
        if is_line_end(byte_at(block, position)):
            return position, cell, is_empty
        position += 1


@inline
def _usual_record(block: Array, start: int, dialect: Dialect, edges: Array) -> tuple[int, bool]:
    """Note the edges of a record's cells, 64 bytes at a time, as simdjson does (Langdale and
    Lemire 2019). Returns its end, and whether all are empty. The end is -1 unless the record is
    one line, has its number of cells, and has quotes only around whole cells.
    """
    edges[0], count, at, marked = start - 1, 1, start, 0
    is_open, after_edge, after_closing = U64(0), U64(1), U64(0)  # carried from the last 64
    while count <= dialect.cells:
        ends = match_64_bytes(block, at, LF) | match_64_bytes(block, at, CR)
        line = (ends - U64(1)) & ~ends
        separators = match_64_bytes(block, at, dialect.delimiter) & line
        quotes = match_64_bytes(block, at, QUOTE) & line if dialect.has_quotes else U64(0)
        if quotes | is_open | after_closing:
            quoted = quotes
            for doubling in range(6):
                quoted ^= quoted << U64(1 << doubling)
            quoted ^= U64(0) - is_open
            separators, closing = separators & ~quoted, quotes & ~quoted
            astray = quotes & quoted & ~(separators << U64(1) | after_edge)
            astray |= (closing << U64(1) | after_closing) & line & ~separators
            is_open, after_closing = quoted >> U64(63), closing >> U64(63)
            if astray or (ends and is_open):
                break
            marked += count_ones(quotes)
        after_edge, found = separators >> U64(63), count_ones(separators)
        for group in range(count, count + found, 4):  # a fixed number spares most branches
            for place in range(4):
                edges[U64(group + place)] = at + trailing_zeros(separators)
                separators &= separators - U64(1)
        count += found
        if ends:
            stop = edges[U64(count)] = at + trailing_zeros(ends)
            return stop if count == dialect.cells else -1, stop - start == count - 1 + marked
        at += 64
    return -1, False


@inline
def _note_cells(block: Array, dialect: Dialect, wanted: Wanted, found: Spans, row: int) -> None:
    for cell in wanted.cells:
        start, stop = wanted.edges[U64(cell)] + 1, wanted.edges[U64(cell + 1)]
        quotes = dialect.has_quotes & (byte_at(block, start) == QUOTE)
        column = U64(wanted.columns[U64(cell)])
        found.starts[column, U64(row)], found.ends[column, U64(row)] = start + quotes, stop - quotes


@inline
def _any_record(
    block: Array, start: int, end: int, dialect: Dialect, wanted: Wanted, found: Spans, row: int
) -> tuple[int, int, bool]:
    """Its end, its fault or zero, and whether all its cells are empty."""
    if not dialect.skips_spaces:
        stop, is_empty = _usual_record(block, start, dialect, wanted.edges)
        if stop >= 0:
            _note_cells(block, dialect, wanted, found, row)
            return stop, 0, is_empty and dialect.cells > 1
    has_quotes = dialect.has_quotes
    while True:
        stop, cells, is_empty = _record(
            block, start, end, dialect, has_quotes, wanted.columns, found, row
        )
        is_whole = stop >= 0 and cells == dialect.cells
        if is_whole or not (has_quotes and dialect.takes_stray_quotes):
            break
        has_quotes = False
    if stop < 0:
        return find(block, start, LF), stop, False
    return stop, 0 if is_whole else cells, is_empty and cells > 1


@kernel
def scan(
    block: Array,
    position: int,
    end: int,
    dialect: Dialect,
    header: Array,
    wanted: Wanted,
    found: Spans,
) -> int:
    """Empty rows and headers are passed over."""
    row = 0
    while position < end:
        first = byte_at(block, position)
        if first <= SPACE and is_line_end(byte_at(block, skip_blanks(block, position))):
            position = skip_blanks(block, position) + 1
            continue
        fault, is_comment = 0, dialect.has_comments and first == _HASH
        if is_comment:
            stop = find(block, position, LF)
            is_header = holds(block, position, min(position + 7, stop), header[:7])
            is_skipped = not is_header or holds(block, position, stop, header)
            fault = OTHER_HEADER
        else:
            stop, fault, is_empty = _any_record(block, position, end, dialect, wanted, found, row)
            is_skipped = is_empty or holds(block, position, stop, header)
        note_record(found, row, position, stop, fault)
        row += not is_skipped
        position = stop + 1
    return row


@inline
def _record_end(block: Array, position: int, end: int, dialect: Dialect, is_quoted: bool) -> int:
    """Where a record ends or a fault, from its start or from inside one of its quoted cells."""
    while True:
        while not is_quoted and dialect.skips_spaces and byte_at(block, position) == SPACE:
            position += 1
        if is_quoted or byte_at(block, position) == QUOTE:
            _, position = _quoted_cell(block, position + (not is_quoted), end, dialect)
        else:
            position = find(block, position, dialect.delimiter)
        if position < 0 or is_line_end(byte_at(block, position)):
            return position
        position, is_quoted = position + 1, False


@kernel
def certain_start(block: Array, position: int, end: int, dialect: Dialect) -> int:
    """A record's start after `position`, found without knowing what came before; else 0.

    A line starts either a record or inside a quoted cell. Where the second reading breaks the
    rule for quotes, the first is right.
    """
    while True:
        position = find(block, position, LF) + 1
        if position >= end:
            return 0
        if byte_at(block, position) != LF:
            stop = _record_end(block, position, end, dialect, True)
            if stop == BROKEN_QUOTES:
                return position
            if stop == UNCLOSED_QUOTE:
                return 0
            position = stop


@kernel
def after_last_record(block: Array, position: int, end: int, dialect: Dialect) -> int:
    """From a record's start: where the last record ends that more bytes could not change."""
    while position < end:
        stop = _record_end(block, position, end, dialect, False)
        if stop == BROKEN_QUOTES:
            stop = find(block, position, LF)
        if stop == UNCLOSED_QUOTE or stop + (byte_at(block, stop) != LF) >= end:
            break
        position = stop + 1 + (byte_at(block, stop) != LF and byte_at(block, stop + 1) == LF)
    return position


@kernel
def has_quote(block: Array, start: int, end: int) -> bool:
    quotes = U64(0)
    for position in range(start, end, 64):
        quotes |= match_64_bytes(block, position, QUOTE)
    return quotes != 0


@kernel
def undouble_quotes(offsets: Array, data: Array, ends: Array) -> None:
    to = start = 0
    for row in range(len(ends)):
        end = offsets[row + 1]
        while start < end:
            data[U64(to)] = byte = data[U64(start)]
            to, start = to + 1, start + (2 if byte == QUOTE and ends[row] < 0 else 1)
        offsets[row + 1] = to
