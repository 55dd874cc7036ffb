"""Bursts and correlations against NumPy, on one core."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks import datasets
from benchmarks.harness import Timed, benchmark, check, race, report, row
from motherlode.sketches import Bursts, Correlations
from motherlode.sketches.ordered import joined_rows

NAB = Path(__file__).parents[2] / "shared" / "data" / "signals" / "nab"
SIZES = np.arange(1, 251)


def metrics(random: np.random.Generator, rows: int) -> pa.Table:
    """Twenty hosts that report about once a minute. Each has one burst of requests, and the load
    of each odd one follows the one before by three minutes."""
    hosts, minutes = np.arange(20)[:, None], np.arange(-(-rows // 20))
    load = random.normal(size=(10, len(minutes) + 3)).cumsum(axis=1)[
        hosts // 2, minutes + 3 - hosts % 2 * 3
    ]
    is_burst = abs(minutes - (hosts + 1) * len(minutes) // 21) <= hosts
    columns = {
        "time": (1_713_484_800 + 60 * minutes + random.integers(0, 60, load.shape)).astype("M8[s]"),
        "host": np.char.add("web", np.broadcast_to(hosts, load.shape).astype(str)),
        "requests": random.poisson(100 + 120 * is_burst),
        "load": np.round(50 + load + random.normal(size=load.shape), 2),
    }
    return pa.table({name: column.T.ravel()[:rows] for name, column in columns.items()})


def _nab() -> dict[str, tuple[pa.Table, np.ndarray]]:
    """Each series, with its labelled windows."""
    labelled = json.loads((NAB / "combined_windows.json").read_text())
    return {
        name: (pa.csv.read_csv(next(NAB.glob(f"{name}*"))), np.array(windows, "M8[us]"))
        for name, windows in labelled.items()
    }


def _rows(summary: Bursts | Correlations, table: pa.Table) -> pa.Table:
    return joined_rows([summary.advance(table), summary.finish()])


def _every_size(values: np.ndarray, bars: np.ndarray) -> list[np.ndarray]:
    """The ends of the alarms of each size, from one running sum, in pieces that stay in the cache."""
    sums, found = np.cumsum(np.append(0, values)), [[] for _ in SIZES]
    for start in range(0, len(values), 1 << 15):
        for ends, size, bar in zip(found, SIZES, bars, strict=True):
            first, stop = max(start + 1, size), min(start + 1 + (1 << 15), len(sums))
            totals = sums[first:stop] - sums[first - size : stop - size]
            ends.append(np.flatnonzero(totals >= bar) + first - 1)
    return list(map(np.concatenate, found))


@benchmark
def bursts() -> None:
    random, tweets = np.random.default_rng(0), [t for n, (t, _) in _nab().items() if "Tw" in n]
    planted = 30 * (random.random(5_000_000) < 1e-5)
    for name, values in {
        "5 million Poisson counts": random.poisson(4, len(planted)) + planted,
        "5 million at 1,000 ± 3": np.rint(random.normal(1000, 3, len(planted))) + planted,
        "NAB's tweets, end to end": pa.concat_tables(tweets)["value"].to_numpy(),
    }.items():
        table = pa.table({"v": values.astype(float)})
        bars = Bursts("v", SIZES).update(table).thresholds()["threshold"].to_numpy()
        ours, theirs, learning = race(
            lambda: _rows(Bursts("v", SIZES, threshold=bars, alarms=True), table),  # noqa: B023
            lambda: _every_size(table["v"].to_numpy(), bars),  # noqa: B023
            lambda: _rows(Bursts("v", SIZES), table),  # noqa: B023
        )
        found = ours.answer.sort_by([("size", "ascending"), ("end", "ascending")])
        check(
            np.array_equal(found["end"], np.concatenate(theirs.answer)), "the alarms are the same"
        )
        check(
            np.array_equal(found["size"], SIZES.repeat(list(map(len, theirs.answer)))), "and sizes"
        )
        report(f"{name}, 250 sizes, {len(found):,} alarms", "NumPy", ours, theirs, 10)
        report("the same, learning thresholds and joining alarms", "NumPy", learning, theirs)


@benchmark
def labelled() -> None:
    """A burst hits a labelled window if its strongest window overlaps it; else it is a false alarm."""
    series = _nab()
    for sigmas in 4, 6, 8, 12:
        hit = windows = false = bursts = 0
        for table, spans in series.values():
            found = _rows(
                Bursts("value", time="timestamp", sigmas=sigmas), table.sort_by("timestamp")
            )
            starts, ends = (found[f"peak_{side}"].to_numpy()[:, None] for side in ("start", "end"))
            overlaps = (starts <= spans.reshape(-1, 2)[:, 1]) & (ends >= spans.reshape(-1, 2)[:, 0])
            hit, windows = hit + overlaps.any(axis=0).sum(), windows + len(spans)
            false, bursts = false + (~overlaps.any(axis=1)).sum(), bursts + len(found)
        row(
            f"NAB, {sigmas} sigmas",
            f"{hit} of {windows} windows hit",
            f"{false} of {bursts} bursts outside",
        )


def _all_pairs(values: np.ndarray, ends: range, window: int) -> list[np.ndarray]:
    """Tuned: in float32, and only half the matrix."""
    found = []
    for end in ends:
        units = values[:, end - window : end] - values[:, end - window : end].mean(1, keepdims=True)
        units = (units / np.linalg.norm(units, axis=1, keepdims=True)).astype(np.float32)
        pairs = []
        for start in range(0, len(units), 256):  # the upper half, in blocks that stay in the cache
            block = units[start : start + 256] @ units[start:].T
            left, right = np.divmod(np.flatnonzero(block >= 0.9), block.shape[1])
            pairs.append(((left + start) * len(units) + right + start)[left < right])
        found.append(np.concatenate(pairs))
    return found


def _correlate(kind: str, window: int) -> None:
    streams, slide, random = 5000, window // 8, np.random.default_rng(0)
    values = random.normal(size=(streams, window + 29 * slide))
    if kind == "random walks":
        values = values.cumsum(axis=1)
    else:  # groups of five, whose correlations lie around the bar
        values = values * 0.33 + values[np.arange(streams) // 5 * 5].copy()[::-1]
    names, steps = datasets.addresses(np.arange(streams)), np.arange(values.shape[1])
    table = pa.table(dict(zip(names.to_pylist(), values, strict=True)))
    long = pa.table(
        {
            "name": names.take(np.tile(np.arange(streams), len(steps))),
            "t": pa.array(steps.repeat(streams), pa.timestamp("s", "UTC")),
            "v": values.T.ravel(),
        }
    )
    ends, settings = range(window, len(steps) + 1, slide), {"window": window, "slide": slide}
    ours, by_name, theirs = race(
        lambda: _rows(Correlations(table.column_names, **settings), table),
        lambda: _rows(Correlations(stream="name", value="v", time="t", **settings), long),
        lambda: _all_pairs(values, ends, window),
    )
    check(len(by_name.answer) == len(ours.answer), "both layouts give the same pairs")
    sides = [pa.compute.index_in(ours.answer[side], names).to_numpy() for side in ("left", "right")]
    pairs, true, hit = sides[0] * streams + sides[1], 0, 0
    plain = 0.0
    for end in ends[::6]:
        (timed,) = race(lambda: np.corrcoef(values[:, end - window : end]) >= 0.9, rounds=1)  # noqa: B023
        reaches, plain = np.triu(timed.answer, 1).ravel(), plain + 6 * timed.seconds
        found = pairs[ours.answer["window_end"].to_numpy() == end]
        check(reaches[found].all(), "no pair is false")
        true, hit = true + reaches.sum(), hit + len(found)
    work = f"5,000 {kind}, 30 windows of {window}: {hit / true:.2%} of {true // 5:,} pairs a window"
    report(work, "NumPy, tuned", ours, theirs, 5)
    report("the same", "`corrcoef`, from every sixth window", ours, Timed(plain, None), 5)
    report("the same as (name, time, value) records", "NumPy, tuned", by_name, theirs)


@benchmark
def correlate() -> None:
    """In a process of its own, in which both sides' matrix products have one thread."""
    script = (
        "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'\n"
        "from benchmarks.signals import _correlate\n"
        "for kind in 'random walks', 'noises':\n"
        "    for window in 256, 1024: _correlate(kind, window)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


if __name__ == "__main__":
    datasets.write(metrics, 60_000, Path(sys.argv[1]))
