import itertools

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import Correlations, InputError
from motherlode.sketches.signals import correlations, panel
from tests.sketches.signals.test_bursts import run

START = 1_700_000_040  # a whole minute


def walks(seed, streams, steps):
    return np.random.default_rng(seed).normal(size=(streams, steps)).cumsum(axis=1)


def wide(values):
    return pa.table({f"s{n:03}": row for n, row in enumerate(values)})


def every_pair(values, end, window, bar, max_lag=0, negative=False):
    """{(left, right): (lag, correlation)} at the best lag."""
    best, now = {}, values[:, end - window : end]
    for lag in range(min(max_lag, end - window) + 1):
        earlier = values[:, end - window - lag : end - lag]
        matrix = np.corrcoef(earlier, now)[: len(values), len(values) :]
        for left, right in np.argwhere((abs(matrix) if negative else matrix) >= bar):
            pair, found = frozenset([left, right]), (f"s{left:03}", f"s{right:03}", lag)
            if left != right and abs(matrix[left, right]) > abs(best.get(pair, [0])[-1]) + 1e-12:
                best[pair] = (found, matrix[left, right])
    return dict(best.values())


def by_window(rows):
    return {
        end: {(row["left"], row["right"], row["lag"]): row["correlation"] for row in some}
        for end, some in itertools.groupby(rows.to_pylist(), lambda row: row.get("window_end"))
    }


@pytest.mark.parametrize(
    ("window", "slide", "max_lag", "negative", "level"),
    [(40, 40, 0, False, 0), (30, 7, 3, True, 1e9), (25, 1, 1, False, -5)],
)
def test_few_streams_give_every_pair_of_every_window(
    monkeypatch, window, slide, max_lag, negative, level
):
    monkeypatch.setattr(panel, "_SPARE_CELLS", 1)
    values = walks(window, 9, 205) + level
    table, settings = wide(values), {"max_lag": max_lag, "negative": negative}
    blank = Correlations(
        table.column_names, window=window, slide=slide, min_correlation=0.7, **settings
    )
    rows = run(blank.empty(), table)
    ends = [*range(window, 205, slide), 205]
    expected = {
        end: pairs for end in ends if (pairs := every_pair(values, end, window, 0.7, **settings))
    }
    assert list(by_window(rows)) == list(expected)
    for end, pairs in by_window(rows).items():
        assert pairs == pytest.approx(expected[end], abs=2e-6)
        assert list(map(abs, pairs.values())) == sorted(map(abs, pairs.values()), reverse=True)
    assert run(blank, table, 9) == rows


@pytest.mark.parametrize("is_noise", [False, True])
def test_many_streams_give_99_percent_of_the_pairs_and_none_false(is_noise):
    values = walks(1, 600, 130)
    if is_noise:  # pairs near the bar, of both signs and a step apart, that no few frequencies hold
        values = np.diff(values, prepend=0)
        values[300:] = (
            np.roll(values[:300], 1, 1) * (-1) ** np.arange(300)[:, None] + 0.47 * values[300:]
        )
    table = wide(values)
    summary = Correlations(table.column_names, window=128, max_lag=2, negative=True).update(table)
    (found,) = by_window(summary.result()).values()
    expected = every_pair(values, 130, 128, 0.9, 2, True)
    assert len(found) >= 0.99 * len(expected) > 100
    assert {frozenset(key[:2]) for key in found} <= {frozenset(key[:2]) for key in expected}
    assert sum(
        found.get(key) == pytest.approx(c, abs=2e-6) for key, c in expected.items()
    ) >= 0.99 * len(expected)


def test_a_pair_at_the_bar_is_decided_in_full_precision():
    values = walks(3, 2, 50)
    values[1] += 3 * values[0]
    true = np.corrcoef(values)[0, 1]
    for bar, count in (true - 1e-10, 1), (true + 1e-10, 0):
        summary = Correlations(["s000", "s001"], min_correlation=bar).update(wide(values))
        assert len(summary.result()) == count


@pytest.mark.parametrize("step", ["1m", None])
def test_streams_with_their_own_times_gaps_and_repeats_are_set_side_by_side(monkeypatch, step):
    monkeypatch.setattr(panel, "_SPARE_CELLS", 1)
    random, values = np.random.default_rng(0), walks(5, 6, 200)
    streams, steps = np.nonzero((random.random(values.shape) < 0.9) | (np.arange(200) % 10 == 6))
    minutes = steps + 10**6 * (steps >= 106)  # a long silence, after a window's end
    first = START + 60 * (4 - START // 60 % 10)  # so windows start at steps 6, 16, ...
    table = pa.table(
        {
            "name": [f"s{n:03}" for n in streams],
            "t": first + 60 * minutes + streams * 9,
            "v": values[streams, steps],
        }
    )
    table = pa.concat_tables([table, table[::7]]).sort_by("t")
    filled = np.full(values.shape, np.nan)
    filled[streams, steps] = values[streams, steps]
    for column in range(1, 200):
        filled[:, column] = np.where(
            np.isnan(filled[:, column]), *filled.T[column - 1 : column + 1]
        )
    blank = Correlations(
        stream="name",
        value="v",
        time="t",
        window="30m",
        slide="10m",
        step=step,
        min_correlation=0.6,
    )
    rows = run(blank.empty(), table)
    found = {(end.timestamp() - first) / 60: pairs for end, pairs in by_window(rows).items()}
    for end in [*range(36, 107, 10), *range(136, 200, 10)]:
        expected = every_pair(filled, end, 30, 0.6)
        assert found.get(end + 10**6 * (end > 106), {}) == pytest.approx(expected, abs=2e-6)
    assert run(blank, table, 40) == rows


@pytest.mark.parametrize("streams", [4, 300])
def test_columns_with_blanks_are_compared_on_the_records_that_have_both(streams):
    random = np.random.default_rng(0)
    values = random.normal(size=(streams, 201))
    values[1, 1:] = values[0, :-1] + 0.2 * values[1, 1:]
    values[:2][random.random((2, 201)) < 0.15] = np.nan
    summary = Correlations(wide(values).column_names, max_lag=1).update(wide(values))
    both = np.array([values[0, :-1], values[1, 1:]])
    true = np.corrcoef(both[:, ~np.isnan(both).any(axis=0)])[0, 1]
    assert by_window(summary.result())[None] == pytest.approx({("s000", "s001", 1): true}, abs=2e-6)


def test_weeks_start_on_monday():
    table = wide(walks(0, 1, 600).repeat(2, 0)).append_column(
        "t", pa.array(START + 3600 * np.arange(600))
    )
    rows = Correlations(["s000", "s001"], time="t", window="1w", timezone="Asia/Tokyo").advance(
        table
    )
    assert {f"{start:%a %H:%M}" for start in rows["window_start"].to_pylist()} == {"Mon 00:00"}


def test_without_a_window_the_whole_input_counts_as_far_as_it_fits(monkeypatch):
    values = walks(2, 8, 300)
    blank = Correlations(wide(values).column_names, min_correlation=0.5)
    assert by_window(run(blank.empty(), wide(values), 4))[None] == pytest.approx(
        every_pair(values, 300, 300, 0.5), abs=2e-6
    )
    monkeypatch.setattr(correlations, "CELLS_WITHOUT_WINDOW", 800)
    summary = blank.update(wide(values))
    assert by_window(summary.result())[None] == pytest.approx(
        every_pair(values, 300, 100, 0.5), abs=2e-6
    )
    assert (summary.extent()["steps"], summary.extent()["before"]) == (100, 200)


def test_counts_of_events_correlate_and_silent_streams_are_forgotten():
    random = np.random.default_rng(0)
    minutes = np.repeat(np.arange(900), random.poisson(2, 900))
    names = [["a", "b", f"once {n}"] for n in range(len(minutes))]
    table = pa.table({"who": np.ravel(names), "t": START + 60 * minutes.repeat(3)})
    summary = Correlations(stream="who", time="t", window="1h")
    rows = pa.concat_tables(summary.advance(batch) for batch in table.to_batches(100))
    assert {(row["left"], row["right"], row["correlation"]) for row in rows.to_pylist()} == {
        ("a", "b", 1)
    }
    assert len(rows) == 14 and summary.extent()["streams"] < 400


def test_constant_and_mostly_missing_streams_take_no_part():
    rising = np.arange(20.0)
    table = {"a": rising, "b": rising * 2, "flat": [0.1] * 20, "rare": [*rising[:6], *[None] * 14]}
    summary = Correlations(list(table), min_correlation=0.1).update(table)
    assert [(row["left"], row["right"]) for row in summary.result().to_pylist()] == [("a", "b")]
    assert (summary.extent()["sparse"], summary.missing) == (1, 14)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"columns": ["a", "b"], "time": "t", "window": "1mo"}, "give days"),
        ({"columns": "a"}, "two columns or more"),
        ({"stream": "s", "value": "v"}, "column of times"),
        ({"columns": ["a", "b"], "window": 2}, "from 3 to"),
        ({"columns": ["a", "b"], "slide": 2}, "needs a window"),
        ({"columns": ["a", "b"], "min_correlation": 90}, "at most 1"),
    ],
)
def test_settings_that_cannot_work_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Correlations(**arguments)
