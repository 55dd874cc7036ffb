"""Live runs that are long, idle, or killed. These print what they find, and have no peer."""

import json
import os
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.dataset

from benchmarks import datasets
from benchmarks.harness import benchmark, check, row
from tests.pipelines.live.kafka_cluster import cluster
from tests.pipelines.live.running import Running, final, written
from tests.sketches.windows.reference import START, check_frequent, timed_stream, true_windows


def _resident(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def _busy_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf(
        "SC_CLK_TCK"
    )


def _report_idle(what: str, run: Running) -> None:
    time.sleep(10)
    before = _busy_seconds(run.process.pid)
    time.sleep(20)
    row(
        f"idle, {what}",
        "",
        f"{5 * (_busy_seconds(run.process.pid) - before):.2f}% of a core",
        "",
        "",
        "under 2%",
    )


@benchmark
def soak(windows: int = 10_000, records: int = 100_000) -> None:
    """CSV through standard input, with a state and the default lateness."""
    generator, stamp = np.random.default_rng(0), b"%d" % START
    texts = [
        b"".join(
            b"%s,%s\n" % (stamp, ip)
            for ip in datasets.skewed(generator, records)[0].cast("binary").to_pylist()
        )
        for _ in range(7)
    ]
    blocks = [np.frombuffer(text, np.uint8).copy() for text in texts]
    digits = [
        np.append(0, np.flatnonzero(block == 10)[:-1] + 1)[:, None] + np.arange(3, 9)
        for block in blocks
    ]
    with tempfile.TemporaryDirectory() as folder:
        run = Running(
            ["frequent", "-", "--names=ts,ip", "--window=1m", "--state=state", "--output=out/"],
            folder,
        )
        started, sizes = time.perf_counter(), []
        for window in range(windows):
            block = blocks[window % 7]
            block[digits[window % 7]] = np.frombuffer(b"%d" % (START + 60 * window), np.uint8)[3:9]
            run.send(block.data)
            sizes.append(_resident(run.process.pid))
        seconds = time.perf_counter() - started
        _report_idle("a pipe, after the soak", run)
        run.end(None)
        rows, said = pyarrow.dataset.dataset(f"{folder}/out").to_table(["window_start"]), run.err
    check(
        len(rows[0].unique()) == windows and f"{windows * records:,} records" in said,
        "all was counted",
    )
    peaks = ", ".join(f"{max(part) / 1e6:.0f}" for part in np.array_split(sizes, 10))
    row(
        f"soak, {windows * records:,} records in {windows:,} windows",
        "",
        f"{seconds:.0f} s; peak MB by tenth: {peaks}",
        "",
        "",
        "flat",
    )


@benchmark
def idle() -> None:
    with tempfile.TemporaryDirectory() as folder, cluster() as (address, send):
        record = json.dumps({"ts": START, "item": "a"})
        send("topic", [record])
        Path(folder, "in").mkdir()
        for number in range(1000):
            Path(folder, "in", f"{number}.jsonl").write_text(f"{record}\n")
        sources = {
            "a file": "in/0.jsonl",
            "a folder of 1,000 files": "in",
            "Kafka": f"kafka://{address}/topic",
        }
        for number, (what, source) in enumerate(sources.items()):
            run = Running(
                ["frequent", source, "--item=item", "--window=1m", "--follow", f"--state={number}"],
                folder,
            )
            _report_idle(what, run)
            run.end()


def _kill(
    what: str, kills: int, source: str, send: Callable[[int, Any], None], folder: str, *more: str
) -> None:
    """Each run is killed up to two seconds after it has first written, while records keep coming."""
    chance, table = (
        random.Random(0),
        timed_stream(0, 250_000, seconds=40_000, order="jittered").select(["at", "item"]),
    )
    command = [
        "frequent",
        source,
        "--item=item",
        "--time=at",
        "--support=0.02",
        "--window=20m",
        "--slide=10m",
    ]
    command += ["--follow", "--state=state", "--output=out/", *more]
    step, sent = 5 * len(table) // (100 * kills), 0

    def feed(until: Callable[[], Any], share: float) -> None:
        nonlocal sent
        while not until():
            if sent < share * len(table):
                send(sent, table.slice(sent, step))
                sent += step
            time.sleep(0.1)

    def parts() -> int:
        return len(list(Path(folder).glob("out/part*")))

    for kill in range(kills):
        before, run, give_up = parts(), Running(command, folder), time.monotonic() + 60
        feed(lambda: parts() > before or time.monotonic() > give_up, (kill + 0.4) / (kills + 1))  # noqa: B023
        moment = time.monotonic() + chance.uniform(0, 2)
        feed(lambda: time.monotonic() > moment, (kill + 1) / (kills + 1))  # noqa: B023
        check(run.process.poll() is None, f"the run goes on until it is killed: {run.err}")
        run.kill()
    feed(lambda: sent >= len(table), 1)
    expected, run = true_windows(table, 1200, 600), Running(command, folder)
    last = max(expected)[0]
    run.until(
        lambda: any(each["window_start"].timestamp() == last for each in written(f"{folder}/out"))
    )
    time.sleep(10)
    run.end()
    check_frequent(final(written(f"{folder}/out")), expected, 0.02)
    exact = [each for each in final(written(f"{folder}/out")) if each["lower"] == each["upper"]]
    check(
        len({each["window_start"] for each in exact}) == len(expected),
        "every window has an exact count",
    )
    row(
        f"{kills} kills, {what}",
        "",
        f"all {len(expected)} windows right",
        "",
        "",
        "none lost or doubled",
    )


def _as_lines(rows: Any) -> list[str]:
    return list(map(json.dumps, rows.to_pylist()))


@benchmark
def kills_file() -> None:
    def send(first: int, rows: Any) -> None:
        if first % 20_000 < len(rows) and log.exists():  # rotate
            log.rename(f"{log}-{first}")
        with log.open("a") as file:
            file.writelines(f"{line}\n" for line in _as_lines(rows))

    with tempfile.TemporaryDirectory() as folder:
        (log := Path(folder, "events.jsonl")).touch()
        _kill("a file that is rotated", 50, log.name, send, folder)


@benchmark
def kills_kafka() -> None:
    with tempfile.TemporaryDirectory() as folder, cluster() as (address, produce):
        produce("topic", [None])
        _kill(
            "Kafka",
            50,
            f"kafka://{address}/topic",
            lambda first, rows: produce("topic", _as_lines(rows), first // 250 % 4),
            folder,
        )


@benchmark
def kills_spark() -> None:
    def send(first: int, rows: Any) -> None:
        Path(folder, "draft").write_text("\n".join(_as_lines(rows)))
        Path(folder, "draft").rename(f"{folder}/in/{first:06}.jsonl")

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").mkdir()
        _kill("Spark", 3, "in", send, folder, "--engine=spark")
