"""Slow and obviously right counts of patterns, and seeded inputs."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np


def random_baskets(seed, count=400, items=30, drifts=True):
    """Common and rare items with repeats; from halfway on, other items are the common ones."""
    random = np.random.default_rng(seed)
    shares = np.arange(1.0, items + 1) ** -random.uniform(0.6, 1.6)
    baskets = []
    for number in range(count):
        drawn = random.choice(items, random.integers(0, 7), p=shares / shares.sum())
        drawn = np.append(drawn, [20, 21, 22] * (random.random() < 0.05)).astype(int)
        baskets.append(((drawn + 7 * (drifts and number > count // 2)) % items).tolist())
    return baskets


def itemset_counts(baskets, weights=None):
    counts = Counter()
    for basket, weight in zip(
        baskets, [1] * len(baskets) if weights is None else weights, strict=True
    ):
        distinct = sorted(set(basket))
        for size in range(1, len(distinct) + 1):
            counts.update(dict.fromkeys(combinations(distinct, size), weight))
    return counts


def frequent(counts, support, total):
    least = (
        max(1, math.ceil(Fraction(str(support)) * total))
        if isinstance(total, int)
        else support * total
    )
    return {pattern: count for pattern, count in counts.items() if count >= least}


def bounds(rows):
    """By pattern, of a result's table or rows."""
    rows = rows if isinstance(rows, list) else rows.to_pylist()
    name = next((n for n in ("items", "events", "pattern") if rows and n in rows[0]), None)
    found = {
        row[name] if name == "pattern" else tuple(row[name]): (row["lower"], row["upper"])
        for row in rows
    }
    assert len(found) == len(rows)
    assert all(row["lower"] <= row["estimate"] <= row["upper"] for row in rows)
    return found


def exact_counts(rows):
    found = bounds(rows)
    assert all(lower == upper for lower, upper in found.values())
    return {pattern: lower for pattern, (lower, _) in found.items()}


def check_promise(rows, counts, support, total, error=None):
    """No frequent pattern is missed, and each true count is within bounds no wider than the error."""
    found, slack = bounds(rows), 1e-9 * total
    assert frequent(counts, support, total).keys() <= found.keys()
    for pattern, (lower, upper) in found.items():
        assert lower - slack <= counts[pattern] <= upper + slack, pattern
        assert upper - lower <= (error or support) * total
    return found
