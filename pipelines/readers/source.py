"""The driver's view of a job's inputs: their columns and their splits."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.formats import open_layout
from motherlode.pipelines.readers.layout import Hints, Layout, loosely
from motherlode.pipelines.readers.tables.layout import InMemory
from motherlode.pipelines.readers.text.json_lines import JsonLines
from motherlode.pipelines.stores import is_remote
from motherlode.sketches import items
from motherlode.sketches.errors import InputError, suggestion

_MOST_FIELDS = 2000
_SMALLEST_SPLIT, _LARGEST_SPLIT = 1 << 23, 1 << 28
_TASK_BYTES, _TASK_FILES = 1 << 24, 512
_TINY_BYTES = 1 << 13


class Split(NamedTuple):
    number: int  # in the order of the input
    file: File
    layout: Layout | None = None  # None: the worker opens the file, and the driver need not
    part: range | None = None

    @property
    def share(self) -> float:
        """Of a cluster's task. Small files go together, and each costs something to open."""
        return 1 if self.layout else max((self.file.size or 0) / _TASK_BYTES, 1 / _TASK_FILES)

    @property
    def is_tiny(self) -> bool:
        """Whether opening it, which is Python's work, costs more than its records."""
        return 0 < (self.file.size or 0) < _TINY_BYTES and not is_remote(self.file.path)


def split_files(
    files: Sequence[File],
    size: int,
    layout_of: Callable[[File], Layout],
    opened: Collection[File] = (),
) -> Iterator[Split]:
    """Only files that are worth cutting are opened here."""
    numbers = itertools.count()
    for file in files:
        is_large = file.size is not None and file.size > size and not file.compression
        layout = layout_of(file) if is_large or file in opened else None
        for part in layout.splits(size) if layout and layout.columns else [None]:
            yield Split(next(numbers), file, layout, part)


class Source:
    """The first file that holds anything says what the columns are."""

    def __init__(self, inputs: Sequence[File] | pa.Table, hints: Hints) -> None:
        self.hints, self._opened = hints, dict[File, Layout]()
        self._late_fields: set[str] = set()  # found by a search, which need not be made again
        self.listed_folders: list[str] = []  # columns of folders that count among the plain ones
        self.parsed_later: list[str] = []  # columns whose text the summary reads as numbers
        self.warn: Callable[[str], None] | None = None  # of a field that live input may yet bring
        if isinstance(inputs, pa.Table):
            self.first: Layout = InMemory(inputs)
            self.files = [self.first.file]
            return
        self.files = list(inputs)
        for file in self.files:
            self.first = self._layout(file)
            if self.first.columns:
                break
        if hints.wants_all and isinstance(self.first, JsonLines):
            self._find_every_field()

    @property
    def stored_bytes(self) -> int | None:
        sizes = [file.size for file in self.files]
        return None if None in sizes else sum(filter(None, sizes))

    def schema(self, columns: Sequence[str]) -> pa.Schema:
        """The columns' types. An unknown name is refused here, before any work."""
        if not self.first.columns:
            return pa.schema(dict.fromkeys(columns, pa.string()))
        spelled, types = [self.first.spelling(name) for name in columns], self.first.types()
        for name in spelled:
            if name in types or name in self._late_fields or self.first.folder_column(name):
                continue
            if not self._occurs(name):
                others = " or the other inputs" if len(self.files) > 1 else ""
                advice = suggestion(name, list(filter(None, self.first.columns)), "fields")
                lack = f'no field "{name}" in {self.first.file.name}{others}'
                if not self.warn:
                    raise InputError(f"{lack}; {advice}")
                self.warn(f"so far there is {lack}; {advice}".rstrip("?"))
            self._late_fields.add(name)
        return pa.schema(
            {name: types.get(own, pa.string()) for name, own in zip(columns, spelled, strict=True)}
        )

    def plain_columns(self) -> list[str]:
        """The named columns that hold single values."""
        kinds = self.first.types()
        return [
            name
            for name in self.first.columns
            if name and not pa.types.is_nested(items.kept_type(kinds[name]))
        ] + self.listed_folders

    def item_columns(self, named: Sequence[str], besides: Sequence[str] = ()) -> list[str]:
        """The named columns, or else the only one."""
        others = [
            name for name in self.plain_columns() if loosely(name) not in map(loosely, besides)
        ]
        if not named and len(others) > 1:
            raise InputError(
                f"say which columns to count with --item; {self.first.file.name} has {', '.join(others[:30])}"
            )
        return list(named) or others or [items.PLAIN_COLUMN]

    def parse_while_reading(self, numeric: Iterable[str], kept: Iterable[str] = ()) -> None:
        """So that all workers share the parsing, and text among numbers is named by its line."""
        self.hints = replace(self.hints, measures=tuple(numeric), kept=tuple(kept))
        self.parsed_later = [name for name in self.hints.measures if name in self.hints.kept]

    def split_size(self, workers: int) -> int:
        return min(max((self.stored_bytes or 0) // (4 * workers), _SMALLEST_SPLIT), _LARGEST_SPLIT)

    def splits(self, columns: Sequence[str], workers: int) -> list[Split]:
        if isinstance(self.first, InMemory):
            slices = self.first.slices([self.first.spelling(name) for name in columns], 4 * workers)
            return [Split(number, part.file, part) for number, part in enumerate(slices)]
        return list(split_files(self.files, self.split_size(workers), self._layout, self._opened))

    def _find_every_field(self) -> None:
        """A pass over the files, since any line of JSON may bring a new field."""
        fields = dict.fromkeys(self.first.columns)
        for file in self.files:
            if file.size is None:
                self.first.note = (
                    f"the fields of {file.name} are those of its first lines, or of --item"
                )
            elif isinstance(layout := open_layout(file, self.hints), JsonLines):
                for field in layout.all_fields():
                    fields[field] = None
                    if len(fields) > _MOST_FIELDS:
                        raise InputError(
                            f"{file.name} brings the fields to over {_MOST_FIELDS:,}; choose some with --item"
                        )
        self.first.columns = list(fields)

    def _layout(self, file: File) -> Layout:
        if file not in self._opened:
            self._opened[file] = open_layout(file, self.hints)
        return self._opened[file]

    def _occurs(self, field: str) -> bool:
        """Whether a field that the first lines lack is further on. A pipe cannot be searched."""
        layouts = (open_layout(file, self.hints) for file in self.files if file.size)
        return any(
            (column := block.decode().batch[0]).null_count < len(column)
            for layout in layouts
            if not layout.has_fixed_columns
            for block in layout.blocks(None, [field])
        )
