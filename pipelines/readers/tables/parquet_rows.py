"""The rows of a Parquet text column, between its pages and its arrays.

Pages are inflated into the buffer that the array will have, and closed up there while they are
still in the cache.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.pipelines.readers.tables import parquet_scan as scanner
from motherlode.pipelines.readers.tables.parquet_scan import GAP, Rows
from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array

_MOST_BYTES = 2**31 - 1


class TextRows:
    """Rows that are spelled out, followed by rows that are still codes of the dictionary."""

    def __init__(self, usual_rows: int, usual_bytes: int) -> None:
        self.dictionary: TextRows | None = None
        self._usual_rows, self._usual_bytes = usual_rows, min(usual_bytes, _MOST_BYTES // 2)
        self._count = self._spelled = 0
        self._has_nulls, self._is_ascii = False, True
        self._rows = _new_rows(0, buffers.scratch(2 * GAP, np.uint8))

    def room_for(self, pages: Array) -> Array:
        """Where to inflate the next pages."""
        is_plain, size = pages["encoding"][0] == scanner.PLAIN, int(pages["size"].sum())
        if (count := self._count + int(pages["rows"].sum())) > len(self._rows.present):
            self._move(0, max(count + count // 2, self._usual_rows), self._rows.data)
        if is_plain:
            self._spell()
        self._reserve(size, self._usual_bytes * is_plain)
        return self._rows.data[self._size + GAP :][:size]

    def decode(self, pages: Array, has_nulls: bool) -> None:
        """Those that were just inflated."""
        known = self.dictionary._count if self.dictionary else 0
        bits = scanner.decode_pages(
            pages, self._size + GAP, has_nulls, known, self._rows, self._count
        )
        require(bits != scanner.DAMAGED)
        self._count += int(pages["rows"].sum())
        self._has_nulls, self._is_ascii = has_nulls, self._is_ascii and bits < 128
        if pages["encoding"][0] == scanner.PLAIN:
            self._spelled = self._count

    def taken(self, rows: int, is_last: bool) -> Iterator[pa.Array]:
        """Arrays of so many rows, and at last a shorter one."""
        if not (stop := self._count if is_last else self._count - self._count % rows):
            return
        if self._spelled or not self.dictionary:
            self._spell()
        for start in range(0, stop, rows):
            yield self._array(start, min(start + rows, stop))
        if not is_last:  # the arrays own these buffers now
            size = len(self._rows.data) if self._spelled else 2 * GAP
            self._move(stop, len(self._rows.present), buffers.scratch(size, np.uint8))

    @cached_property
    def values(self) -> pa.Array:
        """Of a dictionary."""
        return self._array(0, self._count)

    @property
    def _size(self) -> int:
        return int(self._rows.offsets[self._spelled])

    def _array(self, start: int, stop: int) -> pa.Array:
        present, codes, offsets, data = self._rows
        count, validity = stop - start, None
        if self._has_nulls and not present[start:stop].all():
            validity = pa.py_buffer(np.packbits(present[start:stop], bitorder="little"))
        if self.dictionary and not self._spelled:
            indices = pa.Array.from_buffers(
                pa.int32(), count, [validity, pa.py_buffer(codes[start + 1 : stop + 1])]
            )
            return pa.DictionaryArray.from_arrays(indices, self.dictionary.values, safe=False)
        stored = map(pa.py_buffer, (offsets[start : stop + 1], data[: offsets[stop] + GAP]))
        array = pa.Array.from_buffers(pa.string(), count, [validity, *stored])
        if not self._is_ascii:
            array.validate(full=True)
        return array

    def _spell(self) -> None:
        if self._spelled == self._count:
            return
        dictionary = self.dictionary or TextRows(0, 0)  # only nulls need none
        self._is_ascii &= dictionary._is_ascii
        if not self._has_nulls:
            self._rows.present[: self._count] = 1
        self._reserve(0, self._usual_bytes)
        while True:
            self._spelled = scanner.spell(dictionary._rows, self._rows, self._spelled, self._count)
            if self._spelled == self._count:
                return
            self._reserve(len(self._rows.data), 0)

    def _reserve(self, more: int, least: int) -> None:
        """Room for more bytes."""
        size, data = self._size, self._rows.data
        if (needed := size + more + 2 * GAP) > _MOST_BYTES:
            raise InputError(f"{self._count:,} values in a row hold more than 2 GB of text")
        if max(needed, least) > len(data):
            larger = min(max(needed + size // 2, least), _MOST_BYTES)
            self._rows = self._rows._replace(data=buffers.scratch(larger, np.uint8))
            self._rows.data[:size] = data[:size]

    def _move(self, start: int, room: int, data: Array) -> None:
        """Keep the rows from `start` on, in new arrays."""
        old, count, spelled = self._rows, self._count - start, max(self._spelled - start, 0)
        new = _new_rows(room, data)
        new.present[:count] = old.present[start : self._count]
        new.codes[spelled + 1 : count + 1] = old.codes[start + spelled + 1 : self._count + 1]
        if spelled:
            offsets = old.offsets[start : self._spelled + 1]
            np.subtract(offsets, offsets[0], new.offsets[: spelled + 1])
            if data is not old.data:
                data[: offsets[-1] - offsets[0]] = old.data[offsets[0] : offsets[-1]]
        self._rows, self._count, self._spelled = new, count, spelled


def _new_rows(room: int, data: Array) -> Rows:
    codes, offsets = (buffers.scratch(room + 2, np.int32) for _ in range(2))
    codes[0] = offsets[:2] = 0
    return Rows(buffers.scratch(room, np.uint8), codes, offsets, data)


def require(holds: Any) -> None:
    if not holds:
        raise OSError("a page is not what its header says")
