import math
import uuid
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motherlode.sketches import FrequentItems, InputError
from tests.sketches.streams import pieces, stream, true_counts


def counts(summary):
    return [(*list(row.values())[:-3], row["estimate"]) for row in summary.result().to_pylist()]


def merged_as_a_random_tree(blank, table, seed):
    random = np.random.default_rng(seed)
    parts = [blank.empty().update(rows) for rows in pieces(table, 1 + seed % 7)]
    while len(parts) > 1:
        other = parts.pop(random.integers(len(parts)))
        parts[random.integers(len(parts))].merge(other.copy() if seed % 3 else other)
    return parts[0]


@pytest.mark.parametrize("method", ["kps", "lossy"])
@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("by", [[], ["key"]])
@pytest.mark.parametrize("seed", range(8))
def test_no_frequent_item_is_missed_and_every_bound_holds(method, weight, by, seed):
    table = stream(seed, skew=[0.7, 1.0, 1.3][seed % 3])
    support, error = 0.01, [0.01, 0.001][seed // 4]
    blank = FrequentItems(support, error=error, method=method, item="item", weight=weight, by=by)
    summary = merged_as_a_random_tree(blank, table, seed)
    truth, totals = true_counts(table, [*by, "item"], weight), true_counts(table, by, weight)

    found = {tuple(row.values())[:-3]: row for row in summary.result().to_pylist()}
    assert summary.total == truth.total()
    assert {item for item, count in truth.items() if 100 * count >= totals[item[:-1]]} <= set(found)
    for item, row in found.items():
        assert row["lower"] <= truth[item] <= row["upper"]
        assert row["upper"] - row["lower"] < error * totals[item[:-1]]
        assert 100 * row["upper"] >= totals[item[:-1]]


@pytest.mark.parametrize("seed", range(12))
def test_a_hot_list_is_full_and_its_certain_ranks_are_right(seed):
    table = stream(seed, skew=[0.0, 0.6, 1.2][seed % 3])
    summary = merged_as_a_random_tree(FrequentItems(top=20, error=0.005, item="item"), table, seed)
    truth, rows = true_counts(table), summary.result().to_pylist()
    assert len(rows) == 20
    for row, (_, count_at_rank) in zip(rows, truth.most_common(), strict=False):
        assert row["lower"] <= truth[(row["item"],)] <= row["upper"]
        assert not row["certain"] or truth[(row["item"],)] == count_at_rank
    assert rows[0]["certain"] == (seed % 3 > 0) or seed % 3 == 1
    assert summary.narrowed().result() == summary.result()


@given(
    st.lists(st.tuples(st.sampled_from(["", "a", "b", None]), st.sampled_from([0, 1, None]))),
    st.integers(1, 100),
)
def test_a_small_stream_is_counted_exactly_in_a_fixed_order(rows, percent):
    table = pa.table(
        {"x": pa.array([r[0] for r in rows], "string"), "y": pa.array([r[1] for r in rows], "int8")}
    )
    summary = FrequentItems(percent / 100).update(table)
    truth = Counter(row for row in rows if row != (None, None))
    frequent = [
        (*item, n) for item, n in truth.items() if n >= Fraction(percent, 100) * truth.total()
    ]
    frequent.sort(key=lambda r: (-r[2], r[0] is None, r[0] or "", r[1] is None, r[1] or 0))
    assert counts(summary) == frequent
    assert summary.nulls == rows.count((None, None))


def test_the_support_is_compared_without_rounding():
    assert 0.07 * 100 > 7
    assert counts(FrequentItems(0.07).update([0] * 7 + list(range(1, 94)))) == [(0, 7)]


def test_a_table_that_paying_emptied_keeps_its_total_and_bound():
    flat = FrequentItems(0.1).update(np.arange(10_240))
    assert (flat.counters.index.size, flat.floor) == (0, 10)
    later = FrequentItems(0.1).update([5] * 2000).merge(flat.copy())
    assert later.total == 12_240
    assert later.result().to_pylist() == [
        {"item": 5, "estimate": 2000, "lower": 2000, "upper": 2010}
    ]


def test_the_heaviest_item_survives_a_merge_with_a_full_summary_that_lacks_it():
    with_it = FrequentItems(0.1).update(np.r_[np.arange(5000), np.full(3000, -1)])
    without = FrequentItems(0.1).update(np.arange(10_000) % 900)
    (row,) = without.merge(with_it).result().to_pylist()
    assert row["item"] == -1 and row["lower"] <= 3000 <= row["upper"]


def test_nan_both_zeros_and_the_largest_integers_are_ordinary_items():
    (nan, nans), (zero, zeros) = counts(
        FrequentItems().update([-0.0, math.nan, 0.0, -math.nan, math.nan])
    )
    assert (math.isnan(nan), nans, str(zero), zeros) == (True, 3, "0.0", 2)
    large = FrequentItems().update([2**64 - 1, 2**63, 2**64 - 1, 5])
    assert counts(large) == [(2**64 - 1, 2), (5, 1), (2**63, 1)]
    assert counts(large.update([-1, 5, 5]).copy()) == [(5, 3), (2**64 - 1, 2), (-1, 1), (2**63, 1)]


def test_a_column_of_nulls_takes_the_type_that_comes_later():
    summary = FrequentItems().update({"x": [None], "y": [1]}).copy().update({"x": ["a"], "y": [1]})
    assert counts(summary.copy()) == [("a", 1, 1), (None, 1, 1)]


def test_counts_past_32_bits_are_right_and_past_63_are_refused():
    summary = FrequentItems(weight=["w", "v"]).update(
        {"x": ["a", "b"], "w": [2**60, 1], "v": [3, None]}
    )
    assert counts(summary.merge(summary).merge(summary)) == [("a", 2**62 + 12)]
    assert summary.null_weights == 4
    for too_much in (
        lambda: summary.merge(summary),
        lambda: summary.update({"x": ["a"], "w": [2**62], "v": [0]}),
    ):
        with pytest.raises(InputError, match="2\\^63"):
            too_much()


def test_fractional_weights_keep_their_bounds():
    table = stream(3)
    table = table.set_column(2, "weight", pa.compute.divide(table["weight"], 7.0))
    summary = FrequentItems(0.01, item="item", weight="weight").update(
        {"item": ["0"], "weight": ["0"]}
    )
    summary.merge(merged_as_a_random_tree(summary.empty(), table, 4))
    truth = true_counts(table, weight="weight")
    assert 0 < summary.floor < truth.total() / 1000
    for row in summary.result().to_pylist():
        assert row["lower"] - 1e-6 <= truth.pop((row["item"],)) <= row["upper"] + 1e-6
    assert max(truth.values()) < summary.total / 100


@pytest.mark.parametrize("weight", [-1, math.nan, math.inf, "many", "0x10"])
def test_a_weight_that_is_no_amount_is_refused(weight):
    with pytest.raises(InputError, match="a weight is a number from 0 up"):
        FrequentItems(weight="w").update({"x": ["a"], "w": [weight]})


def test_memory_stays_bounded_on_flat_data_and_follows_the_items_of_many_keys():
    assert FrequentItems(0.01).update(np.arange(10**6)).counters.most_entries <= 4000
    rows = np.arange(300_000)
    keyed = FrequentItems(by="key").update({"key": rows // 3, "item": rows % 3})
    assert keyed.counters.index.capacity < 2 * len(rows)
    assert len(keyed.result()) == len(rows)


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, pa.table, lambda d: pa.table(d).to_pylist()]
)
def test_any_usual_table_is_taken(make):
    assert counts(FrequentItems().update(make({"x": ["a", "a", "b"]}))) == [("a", 2), ("b", 1)]


@pytest.mark.parametrize(
    "make", [list, iter, np.array, pd.Series, pl.Series, pd.Categorical, pa.array]
)
def test_any_usual_sequence_is_taken(make):
    assert counts(FrequentItems().update(make(["a", "a", "b"]))) == [("a", 2), ("b", 1)]


def test_uuids_are_the_text_that_spells_them():
    known = uuid.UUID(int=2**100 + 7)
    stored = pa.array([bytes(16), known.bytes, None], pa.uuid()).slice(1)
    assert counts(FrequentItems().update(stored).update([str(known)])) == [(str(known), 2)]


def test_a_column_named_like_a_result_is_renamed():
    result = FrequentItems().update({"lower": [1], "item_lower": [2]}).result()
    assert result.column_names == ["item_item_lower", "item_lower", "estimate", "lower", "upper"]


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: FrequentItems(0), "support is a share"),
        (lambda: FrequentItems(1.5), "support is a share"),
        (lambda: FrequentItems(math.nan), "support is a share"),
        (lambda: FrequentItems(0.1, top=3), "not both"),
        (lambda: FrequentItems(0.1, error=0.2), "at most 0.1"),
        (lambda: FrequentItems(0.1).merge(FrequentItems(0.2)), "support differs: 0.1 and 0.2"),
        (lambda: FrequentItems(item="srcc").update({"src": [1]}), 'did you mean "src"'),
        (lambda: FrequentItems().update({"x": [[1]]}), "not one value"),
        (lambda: FrequentItems().update("abc"), "put it in a list"),
        (lambda: FrequentItems().update([1, "a"]), "one type"),
        (lambda: FrequentItems().update({"x": [1]}).update({"y": [1]}), "item differs: x and y"),
    ],
)
def test_a_wrong_call_says_why(call, reason):
    with pytest.raises(InputError, match=reason):
        call()


@pytest.mark.parametrize("by", [[], ["key"]])
def test_a_counting_sample_is_small_nearly_unbiased_and_never_counts_too_much(by):
    errors, covered = [], []
    for seed in range(30):
        table = stream(2 * seed)
        blank = FrequentItems(
            0.02, error=0.01, method="sample", item="item", weight="weight", by=by, seed=seed
        )
        summary, truth = (
            merged_as_a_random_tree(blank, table, seed),
            true_counts(table, [*by, "item"], "weight"),
        )
        assert (
            summary.total == truth.total() and summary.counters.index.size <= 200 * summary.groups
        )
        for *item, estimate, lower, upper in (row.values() for row in summary.result().to_pylist()):
            assert lower <= truth[tuple(item)]
            covered.append(truth[tuple(item)] <= upper)
            errors += [(estimate - truth[tuple(item)]) / (upper - lower)] * (item[-1] in "01")
    assert np.mean(covered) >= 0.95 and abs(np.mean(errors)) < 0.12


def test_rolling_keys_up_keeps_the_bounds():
    table = stream(5)
    whole = FrequentItems(0.01, error=0.01, item="item", by="key").update(table).rolled_up(None)
    truth, rows = true_counts(table), {row["item"]: row for row in whole.result().to_pylist()}
    assert {item for (item,), count in truth.items() if count >= 200} <= set(rows)
    assert all(
        row["lower"] <= truth[(item,)] <= row["upper"] < row["lower"] + 200
        for item, row in rows.items()
    )
