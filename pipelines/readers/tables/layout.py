"""Formats that hold typed columns: what they share, Arrow, and a table in memory."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.layout import Block, Decoded, Hints, Layout, Place
from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array

MOST_ROWS = 1 << 18


class TableLayout(Layout):
    def __init__(self, file: File, schema: pa.Schema) -> None:
        self.file, self.schema = file, schema
        self._types = list(items.leaves(schema))
        self.columns = [name for name, _ in self._types]

    def types(self) -> dict[str, pa.DataType]:
        return dict(self._types) | {field.name: field.type for field in self.schema}

    def spelling(self, name: str) -> str:
        is_struct = name not in self.columns and name in self.schema.names
        return name if is_struct else super().spelling(name)

    def _roots(self, columns: Sequence[str]) -> list[int]:
        """The positions of the top-level fields that hold these columns."""
        wanted = set(columns)
        held = [{field.name, *dict(items.leaves([field]))} for field in self.schema]
        return [position for position, names in enumerate(held) if names & wanted]

    def _blocks(
        self,
        batches: Iterable[pa.RecordBatch],
        columns: Sequence[str],
        row: int,
        bytes_per_row: float,
        unit: str = "row",
    ) -> Iterator[Block]:
        with damage_named(self.file):
            for batch in batches:
                yield Block(
                    partial(_decode, batch, columns, Place(unit, row + 1)),
                    int(len(batch) * bytes_per_row),
                )
                row += len(batch)


class Arrow(TableLayout):
    """An Arrow IPC file or stream; Feather is the former."""

    def __init__(self, file: File, _: Hints) -> None:
        self.file = file
        with damage_named(file):
            reader = self._open()
        super().__init__(file, reader.schema)
        self._pipe = reader if file.size is None else None
        self._count = getattr(reader, "num_record_batches", 0)

    def splits(self, size: int) -> list[range | None]:
        return ranges(self._count, size, self.file)

    def blocks(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        with damage_named(self.file):
            roots = self._roots(columns)
            reader = self._pipe or self._open(pa.ipc.IpcReadOptions(included_fields=roots))
            numbers = part or range(self._count)
            batches = map(reader.get_batch, numbers) if hasattr(reader, "get_batch") else reader
            for number, batch in enumerate(batches, part.start if part else 0):
                batch.validate(full=True)  # kernels trust its offsets
                share = (self.file.size or 0) / (self._count or math.inf) / (len(batch) or 1)
                slices = (batch.slice(row, MOST_ROWS) for row in range(0, len(batch), MOST_ROWS))
                yield from self._blocks(slices, columns, 0, share, f"batch {number + 1}, row")

    def _open(self, options: pa.ipc.IpcReadOptions | None = None) -> Any:
        if self.file.size is None:
            return pa.ipc.open_stream(self.file.open())
        with pa.input_stream(self.file.native(), self.file.compression) as head:
            is_file = head.read(6) == b"ARROW1"
        if is_file and not self.file.compression:
            return pa.ipc.open_file(self.file.native(), options=options)
        stream = pa.input_stream(self.file.native(), self.file.compression)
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
        table, step = self._table.select(roots), max(MOST_ROWS, len(self._table) // parts + 1)
        return [InMemory(table.slice(row, step), row) for row in range(0, len(table) or 1, step)]

    def blocks(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        bytes_per_row = (self.file.size or 0) / (len(self._table) or 1)
        return self._blocks(
            self._table.to_batches(MOST_ROWS), columns, self._first_row, bytes_per_row
        )


def ranges(count: int, size: int, file: File) -> list[range | None]:
    """A file's row groups or batches, in runs of about `size` bytes."""
    step = max(1, count * size // (file.size or 1))
    return [range(start, min(start + step, count)) for start in range(0, count, step)] or [None]


def _decode(batch: pa.RecordBatch, columns: Sequence[str], first: Place) -> Decoded:
    chosen = items.select_stored(batch, columns)

    def describe(rows: Array) -> Iterator[tuple[Place, str]]:
        for row, record in zip(rows.tolist(), chosen.take(rows).to_pylist(), strict=True):
            yield first._replace(number=first.number + row), str(record)

    return Decoded(chosen, describe)


@contextmanager
def damage_named(file: File) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowException) as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"{file.name} is cut short, damaged or in another format: {reason}"
        ) from error
