import gzip
import shutil

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from benchmarks import datasets
from motherlode import pipelines
from tests.conftest import ROOT
from tests.sketches.models.reference import area_under_curve, rand_index


@pytest.mark.parametrize(
    ("method", "least"), [("vfdt", 0.768), ("ensemble", 0.86), ("sharded", 0.75)]
)
def test_electricity_prices_are_predicted(real_data, method, least):
    rows = pipelines.classify(
        real_data / "learning/drift/elec.csv.gz", label="class", method=method
    )
    assert pc.mean(pc.equal(rows["prediction"], rows["label"])).as_py() > least


@pytest.mark.parametrize(("name", "count", "least"), [("s1", 15, 0.97), ("birch1", 100, 0.95)])
def test_the_published_clusters_are_found_with_nothing_given(real_data, name, count, least):
    points, truth = (
        real_data / f"learning/clusters/{name}.{part}.gz" for part in ("data", "labels0")
    )
    rows = pipelines.cluster(points, format="csv", delimiter="space", names="x,y", assign=True)
    assert len(rows["cluster"].unique()) == count
    assert rand_index(rows["cluster"].to_pylist(), np.loadtxt(truth).tolist()) > least


def test_the_intrusion_example_runs_as_its_page_says(real_data, motherlode, tmp_path, monkeypatch):
    folder, kdd = ROOT / "configs/intrusion", real_data / "network/kdd99/kddcup.data_10_percent.gz"
    monkeypatch.chdir(tmp_path)
    shutil.copy(real_data / "network/zeek/conn_2024-04-19.log.gz", "conn.log.gz")
    (tmp_path / "kdd.csv").write_bytes(
        (folder / "kdd-header.csv").read_bytes() + gzip.decompress(kdd.read_bytes())
    )
    runs = [motherlode("run", config) for config in sorted(folder.glob("*.toml"))]
    assert [run.status for run in runs] == [0] * 7
    assert "id.resp_p=3306" in runs[0].out
    assert "id.resp_p=22 conn_state=SF → id.resp_p=22 conn_state=SF" in runs[1].out
    assert "94.232.45.152" in runs[3].out
    assert "accuracy 99.8" in runs[4].err
    scores = pq.read_table("scores.parquet")
    assert (
        area_under_curve(scores["label"].to_numpy() != "normal.", scores["score"].to_numpy())
        > 0.995
    )


def test_the_job_files_run_on_the_sample(motherlode, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    datasets.write(datasets.readings, 5000, tmp_path / "sample/readings.csv.gz")
    configs = sorted((ROOT / "configs/models").glob("*.toml"))
    assert [len(motherlode("run", config, "--json").rows) for config in configs] == [5000, 6, 10]
