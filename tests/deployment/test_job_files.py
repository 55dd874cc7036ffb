import ast
import datetime as dt
import json
import re
import shlex

import pytest

from motherlode.pipelines import JOBS, frequent
from tests.conftest import ROOT
from tests.deployment.examples import CONFIGS, DATE, every_config, job_of

JOB = 'job = "frequent"\ninputs = ["{date}.csv"]\nitem = "x"\n'


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_every_job_has_a_job_file():
    assert {job.name for job in JOBS} == set(map(job_of, CONFIGS))


@every_config
def test_every_job_file_is_checked_without_a_trace_and_then_runs(motherlode, checkout, config):
    before = files(checkout)
    (plan,) = motherlode("run", config, "--date", DATE, "--check", "--json").rows
    assert (plan["job"], files(checkout)) == (job_of(config), before)
    assert plan["files"] and plan["bytes"] and plan["steps"]
    assert motherlode("run", config, "--date", DATE, "--json").rows


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_a_job_file_may_have_a_mark_and_any_line_end(motherlode, saved, end):
    saved(f"{DATE}.csv", "x\na\n")
    job = saved("job.toml", "\ufeff" + JOB.replace("\n", end))
    assert motherlode("run", job, "--date", DATE, "--json").rows[0]["x"] == "a"


def test_a_check_prints_the_plan_and_reads_no_record(motherlode, saved, tmp_path):
    saved(f"{DATE}.csv", 'x\na\n"un"readable\n')
    job = saved("job.toml", JOB + 'top = 3\noutput = "out/"\nstate = "state"\n')
    assert motherlode("run", job, "--date", DATE, "--check").out.splitlines()[:6] == [
        "job      frequent",
        f"reads    {DATE}.csv: 1 file, 17 bytes",
        'options  item = ["x"], top = 3',
        "engine   local",
        "steps    read, fold into FrequentItems",
        "writes   out/ (output), state (state)",
    ]
    assert {path.name for path in tmp_path.iterdir()} == {"job.toml", f"{DATE}.csv"}


@pytest.mark.parametrize(
    ("more", "words", "reason"),
    [
        ("", ["--set", "item=xx"], 'did you mean "x"?'),
        ("", ["--set", "inputs=no.csv"], "no file matches no.csv"),
        ("", ["--set", "output=no/a.csv"], "the folder no does not exist"),
        (
            "[env.prod]\nengin = 1",
            [],
            '[env.prod]: frequent has no option "engin"; did you mean "engine"?',
        ),
        ("[env.prod]", ["--env", "prd"], 'did you mean "prod"?'),
        ("[environments.prod]", [], 'did you mean "env"?'),
        ('env = "prod"', [], "like [env.cluster]"),
        ('engine-arguments = "--master yarn"', [], "is a list"),
        ('output = "a.csv"', ["--dates", "2024-04"], "put {date} in its path"),
        ("", ["--", "--master=yarn"], "the local engine takes no arguments"),
    ],
)
def test_a_check_finds_what_is_wrong(motherlode, saved, more, words, reason):
    saved(f"{DATE}.csv", "x\na\n")
    done = motherlode("run", saved("job.toml", JOB + more), "--date", DATE, "--check", *words)
    assert reason in done.refusal


def test_an_environment_replaces_options_and_a_setting_replaces_both(motherlode, saved):
    saved("a.csv", "x\na\n")
    job = saved(
        "job.toml",
        JOB
        + 'top = 1\n[env.big]\ninputs = "a.csv"\ntop = 2\nseed = 2\n'
        + 'engine = "beam"\nengine-arguments = ["--num_workers=2"]',
    )
    (plan,) = motherlode(
        "run", job, "--env", "big", "--set", "seed=3", "--check", "--json", "--", "--region=R"
    ).rows
    assert plan["options"] == {
        "item": ["x"],
        "top": 2,
        "seed": 3,
        "engine": "beam",
        "engine_arguments": ["--num_workers=2", "--region=R"],
    }


def test_dates_take_formats_offsets_months_and_words(motherlode, saved):
    def paths(pattern, dates):
        job = saved("job.toml", f'job = "frequent"\ninputs = "{pattern}*"\nfollow = true')
        return [
            plan["inputs"][0].rstrip("*")
            for plan in motherlode("run", job, "--dates", dates, "--check", "--json").rows
        ]

    assert paths("{date-1:%Y/%m/%d}_{date+1}", "2024-03-01") == ["2024/02/29_2024-03-02"]
    assert len(paths("{date}", "2024-02")) == 29
    assert paths("{date:%Y-%m}", "2023-12..2024-01-05") == ["2023-12", "2024-01"]
    assert dt.datetime.now(dt.UTC).date() - dt.date.fromisoformat(
        *paths("{date}", "yesterday")
    ) == dt.timedelta(1)


def test_a_backfill_and_its_rollup_give_the_same_bytes_twice(motherlode, bucket):
    for day in "18", "19":
        bucket.put(
            f"flows/date=2024-04-{day}/a.csv", f"service,src,dst\ndns,a,b\nssh,a,{day}\nbad\n"
        )
    runs = []
    for _ in range(2):
        for name in "daily", "monthly":
            text = (ROOT / f"configs/scheduled/{name}.toml").read_text()
            job = bucket.put(f"{name}.toml", text.replace("s3://my-lake/", bucket / ""))
            done = motherlode(
                "run", job, "--env", "spark", "--dates", "2024-04-18..2024-04-19", "--json"
            )
        assert [row["estimate"] for row in done.rows] == [2, 1, 1]
        runs.append({name: data for name, data in bucket.objects().items() if "runs/" not in name})
    assert runs[0] == runs[1]
    assert "busiest-monthly/month=2024-04/_SUCCESS" in runs[0]


def test_the_schedulers_commands_run(motherlode, checkout):
    folder = ROOT / "deploy/schedulers"
    commands = re.findall(r"&& (motherlode [^&\n]+)", (folder / "crontab").read_text())
    dag = ast.parse((folder / "airflow_dag.py").read_text())
    template = next(node.value.value for node in dag.body if isinstance(node, ast.Assign))
    commands += [template.format(name).replace("{{ ds }}", DATE) for name in ("daily", "monthly")]
    assert [motherlode(*shlex.split(line)[1:]).status for line in commands] == [0] * 4


class TestRecord:
    def test_it_tells_what_was_read_set_aside_and_wrote(self, motherlode, saved, tmp_path):
        def run():
            motherlode(
                *("frequent", "in", "--state", "state", "--output", "out.csv"),
                *("--bad-records", "bad.jsonl", "--run-record", "run.json"),
            )
            return json.loads((tmp_path / "run.json").read_text())

        saved("in/1.csv", "x\na\n"), run(), saved("in/2.csv", 'x\nb\n"c"d\n')
        record = run()
        assert (record["status"], record["job"]) == ("succeeded", "frequent")
        assert record["read"] == {"records": 2, "files": [{"file": "in/2.csv", "bytes": 9}]}
        assert record["set_aside"] == {"records": 1, "file": "bad.jsonl"}
        assert record["wrote"] == [{"file": "out.csv", "rows": 2}, {"file": "state/state.summary"}]

    def test_a_failure_is_recorded_but_never_over_another_file(self, motherlode, saved, tmp_path):
        data = saved("a.csv", "x\na\n")
        frequent(data, run_record="run.json")
        motherlode("frequent", "b.csv", "--run-record", "run.json")
        record = json.loads((tmp_path / "run.json").read_text())
        assert (record["status"], record["error"]) == ("failed", "no file matches b.csv")
        assert "is also an input" in motherlode("frequent", data, "--run-record", data).refusal
        assert data.read_text() == "x\na\n"

    def test_no_secret_is_in_it_or_in_a_plan(self, motherlode, saved, tmp_path):
        words = [
            *("--conf", "spark.executorEnv.AWS_SECRET_ACCESS_KEY=hush", "--conf=spark.odd=hush"),
            *("--odd", "hush=hush", "--s3_session_token=hush", "--master", "k8s://me:hush@host"),
            *("--conf", "spark.executor.memory=4g"),
        ]
        job = saved("job.toml", 'job = "frequent"\ninputs = "kafka://host/t"\nengine = "beam"')
        said = motherlode("run", job, "--check", "--", *words).out
        login = ["--set", "inputs=kafka://me:hush@host/t", "--check"]
        said += motherlode("run", job, *login).refusal
        said += motherlode("run", job, *login, "--set", "engine=local").out
        said += motherlode(
            "frequent", saved("a.csv", "x\na\n"), "--run-record", "r", "--", *words
        ).err
        said += (tmp_path / "r").read_text()
        assert "hush" not in said and said.count("spark.executor.memory=4g") == 2
