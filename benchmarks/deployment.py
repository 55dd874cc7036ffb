"""How jobs scale with workers, what their driver holds, and what compiling costs an executor."""

import contextlib
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks import datasets
from benchmarks.harness import Timed, benchmark, check, motherlode, python, race, report, row

_FILE_ROWS = 2_000_000
_SPARK_JOB = """
import json, time
from motherlode.pipelines import frequent
for inputs in {warm!r}, {path!r}:
    started = time.perf_counter()
    rows = frequent(inputs, top=10, engine="spark", workers={workers})
print(json.dumps([time.perf_counter() - started, rows[0][0].as_py()]))
"""
_DRIVER = """
import json, re
from motherlode.pipelines import command
assert not command.run({words!r})
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024)
"""


def _folder(shape: datasets.Shape, rows: int, files: int) -> str:
    """Many files cost no time or room, as links to one."""
    first = Path(datasets.file(shape, rows))
    folder = first.with_name(f"{first.stem}-times-{files}")
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=first.parent) as draft:
            for number in range(files):
                link = Path(draft, "all", f"{number // 1000:03}", f"{number:06}.parquet")
                if number % 1000:
                    os.link(link.with_name(f"{number - 1:06}.parquet"), link)
                else:
                    link.parent.mkdir(parents=True)
                    link.write_bytes(first.read_bytes())
            os.rename(Path(draft, "all"), folder)
    return str(folder)


def _scaling(work: str, *more: str, rounds: int) -> None:
    path = _folder(datasets.skewed, _FILE_ROWS, 200)
    words = ["frequent", path, "--top", "10", "--json", "--workers"]
    two, one = race(*(lambda n=n: motherlode(*words, n, *more) for n in (2, 1)), rounds=rounds)
    check(two.answer[-10]["ip"] == one.answer[-10]["ip"], "both find the same heaviest item")
    report(f"{work}, two workers, 400M skewed", "one worker", two, one, None if more else 1.7)


@benchmark
def local_workers() -> None:
    _scaling("the command", rounds=2)


@benchmark
def beam_workers() -> None:
    _scaling(
        "Beam's processes",
        "--engine=beam",
        "--",
        "--direct_running_mode=multi_processing",
        rounds=1,
    )


@benchmark
def spark_workers() -> None:
    path, warm = (_folder(datasets.skewed, _FILE_ROWS, files) for files in (200, 4))
    two, one = (
        Timed(*python(_SPARK_JOB.format(warm=warm, path=path, workers=n)).answer[0]) for n in (2, 1)
    )
    check(two.answer == one.answer, "both find the same heaviest item")
    report("Spark, warm, two cores, 400M skewed", "one core", two, one)


def _driver_memory(engine: str) -> None:
    """Of the Python process alone, which on this machine's engine is the workers' too."""
    more = ["--", "--direct_running_mode=multi_processing"] * (engine == "beam")
    for work, rows, files in (
        ("20M rows", _FILE_ROWS, 10),
        ("200M rows", _FILE_ROWS, 100),
        ("100,000 files", 10, 100_000),
    ):
        with tempfile.TemporaryDirectory() as folder:
            words = ["frequent", _folder(datasets.skewed, rows, files), "--output", f"{folder}/"]
            done = python(_DRIVER.format(words=[*words, "--engine", engine, *more]))
            check(pq.read_table(folder).num_rows, "the job has an answer")
        row(
            f"{engine}, the driver, {work}",
            "",
            f"{done.seconds:.3g} s, {done.answer[-1] / 1e6:,.0f} MB",
            "",
            "",
            "",
        )


@benchmark
def local_memory() -> None:
    _driver_memory("local")


@benchmark
def beam_memory() -> None:
    _driver_memory("beam")


@benchmark
def spark_memory() -> None:
    _driver_memory("spark")


@benchmark
def compiling() -> None:
    """The processor time of each job with an empty cache, less that with a full one."""
    from tests.deployment.examples import CONFIGS, DATE, furnish, job_of

    def seconds(config: Path, folder: str) -> float:
        command = [sys.executable, "-m", "motherlode.pipelines", "run", config, "--date", DATE]
        process = subprocess.Popen(
            [*command, "--set", "workers=1"],
            cwd=folder,
            env=os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache/{config.stem}"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        check(not status, f"{config.name} runs")
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as folder:
        with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
            furnish(Path(folder))
        configs = list({job_of(config): config for config in CONFIGS}.values())
        with ThreadPoolExecutor(2) as pool:
            costs = pool.map(lambda each: seconds(each, folder) - seconds(each, folder), configs)
            for config, cost in zip(configs, costs, strict=True):
                verdict = f"under 10%, {'met' if cost < 30 else 'MISSED'}"
                work = f"compiling for {job_of(config)}"
                row(work, "five minutes", f"{cost:.1f} s", "300 s", f"{cost / 3:.1f}%", verdict)
