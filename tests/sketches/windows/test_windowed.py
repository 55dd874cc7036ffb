import datetime as dt
import zoneinfo

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import (
    FrequentItems,
    InputError,
    MorrisCounter,
    PerKey,
    Profile,
    Summary,
    Trends,
    Windowed,
)
from motherlode.sketches.windows import windowed
from motherlode.sketches.windows.spans import Span
from tests.sketches.streams import pieces
from tests.sketches.windows.reference import check_frequent, start_of, timed_stream, true_windows

HOT = FrequentItems(0.02, item="item")


def in_parts(blank, table, parts=3):
    whole = blank.empty()
    for rows in pieces(table, parts):
        whole.merge(Summary.from_bytes(blank.empty().update(rows).to_bytes()))
    return whole


@pytest.mark.parametrize("order", ["sorted", "jittered", "shuffled"])
@pytest.mark.parametrize(("size", "slide"), [(200, 200), (7, 7), (600, 200), (70, 10), (50, 20)])
def test_each_window_keeps_its_bounds_in_any_order_and_partition(order, size, slide):
    table = timed_stream(size, 30_000, order=order)
    rows = (
        in_parts(Windowed(HOT, f"{size}s", slide=f"{slide}s", time="at"), table, 2)
        .result()
        .to_pylist()
    )
    check_frequent(rows, true_windows(table, size, slide), 0.02)
    assert [start_of(row) for row in rows] == sorted(map(start_of, rows))
    assert {row["window_end"] - row["window_start"] for row in rows} == {dt.timedelta(seconds=size)}


@pytest.mark.parametrize(
    "blank", [FrequentItems(0.02, item="item", by="key"), PerKey(HOT, "key")], ids=repr
)
def test_keys_have_windows_of_their_own_however_many_are_summed_at_once(blank, monkeypatch):
    monkeypatch.setattr(windowed, "_WINDOWS_AT_ONCE", 2)
    table = timed_stream(2, 25_000)
    summary = Windowed(blank, "6m", slide="2m", time="at").update(table)
    check_frequent(
        summary.result().to_pylist(), true_windows(table, 360, 120, ["key"]), 0.02, ["key"]
    )
    check_frequent(summary.rolled_up([]).result().to_pylist(), true_windows(table, 360, 120), 0.02)


@pytest.mark.parametrize("slide", [5000, 1000])
def test_windows_of_records_start_at_the_first(slide):
    table = timed_stream(3, 12_345)
    summary = Windowed(HOT, 5000, slide=slide)
    for rows in pieces(table, 2):
        summary.update(rows)
    windows = true_windows(table, 5000, slide, clock=range(len(table)))
    check_frequent(
        summary.result().to_pylist(), {w: c for w, c in windows.items() if w[0] >= 0}, 0.02
    )


@pytest.mark.parametrize("slide", [300, 100])
def test_a_profile_of_a_window_is_that_of_its_records(slide):
    blank = Profile(
        ["item", "weight"], statistics=["distinct", "self_join", "p90"], by="key", top=2, error=0.05
    )
    table = timed_stream(4, order="jittered")
    rows = in_parts(Windowed(blank, "5m", slide=f"{slide}s", time="at"), table).result()
    at = table["at"].to_numpy()
    for (start,) in true_windows(table, 300, slide):
        expected = blank.empty().update(table.filter((at >= start) & (at < start + 300))).result()
        found = rows.filter(rows["window_start"].cast(pa.int64()).to_numpy() == start)
        assert found.drop_columns(["window_start", "window_end"]) == expected


def test_a_summary_without_keys_of_its_own_has_windows_too():
    rows = (
        Windowed(MorrisCounter(0.0001), "2m", slide="1m", time="at")
        .update({"at": [0, 1, 61]})
        .result()
    )
    assert rows["estimate"].to_pylist() == [2, 3, 1]
    keyed = Windowed(PerKey(MorrisCounter(0.0001), "key"), "1m", time="at")
    keyed.update({"at": [0, 1, 2, 61], "key": list("abab"), "item": [0] * 4})
    assert keyed.result()["estimate"].to_pylist() == [2, 1, 1]
    assert keyed.rolled_up([]).result()["estimate"].to_pylist() == [3, 1]


@pytest.mark.parametrize(
    "zone", ["UTC", "Europe/London", "America/New_York", "Asia/Kolkata", "Australia/Sydney"]
)
@pytest.mark.parametrize(
    ("window", "label"),
    [
        ("1h", lambda t: (t.date(), t.hour, t.fold)),
        ("90m", None),
        ("6h", lambda t: (t.date(), t.hour // 6)),
        ("1d", lambda t: t.date()),
        ("1w", lambda t: t.isocalendar()[:2]),
        ("1mo", lambda t: (t.year, t.month)),
        ("3mo", lambda t: (t.year, (t.month - 1) // 3)),
    ],
)
def test_windows_follow_the_zones_calendar_through_changes_of_the_clocks(zone, window, label):
    at, local = np.arange(1_709_000_000, 1_731_000_000, 1500), zoneinfo.ZoneInfo(zone)
    blank = Profile("at", statistics=["rows", "p0", "p100"], error=0.001)
    rows = Windowed(blank, window, time="at", timezone=zone).update({"at": at}).result()
    counts = rows.filter(pa.compute.equal(rows["statistic"], "rows"))
    starts, ends = (counts[edge].cast(pa.int64()).to_numpy() for edge in windowed.EDGES)
    assert (starts[1:] == ends[:-1]).all()
    assert (
        counts["estimate"].to_pylist() == np.diff(np.searchsorted(at, [*starts, ends[-1]])).tolist()
    )
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True) if label else ():
        before, first, last = (
            label(dt.datetime.fromtimestamp(t, local)) for t in (start - 1, start, end - 1)
        )
        assert before != first == last


def test_short_windows_roll_up_into_long_ones_and_into_all():
    table = timed_stream(5, seconds=7200)
    summary = Windowed(HOT, "30m", time="at").update(table)
    check_frequent(summary.coarsened("1h").result().to_pylist(), true_windows(table, 3600), 0.02)
    whole = summary.whole()
    assert (type(whole), whole.records) == (FrequentItems, len(table))
    rows = [{"window_start": 0, **row} for row in whole.result().to_pylist()]
    check_frequent(rows, true_windows(table, 10**10), 0.02)
    with pytest.raises(InputError, match="would cut"):
        summary.coarsened("45m")


def test_parts_hold_whole_windows_and_the_tally():
    table = timed_stream(6).set_column(0, "item", pa.array(["a", None] * 10_000))
    summary = Windowed(HOT, "150s", time="at").update(table)
    parts = [part.copy() for _, part in summary.split(3)]
    assert (
        pa.concat_tables(part.result() for part in parts).sort_by("window_start")
        == summary.result()
    )
    assert [(part.records, part.omissions.total()) for part in parts] == [
        (20_000, 10_000),
        (0, 0),
        (0, 0),
    ]


@pytest.mark.parametrize("kind", [Windowed, Trends])
@pytest.mark.parametrize("slide", ["1m", "20s"])
def test_empty_input_has_no_windows_but_the_usual_columns(kind, slide):
    blank, table = kind(HOT, "1m", slide=slide, time="at"), timed_stream(7, 100)
    usual = blank.empty().update(table).result().schema
    assert blank.empty().update(table[:0]).copy().result() == usual.empty_table()
    assert blank.copy().result().schema.names == usual.names


@pytest.mark.parametrize(("size", "slide", "by"), [(100, 100, []), (150, 50, ["key"])])
def test_trends_are_the_changes_that_the_bounds_prove(size, slide, by):
    table = timed_stream(9, 40_000, seconds=400)
    blank = Trends(
        FrequentItems(0.02, item="item", by=by), f"{size}s", slide=f"{slide}s", time="at"
    )
    rows, windows = (
        in_parts(blank, table).result().to_pylist(),
        true_windows(table, size, slide, by),
    )
    found = {(start_of(row), *(row[name] for name in by), row["item"]): row for row in rows}
    assert len(found) == len(rows) > 10
    for (start, *key), now in windows.items():
        before = windows.get((start - size, *key))
        totals = [counts.total() for counts in (before, now) if counts]
        for item in before | now if before else ():
            shares = before[item] / totals[0], now[item] / totals[1]
            if row := found.pop((start, *key, item), None):
                assert row["lower"] - 1e-12 <= shares[1] - shares[0] <= row["upper"] + 1e-12
                assert row["lower"] * row["upper"] > 0
            else:
                assert max(shares) < 0.02 or abs(shares[1] - shares[0]) <= 2 * 0.002
    assert not found


def test_trends_can_be_cut_to_the_largest():
    rows = {"item": list("aaaaaabbcc" + "abbbbbbccc")}
    for cut, expected in [({}, "abc"), ({"top": 1}, "a"), ({"min_change": 0.4}, "ab")]:
        found = Trends(FrequentItems(0.1), 10, **cut).update(rows).result()
        assert "".join(found["item"].to_pylist()) == expected


@pytest.mark.parametrize(
    ("given", "same"),
    [
        ("1h30m", "90m"),
        ("1.5 Hours", "90m"),
        (dt.timedelta(minutes=90), "90m"),
        ("60s", "1m"),
        ("12mo", "1y"),
        (10_000, "10000"),
        ("500ms", "500ms"),
    ],
)
def test_a_length_has_many_spellings(given, same):
    assert str(Span.parse(given)) == same


@pytest.mark.parametrize(
    ("window", "slide", "cause"),
    [
        ("1M", None, "a time like"),
        ("0s", None, "a time like"),
        ("1.5", None, "a time like"),
        ("1mo", "1d", "cannot slide"),
        ("1h", 100, "cannot slide"),
        ("1h", "2h", "gaps"),
        ("1w", "1s", "panes"),
    ],
)
def test_windows_that_make_no_sense_are_refused(window, slide, cause):
    with pytest.raises(InputError, match=cause):
        Windowed(HOT, window, slide=slide, time="at")


def test_a_record_without_a_time_and_other_windows_are_refused():
    summary = Windowed(HOT, "1h", time="at")
    with pytest.raises(InputError, match="has no time"):
        summary.update({"item": ["a", "b"], "at": [1, None]})
    with pytest.raises(InputError, match="window differs: 1h and 2h"):
        summary.merge(Windowed(HOT, "2h", time="at"))
    assert summary.records == 0
