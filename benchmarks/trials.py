"""Seeded trials of the 95% intervals. Each trial has its own hash seed, and merges two halves."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches import DistinctCount, FrequentItems, Profile

Trial = dict[str, tuple[float, float, float, float]]  # by statistic: truth, estimate, lower, upper


class Case(NamedTuple):
    name: str
    run: Callable[[float, int], Trial]  # from the error and the seed


def measure(case: Case, error: float, count: int) -> dict[str, tuple[float, float]]:
    """By statistic: the coverage, and the median width over the least that would cover 95%."""
    seen = defaultdict(list)
    for seed in range(count):
        for statistic, values in case.run(error, seed).items():
            seen[statistic].append(values)
    measured = {}
    for statistic, rows in seen.items():
        truth, estimate, lower, upper = np.array(rows).T
        slack = 1e-12 * np.abs(truth)  # sums of floats round
        width, least = (
            np.median(upper - lower),
            np.ptp(np.quantile(estimate - truth, [0.025, 0.975])),
        )
        measured[statistic] = (
            np.mean((lower - slack <= truth) & (truth <= upper + slack)),
            width / least if least else np.inf if width else 1,
        )
    return measured


def _beside(truth: dict[str, float], table: pa.Table) -> Trial:
    rows = {
        row["statistic"]: (row["estimate"], row["lower"], row["upper"]) for row in table.to_pylist()
    }
    return {statistic: (value, *rows[statistic]) for statistic, value in truth.items()}


def _zipf_counts(distinct: int, skew: float, rows: int) -> np.ndarray:
    shares = np.arange(1.0, distinct + 1) ** -skew
    return np.ceil(shares / shares.sum() * rows - 1e-6).astype(np.int64)


def _halves(
    blank: Profile | FrequentItems, counts: np.ndarray, seed: int, first: int = 0
) -> Profile:
    values = np.random.default_rng(seed).permutation(
        np.repeat(first + np.arange(len(counts)), counts)
    )
    return blank.empty().update(values[::2].copy()).merge(blank.empty().update(values[1::2].copy()))


def _moments(counts: np.ndarray, error: float, seed: int) -> Trial:
    powers = counts.astype(np.float64)
    truth = {
        "distinct": len(counts),
        "self_join": powers @ powers,
        "f3": (powers**3).sum(),
        "max_count": counts.max(initial=0),
    }
    truth |= {"gini": 1 - truth["self_join"] / powers.sum() ** 2} if len(counts) else {}
    return _beside(
        truth,
        _halves(Profile(statistics=list(truth), error=error, seed=seed), counts, seed).result(),
    )


def _overlap(left: np.ndarray, right: np.ndarray, shift: int, error: float, seed: int) -> Trial:
    """The right side's items are numbered from `shift`."""
    blank, shared = (
        Profile(statistics=["distinct", "self_join"], error=error, seed=seed),
        min(max(len(left) - shift, 0), len(right)),
    )
    union = len(left) + len(right) - shared
    truth = {
        "join_size": left[shift : shift + shared] @ right[:shared],
        "union": union,
        "intersection": shared,
        "jaccard": shared / union,
    }
    return _beside(truth, _halves(blank, left, seed).overlap(_halves(blank, right, seed, shift)))


def _counting_sample(counts: np.ndarray, error: float, seed: int) -> Trial:
    summary = _halves(
        FrequentItems(top=20, error=error / 10, method="sample", seed=seed), counts, seed
    )
    rows = {
        row["item"]: (row["estimate"], row["lower"], row["upper"])
        for row in summary.result().to_pylist()
    }
    return {"sampled count": (counts[2], *rows.get(2, (0, 0, summary.floor)))}


def _simulated_distinct(distinct: int, error: float, seed: int) -> Trial:
    """Bitmaps as so many items would leave them, without hashing any."""
    summary, random = (
        DistinctCount(error).update(np.arange(round(1 / error**2))),
        np.random.default_rng(seed),
    )
    moments = summary.only_item()
    assert moments.slots[0] == 0
    bits = moments.sketches["bitmaps"].bits[0]
    chances = 0.5 ** np.minimum(np.arange(1, 33), 31) / len(bits)
    bits[:] = (random.random((len(bits), 32)) < -np.expm1(-distinct * chances)) @ (
        1 << np.arange(32)
    )
    return {"distinct": (distinct, *(bound[0] for bound in moments.distinct()))}


def cases(size: int) -> list[Case]:
    """`size` distinct items are enough to need sketches."""
    ones, zipf = partial(np.ones, dtype=np.int64), partial(_zipf_counts, size, rows=3 * size)
    return [
        *(
            Case(f"{n:,} distinct, flat", partial(_moments, ones(n)))
            for n in (0, 100, size // 20, size)
        ),
        *(
            Case(f"{size:,} distinct, Zipf {skew}", partial(_moments, zipf(skew)))
            for skew in (0.5, 1, 2)
        ),
        Case("flat, and 3 items too light for KPS", partial(_moments, np.r_[ones(size), [12] * 3])),
        *(Case(f"10^{n} distinct, simulated", partial(_simulated_distinct, 10**n)) for n in (7, 9)),
        Case("half shared, flat", partial(_overlap, ones(size), ones(size), size // 2)),
        Case("nearly all shared, Zipf 1", partial(_overlap, zipf(1), zipf(0.8), 3)),
        Case("none shared, flat", partial(_overlap, ones(size), ones(size), size)),
        Case("a small side inside a large one", partial(_overlap, zipf(0.5), ones(size // 200), 0)),
        Case(
            "a small side outside a large one",
            partial(_overlap, zipf(0.5), ones(size // 200), size),
        ),
        Case("counting sample, Zipf 1", partial(_counting_sample, zipf(1))),
    ]


QUICK = cases(8000)
