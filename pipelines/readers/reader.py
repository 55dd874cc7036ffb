"""What a worker does with a split: batches that hold the needed columns of the wanted rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.pipelines.readers.bad_records import BadRecord, BadRecords
from motherlode.pipelines.readers.decimal_mark import DecimalMark
from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.formats import open_layout
from motherlode.pipelines.readers.layout import (
    Block,
    Decoded,
    Hints,
    Layout,
    Place,
    empty_rows,
    loosely,
)
from motherlode.pipelines.readers.source import Split
from motherlode.pipelines.readers.text.layout import where
from motherlode.pipelines.readers.time_column import TimeColumn
from motherlode.pipelines.readers.where import Condition
from motherlode.sketches import buffers, items, numbers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.measures import not_a_number, parse_all
from motherlode.sketches.times import RECORD_TIME
from motherlode.transforms.dataflow import Placed


class Wanted(NamedTuple):
    """What a job reads: columns as they are written, as numbers, and as times."""

    columns: Sequence[str]
    weights: Sequence[str] = ()
    time: TimeColumn | None = None


class Piece(NamedTuple):
    """A block of a split, not yet decoded."""

    order: tuple[int, int]  # the split's number, and the block's within it
    file: File
    block: Block


class Sifted(NamedTuple):
    batch: pa.RecordBatch
    unreadable: Iterator[BadRecord] | None
    describe: Callable[[Array], Iterator[tuple[Place, str]]]  # ascending rows of the batch


@dataclass(frozen=True)
class Reader:
    hints: Hints
    schema: pa.Schema  # the job's columns, then any more that conditions need
    columns: tuple[str, ...]
    first_name: str
    first_columns: frozenset[str] | None  # what every file must have, if that is checked
    conditions: tuple[Condition, ...] = ()
    weights: tuple[str, ...] = ()  # checked here, where the line is known
    as_written: tuple[str, ...] = ()  # weights that are items too, and so stay text
    bad_records: BadRecords | None = None
    progress: Callable[[int], None] | None = None
    time: TimeColumn | None = None  # parsed into one more column
    meter: Callable[[str, int], None] | None = None  # adds to one of the engine's counters
    decimal_mark: DecimalMark = DecimalMark()

    def pieces(self, split: Split) -> Iterator[Piece]:
        if not split.number:  # so that even an empty input's columns have types
            yield Piece((0, 0), split.file, Block(partial(empty_rows, self.schema), 0))
        layout = split.layout or open_layout(split.file, self.hints)
        if not layout.columns:
            return
        for number, block in enumerate(layout.records(split.part, self.check(layout))):
            decode = partial(_renamed, block.decode, self.schema.names)
            yield Piece((split.number, number), split.file, block._replace(decode=decode))

    def batches(self, piece: Piece) -> Iterator[pa.RecordBatch]:
        batch, unreadable, _ = self.sift(piece)
        bad = 0
        if unreadable and self.bad_records:
            bad = self.bad_records.set_aside(piece.order, piece.file, unreadable)
        elif unreadable:
            place, reason, _ = next(unreadable)
            raise InputError(
                f"{where(piece.file, place)}: {reason} (--bad-records PATH sets such records aside)"
            )
        if self.meter:
            self.meter("records", len(batch))
            self.meter("bad_records", bad)
        yield batch

    def placed(self, piece: Piece) -> Iterator[Placed]:
        return (Placed(piece.order, batch) for batch in self.batches(piece))

    def sift(self, piece: Piece) -> Sifted:
        decoded = piece.block.decode()
        batch, faults, kept = decoded.batch, list(decoded.faults), None
        plain = self.decimal_mark.plain
        for condition in self.conditions:
            tested = batch[condition.column]
            matches, bad = condition.test(
                plain(tested, condition.column) if condition.compares_numbers else tested
            )
            faults += _fault(bad, kept, batch[condition.column], condition.explain)
            kept = matches if kept is None else kept & matches
        if self.time:
            written = batch[self.time.name]
            times = self.time.parse(written).numbers
            bad = buffers.flags(times.is_null()) if times.null_count else None
            faults += _fault(bad, kept, written, self.time.explain)
        for name, check in self.hints.checks:
            reasons = check(batch[name])
            rows = np.array([row for row in reasons if kept is None or kept[row]], np.int64)
            faults.append((rows, reasons.__getitem__))
        for name in self.weights:
            weights, bad = numbers.parse_weights(plain(batch[name], name), name)
            faults += _fault(bad, kept, batch[name], partial(numbers.not_a_weight, name))
            if name not in self.as_written:
                batch = batch.set_column(batch.schema.get_field_index(name), name, weights)
        if self.hints.measures:
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            numeric = {name: plain(columns[name], name) for name in self.hints.measures}
            for name, (measures, bad) in parse_all(numeric, self.hints.measures).items():
                faults += _fault(bad, kept, columns[name], partial(not_a_number, name))
                columns[name] = columns[name] if name in self.hints.kept else measures
            batch = pa.record_batch(columns)
        unreadable = None
        if any(len(rows) for rows, _ in faults):
            kept = np.ones(len(batch), np.bool_) if kept is None else kept.copy()
            rows, unreadable = _explained(decoded._replace(faults=faults))
            kept[rows] = False
        if self.progress:
            self.progress(piece.block.stored_bytes)
        batch = batch.select(self.columns)
        for name in set(self.decimal_mark.grouped).intersection(self.columns):
            batch = batch.set_column(self.columns.index(name), name, plain(batch[name], name))
        batch = batch.append_column(RECORD_TIME, times) if self.time else batch
        if kept is None:
            return Sifted(batch, unreadable, decoded.describe)
        return Sifted(
            batch.filter(kept),
            unreadable,
            lambda rows: decoded.describe(np.flatnonzero(kept)[rows]),
        )

    def check(self, layout: Layout) -> list[str]:
        """How a file spells the columns, if it is like the first file."""
        name, own = layout.file.name, frozenset(map(loosely, layout.columns)) - {""}
        if (
            self.first_columns is not None
            and layout.has_fixed_columns
            and own != self.first_columns
        ):
            lacks = sorted(self.first_columns - own)
            difference = (
                f'lacks "{lacks[0]}"' if lacks else f'also has "{min(own - self.first_columns)}"'
            )
            raise InputError(
                f"the columns of {name} differ from those of {self.first_name}: it {difference}; "
                "a job that needs only the shared ones takes --mixed-columns"
            )
        spelled, types = [layout.spelling(column) for column in self.schema.names], layout.types()
        as_written = set(self.columns) - {
            *self.weights,
            *set(self.hints.measures) - set(self.hints.kept),
        }
        for field, column in zip(self.schema, spelled, strict=True):
            kind = types.get(column, pa.string())
            if (
                kind != field.type
                and field.name in as_written
                and not pa.types.is_nested(field.type)
            ):
                try:
                    seen = items.family(column, kind)
                    items.agree(column, items.family(column, field.type), seen)
                except InputError as error:
                    raise InputError(f"in {self.first_name} and {name}, {error}") from None
        return spelled


def _explained(decoded: Decoded) -> tuple[Array, Iterator[BadRecord]]:
    """The bad rows, and each with its first fault."""
    explainers = np.full(len(decoded.batch), -1)
    for number, (rows, _) in reversed(list(enumerate(decoded.faults))):
        explainers[rows] = number
    rows = np.flatnonzero(explainers >= 0)
    return rows, (
        (place, decoded.faults[explainers[row]][1](row), text)
        for row, (place, text) in zip(rows.tolist(), decoded.describe(rows), strict=True)
    )


def _renamed(decode: Callable[[], Decoded], names: list[str]) -> Decoded:
    decoded = decode()
    return decoded._replace(batch=decoded.batch.rename_columns(names))


def _fault(
    bad: Array | None, kept: Array | None, column: pa.Array, explain: Callable[[Any], str]
) -> list[tuple[Array, Callable[[int], str]]]:
    """A row that an earlier condition dropped is nobody's concern."""
    if bad is None:
        return []
    return [(np.flatnonzero(bad if kept is None else bad & kept), lambda row: explain(column[row]))]
