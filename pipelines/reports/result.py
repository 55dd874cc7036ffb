"""A job's rows, with what a picture must know to read them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.job import Answer
from motherlode.pipelines.reports.words import named, spelled
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.wrappers import innermost
from motherlode.sketches import Predictor, items
from motherlode.sketches.kernel import Array
from motherlode.sketches.windows.windowed import EDGES, Windowed

_BATCH = 1 << 18
_MOST_NAMED, _UNNAMED = 2, ("item", "line", "items", "events", "pattern")
_BETWEEN = {"events": " → "}


@dataclass(frozen=True)
class Result:
    run: Run
    answer: Answer

    @property
    def rows(self) -> pa.Table:
        return self.answer.rows

    @property
    def options(self) -> Any:
        return self.run.options

    @property
    def summary(self) -> Any:
        summary = self.run.evidence.summary
        return summary.model if isinstance(summary, Predictor) else summary

    @property
    def blank(self) -> Any:
        """The summary without its keys and windows, for its parameters."""
        return innermost(self.summary)

    @property
    def has_windows(self) -> bool:
        is_asked = isinstance(self.summary, Windowed) or getattr(self.options, "window", None)
        return bool(is_asked) and self.has(*EDGES)

    @property
    def keys(self) -> list[str]:
        """The columns of `--by`."""
        by = getattr(self.options if self.summary is None else self.summary, "by", None) or ()
        return self._own_columns()[: len(by)]

    @property
    def unit(self) -> str:
        """What a text job's lengths count."""
        return self.options.length(1).removeprefix("1 ")

    @property
    def joiner(self) -> str:
        """What stands between two of those."""
        return {"char": "", "word": " ", "line": "\n"}[self.options.unit]

    def has(self, *columns: str) -> bool:
        return set(columns) <= set(self.rows.column_names)

    def before(self, column: str) -> list[str]:
        """The columns that say what a row is about, if this is the first that measures it."""
        names = self._own_columns()
        return [
            name
            for name in names[: names.index(column)]
            if name != "size" or not self.has("pattern")
        ]

    def with_rows(self, rows: pa.Table) -> "Result":
        return replace(self, answer=replace(self.answer, rows=rows))

    def _own_columns(self) -> list[str]:
        return [name for name in self.rows.column_names if name not in EDGES * self.has_windows]


def label(row: dict[str, Any], columns: Sequence[str]) -> str:
    return spelled(" · ".join(_part(name, row[name]) for name in columns), 160)


def among(row: dict[str, Any], keys: Sequence[str]) -> str:
    """To end a sentence about one key's row."""
    return f", for {subject(row, keys)}" if keys else ""


def whose(row: dict[str, Any], keys: Sequence[str]) -> str:
    """To go before a label."""
    return f"{label(row, keys)}: " if keys else ""


def subject(row: dict[str, Any], columns: Sequence[str]) -> str:
    """For a sentence, in which a bare 80 would say little."""
    if len(columns) > _MOST_NAMED or any(name in _UNNAMED for name in columns):
        return named(label(row, columns))
    return ", ".join(f"{spelled(name, 30)} = {named(row[name])}" for name in columns)


def _part(name: str, value: Any) -> str:
    if name in _BETWEEN and isinstance(value, list):
        return _BETWEEN[name].join(map(spelled, value))
    return spelled(value)


def numbers(column: Any) -> Array:
    """As floats, with NaN for null and for infinity. Times are in microseconds."""
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64())
    values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def axis_of(column: Any) -> str:
    """For a chart of times, or of record numbers."""
    return (column.type.tz or "UTC") if pa.types.is_timestamp(column.type) else "count"


def batches(rows: pa.Table) -> Iterator[pa.RecordBatch]:
    """Rows for each record may lie on disk, and are never taken whole."""
    return filter(len, rows.to_batches(_BATCH))


def leading(rows: pa.Table, measure: str | Callable[[pa.Table], Array], count: int) -> pa.Table:
    """The rows with the highest values, in order; ties keep theirs."""

    def of(some: pa.Table) -> pa.Table:
        values = -(numbers(some[measure]) if isinstance(measure, str) else measure(some))
        last = np.partition(values, count)[count] if len(values) > count else np.nan
        near = np.flatnonzero(values <= np.nan_to_num(last, nan=np.inf))
        return some.take(near[np.argsort(values[near], kind="stable")[:count]])

    parts = [of(pa.table(batch)) for batch in batches(rows)]
    return of(pa.concat_tables(parts)) if parts else rows


def groups(rows: pa.Table, columns: Sequence[str]) -> Array:
    """A number for each row, the same where these columns agree."""
    codes = np.zeros(len(rows), np.int64)
    for name in columns:
        column = items.takeable(rows[name].combine_chunks())
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            members = pa.array(_codes(column.flatten())).cast(pa.string())
            ends = np.cumsum(np.append(0, pc.list_value_length(column).fill_null(0)))
            column = pc.binary_join(pa.LargeListArray.from_arrays(ends, members), ",")
        codes = _codes(pa.array(codes * len(rows) + _codes(column)))
    return codes


def _codes(column: pa.Array) -> Array:
    column = column.cast(items.kept_type(column.type))
    return pc.dictionary_encode(column, "encode").indices.fill_null(0).to_numpy().astype(np.int64)
