import doctest
import pickle
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import Coordinator, InputError, Site, TopMonitor
from motherlode.sketches.monitoring import levels
from tests.sketches.streams import pieces, stream

CASES = [
    (0, {"top": 3, "error": 0}),
    (1, {"top": 5, "error": 0.02}),
    (2, {"top": 1, "error": 0, "tolerance": 4}),
    (3, {"top": 4, "error": 0.01, "weight": "weight"}),
    (4, {"top": 400, "error": 0}),
]


def records(seed):
    return stream(seed, rows=1500, skew=0.7, distinct=150, keys=1 + 2 * seed)


@pytest.mark.parametrize(("seed", "settings"), CASES)
def test_after_every_record_the_top_is_right_within_the_tolerance(seed, settings):
    table = records(seed)
    monitor = TopMonitor("item", "key", **settings)
    changes, counts, top = monitor.advance(table).to_pylist(), Counter(), set()
    for number, record in enumerate(table.to_pylist()):
        counts[record["item"]] += record["weight"] if monitor.weight else 1
        while changes and changes[0]["row"] == number:
            change = changes.pop(0)
            (top.add if change["change"] == "enters" else top.remove)(change["item"])
            assert change["count"] == counts[change["item"]]
        weakest = min(counts[item] for item in top) if len(top) == monitor.top else 0
        strongest = max((n for item, n in counts.items() if item not in top), default=0)
        allowed = max(settings.get("tolerance", 0), settings["error"] * counts.total())
        assert len(top) <= monitor.top and strongest <= weakest + allowed + 1e-6
    assert {row["item"]: row["count"] for row in monitor.result().to_pylist()} == {
        item: counts[item] for item in top
    }


class Remote:
    """A site behind a wire, which counts what crosses it."""

    def __init__(self, site, wire):
        self.site, self.wire = site, wire

    def sent(self, message):
        self.wire.append(pickle.dumps(message))
        return pickle.loads(self.wire[-1])

    def report(self, challenger):
        return self.sent(self.site.report(self.sent(challenger)))

    def adjust(self, adjustment):
        self.site.adjust(self.sent(adjustment))


@pytest.mark.parametrize(("seed", "settings"), CASES[:4])
def test_separate_sites_send_the_messages_that_the_replay_counts(seed, settings):
    table, sites, wire, changed = records(seed).slice(0, 400), {}, [], []
    monitor = TopMonitor("item", "key", **settings)
    changes = monitor.advance(table).to_pylist()
    coordinator = Coordinator(**{name: v for name, v in settings.items() if name != "weight"})
    for number, name in enumerate(table["key"].to_pylist()):
        if name not in sites:
            sites[name] = Remote(Site("item", monitor.weight), wire)
            coordinator.join(name, sites[name])
        for alert in sites[name].site.observe(table.slice(number, 1)):
            if coordinator.resolve(name, sites[name].sent(alert)):
                changed.append((number, len(wire)))
    assert changed == [(c["row"], c["messages"]) for c in changes if c["change"] == "enters"]
    assert len(wire) == coordinator.messages == monitor.messages
    assert set(coordinator.result()["item"]) == set(monitor.result()["item"])


def test_cuts_and_restarts_change_nothing():
    table, whole = records(3), TopMonitor("item", "key", 4, weight="weight")
    monitor, changes = whole.empty(), []
    for piece in pieces(table, 11):
        changes += monitor.advance(piece).to_pylist()
        monitor = monitor.copy()
    assert changes == whole.advance(table).to_pylist()
    assert monitor.to_bytes() == whole.to_bytes()


def test_a_null_item_is_left_out():
    monitor = TopMonitor("item", "site", 1).update({"item": [None, None, "a"], "site": [1, 1, 1]})
    assert (monitor.result().to_pylist(), monitor.nulls) == ([{"item": "a", "count": 1}], 2)


def test_a_site_does_not_go_on_past_an_unresolved_alert():
    Coordinator(1).join("only", site := Site())
    with pytest.raises(InputError, match="waits for its coordinator"):
        list(site.observe(["a", "b"]))


def test_too_many_counters_are_refused(monkeypatch):
    monkeypatch.setattr(levels, "MOST_LEVELS", 1000)
    with pytest.raises(InputError, match="40 sites and 40 items"):
        TopMonitor("a", "b").update(pa.table({"a": np.arange(40), "b": np.arange(40)}))


def test_the_coordinators_example_runs():
    (example,) = doctest.DocTestFinder(recurse=False).find(Coordinator)
    assert doctest.DocTestRunner().run(example).failed == 0
