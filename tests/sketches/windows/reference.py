"""Timed streams, and their windows by brute force."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa

from tests.sketches.streams import stream

START = 1_713_484_800  # 2024-04-19, in seconds


def timed_stream(seed, rows=20_000, seconds=600, order="sorted", **more):
    """With a column `at`, of whole seconds."""
    random = np.random.default_rng(seed)
    at = random.integers(START, START + seconds, rows)
    if order != "shuffled":
        at = np.sort(at) + (random.integers(-2, 3, rows) if order == "jittered" else 0)
    return stream(seed, rows, **more).append_column("at", pa.array(at))


def true_windows(table, size, slide=None, by=(), clock=None):
    """Each (window's start, *key) with the counts of its items."""
    slide, windows = slide or size, defaultdict(Counter)
    for at, row in zip(clock or table["at"].to_pylist(), table.to_pylist(), strict=True):
        for start in range(at // slide * slide, at - size, -slide):
            windows[start, *(row[name] for name in by)][row["item"]] += 1
    return dict(windows)


def start_of(row):
    start = row["window_start"]
    return start if isinstance(start, int) else int(start.timestamp())


def check_frequent(rows, windows, support, by=()):
    """No frequent item is missed, every bound holds, and none is wider than promised."""
    found = {(start_of(row), *(row[name] for name in by), row["item"]): row for row in rows}
    assert len(found) == len(rows)
    for (*window, item), row in found.items():
        counts = windows[tuple(window)]
        assert row["lower"] <= counts[item] <= row["upper"]
        assert row["upper"] - row["lower"] <= support / 10 * counts.total()
    for window, counts in windows.items():
        least = support * counts.total()
        assert all((*window, item) in found for item, count in counts.items() if count >= least)
