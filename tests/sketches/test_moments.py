import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import trials
from motherlode.sketches import DistinctCount, InputError, MorrisCounter, Profile, SelfJoin
from motherlode.sketches.moments import ams
from tests.sketches.streams import pieces, stream


def found(table):
    return {tuple(row.values())[:-3]: tuple(row.values())[-3:] for row in table.to_pylist()}


def slow_profile(values):
    counts, numbers = (
        Counter(v for v in values if v is not None),
        sorted(v for v in values if v is not None),
    )
    moments = {
        "self_join": sum(n**2 for n in counts.values()),
        "f3": sum(n**3 for n in counts.values()),
    }
    truth = {
        "rows": len(numbers),
        "nulls": values.count(None),
        "distinct": len(counts),
        "max_count": max(counts.values(), default=0),
    } | moments
    if numbers:
        truth["gini"] = 1 - truth["self_join"] / len(numbers) ** 2
        truth |= {
            f"p{p}": numbers[math.ceil(Fraction(p, 100) * len(numbers)) - 1] for p in (50, 90, 99)
        }
    return truth


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "b", None]), st.none() | st.integers(-5, 5) | st.floats(-9, 9)
        )
    )
)
def test_a_small_stream_has_exact_statistics_for_each_key(rows):
    table = pa.table(
        {
            "key": pa.array([r[0] for r in rows], "string"),
            "x": pa.array([r[1] for r in rows], "float64"),
        }
    )
    expected = {
        (key, "x", statistic): (value,) * 3
        for key in {row[0] for row in rows}
        for statistic, value in slow_profile([x for own, x in rows if own == key]).items()
    }
    assert found(Profile(by="key").update(table).result()) == expected


def test_text_has_quantiles_only_while_every_value_is_a_number():
    numeric = Profile(statistics=["p50", "rows"]).update(["007", " 1e1", "", None, "-2.5"])
    assert found(numeric.result()) == {("item", "p50"): (7,) * 3, ("item", "rows"): (4,) * 3}
    words = numeric.empty().update(["1"] * 100 + ["n/a"])
    assert list(found(numeric.merge(words.copy()).result())) == [("item", "rows")]


def test_by_default_every_plain_column_is_an_item_and_lists_are_passed_over():
    table = pa.table({"id": [{"port": 1}], "tags": [[1]], "ok": [True]})
    assert Profile(statistics="rows").update(table).result()["item"].to_pylist() == [
        "id.port",
        "ok",
    ]


@pytest.mark.parametrize("by", [None, "key"])
@pytest.mark.parametrize("rows", [150, 400, 90_000])
def test_distinct_f2_and_quantiles_have_the_same_bytes_in_any_order(by, rows):
    table, statistics = stream(2, rows=rows, skew=0.5), ["distinct", "self_join", "p90"]
    table = pa.concat_tables(
        [pa.table({"item": ["0"] * 3, "key": [0, 1, 2], "weight": [0] * 3}), table]
    )
    blank = Profile("item", statistics=statistics, error=0.05, by=by).update(table.slice(0, 3))
    whole = blank.copy().update(table.slice(3))
    for count, order in [(2, 1), (7, -1), (40, -1)]:
        merged = blank.copy()
        for number, part in enumerate(pieces(table.slice(3), count)[::order]):
            partial = blank.empty().update(part)
            merged.merge(partial.copy() if number % 2 else partial)
        assert merged.to_bytes() == whole.to_bytes()


def test_each_key_has_the_answer_of_its_own_summary_and_keys_roll_up():
    table = stream(4, rows=30_000, keys=70)
    table = table.set_column(1, "key", pa.array(table["key"].to_numpy() ** 3 // 9000))
    blank = Profile(
        "item", statistics=["distinct", "self_join", "nulls", "p50"], error=0.03, by="key"
    )
    keyed, alone = blank.empty().update(table), blank.rolled_up(None)
    answers = found(keyed.result())
    for (key,), summary in keyed.per_key():
        own = alone.empty().update(table.filter(pa.compute.equal(table["key"], key[0])))
        assert summary.result() == own.result()
        assert {
            (key[0].as_py(), *name): bounds for name, bounds in found(own.result()).items()
        }.items() <= answers.items()
    assert keyed.rolled_up(None).result() == alone.update(table).result()
    assert {low == high for _, low, high in answers.values()} == {True, False}


def test_keys_are_ranked_by_the_first_statistic_and_then_by_name():
    table = {
        "src": ["b", "b", "c", "a", "a", "a", "d", "d", "d"],
        "port": [1, 2, 1, 1, 2, 2, 1, 2, 3],
    }
    scanners = DistinctCount(item="port", by="src", top=3).update(table)
    assert scanners.result()["src"].to_pylist() == ["d", "a", "b"]
    assert scanners.narrowed().result() == scanners.result()


def test_many_keys_with_three_items_each_take_memory_by_the_item():
    rows = np.arange(600_000)
    summary = DistinctCount(by="key").update({"key": rows // 3 % 100_000, "item": rows % 3})
    assert set(summary.result()["upper"].to_pylist()) == {3}
    assert len(summary.to_bytes()) < 100_000 * (3 * 8 + 8 + 3)


@pytest.mark.parametrize("seed", range(6))
def test_quantile_and_max_count_bounds_are_certain_and_narrow(seed):
    random = np.random.default_rng(seed)
    values = [
        random.lognormal(0, 9, 50_000) * random.choice([-1, 1], 50_000),
        1.7e9 + random.random(50_000) * 86_400,
        random.zipf(1.3, 50_000) % 10**9,
    ][seed % 3]
    summary = Profile(statistics=["p0", "p50", "p99.9", "p100", "max_count"])
    for part in np.array_split(values, 1 + seed):
        summary.merge(summary.empty().update(part).copy())
    answers, ordered = found(summary.result()), np.sort(values)
    for name, rank in {"p0": 1, "p50": 25_000, "p99.9": 49_950, "p100": 50_000}.items():
        estimate, lower, upper = answers["item", name]
        assert lower <= ordered[rank - 1] <= upper and lower <= estimate <= upper
        assert upper - lower <= (100 if seed % 3 == 1 else 0.01 * abs(ordered[rank - 1]))
    _, lower, upper = answers["item", "max_count"]
    assert lower <= np.unique_counts(values).counts.max() <= upper <= lower + 50_000 / 4000


def test_the_cubic_is_exact_so_its_signs_are_four_wise_independent():
    prime, random = 2**61 - 1, np.random.default_rng(0)
    hashes = np.r_[
        np.array([0, prime - 1, prime, 2**64 - 1], np.uint64),
        random.integers(0, 2**64, 300, np.uint64),
    ]
    for cubic in ([prime - 1] * 4, ams.Signs(0.1, 5).cubic.tolist()):
        ams.evaluate(np.array(cubic, np.uint64), hashes, values := np.empty_like(hashes))
        assert values.tolist() == [
            sum(a * (x & prime) ** n for n, a in enumerate(cubic)) % prime for x in hashes.tolist()
        ]
    # Signs that are only 3-wise independent fail on four items whose hashes XOR to zero.
    patterns, square = Counter(), np.arange(4, dtype=np.uint64)
    for seed in range(1600):
        ams.evaluate(ams.Signs(0.1, seed).cubic, square, values[:4])
        patterns[tuple(values[:4] & np.uint64(1))] += 1
    assert all(60 < patterns[signs] < 140 for signs in itertools.product((0, 1), repeat=4))


def test_deletions_undo_insertions_and_single_counts_are_bounded():
    numbers = np.arange(20_000)
    summary = SelfJoin(weight="n").update({"x": numbers, "n": 1 + 5000 // (numbers + 1)})
    rows = summary.counts(numbers[:2000]).to_pydict()
    truth = 1 + 5000 // (numbers[:2000] + 1)
    assert 0.93 < np.mean((rows["lower"] <= truth) & (truth <= rows["upper"])) < 0.995
    summary.update({"x": numbers[1:], "n": -1 - 5000 // (numbers[1:] + 1)})
    assert found(summary.copy().result()) == {("x", "self_join"): (5001**2,) * 3}
    with pytest.raises(InputError, match="whole numbers"):
        summary.update({"x": [1], "n": [0.5]})


@given(st.lists(st.integers(0, 9)), st.lists(st.integers(5, 15)))
def test_the_overlap_of_small_streams_is_exact(left, right):
    ours, theirs = (
        Profile(statistics=["distinct", "self_join"]).update(side) for side in (left, right)
    )
    union, shared = len({*left, *right}), len({*left} & {*right})
    truth = {"join_size": sum(map(right.count, left)), "union": union, "intersection": shared}
    truth |= {"jaccard": shared / union} if union else {}
    assert found(ours.overlap(theirs)) == {(name,): (value,) * 3 for name, value in truth.items()}


@pytest.mark.parametrize("case", trials.QUICK, ids=lambda case: case.name)
def test_intervals_cover_the_truth_and_are_not_too_wide(case):
    for statistic, (coverage, width) in trials.measure(case, error=0.04, count=200).items():
        assert coverage >= 0.9, statistic
        assert width < 3 or statistic in ("f3", "max_count") or "small" in case.name, statistic


def test_a_stored_distinct_count_is_near_its_entropy():
    assert len(DistinctCount().update(np.arange(10**6)).to_bytes()) * 8 * 0.01**2 < 2.3


def test_morris_counters_are_unbiased_row_by_row_and_merged_and_tiny():
    random, rows = np.random.default_rng(0), []
    for _ in range(300):
        halves = MorrisCounter(0.1), MorrisCounter(0.1)
        for counter in halves:
            counter.random = random
            for _ in range(300):
                counter.add()
        rows += halves[0].merge(halves[1].copy()).result().to_pylist()
    assert abs(np.mean([row["estimate"] for row in rows]) - 600) < 10
    assert np.mean([row["lower"] <= 600 <= row["upper"] for row in rows]) > 0.93
    assert MorrisCounter(0.1).add(10**15).exponent < 2**11


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: Profile(statistics="distnct"), 'did you mean "distinct"'),
        (lambda: Profile(statistics="f99"), "f3 to f8"),
        (lambda: Profile(error=1), "from 0.001 to 0.1"),
        (lambda: Profile(top=3), "needs key columns"),
        (lambda: DistinctCount().merge(SelfJoin()), "kind of summary differs"),
        (lambda: DistinctCount().overlap(DistinctCount(seed=1)), "seed differs"),
        (
            lambda: DistinctCount().update([1]).overlap(DistinctCount().update([1.0])),
            "integer and float",
        ),
        (lambda: DistinctCount().overlap(SelfJoin()), "in both summaries"),
        (lambda: DistinctCount(by="k").rolled_up("j"), "the summary is by k"),
        (
            lambda: SelfJoin.from_bytes(DistinctCount().to_bytes()),
            "is a DistinctCount, not a SelfJoin",
        ),
    ],
)
def test_a_wrong_call_says_why(call, reason):
    with pytest.raises(InputError, match=reason):
        call()
