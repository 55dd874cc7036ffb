"""Where a run that goes on puts its rows, and the records that it sets aside."""

import os
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, BinaryIO

import pyarrow as pa

from motherlode.pipelines.job import Answer, counted
from motherlode.pipelines.readers.bad_records import BadRecord, as_line
from motherlode.pipelines.readers.files import File
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.stores import is_remote, store_of
from motherlode.pipelines.stores.store import failure_named
from motherlode.pipelines.writers.atomic import remove_drafts
from motherlode.pipelines.writers.output import is_folder, write_output
from motherlode.sketches.errors import InputError
from motherlode.sketches.ordered import joined_rows
from motherlode.transforms.live.answer import with_revision

UNREADABLE, UNTIMELY = "unreadable record", "late or misdated record"
_TOLD_ONE_BY_ONE, _TOLD_EVERY = 3, 60  # records; seconds


class Outlet:
    """A live answer's rows either add up, as parts, or replace one another. It pickles."""

    def __init__(self, run: Run, layout: Answer, adds_rows: bool, written: int = 0) -> None:
        """`layout` says how rows are shown. So many parts are `written` already."""
        self._output, self._screen, self._layout = run.options.output, run.screen, layout
        if self._output and adds_rows and not is_folder(self._output):
            raise InputError(
                "a live run adds rows as it goes, so --output takes a folder, like results/"
            )
        self._parts = Parts(self._output, written) if self._output and adds_rows else None
        self._latest = run.report.latest if run.report else None
        self._returned: list[pa.Table] = []  # for a caller in Python who gave no output
        self._rows = 0

    @property
    def finding(self) -> str:
        return f"{counted(self._rows, 'row')} written"

    def add(self, number: int, rows: pa.Table) -> None:
        self._rows += len(rows)
        if self._latest:
            self._latest.add(rows)
        if self._parts:
            self._parts.write(number, rows)
        if not self._screen.add(replace(self._layout, rows=rows)) and not self._parts:
            self._returned.append(rows)

    def replace(self, rows: pa.Table, records: int, revision: int, is_final: bool = False) -> None:
        if self._output:
            write_output(rows, self._output)
        answer = replace(self._layout, rows=rows, records=records)
        self._screen.replace(answer, with_revision(rows, revision), is_final)

    def returned(self) -> pa.Table:
        """The rows that have gone nowhere else."""
        return joined_rows([self._layout.rows.slice(0, 0), *self._returned])


class Parts:
    """Numbered files that each come whole, so a reader may take each as it appears."""

    def __init__(self, folder: str, written: int) -> None:
        """No more than `written` may be there."""
        self.folder = folder
        with failure_named(folder):
            store_of(folder).make_folder(folder)
            names = store_of(folder).names(folder)
        numbers = [
            found[1] for name in names if (found := re.fullmatch(r"part-(\d+)\.parquet", name))
        ]
        if any(len(number) < 10 or int(number) >= written for number in numbers):
            raise InputError(
                f"{folder} holds parts of another run, and rows would come twice; "
                "give that run's --state to go on from it, or another folder"
            )
        remove_drafts(folder, "part-")

    def write(self, number: int, rows: pa.Table) -> None:
        write_output(rows, os.path.join(self.folder, f"part-{number:010}.parquet"))


class SetAside:
    """A JSON Lines file that only grows, but for what a run that was killed wrote past its state."""

    def __init__(self, path: str | None, committed: Any, say: Callable[[str], None]) -> None:
        """Without a path, it is a new temporary file. So it is for an object, which cannot grow."""
        path = None if path and is_remote(path) else path
        self.path, self._say, self.counts = path and os.path.abspath(path), say, Counter[str]()
        self._file: BinaryIO | None = None
        self._told, self._told_at = 0, 0.0
        if committed and self.path and committed[0] == self.path and self._size() > committed[1]:
            os.truncate(self.path, committed[1])

    def add(self, kind: str, file: File, records: Iterable[BadRecord]) -> None:
        try:
            for place, reason, text in records:
                self._open().write(as_line(file, place, reason, text))
                self.counts[kind] += 1
                if self.counts[kind] <= _TOLD_ONE_BY_ONE:
                    self._say(
                        f"{file.name}, {place.unit} {place.number}: {reason}; set aside in {self.path}"
                    )
                    self._told, self._told_at = self._told + 1, time.monotonic()
            if self._file:
                self._file.flush()
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from error

    def remind(self) -> None:
        if self.counts.total() > self._told and time.monotonic() > self._told_at + _TOLD_EVERY:
            self._told, self._told_at = self.counts.total(), time.monotonic()
            for note in self.notes():
                self._say(f"so far, {note}")

    def notes(self) -> list[str]:
        return [
            f"{counted(count, kind)} set aside in {self.path}"
            for kind, count in self.counts.items()
        ]

    def position(self) -> Any:
        """For the state, which must not be on the disk before these records are."""
        if self._file and os.path.isfile(self.path or ""):
            os.fsync(self._file.fileno())
        return [self.path, self._size()]

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _size(self) -> int:
        return os.path.getsize(self.path) if self.path and os.path.isfile(self.path) else 0

    def _open(self) -> BinaryIO:
        if not self.path:
            descriptor, self.path = tempfile.mkstemp(".jsonl", "motherlode-set-aside-")
            os.close(descriptor)
        self._file = self._file or open(self.path, "ab")  # noqa: SIM115
        return self._file
