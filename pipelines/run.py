"""One run of a job: its inputs, its engine and its outputs."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from motherlode.pipelines.job import Answer, counted
from motherlode.pipelines.options import Options, byte_size
from motherlode.pipelines.progress import Progress
from motherlode.pipelines.readers.bad_records import BadRecords
from motherlode.pipelines.readers.files import File, find_files
from motherlode.pipelines.readers.layout import Hints, loosely
from motherlode.pipelines.readers.reader import Reader
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.where import Condition
from motherlode.pipelines.writers.atomic import atomic_file, check_writable
from motherlode.pipelines.writers.output import check_output, write_output
from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.transforms.dataflow import Engine, Flow
from motherlode.transforms.engines import start_engine


class Run(ExitStack):
    """Nothing is written where the user will look until `commit`."""

    def __init__(
        self,
        inputs: Any,
        options: Options,
        progress: Progress | None = None,
        others: Sequence[Any] = (),
    ) -> None:
        super().__init__()
        self.options, self.progress = options, progress
        self.conditions = tuple(map(Condition.parse, options.where))
        self._taken: set[str] = set()  # real paths that no output may replace
        self.given, self.inputs = inputs, self.find(inputs)
        self.other_inputs = list(map(self.find, others))
        self._files: dict[str, bytes] = {}  # to write on commit
        self._notes: list[str] = []
        if options.output:
            check_output(options.output, self._taken)
            self._taken.add(os.path.realpath(options.output))
        if options.bad_records:
            self.claim(options.bad_records)

    def find(self, inputs: Any) -> list[File] | pa.Table:
        """The files that paths name, or a caller's table."""
        paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        if not (
            isinstance(paths, list | tuple) and all(isinstance(p, str | os.PathLike) for p in paths)
        ):
            return items.as_table(inputs)
        files = find_files(map(os.fspath, paths))
        self._taken |= {os.path.realpath(file.path) for file in files}
        if self.options.engine != "local":
            refuse_pipes(
                files, f"workers of --engine {self.options.engine} open their input by name"
            )
        return files

    def is_taken(self, path: str) -> bool:
        """Whether a path is an input or an output of this run."""
        return os.path.realpath(path) in self._taken

    def claim(self, path: str, may_be_input: bool = False) -> None:
        """Check that one more file can be written."""
        inputs = self.inputs if may_be_input and isinstance(self.inputs, list) else []
        check_writable(path, self._taken - {os.path.realpath(file.path) for file in inputs})
        self._taken.add(os.path.realpath(path))

    def write_on_commit(self, path: str, content: bytes) -> None:
        self._files[path] = content

    @cached_property
    def engine(self) -> Engine:
        options = self.options
        started = start_engine(
            options.engine, options.workers, byte_size(options.memory), options.engine_arguments
        )
        return self.enter_context(started)

    @cached_property
    def bad_records(self) -> BadRecords | None:
        if not self.options.bad_records:
            return None
        bad_records = BadRecords(self.options.bad_records)
        self.callback(bad_records.close)
        return bad_records

    def open(
        self,
        wanted: Sequence[str],
        inputs: list[File] | pa.Table | None = None,
        format: str | None = None,
        *,
        wants_all: bool = False,
    ) -> Source:
        """The inputs, opened for a job that will ask for these columns."""
        options, tested = self.options, [condition.column for condition in self.conditions]
        hints = Hints(
            format or options.format,
            options.encoding,
            options.delimiter,
            tuple(options.names),
            tuple(options.null),
            (*wanted, *tested),
            wants_all,
        )
        source = Source(self.inputs if inputs is None else inputs, hints)
        self._notes += filter(None, [source.first.note])
        return source

    def reader(
        self,
        source: Source,
        columns: Sequence[str],
        weights: Sequence[str] = (),
        is_filtered: bool = True,
    ) -> Reader:
        """How to read `columns` as they are written, and `weights` as numbers."""
        needed, conditions = (
            list(dict.fromkeys([*columns, *weights])),
            self.conditions * is_filtered,
        )
        schema = source.schema(list(dict.fromkeys(needed + [c.column for c in conditions])))
        first = source.first
        is_checked = (
            first.has_fixed_columns and not self.options.mixed_columns and len(source.files) > 1
        )
        shows_progress = self.progress and self.options.engine == "local"
        if self.progress and shows_progress:
            self.progress.expect(source.stored_bytes)
        return Reader(
            source.hints,
            schema,
            tuple(needed),
            first.file.name,
            frozenset(map(loosely, first.columns)) - {""} if is_checked else None,
            conditions,
            tuple(weights),
            tuple(columns),
            self.bad_records,
            self.progress.advance if self.progress and shows_progress else None,
        )

    def read(
        self, source: Source, columns: Sequence[str], weights: Sequence[str] = ()
    ) -> Flow[pa.RecordBatch]:
        """The rows that `--where` keeps. There is always a batch, so that types are known."""
        reader = self.reader(source, columns, weights)
        splits = source.splits(reader.schema.names, self.engine.workers)
        return self.engine.spread(splits).map(reader.pieces).map(reader.batches)

    def commit(self, answer: Answer) -> Answer:
        if self.bad_records and (count := self.bad_records.commit()):
            self._notes.append(
                f"{counted(count, 'unreadable record')} set aside in {self.options.bad_records}"
            )
        if self.options.output and not answer.is_written:
            write_output(answer.rows, self.options.output)
        for path, content in self._files.items():  # last, so that a run that failed can be repeated
            with atomic_file(path) as sink:
                sink.write(content)
        return replace(answer, notes=[*answer.notes, *dict.fromkeys(self._notes)])


def refuse_pipes(inputs: list[File] | pa.Table, reason: str) -> None:
    for file in inputs if isinstance(inputs, list) else ():
        if file.size is None:
            raise InputError(
                f"{reason}, and {file.name} can be read only once; save it to a file first"
            )
