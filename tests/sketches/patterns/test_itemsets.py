from fractions import Fraction
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import AssociationRules, FrequentItemsets, InputError, Windowed
from motherlode.transforms.plans.summaries import merged
from tests.pattern_reference import (
    bounds,
    check_promise,
    exact_counts,
    frequent,
    itemset_counts,
    random_baskets,
)


def batches(baskets, size):
    column = pa.array(baskets, pa.list_(pa.int64()))
    return [
        pa.record_batch({"items": column[at : at + size]}) for at in range(0, len(column), size)
    ]


def fed(summary, parts):
    for part in parts:
        summary.update(part)
    return summary


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("max_size", [None, 1, 2, 3])
def test_baskets_that_fit_one_buffer_are_counted_exactly(seed, max_size):
    baskets, support = (
        random_baskets(seed, items=30 + 40 * (seed % 3)),
        [0.0025, 0.01, 0.07][seed % 3],
    )
    counts = {s: n for s, n in itemset_counts(baskets).items() if len(s) <= (max_size or 99)}
    rows = FrequentItemsets(support, max_size=max_size).update(baskets).result()
    assert exact_counts(rows) == frequent(counts, support, len(baskets))
    keys = [(-row["estimate"], len(row["items"]), row["items"]) for row in rows.to_pylist()]
    assert keys == sorted(keys)


@pytest.mark.parametrize("method", ["carma", "lossy", "estdec"])
@pytest.mark.parametrize("seed", range(6))
def test_bounds_hold_over_sweeps_and_merges_and_a_recount_is_exact(small_buffers, method, seed):
    baskets = random_baskets(seed, 3000)
    counts, parts = itemset_counts(baskets), batches(baskets, 37)
    blank = FrequentItemsets(0.03, method=method)
    shards = [fed(blank.empty(), parts[a:b]).copy() for a, b in [(0, 1), (1, 50), (50, 99)]]
    for summary in (fed(blank.empty(), parts), next(merged(shards[:: (-1) ** seed]))):
        assert summary.floor > 0
        check_promise(summary.result(), counts, 0.03, 3000, 0.003 if method == "lossy" else None)
        first = summary.narrowed()
        (second,) = merged(first.recounted([part]) for part in batches(baskets, 700))
        assert exact_counts(second.result()) == frequent(counts, 0.03, 3000)


@pytest.mark.parametrize("method", ["carma", "lossy", "estdec"])
def test_fading_counts_stay_within_bounds_and_follow_a_change(small_buffers, method):
    baskets, summary = random_baskets(1, 3000), FrequentItemsets(0.05, method=method)
    for part in batches(baskets, 50):
        summary.scale(0.5 ** (50 / 300))
        summary.add_weighed(part, 0.5 ** (np.arange(49, -1, -1) / 300))
    weights = 0.5 ** (np.arange(2999, -1, -1) / 300)
    found = check_promise(summary.result(), itemset_counts(baskets, weights), 0.05, weights.sum())
    assert summary.total == pytest.approx(weights.sum())
    assert (7, 8) in found and (0, 1) not in found
    assert summary.copy().result() == summary.result()


def test_the_support_may_change_in_the_stream(small_buffers):
    baskets = random_baskets(2, 4000)
    parts, summary = batches(baskets, 50), FrequentItemsets(0.1)
    fed(summary, parts[:10]).change_support(0.03)
    assert not summary.is_complete
    assert fed(summary, parts[10:]).copy().is_complete
    check_promise(summary.result(), itemset_counts(baskets), 0.03, 4000)


@pytest.mark.parametrize(
    "always", [[], [50, 51], range(50, 90)], ids=["sparse", "dense", "explosive"]
)
def test_closed_and_maximal_itemsets(always):
    """Items that are in every basket join each closed set, and 40 of them leave no room for the others."""
    baskets = random_baskets(3)
    counts = frequent(itemset_counts(baskets), 0.01, len(baskets)) | (
        {(): len(baskets)} if always else {}
    )
    larger = {s: [n for t, n in counts.items() if set(s) < set(t)] for s in counts}
    closed, maximal = (
        exact_counts(
            FrequentItemsets(0.01, only=only)
            .update([[*b, *always] for b in baskets])
            .narrowed()
            .copy()
            .result()
        )
        for only in ("closed", "maximal")
    )
    assert closed == {(*s, *always): n for s, n in counts.items() if n not in larger[s]}
    assert maximal == {(*s, *always): n for s, n in counts.items() if not larger[s]}
    assert len(maximal) < len(closed) < len(counts)


def true_rules(baskets, support, confidence, longest):
    counts, total = itemset_counts(baskets), len(baskets)
    return {
        (given, then): (n / total, n / counts[given], n * total / counts[given] / counts[then])
        for both, n in frequent(counts, support, total).items()
        for size in range(1, min(longest, len(both) - 1) + 1)
        for then in combinations(both, size)
        for given in [tuple(item for item in both if item not in then)]
        if Fraction(n, counts[given]) >= Fraction(str(confidence))
    }


def by_sides(summary):
    return {
        (tuple(r["antecedent"]), tuple(r["consequent"])): r for r in summary.result().to_pylist()
    }


@pytest.mark.parametrize("longest", [1, 3])
def test_rules_are_those_of_the_definition(longest):
    baskets = random_baskets(4)
    expected = true_rules(baskets, 0.01, 0.4, longest)
    found = by_sides(AssociationRules(0.01, confidence=0.4, max_consequent=longest).update(baskets))
    assert found.keys() == expected.keys() and max(len(then) for _, then in found) == longest
    for sides, row in found.items():
        assert (row["support"], row["confidence"], row["lift"]) == pytest.approx(expected[sides])


def test_one_pass_misses_no_rule_and_bounds_each_confidence(small_buffers):
    baskets = random_baskets(5, 3000)
    found = by_sides(fed(AssociationRules(0.02, confidence=0.3), batches(baskets, 40)))
    assert true_rules(baskets, 0.02, 0.3, 1).keys() <= found.keys()
    counts = itemset_counts(baskets)
    assert any(row["confidence_lower"] < row["confidence_upper"] for row in found.values())
    for (given, then), row in found.items():
        true = counts[tuple(sorted(given + then))] / counts[given]
        assert row["confidence_lower"] <= true <= row["confidence_upper"]


def test_cells_are_items_and_nulls_are_not():
    table = {
        "a": ["x", "x", None, None],
        "n": [1, 1, 1, None],
        "tags": [["p", None, "p"], [], None, None],
    }
    summary = FrequentItemsets(0.3).update(table)
    assert (summary.records, summary.nulls, summary.total) == (4, 1, 3)
    expected = itemset_counts([["a=x", "n=1", "tags=p"], ["a=x", "n=1"], ["n=1"]])
    assert exact_counts(summary.result()) == expected
    cells = FrequentItemsets(1, separator=";").update({"cart": ["b; a;;", "a;b;c"]})
    assert bounds(cells.result()).keys() == {("a",), ("b",), ("a", "b")}


def test_a_count_on_the_support_is_frequent():
    assert exact_counts(FrequentItemsets(0.07).update([[1]] * 7 + [[]] * 93).result()) == {(1,): 7}


def test_an_explosion_is_refused_with_a_support_and_a_size_that_work():
    baskets = [list(range(40))] * 30 + [[1, 2]] * 70
    with pytest.raises(InputError, match=r"too many itemsets.*--support 0\.4 or --max-size 3$"):
        FrequentItemsets(0.2).update(baskets).result()
    assert len(FrequentItemsets(0.4).update(baskets).result()) == 3


def test_a_run_of_like_baskets_waits_to_be_diluted(small_buffers):
    baskets = [list(range(100, 140))] * 30 + [[1, 2], [3]] * 1500
    found = exact_counts(fed(FrequentItemsets(0.3), batches(baskets, 10)).result())
    assert found == dict.fromkeys([(1,), (2,), (3,), (1, 2)], 1500)


def test_memory_does_not_follow_the_baskets_or_their_rare_items(small_buffers):
    summary, sizes = FrequentItemsets(0.1), []
    for start in range(0, 100_000, 500):
        summary.update([[-1, -2, n] for n in range(start, start + 500)])
        sizes.append(len(summary.to_bytes()))
    assert max(sizes[100:]) < 1.1 * max(sizes[:20])
    assert exact_counts(summary.result()) == dict.fromkeys([(-2,), (-1,), (-2, -1)], 100_000)


@pytest.mark.parametrize("slide", [None, 5])
def test_windows_know_the_type_of_the_items_before_the_first_basket(slide):
    """A streaming DataFrame takes its schema from this."""
    empty = pa.record_batch({"items": pa.array([], pa.list_(pa.string()))})
    rows = Windowed(FrequentItemsets(), 10, slide=slide).update(empty).result()
    assert rows.schema.field("items").type == pa.list_(pa.string())
