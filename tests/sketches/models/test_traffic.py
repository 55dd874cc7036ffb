import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import TrafficFeatures
from motherlode.sketches.models import traffic
from tests.sketches.models.reference import cut_anywhere


def connections(rows=600):
    random = np.random.default_rng(0)
    return pa.table(
        {
            "ts": 1_700_000_000 + np.sort(random.integers(0, 100, rows)) / 2,
            "id.resp_h": random.choice(["a", "b", "c"], rows),
            "proto": random.choice(["tcp", "udp"], rows),
            "id.resp_p": random.choice([22, 80], rows),
            "id.orig_h": random.choice(["a", "x", None], rows),
            "conn_state": random.choice(["S0", "REJ", "SF", None], rows),
        }
    )


def slow_features(window):
    own = window[-1]

    def alike(records, *names):
        return [each for each in records if all(each[name] == own[name] for name in names)]

    features = {}
    for prefix, names in (
        ("", ["id.resp_h"]),
        ("srv_", ["proto", "id.resp_p"]),
        ("src_", ["id.orig_h"]),
    ):
        some = alike(window, *names)
        states = [each["conn_state"] for each in some]
        features[f"{prefix}count"] = len(some)
        features[f"{prefix}serror_rate"] = states.count("S0") / len(some)
        features[f"{prefix}rerror_rate"] = states.count("REJ") / len(some)
        if prefix == "srv_":
            features["srv_diff_host_rate"] = 1 - len(alike(some, "id.resp_h")) / len(some)
        else:
            features[f"{prefix}same_srv_rate"] = len(alike(some, "proto", "id.resp_p")) / len(some)
    return features


@pytest.mark.parametrize("most", [1000, 7])
def test_features_are_those_of_looking_back_whatever_the_batches(monkeypatch, most):
    monkeypatch.setattr(traffic, "MOST_RECORDS", most)
    table, summary, rows = connections(), TrafficFeatures(), []
    for batch in cut_anywhere(table):
        rows += summary.advance(batch).to_pylist()
        summary = summary.copy()
    records = table.to_pylist()
    assert len(rows) == len(records)
    for row, record in enumerate(records):
        window = [each for each in records[: row + 1] if each["ts"] > record["ts"] - 2][-most:]
        assert rows[row] == pytest.approx({"row": row} | slow_features(window))
