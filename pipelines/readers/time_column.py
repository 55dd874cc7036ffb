"""Which column holds the records' times, and how its dates are spelled."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from motherlode.pipelines.readers.formats import open_layout
from motherlode.pipelines.readers.layout import Block, Layout, loosely
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.text.layout import Ending, TextLayout, where
from motherlode.pipelines.readers.where import Condition
from motherlode.sketches import items, times
from motherlode.sketches.errors import InputError
from motherlode.sketches.numbers import Parsed

_USUAL_NAMES = ("ts", "time", "timestamp", "@timestamp", "datetime", "event_time", "date")


class TimeColumn(NamedTuple):
    name: str
    zone: str | None = None
    date_order: str | None = None

    def parse(self, column: pa.Array) -> Parsed:
        return times.parse_times(column, self.name, self.zone, self.date_order)

    def explain(self, value: pa.Scalar) -> str:
        return times.not_a_time(self.name, value.as_py())


def likely_times(layout: Layout) -> list[str]:
    """The columns that hold times by their type, or else by their name."""
    kinds = {name: items.kept_type(kind) for name, kind in layout.types().items()}
    typed = [
        name
        for name, kind in kinds.items()
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind)
    ]
    return typed or [name for name in layout.columns if loosely(name) in _USUAL_NAMES]


def find_date_order(source: Source, name: str) -> str | None:
    """Where the first dates are like 03/04/2024, a later one like 13/04/2024 must settle them."""
    doubt = None
    for layout, block in _blocks(source, name):
        decoded = block.decode()
        column = items.takeable(decoded.batch[0])
        if order := times.date_order_of(column):
            return order
        if doubt is None and times.may_be_serial(column, name):
            raise InputError(
                f'in {layout.file.name}, "{name}" holds numbers like {column.drop_null()[0]}, which may be a '
                "spreadsheet's days or seconds since 1970; give --date-order serial or seconds"
            )
        if doubt is None:
            if (row := times.first_ambiguous(column)) is None:
                return None
            ((place, _),) = decoded.describe(row)
            doubt = f"{where(layout.file, place)}: {times.not_a_time(name, column[int(row[0])].as_py())}"
    if doubt:
        raise InputError(doubt)
    return None


def with_spelling(condition: Condition, source: Source, time: TimeColumn) -> Condition:
    """One that reads dates as the job reads its `time`, which may have no name."""
    if not condition.compares_times:
        return condition
    is_same = loosely(time.name) in ("", loosely(condition.column))
    known = time.date_order if is_same or time.date_order in times.DATE_ORDERS else None
    order = known or find_date_order(source, condition.column)
    return replace(condition, zone=times.time_zone(time.zone or "UTC"), date_order=order)


def _blocks(source: Source, name: str) -> Iterator[tuple[Layout, Block]]:
    """The first lines, which is all that a pipe can show; then every file."""
    first = source.first
    if not first.columns or items.kept_type(source.schema([name])[0].type) != pa.string():
        return
    if isinstance(first, TextLayout) and not first.folder_column(name):
        for cut in first.cut([(first.stream.head(), 0)], ending=Ending.OPEN):
            yield first, first.block(cut, [first.spelling(name)])
    for file in filter(lambda file: file.size, source.files):
        layout = first if file is first.file else open_layout(file, source.hints)
        for block in layout.records(None, [layout.spelling(name)]) if layout.columns else ():
            yield layout, block
