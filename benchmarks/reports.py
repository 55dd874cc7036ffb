"""What `--report` adds to a command. The peer is the same command without it."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks import datasets, text
from benchmarks.harness import benchmark, check, motherlode, race, report

_DAY = 86_400


def requests(random: np.random.Generator, rows: int) -> pa.Table:
    """A day at a web shop. In the morning, someone tries passwords for an hour or two."""
    paths = pa.array(["/", "/search", "/cart", "/api/prices", "/login", "/help"])
    chosen = random.choice(6, rows, p=[0.37, 0.23, 0.11, 0.15, 0.11, 0.03])
    seconds = np.where(
        chosen == 3,
        random.uniform(0, _DAY, rows),
        random.vonmises(0.9, 0.8, rows) * _DAY / np.pi / 2 + _DAY / 2,
    )
    is_attack = (chosen == 4) & (random.random(rows) < 0.6)
    seconds = np.where(is_attack, random.normal(0.4 * _DAY, 0.018 * _DAY, rows), seconds)
    times = pa.array(1_713_484_800 + seconds.astype(np.int64), pa.timestamp("s", "UTC"))
    sizes = random.lognormal(8, 1, rows)
    return pa.table({"time": times, "path": paths.take(chosen), "bytes": sizes})


def _cost(work: str, *call: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        page, call = Path(folder, "report.html"), (*call, "--output", Path(folder, "rows.parquet"))
        ours, plain = race(
            lambda: motherlode(*call, "--report", page), lambda: motherlode(*call), rounds=2
        )
        check("<svg" in page.read_text(), "the page has a plot")
        report(f"{work}; a page of {page.stat().st_size / 1e3:.0f} KB", "no report", ours, plain)


@benchmark
def streams() -> None:
    path = datasets.file(requests, 5_000_000)
    _cost("frequent by window", "frequent", path, "--item", "path", "--window", "15m")
    _cost("outliers", "outliers", path, "--columns", "bytes", "--top", 10)


@benchmark
def texts() -> None:
    corpus = text.sample(20 * 10**6)
    for job in ("repeats", "strip", "spectrum", "complexity"):
        _cost(f"{job}, {corpus}", job, corpus.path)
