"""The text jobs and `trees`, on generated input in shapes that none was tuned on."""

import json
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
import pyarrow.parquet as pq

from benchmarks import datasets
from benchmarks.harness import benchmark, row
from motherlode import pipelines

JOBS: dict[str, dict[str, Any]] = {
    "strip": {},
    "repeats": {},
    "ngrams": {"top": 20},
    "spectrum": {},
    "templates": {},
    "complexity": {},
    "surprise": {"top": 20},
    "peculiar": {"top": 20},
}
SHAPES = ("usual", "small files", "gzip", "long", "short", "nulls", "same", "Japanese")
_WORDS = 50_000


def documents(size: int, shape: str, seed: int) -> pa.Array:
    """Words by Zipf's law, 150 to a document. One document in ten is a copy."""
    random = np.random.default_rng(0)
    first, count, space = (0x3041, 80, "") if shape == "Japanese" else (ord("a"), 26, " ")
    lengths = (
        random.integers(1, 4, _WORDS) if shape == "Japanese" else random.integers(2, 10, _WORDS)
    )
    words = pa.array(["".join(map(chr, first + random.integers(0, count, n))) for n in lengths])
    random, total = np.random.default_rng(seed), size * 2 // 13
    step = {"long": total // 4, "short": 2}.get(shape, 150)
    chosen = words.take(datasets.zipf(random, total, _WORDS, 1.0))
    texts = pc.binary_join(pa.ListArray.from_arrays(np.arange(0, total + 1, step), chosen), space)
    places = np.arange(len(texts))
    places[9::10] = random.integers(0, len(texts), len(texts) // 10)
    if shape == "nulls":
        return texts.take(pa.array(places.repeat(50), mask=np.arange(50 * len(texts)) % 50 > 0))
    return texts.take(places * (shape != "same"))


def saved(texts: pa.Array, shape: str, folder: str, suffix: str = "txt") -> str:
    path = Path(tempfile.mkdtemp(dir=folder))
    if shape == "small files":
        for number, text in enumerate(texts.to_pylist()):
            (path / f"{number:06}.{suffix}").write_text(text)
    elif shape == "gzip":
        with pa.output_stream(str(path / "all.jsonl.gz")) as sink:
            sink.write("".join(json.dumps({"text": t}) + "\n" for t in texts.to_pylist()).encode())
    else:
        pq.write_table(pa.table({"text": texts}), path / "all.parquet")
    return str(path)


def processor_time(call: Callable[[], Any]) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started


@benchmark
def texts(sizes: tuple[int, int] = (2 * 10**6, 2 * 10**7)) -> None:
    """Processor time in ns a byte, at two sizes. The variable JOBS may name some."""
    row("job", *SHAPES)
    with tempfile.TemporaryDirectory() as folder:
        inputs = {
            (shape, size): saved(documents(size, shape, 1), shape, folder)
            for shape in SHAPES
            for size in sizes
        }
        background = saved(documents(sizes[0] // 2, "usual", 2), "usual", folder)
        for name in os.environ.get("JOBS", "").split() or JOBS:
            options = JOBS[name] | ({"background": background} if name == "peculiar" else {})
            job, cells = partial(getattr(pipelines, name), **options), []
            for shape in SHAPES:
                job(inputs[shape, sizes[0]])
                costs = (processor_time(partial(job, inputs[shape, n])) / n for n in sizes)
                cells.append(" / ".join(f"{cost * 1e9:.0f}" for cost in costs))
            row(f"`{name}`", *cells)
