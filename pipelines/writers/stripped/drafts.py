"""What workers do with stripped rows: write each shard's as parts, then join each file's parts."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from isal import igzip

from motherlode.pipelines.inputs.bundles import FILE
from motherlode.pipelines.readers.text.verbatim import AFTER
from motherlode.pipelines.writers.csv import write_csv
from motherlode.pipelines.writers.json_lines import join
from motherlode.pipelines.writers.staging import Staging
from motherlode.pipelines.writers.stripped.forms import Form, Tally, no_table, unified
from motherlode.sketches import buffers
from motherlode.sketches.text import units
from motherlode.transforms.plans.text.parcels import Parcel
from motherlode.transforms.plans.text.shards import Rows
from motherlode.transforms.plans.text.strip import REMOVED

_TABLES = ("parquet", "arrow", "csv")  # their parts wait as Arrow; other parts as their text


class Part(NamedTuple):
    file: int
    first_row: int
    name: str
    tally: Tally


@dataclass(frozen=True)
class Drafts:
    """What workers need in order to write."""

    staging: Staging
    form: Form
    format: str
    compressions: list[str | None]  # by file; there is one file unless the input is mirrored
    joiners: int
    delimiter: str = ","

    def write_parts(self, shard: Rows) -> Iterator[Parcel]:
        if not len(shard.rows):
            return
        files = buffers.values(shard.rows[FILE], np.int64) * (len(self.compressions) > 1)
        removed, parts = buffers.values(shard.rows[REMOVED], np.int64), dict[int, list[Part]]()
        if self.format not in _TABLES:
            offsets, data = buffers.offsets_and_bytes(self._as_text(shard.rows))
        for first, stop in pairwise(units.key_bounds(files).tolist()):
            file = int(files[first])
            with self._new_file(None) as (name, sink):
                if self.format in _TABLES:
                    table = self.form.table(shard.rows.slice(first, stop - first))
                    with pa.ipc.new_stream(sink, table.schema) as writer:
                        writer.write(table)
                else:
                    sink.write(data[offsets[first] : offsets[stop]].data)
            part = Part(file, shard.first_row, name, Tally.of(removed[first:stop]))
            parts.setdefault(file % self.joiners, []).append(part)
        yield from parts.items()

    def join_parts(self, _joiner: int, parcels: Iterable[Any]) -> Iterator[list[Part]]:
        parts = sorted(part for some in parcels for part in some)
        yield [self.joined(file, list(own)) for file, own in groupby(parts, lambda part: part.file)]

    def joined(self, file: int, parts: list[Part]) -> Part:
        if len(parts) == 1 and self.format not in _TABLES and not self.compressions[file]:
            return parts[0]
        paths, compression = [part.name for part in parts], self.compressions[file]
        # One stream for the whole file: some readers of zstd stop silently after its first frame.
        with self._new_file(None if self.format == "parquet" else compression) as (name, sink):
            if self.format in _TABLES:
                self._write_table(paths, compression, sink)
            else:
                for path in paths:
                    with self.staging.open(path) as source:
                        shutil.copyfileobj(source, sink, 1 << 20)
        return Part(file, 0, name, Tally.total([part.tally for part in parts]))

    def _as_text(self, rows: pa.RecordBatch) -> pa.Array:
        if self.format == "jsonl":
            return self.form.json_lines(rows)
        text = rows[self.form.text].cast(pa.large_string())
        if self.format == "lines":
            return join(text, rows[AFTER].cast(text.type))
        if self.format == "fasta":
            head = join(">", rows["id"].cast(text.type), " ", rows["description"].cast(text.type))
            wrapped = pc.replace_substring_regex(text, ".{1,80}", "\\0\n")
            return join(pc.ascii_rtrim_whitespace(head), "\n", wrapped)
        return text

    def _write_table(self, paths: list[str], compression: str | None, sink: Any) -> None:
        def read(path: str, whole: bool) -> pa.Table:
            with self.staging.open(path) as source, pa.ipc.open_stream(source) as reader:
                return reader.read_all() if whole else pa.Table.from_batches([], reader.schema)

        empty = unified([read(path, False) for path in paths] or [self.form.empty_table()])
        batches = (
            b for path in paths for b in unified([empty, read(path, True)]).to_batches() if len(b)
        )
        if self.format == "csv":
            write_csv(empty.schema, batches, sink, self.delimiter)
            return
        if self.format == "arrow":  # its file has one dictionary for all batches, so none is kept
            plain = pa.schema(
                f.with_type(f.type.value_type) if pa.types.is_dictionary(f.type) else f
                for f in empty.schema
            )
            writer, batches = pa.ipc.new_file(sink, plain), (batch.cast(plain) for batch in batches)
        else:
            try:
                writer = pq.ParquetWriter(sink, empty.schema, compression=compression or "zstd")
            except pa.ArrowNotImplementedError as error:  # as for a JSON object that is always {}
                raise no_table(error) from None
        with writer:
            for batch in batches:
                writer.write(batch)

    @contextmanager
    def _new_file(self, compression: str | None) -> Iterator[tuple[str, Any]]:
        with self.staging.new_file() as (name, stored):
            if not compression:
                yield name, stored
                return
            is_gzip = compression == "gzip"  # Arrow's takes the slowest level, and no other
            with (
                igzip.IGzipFile("", "wb", 2, stored, 0)
                if is_gzip
                else pa.output_stream(stored, compression)
            ) as sink:
                yield name, sink
