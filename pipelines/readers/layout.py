"""What every format supplies: a file's columns, its splits, and their blocks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from motherlode.pipelines.readers.files import File
from motherlode.sketches import items
from motherlode.sketches.errors import InputError, suggestion
from motherlode.sketches.kernel import Array


@dataclass(frozen=True)
class Hints:
    """What the user said about the files, and which columns the job will ask for."""

    format: str | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    names: tuple[str, ...] = ()
    null: tuple[str, ...] = ()  # cells of CSV and TSV that are missing values
    wanted: tuple[str, ...] = ()
    wants_all: bool = False  # the job describes every column there is
    checks: tuple[tuple[str, Callable[[pa.Array], dict[int, str]]], ...] = ()  # a column's bad rows
    measures: tuple[str, ...] = ()  # a model's numeric columns, parsed where the line is known
    kept: tuple[str, ...] = ()  # those that are only checked, since they go out as written


class Form(NamedTuple):
    """The options that say how a file is laid out."""

    format: str | None = None
    delimiter: str | None = None
    names: tuple[str, ...] = ()


class Place(NamedTuple):
    """Where a record is. Counting the lines before a split would mean reading them, so that is
    put off until a message needs it."""

    unit: str  # "line" or "row"
    number: int  # from 1, not counting the lines before `after_byte`
    after_byte: int = 0


class Decoded(NamedTuple):
    """A block's records, the unreadable ones among them."""

    batch: pa.RecordBatch
    describe: Callable[[Array], Iterator[tuple[Place, str]]]  # ascending rows: place and text
    faults: Sequence[tuple[Array, Callable[[int], str]]] = ()  # rows, and a row's reason


class Block(NamedTuple):
    decode: Callable[[], Decoded]  # may run on another thread
    stored_bytes: int  # for the progress bar


class Layout(ABC):
    """One file, opened far enough to know its columns. It pickles, but for a pipe's."""

    file: File
    columns: list[str]  # empty for a file that holds nothing
    has_fixed_columns = True
    note = ""  # what the user should know of how the file was read

    def types(self) -> dict[str, pa.DataType]:
        return dict.fromkeys(self.columns, pa.string())

    @property
    def folder_columns(self) -> dict[str, str | None]:
        """Those that Hive-style folders add, with their values. The file's own come first."""
        partition = self.file.partition
        own = set(map(loosely, self.columns)) if partition else ()
        return {name: value for name, value in partition.items() if loosely(name) not in own}

    def folder_column(self, name: str) -> str | None:
        return next((own for own in self.folder_columns if loosely(own) == loosely(name)), None)

    def splits(self, size: int) -> list[range | None]:
        """Parts of about `size` stored bytes that can be read apart. None is the whole file."""
        return [None]

    @abstractmethod
    def blocks(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        """The named columns, as this file spells them. It must have each."""

    def records(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        """Like `blocks`, but a column may be a folder's, or be named twice."""
        stored = self._stored(columns)
        for block in self.blocks(part, stored):
            yield block._replace(decode=partial(self._decode_with_folders, block, stored, columns))

    def sample(self, columns: Sequence[str]) -> pa.RecordBatch:
        """Some of the first records. Even a pipe can still be read from its start."""
        stored = self._stored(columns)
        return self._with_folders(self._sample(stored), stored, columns)

    def _sample(self, columns: Sequence[str]) -> pa.RecordBatch:
        first = next(self.blocks(None, columns), None)
        return first.decode().batch[:1000] if first else self._no_sample(columns)

    def _stored(self, columns: Sequence[str]) -> list[str]:
        """One column is read in any case, for the number of rows."""
        folders = set(map(loosely, self.folder_columns))
        own = [name for name in dict.fromkeys(columns) if loosely(name) not in folders]
        return own or self.columns[:1]

    def _decode_with_folders(
        self, block: Block, stored: list[str], columns: Sequence[str]
    ) -> Decoded:
        decoded = block.decode()
        return decoded._replace(batch=self._with_folders(decoded.batch, stored, columns))

    def _with_folders(
        self, batch: pa.RecordBatch, stored: list[str], columns: Sequence[str]
    ) -> pa.RecordBatch:
        found = dict(zip(stored, batch.columns, strict=True))
        for name in (name for name in columns if name not in found):
            value = self.folder_columns[self.folder_column(name) or name]
            found[name] = pa.repeat(pa.scalar(value, pa.string()), len(batch))
        return pa.record_batch([found[name] for name in columns], list(columns))

    def _no_sample(self, columns: Sequence[str]) -> pa.RecordBatch:
        return pa.record_batch([pa.nulls(0)] * len(columns), list(columns))

    def spelling(self, name: str) -> str:
        """This file's name for a column. Case and spaces around it count only to tell two apart."""
        matches = [name] * self.columns.count(name)
        matches = matches or [column for column in self.columns if loosely(column) == loosely(name)]
        if len(matches) > 1:
            raise InputError(
                f'{len(matches)} columns of {self.file.name} are named "{name}"; rename one'
            )
        matches = matches or list(filter(None, [self.folder_column(name)]))
        if not matches:
            advice = suggestion(name, [*self.columns, *self.folder_columns])
            raise InputError(f'no column "{name}" in {self.file.name}; {advice}')
        return matches[0]


def empty_rows(schema: pa.Schema) -> Decoded:
    batch = items.empty_batch(schema)
    return Decoded(items.select_stored(batch, schema.names), lambda _: iter(()))


def loosely(name: str) -> str:
    return name.strip().casefold()
