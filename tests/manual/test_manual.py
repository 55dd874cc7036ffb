"""Every example in the manual and in `--help` runs. One that needs a cluster, a broker or a bucket
is only parsed here; the tests of deployment run their like."""

import datetime
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from motherlode import pipelines
from motherlode.pipelines import reference
from motherlode.pipelines.cli.arguments import parse
from tests.conftest import ROOT
from tests.manual.inputs import write_inputs

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ELSEWHERE = re.compile(r"://|--engine|engine=|--env|/var/|hyakunin")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(text):
    lines = (line.strip().removeprefix("$ ") for line in text.replace("\\\n", " ").splitlines())
    return [line for line in lines if re.match(r"(\w+ \S+ \| )?motherlode ", line)]


EXAMPLES = {
    **{page.name: commands("".join(blocks(page, "console"))) for page in PAGES},
    **{f"{job.name} --help": commands(job.__doc__) for job in pipelines.JOBS},
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("inputs"))
    shutil.copytree(ROOT / "configs", folder / "configs")
    for saved in ("daily/2024-04-19.summary", "hourly/a.summary", "2024-04.summary"):
        (folder / saved).parent.mkdir(exist_ok=True)
        pipelines.frequent(folder / "conn.log", item="proto", window="1h", save=folder / saved)
    pipelines.classify(folder / "elec.csv.gz", label="class", save=folder / "elec.model")
    pipelines.traffic(folder / "conn.log", output=folder / "features.parquet")
    return folder


@pytest.fixture
def workplace(inputs, tmp_path, monkeypatch):
    """A copy of the inputs, as the working folder."""
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "here"))
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}")


def stop_once_live():
    """Signal this process as soon as a live run has taken signals over."""
    usual = signal.getsignal(signal.SIGTERM)

    def watch():
        for _ in range(600):
            time.sleep(0.1)
            if signal.getsignal(signal.SIGTERM) != usual:
                os.kill(os.getpid(), signal.SIGTERM)
                return

    threading.Thread(target=watch, daemon=True).start()


@pytest.mark.parametrize("name", [name for name, found in EXAMPLES.items() if found])
def test_the_commands_run(name, workplace, motherlode):
    for line in EXAMPLES[name]:
        words = shlex.split(line, comments=True)[1:]
        if "|" in words:
            assert subprocess.run(line, shell=True, capture_output=True).returncode == 0, line
        elif ELSEWHERE.search(line):
            assert parse(words)[0]
        else:
            if "--follow" in words:
                stop_once_live()
            outcome = motherlode(*words)
            assert outcome.status == 0, (line, outcome.err)


def pages_with_python(on_engines):
    found = {page: "".join(blocks(page, "python")) for page in PAGES}
    chosen = [page for page, code in found.items() if code and ("ml_" in code) == on_engines]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pages_with_python(on_engines=False)
def test_the_python_runs(page, workplace):
    exec("".join(blocks(page, "python")), names := {})
    assert len(names) > 1


@pages_with_python(on_engines=True)
def test_the_python_for_beam_and_spark_runs(page, workplace, spark, pipeline):
    """The pages take a PCollection `rows`, a DataFrame `frame` and a streaming one `events` as given."""
    import apache_beam as beam

    from motherlode.transforms import beam as ml_beam
    from motherlode.transforms import spark as ml_spark

    at = datetime.datetime(2024, 4, 19)
    records = [{"post_id": n, "body": "a b c", "src": "a", "hits": 1, "ts": at} for n in range(3)]
    names = {
        "beam": beam,
        "ml_beam": ml_beam,
        "ml_spark": ml_spark,
        "frame": spark.createDataFrame(records),
    }
    names["rows"] = pipeline | beam.Create(records)
    names["events"] = spark.readStream.schema("src string, ts timestamp").json(
        os.path.abspath("daily"), pathGlobFilter="*.json"
    )
    given = len(names)
    try:
        exec("".join(blocks(page, "python")), names)
    finally:
        for query in spark.streams.active:
            query.stop()
    assert len(names) > given + 1


def test_the_reference_of_options_is_current():
    assert (ROOT / "docs" / "options.md").read_text() == reference.page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
            ], anchor
