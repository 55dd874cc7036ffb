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
    "similar": {"top": 10},
    "trees": {"support": 0.01, "max_size": 3},
}
SHAPES = ("files", "gzip", "long", "short", "nulls", "same", "periodic", "random", "Japanese")
_WORDS, _NULLS_PER_TEXT = 50_000, 50


def words(size: int, shape: str, seed: int) -> pa.Array:
    """About so many bytes of them, by Zipf's law."""
    random = np.random.default_rng(0)
    first, letters, longest = (0x3041, 80, 3) if shape == "Japanese" else (ord("a"), 26, 9)
    lengths = random.integers(longest // 4 or 1, longest + 1, _WORDS)
    known = pa.array(["".join(map(chr, first + random.integers(0, letters, n))) for n in lengths])
    random, count = np.random.default_rng(seed), size * 2 // 13
    if shape == "random":
        return known.take(random.integers(0, _WORDS, count))
    ranks = datasets.zipf(random, count, _WORDS, 1.0)
    if shape == "periodic":  # each word stands up to some hundreds of times in a row
        ranks = ranks[np.cumsum(random.random(count) < 0.02)]
    return known.take(ranks)


def documents(job: str, size: int, shape: str, seed: int = 1) -> pa.Array:
    """Of 150 words, or 12 for `similar`. One in ten is a copy. For `trees` words are XML tags."""
    parts = words(size // 4 if job == "trees" else size, shape, seed)
    usual, long = (12, 200) if job == "similar" else (150, len(parts) // 4)
    step = {"long": long, "short": 2}.get(shape, usual)
    if job == "trees":
        inner = parts.take(np.roll(np.arange(len(parts)), 1))
        parts = pc.binary_join_element_wise("<", parts, "><", inner, "/></", parts, ">", "")
    bounds = np.arange(0, len(parts) + 1, step)
    texts = pc.binary_join(pa.ListArray.from_arrays(bounds, parts), " " * (shape != "Japanese"))
    if job == "trees":
        texts = pc.binary_join_element_wise("<entry>", texts, "</entry>", "")
    places = np.arange(len(texts))
    places[9::10] = np.random.default_rng(seed).integers(0, len(texts), len(texts) // 10)
    if shape == "nulls":
        is_null = np.arange(_NULLS_PER_TEXT * len(texts)) % _NULLS_PER_TEXT > 0
        return texts.take(pa.array(places.repeat(_NULLS_PER_TEXT), mask=is_null))
    return texts.take(places * (shape != "same"))


def saved(job: str, texts: pa.Array, shape: str, folder: str) -> str:
    path = Path(tempfile.mkdtemp(dir=folder))
    if shape == "files":
        for number, text in enumerate(texts.to_pylist()):
            (path / f"{number:06}.{'xml' if job == 'trees' else 'txt'}").write_text(text)
    elif shape == "gzip":
        with pa.output_stream(str(path / "all.jsonl.gz")) as sink:
            sink.write("".join(json.dumps({"text": t}) + "\n" for t in texts.to_pylist()).encode())
    else:
        pq.write_table(pa.table({"text": texts}), path / "all.parquet")
    return str(path)


def prepared(job: str, size: int, shape: str, folder: str, **more: Any) -> Callable[[], float]:
    """A call that runs the job, and gives its processor time for each byte of text."""
    texts, options = documents(job, size, shape), JOBS[job] | more
    if job == "peculiar":
        options["background"] = saved(job, documents(job, size // 10, shape, 2), "usual", folder)
    if job == "trees" and shape != "files":
        options["item"] = "text"
    run = partial(getattr(pipelines, job), saved(job, texts, shape, folder), **options)

    def cost() -> float:
        started = time.process_time()
        run()
        return (time.process_time() - started) / pc.sum(pc.binary_length(texts)).as_py()

    return cost


@benchmark
def texts(size: int = 10**7, **options: Any) -> None:
    """Processor time: in ns a byte at three sizes, then each shape's against the largest's.

    `similar` gets a tenth of the text. The variable JOBS may name some jobs.
    """
    row("job", "ns a byte", *SHAPES)
    row(*["---"] * (2 + len(SHAPES)))
    for job in os.environ.get("JOBS", "").split() or JOBS:
        with tempfile.TemporaryDirectory() as folder:
            most = size // 10 if job == "similar" else size
            cost = partial(prepared, job, folder=folder, **options)
            runs = [cost(most // part, "usual") for part in (100, 10, 1)]
            usual = [min(run(), run()) for run in runs]
            ratios = []
            for shape in SHAPES:
                cost(most // 100, shape)()  # which compiles what only this shape needs
                ratios.append(f"{cost(most, shape)() / usual[-1]:.1f}")
            row(f"`{job}`", " / ".join(f"{each * 1e9:.0f}" for each in usual), *ratios)
