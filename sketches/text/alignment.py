"""The similarity of two short texts (Takeda, Fukuda, Nanri, Yamasaki and Tamari 2003).

It is the score of their best common pattern with `*` wildcards: its units, less a penalty for each
block of them. Phrases are paired in the best order by the Hungarian method, and their scores added.
Scores are whole numbers, in which a unit is worth `WORTH`, so that ties are exact.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers
from motherlode.sketches.kernel import I64, U64, Array, inline, kernel
from motherlode.sketches.text import arrays
from motherlode.sketches.text.phrases import Coded, Spelling

WORTH = 10_000
LONGEST = 2000  # units of a text
_NEVER = -(2**30)
_STAR, _BACKSLASH = b"*\\"


class Aligner(NamedTuple):
    """The penalty, and room to work in."""

    penalty: int
    best: Array  # the best score of two prefixes
    open: Array  # the same, for patterns whose last block ends where both prefixes do
    weights: Array  # the score of each pair of phrases
    vectors: Array  # the Hungarian method's, as named below


_ROW_PRICE, _COLUMN_PRICE, _ROW_OF, _CAME_FROM, _SLACK, _IS_SEEN = range(6)


class _Pen(NamedTuple):
    spelling: Spelling
    separator: int  # after each word or line
    joiner: Array  # between phrases
    partners: Array  # by unit of the left phrase: that of the right one, or -1
    data: Array


def aligner(coded: Coded, penalty: int) -> Aligner:
    longest, most = (np.diff(bounds).max(initial=0) + 1 for bounds in (coded.phrases, coded.texts))
    best, opened = np.empty((2, longest**2), np.int32)
    return Aligner(
        penalty, best, opened, np.empty((most, most), np.int32), np.empty((6, most), I64)
    )


def patterns(
    coded: Coded, spelling: Spelling, room: Aligner, pairs: Array, separator: int, joiner: str
) -> pa.Array:
    """The best pattern of each pair, in the order of the left text. A backslash escapes a star."""
    first, stop = (coded.phrases[coded.texts[pairs[:, 0] + end]] for end in (0, 1))
    between = buffers.view(joiner.encode())
    most = 2 * (spelling.stops[stop - 1] - spelling.starts[first]) + (4 + len(between)) * (
        stop - first
    )
    partners, offsets = np.empty(LONGEST, I64), np.zeros(len(pairs) + 1, I64)
    pen = _Pen(spelling, separator, between, partners, np.empty(most.sum() + 1, np.uint8))
    _write_patterns(coded, room, pairs, pen, offsets)
    return arrays.strings(offsets, pen.data[: offsets[-1]].copy())


@kernel
def similarity(coded: Coded, room: Aligner, left: int, right: int) -> int:
    """Leaves in `room` which phrase of the text with fewer goes with each phrase of the other."""
    if coded.texts[left + 1] - coded.texts[left] > coded.texts[right + 1] - coded.texts[right]:
        left, right = right, left
    ours, theirs = coded.texts[left], coded.texts[right]
    rows, columns = coded.texts[left + 1] - ours, coded.texts[right + 1] - theirs
    for row in range(rows):
        for column in range(columns):
            room.weights[row + 1, column + 1] = _align(coded, room, ours + row, theirs + column, 1)
    return _assign(room, rows, columns)


@inline
def _align(coded: Coded, room: Aligner, ours: int, theirs: int, kept: int) -> int:
    """The score of two phrases. Row i of the tables is at i & kept, so 1 keeps two and -1 all."""
    start, width = coded.phrases[theirs] - 1, coded.phrases[theirs + 1] - coded.phrases[theirs] + 1
    for j in range(width):
        room.best[U64(j)], room.open[U64(j)] = 0, _NEVER
    score = 0
    for i in range(coded.phrases[ours + 1] - coded.phrases[ours]):
        unit, above, here = (
            coded.units[U64(coded.phrases[ours] + i)],
            (i & kept) * width,
            (i + 1 & kept) * width,
        )
        score, room.best[U64(here)], room.open[U64(here)] = 0, 0, _NEVER
        for j in range(1, width):
            corner = U64(above + j - 1)
            ending = max(room.open[corner], room.best[corner] - room.penalty) + WORTH
            ending = ending if coded.units[U64(start + j)] == unit else _NEVER
            score = max(score, max(ending, room.best[U64(above + j)]))
            room.best[U64(here + j)], room.open[U64(here + j)] = score, ending
    return score


@inline
def _assign(room: Aligner, rows: int, columns: int) -> int:
    """Give each row a column, for the highest total. Both count from 1; column 0 is a root."""
    state = room.vectors
    for column in range(columns + 1):
        state[_ROW_PRICE, column] = state[_COLUMN_PRICE, column] = state[_ROW_OF, column] = 0
    for row in range(1, rows + 1):
        state[_ROW_OF, 0] = row
        column = _find_free_column(room, columns)
        while column:
            before = state[_CAME_FROM, column]
            state[_ROW_OF, column], column = state[_ROW_OF, before], before
    return state[_COLUMN_PRICE, 0]


@inline
def _find_free_column(room: Aligner, columns: int) -> int:
    """Grow the tree of tight edges from the root's row, changing prices, until one is reached."""
    state, reached = room.vectors, 0
    for column in range(columns + 1):
        state[_SLACK, column], state[_IS_SEEN, column] = -_NEVER, 0
    while state[_ROW_OF, reached]:
        state[_IS_SEEN, reached] = 1
        row, least, nearest = state[_ROW_OF, reached], -_NEVER, 0
        for column in range(1, columns + 1):
            if not state[_IS_SEEN, column]:
                prices = state[_ROW_PRICE, row] + state[_COLUMN_PRICE, column]
                slack = -room.weights[row, column] - prices
                if slack < state[_SLACK, column]:
                    state[_SLACK, column], state[_CAME_FROM, column] = slack, reached
                if state[_SLACK, column] < least:
                    least, nearest = state[_SLACK, column], column
        for column in range(columns + 1):
            if state[_IS_SEEN, column]:
                state[_ROW_PRICE, state[_ROW_OF, column]] += least
                state[_COLUMN_PRICE, column] -= least
            else:
                state[_SLACK, column] -= least
        reached = nearest
    return reached


@inline
def _trace(coded: Coded, room: Aligner, ours: int, theirs: int, partners: Array) -> None:
    """Follow the whole tables back, taking the earliest and fewest blocks among equals."""
    i, j = (
        coded.phrases[ours + 1] - coded.phrases[ours],
        coded.phrases[theirs + 1] - coded.phrases[theirs],
    )
    width, is_in_block = j + 1, False
    for unit in range(i):
        partners[unit] = -1
    while is_in_block or room.best[i * width + j] > 0:
        at = i * width + j
        if not is_in_block and room.best[at - width] == room.best[at]:
            i -= 1
        elif not is_in_block and room.best[at - 1] == room.best[at]:
            j -= 1
        else:
            is_in_block = room.open[at - width - 1] + WORTH == room.open[at]
            i, j = i - 1, j - 1
            partners[i] = j


@inline
def _write_star(pen: _Pen, to: int) -> int:
    pen.data[to], pen.data[to + 1] = _STAR, pen.separator
    return to + 1 + (pen.separator != 0)


@inline
def _write_phrase(coded: Coded, ours: int, theirs: int, pen: _Pen, to: int) -> int:
    first, i, j = coded.phrases[ours], 0, 0  # the next units of the two, if no star comes between
    for unit in range(coded.phrases[ours + 1] - first):
        if pen.partners[unit] < 0:
            continue
        if unit != i or pen.partners[unit] != j:
            to = _write_star(pen, to)
        for at in range(pen.spelling.starts[first + unit], pen.spelling.stops[first + unit]):
            byte, pen.data[to] = pen.spelling.data[at], _BACKSLASH
            to += byte == _STAR or byte == _BACKSLASH
            pen.data[to], to = byte, to + 1
        i, j = unit + 1, pen.partners[unit] + 1
    if first + i < coded.phrases[ours + 1] or coded.phrases[theirs] + j < coded.phrases[theirs + 1]:
        to = _write_star(pen, to)
    return to - (pen.separator != 0)


@inline
def _partner(room: Aligner, phrase: int, ours: int, theirs: int) -> int:
    """The right text's phrase that goes with one of the left's, or -1. They have so many."""
    if ours > theirs:
        return room.vectors[_ROW_OF, phrase + 1] - 1
    for column in range(theirs):
        if room.vectors[_ROW_OF, column + 1] == phrase + 1:
            return column
    return -1


@kernel
def _write_patterns(coded: Coded, room: Aligner, pairs: Array, pen: _Pen, offsets: Array) -> None:
    to = 0
    for pair in range(len(pairs)):
        left, right = pairs[pair, 0], pairs[pair, 1]
        similarity(coded, room, left, right)
        ours, theirs = coded.texts[left], coded.texts[right]
        for phrase in range(ours, coded.texts[left + 1]):
            sizes = coded.texts[left + 1] - ours, coded.texts[right + 1] - theirs
            other = theirs + _partner(room, phrase - ours, sizes[0], sizes[1])
            if other >= theirs and _align(coded, room, phrase, other, -1):
                for byte in pen.joiner[: len(pen.joiner) * (to > offsets[pair])]:
                    pen.data[to], to = byte, to + 1
                _trace(coded, room, phrase, other, pen.partners)
                to = _write_phrase(coded, phrase, other, pen, to)
        offsets[pair + 1] = to
