"""Joining small batches, since a summary pays up to a millisecond for each, whatever its size."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

BATCH_ROWS, BATCH_BYTES = 1 << 15, 1 << 22


class Joiner:
    """Consecutive small batches of one schema become one. All else passes through, in order."""

    def __init__(self, rows: int = BATCH_ROWS) -> None:
        self._enough, self._held = rows, list[pa.RecordBatch]()
        self._rows = self._bytes = 0

    def add(self, element: Any) -> list[Any]:
        """What is ready, now that this has come."""
        is_small = isinstance(element, pa.RecordBatch) and len(element) < self._enough // 2
        if not is_small or (size := element.get_total_buffer_size()) > BATCH_BYTES // 2:
            return [*self.rest(), element]
        ready = self.rest() if self._held and element.schema != self._held[0].schema else []
        self._held.append(element)
        self._rows, self._bytes = self._rows + len(element), self._bytes + size
        is_full = self._rows >= self._enough or self._bytes >= BATCH_BYTES
        return ready + self.rest() if is_full else ready

    def rest(self) -> list[pa.RecordBatch]:
        held, self._held, self._rows, self._bytes = self._held, [], 0, 0
        try:
            return [pa.concat_batches(held)] if held[1:] else held
        except pa.ArrowException:  # dictionaries that no index of their type can hold together
            return held


def joined(elements: Iterable[Any], rows: int = BATCH_ROWS) -> Iterator[Any]:
    joiner = Joiner(rows)
    for element in elements:
        yield from joiner.add(element)
    yield from joiner.rest()
