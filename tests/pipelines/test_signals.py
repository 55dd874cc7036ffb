"""`bursts`, `correlate` and `monitor` as jobs."""

import numpy as np
import pyarrow.csv
import pytest

from benchmarks import datasets
from benchmarks.signals import metrics
from motherlode import pipelines
from motherlode.sketches import Bursts, Correlations, PerKey, Summary, TopMonitor
from motherlode.sketches.ordered import joined_rows
from tests.conftest import ROOT

METRICS = datasets.table(metrics, 30_000)
IN_TIME = METRICS.sort_by("time")
BURSTS = {"value": "requests", "sizes": "1m,5m,15m", "time": "time"}
PAIRS = {"value": "load", "time": "time", "window": "6h", "max_lag": 4, "min_correlation": 0.95}


def all_rows(summary, table):
    return joined_rows([summary.advance(table), summary.finish()])


@pytest.fixture
def shuffled(tmp_path):
    order = np.random.default_rng(0).permutation(len(METRICS))
    pyarrow.csv.write_csv(METRICS.take(order), tmp_path / "metrics.csv")
    return tmp_path / "metrics.csv"


def test_each_hosts_burst_is_found_in_any_order_of_records(shuffled, engine):
    found = pipelines.bursts(shuffled, by="host", engine=engine, **BURSTS)
    expected = all_rows(PerKey(Bursts(**BURSTS), "host"), IN_TIME)
    assert found.sort_by("host") == expected.sort_by("host")
    assert len(found) == len(found["host"].unique()) == 20
    assert found["strength"].to_pylist() == sorted(found["strength"].to_pylist(), reverse=True)


def test_the_hosts_that_lead_others_are_found_in_any_order_of_records(shuffled, engine):
    found = pipelines.correlate(shuffled, by="host", engine=engine, **PAIRS)
    assert found == all_rows(Correlations(stream="host", **PAIRS), IN_TIME)
    pairs = {(row["left"], row["right"], row["lag"]) for row in found.to_pylist()}
    assert pairs >= {(f"web{n}", f"web{n + 1}", 3) for n in range(0, 20, 2)}


def test_the_replay_is_the_same_on_every_engine(shuffled, engine):
    found = pipelines.monitor(shuffled, item="host", site="requests", top=3, engine=engine)
    expected = TopMonitor("host", "requests", 3).advance(pyarrow.csv.read_csv(shuffled))
    assert found == expected and len(found) > 3


@pytest.mark.parametrize(
    ("job", "options"),
    [
        ("bursts", {"by": "host", **BURSTS}),
        ("correlate", {"by": "host", **PAIRS}),
        ("monitor", {"item": "host", "site": "requests", "weight": "requests"}),
    ],
)
def test_runs_that_share_a_state_give_each_row_of_one_run_once(tmp_path, job, options):
    run, rows = getattr(pipelines, job), []
    for day, start in enumerate(range(0, 30_000, 11_111)):
        pyarrow.csv.write_csv(IN_TIME.slice(start, 11_111), tmp_path / f"{day}.csv")
        rows += run(tmp_path / "*.csv", state=tmp_path / "state", **options).to_pylist()
    whole = run(tmp_path / "*.csv", save=tmp_path / "whole", **options).to_pylist()
    pending = Summary.from_bytes((tmp_path / "whole").read_bytes())
    assert sorted(rows + joined_rows([pending.finish()]).to_pylist(), key=str) == sorted(
        whole, key=str
    )
    assert pipelines.show(tmp_path / "whole").num_rows and rows


def test_a_table_of_columns_needs_no_option(motherlode, saved):
    lines = [
        f"2024-04-{day + 1:02},{day},north,{day**2},{-day},{day % 2},{3 * day**2 + 1}"
        for day in range(20)
    ]
    done = motherlode(
        "correlate", saved("wide.csv", "\n".join(["date,id,area,a,b,c,d", *lines])), "--json"
    )
    assert done.rows == [{"left": "a", "right": "d", "lag": 0, "correlation": 1}]
    assert "no numbers: area" in done.err and "among 4 streams, over 20 records" in done.err


@pytest.mark.parametrize(
    "arguments",
    [
        ["bursts", "--value=v"],
        ["correlate", "--columns=v,w"],
        ["monitor", "--item=w", "--site=t", "--weight=v"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_text_among_numbers_is_named_by_its_line_and_empty_input_has_an_answer(
    motherlode, saved, arguments
):
    job, *options = arguments
    assert "line 3" in motherlode(job, saved("a.csv", "t,v,w\n1,2,3\n2,lots,4\n"), *options).refusal
    for nothing in "", "t,v,w\n":
        assert motherlode(job, saved("b.csv", nothing), *options, "--json").rows == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bursts"], "which column holds the time"),
        (["bursts", "--value=v", "--threshold=5", "--sigmas=3"], "nothing is learnt"),
        (["correlate"], "name the stream with --by"),
        (["correlate", "--value=v"], "goes with --by"),
        (["correlate", "--columns=v,name", "--follow"], "needs a --window"),
        (["monitor", "--item=name"], "--site"),
    ],
)
def test_a_call_that_lacks_something_says_what(motherlode, saved, arguments, message):
    assert (
        message in motherlode(arguments[0], saved("a.csv", "name,v\na,1\n"), *arguments[1:]).refusal
    )


@pytest.mark.parametrize("name", ["bursts", "correlate"])
def test_each_job_file_runs_on_its_sample(motherlode, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    datasets.write(metrics, 30_000, tmp_path / "sample/metrics.csv.gz")
    assert len(motherlode("run", ROOT / f"configs/signals/{name}.toml", "--json").rows) >= 10


def test_zeeks_top_sources_take_under_a_tenth_of_the_messages(real_data):
    logs = real_data / "network/zeek/conn_2024-04-*.log.gz"
    changes = pipelines.monitor(logs, item="id.orig_h", site="proto")
    assert 0 < changes["messages"][-1].as_py() < changes["row"][-1].as_py() / 10


def test_text_in_one_of_many_short_columns_costs_only_its_record(motherlode, saved, tmp_path):
    lines = ["a,b,c", "1,2,7", "2,4,1", "9,lots,9", "3,6,NA", "4,8,2"]
    path = saved("wide.csv", "\n".join(lines))
    assert 'line 4: the numeric column "b" holds' in motherlode("correlate", path).refusal
    done = motherlode("correlate", path, "--bad-records", tmp_path / "bad.jsonl", "--json")
    assert done.rows == [{"left": "a", "right": "b", "lag": 0, "correlation": 1}]


def test_a_file_saved_newest_first_gives_the_right_lead_and_no_identifiers(motherlode, saved):
    values = np.random.default_rng(0).normal(size=30)
    lines = [f"2024-04-{n:02},{n},{500 + n},{values[n]},{values[n - 2]}" for n in range(29, 1, -1)]
    path = saved("wide.csv", "\n".join(["date,orderId,invoice_no,first,NO", *lines]))
    done = motherlode("correlate", path, "--max-lag=3", "--json")
    assert done.rows == [{"left": "first", "right": "NO", "lag": 2, "correlation": 1}]
    assert "identifiers, unless among --columns: orderId, invoice_no" in done.err


@pytest.mark.parametrize(("unit", "step"), [("D", "1d"), ("h", "1h"), ("m", "1m"), ("s", "1s")])
def test_events_are_counted_in_steps_no_finer_than_their_times(motherlode, saved, unit, step):
    counts = np.random.default_rng(0).poisson(12, 400) + 90 * (np.arange(400) == 300)
    times = (np.datetime64("2024-01-01", unit) + np.arange(400)).repeat(counts).astype("M8[s]")
    done = motherlode("bursts", saved("a.csv", "\n".join(["time", *map(str, times)])), "--json")
    assert [row["total"] for row in done.rows] == [counts[300]] and f"steps of {step}" in done.err
