"""Joining small batches, since a summary pays up to a millisecond for each, whatever its size."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from motherlode.sketches.summary import BATCH_ROWS

BATCH_BYTES = 1 << 22  # for each `BATCH_ROWS` that are wanted
_MOST_UNCOPIED = 8  # a batch may be a slice of buffers far larger than it shows


class Joiner:
    """Consecutive small batches of one schema become one. All else passes through, in order."""

    def __init__(self) -> None:
        self._held: list[pa.RecordBatch] = []
        self._rows = self._bytes = self._copied = 0

    def add(self, element: Any, rows: int) -> list[Any]:
        """What is ready, now that this has come, if so many rows are enough."""
        room = BATCH_BYTES * max(rows // BATCH_ROWS, 1)
        is_small = isinstance(element, pa.RecordBatch) and len(element) < rows // 2
        if not is_small or (size := element.get_total_buffer_size()) > room // 2:
            return [*self.rest(), element]
        fits = self._held and element.schema == self._held[0].schema
        ready = [] if fits and self._rows + len(element) <= rows else self.rest()
        self._held.append(element)
        self._rows, self._bytes = self._rows + len(element), self._bytes + size
        if len(self._held) >= self._copied + _MOST_UNCOPIED:
            self._held[self._copied :] = _together(self._held[self._copied :])
            self._copied = len(self._held)
        is_full = self._rows >= rows or self._bytes >= room
        return ready + self.rest() if is_full else ready

    def rest(self) -> list[pa.RecordBatch]:
        held, self._held = self._held, []
        self._rows = self._bytes = self._copied = 0
        return _together(held)


def _together(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    try:
        return [pa.concat_batches(batches)] if batches[1:] else batches
    except pa.ArrowException:  # dictionaries that no index of their type can hold together
        return batches


def joined(elements: Iterable[Any], rows: Callable[[], int] = lambda: BATCH_ROWS) -> Iterator[Any]:
    joiner = Joiner()
    for element in elements:
        yield from joiner.add(element, rows())
    yield from joiner.rest()
