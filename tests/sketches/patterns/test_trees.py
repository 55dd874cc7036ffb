import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import FrequentTrees, InputError
from motherlode.sketches.trees import recent
from motherlode.transforms.plans.summaries import merged
from tests.pattern_reference import (
    bounds,
    check_promise,
    exact_counts,
    frequent,
    random_forest,
    tree_counts,
)

ELEVEN = list(zip([0, 1, 2, 2, 2, 3, 1, 2, 3, 3, 2], "RABACBCABCB", strict=True))


def batches(pairs, size=10**6):
    whole = pa.record_batch(list(zip(*pairs, strict=True)), ["depth", "label"])
    return [whole[at : at + size] for at in range(0, len(whole), size)]


def fed(summary, parts):
    for part in parts:
        summary.update(part)
    return summary


def test_the_example_of_eleven_nodes():
    found = exact_counts(fed(FrequentTrees(min_count=2), batches(ELEVEN)).result())
    assert found == {
        "(B)": 4,
        "(A)": 3,
        "(C)": 3,
        "(A(B))": 2,
        "(A(C))": 2,
        "(A(B)(C))": 2,
        "(C(B))": 2,
    }


@pytest.mark.parametrize("embedded", [False, True], ids=["FREQT", "TreeMiner"])
@pytest.mark.parametrize("seed", range(10))
def test_one_buffer_gives_what_brute_force_does(seed, embedded):
    pairs, least, max_size = random_forest(seed, is_one_tree=seed % 2), 1 + seed % 3, 1 + seed % 5
    summary = FrequentTrees(min_count=least, max_size=max_size, embedded=embedded)
    counts = tree_counts(pairs, max_size, embedded)
    assert exact_counts(fed(summary, batches(pairs, 7)).result()) == {
        pattern: count for pattern, count in counts.items() if count >= least
    }


@pytest.mark.parametrize("embedded", [False, True], ids=["FREQT", "TreeMiner"])
@pytest.mark.parametrize("seed", range(8))
def test_a_stream_cut_anywhere_misses_nothing_and_a_recount_is_exact(small_buffers, seed, embedded):
    """Deep trees, so that many roots stay open over several buffers."""
    pairs = random_forest(seed, 500, "aabc", 5 + seed, is_one_tree=seed % 2)
    counts, parts = tree_counts(pairs, 4, embedded), batches(pairs, 3 + seed)
    summary = FrequentTrees(0.04, max_size=4, embedded=embedded)
    for part in parts:
        summary = summary.update(part) if seed else summary.update(part).copy()
    assert summary.floor > 0 and summary.total == 500
    check_promise(summary.result(), counts, 0.04, 500)
    assert exact_counts(summary.narrowed().recounted(parts).result()) == frequent(counts, 0.04, 500)


@pytest.mark.parametrize("embedded", [False, True], ids=["FREQT", "TreeMiner"])
@pytest.mark.parametrize("seed", range(6))
def test_a_recount_finds_every_match_that_spans_buffers(small_buffers, seed, embedded):
    pairs = random_forest(seed, 120, "abcdefg"[: 3 + seed], 3 + seed, is_one_tree=True)
    every = fed(
        FrequentTrees(min_count=1, max_size=4, embedded=embedded), batches(pairs)
    ).narrowed()
    assert exact_counts(every.recounted(batches(pairs, 1)).result()) == tree_counts(
        pairs, 4, embedded
    )


def test_shards_merge_within_bounds_and_a_least_count_is_shared_out(small_buffers):
    shards = [random_forest(seed, 400, "abcd"[seed % 2 :], is_one_tree=True) for seed in range(3)]
    counts = tree_counts([pair for shard in shards for pair in shard], 4)
    blank = FrequentTrees(min_count=30, max_size=4)
    (summary,) = merged(fed(blank.empty().expect(1200), batches(s, 9)).copy() for s in shards)
    assert 0 < summary.floor < 30
    check_promise(summary.result(), counts, 0.025, 1200)


def records(count, children):
    return [(1, "r"), *((2, child) for child in children)] * count


def test_one_huge_tree_is_never_held(small_buffers):
    summary, sizes = FrequentTrees(0.1).update(batches([(0, "top")])[0]), []
    for _ in range(60):
        sizes.append(len(summary.update(batches(records(100, "xy"))[0]).to_bytes()))
    assert max(sizes) < 1.2 * sizes[0] < 2000
    assert exact_counts(summary.result())["(r(x)(y))"] == 6000


def test_forgetting_and_windows_follow_a_change_and_the_basic_model_lags(small_buffers):
    pairs = [(0, "top"), *records(1000, "xy"), *records(1000, "yz")]
    parts, blank, old, new = batches(pairs, 100), FrequentTrees(0.2), "(r(x)(y))", "(r(y)(z))"
    basic = exact_counts(fed(FrequentTrees(0.1), parts).narrowed().recounted(parts).result())
    assert basic[old] == basic[new] == 1000 and new not in bounds(
        fed(blank.empty(), parts).narrowed().recounted(parts).result()
    )
    faded = recent.faded(blank.empty(), parts, 300)
    weights = 0.5 ** (np.arange(len(pairs))[::-1] / 300)
    found = check_promise(
        faded.result(), tree_counts(pairs, 3, weights=weights), 0.2, weights.sum()
    )
    assert new in found and old not in found
    each = {at: bounds(window.result()) for at, window in recent.windows(blank, parts, 1000, 500)}
    assert all(
        (old in each[at], new in each[at]) == (at < 2500, at > 2500) for at in (0, 2000, 3000, 5000)
    )


@pytest.mark.parametrize(("width", "slide"), [(50, 50), (60, 25), (20, 45)])
def test_a_window_counts_the_matches_within_it(width, slide):
    pairs = random_forest(3, 200, is_one_tree=True)
    found = dict(
        recent.windows(FrequentTrees(min_count=1, max_size=3), batches(pairs, 17), width, slide)
    )
    assert list(found) == list(range(0, 200, slide))
    for start, window in found.items():
        assert exact_counts(window.result()) == tree_counts(pairs[start : start + width], 3)


def test_labels_that_could_mislead_are_quoted():
    pairs = [(0, "f(x)"), (1, 'a"\\'), (1, ""), (1, "[0]"), (1, "two words")]
    found = bounds(fed(FrequentTrees(min_count=1), batches(pairs)).result())
    assert '("f(x)"("a\\"\\\\")("")("[0]")(two words))' in found


def test_nodes_that_make_no_tree_are_refused():
    for depths in ([1], [0, 2], [0, -1], [0, None]):
        with pytest.raises(InputError, match="depth"):
            FrequentTrees().update({"depth": depths, "label": ["a"] * len(depths)})


def test_wide_records_are_refused_at_once_with_a_size_that_works():
    pairs = [(0, "top"), *records(200, [f"k{n}" for n in range(50)])]
    with pytest.raises(InputError, match=r"too many patterns.*--support 0\.02 or --max-size 3$"):
        fed(FrequentTrees(0.01), batches(pairs)).result()
