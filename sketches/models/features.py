"""A model's columns: which hold numbers and which categories, and their values as a matrix."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from motherlode.sketches import buffers, hashing, items, numbers
from motherlode.sketches.encoding import require
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array, kernel
from motherlode.sketches.keys import distinct
from motherlode.sketches.ordered import RECORD_NUMBER

NUMERIC, CATEGORICAL, UNDECIDED = "numeric", "categorical", "undecided"
LARGEST = 1e100  # beyond it squares would overflow, so larger values count as this
MOST_COLUMNS = 2000
NO_VALUE = ["", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"]
# With separators and signs too: "1 500" or "$5" taken for a category would be a silent mistake.
_LIKE_A_NUMBER = (
    rf"{numbers.NUMBER}|^[-+]?(inf|infinity|[$€£¥]?"
    "([0-9]*[.]?[0-9]+|[0-9.]+(,[0-9.]+)+|[0-9]{1,3}([ \xa0\u202f'][0-9]{3})+([.,][0-9]+)?) ?[%€]?)$"
)
_BLOCK_CELLS = 60_000  # a block's matrix stays in the second-level cache

Columns = str | Sequence[str] | None
Coder = Callable[[int, pa.Array], Array]  # a column's place and its text, to a number for each row


def as_table(data: Any) -> Any:
    """A matrix, as scikit-learn passes one, gets the columns x0, x1, ..."""
    if isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple | np.ndarray):
        return {f"x{place}": column for place, column in enumerate(zip(*data, strict=True))}
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return {f"x{place}": column for place, column in enumerate(data.T)}
    return data


def as_text(column: pa.Array) -> pa.Array:
    """Bytes need not be text, so they are known by their fingerprints."""
    if items.kept_type(column.type) == pa.binary():
        digits = pa.array(hashing.fingerprints([column])[:, 0]).cast(pa.string())
        return pc.if_else(column.is_valid(), pc.binary_join_element_wise("#", digits, ""), None)
    return column if column.type == pa.string() else column.cast(pa.string())


def _holds_words(column: pa.Array) -> bool:
    return items.kept_type(column.type) in (pa.string(), pa.binary(), pa.bool_())


def tidied(column: pa.Array) -> pa.Array:
    """Text in lower case, with null for each usual spelling of a missing value."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(column)))
    return pc.if_else(pc.is_in(text, pa.array(NO_VALUE)), None, text)


def likely_kind(column: pa.Array) -> str:
    """What most of a sample's values are."""
    if not _holds_words(column):
        return UNDECIDED if types.is_null(column.type) else NUMERIC
    is_number = pc.match_substring_regex(tidied(column), _LIKE_A_NUMBER)
    if is_number.null_count == len(column):
        return UNDECIDED
    return NUMERIC if is_number.true_count > is_number.false_count else CATEGORICAL


def parse_measures(column: pa.Array, name: str) -> numbers.Parsed:
    """A numeric column as floats. Times are seconds, and `NA`, `?` and their like are null."""
    if types.is_time(column.type):
        column = column.cast(pa.time64("ns"))
    if hasattr(column.type, "unit") and not types.is_date(column.type):
        per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
        ticks = column.view(pa.int64()).cast(pa.float64(), safe=False)
        return numbers.Parsed(pc.divide(ticks, per_second))
    if types.is_date(column.type):
        return parse_measures(column.cast(pa.timestamp("s")), name)
    parsed, bad = numbers.parse_numbers(column, name)
    if bad is not None:
        bad = bad & buffers.flags(tidied(column).is_valid())
    return numbers.Parsed(
        parsed.cast(pa.float64(), safe=False), bad if bad is not None and bad.any() else None
    )


def parse_all(columns: dict[str, pa.Array], names: Sequence[str]) -> dict[str, numbers.Parsed]:
    """Several numeric columns. Short ones of one type are parsed end to end: there may be thousands."""
    alike, parsed = dict[pa.DataType, list[str]](), {}
    for name in names:
        alike.setdefault(columns[name].type, []).append(name)
    for some in alike.values():
        rows = len(columns[some[0]])
        step = max(1, _BLOCK_CELLS // max(rows, 1)) if rows < 2048 else 1
        for group in (some[first : first + step] for first in range(0, len(some), step)):
            joined = (
                pa.concat_arrays([columns[n] for n in group]) if step > 1 else columns[group[0]]
            )
            floats, bad = parse_measures(joined, group[0])
            for place, name in enumerate(group):
                own = None if bad is None else bad[place * rows : (place + 1) * rows]
                own = own if own is not None and own.any() else None
                parsed[name] = numbers.Parsed(floats.slice(place * rows, rows), own)
    return {name: parsed[name] for name in names}


def not_a_number(name: str, value: object) -> str:
    is_close = re.search(_LIKE_A_NUMBER, str(value).strip())
    advice = "; write numbers like 1234.5, or name the column as categorical" if is_close else ""
    return f'the numeric column "{name}" holds {str(value)[:60]!r}{advice}'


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
                first, kinds[place] = _first_value(column) if learns else (0, UNDECIDED)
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


def _first_value(column: pa.Array) -> tuple[int, str]:
    if not _holds_words(column):
        return 0, NUMERIC if column.null_count < len(column) else UNDECIDED
    text, first = as_text(column), 0
    if not len(text) or (text[0].as_py() or "").strip().lower() in NO_VALUE:
        first = pc.index(tidied(text).is_valid(), True).as_py()
    if first < 0:
        return 0, UNDECIDED
    is_number = re.search(_LIKE_A_NUMBER, text[first].as_py().strip().lower(), re.ASCII)
    return first, NUMERIC if is_number else CATEGORICAL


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


class Vocabulary:
    """Values numbered in order of arrival. It never changes."""

    def __init__(self, values: pa.Array | None = None) -> None:
        self.values = pa.nulls(0) if values is None else values

    @classmethod
    def stored(cls, values: pa.Array) -> "Vocabulary":
        items.family("a class", values.type)
        require(len(values.drop_null().unique()) == len(values), "a value is repeated")
        return cls(values)

    def __len__(self) -> int:
        return len(self.values)

    def find(self, column: pa.Array) -> Array:
        """Each value's number, or -1."""
        if not len(self):
            return np.full(len(column), -1, np.int32)
        return buffers.values(pc.index_in(column, self.values).fill_null(-1))

    def extended(self, column: pa.Array, most: int) -> tuple["Vocabulary", Array]:
        """With the column's new values, up to `most` in all; and the column's numbers in that."""
        if len(self) >= most or column.null_count == len(column):
            return self, self.find(column)
        coded = column.dictionary_encode()
        is_new = self.find(coded.dictionary) < 0
        longer = self
        if is_new.any():
            new = coded.dictionary.filter(is_new)[: most - len(self)]
            longer = Vocabulary(pa.concat_arrays([self.values.cast(new.type), new]))
        numbers = np.append(longer.find(coded.dictionary), np.int32(-1))
        return longer, numbers[buffers.values(coded.indices.fill_null(-1))]


def whole_from(least: int, most: int, name: str, value: Any) -> int:
    if not (isinstance(value, int) and least <= value <= most):
        raise InputError(f"{name} is a whole number from {least:,} to {most:,}, not {value!r}")
    return value
