import pytest

from benchmarks import datasets
from tests.conftest import ROOT

JOB = 'job = "frequent"\ninputs = ["{date}.csv"]\nitem = "x"\nbad-records = "bad-{date}.jsonl"\n'


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "config", sorted((ROOT / "configs").glob("*.toml")), ids=lambda path: path.name
)
def test_each_job_file_runs_as_it_is_on_the_sample(motherlode, tmp_path, config):
    datasets.write(datasets.flows, 20_000, tmp_path / "sample/flows.csv.gz")
    assert len(motherlode("run", config, "--date", "2024-04-19", "--json").rows) >= 10


def test_dates_fill_paths_and_settings_replace_options(motherlode, saved, tmp_path):
    saved("2024-02-29.csv", "x,y\na,007\n"), saved("2024-03-01.csv", "x,y\nb,8\n")
    done = motherlode(
        "run",
        saved("job.toml", JOB),
        "--dates",
        "2024-02-29..2024-03-01",
        "--set",
        "item=y",
        "--set",
        "exact=true",
        "--set",
        "top=1",
        "--json",
    )
    assert [row["y"] for row in done.rows] == ["007", "8"]
    assert len(list(tmp_path.glob("bad-2024-*.jsonl"))) == 2


@pytest.mark.parametrize(
    ("content", "more", "reason"),
    [
        (JOB, [], "{date}.csv needs a date"),
        (JOB, ["--date", "19/04/2024"], "a date is like 2024-04-19"),
        (JOB + "suport = 1", [], 'no option "suport"; did you mean "support"?'),
        (JOB + 'exact = "no"', ["--date", "2024-04-19"], "--exact takes true or false"),
        ('job = "frequnt"', [], 'did you mean "frequent"?'),
        ('job = "frequent"', [], "needs inputs"),
        ("job = frequent", [], "line 1"),
    ],
)
def test_a_wrong_job_file_says_why(motherlode, saved, content, more, reason):
    assert reason in motherlode("run", saved("job.toml", content), *more).refusal
