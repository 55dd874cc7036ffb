"""Ordered state per key means the same on every engine."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motherlode.pipelines.modes.ordered import scan_input
from motherlode.pipelines.options.base import Options
from motherlode.pipelines.readers import source
from motherlode.pipelines.readers.text import stream
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.writers import spool
from motherlode.pipelines.writers.output import write_output
from motherlode.sketches import InputError, PerKey
from motherlode.transforms import joining, scan
from motherlode.transforms.local import LocalEngine
from motherlode.transforms.scan import Placed
from motherlode.transforms.sorting import sorted_by
from tests.sketches.running import Previous, known_kind, previous_rows  # noqa: F401

RANDOM = np.random.default_rng(0)
ROWS = pa.table(
    {
        "key": RANDOM.integers(0, 30, 2000).astype(str),
        "value": RANDOM.integers(0, 999, 2000).astype(str),
        "time": RANDOM.integers(0, 500, 2000),
    }
)


def scanned(inputs, summary, engine="local", **arguments):
    with Run(inputs, Options(engine=engine)) as run:
        return scan_input(run, run.open([]), summary, **arguments)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(source, "_SMALLEST_SPLIT", 5000)
    monkeypatch.setattr(spool, "HELD_BYTES", 5000)
    write_output(ROWS.slice(500, 1000), str(tmp_path / "a.csv"))
    write_output(ROWS.slice(1500), str(tmp_path / "b.csv.gz"))
    return [tmp_path / "a.csv", tmp_path / "b.csv.gz"]


def test_each_key_goes_on_from_a_given_summary_in_the_inputs_order(files, engine):
    start = PerKey(Previous(), "key").update(ROWS.slice(0, 500))
    rows, summary = scanned(files, start, engine)
    expected = previous_rows(ROWS, ["key"])[500:]
    assert rows.to_pylist() == [row | {"row": row["row"] - 500} for row in expected]
    assert summary.result() == start.empty().update(ROWS).result()
    assert start.records == 500


@pytest.mark.parametrize("readers", [0, 4], ids=["shuffled", "in one task"])
def test_records_are_scanned_by_time_and_answered_in_the_inputs_order(
    files, engine, readers, monkeypatch
):
    monkeypatch.setattr(scan, "_FEW_READERS", readers)
    order = np.argsort(ROWS["time"][500:], kind="stable")
    expected = previous_rows(ROWS.slice(500).take(order))
    rows, summary = scanned(files, Previous(), engine, time="time")
    assert rows["row"].to_pylist() == list(range(1500))
    assert rows["before"].take(order).to_pylist() == [row["before"] for row in expected]
    assert summary.records == 1500


@pytest.mark.parametrize("time", [None, "time"])
def test_empty_input_has_the_usual_columns(time):
    rows, summary = scanned(ROWS.slice(0, 0), Previous(), by=["key"], time=time)
    assert (rows.column_names, len(rows), summary.records) == (["key", "row", "before"], 0, 0)


def test_a_record_without_a_time_is_named():
    with pytest.raises(InputError, match="'soon'"):
        scanned(pa.table({"value": [1, 2], "time": ["1", "soon"]}), Previous(), time="time")


def test_a_local_scan_reads_only_a_little_ahead(monkeypatch):
    monkeypatch.setattr(joining, "BATCH_BYTES", 0)
    read = []

    def batch(number):
        read.append(number)
        return [Placed((number,), pa.record_batch({"value": [number]}))]

    elements = LocalEngine(2).spread([10**9]).map(range).map(batch).scan(Previous()).collect()
    assert [next(elements).batch["before"][0].as_py() for _ in range(50)] == list(range(-1, 49))
    elements.close()
    assert len(read) < 70


@given(
    st.lists(st.lists(st.integers(-3, 9) | st.just(2**62), max_size=90), max_size=8),
    st.integers(1, 9000),
)
def test_a_sort_that_spills_is_stable(lists, memory):
    keys = [key for some in lists for key in some]
    whole = pa.record_batch({"key": pa.array(keys, pa.int64()), "n": np.arange(len(keys))})
    ends = np.cumsum([len(some) for some in lists])
    batches = [whole[end - len(some) : end] for some, end in zip(lists, ends, strict=True)]
    found = [n for batch in sorted_by(batches, "key", memory) for n in batch["n"].to_pylist()]
    assert found == sorted(range(len(keys)), key=keys.__getitem__)
