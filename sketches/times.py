"""Instants from columns of any type that holds them, and from text in the usual spellings."""

import datetime
import functools
import re
import time
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.numbers import Parsed, parse_numbers, with_points

INSTANT = pa.timestamp("us", "UTC")
RECORD_TIME = "__time__"  # the column in which a batch may bring its times, already parsed
SECOND, HOUR, DAY = 10**6, 3600 * 10**6, 86400 * 10**6
EARLIEST, LATEST = -719_162 * DAY, 2_932_897 * DAY  # the years 1 to 9999
NEVER = -(2**62)  # before any time
DATE_ORDERS, SERIAL, SECONDS = ("dmy", "mdy"), "serial", "seconds"
_COMPACT_DATES = [(19_000_101 * scale, 21_000_101 * scale) for scale in (1, 10**4, 10**6)]
_SERIAL_1970, _SERIAL_2000, _SERIAL_2050 = 25_569, 36_526, 54_789

_WALL = pa.timestamp("us")
_ZONE = r"(?:Z|UTC?|GMT)|(?:UTC|GMT)?(?P<offset>[-+]\d\d:?(?:\d\d)?)(?: \(?[A-Z]{3,4}\)?)?"
_SPELLED = (
    r"(?i)^(?P<date>.*?\d)(?:(?:T|,? +|:|_)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[AP]M)?"
    rf" ?(?P<zone>{_ZONE})?(?: (?P<year>\d{{4}}))?)?$"
)
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)T?(\d\d)(\d\d)(\d\d)?(Z|[-+.,].*)?$"
_NUMERIC_DATE = re.compile(r"(\d\d?)[-/](\d\d?)[-/](\d{4}|\d\d)(?!\d)")
_NAMED_MONTHS = ("%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%Y %b %d", "%d %b %y")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+|(?<=\d)(st|nd|rd|th)\b", re.I)


def parse_times(
    column: pa.Array, name: str, zone: str | None = None, date_order: str | None = None
) -> Parsed:
    """A time without an offset is in `zone`, or else UTC. Blank text is null.

    A number counts seconds since 1970, or by its size milli-, micro- or nanoseconds. A date like
    03/04/2024 is bad unless `date_order` says how to read it. With `serial`, a number counts a
    spreadsheet's days instead.
    """
    column = items.takeable(column)
    kind = items.kept_type(column.type)
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    is_given = None
    if date_order == SERIAL:
        days, bad = parse_numbers(column, name)
        times = _from_numbers(
            pc.round(pc.multiply(pc.subtract(days, _SERIAL_1970), 86400.0), 3), None, SECONDS
        )
        return Parsed(_in_zone(times.cast(_WALL), zone), bad)
    if pa.types.is_timestamp(kind) and kind.tz:
        times = column.cast(INSTANT, safe=False)
    elif pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        times = _in_zone(column.cast(_WALL, safe=False), zone)
    elif kind == pa.string():
        times = _from_text(column, zone, date_order)
        if times.null_count > column.null_count:
            is_given = pc.not_equal(pc.utf8_trim_whitespace(column), "")
    elif items.family(name, kind).startswith(("integer", "float", "decimal", items.UNKNOWN)):
        times = _from_numbers(parse_numbers(column, name).numbers, zone, date_order)
    else:
        raise InputError(f'"{name}" holds {items.family(name, kind)} values, not times')
    if times.null_count == column.null_count:
        return Parsed(times)
    bad = buffers.flags(pc.and_(times.is_null(), is_given or column.is_valid()))
    return Parsed(times, bad if bad.any() else None)


def record_times(batch: pa.RecordBatch, name: str, zone: str | None) -> Array:
    """Microseconds since 1970, for records that must each have a time."""
    column = items.select(batch, [RECORD_TIME if RECORD_TIME in batch.schema.names else name])[0]
    times = parse_times(column, name, zone).numbers
    if times.null_count:
        raise InputError(not_a_time(name, column[pc.index(times.is_null(), True).as_py()].as_py()))
    return buffers.values(times, np.int64)


def not_a_time(name: str, value: object) -> str:
    text = str(value).strip()[:60]
    if value is None or not text:
        return f'the record has no time: "{name}" is empty'
    if (date := _NUMERIC_DATE.match(text)) and max(int(date[1]), int(date[2])) <= 12:
        cause = "which may have its day or its month first; give --date-order dmy or mdy"
    elif re.search(r"\d:\d\d(?: ?[AP]M)? (?![AP]M|UTC|GMT)[A-Z]{3,4}\b", text):
        cause = "whose zone's short name may mean several; write an offset, like +09:00"
    elif re.match(r"[A-Za-z]{3} +\d\d? \d\d:\d\d:\d\d$|\d\d?:\d\d", text):
        cause = "which lacks its year"
    else:
        cause = "which is no time like 2024-04-19T08:30:00Z or seconds since 1970"
    return f'"{name}" holds {text!r}, {cause}'


def date_order_of(column: pa.Array) -> str | None:
    """Whether the day or the month comes first, if a date like 19/04/2024 shows that."""
    is_day = [bool((part > 12).any()) for part in _first_numbers(column)]
    return DATE_ORDERS[is_day.index(True)] if sum(is_day) == 1 else None


def may_be_serial(column: pa.Array, name: str) -> bool:
    """Whether numbers may as well be a spreadsheet's days of this century as seconds of 1 January 1970."""
    numbers, bad = parse_numbers(column[:1000], name)
    least, most = (bound.as_py() or 0 for bound in pc.min_max(numbers).values())
    is_named = re.search(r"(?i)^(ts|t)$|sec|epoch|unix", name)
    return bad is None and not is_named and _SERIAL_2000 <= least <= most < _SERIAL_2050


def are_compact_dates(least: float, most: float) -> bool:
    """Whether numbers in this range have the size of 20240419, or of 20240419203000."""
    return any(low <= least <= most < high for low, high in _COMPACT_DATES)


def first_ambiguous(column: pa.Array) -> Array | None:
    """The first row, as an array of one, with a date that can be read two ways."""
    first, second = _first_numbers(column)
    rows = np.flatnonzero((first > 0) & (np.maximum(first, second) <= 12))
    return rows[:1] if len(rows) else None


def _first_numbers(text: pa.Array) -> list[Array]:
    """Of dates like 03/04/2024; zeros for any other text."""
    found = pc.extract_regex(text.cast(pa.string()), r"^\s*(?P<a>\d\d?)[-/](?P<b>\d\d?)[-/]\d")
    return [buffers.values(part.cast(pa.int64()).fill_null(0)) for part in found.flatten()]


def tomorrow() -> int:
    """A time past which no true record lies, in any zone."""
    return int(time.time()) * SECOND + DAY


@functools.lru_cache(64)  # listing the zones takes 17 ms
def time_zone(name: str) -> str:
    """A zone as Arrow spells it, from a name in any letter case or an offset."""
    import zoneinfo

    if offset := re.fullmatch(r"(?i)(?:UTC|GMT)?([-+])(1[0-4]|0?\d):?([0-5]\d)?", name):
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    if name.upper() in ("UTC", "GMT", "Z"):
        return "UTC"
    known = {zone.lower(): zone for zone in zoneinfo.available_timezones() if "/" in zone}
    if name.lower() not in known:
        raise InputError(f'unknown time zone "{name}"; give one like Europe/Berlin, or +09:00')
    return known[name.lower()]


def _in_zone(wall: pa.Array, zone: str | None) -> pa.Array:
    """An hour that the clocks repeat is taken for its first time."""
    if zone in (None, "UTC"):
        return wall.cast(INSTANT)
    return pc.assume_timezone(wall, zone, ambiguous="earliest", nonexistent="latest").cast(INSTANT)


def _from_numbers(numbers: pa.Array, zone: str | None, date_order: str | None) -> pa.Array:
    least, most = (bound.as_py() for bound in pc.min_max(numbers).values())
    if least is None:
        return pa.nulls(len(numbers), INSTANT)
    values = buffers.values(numbers.fill_null(0))
    spans = [
        span
        for span in _COMPACT_DATES
        if date_order != SECONDS and least < span[1] and most >= span[0]
    ]
    is_date = np.logical_or.reduce([(values >= low) & (values < high) for low, high in spans])
    if is_date.any():  # like 20240419, or 20240419203000
        whole = np.where(is_date, values, 0).astype(np.int64)
        dates = _from_spelled(pa.array(whole).cast(pa.string()), zone, None)
        fractions = pa.array(
            np.where(is_date, (values - whole) * 1000, 0).round().astype(np.int64),
            pa.duration("ms"),
        )
        return pc.if_else(is_date, pc.add(dates, fractions), _from_numbers(numbers, zone, SECONDS))
    if -1e10 < least <= most < 1e11 and (values.dtype == np.int64 or not np.isnan(values).any()):
        micros = values * SECOND if values.dtype == np.int64 else np.rint(values * SECOND)
        is_unfit = None
    else:
        is_unfit = ~((values > -1e10) & (values < 9e18))
        values = np.where(is_unfit, 0, values)
        micros = np.select(
            [values < 1e11, values < 1e14, values < 1e17],
            [values * SECOND, values * 1000, values],
            values // 1000,
        )
    times = pa.array(micros.astype(np.int64, copy=False), mask=is_unfit).cast(INSTANT)
    return pc.if_else(numbers.is_valid(), times, None) if numbers.null_count else times


def _from_text(text: pa.Array, zone: str | None, date_order: str | None) -> pa.Array:
    """Arrow's own casts are ten times as quick as a pattern, but take only one spelling each."""
    if len(text) and re.search(r":\d\d,\d", text[0].as_py() or ""):  # as log4j writes fractions
        text = with_points(text)[0]
    for kind in (INSTANT, _WALL, pa.timestamp("ns", "UTC"), pa.int64(), pa.float64()):
        try:
            text[:16].cast(kind)  # a cast that fails is slow, and tries every value
            cast = text.cast(kind)
        except pa.ArrowInvalid:
            continue
        return parse_times(cast, "", zone, date_order).numbers
    distinct = pc.utf8_trim_whitespace(text).dictionary_encode()
    times = _from_spelled(distinct.dictionary, zone, date_order)
    if times.null_count:
        numbers = parse_numbers(pc.if_else(times.is_null(), distinct.dictionary, None), "").numbers
        times = pc.coalesce(times, _from_numbers(numbers, zone, date_order))
    return times.take(distinct.indices)


def _from_spelled(text: pa.Array, zone: str | None, date_order: str | None) -> pa.Array:
    text = pc.utf8_trim(text.cast(pa.string()), "[]")
    if pc.match_substring_regex(text, _COMPACT).true_count:
        text = pc.replace_substring_regex(text, _COMPACT, r"\1-\2-\3T\4:\5:\6\7")
        text = pc.replace_substring_regex(text, r"(:\d\d):($|\D)", r"\1\2")
    date, hour, minute, second, fraction, half, zoned, offset, year = (
        part.fill_null("") for part in pc.extract_regex(text, _SPELLED).flatten()
    )
    dates = pc.binary_join_element_wise(date, year, " ").dictionary_encode()
    days = [_day(each, date_order) for each in dates.dictionary.to_pylist()]  # they are few
    days = pa.array(days, pa.date32()).take(dates.indices)
    hours, minutes, seconds = (_digits(part, 2) for part in (hour, minute, second))
    is_fit = (hours < 24) & (minutes < 60) & (seconds <= 60)
    for name, noon in (("AM", 0), ("PM", 12)):
        is_named = buffers.flags(pc.equal(pc.ascii_upper(half), name))
        hours = np.where(is_named & (hours <= 12), hours % 12 + noon, hours)
    micros = ((hours * 60 + minutes) * 60 + seconds) * SECOND
    micros += _digits(pc.utf8_rpad(pc.utf8_slice_codeunits(fraction, 0, 6), 6, "0"), 6)
    wall = pc.add(days.cast(_WALL), pa.array(micros, pa.duration("us"), mask=~is_fit))
    written = pc.replace_substring(pc.utf8_ltrim(offset, "+-"), ":", "")
    ahead = np.divmod(_digits(pc.utf8_rpad(written, 4, "0"), 4), 100)
    sign = np.where(buffers.flags(pc.starts_with(offset, "-")), -1, 1)
    is_unfit = (ahead[0] > 18) | (ahead[1] > 59)
    shift = pa.array(
        sign * (ahead[0] * 60 + ahead[1]) * 60 * SECOND, pa.duration("us"), mask=is_unfit
    )
    return pc.if_else(
        pc.equal(zoned, ""), _in_zone(wall, zone), pc.subtract(wall, shift).cast(INSTANT)
    )


def _digits(text: pa.Array, width: int) -> Array:
    return buffers.values(pc.utf8_lpad(text, width, "0").cast(pa.int64()))


@functools.lru_cache(1 << 14)
def _day(text: str, date_order: str | None) -> datetime.date | None:
    text = _WEEKDAY.sub("", text.strip())
    words = " ".join(re.split(r"[-/., ]+", text))
    day_first, month_first = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
    if re.fullmatch(r"(19|20)\d{6}", text):
        return _first_reading(text, ["%Y%m%d"])
    if re.fullmatch(r"\d\d?\.\d\d?\.\d+", text):  # who writes dots puts the day first
        return _first_reading(words, month_first if date_order == "mdy" else day_first)
    if not _NUMERIC_DATE.fullmatch(text):
        return _first_reading(words, ("%Y %m %d", *_NAMED_MONTHS))
    readings = {
        _first_reading(words, formats)
        for order, formats in zip(DATE_ORDERS, (day_first, month_first), strict=True)
        if date_order == order or date_order not in DATE_ORDERS
    } - {None}
    return readings.pop() if len(readings) == 1 else None


def _first_reading(text: str, formats: Sequence[str]) -> datetime.date | None:
    for spelling in formats:
        try:
            return datetime.datetime.strptime(text, spelling).date()
        except ValueError:
            continue
    return None
