"""Whether a column holds numbers or categories, and its numbers as floats."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from motherlode.sketches import buffers, hashing, items, numbers

NUMERIC, CATEGORICAL, UNDECIDED = "numeric", "categorical", "undecided"
LARGEST = 1e100  # beyond it squares would overflow, so larger values count as this
NO_VALUE = ["", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"]
# With separators and signs too: "12%" or "$5" taken for a category would be a silent mistake.
_LIKE_A_NUMBER = (
    rf"{numbers.NUMBER}|^[-+]?(inf|infinity|[$€£¥]?"
    "([0-9]*[.]?[0-9]+|[0-9.]+(,[0-9.]+)+|"
    f"[0-9]{{1,3}}({numbers.SPACES}[0-9]{{3}})+([.,][0-9]+)?) ?[%€]?)$"
)
_JOINED_CELLS = 60_000


def as_text(column: pa.Array) -> pa.Array:
    """Bytes need not be text, so they are known by their fingerprints."""
    if items.kept_type(column.type) == pa.binary():
        digits = pa.array(hashing.fingerprints([column])[:, 0]).cast(pa.string())
        return pc.if_else(column.is_valid(), pc.binary_join_element_wise("#", digits, ""), None)
    return items.as_type(column, pa.string())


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


def first_value(column: pa.Array) -> tuple[int, str]:
    """Its row, and its kind."""
    if not _holds_words(column):
        return 0, NUMERIC if column.null_count < len(column) else UNDECIDED
    text, first = as_text(column), 0
    if not len(text) or (text[0].as_py() or "").strip().lower() in NO_VALUE:
        first = pc.index(tidied(text).is_valid(), True).as_py()
    if first < 0:
        return 0, UNDECIDED
    is_number = re.search(_LIKE_A_NUMBER, text[first].as_py().strip().lower(), re.ASCII)
    return first, NUMERIC if is_number else CATEGORICAL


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
        step = max(1, _JOINED_CELLS // max(rows, 1)) if rows < 2048 else 1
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
