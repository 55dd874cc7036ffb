"""The text jobs against one suffix array and LCP array over the whole corpus, by pydivsufsort.

The corpus is a seeded sample of the files that the glob in TEXT_FILES matches; by default, the
Python sources of this environment. A size that they cannot fill is measured at what they hold.
"""

import glob
import hashlib
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pydivsufsort

from benchmarks import datasets
from benchmarks.clusters import spark_session
from benchmarks.harness import Timed, benchmark, check, motherlode, race, report, row
from motherlode import pipelines
from motherlode.transforms import wire
from motherlode.transforms.local import LocalEngine
from motherlode.transforms.local.spill import Spill

FILES = os.environ.get("TEXT_FILES", f"{sys.prefix}/**/*.py")
BASELINE = "suffix and LCP arrays"
_LARGEST_FILE, _GROUP_BYTES = 4 * 10**6, 8 * 10**6


class Sample(NamedTuple):
    path: Path
    size: int

    def __str__(self) -> str:
        return f"{self.size / 1e6:,.0f} MB"

    def texts(self) -> pa.Array:
        return pq.read_table(self.path)["text"].combine_chunks()


def sample(size: int) -> Sample:
    path = datasets.FOLDER / f"text-{hashlib.sha256(FILES.encode()).hexdigest()[:8]}-{size}.parquet"
    if not path.exists():
        names, texts, held = sorted(glob.glob(FILES, recursive=True)), [], 0
        random.Random(0).shuffle(names)
        for name in names:
            if held < size and os.path.isfile(name) and os.path.getsize(name) < _LARGEST_FILE:
                texts.append(Path(name).read_bytes().decode(errors="replace"))
                held += os.path.getsize(name)
        datasets.FOLDER.mkdir(exist_ok=True)
        table = pa.table({"text": pa.array(texts, pa.large_string())})
        pq.write_table(table, path, row_group_size=len(texts) * _GROUP_BYTES // held + 1)
    return Sample(path, pc.sum(pc.binary_length(pq.read_table(path)["text"])).as_py())


def baseline(corpus: Sample) -> Timed:
    """Only the two calls are timed; ours pays for start-up, reading and writing too."""
    return time_arrays(np.frombuffer(corpus.texts().buffers()[2], np.uint8)[: corpus.size].copy())


def time_arrays(text: np.ndarray) -> Timed:
    started = time.perf_counter()
    pydivsufsort.kasai(text, pydivsufsort.divsufsort(text))
    return Timed(time.perf_counter() - started, None)


@contextmanager
def scratch_output() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "stripped.parquet")


def check_stripped(corpus: Sample, output: Path) -> None:
    found = pq.read_table(output)
    lengths = pc.add(pc.utf8_length(found["text"]), found["removed"]).combine_chunks()
    check(lengths == pc.utf8_length(corpus.texts()), "each row loses what it says it lost")


def check_repeats(corpus: Sample, rows: list[dict[str, Any]]) -> None:
    texts = corpus.texts()
    for found in rows[:2] + rows[-1:]:
        holders = pc.match_substring(texts, found["text"]).true_count
        check(holders == found["documents"], "a repeat is in as many documents as it says")


def _long_repeats(size: int, targets: tuple[Any, Any]) -> None:
    corpus = sample(size)
    with scratch_output() as output:
        stripped, repeated, peer = race(
            lambda: motherlode("strip", corpus.path, "--output", output),
            lambda: motherlode("repeats", corpus.path, "--json"),
            lambda: baseline(corpus),
        )
        check_stripped(corpus, output)
    check_repeats(corpus, repeated.answer)
    report(f"`strip`, {corpus}", BASELINE, stripped, peer, targets[0])
    report(f"`repeats`, {corpus}", BASELINE, repeated, peer, targets[1])


@benchmark
def small() -> None:
    for size in (10**6, 10**7):
        _long_repeats(size, (None, None))


@benchmark
def strip_and_repeats() -> None:
    _long_repeats(10**8, (3, 2))


def _short_substrings(job: str, *options: Any) -> None:
    corpus = sample(10**8)
    whole, sharded, peer = race(
        lambda: motherlode(job, corpus.path, *options, "--shards", 1, "--json"),
        lambda: motherlode(job, corpus.path, *options, "--shards", 16, "--json"),
        lambda: baseline(corpus),
        rounds=2,
    )
    check(whole.answer == sharded.answer, "one shard and sixteen give the same rows")
    work = f"`{' '.join(map(str, [job, *options]))}`, {corpus}"
    report(f"{work}, one shard", BASELINE, whole, peer, 1 / 1.5)
    report(f"{work}, 16 shards", "one shard", sharded, whole, 1 / 3)


@benchmark
def spectrum() -> None:
    _short_substrings("spectrum")


@benchmark
def ngrams() -> None:
    _short_substrings("ngrams", "--top", 100)
    _short_substrings("ngrams", "--unit", "word", "--top", 100)


def tenfold(job: str, *options: Any) -> None:
    small, large = sample(10**8), sample(10**9)
    with scratch_output() as output:
        limits = *options, "--memory", "512MB", "--output", output
        (first,) = race(lambda: motherlode(job, small.path, *limits))
        second = motherlode(job, large.path, *limits)
    scaled = first._replace(seconds=first.seconds * large.size / small.size)
    work = f"`{' '.join(map(str, [job, *options]))} --memory 512MB`, {large}"
    report(work, f"the pace of {small}", second, scaled, 1 / 1.5)


@benchmark
def tenfold_strip() -> None:
    tenfold("strip")
    tenfold("strip", "--workers", 1)


@benchmark
def tenfold_repeats() -> None:
    tenfold("repeats")
    tenfold("repeats", "--workers", 1)


@benchmark
def shuffled() -> None:
    corpus, sizes, add = sample(10**8), list[int](), Spill.add

    def count_and_add(spill: Spill, side: int, partition: int, element: Any) -> None:
        sizes.append(len(wire.dumps(element)))
        add(spill, side, partition, element)

    for length, most in ((200, 3), (50, 6)):
        for shards in (None, 2, 128):
            sizes.clear()
            with scratch_output() as output, mock.patch.object(Spill, "add", count_and_add):
                pipelines.strip(corpus.path, min_length=length, shards=shards, output=output)
            ratio = sum(sizes) / corpus.size
            work = f"bytes shuffled by `strip`, length {length}, shards: {shards or 'default'}"
            verdict = f"{most}x at most, {'met' if ratio <= most else 'MISSED'}"
            row(work, "the text", f"{sum(sizes) / 1e6:,.0f} MB", corpus, f"{ratio:.2f}x", verdict)


@benchmark
def stages() -> None:
    """One core's time up to each regroup, and the bytes that it takes in."""
    corpus, regroup, ends = sample(10**9), LocalEngine.regroup, list[tuple[float, int]]()
    marking = ["read twice, and deal the L-grams", "judge them, and read again"]
    repeating = [
        "mark, and hash the rungs",
        "answer the rungs",
        "sort the openings",
        "merge and walk",
    ]

    def timed_regroup(engine: LocalEngine, *arguments: Any) -> Any:
        flow = regroup(engine, *arguments)
        spill = engine.spills[-1]
        ends.append((time.perf_counter(), spill.held_bytes + spill.spilled_bytes))
        return flow

    for job, names in (("strip", ["cut", "write Parquet"]), ("repeats", repeating)):
        with scratch_output() as output, mock.patch.object(LocalEngine, "regroup", timed_regroup):
            ends[:] = [(time.perf_counter(), 0)]
            getattr(pipelines, job)(corpus.path, workers=1, output=output)
            ends.append((time.perf_counter(), 0))
        for name, ((start, _), (end, sent)) in zip(marking + names, pairwise(ends), strict=True):
            cost = f"{(end - start) / corpus.size * 1e9:.1f} ns a byte"
            row(
                f"`{job}`, {corpus}: {name}",
                "",
                f"{cost}, sends {sent / corpus.size:.2f}x",
                *[""] * 3,
            )


def _against_local(engine: str, jobs: list[str]) -> None:
    corpus = sample(10**8)
    for name in jobs:
        with scratch_output() as output:
            job, written = getattr(pipelines, name), {"output": output} if name == "strip" else {}
            ours, local = race(
                lambda: job(corpus.path, engine=engine, **written),  # noqa: B023
                lambda: job(corpus.path, **written),  # noqa: B023
            )
        check(ours.answer == local.answer, "every engine gives the same rows")
        report(f"`{name}` on {engine.title()}, warm, {corpus}", "local", ours, local, 1 / 3)


@benchmark
def beam_text() -> None:
    _against_local("beam", ["strip", "repeats", "ngrams", "spectrum"])


@benchmark
def spark_text() -> None:
    spark_session()
    _against_local("spark", ["strip", "repeats", "ngrams", "spectrum"])
