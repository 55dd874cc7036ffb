import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks import datasets
from motherlode.pipelines import frequent, strip
from tests.conftest import ROOT
from tests.deployment.spark_cluster import BARE_PYTHON, Cluster, pack_installed

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(folder := tmp_path_factory.mktemp("cluster")) as started:
        yield started
    shutil.rmtree(folder, ignore_errors=True)  # it holds several copies of the archive


def run_with_a_kill(cluster, archive, job, cwd):
    """An executor dies once it holds shuffle output, while the job still needs that."""
    (cwd / "job.toml").write_text(job)
    process = cluster.submit("job", archive, "job.toml", cwd=cwd)
    stage = cluster.wait_for("job.log", r"missing tasks from ShuffleMapStage (\d+)")
    done = cluster.wait_for(
        "job.log", rf"Finished task \S+ in stage {stage[1]}\.0 .*executor (\d+)", stage.end()
    )
    cluster.kill_executor(done[1])
    assert process.wait(400) == 0, cluster.log("job.log")[-3000:]
    assert f"Lost executor {done[1]}" in cluster.log("job.log")


def test_a_sketch_job_survives_an_executor(cluster, tmp_path):
    alone = subprocess.run([BARE_PYTHON, "-c", "import motherlode.sketches"], capture_output=True)
    assert b"No module named" in alone.stderr
    random = np.random.default_rng(0)
    (tmp_path / "in").mkdir()
    for number in range(16):
        pq.write_table(datasets.flows(random, 20_000), f"in/{number}.parquet")
    expected = frequent("in", item="src,dst", top=50, exact=True)
    job = """job = "frequent"
        inputs = "in"
        output = "out/"
        item = "src,dst"
        top = 50
        exact = true
    """
    run_with_a_kill(cluster, pack_installed(cluster.folder / "installed.tar"), job, tmp_path)
    assert pq.read_table("out").equals(expected)


@pytest.mark.slow
def test_a_text_job_on_s3_survives_one_with_the_documented_archive(cluster, bucket, tmp_path):
    archive = cluster.folder / "packed.tar"
    path = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    packing = [ROOT / "deploy/spark/pack.sh", archive, "--no-compile"]
    subprocess.run(packing, env=os.environ | path, check=True)
    shutil.copytree(ROOT / "pipelines/readers", "in", ignore=shutil.ignore_patterns("__pycache__"))
    strip("in", min_length=60, output="expected/")
    job = f"""job = "strip"
        inputs = "{bucket.put_all(tmp_path / "in", "in")}"
        output = "{bucket / "out/"}"
        min-length = 60
        shards = 4
    """
    run_with_a_kill(cluster, archive, job, tmp_path)
    files = filter(Path.is_file, Path("expected").rglob("*"))
    assert bucket.objects("out") == {
        str(file.relative_to("expected")): file.read_bytes() for file in files
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("has_archive", "reason"),
    [(False, "executors cannot run Motherlode"), (True, "cannot reach /proc/self/cwd/a.csv")],
)
def test_what_executors_lack_is_said_before_the_job(cluster, saved, tmp_path, has_archive, reason):
    saved("a.csv", "x\na\n")  # each process has a /proc/self of its own, as each machine has a disk
    job = saved("job.toml", 'job = "frequent"\ninputs = "/proc/self/cwd/a.csv"')
    archive = has_archive and pack_installed(cluster.folder / "installed.tar")
    assert cluster.submit("job", archive, job, cwd=tmp_path).wait(300) == 2
    assert reason in cluster.log("job.log") and "ShuffleMapStage" not in cluster.log("job.log")
