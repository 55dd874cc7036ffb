"""Summaries as earlier releases stored them. A fixture is added, and never changed or removed.

`python -m tests.sketches.test_stored_fixtures` writes those that the current format lacks.
"""

import json

import numpy as np
import pyarrow as pa
import pytest

from motherlode import sketches
from motherlode.sketches import (
    AssociationRules,
    Birch,
    Bursts,
    Correlations,
    DistinctCount,
    Fading,
    FrequentItems,
    FrequentItemsets,
    FrequentTrees,
    HoeffdingTree,
    MorrisCounter,
    PerKey,
    Predictor,
    Profile,
    SelfJoin,
    SerialEpisodes,
    ShardedTrees,
    SmartSifter,
    Summary,
    TopMonitor,
    TrafficFeatures,
    TreeEnsemble,
    Trends,
    Windowed,
    encoding,
)
from motherlode.sketches.coverage import Covered
from tests.conftest import ROOT

FOLDER = ROOT / "tests" / "fixtures"
FIXTURES = sorted(FOLDER.glob("format-*/*.summary"))
BLANKS = {
    "kps": FrequentItems(0.05, item=["text", "number"], weight="price"),
    "lossy": FrequentItems(top=3, error=0.02, method="lossy", item="text", by="key"),
    "sample": FrequentItems(0.05, error=0.02, method="sample", item="number"),
    "distinct": DistinctCount(item="text"),
    "distinct-per-key": DistinctCount(0.1, item="number", by="key"),
    "self-join": SelfJoin(0.1, item="text", weight="change"),
    "profile": Profile(["text", "price", "time", ["key", "number"]], error=0.1),
    "itemsets": FrequentItemsets(0.1, item=["change", "key"], memory=500_000),
    "rules": AssociationRules(0.1, item=["change", "key"], method="lossy"),
    "windowed": Windowed(FrequentItems(0.1, item="text", by="key"), 5000),
    "sliding": Windowed(
        DistinctCount(0.1, item="change"), "1h", slide="30m", time="time", timezone="Asia/Tokyo"
    ),
    "trends": Trends(FrequentItems(0.05, item="number"), 2500),
    "fading": Fading(
        Profile(["price"], statistics=["rows", "f3", "p50"], error=0.1), "1h", time="time"
    ),
    "episodes": SerialEpisodes(0.1, within=3, item="change"),
    "trees": FrequentTrees(0.1, item="document", memory=200_000),
    "hoeffding-tree": HoeffdingTree("change", columns=["number", "text"], grace=500),
    "tree-ensemble": TreeEnsemble("change", columns=["number", "key"], trees=2, chunk=2500),
    "sharded-trees": ShardedTrees("key", columns=["price"]),
    "birch": Birch(3, columns=["number", "price"], entries=20),
    "smart-sifter": SmartSifter(["key", "change"], keep="text", top=3),
    "predictor": Predictor(
        HoeffdingTree("key").update({"price": [0, 9], "key": [True, False]}), labelled=True
    ),
    "traffic": TrafficFeatures(
        "5s", time="time", host="key", service="change", source="number", status="text"
    ),
    "bursts": Bursts("price", [1, 20], sigmas=2),
    "correlations": Correlations(
        ["number", "price", "change"], window=50, min_correlation=0.05, negative=True
    ),
    "top-monitor": TopMonitor("number", "change", 3),
    "morris": MorrisCounter(),
    "per-key": PerKey(FrequentItems(0.05, item="number"), by="key"),
}


def rows():
    """By arithmetic alone, so that they never change."""
    n = np.arange(6000)
    number = np.where(n % 3, n, n % 9)
    text = [None if each == 7 else f"{'long ' * (each % 7)}{each}é" for each in number.tolist()]
    time = pa.array(number * 1000, pa.timestamp("ms", "UTC"))
    return pa.table(
        {
            "text": text,
            "number": number,
            "key": n < 9,
            "price": n / 8,
            "change": n % 5 - 1,
            "time": time,
            "document": [f"<a><b{each % 2}/><c/></a>" for each in n.tolist()],
        }
    )


def lines_of(summary):
    return [json.dumps(row, default=str) for row in summary.result().to_pylist()]


def test_every_kind_has_a_fixture():
    kinds = {Summary.from_bytes(path.read_bytes()).kind for path in FIXTURES}
    public = [getattr(sketches, name) for name in sketches.__all__]
    assert kinds == {kind.__name__ for kind in public if issubclass(kind, Summary)} - {"Summary"}


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_fixture_gives_the_answer_it_gave_and_merges_with_new_data(path):
    stored = Summary.from_bytes(path.read_bytes())
    expected = json.loads(path.with_suffix(".json").read_text())
    assert list(map(json.loads, lines_of(stored))) == [
        {name: pytest.approx(value) for name, value in row.items()} for row in expected
    ]
    assert stored.covers == (Covered("rows", ("mark",), ("start",)),)
    more = stored.empty().update(rows()) if stored.merges else rows()
    twice = stored.update(more).result().to_pylist()
    # The same items again add no distinct one, as long as they still hash as they did.
    for before, after in zip(expected, twice, strict=False):
        if before.get("statistic") in ("distinct", "self_join"):
            assert after["estimate"] == before["estimate"] * (
                1 if before["statistic"] == "distinct" else 4
            )


if __name__ == "__main__":
    for name, blank in BLANKS.items():
        path = FOLDER / f"format-{encoding.VERSION}" / f"{name}.summary"
        if not path.exists():
            summary = blank.update(rows())
            summary.covers = [Covered("rows", ["mark"], ["start"])]
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(summary.to_bytes())
            lines = ",\n".join(lines_of(summary))
            path.with_suffix(".json").write_text(f"[\n{lines}\n]\n")
