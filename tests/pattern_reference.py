"""Slow and obviously right counts of patterns, and seeded inputs."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations, pairwise, takewhile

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


def random_forest(seed, nodes=60, labels="abc", deepest=4, is_one_tree=False):
    """(depth, label) pairs."""
    random, pairs, depth = np.random.default_rng(seed), [], -1
    for _ in range(nodes):
        depth = int(np.clip(depth + random.choice([1, 1, 1, 0, 0, -1, -2]), is_one_tree, deepest))
        pairs.append((depth if pairs else (depth := 0), str(random.choice(list(labels)))))
    return pairs


def tree_counts(pairs, max_size, embedded=False, weights=None):
    """By listing, for each node, every pattern that matches with its root there."""
    ends = [
        next(
            (later for later in range(node + 1, len(pairs)) if pairs[later][0] <= depth), len(pairs)
        )
        for node, (depth, _) in enumerate(pairs)
    ]
    rooted, counts = {}, Counter()
    for node in reversed(range(len(pairs))):
        rows = {("", 1): node + 1}  # children so far and size: the earliest end of a match
        for child in range(node + 1, ends[node]):
            if embedded or pairs[child][0] == pairs[node][0] + 1:
                for (before, used), end in list(rows.items()):
                    for pattern, size in rooted[child] if end <= child and used < max_size else ():
                        if used + size <= max_size:
                            key = before + pattern, used + size
                            rows[key] = min(rows.get(key, len(pairs)), ends[child])
        rooted[node] = [(f"({pairs[node][1]}{children})", size) for children, size in rows]
        counts.update({p: 1 if weights is None else weights[node] for p, _ in rooted[node]})
    return counts


def random_events(seed, count=150, labels="aabcd"):
    """(whole second, label) in order of time, with ties, bursts and pauses."""
    random = np.random.default_rng(seed)
    times = random.choice([0, 1, 1, 1, 2, 9], count).cumsum() + 1000
    return list(zip(times.tolist(), random.choice(list(labels), count).tolist(), strict=True))


def episode_counts(events, within, max_size, weight=lambda time: 1):
    """By looking into each window, as the paper defines it; and how many windows there are."""
    counts, total, first = Counter(), 0, 0
    for start in range(events[0][0] - within + 1, events[-1][0] + 1):
        while events[first][0] < start:
            first += 1
        inside = list(takewhile(lambda event, end=start + within: event[0] < end, events[first:]))
        held = {
            tuple(label for _, label in chosen)
            for size in range(1, max_size + 1)
            for chosen in combinations(inside, size)
            if all(left[0] < right[0] for left, right in pairwise(chosen))
        }
        counts.update(dict.fromkeys(held, weight(events[first][0])))
        total += weight(events[first][0])
    return counts, total
