import datetime as dt

import pyarrow as pa
import pytest

from motherlode.sketches import InputError
from motherlode.sketches.times import date_order_of, not_a_time, parse_times, time_zone

EVENING = dt.datetime(2024, 4, 19, 20, 30, tzinfo=dt.UTC)
SECONDS = int(EVENING.timestamp())
SPELLINGS = [
    "2024-04-19T20:30:00Z",
    "2024-04-19t20:30z",
    "2024-04-19 20:30",
    " 2024-04-19 20:30:00,000 ",
    "2024-04-19 20:30:00,000",
    "2024-04-19T20:30:00.000000000+00:00",
    "2024-04-20T05:30:00+09:00",
    "2024-04-20 05:30:00 +0900",
    "2024-04-19 13:00:00-07:30",
    "2024-04-19 22:30:00+02",
    "2024-04-19 20:30:00 UTC",
    "2024-04-19 22:30:00 +0200 CEST",
    "2024/4/19 20:30",
    "20240419T203000Z",
    "20240419203000",
    "202404192030",
    "19/Apr/2024:20:30:00 +0000",
    "[19/APR/2024:21:30:00 +0100]",
    "Fri, 19 Apr 2024 20:30:00 GMT",
    "Fri Apr 19 20:30:00 2024",
    "Fri Apr 19 20:30:00 UTC 2024",
    "April 19th, 2024 8:30 pm",
    "19-Apr-24 20:30",
    "19.04.2024 20:30",
    "19/04/2024 20:30",
    "4/19/2024 8:30:00 PM",
    f"{SECONDS}",
    f"{SECONDS}.000000",
    f"{SECONDS}000",
    f"{SECONDS}000000",
    f"{SECONDS}000000000",
]


def times(values, **how):
    return parse_times(pa.array(values), "at", **how).numbers.to_pylist()


@pytest.mark.parametrize("text", SPELLINGS)
def test_each_spelling_gives_the_same_instant_alone_and_beside_bad_text(text):
    assert times([text]) == [EVENING]
    parsed = parse_times(pa.array([text, "", None, "soon"]), "at")
    assert parsed.numbers.to_pylist() == [EVENING, None, None, None]
    assert parsed.bad.tolist() == [False, False, False, True]


def test_spellings_may_be_mixed():
    assert set(times(SPELLINGS)) == {EVENING}


@pytest.mark.parametrize(
    "value",
    [
        EVENING,
        EVENING.replace(tzinfo=None),
        SECONDS,
        float(SECONDS),
        SECONDS * 10**9,
        20240419203000,
    ],
)
def test_typed_columns_give_it_too(value):
    assert times([value, None]) == [EVENING, None]


def test_a_compact_date_does_not_depend_on_its_neighbours():
    found = times(["20240419203000", "20240431", "0", "20240419203000.5"])
    assert found == [
        EVENING,
        None,
        dt.datetime(1970, 1, 1, tzinfo=dt.UTC),
        EVENING + dt.timedelta(seconds=0.5),
    ]
    assert times([20240431], date_order="seconds")[0].year == 1970


def test_fractions_and_midnight_survive():
    assert times([f"{SECONDS}.000001", "19/Apr/2024:20:30:00.25"]) == [
        EVENING + dt.timedelta(microseconds=micros) for micros in (1, 250_000)
    ]
    midnight = EVENING.replace(hour=0, minute=0)
    for day in ("2024-04-19", "20240419", 20240419, midnight.date(), "Apr 19 2024 12:00 AM"):
        assert times([day]) == [midnight]


@pytest.mark.parametrize(
    "local",
    [
        "2024-04-19 22:30",
        "19.4.2024 22:30",
        dt.datetime(2024, 4, 19, 22, 30),
        SECONDS,
        SPELLINGS[0],
    ],
)
def test_only_a_time_without_an_offset_is_in_the_given_zone(local):
    assert times([local], zone=time_zone("europe/berlin")) == [EVENING]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2024", "day or its month first"),
        ("3-4-24 10:00", "day or its month first"),
        ("2024-04-19 20:30:00 CST", "zone's short name"),
        ("Apr 19 20:30:00", "lacks its year"),
        ("2024-02-30", "no time"),
        ("2024-04-19 25:00", "no time"),
        ("20240431", "no time"),
        ("2024-04-19 20:30+99:99", "no time"),
        ("nan", "no time"),
        ("1e30", "no time"),
    ],
)
def test_what_is_no_time_or_may_be_two_is_bad_with_its_cause(text, cause):
    assert parse_times(pa.array([text]), "at").bad.tolist() == [True]
    assert cause in not_a_time("at", text)


def test_a_date_that_can_be_read_one_way_only_settles_the_others():
    for shown, order, month in [("13/04/2024", "dmy", 4), ("04/13/2024", "mdy", 3)]:
        assert date_order_of(pa.array(["03/04/2024", shown, None])) == order
        assert times(["03/04/2024"], date_order=order)[0].month == month
    assert date_order_of(pa.array(["03/04/2024"])) is None
    assert date_order_of(pa.array(["13/04/2024", "04/13/2024"])) is None


def test_an_unknown_zone_is_refused():
    assert [time_zone(name) for name in ("+9", "UTC-03:30", "utc")] == ["+09:00", "-03:30", "UTC"]
    with pytest.raises(InputError, match="like Europe/Berlin"):
        time_zone("CST")
