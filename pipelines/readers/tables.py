"""Formats that hold typed columns: Parquet, Arrow, and a table in memory."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.layout import Block, Decoded, Hints, Layout, Place
from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array

_MOST_ROWS = 1 << 18
_BLOCK_BYTES = 1 << 23


class TableLayout(Layout):
    def __init__(self, file: File, schema: pa.Schema) -> None:
        self.file, self.schema = file, schema
        self._types = list(_leaves(schema))
        self.columns = [name for name, _ in self._types]

    def types(self) -> dict[str, pa.DataType]:
        return dict(self._types)

    def _roots(self, columns: Sequence[str]) -> list[int]:
        """The positions of the top-level fields that hold these columns."""
        held = [{name for name, _ in _leaves([field])} for field in self.schema]
        return [position for position, names in enumerate(held) if names & set(columns)]

    def _blocks(
        self,
        batches: Iterable[pa.RecordBatch],
        columns: Sequence[str],
        row: int,
        bytes_per_row: float,
        unit: str = "row",
    ) -> Iterator[Block]:
        with _damage_named(self.file):
            for batch in batches:
                yield Block(
                    partial(_decode, batch, columns, Place(unit, row + 1)),
                    int(len(batch) * bytes_per_row),
                )
                row += len(batch)


class Parquet(TableLayout):
    def __init__(self, file: File, _: Hints) -> None:
        if file.size is None or file.compression:
            raise InputError(f"Parquet is read from its end, so {file.name} must be a plain file")
        with _damage_named(file), pq.ParquetFile(file.path) as opened:
            super().__init__(file, opened.schema_arrow)
            self._rows = [
                opened.metadata.row_group(n).num_rows for n in range(opened.num_row_groups)
            ]

    def splits(self, size: int) -> list[range | None]:
        return _ranges(len(self._rows), size, self.file)

    def blocks(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        part = part or range(len(self._rows))
        bytes_per_row = (self.file.size or 0) / (sum(self._rows) or 1)
        return self._blocks(
            self._batches(part, columns), columns, sum(self._rows[: part.start]), bytes_per_row
        )

    def _batches(self, part: range, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        if not part:
            return
        metadata = pq.read_metadata(self.file.path)
        group = metadata.row_group(part.start)
        chunks = [
            c for n in range(group.num_columns) if (c := group.column(n)).path_in_schema in columns
        ]
        # A plain string takes four bytes or more. Below that, a dictionary is worth keeping:
        # each of its values is hashed once.
        coded = [c.path_in_schema for c in chunks if c.total_uncompressed_size < 4 * c.num_values]
        width = 4 * len(columns) + sum(c.total_uncompressed_size for c in chunks) / (
            group.num_rows or 1
        )
        with pq.ParquetFile(
            self.file.path,
            metadata=metadata,
            read_dictionary=coded,
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
        ) as opened:
            rows = max(1, min(_MOST_ROWS, int(_BLOCK_BYTES / width)))
            for number in part:
                yield from opened.iter_batches(rows, [number], columns, use_threads=False)


class Arrow(TableLayout):
    """An Arrow IPC file or stream; Feather is the former."""

    def __init__(self, file: File, _: Hints) -> None:
        self.file = file
        with _damage_named(file):
            reader = self._open()
        super().__init__(file, reader.schema)
        self._pipe = reader if file.size is None else None
        self._count = getattr(reader, "num_record_batches", 0)

    def splits(self, size: int) -> list[range | None]:
        return _ranges(self._count, size, self.file)

    def blocks(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        with _damage_named(self.file):
            roots = self._roots(columns)
            reader = self._pipe or self._open(pa.ipc.IpcReadOptions(included_fields=roots))
            batches = map(reader.get_batch, part or ()) if hasattr(reader, "get_batch") else reader
            for number, batch in enumerate(batches, part.start if part else 0):
                batch.validate(full=True)  # kernels trust its offsets
                share = (self.file.size or 0) / (self._count or math.inf) / (len(batch) or 1)
                slices = (batch.slice(row, _MOST_ROWS) for row in range(0, len(batch), _MOST_ROWS))
                yield from self._blocks(slices, columns, 0, share, f"batch {number + 1}, row")

    def _open(self, options: pa.ipc.IpcReadOptions | None = None) -> Any:
        if self.file.size is None:
            return pa.ipc.open_stream(self.file.open())
        with pa.input_stream(self.file.path, self.file.compression) as head:
            is_file = head.read(6) == b"ARROW1"
        if is_file and not self.file.compression:
            return pa.ipc.open_file(pa.OSFile(self.file.path), options=options)
        stream = pa.input_stream(self.file.path, self.file.compression)
        stream.read(8 if is_file else 0)  # a file is a stream between a mark and an index
        return pa.ipc.open_stream(stream, options=options)


class InMemory(TableLayout):
    """Rows of a caller's table, from its row number `first_row` on."""

    def __init__(self, table: pa.Table, first_row: int = 0) -> None:
        super().__init__(File("the table", "", table.nbytes), table.schema)
        self._table, self._first_row = table, first_row

    def slices(self, columns: Sequence[str], parts: int) -> list["InMemory"]:
        """Each with only the needed columns, so that only those travel to a worker."""
        roots = self._roots(columns)
        table, step = self._table.select(roots), max(_MOST_ROWS, len(self._table) // parts + 1)
        return [InMemory(table.slice(row, step), row) for row in range(0, len(table) or 1, step)]

    def blocks(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        bytes_per_row = (self.file.size or 0) / (len(self._table) or 1)
        return self._blocks(
            self._table.to_batches(_MOST_ROWS), columns, self._first_row, bytes_per_row
        )


def _ranges(count: int, size: int, file: File) -> list[range | None]:
    """A file's row groups or batches, in runs of about `size` bytes."""
    step = max(1, count * size // (file.size or 1))
    return [range(start, min(start + step, count)) for start in range(0, count, step)] or [None]


def _leaves(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[tuple[str, pa.DataType]]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _leaves(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.type


def _decode(batch: pa.RecordBatch, columns: Sequence[str], first: Place) -> Decoded:
    chosen = items.select(batch, columns)

    def describe(rows: Array) -> Iterator[tuple[Place, str]]:
        for row, record in zip(rows.tolist(), chosen.take(rows).to_pylist(), strict=True):
            yield first._replace(number=first.number + row), str(record)

    return Decoded(chosen, describe)


@contextmanager
def _damage_named(file: File) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"{file.name} is cut short, damaged or in another format: {reason}"
        ) from error
