"""Parquet's text columns, read from their pages.

pyarrow spends longer on these than all the rest of a job takes, so their usual encodings are
decoded here. Every other column is left to pyarrow.
"""

import zlib
from collections.abc import Iterator
from typing import Any

import cramjam
import numpy as np
import pyarrow as pa

from motherlode.pipelines.readers.tables import parquet_scan as scanner
from motherlode.pipelines.readers.tables.parquet_rows import TextRows, require
from motherlode.sketches import buffers
from motherlode.sketches.kernel import Array

_INFLATERS = {
    "UNCOMPRESSED": None,
    "SNAPPY": cramjam.snappy.decompress_raw_into,  # half as fast again as Arrow's
    "ZSTD": cramjam.zstd.decompress_into,
}
_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE"}
_RUN_BYTES, _RUN_PAGES, _MOST_RUN_ROWS = 1 << 20, 26, 1 << 28
_SPARE_ROWS = 1 << 16  # for the pages that reach past an array's end


def can_read(chunk: Any, column: Any) -> bool:
    """Whether this module reads a column chunk, given its `ColumnSchema`."""
    is_flat = column.max_repetition_level == 0 and column.max_definition_level <= 1
    is_text = chunk.physical_type == "BYTE_ARRAY" and column.logical_type.type == "STRING"
    is_usual = chunk.compression in _INFLATERS and set(chunk.encodings) <= _ENCODINGS
    return is_flat and is_text and is_usual and not chunk.file_path


class TextChunk:
    """One text column of one row group. Damage raises OSError."""

    def __init__(self, file: pa.NativeFile, chunk: Any, column: Any) -> None:
        self._file, self._chunk, self._has_nulls = file, chunk, column.max_definition_level > 0

    def arrays(self, rows: int) -> Iterator[pa.Array]:
        """The column, `rows` at a time."""
        left = self._chunk.num_values
        usual_bytes = self._chunk.total_uncompressed_size * min(rows, left) // left
        is_cut = rows < left
        held = TextRows(min(rows, left) + _SPARE_ROWS * is_cut, usual_bytes + _RUN_BYTES * is_cut)
        for stored, pages in self._pages():
            count = int(pages["rows"].sum())
            if pages["kind"][0] == scanner.DICTIONARY:
                require(left == self._chunk.num_values and 4 * count <= pages["size"][0])
                held.dictionary = TextRows(0, 0)
                self._add(held.dictionary, stored, pages, False)
                continue
            require(count <= min(left, _MOST_RUN_ROWS))
            self._add(held, stored, pages, self._has_nulls)
            left -= count
            yield from held.taken(rows, is_last=not left)
            if not left:
                return
        require(not left)

    def _pages(self) -> Iterator[tuple[Array, Array]]:
        """Stored bytes, and the pages in them that can be decoded together."""
        position = self._chunk.data_page_offset
        if 0 < (self._chunk.dictionary_page_offset or 0) < position:
            position = self._chunk.dictionary_page_offset
        end, stored = position + self._chunk.total_compressed_size, buffers.view(None)
        require(0 <= position <= end <= self._file.size())
        fields = np.empty((scanner.FIELDS + 1, scanner.FIELDS), np.int64)
        while position < end:
            pages = np.zeros(_RUN_PAGES, scanner.PAGE)
            count = scanner.find_pages(stored, _RUN_BYTES, pages, fields[1:], fields[0])
            if count > 0:
                yield stored, pages[:count]
                used = int(pages["start"][count - 1] + pages["stored_size"][count - 1])
                position, stored = position + used, stored[used:]
                continue
            require(count == scanner.CUT_SHORT and len(stored) < end - position)
            self._file.seek(position)
            stored = buffers.view(
                self._file.read_buffer(min(_RUN_BYTES + 2 * len(stored), end - position))
            )

    def _add(self, held: TextRows, stored: Array, pages: Array, has_nulls: bool) -> None:
        inflate = _INFLATERS[self._chunk.compression]
        source, target = stored.data, held.room_for(pages).data
        for start, stored_size, size, raw_size, checksum, *_ in pages.tolist():
            page, raw_size = source[start : start + stored_size], raw_size if inflate else size
            require(raw_size <= stored_size)
            require(checksum == scanner.ABSENT or zlib.crc32(page) == checksum % 2**32)
            target[:raw_size] = page[:raw_size]
            if inflate and raw_size < size:
                try:
                    require(inflate(page[raw_size:], target[raw_size:size]) == size - raw_size)
                except cramjam.DecompressionError as error:
                    raise OSError(error) from error
            target = target[size:]
        held.decode(pages, has_nulls)
