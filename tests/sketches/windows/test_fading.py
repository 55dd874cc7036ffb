from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import DistinctCount, Fading, FrequentItems, InputError, Profile, Summary
from tests.sketches.streams import pieces
from tests.sketches.windows.reference import START, timed_stream

ROUNDING = 1 + 1e-9


def faded_counts(table, half_life, column="item", clock=None):
    at, counts = np.array(clock or table["at"]), Counter()
    for item, weight in zip(
        table[column].to_pylist(), 0.5 ** ((at.max() - at) / half_life), strict=True
    ):
        counts[item] += weight
    return counts


def in_parts(blank, table, parts):
    whole = blank.empty()
    for rows in pieces(table, parts):
        whole.merge(Summary.from_bytes(blank.empty().update(rows).to_bytes()))
    return whole


def check_bounds(summary, counts, support):
    found = {row["item"]: row for row in summary.result().to_pylist()}
    assert found.keys() >= {
        item for item, count in counts.items() if count >= support * counts.total()
    }
    for item, row in found.items():
        assert row["lower"] / ROUNDING <= counts[item] <= row["upper"] * ROUNDING
        assert row["upper"] - row["lower"] <= support / 10 * counts.total() * ROUNDING


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
@pytest.mark.parametrize("method", ["kps", "lossy"])
@pytest.mark.parametrize("half_life", [200, 0.1])  # 6,000 half-lives would overflow a float
def test_faded_counts_keep_their_bounds_in_any_order_and_partition(order, method, half_life):
    table = timed_stream(1, order=order)
    blank = Fading(FrequentItems(0.02, item="item", method=method), f"{half_life}s", time="at")
    check_bounds(in_parts(blank, table, 5), faded_counts(table, half_life), 0.02)


def test_a_half_life_may_count_records():
    table, summary = timed_stream(3), Fading(FrequentItems(0.02, item="item"), 3000)
    for rows in pieces(table, 4):
        summary = summary.update(rows).copy()
    check_bounds(summary, faded_counts(table, 3000, clock=range(len(table))), 0.02)


@pytest.mark.parametrize("distinct", [30, 8000])
def test_a_faded_profile_holds_the_weighted_truth(distinct):
    table = timed_stream(2, distinct=distinct)
    table = table.set_column(
        0, "item", pa.compute.if_else(pa.compute.equal(table["key"], 0), None, table["item"])
    )
    names = ["rows", "nulls", "self_join", "max_count", "gini", "f3", "p50", "p90"]
    summary = in_parts(
        Fading(Profile("item", statistics=names, error=0.03), "10s", time="at"), table, 3
    )
    counts = faded_counts(table, 10)
    nulls, values = counts.pop(None), sorted(counts, key=int)
    weights = np.array([counts[value] for value in values])
    rows, squares = weights.sum(), (weights**2).sum()
    quantiles = [
        int(values[np.searchsorted(weights.cumsum(), share * rows)]) for share in (0.5, 0.9)
    ]
    truths = [
        rows,
        nulls,
        squares,
        weights.max(),
        1 - squares / rows**2,
        (weights**3).sum(),
        *quantiles,
    ]
    for row, truth in zip(summary.result().to_pylist(), truths, strict=True):
        assert row["lower"] / ROUNDING <= truth <= row["upper"] * ROUNDING, row
        assert row["estimate"] == pytest.approx(truth, rel=0.05)


@pytest.mark.parametrize("place", [0, 500, 1000])
@pytest.mark.parametrize("parts", [1, 7, 1001])
def test_one_record_a_year_ahead_erases_nothing(place, parts):
    table = timed_stream(4, 1000 if parts < 1000 else 40)
    stray = table[:1].set_column(3, "at", pa.array([START + 365 * 86400]))
    mixed = pa.concat_tables([table[:place], stray, table[place:]])
    summary = in_parts(Fading(FrequentItems(0.02, item="item"), "1m", time="at"), mixed, parts)
    check_bounds(summary, faded_counts(table, 60), 0.02)
    assert summary.strays()[1].tolist() == [stray["at"][0].as_py() * 10**6]


@pytest.mark.parametrize(("rows", "strays"), [(3, 1), (1000, 200)])
def test_records_from_the_future_erase_nothing(rows, strays):
    table = timed_stream(4, rows)
    future = table[:strays].set_column(3, "at", pa.array([START + 90 * 365 * 86400] * strays))
    blank = Fading(FrequentItems(0.02, item="item"), "1m", time="at")
    check_bounds(
        in_parts(blank, pa.concat_tables([future, table]), 4), faded_counts(table, 60), 0.02
    )


def test_a_stream_that_resumes_after_a_year_is_followed():
    table = timed_stream(5, 1000)
    later = table[:30].set_column(3, "at", pa.compute.add(table["at"][:30], 365 * 86400))
    summary = Fading(FrequentItems(0.02, item="item"), "1m", time="at").update(table)
    for rows in pieces(later, 10):
        summary.update(rows)
    check_bounds(summary, faded_counts(later, 60), 0.02)
    assert not len(summary.strays()[1])


@pytest.mark.parametrize("blank", [DistinctCount(), FrequentItems(method="sample")], ids=repr)
def test_a_summary_that_cannot_forget_says_so(blank):
    with pytest.raises(InputError, match="cannot forget"):
        Fading(blank, 1000)
