import random

import pyarrow as pa
import pytest

from motherlode.sketches import Fading, InputError, SerialEpisodes
from motherlode.transforms.local import LocalEngine
from motherlode.transforms.plans.episodes import serial_episodes
from motherlode.transforms.plans.summaries import merged
from tests.pattern_reference import (
    check_promise,
    episode_counts,
    exact_counts,
    frequent,
    random_events,
)


def batches(events, size):
    whole = pa.record_batch(list(zip(*events, strict=True)), ["at", "what"])
    return [whole[at : at + size] for at in range(0, len(whole), size)]


def blank(support, within, **parameters):
    return SerialEpisodes(support, within=f"{within}s", item="what", time="at", **parameters)


def shuffled(events):
    return random.Random(0).sample(events, len(events))


@pytest.mark.parametrize("seed", range(10))
def test_shards_in_any_order_give_the_windows_of_the_definition(seed):
    events, within, max_size = random_events(seed), 1 + seed % 6, [5, 1, 2, 3][seed % 4]
    counts, total = episode_counts(events, within, max_size)
    parts = batches(shuffled(events), 40)
    (summary,) = merged(blank(0.01, within, max_size=max_size).update(p).copy() for p in parts)
    assert exact_counts(summary.result()) == frequent(counts, 0.01, total)
    assert all(row["support"] == row["estimate"] / total for row in summary.result().to_pylist())


def test_fractions_of_a_second_count_as_such():
    rows = blank(0.1, 2).update({"at": [0.0, 0.5], "what": ["a", "b"]}).result()
    assert exact_counts(rows) == {("a",): 2, ("b",): 2, ("a", "b"): 1.5}


def test_a_width_of_records_needs_no_times_and_merges_end_to_end():
    labels = [label for _, label in random_events(1)]
    counts, total = episode_counts(list(enumerate(labels)), 4, 4)
    left, right = (
        SerialEpisodes(0.02, within=4).update(part) for part in (labels[:70], labels[70:])
    )
    assert exact_counts(left.merge(right).result()) == frequent(counts, 0.02, total)


@pytest.mark.parametrize("seed", range(4))
def test_stretches_of_time_give_exact_counts_in_small_memory(small_buffers, seed):
    events = random_events(seed, 3000) + [
        (t + 8000, e) for t, e in random_events(seed, 3000, "cde")
    ]
    counts, total = episode_counts(events, 4, 3)
    summary = blank(0.02, 4, max_size=3, memory=200_000)
    with pytest.raises(InputError, match="events wait to be put in order"):
        summary.empty().update(batches(events, 6000)[0])
    with LocalEngine(2) as engine:
        (found,) = serial_episodes(engine.spread(batches(shuffled(events), 500)), summary).collect()
    assert exact_counts(found.result()) == frequent(counts, 0.02, total)
    assert found.records == len(events)


@pytest.mark.parametrize("seed", range(4))
def test_an_endless_stream_is_held_only_for_the_lateness(small_buffers, seed):
    events = random_events(seed, 1500) + [
        (t + 5000, e) for t, e in random_events(seed, 1500, "cde")
    ]
    counts, total = episode_counts(events, 4, 3)
    jitter = random.Random(seed)
    summary = blank(0.03, 4, max_size=3, lateness="20s")
    for part in batches(sorted(events, key=lambda event: event[0] + jitter.uniform(0, 20)), 25):
        summary = summary.update(part).copy()
        assert len(summary.to_bytes()) < 6000
    assert summary.floor > 0 and not summary.omissions
    check_promise(summary.result(), counts, 0.03, total)
    summary.merge(summary.empty().update(batches(events, 3)[0])).update(batches(events, 5)[0])
    assert sum(summary.omissions.values()) == 8
    check_promise(summary.result(), counts, 0.03, total)


def test_a_window_fades_as_its_first_event_does():
    events = random_events(2, 400)
    counts, total = episode_counts(events, 3, 3, lambda time: 0.5 ** ((events[-1][0] - time) / 100))
    summary = Fading(blank(0.02, 3), "100s", time="at")
    for part in batches(shuffled(events), 90):
        summary.update(part)
    assert exact_counts(summary.result()) == pytest.approx(frequent(counts, 0.02, total))


def test_several_columns_make_one_event_and_null_ones_none():
    table = {"p": ["tcp", None, "udp"], "port": [22, None, None], "at": [1, 2, 3]}
    summary = SerialEpisodes(0.1, within="5s", time="at").update(table)
    assert exact_counts(summary.result())["p=tcp port=22", "p=udp"] == 3 and summary.nulls == 1


def test_a_dense_stream_is_refused_with_a_size_that_works():
    events = [(time, "abcd"[time % 4]) for time in range(2000)]
    with pytest.raises(InputError, match=r"too many episodes.*--max-size 6$"):
        blank(0.1, 500).update(batches(events, 2000)[0]).result()
