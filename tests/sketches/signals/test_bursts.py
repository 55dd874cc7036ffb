import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motherlode.sketches import Bursts, InputError
from motherlode.sketches.ordered import joined_rows
from tests.sketches.streams import pieces


def every_alarm(values, sizes, bars):
    """(start, end, size, total, threshold), by end and size."""
    return [
        (end + 1 - size, end, size, total, bar)
        for end in range(len(values))
        for size, bar in zip(sizes, bars, strict=True)
        if size <= end + 1 and (total := sum(values[end + 1 - size : end + 1])) >= bar
    ]


def joined(alarms):
    groups = []
    for alarm in sorted(alarms):
        if groups and alarm[0] <= max(each[1] for each in groups[-1]):
            groups[-1].append(alarm)
        else:
            groups.append([alarm])
    peaks = [min(group, key=lambda a: (-a[3] / a[4], a[1], a[2])) for group in groups]
    return [
        (group[0][0], max(a[1] for a in group), *peak[2:], peak[3] / peak[4], *peak[:2], len(group))
        for group, peak in zip(groups, peaks, strict=True)
    ]


def run(summary, table, cuts=1):
    parts = []
    for piece in pieces(pa.table(table), cuts):
        parts.append(summary.advance(piece))
        summary = summary.copy()
    return joined_rows([*parts, summary.finish()])


def tuples(rows):
    return [tuple(row.values()) for row in rows.to_pylist()]


@given(
    st.integers(0, 999),
    st.lists(st.integers(1, 70), min_size=1, max_size=5, unique=True).map(sorted),
    st.sampled_from([0, 3, 10**9]),
    st.sampled_from([30, 1100, 2100]),
    st.integers(1, 6),
)
def test_the_alarms_are_those_of_checking_every_window(seed, sizes, level, length, cuts):
    random = np.random.default_rng(seed)
    values = (
        level + random.integers(-4, 5, length) + 40 * (random.random(length) < 0.003)
    ).tolist()
    bars = [level * size + int(6 * size**0.5) for size in sizes]
    expected = every_alarm(values, sizes, bars)
    found = run(Bursts("v", sizes, threshold=bars, alarms=True), {"v": values}, cuts)
    assert tuples(found.drop_columns("strength")) == expected
    assert tuples(run(Bursts("v", sizes, threshold=bars), {"v": values}, cuts)) == joined(expected)


@pytest.mark.parametrize("seed", range(4))
def test_events_are_counted_by_step_across_long_silences(seed):
    random = np.random.default_rng(seed)
    seconds = np.cumsum(random.choice([0, 0, 0, 1, 2, 11, 12, 13, 90], 300))
    counts = np.bincount(seconds - seconds[0]).tolist()
    table = {"t": 1_700_000_000.5 + seconds}
    found = run(Bursts(None, "1s,2s,6s", time="t", threshold=[4, 5, 3], alarms=True), table, 5)
    starts = found["start"].cast(pa.int64()).to_numpy() - 1_700_000_000 - seconds[0]
    assert list(
        zip(starts, found["size"].to_pylist(), found["total"].to_pylist(), strict=True)
    ) == [
        (start, size, total)
        for start, _, size, total, _ in every_alarm(counts, [1, 2, 6], [4, 5, 3])
    ]


@pytest.mark.parametrize(("level", "noise"), [(0, 1), (1e9, 1), (5e-7, 1e-8), (-30, 2)])
def test_learnt_thresholds_find_planted_bursts_at_any_scale_and_nothing_else(level, noise):
    values = np.random.default_rng(0).normal(level, noise, 9000)
    for start, length, height in (300, 20, 9), (3000, 1, 14), (7000, 60, 2):
        values[start : start + length] += height * noise
    found = run(Bursts("v"), {"v": values})
    assert len(found) == 3
    for burst, middle in zip(found.to_pylist(), (310, 3000, 7030), strict=True):
        assert burst["start"] <= middle <= burst["end"] < burst["start"] + 200
    assert run(Bursts("v"), {"v": values}, 13) == found


@pytest.mark.parametrize("level", [0, 0.1, 1e9 + 0.1])
def test_a_constant_series_has_no_burst_until_it_rises(level):
    values = level + (np.arange(5000) == 4500)
    assert run(Bursts("v"), {"v": values})["peak_start"].to_pylist() == [4500]


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("low", [100, 1500])
def test_a_wild_low_value_hides_no_burst(low, noise):
    values = np.random.default_rng(0).normal(20, noise, 3000)
    values[low], values[2500] = -999, 50
    assert run(Bursts("v"), {"v": values})["peak_start"].to_pylist() == [2500]


def test_a_series_shorter_than_the_prefix_is_searched_at_its_end():
    values = np.random.default_rng(0).poisson(5, 200) + 60 * (np.arange(200) == 120)
    summary = Bursts("v", [1, 500], train=2000).update({"v": values})
    assert [row["start"] for row in summary.finish().to_pylist()] == [120]
    assert summary.thresholds()["threshold"].is_null().to_pylist() == [False, True]


def test_thresholds_follow_a_series_whose_prefix_was_too_quiet():
    noise = np.random.default_rng(0).poisson(20, 30_000)
    found = run(Bursts("v"), {"v": np.append(np.zeros(1000), noise)})
    assert max(found["end"].to_pylist()) < 2100


def test_a_missing_value_is_no_point_and_text_names_its_row():
    summary = Bursts("v", 2, threshold=9).update({"v": ["1", "5", "", "NA", "inf", "4", "0"]})
    assert (tuples(summary.result())[0][:4], summary.missing) == ((1, 5, 2, 9), 3)
    with pytest.raises(InputError, match=r"row 8: .*'lots'"):
        summary.update({"v": ["1", "lots"]})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "count events the column of times"),
        ({"value": "v", "sizes": "5m"}, "need the column of times"),
        ({"value": "v", "sizes": "1-99999999999"}, "from 1 to 10,000 sizes"),
        ({"value": "v", "sizes": [10**7]}, "longer step"),
        ({"value": "v", "sizes": "1,2,3", "threshold": [1, 2]}, "each of the 3 sizes"),
        ({"time": "t", "sizes": "90s", "step": "1m"}, "no whole number of steps"),
        ({"time": "t", "sizes": "5,5m"}, "all as times"),
    ],
)
def test_settings_that_cannot_work_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Bursts(**arguments)


def test_events_out_of_order_are_refused():
    with pytest.raises(InputError, match="row 2 goes back in time"):
        Bursts(time="t").update({"t": [5, 9, 7]})


def test_events_from_before_the_step_under_way_are_counted_as_left_out():
    summary = Bursts(sizes=1, time="t", threshold=2).update({"t": [5, 9]}).update({"t": [5, 8, 9]})
    assert (summary.result()["total"].to_pylist(), summary.late) == ([2], 2)
