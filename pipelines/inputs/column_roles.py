"""Which columns say when or which a record is, and so measure nothing. A sample decides."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import times
from motherlode.sketches.measures import CATEGORICAL, likely_kind, parse_measures, tidied
from motherlode.sketches.numbers import NUMBER

_SERIAL_WORDS = ("no", "nr", "num", "number", "key")
_TIME_WORDS = {"at", "date", "time", "datetime", "timestamp", "ts", "epoch", "created", "updated"}
_YEAR_2000 = 10_957 * times.DAY
_TELLING, _MANY = 20, 100  # values that do not all differ, or all rise, by chance
_VERSION = r"^(\d\.\d+|\d+\.\d)\.\d\d?$"  # 1.2.10 would pass for a day of 2010
# Months, and times that lack a year or a clear zone: no instants, but they pass all the same.
_VAGUE_TIME = (
    r"^(19|20)\d\d[-/](0[1-9]|1[0-2])$|^(19|20)\d\d-\d\d-\d\d[t ]\d\d:\d\d\S* [a-z]{3,4}$"
    r"|^[a-z]{3} +\d\d? \d\d:\d\d:\d\d$"
)


def is_identifier(name: str, values: pa.Array) -> bool:
    """The less its name says, the more its values must: NO is a gas too, and `paid` ends in id."""
    words = _words(name)
    is_id = words[-1] in ("id", "uid") or words == ["unnamed", "0"]
    if likely_kind(values) == CATEGORICAL:  # text that repeats is a category
        given = values.filter(tidied(values).is_valid())
        least = _MANY if not is_id else _TELLING if len(words) > 1 else 2
        return len(given.unique()) == len(given) >= least
    is_serial = words[-1] in _SERIAL_WORDS or words in (["row"], ["index"])
    if not (is_id or is_serial or words[0] == "id" or words[-1].endswith("id")):
        return False
    numbers = _numbers(name, values)
    if pc.not_equal(pc.floor(numbers), numbers).true_count:
        return False
    if is_id or is_serial:
        return is_id or len(numbers.unique()) == len(numbers) > 1
    return len(numbers) >= _TELLING and not pc.less_equal(numbers[1:], numbers[:-1]).true_count


def holds_times(name: str, values: pa.Array) -> bool:
    """Dates in any spelling. Seconds since 1970 look like any number, so their name must agree."""
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        return True
    if likely_kind(values) == CATEGORICAL:
        text = tidied(values).drop_null()
        spelled = pc.if_else(pc.match_substring_regex(text, f"{NUMBER}|{_VERSION}"), None, text)
        is_time = pc.match_substring_regex(text, _VAGUE_TIME)
        for order in times.DATE_ORDERS:
            read = times.parse_times(pc.utf8_upper(spelled), name, None, order).numbers
            is_time = pc.or_(is_time, read.is_valid())
        return is_time.true_count > is_time.false_count
    numbers = _numbers(name, values)
    least, most = (bound.as_py() or 0 for bound in pc.min_max(numbers).values())
    is_compact = times.are_compact_dates(least, most)
    is_named = not _TIME_WORDS.isdisjoint(_words(name))
    if not (is_named or (is_compact and len(numbers) >= _TELLING)):
        return False
    if is_compact:
        is_whole = not pc.not_equal(pc.floor(numbers), numbers).true_count
        return is_whole and times.parse_times(numbers, name).bad is None
    first, last = times.parse_times(pa.array([least, most]), name).numbers.cast("int64").to_pylist()
    return bool(first and last) and _YEAR_2000 <= first <= last <= times.tomorrow()


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def _numbers(name: str, values: pa.Array) -> pa.Array:
    numbers = parse_measures(values, name).numbers
    return numbers.filter(pc.is_finite(numbers))
