import json
import re
import runpy
import sys
import zipfile
from importlib.metadata import version

import pyarrow.parquet as pq
import pytest

from motherlode.pipelines import command
from motherlode.pipelines.runs import run
from motherlode.sketches import InputError
from motherlode.transforms import wire
from motherlode.transforms.engines import check_engine
from tests.conftest import ROOT
from tests.deployment.examples import (
    CONFIGS,
    DATE,
    DRY_RUN,
    ON_THE_DRIVER,
    every_config,
    job_of,
)

PROCESSES = [
    "--runner=FnApiRunner",
    "--direct_running_mode=multi_processing",
    "--direct_num_workers=2",
]
TEMPLATE = ["--runner=FnApiRunner", "--template_location=unused"]
ALWAYS = ("deduplicate",)  # the others take minutes together


def on_beam(motherlode, config, arguments, *more):
    return motherlode(
        "run", config, "--date", DATE, "--set", "engine=beam", *more, "--", *arguments
    )


def staged(graph):
    (environment,) = graph.components.environments.values()
    return b" ".join(each.role_payload for each in environment.dependencies)


@every_config
def test_every_jobs_graph_is_built_for_dataflow(
    motherlode, checkout, no_network, beam_results, config
):
    before = sorted(checkout.rglob("*"))
    done = on_beam(motherlode, config, DRY_RUN)
    assert done.status == 0, done.err
    if job_of(config) not in ON_THE_DRIVER:
        assert "submitted nothing" in done.err and "workers cannot see" in done.err
        assert b"-py3-none-any.whl" in staged(beam_results[-1].job.proto_pipeline)
        assert sorted(checkout.rglob("*")) == before


@pytest.mark.parametrize("source", ["pubsub://project/subscription", "in"])
def test_a_live_jobs_graph_is_built_for_streaming(
    motherlode, saved, no_network, beam_results, source
):
    saved("in/a.jsonl", '{"x": "a", "time": "2024-04-19T00:00:00Z"}\n')
    done = motherlode(
        *("frequent", source, "--item", "x", "--time", "time", "--window", "5m", "--follow"),
        *("--output", "out/", "--engine", "beam", "--", *DRY_RUN),
    )
    assert (done.status, "submitted nothing" in done.err) == (0, True), done.err
    job = beam_results[-1].job
    assert "STREAMING" in str(job.proto.type_).upper() or job.proto.type_ == 2
    assert b".whl" in staged(job.proto_pipeline)


def test_the_staged_wheel_holds_the_running_code_and_its_versions(tmp_path):
    import numba

    from motherlode.pipelines.runs.submission import with_package, write_wheel

    with zipfile.ZipFile(write_wheel(tmp_path)) as wheel:
        assert (
            wheel.read("motherlode/pipelines/runs/run.py")
            == (ROOT / "pipelines/runs/run.py").read_bytes()
        )
        about = wheel.read(f"motherlode-{version('motherlode')}.dist-info/METADATA").decode()
    assert f"numba=={numba.__version__}\n" in about and "pyspark" not in about
    assert with_package(own := ["--sdk_container_image", "mine"], tmp_path) == own


@pytest.mark.parametrize(
    "words", [["inputs=a.csv"], ["bad-records=a.csv"], ["job=strip", "output=a.csv"]]
)
def test_dataflow_is_refused_a_path_on_this_machine(
    motherlode, bucket, saved, monkeypatch, no_network, words
):
    monkeypatch.setattr(run, "start_engine", None)  # a check starts none
    job = saved(
        "job.toml", f'job = "frequent"\ninputs = "{bucket.put("a.csv", "text" + chr(10) + "a")}"'
    )
    settings = [f"--set={word}" for word in ["engine=beam", *words]]
    done = motherlode("run", job, *settings, "--check", "--", *DRY_RUN[:1], *DRY_RUN[2:])
    assert "Dataflow's workers cannot see a.csv" in done.refusal


@pytest.mark.parametrize("location", ["gs://B/tmp", "gs://bucket", "/tmp", ""])
def test_dataflow_needs_a_folder_in_a_bucket(location):
    with pytest.raises(InputError, match="needs a --temp_location"):
        check_engine("beam", [*DRY_RUN, f"--temp_location={location}"])


def test_a_hundred_thousand_files_fit_in_a_graph():
    from motherlode.pipelines.readers.files import File
    from motherlode.pipelines.readers.source import Split

    names = (f"s3://lake/logs/date=2024-04-19/part-{n * 7919:012x}.json.gz" for n in range(100_000))
    splits = [Split(n, File(name, name, 1000)) for n, name in enumerate(names)]
    packets = wire.packets(splits, 8)
    assert sum(map(len, packets)) < 3_000_000 and 32 <= len(packets) < 500
    assert [split for packet in packets for split in wire.unpacked(packet)] == splits


@pytest.mark.parametrize(
    "words",
    [["templates", "--format", "lines"], ["frequent", "--by", "k", "--item", "x", "--exact"]],
)
def test_a_second_pass_over_several_files_does_not_stall_the_local_runner(motherlode, saved, words):
    for number in range(3):
        saved(
            f"in/{number}.csv",
            "k,x\n" + "".join(f"{n % 3},a line of {n % 7}\n" for n in range(999)),
        )
    here, there = (
        motherlode(*words, "in", "--memory", "1MB", "--json", "--engine", engine).rows
        for engine in ("local", "beam")
    )
    assert here == there


def test_beams_metrics_count_records_and_bad_ones(motherlode, saved, beam_results):
    saved("a.csv", 'x\na\n"b"c\nd\n')
    motherlode("frequent", "a.csv", "--engine", "beam", "--bad-records", "bad.jsonl")
    counters = beam_results[-1].metrics().query()["counters"]
    ours = {c.key.metric.name: c.result for c in counters if c.key.metric.namespace == "motherlode"}
    assert ours == {"records": 2, "bad_records": 1}


def comparable(rows):
    """Floats are summed in another order."""
    return sorted(
        json.dumps(json.loads(json.dumps(row), parse_float=lambda x: float(f"{float(x):.6g}")))
        for row in rows
    )


@pytest.mark.parametrize(
    "config",
    [
        pytest.param(c, id=c.stem, marks=[pytest.mark.slow] * (c.stem not in ALWAYS))
        for c in CONFIGS
    ],
)
def test_every_job_gives_its_answer_from_separate_processes(motherlode, checkout, config):
    here = motherlode("run", config, "--date", DATE, "--json").rows
    assert comparable(on_beam(motherlode, config, PROCESSES, "--json").rows) == comparable(here)


@pytest.mark.parametrize(
    "config",
    [
        pytest.param(c, id=c.stem, marks=[pytest.mark.slow] * (c.stem not in ALWAYS))
        for c in CONFIGS
    ],
)
def test_a_worker_can_end_every_job_as_its_driver_would(motherlode, checkout, tmp_path, config):
    rows = []
    for name, arguments in ("driver", TEMPLATE[:1]), ("worker", TEMPLATE):
        done = on_beam(motherlode, config, arguments, f"--set=output={tmp_path}/{name}.parquet")
        assert done.status == 0, done.err
        rows.append(pq.read_table(tmp_path / f"{name}.parquet"))
    assert ("handed to the runner" in done.err) == (job_of(config) not in ON_THE_DRIVER)
    assert rows[0].num_rows and rows[0].schema == rows[1].schema
    assert comparable(map(str, rows[0].to_pylist())) == comparable(map(str, rows[1].to_pylist()))
    assert not list(tmp_path.glob(".*"))


def test_the_flex_template_launches_with_its_parameters(bucket, monkeypatch):
    folder = ROOT / "deploy/dataflow"
    bucket.put(f"in/{DATE}.csv", 'x\na\na\nb\n"c"d\n')
    job = f"""job = "frequent"
        inputs = "{bucket / "in/{date}.csv"}"
        [env.cloud]
        output = "{bucket / "out/"}"
        bad-records = "{bucket / "bad.jsonl"}"
        run-record = "{bucket / "run.json"}"
    """
    given = {
        "job_file": bucket.put("job.toml", job),
        "job_date": DATE,
        "job_env": "cloud",
        "job_settings": "top=1 exact=true",
    }
    for parameter in json.loads((folder / "metadata.json").read_text())["parameters"]:
        assert all(
            re.match(each, given[parameter["name"]]) for each in parameter.get("regexes", ())
        )
    monkeypatch.setattr(sys, "argv", ["", *(f"--{k}={v}" for k, v in given.items()), *TEMPLATE])
    monkeypatch.setattr(command, "main", lambda: command.run(sys.argv[1:]))
    runpy.run_path(folder / "launch.py")
    record = json.loads(bucket.objects()["run.json"])
    assert (record["read"]["records"], record["set_aside"]["records"]) == (3, 1)
    assert record["wrote"] == [{"file": bucket / "out/", "rows": 1}]
    assert set(bucket.objects("out")) == {"part-00000.parquet", "_SUCCESS"}


def test_the_dockerfile_copies_what_exists_and_has_beams_version():
    import apache_beam as beam

    text = (ROOT / "deploy/dataflow/Dockerfile").read_text()
    copied = [
        name for line in re.findall(r"(?m)^COPY (?!--)(.*) \S+$", text) for name in line.split()
    ]
    assert copied and all((ROOT / name).exists() for name in copied)
    assert f"_sdk:{beam.__version__}\n" in text
