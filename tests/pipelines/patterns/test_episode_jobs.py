import random

from motherlode import pipelines
from tests.pattern_reference import (
    check_promise,
    episode_counts,
    exact_counts,
    frequent,
    random_events,
)


def as_csv(events):
    return "ts,what\n" + "".join(f"{time},{what}\n" for time, what in events)


def test_each_engine_counts_more_unordered_events_than_it_may_hold(engine, saved):
    events = random_events(0, 6000) + [(t + 15000, e) for t, e in random_events(1, 6000, "cde")]
    counts, total = episode_counts(events, 3, 3)
    path = saved("a.csv", as_csv(random.Random(0).sample(events, len(events))))
    rows = pipelines.episodes(path, within="3s", memory="1MB", engine=engine)
    assert exact_counts(rows) == frequent(counts, 0.01, total)


def test_a_width_in_records_follows_the_lines(saved, cuts):
    labels = [label for _, label in random_events(2)]
    counts, total = episode_counts(list(enumerate(labels)), 3, 3)
    rows = pipelines.episodes(saved("a.txt", "\n".join(labels)), within=3)
    assert exact_counts(rows) == frequent(counts, 0.01, total)


def test_keys_and_windows_keep_their_events_apart(saved):
    text = "ts,who,what\n0,u,a\n1,v,b\n1,u,c\n3599,v,a\n3600,v,b\n3601,v,c\n"
    path, options = saved("a.csv", text), {"by": "who", "support": 0.0001}

    def pairs(rows):
        return [
            (row["who"], "".join(row["events"])) for row in rows.to_pylist() if row["events"][1:]
        ]

    assert pairs(pipelines.episodes(path, **options)) == [("u", "ac"), ("v", "ab"), ("v", "bc")]
    assert pairs(pipelines.episodes(path, window="1h", **options)) == [("u", "ac"), ("v", "bc")]


def test_saved_days_merge_with_the_episodes_across_midnight(motherlode, saved, tmp_path):
    events = random_events(3)
    for n, day in enumerate([events[:70], events[70:]]):
        pipelines.episodes(
            saved(f"{n}.csv", as_csv(day)),
            within="4s",
            support=0.01,
            save=tmp_path / f"{n}.summary",
        )
    counts, total = episode_counts(events, 4, 4)
    assert exact_counts(motherlode("merge", tmp_path / "*.summary", "--json").rows) == frequent(
        counts, 0.01, total
    )


def test_wrong_times_and_widths_are_refused(motherlode, saved):
    assert (
        "a.csv, line 3" in motherlode("episodes", saved("a.csv", "ts,what\n1,a\nsoon,b\n")).refusal
    )
    path = saved("b.csv", "when,what\n1,a\n")
    assert (
        "--time, or give --within as a number"
        in motherlode("episodes", path, "--item", "what").refusal
    )
    assert "like 5s" in motherlode("episodes", path, "--time", "when", "--within", 5).refusal


def test_a_daily_job_goes_on_past_the_events_that_memory_holds(saved, tmp_path):
    events = random_events(4, 20_000)
    for day in range(5):
        folder = saved(f"days/{day}.csv", as_csv(events[4000 * day : 4000 * (day + 1)])).parent
        rows = pipelines.episodes(folder, memory="2MB", lateness="1m", state=tmp_path / "state")
    counts, total = episode_counts(events, 2, 2)
    check_promise(rows, counts, 0.01, total)


def test_an_empty_cell_is_no_event(saved):
    assert exact_counts(pipelines.episodes(saved("a.csv", "ts,what\n1,a\n2,\n"))) == {("a",): 2}
