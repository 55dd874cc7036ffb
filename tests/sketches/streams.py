"""Seeded streams, and their true counts."""

from collections import Counter

import numpy as np
import pyarrow as pa


def stream(seed, rows=20_000, skew=1.1, distinct=8000, keys=3):
    """Columns `item`, `key` and `weight`. Odd seeds are sorted, so heavy items may come late."""
    random = np.random.default_rng(seed)
    shares = np.arange(1.0, distinct + 1) ** -skew
    ranks = random.choice(distinct, rows, p=shares / shares.sum())
    if seed % 2:
        ranks = np.concatenate([np.sort(ranks[: rows // 2])[::-1], ranks[rows // 2 :]])
    return pa.table(
        {
            "item": pa.array(ranks).cast(pa.string()),
            "key": random.integers(0, keys, rows),
            "weight": random.integers(0, 9, rows) ** 3,
        }
    )


def true_counts(table, item=("item",), weight=None):
    counts = Counter()
    for row in table.to_pylist():
        counts[tuple(row[name] for name in item)] += row[weight] if weight else 1
    return +counts


def pieces(table, count):
    step = -(-len(table) // count)
    return [table.slice(start, step) for start in range(0, len(table), step)]
