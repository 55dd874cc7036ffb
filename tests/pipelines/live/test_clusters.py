"""Live jobs on Beam and Spark."""

import glob
import json
import os
import socket
import subprocess
import threading
import time

import apache_beam as beam
import pyarrow.csv
import pytest

from motherlode import pipelines
from motherlode.pipelines.live import continuation
from tests.pipelines.live.running import final, total, until, written
from tests.sketches.windows.reference import START, check_frequent, timed_stream, true_windows

TABLE = timed_stream(0, 6000, order="jittered").select(["at", "item"])
WINDOWS = {"item": "item", "support": 0.02, "window": "2m", "time": "at", "lateness": "30s"}


def run_until(monkeypatch, holds, *inputs, **options):
    """Run `frequent` here, and stop it as a signal would."""
    stop = threading.Event()
    monkeypatch.setattr(continuation, "Event", lambda: stop)

    def watch():
        try:
            until(lambda: stop.is_set() or holds())
        finally:
            stop.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        pipelines.frequent(*inputs, **options)
    finally:
        stop.set()


def test_spark_follows_a_folder_and_a_replayed_batch_changes_nothing(spark, tmp_path, monkeypatch):
    (arrived := tmp_path / "new files").mkdir()
    out, state = tmp_path / "out", tmp_path / "state"
    options = {**WINDOWS, "follow": True, "engine": "spark", "output": f"{out}/", "state": state}
    for number, rows in enumerate([TABLE[:4000], TABLE[4000:]]):
        pyarrow.csv.write_csv(rows, path := arrived / f"{number} #%20.csv")
        with path.open("a") as file:
            file.write("broken\n" + f"{START},late\n" * number)
        os.utime(path, (1e9 / (number + 1),) * 2)  # older than the one before, as after `mv`
        run_until(
            monkeypatch, (state / "checkpoint" / "commits" / str(number)).exists, arrived, **options
        )
    before = written(out), (state / "set-aside.jsonl").read_text()
    for commit in (state / "checkpoint" / "commits").glob("*1*"):  # as if killed just before it
        commit.unlink()
    run_until(monkeypatch, (state / "checkpoint" / "commits" / "1").exists, arrived, **options)
    assert (written(out), (state / "set-aside.jsonl").read_text()) == before
    check_frequent(final(before[0]), true_windows(TABLE, 120), 0.02)
    aside = list(map(json.loads, before[1].splitlines()))
    assert sorted(str(each.get("line") or each["record"]["item"]) for each in aside) == [
        "2002",
        "4002",
        "late",
    ]


def test_spark_reads_a_topics_messages(spark, tmp_path, monkeypatch):
    """Kafka's connector is not in PySpark's package, so files with its columns stand in for it."""
    values = [json.dumps(row).encode() for row in TABLE.to_pylist()] + [b"{broken"]
    messages = spark.createDataFrame(
        [(n % 2, n, value) for n, value in enumerate(values)],
        "partition int, offset long, value binary",
    )
    messages.write.parquet(str(tmp_path / "topic"))
    stream = spark.readStream.schema(messages.schema).parquet(str(tmp_path / "topic"))
    monkeypatch.setattr("motherlode.transforms.spark.live.topic_frame", lambda *_: stream)
    out = tmp_path / "out"
    run_until(
        monkeypatch,
        lambda: written(out),
        "kafka://unused/topic",
        **WINDOWS,
        engine="spark",
        output=f"{out}/",
    )
    check_frequent(final(written(out)), true_windows(TABLE, 120), 0.02)
    assert json.loads((tmp_path / "out.set-aside.jsonl").read_text())["offset"] == len(TABLE)


@pytest.fixture
def pubsub(monkeypatch):
    """Google's emulator on loopback, and a function that publishes to the subscription `all`."""
    jars = glob.glob("/usr/lib/google-cloud-sdk/platform/pubsub-emulator/lib/*.jar")
    if not jars:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Pub/Sub emulator")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("PUBSUB_EMULATOR_HOST", f"127.0.0.1:{port}")
    command = ["java", "-jar", jars[0], "--host=127.0.0.1", f"--port={port}"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as emulator:
        next(line for line in emulator.stderr if "Server started" in line)
        threading.Thread(target=emulator.stderr.read, daemon=True).start()
        from google.cloud import pubsub

        publisher, topic = pubsub.PublisherClient(), "projects/project/topics/clicks"
        publisher.create_topic(name=topic)
        pubsub.SubscriberClient().create_subscription(
            name="projects/project/subscriptions/all", topic=topic
        )
        yield lambda values: [
            sent.result() for sent in [publisher.publish(topic, each) for each in values]
        ]
        emulator.kill()


def test_beam_counts_a_burst_from_pubsub_in_full(pubsub, start, tmp_path):
    now = time.time()
    pubsub(
        [b"{broken", *(json.dumps({"ts": now - n % 90, "item": "x"}).encode() for n in range(3050))]
    )
    run = start(
        "frequent",
        "pubsub://project/all",
        "--item=item",
        "--time=ts",
        "--window=10s",
        "--engine=beam",
        "--output=out/",
    )
    run.until(lambda: total(written(tmp_path / "out")) >= 3050)
    run.end()
    assert total(written(tmp_path / "out")) == 3050
    assert json.loads((tmp_path / "out.set-aside.jsonl").read_text())["record"] == "{broken"


@pytest.mark.parametrize("source", ["kafka://unused/topic", "folder"])
def test_beam_builds_a_streaming_graph_for_a_cluster(tmp_path, monkeypatch, source):
    """KafkaIO is a Java transform, so a stream of pairs stands in for it."""
    from apache_beam.testing.test_stream import TestStream

    graphs = []

    class Recorder(beam.runners.PipelineRunner):
        def run_pipeline(self, pipeline, options):
            graphs.append(pipeline.to_runner_api())

    monkeypatch.setattr("apache_beam.pipeline.create_runner", lambda _: Recorder())
    monkeypatch.setattr(
        "apache_beam.io.kafka.ReadFromKafka", lambda *_: TestStream().add_elements([(b"", b"{}")])
    )
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder").mkdir()
    pyarrow.csv.write_csv(TABLE, tmp_path / "folder" / "a.csv")
    pipelines.frequent(
        source,
        **WINDOWS,
        follow=True,
        engine="beam",
        output="out/",
        engine_arguments=["--runner=Cluster"],
    )
    parts = graphs[0].components
    steps = {each.unique_name: each for each in parts.transforms.values()}
    (written_to,) = steps["Write"].inputs.values()
    assert "Keep/Step" in steps and parts.pcollections[written_to].is_bounded == 1  # UNBOUNDED


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("in --engine=beam", "can follow only Pub/Sub"),
        ("in/a.csv --engine=spark", "growing file"),
        ("in --engine=beam --state=s", "leave out --state"),
        ("in --engine=spark --save=s", "--engine local"),
        ("pubsub://p/s", "--engine beam"),
    ],
)
def test_what_an_engine_cannot_follow_is_refused_at_the_start(
    tmp_path, monkeypatch, motherlode, options, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.csv").write_text("item\na\n")
    assert cause in motherlode("frequent", *options.split(), "--follow").refusal
