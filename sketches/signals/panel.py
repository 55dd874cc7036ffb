"""The latest values of many streams, side by side on common steps."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array, kernel

MOST_CELLS = 1 << 26
_SPARE_CELLS = 1 << 16


class Panel:
    """A row for each stream and a column for each step, with NaN where a stream has no value.

    Steps are at consecutive positions, and each has a label: a record's number or time, or the
    number of a step of time. Only the last `history` columns are sure to be kept.
    """

    def __init__(self, history: int) -> None:
        self.history, self.streams = history, 0
        self.first = self.used = 0  # the position of column 0, and how many columns are in use
        self._cells, self.labels = np.zeros((0, 0)), np.zeros(0, np.int64)
        self._taken = np.zeros(0, np.int64)  # by stream: values in the mean of its last column

    @property
    def cells(self) -> Array:
        return self._cells[: self.streams]

    @property
    def end(self) -> int:
        return self.first + self.used

    def add_columns(self, values: Array, labels: Array) -> Iterator[None]:
        """A step for each label, with a row of values for each stream. Pauses before old columns go."""
        done = 0
        while done < len(labels):
            count = self._make_room(len(values), len(labels) - done)
            new, given = slice(self.used, self.used + count), slice(done, done + count)
            self.cells[:, new], self.labels[new] = values[:, given], labels[given]
            self.used, done = self.used + count, done + count
            yield

    def add_points(
        self, streams: Array, positions: Array, labels: Array, values: Array, adds_up: bool
    ) -> Iterator[bool]:
        """Points by ascending position. Several in one cell are added up, or else averaged.

        Pauses before old columns go, and says whether the last column may still change.
        """
        if len(positions) and not self.used:
            self.first = int(positions[0])
        while len(positions):
            count = int(np.searchsorted(positions, self.end + self.history + _SPARE_CELLS))
            wanted = int(positions[min(count, len(positions) - 1)]) + 1 - self.end
            added = self._make_room(int(streams[:count].max(initial=-1)) + 1, wanted)
            self._cells[:, self.used : self.used + added] = np.nan
            count = int(np.searchsorted(positions, self.end + added))
            some = (each[:count] for each in (streams, positions, labels, values))
            _put(
                self._cells, self.labels, self._taken, self.first, self.used, added, *some, adds_up
            )
            self.used += added
            streams, positions, labels, values = (
                each[count:] for each in (streams, positions, labels, values)
            )
            yield not len(positions)

    def keep_streams(self, streams: Array) -> None:
        self._cells, self._taken = self._cells[streams], self._taken[streams]
        self.streams = len(streams)

    def _make_room(self, streams: int, wanted: int) -> int:
        """For so many streams and for up to so many more columns. Returns for how many."""
        self.streams = max(self.streams, streams)
        if self.streams * min(self.history, self.used + wanted) > MOST_CELLS:
            raise InputError(
                f"{self.streams:,} streams over {self.history:,} steps are more than "
                f"{MOST_CELLS:,} values; give a shorter window or a longer step"
            )
        rows, width = self._cells.shape
        if self.streams > rows or self.used + wanted > width:
            kept = min(self.used, self.history)
            spare = max(min(self.history, 1024), self.history // 8, _SPARE_CELLS // self.streams)
            width = min(self.history + spare, max(width, 2 * (kept + wanted)))
            rows = rows if self.streams <= rows else max(self.streams, rows * 5 // 4)
            self._move(rows, width, kept)
        return min(wanted, width - self.used)

    def _move(self, rows: int, width: int, kept: int) -> None:
        cells, labels, old = self._cells, self.labels, slice(self.used - kept, self.used)
        if (rows, width) != cells.shape:
            self._cells, self.labels = np.empty((rows, width)), np.zeros(width, np.int64)
            self._cells[len(cells) :, :kept] = np.nan
            self._taken = np.append(self._taken, np.zeros(rows - len(cells), np.int64))
        _shift(cells, old.start, kept, self._cells)
        self.labels[:kept] = labels[old]
        self.first, self.used = self.end - kept, kept

    def to_state(self) -> dict[str, Any]:
        kept = slice(max(self.used - self.history, 0), self.used)
        return {
            "end": self.end,
            "labels": self.labels[kept],
            "cells": self.cells[:, kept].ravel(),
            "taken": self._taken[: self.streams],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.used, self.streams = len(state["labels"]), len(state["taken"])
        self.labels, self.first = (
            checked(state["labels"], np.int64, self.used),
            int(state["end"]) - self.used,
        )
        cells = checked(state["cells"], np.float64, self.streams * self.used)
        require(
            not (np.abs(cells) > 1e200).any() and abs(self.first) < 2**61, "a value is too large"
        )
        self._cells = cells.reshape(self.streams, self.used)
        self._taken = checked(state["taken"], np.int64, self.streams, 0)


@kernel
def _shift(cells: Array, start: int, count: int, moved: Array) -> None:
    for stream in range(len(cells)):
        source, target = cells[stream, start:], moved[stream]
        for at in range(count):
            target[at] = source[at]


@kernel
def _put(
    cells: Array,
    column_labels: Array,
    taken: Array,
    first: int,
    used: int,
    added: int,
    streams: Array,
    positions: Array,
    labels: Array,
    values: Array,
    adds_up: bool,
) -> None:
    """A new column without a point takes the label after that of the column before."""
    stop = used + added
    for point in range(len(streams) + 1):
        column = positions[point] - first if point < len(streams) else stop
        while used < column:
            column_labels[used] = column_labels[used - 1] + 1
            used += 1
        if column == stop:
            return
        stream, value, used = streams[point], values[point], column + 1
        column_labels[column], before = labels[point], cells[stream, column]
        if np.isnan(before):
            cells[stream, column], taken[stream] = value, 1
        else:
            taken[stream] += 1
            cells[stream, column] += value if adds_up else (value - before) / taken[stream]
