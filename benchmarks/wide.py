"""Jobs in shapes and sizes that none was tuned on, against the cost of reading their input."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks import datasets, text_shapes
from benchmarks.harness import benchmark, motherlode, row
from motherlode import pipelines
from motherlode.pipelines.options.base import flag_name

_NUMBERS = ["x", "y"]
# A job's options, and the columns that it reads.
STREAMS: dict[str, tuple[dict[str, Any], list[str]]] = {
    "frequent": ({"item": "item"}, ["item"]),
    "frequent by window": ({"item": "item", "top": 10, "window": "1h"}, ["ts", "item"]),
    "frequent with a half-life": ({"item": "item", "half_life": "1h"}, ["ts", "item"]),
    "profile": ({"item": ["item", "x"]}, ["item", "x"]),
    "overlap": ({"item": "item"}, ["item"]),
    "trends": ({"item": "item", "window": "1h", "top": 5}, ["ts", "item"]),
    "monitor": ({"item": "item", "site": "site", "top": 5}, ["item", "site"]),
    "itemsets": ({"item": ["item", "site", "label"], "support": 0.01}, ["item", "site", "label"]),
    "rules": ({"item": ["item", "site", "label"], "support": 0.01}, ["item", "site", "label"]),
    "episodes": ({"item": "item", "within": "1s", "support": 0.3, "max_size": 2}, ["ts", "item"]),
    "classify": ({"label": "label", "columns": _NUMBERS}, ["label", *_NUMBERS]),
    "cluster": ({"columns": _NUMBERS, "clusters": 5}, _NUMBERS),
    "outliers": ({"columns": ["site", *_NUMBERS], "top": 10}, ["site", *_NUMBERS]),
    "bursts": ({"value": "x", "time": "ts"}, ["ts", "x"]),
    "correlate": ({"by": "site", "value": "x", "time": "ts"}, ["ts", "site", "x"]),
}
TEXTS: dict[str, dict[str, Any]] = {
    "repeats": {},
    "spectrum": {},
    "templates": {},
    "strip": {},
    "ngrams": {"top": 20},
    "complexity": {},
    "peculiar": {},
    "surprise": {"top": 20, "max_length": 6},
    "similar": {"top": 10},
}


def events(rows: int, kind: str = "usual") -> pa.Table:
    """Twenty records a second."""
    random = np.random.default_rng(7)
    numbers = (
        random.integers(0, 2**32, rows)
        if kind == "flat"
        else datasets.zipf(random, rows, 200_000, 1.2)
    )
    item = datasets.addresses(numbers)
    if kind == "long strings":
        item = pc.binary_join_element_wise("https://example.org/" + "catalogue/" * 15, item, "")
    x, y = (np.round(random.gamma(2, 10, rows), 2) for _ in range(2))
    is_null = random.random(rows) < 0.8 * (kind == "many nulls")
    table = pa.table(
        {
            "ts": 1_713_484_800 + np.arange(rows) // 20,
            "item": pc.if_else(is_null, None, item),
            "site": pa.array(list("abcdefgh")).take(random.integers(0, 8, rows)),
            "x": pa.array(x, mask=is_null),
            "y": y,
            "label": pa.array(["low", "high"]).take((x + y > 40).astype(int)),
        }
    )
    for number in range(60 * (kind == "wide")):
        table = table.append_column(f"other_{number}", table["y"])
    return table


def notes(rows: int) -> pa.Table:
    """Twelve words each."""
    random = np.random.default_rng(7)
    letters = random.integers(ord("a"), ord("z"), (20_000, 6), dtype=np.uint8)
    words = pa.array(letters.view("S6").ravel(), pa.string()).take(
        datasets.zipf(random, 12 * rows, 20_000, 1.0)
    )
    return pa.table(
        {"text": pc.binary_join(pa.ListArray.from_arrays(np.arange(rows + 1) * 12, words), " ")}
    )


def entries(rows: int) -> pa.Table:
    """XML documents of five nodes."""
    return pa.table({"text": text_shapes.documents("trees", 52 * rows, "short")})


def _saved(table: pa.Table, kind: str, folder: str) -> str:
    path = Path(tempfile.mkdtemp(dir=folder))
    if kind == "many small files":
        for number, batch in enumerate(table.to_batches(1000)):
            pa.csv.write_csv(batch, path / f"{number:05}.csv")
    elif kind == "one gzip file":
        with pa.output_stream(str(path / "all.csv.gz")) as sink:
            pa.csv.write_csv(table, sink)
    else:
        pq.write_table(table, path / "all.parquet")
    return str(path)


def _jobs(jobs: dict[str, Any]) -> dict[str, Any]:
    """All, or those named in the variable JOBS."""
    chosen = os.environ.get("JOBS", "").split()
    return {name: how for name, how in jobs.items() if not chosen or name.split()[0] in chosen}


def _call(
    name: str, path: str, options: dict[str, Any], engine: str = "local"
) -> Callable[[], Any]:
    job = getattr(pipelines, name.split()[0])
    options = options | {"background": path} if name == "peculiar" else options
    inputs = [path] * len(job.inputs)
    if engine != "command":
        return partial(job, *inputs, **options, engine=engine)
    flags = [
        f"{flag_name(key)}={each}"
        for key, value in options.items()
        for each in (value if isinstance(value, list) else [value])
    ]
    return partial(motherlode, job.name, *inputs, *flags, "--output", f"{path}.parquet")


def _best(run: Callable[[], Any], clock: Callable[[], float], rounds: int) -> float:
    def once() -> float:
        started = clock()
        run()
        return clock() - started

    return min(once() for _ in range(rounds))


@benchmark
def shapes(rows: int = 2_000_000) -> None:
    """Processor time, as a multiple of that of counting the rows of the same columns."""
    kinds = [
        "usual",
        "long strings",
        "many nulls",
        "wide",
        "flat",
        "many small files",
        "one gzip file",
    ]
    with tempfile.TemporaryDirectory() as folder:
        paths = [_saved(events(rows, kind), kind, folder) for kind in kinds]
        row("job", *kinds)
        for name, (options, columns) in _jobs(STREAMS).items():
            ratios = [
                _best(_call(name, path, options), time.process_time, 4)
                / _best(
                    partial(pipelines.profile, path, item=columns, statistic="rows"),
                    time.process_time,
                    4,
                )
                / (2 if name == "overlap" else 1)
                for path in paths
            ]
            row(name, *(f"{ratio:.1f}" for ratio in ratios))


@benchmark
def keys(rows: int = 5_000_000) -> None:
    """Seconds without `--by`, and with 50 and 5,000 keys."""
    counts, table = (50, 5000), events(rows)
    for count in counts:
        keys = np.random.default_rng(0).integers(0, count, rows)
        table = table.append_column(f"key_{count}", datasets.addresses(keys))
    jobs = ["frequent", "profile", "itemsets", "classify", "cluster", "outliers", "bursts"]
    with tempfile.TemporaryDirectory() as folder:
        path = _saved(table, "usual", folder)
        for name, (options, _) in _jobs({job: STREAMS[job] for job in jobs}).items():
            options = options | ({"support": 0.1} if name in ("frequent", "itemsets") else {})
            choices = [{}, *({"by": f"key_{count}"} for count in counts)]
            calls = [_call(name, path, options | by) for by in choices]
            row(name, *(f"{_best(call, time.perf_counter, 2):.2f}" for call in calls))


@benchmark
def interfaces() -> None:
    """Seconds on a tiny input, a usual one and ten times that. Spark is warm."""
    engines = ["command", "local", "beam", "spark"]
    families = [
        ({name: options for name, (options, _) in STREAMS.items()}, events, 500_000),
        (TEXTS, notes, 10_000),
        ({"trees": text_shapes.JOBS["trees"] | {"item": "text"}}, entries, 10_000),
    ]
    row("job", *engines)
    with tempfile.TemporaryDirectory() as folder:
        for jobs, make, usual in families:
            paths = [_saved(make(rows), "usual", folder) for rows in (200, usual, 10 * usual)]
            for name, options in _jobs(jobs).items():
                cells = []
                for engine in engines:
                    calls = [_call(name, path, options, engine) for path in paths]
                    calls[0]()
                    cells.append(
                        " / ".join(
                            f"{_best(call, time.perf_counter, 1 + (engine == 'command')):.2f}"
                            for call in calls
                        )
                    )
                row(name, *cells)
