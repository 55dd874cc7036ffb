"""The conditions of `--where`."""

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.readers.addresses import Network, in_networks
from motherlode.sketches import buffers, items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.numbers import NUMBER, Parsed, parse_numbers
from motherlode.sketches.times import parse_times

_CONDITION = re.compile(r"\s*(.+?)(?:\s*(!=|<=|>=|==|=|<|>|~)|\s+(in)\s)\s*(.*?)\s*", re.DOTALL)
_ORDER = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"}
_WIDE = pa.decimal128(38, 0)
_DATE = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}($|[T :])")
_MONTH = re.compile(r"\d{4}-\d\d")
_QUANTITY = re.compile(
    r"(?i)[-+]?[$€£¥]?\d[\d,_' ]*([.,]\d+)? ?([kmgt]i?b?|b|ms|s|min|h|d|[%€])?|\d+(\.\d{3})+,\d+"
)


@dataclass(frozen=True)
class Condition:
    column: str
    operator: str
    value: str
    zone: str | None = None  # of the column's times without an offset
    date_order: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Condition":
        parts = _CONDITION.fullmatch(text)
        if not parts or re.match(r"[^=<>~]*(!~|=~|=>|<>)", text):
            raise InputError(
                f'cannot read the condition "{text}"; write a column, one of = != < <= > >= ~ in, '
                "and a value, like status=404"
            )
        if parts[2] != "~" and re.match(
            r"(?i)[^'\"].* (and|or|&&) [\w.]+ ?(!?=|<|>|~)", f"{parts[4]}"
        ):
            raise InputError(f'"{text}" is more than one condition; repeat --where, or use "in"')
        condition = cls(parts[1], (parts[2] or parts[3]).replace("==", "="), _unquoted(parts[4]))
        condition.test(pa.array([], pa.string()))  # refuse a bad pattern before any work
        return condition

    @property
    def compares_times(self) -> bool:
        return self.operator in _ORDER and bool(_DATE.match(self.value))

    @property
    def compares_numbers(self) -> bool:
        return self.operator in _ORDER and bool(re.match(NUMBER, self.value))

    def test(self, column: pa.Array) -> tuple[Array, Array | None]:
        """Which rows match, and which hold text that cannot be compared with the value."""
        column = items.takeable(column)
        if pa.types.is_dictionary(column.type):
            found = self.test(
                pa.concat_arrays([column.dictionary, pa.nulls(1, column.dictionary.type)])
            )
            codes = buffers.values(
                column.indices.cast(pa.int32()).fill_null(len(column.dictionary))
            )
            return found[0][codes], None if found[1] is None else found[1][codes]
        try:
            if self.operator in _ORDER:
                comparable, bad, value = self._ordered(column)
                return buffers.flags(
                    pc.call_function(_ORDER[self.operator], [comparable, value])
                ), bad
            if self.operator == "~":
                text = column.cast(pa.large_string())
                return buffers.flags(pc.match_substring_regex(text, self.value)), None
            listed = self.value.strip("()[]").split(",") if self.operator == "in" else []
            values = [_unquoted(value.strip()) for value in listed] or [self.value]
            return self._among(column, values) ^ (self.operator == "!="), None
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f'cannot test "{self}": {str(error).splitlines()[0]}') from error

    def explain(self, value: object) -> str:
        return f'"{self.column}" holds {str(value)[:60]!r}, which cannot be compared in "{self}"'

    def __str__(self) -> str:
        return f"{self.column} {self.operator} {self.value}"

    def _ordered(self, column: pa.Array) -> tuple[pa.Array, Array | None, pa.Scalar]:
        """The column and the value as numbers, as times, or else as they are."""
        written = pa.array([self.value])
        parse: Callable[[pa.Array, str], Parsed]
        if self.compares_numbers and not _is_time(column):
            value, parse = self._parsed(parse_numbers(written, self.column)), parse_numbers
        elif self.compares_times or _is_time(column):
            value = self._parsed(parse_times(written, self.column))
            # A value without an offset is in UTC, so cells without one must be read alike.
            has_offset = parse_times(written, self.column, self.zone).numbers == value
            zone = self.zone if has_offset else None
            parse = partial(parse_times, zone=zone, date_order=self.date_order)
        else:
            self._refuse_mistyped(column)
            return column, None, pa.scalar(self.value).cast(column.type)
        if pa.types.is_integer(column.type) and self.value.isdigit():
            column = (
                column.cast(_WIDE)
                if column.type == pa.uint64() or value.type != pa.int64()
                else column
            )
            return (
                column,
                None,
                pa.scalar(self.value).cast(_WIDE if column.type == _WIDE else pa.int64()),
            )
        if column.type == pa.float32():  # which holds 0.1 as another number than float64 does
            return column, None, value.cast(column.type, safe=False)[0]
        numbers, bad = parse(column, self.column)
        if numbers.type != value.type:
            numbers, value = (each.cast(pa.float64(), safe=False) for each in (numbers, value))
        return numbers, bad, value[0]

    def _refuse_mistyped(self, column: pa.Array) -> None:
        """Compared as text, 200 is more than 1,500 or 1M, and 19.04.2024 less than 2024-03."""
        if _MONTH.fullmatch(self.value):
            unlike, advice = r"^\s*(\d{5}|\d\d?[-/. ])", f"a whole date, like {self.value}-01"
        elif _QUANTITY.fullmatch(self.value):
            unlike, advice = NUMBER, "a plain number, like 1500 or 1.5"
        else:
            return
        if pc.match_substring_regex(column.cast(pa.large_string()), unlike).true_count:
            raise InputError(f'cannot test "{self}": give {advice}')

    def _parsed(self, values: Parsed) -> pa.Array:
        if values.bad is not None:
            raise InputError(
                f'cannot test "{self}": give a number, or a time like 2024-04-19T08:30Z'
            )
        return values.numbers

    def _among(self, column: pa.Array, values: list[str]) -> Array:
        found, networks = self._equals(column, values), list(filter(None, map(_network, values)))
        if networks:
            found = found | in_networks(column.cast(pa.large_string()).fill_null(""), networks)
        return found

    def _equals(self, column: pa.Array, values: list[str]) -> Array:
        """An empty value matches null too."""
        given, family = pa.array(values, pa.string()), items.family(self.column, column.type)
        if family not in ("text", "bytes"):
            given = given.filter(pc.not_equal(given, ""))
        if _is_time(column):
            column = parse_times(column, self.column).numbers
            given = self._parsed(parse_times(given, self.column))
        elif family == "integer":
            column = column.cast(pa.int64() if pa.types.is_signed_integer(column.type) else _WIDE)
        elif family == "float":  # adding zero turns -0.0 into it
            column, given = (
                pc.add(each.cast(column.type).cast(pa.float64()), 0.0) for each in (column, given)
            )
        elif family == items.UNKNOWN:
            column = column.cast(pa.string())
        found = pc.is_in(column, given.cast(column.type))
        return buffers.flags(pc.or_(found, column.is_null()) if "" in values else found)


def _is_time(column: pa.Array) -> bool:
    return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _network(value: str) -> Network | None:
    if not re.fullmatch(r"(\d+(\.\d+){1,3}|[\da-fA-F.:]*:[\da-fA-F.:]*)/\d+", value):
        return None
    try:
        return ipaddress.ip_network(value, strict=False)
    except ValueError:
        raise InputError(f'"{value}" is not an IP network, like 10.0.0.0/8') from None
