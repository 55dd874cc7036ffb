"""Writing stripped rows in order, to one file or to a mirror of the input, in bounded memory.

Workers write each shard's rows as parts in a hidden folder, and join the parts of each file.
Only when all are done does the driver move the files into place.
"""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from motherlode.pipelines.readers import delimited, fasta, json_lines, parquet, tables, whole_files
from motherlode.pipelines.readers.documents import FILE, Opened, given_folders
from motherlode.pipelines.readers.files import File, split_suffixes
from motherlode.pipelines.readers.formats import BY_SUFFIX
from motherlode.pipelines.readers.verbatim import AFTER
from motherlode.pipelines.run import Run
from motherlode.pipelines.writers.csv import write_csv
from motherlode.pipelines.writers.forms import Form, Tally, unified
from motherlode.pipelines.writers.json_lines import join
from motherlode.pipelines.writers.output import is_folder
from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.text import units
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.parcels import Parcel
from motherlode.transforms.plans.text.shards import Sharded
from motherlode.transforms.plans.text.strip import REMOVED, Stripped

_MIRRORED = {
    parquet.Parquet: "parquet",
    tables.Arrow: "arrow",
    delimited.Csv: "csv",
    delimited.Lines: "lines",
    json_lines.JsonLines: "jsonl",
    fasta.Fasta: "fasta",
    whole_files.WholeFile: "files",
}
_TABLES = ("parquet", "arrow", "csv")  # their parts wait as Arrow; other parts are final bytes


class _Part(NamedTuple):
    file: int
    first_row: int
    name: str
    tally: Tally


@dataclass(frozen=True)
class _Drafts:
    """What workers need in order to write."""

    folder: Path
    output: str  # as the user knows it
    form: Form
    format: str
    compressions: list[str | None]  # by file; there is one file unless the input is mirrored
    joiners: int
    delimiter: str = ","

    def write_parts(self, shard: Stripped) -> Iterator[Parcel]:
        if not len(shard.rows):
            return
        files = buffers.values(shard.rows[FILE], np.int64) * (len(self.compressions) > 1)
        removed, parts = buffers.values(shard.rows[REMOVED], np.int64), dict[int, list[_Part]]()
        if self.format not in _TABLES:
            offsets, data = buffers.offsets_and_bytes(self._as_text(shard.rows))
        for first, stop in pairwise(units.key_bounds(files).tolist()):
            file = int(files[first])
            with self._new_file(None if self.format in _TABLES else self.compressions[file]) as (
                name,
                sink,
            ):
                if self.format in _TABLES:
                    table = self.form.table(shard.rows.slice(first, stop - first))
                    with pa.ipc.new_stream(sink, table.schema) as writer:
                        writer.write(table)
                else:
                    sink.write(data[offsets[first] : offsets[stop]].data)
            part = _Part(file, shard.first_row, name, Tally.of(removed[first:stop]))
            parts.setdefault(file % self.joiners, []).append(part)
        yield from parts.items()

    def join_parts(self, _joiner: int, parcels: Iterable[Any]) -> Iterator[list[_Part]]:
        parts = sorted(part for some in parcels for part in some)
        yield [self.joined(file, list(own)) for file, own in groupby(parts, lambda part: part.file)]

    def joined(self, file: int, parts: list[_Part]) -> _Part:
        if len(parts) == 1 and self.format not in _TABLES:
            return parts[0]
        paths, compression = [self.folder / part.name for part in parts], self.compressions[file]
        is_encoded = self.format == "parquet" or (parts and self.format not in _TABLES)
        with self._new_file(None if is_encoded else compression) as (name, sink):
            if self.format in _TABLES:
                self._write_table(paths, compression, sink)
            else:
                for path in paths:  # compressed streams may follow one another
                    with open(path, "rb") as source:
                        shutil.copyfileobj(source, sink, 1 << 20)
        return _Part(file, 0, name, Tally.total([part.tally for part in parts]))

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

    def _write_table(self, paths: list[Path], compression: str | None, sink: Any) -> None:
        def read(path: Path, whole: bool) -> pa.Table:
            with pa.OSFile(str(path)) as source, pa.ipc.open_stream(source) as reader:
                return reader.read_all() if whole else pa.Table.from_batches([], reader.schema)

        empty = unified([read(path, False) for path in paths] or [self.form.empty_table()])
        batches = (
            b for path in paths for b in unified([empty, read(path, True)]).to_batches() if len(b)
        )
        if self.format == "csv":
            write_csv(empty.schema, batches, sink, self.delimiter)
            return
        if self.format == "arrow":
            writer = pa.ipc.new_file(sink, empty.schema)
        else:
            writer = pq.ParquetWriter(sink, empty.schema, compression=compression or "zstd")
        with writer:
            for batch in batches:
                writer.write(batch)

    @contextmanager
    def _new_file(self, compression: str | None) -> Iterator[tuple[str, Any]]:
        """Under a name of its own, so that a retried task disturbs no other."""
        name = uuid.uuid4().hex
        with _failure_named(self.output), open(os.path.join(self.folder, name), "wb") as stored:
            if not compression:
                yield name, stored
                return
            with pa.output_stream(stored, compression) as sink:
                yield name, sink


class Output:
    def __init__(self, run: Run, documents: Opened, form: Form) -> None:
        output, first = str(run.options.output), documents.source.first
        if is_folder(output) and isinstance(run.inputs, list):
            kind = _mirrored_format(documents, run.inputs)
            self._paths = _mirror(run, run.inputs, output)
            compressions = [_compression(file, kind) for file in run.inputs]
        else:
            self._paths = [
                os.path.join(output, "part-00000.parquet") if is_folder(output) else output
            ]
            suffix, compression = split_suffixes(self._paths[0])
            kind, compressions = BY_SUFFIX[suffix], [compression]
        self._is_mirror = is_folder(output) and isinstance(run.inputs, list)
        beside = next(
            path for path in Path(os.path.realpath(self._paths[0])).parents if path.exists()
        )
        with _failure_named(output):
            folder = Path(run.enter_context(tempfile.TemporaryDirectory(".tmp", ".strip.", beside)))
        delimiter = ","
        if self._is_mirror and isinstance(first, delimited.Csv):
            delimiter = chr(first.dialect.delimiter)
        joiners = 4 * run.engine.workers
        self._drafts = _Drafts(folder, output, form, kind, compressions, joiners, delimiter)

    def write(self, stripped: Flow[Stripped], corpus: Sharded) -> tuple[pa.Table, Tally]:
        """A row for each file written, and the totals."""
        drafts = self._drafts
        joined = stripped.map(drafts.write_parts).regroup(drafts.join_parts)
        ((read, made),) = corpus.layout.map(
            lambda layout, made: [(layout.rows, made)], joined
        ).collect()
        whole = {part.file: part for some in made for part in some}
        if drafts.format != "files" or not self._is_mirror:  # a file that is a row may be dropped
            whole |= {n: drafts.joined(n, []) for n in range(len(self._paths)) if n not in whole}
        parts = sorted(whole.values())
        with _failure_named(drafts.output):
            for folder in {
                os.path.dirname(os.path.abspath(self._paths[part.file])) for part in parts
            }:
                os.makedirs(folder, exist_ok=True)
            for part in parts:
                _move(os.path.join(drafts.folder, part.name), self._paths[part.file])
        written = {
            "file": pa.array([self._paths[part.file] for part in parts], pa.string()),
            "rows": pa.array([part.tally.kept for part in parts], pa.int64()),
            REMOVED: pa.array([part.tally.removed for part in parts], pa.int64()),
        }
        return pa.table(written), Tally.total([part.tally for part in parts], read)


def _move(draft: str, target: str) -> None:
    if os.path.exists(target):
        target = os.path.realpath(target)
        if not os.path.isfile(target):  # a device or a pipe is not ours to replace
            with open(draft, "rb") as source, open(target, "wb") as sink:
                shutil.copyfileobj(source, sink)
            return
        shutil.copymode(target, draft)
    os.replace(draft, target)


def _mirrored_format(documents: Opened, files: list[File]) -> str:
    first = documents.source.first
    kind = next((name for layout, name in _MIRRORED.items() if isinstance(first, layout)), None)
    odd = [f for f in files if f.size is None or f.suffix in whole_files.ARCHIVES]
    if kind is None or odd:
        name = (odd[0] if odd else first.file).name
        raise InputError(f"{name} cannot be mirrored; write to a .parquet, .csv or .jsonl file")
    return kind


def _mirror(run: Run, files: list[File], output: str) -> list[str]:
    folders = [
        *map(os.path.abspath, given_folders(run.given)),
        *(os.path.dirname(f.path) for f in files),
    ]
    root = os.path.commonpath(folders)
    paths = [os.path.join(output, os.path.relpath(file.path, root)) for file in files]
    for path in paths:
        if os.path.exists(path) and (run.is_taken(path) or os.path.isdir(path)):
            raise InputError(
                f"{path} is an input or a folder, and would be replaced; write to another folder"
            )
    return paths


def _compression(file: File, kind: str) -> str | None:
    if kind != "parquet":
        return file.compression
    try:
        codec = pq.read_metadata(file.path).row_group(0).column(0).compression
    except (IndexError, OSError, pa.ArrowException):  # it is empty, or its reader will say what
        return None
    return {"UNCOMPRESSED": "none", "LZ4_RAW": "lz4"}.get(codec, codec)


@contextmanager
def _failure_named(output: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"cannot write {output}: {reason}") from error
