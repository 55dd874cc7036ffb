"""Instants from columns of any type that holds them, text included."""

import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, items
from motherlode.sketches.numbers import Parsed, parse_numbers

INSTANT = pa.timestamp("us", "UTC")
_ISO = (
    r"^(?P<date>\d{4}-\d\d-\d\d)(?:[T ](?P<minute>\d\d:\d\d)(?P<second>:\d\d)?(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?:Z|UTC|(?P<zone>[-+]\d\d:?\d\d))?$"
)


def parse_times(column: pa.Array, name: str) -> Parsed:
    """ISO 8601, an access log's time, or seconds since 1970. A time without a zone is in UTC."""
    kind = items.kept_type(column.type)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return Parsed(column.cast(kind).cast(INSTANT, safe=False))
    if kind != pa.string():
        return Parsed(_from_seconds(parse_numbers(column, name).numbers))
    text = pc.utf8_trim_whitespace(column.cast(kind))
    times = pa.nulls(len(text), INSTANT)
    for parse in (
        _from_iso,
        _from_access_log,
        lambda t: _from_seconds(parse_numbers(t, name).numbers),
    ):
        if times.null_count > text.null_count:
            times = pc.coalesce(times, parse(text))
    bad = buffers.flags(pc.and_(pc.is_null(times), pc.not_equal(text, "")))
    return Parsed(times, bad if bad.any() else None)


def _from_seconds(seconds: pa.Array) -> pa.Array:
    seconds = seconds.cast(pa.float64(), safe=False)
    sane = pc.if_else(pc.less(pc.abs(seconds), 1e11), seconds, None)
    return pc.round(pc.multiply(sane, 1e6)).cast(pa.int64()).cast(INSTANT)


def _from_access_log(text: pa.Array) -> pa.Array:
    return pc.strptime(text, "%d/%b/%Y:%H:%M:%S %z", "us", error_is_null=True).cast(INSTANT)


def _from_iso(text: pa.Array) -> pa.Array:
    date, minute, second, fraction, zone = pc.extract_regex(text, _ISO).flatten()
    filled = [
        pc.if_else(pc.equal(part, ""), usual, part)
        for part, usual in [(minute, "00:00"), (second, ":00"), (zone, "+0000")]
    ]
    whole = pc.binary_join_element_wise(date, "T", *filled, "")
    times = pc.strptime(whole, "%Y-%m-%dT%H:%M:%S%z", "us", error_is_null=True).cast(INSTANT)
    micros = pc.utf8_slice_codeunits(pc.utf8_rpad(fraction, 6, "0"), 0, 6).cast(pa.int64())
    return pc.add(times, micros.cast(pa.duration("us")))
