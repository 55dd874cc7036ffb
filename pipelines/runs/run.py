"""One run of a job: its inputs, its engine and its outputs."""

import os
import tempfile
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from motherlode.pipelines.job import Answer, counted
from motherlode.pipelines.options.base import Options, byte_size
from motherlode.pipelines.options.streams import LiveOptions
from motherlode.pipelines.readers.bad_records import BadRecords
from motherlode.pipelines.readers.decimal_mark import find_decimal_mark
from motherlode.pipelines.readers.files import (
    File,
    expand,
    find_files,
    paths_of,
    real_paths,
    refuse_pipes,
)
from motherlode.pipelines.readers.layout import Form, Hints, loosely
from motherlode.pipelines.readers.partitions import folders_below, matching_files
from motherlode.pipelines.readers.reader import Reader
from motherlode.pipelines.readers.source import Source, Split
from motherlode.pipelines.readers.time_column import TimeColumn, with_spelling
from motherlode.pipelines.readers.where import Condition
from motherlode.pipelines.runs.evidence import Evidence
from motherlode.pipelines.runs.outputs import Outputs
from motherlode.pipelines.runs.progress import Progress
from motherlode.pipelines.runs.screen import Screen
from motherlode.pipelines.runs.submission import Submission, reach, with_package
from motherlode.pipelines.stores import real_path
from motherlode.pipelines.writers.atomic import make_folder_of
from motherlode.pipelines.writers.output import is_folder
from motherlode.pipelines.writers.staging import Staging
from motherlode.sketches import items
from motherlode.transforms.dataflow import Engine, Flow
from motherlode.transforms.engines import start_engine
from motherlode.transforms.local.engine import usable_cores

if TYPE_CHECKING:
    from motherlode.pipelines.live.continuation import Continuation
    from motherlode.pipelines.live.state import State
    from motherlode.pipelines.reports.report import Report


class Run(ExitStack):
    """Nothing is written where the user will look until `commit`."""

    only_checks = False  # then it locks no state, opens no stream and makes no folder

    def __init__(
        self,
        inputs: Any,
        options: Options,
        progress: Progress | None = None,
        others: Sequence[Any] = (),
        job: str = "",
        screen: Screen | None = None,
    ) -> None:
        super().__init__()
        self.options, self.progress = options, progress
        self.screen = screen or Screen(bool(options.output))
        self.conditions = tuple(map(Condition.parse, options.where))
        self.outputs = Outputs(options)
        settings = options.origin.job_file, getattr(options, "kafka_config", None)
        self.outputs.protect(map(real_path, filter(None, settings)))
        self._notes: list[str] = []
        self._said = set[str]()
        self.id, self._job, self._sides = uuid.uuid4().hex[:12], job, [inputs, *others]
        self.memory = byte_size(options.memory)
        self.found: list[list[File] | pa.Table] = []  # each input, in the order it was asked for
        self._split_files: list[File] | None = None
        self._submission = Submission(options, self.note)
        self.paths = paths_of(inputs) or []  # as the user gave them; none for a table
        self._submission.check(self.paths)
        self.evidence = Evidence()
        with ExitStack() as undone:
            undone.push(self)
            self.continuation = self._continuation()
            self.inputs = [] if self.is_live else self.find(inputs)
            self.other_inputs = list(map(self.find, others))
            self.outputs.claim_output(self.options.mirrors)
            for path in filter(None, [options.bad_records, options.run_record]):
                self.outputs.claim(path)
            self.report = self._report()
            for path in () if self.only_checks else options.origin.in_dated_folders:
                make_folder_of(path)
            undone.pop_all()

    @property
    def is_live(self) -> bool:
        return bool(self.continuation and self.continuation.is_live)

    @property
    def is_timed(self) -> bool:
        """Whether the job has windows, a half-life, a state or live input."""
        spans = (getattr(self.options, name, None) for name in ("window", "half_life", "state"))
        return self.is_live or any(spans)

    @property
    def workers_write(self) -> bool:
        """Whether a large result is written where it is made, since nobody here wants its rows."""
        options = self.options
        goes_on = self.is_live or getattr(options, "state", None)
        is_wanted = self.screen.wants_rows or options.report or goes_on
        return options.engine != "local" and is_folder(options.output or "") and not is_wanted

    @property
    def state(self) -> "State | None":
        return self.continuation.state if self.continuation else None

    @property
    def stored(self) -> Any:
        """The summary in `--state`, if an earlier run left one."""
        return self.state and self.state.summary

    @property
    def threads(self) -> int:
        """For work on this machine, whatever the engine."""
        return self.options.workers or usable_cores()

    @property
    def input_files(self) -> list[File]:
        """A table in memory has none."""
        return self.inputs if isinstance(self.inputs, list) else []

    @property
    def files(self) -> list[File]:
        return [file for each in self.found if isinstance(each, list) for file in each]

    @property
    def files_read(self) -> list[File]:
        """Without those that `--where` rules out, or that the state has read."""
        others = [file for each in self.found[1:] if isinstance(each, list) for file in each]
        return self.files if self._split_files is None else [*self._split_files, *others]

    def say(self, note: str) -> None:
        """A note that cannot wait for the end. It is not said twice running."""
        if note not in self._said:
            self._said = {note}
            self.screen.note(note)

    def note(self, note: str) -> None:
        self._notes.append(note)

    def find(self, inputs: Any) -> list[File] | pa.Table:
        """The files that paths name, or a caller's table."""
        if (paths := paths_of(inputs)) is None:
            self.found.append(items.as_table(inputs))
            return self.found[-1]
        self._submission.refuse_unreachable(paths)
        files = find_files(paths)
        if self.continuation and self.state:
            files = self.continuation.others(files)
        self.outputs.protect(real_paths(files))
        if self.options.engine != "local":
            refuse_pipes(
                files, f"workers of --engine {self.options.engine} open their input by name"
            )
        self.found.append(files)
        return files

    def staging(self) -> Staging:
        """Where workers write `--output`, out of sight."""
        staging = self.enter_context(closing(Staging.beside(str(self.options.output), self.id)))
        self._share(staging.folder, staging.output)
        return staging

    @cached_property
    def engine(self) -> Engine:
        options, arguments = self.options, self.options.engine_arguments
        if self._submission.is_on_dataflow:
            arguments = with_package(arguments, self.enter_context(tempfile.TemporaryDirectory()))
        engine = self.enter_context(
            start_engine(options.engine, options.workers, self.memory, arguments)
        )
        if self._submission.is_template:
            from motherlode.pipelines.runs.handover import Handover

            engine.ending = Handover(
                self._job,
                self._sides,
                options,
                self.id,
                self.found,
                engine.workers,
                self.screen.wants_rows,
            )
        return engine

    @cached_property
    def bad_records(self) -> BadRecords | None:
        if self.is_live or not self.options.bad_records:
            return None
        adds = bool(self.stored) or self.options.origin.adds_bad_records
        bad_records = BadRecords(self.options.bad_records, adds, self.id)
        self.callback(bad_records.close)
        self._share(bad_records.parts.folder, self.options.bad_records)
        return bad_records

    @property
    def form(self) -> Form:
        return Form(self.options.format, self.options.delimiter, tuple(self.options.names))

    def open(
        self,
        wanted: Sequence[str],
        inputs: list[File] | pa.Table | None = None,
        format: str | None = None,
        *,
        wants_all: bool = False,
        form: Form | None = None,
    ) -> Source:
        """The inputs, opened for a job that will ask for these columns; or others, in their `form`."""
        options, tested = self.options, [condition.column for condition in self.conditions]
        time = getattr(options, "time", None)
        form = form or self.form
        hints = Hints(
            format or form.format,
            options.encoding,
            form.delimiter,
            form.names,
            tuple(options.null),
            (*wanted, *tested, *filter(None, [time])),
            wants_all,
        )
        if self.continuation and self.continuation.feed:
            self.continuation.feed.hints = hints
        if self.continuation and self.is_live and inputs is None:
            inputs = self.continuation.sample()
        source = Source(self.inputs if inputs is None else inputs, hints)
        source.warn = self.say if self.is_live else None
        self._notes += filter(None, [source.first.note])
        if wants_all:
            source.listed_folders = folders_below(source, self.paths)
        if inputs is None and isinstance(self.inputs, list):
            self.inputs = source.files = matching_files(source, self.conditions)
        return source

    def reader(
        self,
        source: Source,
        columns: Sequence[str],
        weights: Sequence[str] = (),
        is_filtered: bool = True,
        time: TimeColumn | None = None,
    ) -> Reader:
        """How to read `columns` as they are written, and `weights` as numbers."""
        needed = list(dict.fromkeys([*columns, *weights]))
        conditions = self.conditions * is_filtered
        tested = [condition.column for condition in conditions]
        schema = source.schema(list(dict.fromkeys([*needed, *tested, *(time[:1] if time else ())])))
        first, zone = source.first, getattr(self.options, "timezone", None)
        timing = time or TimeColumn("", zone, self.options.date_order)
        conditions = tuple(with_spelling(each, source, timing) for each in conditions)
        compared = [each.column for each in conditions if each.compares_numbers]
        is_checked = (
            first.has_fixed_columns and not self.options.mixed_columns and len(source.files) > 1
        )
        for file in dict.fromkeys([source.files[0], source.files[-1]]) if not self.is_live else ():
            self._share(file.path, file.name)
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
            self.progress_over(source.stored_bytes),
            time,
            None if self.is_live else self.engine.meter,
            find_decimal_mark(source, [*weights, *source.hints.measures, *compared]),
        )

    def progress_over(self, stored_bytes: int | None) -> Callable[[int], None] | None:
        """What moves the bar along a pass, if it can be seen from here and has an end."""
        if not self.progress or self.options.engine != "local" or self.is_live:
            return None
        self.progress.expect(stored_bytes)
        return self.progress.advance

    def splits(self, source: Source, reader: Reader) -> list[Split]:
        """Of all the input, or with `--state` of what is new."""
        feed: Any = self.continuation and self.continuation.feed
        if not feed:
            if source.files is self.inputs:
                self._split_files = source.files
            return source.splits(reader.schema.names, self.engine.workers)
        feed.check = reader.check
        splits = feed.splits(source.split_size(self.engine.workers))
        self._notes += feed.loose_ends()
        self._split_files = list(
            {split.file.name: split.file for split in splits if split.file.name}.values()
        )
        return splits

    def read(
        self,
        source: Source,
        columns: Sequence[str],
        weights: Sequence[str] = (),
        time: TimeColumn | None = None,
        first_row: int | None = None,
    ) -> Flow[pa.RecordBatch]:
        """The rows that `--where` keeps. There is always a batch, so that types are known.

        From a `first_row` on, they are numbered in the order of the input.
        """
        reader = self.reader(source, columns, weights, time=time)
        pieces = self.engine.spread(self.splits(source, reader)).map(reader.pieces)
        if first_row is None:
            return pieces.map(reader.batches)
        return self.engine.numbered(pieces.map(reader.placed), first_row)

    def commit(self, answer: Answer) -> Answer:
        answer, state = replace(answer, **self.outputs.outcome), self.state
        if self.report:
            self.report.draw(answer)
        if state:
            state.confirm()
        if self.bad_records and (count := self.bad_records.commit()):
            path = self.options.bad_records
            self.outputs.set_aside = {"records": count, "file": path}
            self.note(f"{counted(count, 'unreadable record')} set aside in {path}")
        answer = replace(answer, notes=[*answer.notes, *dict.fromkeys(self._notes)])
        if self.report:
            self.report.write(answer)
        self.outputs.commit(answer)
        if state and state.has_committed:
            self.outputs.wrote.append({"file": state.path})
        return answer

    def unanswered(self, finding: str) -> Answer:
        return Answer(
            pa.table({}), 0, finding, list(dict.fromkeys(self._notes)), is_shown=True, has_run=False
        )

    def _share(self, path: str, name: str) -> None:
        """Refuse, before any work, a file or a folder that workers cannot use."""
        if path and self.options.engine != "local":
            self._submission.refuse_unreachable([name])
            self.engine.try_on_workers(partial(reach, path, name))

    def _continuation(self) -> "Continuation | None":
        options = self.options
        if not (isinstance(options, LiveOptions) and options.may_go_on(self.paths)):
            return None
        from motherlode.pipelines.live.continuation import Continuation

        continuation = self.enter_context(
            Continuation(self._job, self.paths, options, self.say, self.only_checks)
        )
        if continuation.is_live:
            self.outputs.protect(
                real_path(name)
                for path in continuation.paths
                for name in expand(path)
                if not os.path.isdir(path)
            )
            if self.progress:
                self.progress.hide()
        return continuation

    def _report(self) -> "Report | None":
        if not self.options.report:
            return None
        from motherlode.pipelines.reports.report import Report

        return Report(self, self._job, self._sides)
