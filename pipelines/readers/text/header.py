"""Finding the separator and the header of a CSV or TSV file, as people really save them."""

import csv
import io
import re
from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

from motherlode.pipelines.readers.layout import Hints, loosely

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 60
_KINDS = re.compile(
    r"(?P<address>\d{1,3}(\.\d{1,3}){3})"
    r"|(?P<time>(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d.*)?)"
    r"|(?P<number>[-+]?\.?\d[\d.,]*([eE][-+]?\d+)?)"
)


class Header(NamedTuple):
    delimiter: str
    names: list[str]
    start: int = 0  # characters before the header
    end: int = 0  # and up to the data
    skips_spaces: bool = False


class _Row(NamedTuple):
    cells: list[str]
    start: int
    end: int
    filled: int  # cells


def find_header(text: str, usual: str, hints: Hints) -> Header:
    """The likeliest reading of a file's first lines. `usual` is the format's own separator."""
    first, *others = dict.fromkeys(hints.delimiter or usual + _DELIMITERS)
    fit, header = reading = _read(text, first, usual, hints)
    is_perfect = fit[:4] == (len(set(map(loosely, hints.wanted))), True, 1, 0)
    if is_perfect and set(others).isdisjoint(text[: header.end]):
        others = []  # none could fit better
    readings = [reading, *(_read(text, delimiter, usual, hints) for delimiter in others)]
    if hints.delimiter == " ":  # columns may be aligned by runs of spaces
        readings.append(_read(text, " ", usual, hints, is_aligned=True))
    return max(readings, key=lambda reading: reading[0])[1]


def _read(
    text: str, delimiter: str, usual: str, hints: Hints, is_aligned: bool = False
) -> tuple[tuple[float, ...], Header]:
    """A header with this separator, and how well it fits."""
    rows = _rows(text, delimiter, is_aligned or delimiter != " ")
    filled = [row for row in rows if row.filled]
    if not filled:
        return (), Header(delimiter, list(hints.names))
    width = Counter(len(row.cells) for row in reversed(filled)).most_common(1)[0][0]
    if hints.names:
        fitting = sum(len(row.cells) == len(hints.names) for row in filled)
        return (fitting,), Header(delimiter, list(hints.names), skips_spaces=is_aligned)
    wanted = {loosely(name) for name in hints.wanted}
    # Without a column to look for, one word above the rows is their name rather than a title.
    name = filled[0].cells[0].strip()
    is_name = (
        not wanted
        and re.fullmatch(r"[\w.-]+", name)
        and (delimiter != usual or len(filled[0].cells) == width)
    )
    header = next(
        (
            row
            for row, following in zip(rows, [*rows[1:], None], strict=True)
            if row.filled
            and (
                (is_name and following and following.filled)
                or not _is_title(row, following, width, wanted)
            )
            and (wanted or not _groups_columns(row, filled))
        ),
        filled[0],
    )
    body = [row for row in filled if row.start >= header.start]
    named = len(wanted & set(map(loosely, header.cells)))
    agreeing = sum(len(row.cells) == len(header.cells) for row in body) / len(body)
    fit = named, len(header.cells) > 1, agreeing, -header.start, len(header.cells)
    spaced = text[header.start : header.end].count(f"{delimiter} ") == len(header.cells) - 1 > 0
    names = [cell.strip() for cell in header.cells]
    skips_spaces = is_aligned if delimiter == " " else spaced
    return fit, Header(delimiter, names, header.start, header.end, skips_spaces)


def _is_title(row: _Row, following: _Row | None, width: int, wanted: set[str]) -> bool:
    if following is None or wanted & set(map(loosely, row.cells)):
        return False
    if row.filled == 1 and row.cells[0].strip():
        return width > 1 or (bool(wanted) and not following.filled)
    is_odd, is_sparse = len(row.cells) != width, row.filled < width
    if not following.filled or row.cells[0].startswith("#"):
        return is_odd or (is_sparse and bool(wanted))
    return bool(wanted) and (is_odd or row.filled <= width // 2)


def _groups_columns(row: _Row, filled: list[_Row]) -> bool:
    """Whether it has a few names for groups of columns, whose own are in the next row."""
    if row.filled > len(row.cells) - 2 or len(below := filled[filled.index(row) + 1 :]) < 3:
        return False
    names, *body = (each.cells for each in below)
    return (
        below[0].filled > row.filled
        and len(set(filter(None, names))) == below[0].filled
        and not any(map(_kind, names))
        and any(all(map(_kind, column)) for column in zip(*body, strict=False))
    )


def may_be_record(header: Header, text: str) -> bool:
    """Whether its names look like the values under them."""
    names, below = header.names, text[header.end :]
    first = (
        next(csv.reader([below[:4096].splitlines()[0]], delimiter=header.delimiter))
        if below
        else []
    )
    if (
        any(
            name and _kind(cell) and not _kind(name)
            for name, cell in zip(names, first, strict=False)
        )
        and len(names) > 1
    ):
        return False  # the usual case, which spares many small files the rest
    rows = _rows(below, header.delimiter, header.skips_spaces)
    body = [[cell.strip() for cell in row.cells] for row in rows if len(row.cells) == len(names)]
    body = [cells for cells in body if cells != names or len(names) == 1]
    words = " ".join(names).split()
    if set(map(_kind, words)) == {"number"}:
        return not _are_numbered(words, body)
    alike, recurs = set[str | None](), []
    for name, column in zip(names, zip(*body, strict=True), strict=False):
        kinds = set(map(_kind, filter(None, column)))
        if name and len(kinds) == 1 and None not in kinds:
            if kinds != {_kind(name)}:
                return False
            alike |= kinds
        elif name:
            recurs.append(column.count(name) > 1)
    return bool(alike - {"number"}) or (any(recurs) and (bool(alike) or all(recurs)))


def _are_numbered(names: list[str], body: list[list[str]]) -> bool:
    """Places and years name columns, and so do codes above fractions."""
    if not all(name.isdecimal() and len(name) < 19 for name in names):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(names)}
    has_fractions = len(body) > 1 and all("." in cell for cells in body for cell in cells)
    return steps == {1} or names == ["0"] or has_fractions


def _kind(cell: str) -> str | None:
    found = _KINDS.fullmatch(cell.strip())
    return found.lastgroup if found else None


def _rows(text: str, delimiter: str, skips_spaces: bool) -> list[_Row]:
    lines, rows = io.StringIO(text, newline=""), list[_Row]()
    reader = csv.reader(
        iter(lines.readline, ""), delimiter=delimiter, skipinitialspace=skips_spaces
    )
    try:
        for cells in islice(reader, _SAMPLE_ROWS):
            start, empty = rows[-1].end if rows else 0, [*map(str.strip, cells)].count("")
            rows.append(_Row(cells, start, lines.tell(), len(cells) - empty))
    except csv.Error:
        pass  # a cell too long to sample; the rows before it will do
    return rows
