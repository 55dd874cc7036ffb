"""A model's columns: their kinds, and their values as a matrix."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from motherlode.sketches import buffers, items
from motherlode.sketches.encoding import require
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array, kernel
from motherlode.sketches.keys import distinct
from motherlode.sketches.measures import (
    CATEGORICAL,
    LARGEST,
    NUMERIC,
    UNDECIDED,
    as_text,
    first_value,
    not_a_number,
    parse_measures,
)
from motherlode.sketches.ordered import RECORD_NUMBER

MOST_COLUMNS = 2000
_BLOCK_CELLS = 60_000  # a block's matrix stays in the second-level cache

Coder = Callable[[int, pa.Array], Array]  # a column's place and its text, to a number for each row


def as_table(data: Any) -> Any:
    """A matrix, as scikit-learn passes one, gets the columns x0, x1, ..."""
    if isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple | np.ndarray):
        return {f"x{place}": column for place, column in enumerate(zip(*data, strict=True))}
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return {f"x{place}": column for place, column in enumerate(data.T)}
    return data


class Features:
    """A text column is numeric if its first value is a number, unless it is named `categorical`."""

    def __init__(
        self,
        columns: Sequence[str] | None,
        categorical: Sequence[str] | None = None,
        besides: Sequence[str] = (),
    ) -> None:
        self.names = list(columns or ())  # the first batch names them if no one has
        self._categorical, self._besides = list(categorical or ()), [*besides, RECORD_NUMBER]
        self.kinds = self._first_kinds(self.names)

    @classmethod
    def numeric(cls, names: Sequence[str]) -> "Features":
        features = cls(names)
        features.kinds = [NUMERIC] * len(names)
        return features

    def _first_kinds(self, names: list[str]) -> list[str]:
        if len(names) > MOST_COLUMNS:
            raise InputError(f"a model takes up to {MOST_COLUMNS:,} columns, not {len(names):,}")
        if taken := set(names) & set(self._besides):
            raise InputError(f'"{min(taken)}" cannot be both the label and a feature')
        if names and (unknown := set(self._categorical) - set(names)):
            raise InputError(f'"{min(unknown)}" is named as categorical, but is not a feature')
        return [CATEGORICAL if name in self._categorical else UNDECIDED for name in names]

    def names_in(self, schema: pa.Schema) -> list[str]:
        """The model's columns, all of which a table must have."""
        plain = [name for name, kind in items.leaves(schema) if not types.is_nested(kind)]
        if missing := [name for name in self.names if name not in plain]:
            raise InputError(lacking(missing, "the input"))
        if names := self.names or [name for name in plain if name not in self._besides]:
            return names
        raise InputError("no column is left to learn from")

    def read(self, batch: pa.RecordBatch, rows: Array | None, learns: bool = True) -> "Values":
        """A batch's values, whose records have these numbers. A refusal changes nothing."""
        if self.names and batch.schema.names[: len(self.names)] == self.names:
            names, chosen = self.names, map(items.takeable, batch.columns)
        else:
            names = self.names_in(batch.schema)
            chosen = iter(items.select(batch, names).columns)
        kinds, columns = list(self.kinds or self._first_kinds(names)), []
        for place, (name, column) in enumerate(zip(names, chosen, strict=False)):
            first = 0
            if kinds[place] == UNDECIDED:
                first, kinds[place] = first_value(column) if learns else (0, UNDECIDED)
            if kinds[place] == NUMERIC:
                columns.append(_measures(column, name, rows))
            elif kinds[place] == CATEGORICAL:
                columns.append(column.slice(first))
            else:
                columns.append(np.full(len(batch), np.nan))
        if learns:
            self.names, self.kinds = names, kinds
        return Values(columns, len(batch))

    def typed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Columns that `read` has taken, as floats or text."""
        made = {
            NUMERIC: lambda name: parse_measures(batch[name], name).numbers,
            CATEGORICAL: lambda name: as_text(batch[name]),
            UNDECIDED: lambda _: pa.nulls(len(batch)),
        }
        return pa.record_batch(
            {n: made[kind](n) for n, kind in zip(self.names, self.kinds, strict=True)}
        )

    def is_categorical(self) -> Array:
        return np.array([kind == CATEGORICAL for kind in self.kinds], np.bool_)

    def state(self) -> dict[str, Any]:
        return {"columns": self.names, "kinds": self.kinds}

    def restore(self, state: dict[str, Any]) -> None:
        names, kinds = items.names(state["columns"]), list(state["kinds"])
        require(all(isinstance(name, str) for name in names), "bad columns")
        require(
            self.names in ([], names) and len(self._first_kinds(names)) == len(kinds), "bad columns"
        )
        require(set(kinds) <= {NUMERIC, CATEGORICAL, UNDECIDED}, "an unknown kind of column")
        self.names, self.kinds = names, kinds


def lacking(missing: Sequence[str], where: str) -> str:
    listed = ", ".join(f'"{name}"' for name in missing[:30]) + ", ..." * (len(missing) > 30)
    return f"{where} lacks the model's column{'s' * (len(missing) > 1)} {listed}"


def check_same_columns(ours: Sequence[str], theirs: Sequence[str]) -> None:
    if ours and theirs and ours != theirs:
        raise InputError(f"the columns differ: {','.join(ours)} and {','.join(theirs)}")


def _measures(column: pa.Array, name: str, rows: Array | None) -> Array:
    if column.type not in (pa.float64(), pa.int64()):
        parsed, bad = parse_measures(column, name)
        if bad is not None:
            at = int(bad.argmax())
            where = "" if rows is None else f"row {rows[at]}: "
            raise InputError(where + not_a_number(name, column[at]))
        column = parsed
    return column.to_numpy(zero_copy_only=False)


class Values:
    """Each column as numbers, or as categories, which start at the column's first value ever."""

    def __init__(self, columns: list[Any], length: int) -> None:
        self._columns, self.length = columns, length

    def coded(self, code: Coder) -> "Values":
        """With numbers for the categories."""
        for place, column in enumerate(self._columns):
            if isinstance(column, pa.Array):
                values, spread = distinct(column)
                codes, lacking = spread(code(place, as_text(values))), self.length - len(column)
                self._columns[place] = np.r_[np.full(lacking, np.nan), codes] if lacking else codes
        return self

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        """(records, a row for each) with NaN where a value is missing or infinite. The next block
        overwrites the matrix."""
        width = len(self._columns)
        step = min(max(_BLOCK_CELLS // width, 4000), self.length) or 1
        by_column = buffers.scratch(step * width, np.float64).reshape(width, step)
        by_row = buffers.scratch(step * width, np.float64).reshape(step, width)
        for start in range(0, self.length, step):
            count = min(step, self.length - start)
            for place, column in enumerate(self._columns):
                by_column[place, :count] = column[start : start + count]
            _transpose(by_column, by_row[:count])
            yield slice(start, start + count), by_row[:count]


@kernel
def _transpose(by_column: Array, by_row: Array) -> None:
    for row in range(len(by_row)):
        for place in range(len(by_column)):
            value = by_column[place, row]
            if not abs(value) <= LARGEST:
                value = np.sign(value) * LARGEST if np.isfinite(value) else np.nan
            by_row[row, place] = value
