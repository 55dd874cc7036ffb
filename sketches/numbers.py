"""Numbers from columns of any type that holds them, text included."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from motherlode.sketches import buffers, items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array, inline, kernel

NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_DECIMAL_COMMA = r"^[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?$"
_GROUPING_COMMA = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
SPACES = "[ \xa0\u202f'’]"  # between thousands, as in France and Switzerland
_SPACED = rf"^[-+]?[1-9]\d{{0,2}}({SPACES}\d{{3}})+([.,]\d+)?$"
_COMMA, _POINT, _ZERO = b",.0"
MOST_WEIGHT = 2**63 - 1
TOO_HEAVY = "the weights add up to 2^63 or more; use a larger unit"


class Parsed(NamedTuple):
    numbers: pa.Array  # int64 if every value is whole and fits, else float64
    bad: Array | None = None  # the rows that hold something else; they are null in `numbers`


def parse_numbers(column: pa.Array, name: str) -> Parsed:
    """Blank text is null."""
    column = items.takeable(column)
    if types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = items.kept_type(column.type)
    if kind == pa.string():
        return _parse_text(column)
    if types.is_floating(kind) or (types.is_decimal(kind) and kind.scale):
        return Parsed(column.cast(pa.float64()))
    if types.is_boolean(kind) or items.family(name, kind) in ("integer", items.UNKNOWN):
        try:
            return Parsed(column.cast(pa.int64()))
        except pa.ArrowInvalid:
            return Parsed(column.cast(pa.float64(), safe=False))
    raise InputError(f'"{name}" holds {items.family(name, kind)} values, not numbers')


def _parse_text(column: pa.Array) -> Parsed:
    """Patterns are slow, so they are left for columns that hold something unusual."""
    offsets, data = buffers.offsets_and_bytes(column)
    has_hex = len(column) and (data[offsets[0] : offsets[-1]] | 32 == ord("x")).any()
    if not has_hex:  # which Arrow would read
        if (is_blank := offsets[1:] == offsets[:-1]).any():
            column = pc.if_else(is_blank, None, column)
        if (numbers := _cast_text(column)) is not None:
            return Parsed(numbers)
        pointed, is_shown = with_points(column)
        if is_shown and (numbers := _cast_text(pointed)) is not None:
            return Parsed(numbers)
    column = _without_commas(_without_spaces(pc.utf8_trim_whitespace(column)))
    is_number = pc.match_substring_regex(column, f"{NUMBER}|^[-+]?(?i:nan|inf|infinity)$")
    bad = buffers.flags(pc.and_not(pc.not_equal(column, ""), is_number))
    numbers = _cast_text(pc.utf8_ltrim(pc.if_else(is_number, column, None), "+"))
    return Parsed(numbers, bad if bad.any() else None)


def with_points(text: pa.Array) -> tuple[pa.Array, bool]:
    """With points for commas, if it has no point and each comma is between digits. And whether
    some comma cannot mark thousands."""
    offsets, data = buffers.offsets_and_bytes(text)
    pointed = data[: offsets.max(initial=0)].copy()
    is_fit, is_shown = _put_points(offsets, pointed)
    if not is_fit:
        return text, False
    stored = [*text.buffers()[:2], pa.py_buffer(pointed)]
    return pa.Array.from_buffers(text.type, len(text), stored, offset=text.offset), is_shown


@inline
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _ZERO + 9


@kernel
def _put_points(offsets: Array, data: Array) -> tuple[bool, bool]:
    is_shown = False
    for row in range(len(offsets) - 1):
        start, end = offsets[row], offsets[row + 1]
        for at in range(start, end):
            if data[at] == _POINT:
                return False, False
            if data[at] == _COMMA:
                if not (
                    start < at < end - 1 and _is_digit(data[at - 1]) and _is_digit(data[at + 1])
                ):
                    return False, False
                data[at], is_shown = _POINT, is_shown or end - at != 4
    return True, is_shown


def _without_spaces(text: pa.Array) -> pa.Array:
    if not (is_spaced := pc.match_substring_regex(text, _SPACED)).true_count:
        return text
    return pc.if_else(is_spaced, pc.replace_substring_regex(text, SPACES, ""), text)


def _without_commas(text: pa.Array) -> pa.Array:
    """Numbers like 1.500,25 or 1,500.25 as plain ones, where they show which the comma is.

    1,500 shows neither, and alone stays no number. Nor is any where both kinds are mixed.
    """
    if not pc.match_substring(text, ",").true_count:
        return text
    mark = _shown_mark(text)
    if mark == ".":
        is_grouped = pc.match_substring_regex(text, _GROUPING_COMMA)
        return pc.if_else(is_grouped, pc.replace_substring(text, ",", ""), text)
    return _with_decimal_points(text) if mark == "," else text


def decimal_mark(text: pa.Array) -> str:
    """The marks that some number shows to be decimal: a comma, a point, both or none."""
    return _shown_mark(_without_spaces(pc.utf8_trim_whitespace(text)))


def from_decimal_commas(text: pa.Array) -> pa.Array:
    """Plain numbers from those known to have decimal commas, unless these show otherwise."""
    if (pointed := with_points(text)[0]) is not text:
        return pointed
    text = _without_spaces(pc.utf8_trim_whitespace(text))
    return text if "." in _shown_mark(text) else _with_decimal_points(text)


def _shown_mark(text: pa.Array) -> str:
    comma, point = (
        pc.match_substring_regex(text, each)
        for each in (_DECIMAL_COMMA, f"{_GROUPING_COMMA}|{NUMBER}")
    )
    only_comma, only_point = pc.and_not(comma, point), pc.and_not(point, comma)
    return "," * bool(only_comma.true_count) + "." * bool(only_point.true_count)


def _with_decimal_points(text: pa.Array) -> pa.Array:
    plain = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    return pc.if_else(pc.match_substring_regex(text, _DECIMAL_COMMA), plain, text)


def _cast_text(column: pa.Array) -> pa.Array | None:
    for kind in (pa.int64(), pa.float64()):
        try:
            column[:64].cast(kind)  # a cast that fails is slow, and tries every value
            return column.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def parse_weights(column: pa.Array, name: str, signed: bool = False) -> Parsed:
    """Numbers that are finite and, unless `signed`, not negative."""
    numbers, bad = parse_numbers(column, name)
    if numbers.type == pa.float64() and items.family(name, column.type) == "integer":
        raise InputError(TOO_HEAVY)
    unfit = pc.invert(pc.is_finite(numbers))
    if not signed:
        unfit = pc.or_(unfit, pc.less(numbers, 0))
    if pc.any(unfit).as_py():
        numbers = pc.if_else(unfit, None, numbers)
        bad = buffers.flags(unfit) if bad is None else bad | buffers.flags(unfit)
    return Parsed(numbers, bad)


def not_a_weight(name: str, value: object) -> str:
    held = f'"{name}" holds {str(value)[:60]!r}'
    if re.fullmatch(r"[\d.]*\d,\d[\d.,]*", str(value).strip()):
        return f"{held}, and the column does not show whether its comma marks decimals or thousands"
    return f"{held}, but a weight is a number from 0 up, like 1500 or 1.5"


def sum_weights(
    batch: pa.RecordBatch, columns: Sequence[str], signed: bool = False
) -> tuple[Array, int]:
    """Each row's weight, and how many weight cells were null."""
    total, nulls, heaviest = np.zeros(len(batch), np.int64), 0, 0
    for name, column in zip(columns, items.select(batch, columns).columns, strict=True):
        numbers, bad = parse_weights(column, name, signed)
        if bad is not None:
            raise InputError(not_a_weight(name, column[int(bad.argmax())]))
        nulls += numbers.null_count
        weights = buffers.values(numbers.fill_null(0))
        heaviest += max(weights.max(initial=0).item(), -weights.min(initial=0).item())
        total = total + weights
    if total.dtype == np.int64 and heaviest > MOST_WEIGHT:
        raise InputError(TOO_HEAVY)
    return total, nulls


def total_weight(weights: Array) -> int | float:
    """The sum of the weights' sizes, which cannot overflow."""
    sizes = np.abs(weights)
    if weights.dtype != np.int64 or int(sizes.max(initial=0)) * len(sizes) <= MOST_WEIGHT:
        return sizes.sum().item()
    return (int((sizes >> 32).sum()) << 32) + int((sizes & 0xFFFFFFFF).sum())
