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

from motherlode.pipelines.readers import spans
from motherlode.pipelines.readers.spans import NULL, PADDING, Cells
from motherlode.pipelines.readers.tables import parquet_scan as scanner
from motherlode.sketches import buffers
from motherlode.sketches.kernel import Array

_INFLATERS = {
    "UNCOMPRESSED": None,
    "SNAPPY": cramjam.snappy.decompress_raw_into,  # half as fast again as Arrow's
    "ZSTD": cramjam.zstd.decompress_into,
}
_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE"}
_RUN_BYTES, _RUN_PAGES, _MOST_RUN_ROWS = 1 << 20, 26, 1 << 28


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
        self._values: pa.Array | None = None  # the dictionary, once an array has needed it
        self._set_dictionary(spans.padded(), 0)

    def arrays(self, rows: int) -> Iterator[pa.Array]:
        """The column, `rows` at a time."""
        parts: list[Cells] = []
        room = rows
        for run in self._runs():
            while len(run.starts):
                parts.append(run.only(slice(room)))
                run, room = run.only(slice(room, None)), room - len(parts[-1].starts)
                if not room:
                    yield self._array(parts)
                    parts, room = [], rows
        if parts:
            yield self._array(parts)

    def _array(self, parts: list[Cells]) -> pa.Array:
        if any(len(part.block) for part in parts):
            return spans.text_array(
                [part if len(part.block) else self._dictionary.only(part.starts) for part in parts]
            )
        if self._values is None:
            self._values = spans.text_array([self._dictionary.only(slice(-1))])
        codes = np.concatenate([part.starts for part in parts]) if parts[1:] else parts[0].starts
        indices = pa.array(codes, mask=codes == NULL if codes.min() == NULL else None)
        return pa.DictionaryArray.from_arrays(indices, self._values, safe=False)

    def _runs(self) -> Iterator[Cells]:
        """Rows from several pages at once. With an empty block, `starts` are dictionary codes."""
        left = self._chunk.num_values
        for stored, pages in self._pages():
            block, rows = self._inflated(stored, pages), int(pages["rows"].sum())
            if pages["kind"][0] == scanner.DICTIONARY:
                _require(left == self._chunk.num_values)  # or waiting codes would outlive theirs
                self._set_dictionary(block, rows)
                continue
            _require(rows <= min(left, _MOST_RUN_ROWS))
            is_plain, known = (
                pages["encoding"][0] == scanner.PLAIN,
                len(self._dictionary.starts) - 1,
            )
            present, starts = (
                buffers.scratch(count, np.int32) for count in (pages["rows"].max(), rows)
            )
            ends = buffers.scratch(rows, np.int32) if is_plain else starts
            _require(
                scanner.decode_pages(block, pages, self._has_nulls, known, present, starts, ends)
            )
            yield Cells(block if is_plain else np.zeros(0, np.uint8), starts, ends)
            if not (left := left - rows):
                return
        _require(not left)

    def _pages(self) -> Iterator[tuple[Array, Array]]:
        """Stored bytes, and the pages in them that can be decoded together."""
        position = self._chunk.data_page_offset
        if 0 < (self._chunk.dictionary_page_offset or 0) < position:
            position = self._chunk.dictionary_page_offset
        end, stored = position + self._chunk.total_compressed_size, buffers.view(None)
        _require(0 <= position <= end <= self._file.size())
        fields = np.empty((scanner.FIELDS + 1, scanner.FIELDS), np.int64)
        while position < end:
            pages = np.zeros(_RUN_PAGES, scanner.PAGE)
            count = scanner.find_pages(stored, _RUN_BYTES, pages, fields[1:], fields[0])
            if count > 0:
                yield stored, pages[:count]
                used = int(pages["start"][count - 1] + pages["stored_size"][count - 1])
                position, stored = position + used, stored[used:]
                continue
            _require(count == scanner.CUT_SHORT and len(stored) < end - position)
            self._file.seek(position)
            stored = buffers.view(
                self._file.read_buffer(min(_RUN_BYTES + 2 * len(stored), end - position))
            )

    def _inflated(self, stored: Array, pages: Array) -> Array:
        block, inflate = (
            buffers.scratch(int(pages["size"].sum()) + PADDING, np.uint8),
            _INFLATERS[self._chunk.compression],
        )
        source, target = stored.data, block.data
        for start, stored_size, size, raw_size, checksum, *_ in pages.tolist():
            page, raw_size = source[start : start + stored_size], raw_size if inflate else size
            _require(
                raw_size <= stored_size
                and (checksum == scanner.ABSENT or zlib.crc32(page) == checksum % 2**32)
            )
            target[:raw_size] = page[:raw_size]
            try:
                _require(
                    raw_size == size
                    or (
                        inflate
                        and inflate(page[raw_size:], target[raw_size:size]) == size - raw_size
                    )
                )
            except cramjam.DecompressionError as error:
                raise OSError(error) from error
            target = target[size:]
        return block

    def _set_dictionary(self, block: Array, count: int) -> None:
        """Its cells end with a null, which the code NULL, being -1, picks."""
        _require(4 * count <= len(block))
        starts, ends = np.full((2, count + 1), NULL, np.int32)
        _require(scanner.walk_plain(block, 0, len(block) - PADDING, starts[:-1], ends[:-1]))
        self._dictionary = Cells(block, starts, ends)
        self._values = None


def _require(holds: Any) -> None:
    if not holds:
        raise OSError("a page is not what its header says")
