import json
import os
import shutil
import socket
import sys
import uuid
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from motherlode.pipelines import command
from tests import object_store

# Seeded, and without deadlines: the first example may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that need Spark share one process, and so one session."""
    for item in items:
        engine = getattr(item, "callspec", None) and item.callspec.params.get("engine")
        if "spark" in item.fixturenames or engine == "spark":
            item.add_marker(pytest.mark.xdist_group("spark"))
        elif "s3" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("s3"))


@pytest.fixture(scope="session")
def real_data():
    """Public data sets, which are kept beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no data in {folder}")
    return folder


def require(is_there, what):
    """Skip a test that lacks something which CI must have."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what}; see docs/deployment.md")


@pytest.fixture(scope="session", autouse=True)
def _no_cloud():
    """Whatever a test asks of S3 goes to a port of ours that nothing listens on."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        for name, value in object_store.settings(closed.getsockname()[1]).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    weed = shutil.which("weed") or shutil.which("weed", path=f"{sys.prefix}/seaweedfs/bin")
    require(weed, "SeaweedFS is not installed")
    with object_store.running(weed, tmp_path_factory.mktemp("s3")) as started:
        yield started


@pytest.fixture
def bucket(s3, monkeypatch):
    """An empty folder in a bucket, to which this process and its children are logged in."""
    port, client = s3
    for name, value in object_store.settings(port).items():
        monkeypatch.setenv(name, value)
    return object_store.Folder(client, f"tests/{uuid.uuid4().hex[:8]}")


@pytest.fixture(scope="session")
def spark():
    from motherlode.transforms.spark.session import job_session

    session = job_session(["--master", "local[2,2]"], workers=None)  # a task may be tried twice
    yield session
    session.stop()


@pytest.fixture(params=["local", "beam", "spark"])
def engine(request):
    """Each engine's name, ready to run a job."""
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param


@pytest.fixture
def pipeline():
    """Beam's default runner would try to download another."""
    import apache_beam as beam

    return beam.Pipeline("FnApiRunner", argv=[])


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.split("\n") if line]

    @property
    def refusal(self):
        """The one line of a refusal, which prints no rows."""
        (line,) = [line for line in self.err.splitlines() if not line.startswith("Compiling")]
        assert (self.status, self.out) == (2, "")
        return line


@pytest.fixture
def motherlode(capsys):
    """Run a command line in this process."""

    def run(*arguments):
        return Outcome(command.run([str(word) for word in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def small_buffers(monkeypatch):
    """Summaries of patterns sweep every few dozen records, so that bounds and second passes matter."""
    from motherlode.sketches.patterns import pattern_summary

    monkeypatch.setattr(pattern_summary, "_LEAST_BAR", 2)
    monkeypatch.setattr(pattern_summary, "_MANY_LABELS", 12)
    monkeypatch.setattr(pattern_summary, "_FULL_BUFFER", 16)
