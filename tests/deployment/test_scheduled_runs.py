import gzip
import json
import os
import re
from pathlib import Path

import pytest

from motherlode.pipelines import frequent
from motherlode.sketches.errors import InputError
from tests.deployment.examples import DATE, every_config

JOB = 'job = "frequent"\ninputs = ["{date}.csv"]\nitem = "x"\n'
DAYS = ["2024-04-30", "2024-05-01"]
RANGE = "..".join(DAYS)


@pytest.fixture
def run(motherlode, saved):
    for day in DAYS:
        saved(f"{day}.csv", f"x,y\na,1\nbad {day}\n")
    saved("job.toml", JOB + 'bad-records = "bad.jsonl"\n')

    def run(*settings, dates=DAYS[0], more=()):
        words = [word for each in settings for word in ("--set", each)]
        return motherlode("run", "job.toml", "--dates", dates, *words, *more)

    return run


def status(path="run.json"):
    return json.loads(Path(path).read_text())["status"]


def test_a_backfill_keeps_each_days_bad_records_once(run):
    Path("bad.jsonl").write_text("of another run\n")
    for _ in range(2):
        assert run(dates=RANGE).status == 0
        lines = Path("bad.jsonl").read_text().splitlines()
        assert [json.loads(line)["record"] for line in lines] == [f"bad {day}" for day in DAYS]


@pytest.mark.parametrize(
    "settings",
    [
        ["report=r.html"],
        ["run-record=r.json"],
        ["state=s", "run-record=r.json"],
        ["state=s{date}", "output=o.csv"],
    ],
)
def test_a_backfill_replaces_no_earlier_days_file(run, settings):
    assert "put {date} in its path" in run(*settings, dates=RANGE).refusal


def test_a_backfill_with_one_state_may_keep_one_output(run):
    assert run("state=s", "output=o.csv", "report=r.html", dates=RANGE).status == 0
    assert Path("o.csv").read_text().splitlines()[1].startswith('"a",2')


@pytest.mark.parametrize(
    "words",
    [["--set", each] for each in ("top=0", "tpo=1", "top", "job=no", "inputs=1..")]
    + [["--env", "no"], ["--date", "soon"]],
)
def test_a_refused_job_file_is_recorded_unless_it_is_only_checked(run, words):
    run("run-record=run.json")
    assert run("run-record=run.json", more=[*words, "--check"]).refusal
    assert status() == "succeeded"
    assert run("run-record=run.json", more=words).refusal
    assert status() == "failed"


def test_a_refused_command_or_function_is_recorded(motherlode, saved):
    data = saved("a.csv", "x\na\n")
    for words in ["--top", "0"], ["--tpo"]:
        frequent(data, run_record="run.json")
        assert motherlode("frequent", data, "--run-record", "run.json", *words).refusal
        assert status() == "failed"
    frequent(data, run_record="run.json")
    with pytest.raises(InputError):
        frequent(data, run_record="run.json", top=0)
    assert status() == "failed"


@pytest.mark.parametrize("more", [[], ["--check"]])
@pytest.mark.parametrize("key", ["save", "run_record", "bad_records"])
def test_nothing_replaces_the_job_file(run, key, more):
    before = Path("job.toml").read_text()
    os.symlink("job.toml", "link")
    for name in "job.toml", "link":
        assert "is also an input" in run(f"{key}={name}", more=more).refusal
    assert Path("job.toml").read_text() == before


@every_config
def test_no_job_saves_over_its_job_file(motherlode, checkout, config):
    done = motherlode("run", config, "--date", DATE, "--check", "--set", f"save={config}")
    assert re.search('is also an input|no option "save"|--save needs', done.refusal)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (["inputs=no.csv"], "no file matches no.csv"),
        (["output=o.xlsx"], "cannot tell the format"),
        (["inputs=-", "output=job.toml/o/"], "cannot write"),
        (["inputs=-", "follow=false", "save=no/s"], "the folder no does not exist"),
        (["inputs=kafka://127.0.0.1:1/t", "save=job.toml"], "is also an input"),
        (["inputs=kafka://127.0.0.1:1/t", "kafka-config=no"], "no file matches no"),
    ],
)
def test_a_check_tries_a_live_jobs_paths(run, settings, reason):
    assert reason in run("follow=true", *settings, more=["--check"]).refusal


@pytest.mark.parametrize("follow", ["true", "false"])
def test_a_check_leaves_a_pipe_shut(run, follow):
    os.mkfifo("pipe")
    assert "follow the input" in run("inputs=pipe", f"follow={follow}", more=["--check"]).out


def test_a_run_makes_the_folders_that_a_date_names_and_a_check_does_not(run):
    ends = {"output": "csv", "save": "s", "report": "html", "bad-records": "b", "run-record": "r"}
    settings = [f"{key}={key}/{{date:%Y/%m/%d}}.{end}" for key, end in ends.items()]
    before = set(os.listdir())
    assert run(*settings, dates=RANGE, more=["--check"]).status == 0
    assert set(os.listdir()) == before
    assert run(*settings, dates=RANGE).status == 0
    assert set(map(str, Path().glob("*/*/*/*"))) == {
        f"{key}/{day.replace('-', '/')}.{end}" for key, end in ends.items() for day in DAYS
    }
    assert "the folder no does not exist" in run("output=no/{date}.csv").refusal


@pytest.mark.parametrize("fault", ["top=0", "inputs=no.csv"])
def test_a_failure_is_recorded_in_a_new_dated_folder(run, fault):
    run("run-record={date}/run.json", fault)
    assert status(f"{DAYS[0]}/run.json") == "failed"


class TestObjectsThatComeAgain:
    @pytest.fixture
    def read(self, motherlode, bucket):
        def read(old=None, *new):
            from motherlode.pipelines.stores import store_of

            if old:
                store_of(bucket / "").remove(bucket / old)
            for name in new:
                bucket.put(name, "x\na\n")
            return motherlode(
                "frequent", bucket / "in", "--item", "date", "--state", "state", "--json"
            )

        return read

    def test_the_same_bytes_in_another_partition_are_new(self, read):
        read(None, "in/date=1/a.csv")
        done = read("in/date=1/a.csv", "in/date=3/a.csv")
        assert {row["date"]: row["estimate"] for row in done.rows} == {"1": 1, "3": 1}

    def test_a_move_is_passed_over_with_a_note(self, read):
        read(None, "in/date=1/a.csv", "in/date=1/b.csv")
        done = read("in/date=1", "in/old/date=1/a.csv", "in/old/date=1/b.csv")
        assert [row["estimate"] for row in done.rows] == [2]
        assert done.err.count("is not read again: it was read as") == 2


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
@pytest.mark.parametrize("keeps_inode", [True, False])
def test_the_same_bytes_in_another_partition_of_a_disk_are_new(motherlode, name, keeps_inode):
    call = ["frequent", "in", "--item", "date", "--state", "state", "--json"]
    old, new = Path("in/date=1", name), Path("in/date=3", name)
    old.parent.mkdir(parents=True), new.parent.mkdir()
    old.write_bytes((gzip.compress if name.endswith("gz") else bytes)(b"x\na\n"))
    motherlode(*call)
    os.link(old, new) if keeps_inode else new.write_bytes(old.read_bytes())
    old.unlink()
    assert {row["date"]: row["estimate"] for row in motherlode(*call).rows} == {"1": 1, "3": 1}
