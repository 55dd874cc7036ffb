"""A user's elements as Arrow: batches, rows of any usual class, or plain values."""

import dataclasses
import difflib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from operator import itemgetter, methodcaller
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue

from motherlode.sketches import items
from motherlode.sketches.errors import InputError, suggestion
from motherlode.transforms.beam.coder import Element

ROWS_PER_BATCH = 1 << 15

Row = dict[str, Any]  # of a result


def is_batch(element: Any) -> bool:
    return _is_batch_type(element.__class__)


@functools.cache
def _is_batch_type(kind: Any) -> bool:
    return hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__")


def to_batches(elements: Sequence[Any], columns: Sequence[str] | None) -> Iterator[pa.RecordBatch]:
    """Batches of like elements. Only the named columns are taken from rows."""
    first = next((element for element in elements if element is not None), None)
    plain_name = columns[0] if columns and len(columns) == 1 else items.PLAIN_COLUMN
    if is_batch(first):
        for element in elements:
            yield from items.as_batches(element, plain_name)
        return
    fields = _field_names(first)
    if fields is None and isinstance(first, tuple | list):
        named = columns or [f"{items.PLAIN_COLUMN}_{place}" for place in range(len(first))]
        if {len(named)} != set(map(len, elements)):
            raise InputError(f"a tuple does not have one value for each of {', '.join(named)}")
        table: Any = {name: list(map(itemgetter(n), elements)) for n, name in enumerate(named)}
    elif fields is None:
        table = {plain_name: elements}
    else:
        if isinstance(first, Mapping):  # as in JSON, a row may lack a field
            fields = (
                list(dict.fromkeys(chain.from_iterable(elements)))
                if _may_lack(first, columns)
                else fields
            )
        table = {name: _values(elements, name, fields) for name in columns or fields}
    yield from items.as_batches(table)


def _field_names(row: Any) -> Sequence[str] | None:
    if isinstance(row, Mapping):
        return list(row)
    if dataclasses.is_dataclass(row):
        return [field.name for field in dataclasses.fields(row)]
    return list(row.as_dict()) if isinstance(row, beam.Row) else getattr(row, "_fields", None)


def _may_lack(row: Mapping[str, Any], columns: Sequence[str] | None) -> bool:
    return not columns or any(name not in row for name in columns)


def _values(rows: Sequence[Any], name: str, fields: Sequence[str]) -> list[Any]:
    """A field of each row; a dotted name reaches into a field's own."""
    root = name if name in fields else next((f for f in fields if name.startswith(f"{f}.")), name)
    if not isinstance(rows[0], Mapping):
        if root not in fields:
            raise InputError(f'a row has no field "{name}"; {suggestion(name, fields, "fields")}')
        values = list(map(getattr, rows, repeat(root)))
    else:
        if root not in fields and difflib.get_close_matches(
            name.lower(), [field.lower() for field in fields], cutoff=0.85
        ):
            raise InputError(f'no row has the field "{name}"; {suggestion(name, fields, "fields")}')
        values = list(map(methodcaller("get", root), rows))
    inner: list[Any] = [{} if value is None else value for value in values] if root != name else []
    if any(inner):
        inner_fields = dict.fromkeys(
            chain.from_iterable(_field_names(value) or () for value in inner)
        )
        return _values(
            [value if isinstance(value, Mapping) else _as_dict(value) for value in inner],
            name[len(root) + 1 :],
            list(inner_fields),
        )
    return [None] * len(rows) if inner else values


def _as_dict(row: Any) -> dict[str, Any]:
    return {name: getattr(row, name) for name in _field_names(row) or ()}


class _Buffer(beam.DoFn):
    """Lists of rows in the global window. A batch is large already, and goes alone."""

    def start_bundle(self) -> None:
        self._rows: list[Any] = []
        self._room = 0

    def process(self, element: Any) -> Any:
        self._rows.append(element)
        if len(self._rows) < self._room:
            return ()
        rows, self._rows = self._rows, []
        self._room = 0 if element is None or is_batch(element) else ROWS_PER_BATCH
        return [rows]

    def finish_bundle(self) -> Iterator[Any]:
        if self._rows:
            yield beam.window.GlobalWindows.windowed_value(self._rows)


class _WindowBuffer(beam.DoFn):
    """Lists of rows, each from one window. An element's is nearly always that of the one before."""

    def start_bundle(self) -> None:
        self._by_window: dict[Any, list[Any]] = {}
        self._window: Any = None
        self._rows: list[Any] = []
        self._room = 0

    def process(self, element: Any, window: Any = beam.DoFn.WindowParam) -> Any:
        if window != self._window:
            self._window, self._rows = window, self._by_window.setdefault(window, [])
        self._rows.append(element)
        self._room -= 1
        if self._room > 0:
            return ()
        lists = list(self.finish_bundle())
        self._room = 0 if element is None or is_batch(element) else 4 * ROWS_PER_BATCH
        return lists

    def finish_bundle(self) -> Iterator[Any]:
        held = self._by_window
        self.start_bundle()
        return (
            WindowedValue(rows, window.max_timestamp(), [window]) for window, rows in held.items()
        )


class _FixedWindowBuffer(_WindowBuffer):
    """The whole windowed value costs a quarter of what `WindowParam` does. It is not for elements
    of several windows: Beam would send what we emit once for each of them."""

    def process(self, element: Any, whole: Any = beam.DoFn.WindowedValueParam) -> Any:
        return _WindowBuffer.process(self, element, whole.windows[0])


@beam.typehints.with_output_types(tuple[int, Element])
class Stamped(beam.DoFn):
    """The (part, value) pairs that a function makes of lists of elements and of their timestamps."""

    def __init__(self, deal: Callable[[list[Any], list[int]], Iterable[tuple[int, Any]]]) -> None:
        self._deal = deal

    def start_bundle(self) -> None:
        self._elements: list[Any] = []
        self._stamps: list[int] = []

    def process(self, element: Any, stamp: Any = beam.DoFn.TimestampParam) -> Any:
        self._elements.append(element)
        self._stamps.append(stamp.micros)
        is_full = len(self._elements) >= ROWS_PER_BATCH or is_batch(element)
        return self._flush() if is_full else ()

    def finish_bundle(self) -> Iterator[Any]:
        earliest = Timestamp(micros=min(self._stamps, default=0))
        return (beam.window.GlobalWindows.windowed_value(pair, earliest) for pair in self._flush())

    def _flush(self) -> list[tuple[int, Any]]:
        elements, stamps = self._elements, self._stamps
        self.start_bundle()
        return list(self._deal(elements, stamps)) if elements else []


def in_lists(elements: beam.PCollection) -> beam.PTransform:
    """A transform that puts these elements in lists, each from one window."""
    if elements.windowing.is_default():
        return beam.ParDo(_Buffer())
    is_fixed = type(elements.windowing.windowfn) is beam.window.FixedWindows
    return beam.ParDo(_FixedWindowBuffer() if is_fixed else _WindowBuffer())
