"""The operations mean the same on every engine."""

import threading
import time

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import FrequentItems, InputError, PerKey
from motherlode.transforms import wire
from motherlode.transforms.engines import start_engine
from motherlode.transforms.joining import joined
from motherlode.transforms.local import LocalEngine
from motherlode.transforms.partition import partition_rows


@pytest.fixture
def started(engine):
    with start_engine(engine, 2, 10**9) as running:
        yield running


def test_map_regroup_gather_and_sides_compose(started):
    def deal(start):
        return partition_rows(pa.record_batch({"n": np.arange(start, start + 100) % 150}), ["n"], 5)

    def shared_values(_, left, right):
        return set(pa.Table.from_batches(left)["n"].to_pylist()) & {
            n for batch in right for n in batch["n"].to_pylist()
        }

    left, right = started.spread([0, 20]).map(deal), started.spread([100]).map(deal)
    total = left.regroup(shared_values, right).gather(lambda values: [sum(values)])
    scaled = started.spread([1, 2]).map(lambda factor, totals: [factor * totals[0]], total)
    expected = sum([*range(50), *range(100, 120)])
    assert sorted(scaled.collect(is_large=True)) == [expected, 2 * expected]


def test_a_flow_behind_an_empty_gate_is_not_read_and_folds_to_an_empty_summary(started):
    nothing = started.spread([1]).gather(lambda _: [])
    unread = started.spread([0]).map(lambda zero: [1 / zero]).when(nothing)
    assert [summary.records for summary in unread.fold(FrequentItems()).collect()] == [0]


def test_a_workers_refusal_reaches_the_driver_as_itself(started):
    def refuse(_):
        raise InputError('a.csv, line 3: "x" is odd')

    with pytest.raises(InputError, match=r'^a\.csv, line 3: "x" is odd$'):
        list(started.spread([1]).map(refuse).fold(FrequentItems()).collect())


def test_a_local_regroup_past_its_memory_spills_and_loses_nothing():
    def deal(start):
        return partition_rows(pa.record_batch({"n": np.arange(start, start + 50_000)}), ["n"], 7)

    with LocalEngine(2, memory=10**6) as engine:
        dealt = engine.spread(range(0, 500_000, 50_000)).map(deal)
        parts = dealt.regroup(lambda _, batches: [batch["n"].to_numpy() for batch in batches])
        assert np.array_equal(np.sort(np.concatenate(list(parts.collect()))), np.arange(500_000))
        assert engine.spills[0].spilled_bytes > 3_500_000


def test_local_threads_share_one_split_and_raise_its_earliest_error():
    both_are_in = threading.Barrier(2, timeout=30)

    def fail(piece):
        both_are_in.wait()
        time.sleep(0.05 * (piece == 0))
        raise InputError(f"piece {piece}")

    with pytest.raises(InputError, match="piece 0"):
        list(LocalEngine(2).spread([2]).map(range).map(fail).collect())


def test_a_local_collect_that_is_abandoned_stops_its_workers():
    made = []
    flow = LocalEngine(2).spread([10**9]).map(range).map(lambda n: [made.append(n)])
    elements = flow.collect()
    next(elements)
    elements.close()
    assert len(made) < 20


def test_small_batches_are_joined_in_order_where_they_can_be():
    def coded(start):
        values = pa.array(np.arange(start, start + 100)).dictionary_encode()
        return pa.record_batch({"n": values.cast(pa.dictionary(pa.int8(), pa.int64()))})

    small = [pa.record_batch({"n": [n, n]}) for n in range(7)]
    large, text = pa.record_batch({"n": range(200)}), pa.record_batch({"n": ["a"]})
    given = [*small[:2], large, *small[2:4], text, small[4], "other", coded(0), coded(100)]
    first, second = pa.concat_batches(small[:2]), pa.concat_batches(small[2:4])
    assert list(joined(given, lambda: 400)) == [first, large, second, *given[5:]]
    assert list(map(len, joined(small, lambda: 6))) == [6, 6, 2]


def test_joining_holds_few_of_the_buffers_that_batches_are_cut_from():
    def tiny():
        whole = pa.allocate_buffer(1 << 20)
        peaks.append(pa.total_allocated_bytes())
        return pa.record_batch([pa.Array.from_buffers(pa.int8(), 1, [None, whole[:1]])], ["n"])

    peaks = []
    assert list(map(len, joined(tiny() for _ in range(100)))) == [100]
    assert max(peaks) - peaks[0] < 10 << 20


def test_batches_grow_with_the_keys_that_each_cost_a_call():
    summary, batch = PerKey(FrequentItems(item="n"), "k"), {"k": range(200), "n": range(200)}
    some = [pa.record_batch({name: np.tile(range(200), 200) for name in batch})] * 11
    sizes = []
    for each in joined(some, summary.batch_rows):
        sizes.append(len(each))
        summary.update(each)
    assert sizes == [40_000, 200_000, 200_000]


def test_workers_that_share_a_summary_of_many_keys_lose_no_record():
    batch = pa.record_batch({"k": range(1100), "n": [7] * 1100})
    many = pa.concat_batches([batch] * 20)
    with LocalEngine(2) as engine:
        blank = PerKey(FrequentItems(item="n"), "k")
        (summary,) = engine.spread([many] * 40).fold(blank).collect()
    assert summary.result()["estimate"].to_pylist() == [800] * 1100


def test_only_the_slice_of_a_batch_travels():
    parent = pa.record_batch({"n": np.arange(10**6)})
    data = wire.dumps((3, parent.slice(500, 10)))
    assert len(data) < 1000
    assert wire.loads(data) == (3, parent.slice(500, 10))
