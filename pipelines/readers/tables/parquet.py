"""Parquet files, split at their row groups."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.layout import Block, Hints
from motherlode.pipelines.readers.tables import parquet_text
from motherlode.pipelines.readers.tables.layout import MOST_ROWS, TableLayout, damage_named, ranges
from motherlode.sketches import buffers, items
from motherlode.sketches.errors import InputError

_BLOCK_BYTES = 1 << 23
_OPTIONS = {
    "buffer_size": 1 << 20,
    "pre_buffer": False,
    "page_checksum_verification": True,
    "coerce_int96_timestamp_unit": "us",  # Spark's times; in nanoseconds, the year 9999 would wrap
}


class Parquet(TableLayout):
    def __init__(self, file: File, _: Hints) -> None:
        if file.size is None or file.compression:
            raise InputError(f"Parquet is read from its end, so {file.name} must be a plain file")
        with (
            damage_named(file),
            file.native() as stored,
            pq.ParquetFile(stored, **_OPTIONS) as opened,
        ):
            super().__init__(file, opened.schema_arrow)
            groups = map(opened.metadata.row_group, range(opened.num_row_groups))
            self._rows = [group.num_rows for group in groups]

    def splits(self, size: int) -> list[range | None]:
        return ranges(len(self._rows), size, self.file)

    def blocks(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        part = part or range(len(self._rows))
        bytes_per_row = (self.file.size or 0) / (sum(self._rows) or 1)
        return self._blocks(
            self._batches(part, columns), columns, sum(self._rows[: part.start]), bytes_per_row
        )

    def _batches(self, part: range, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        with (
            damage_named(self.file),
            self.file.native() as stored,
            pq.ParquetFile(stored, **_OPTIONS) as opened,
        ):
            leaves = [opened.schema.column(n) for n in range(opened.metadata.num_columns)]
            names = set(columns)
            wanted = {n: leaf for n, leaf in enumerate(leaves) if _is_within(leaf.path, names)}
            for number in part:
                yield from _row_group(opened, stored, number, wanted, columns)


def _row_group(
    opened: pq.ParquetFile,
    stored: pa.NativeFile,
    number: int,
    leaves: dict[int, Any],
    columns: Sequence[str],
) -> Iterator[pa.RecordBatch]:
    group = _checked_group(opened, number, list(leaves))
    chunks = [(group.column(position), leaf) for position, leaf in leaves.items()]
    width = sum(4 + chunk.total_uncompressed_size / (group.num_rows or 1) for chunk, _ in chunks)
    rows = max(1, min(MOST_ROWS, int(_BLOCK_BYTES / (width or 1))))
    texts = {
        leaf.path: parquet_text.TextChunk(stored, chunk, leaf).arrays(rows)
        for chunk, leaf in chunks
        if parquet_text.can_read(chunk, leaf) and 0 < chunk.num_values == group.num_rows
    }
    others = [name for name in columns if name not in texts]
    batches = map(_with_valid_text, opened.iter_batches(rows, [number], others, use_threads=False))
    if not texts:
        yield from batches
        return
    for parts in itertools.zip_longest(*texts.values(), *[batches] * bool(others)):
        if any(part is None for part in parts):
            raise pa.ArrowInvalid("its columns differ in length")
        rest = items.select_stored(parts[-1], others).columns if others else []
        yield pa.record_batch([*parts[: len(texts)], *rest], [*texts, *others])


def codec_of(file: File) -> str | None:
    """That of its first column, by the name that pyarrow's writer takes."""
    with damage_named(file), file.native() as stored, pq.ParquetFile(stored) as opened:
        if not (opened.num_row_groups and opened.metadata.num_columns):
            return None
        codec = _checked_group(opened, 0, [0]).column(0).compression
    return {"UNCOMPRESSED": "none", "LZ4_RAW": "lz4"}.get(codec, codec)


def _checked_group(opened: pq.ParquetFile, number: int, leaves: list[int]) -> Any:
    """If a column's entry in the footer is damaged, asking for it aborts the process.

    Reading no rows makes the same checks, and raises.
    """
    next(opened.reader.iter_batches(0, [number], leaves, use_threads=False), None)
    return opened.metadata.row_group(number)


def _is_within(path: str, columns: set[str]) -> bool:
    return not columns.isdisjoint(itertools.accumulate(path.split("."), "{}.{}".format))


def _with_valid_text(batch: pa.RecordBatch) -> pa.RecordBatch:
    """pyarrow does not check UTF-8 as it reads. The check is slow, so ASCII is spared it."""
    for column in batch.columns:
        values = column.dictionary if pa.types.is_dictionary(column.type) else column
        if values.type != pa.string() or buffers.offsets_and_bytes(values)[1].max(initial=0) > 127:
            values.validate(full=True)
    return batch
