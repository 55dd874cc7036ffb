"""How two streams of one kind of item overlap."""

from collections.abc import Callable

import numpy as np

from motherlode.sketches.kernel import Array
from motherlode.sketches.moments import ams
from motherlode.sketches.moments.flajolet_martin import covariance, most_likely
from motherlode.sketches.moments.interval import Z_95, Interval
from motherlode.sketches.moments.moments import BITMAPS, SIGNS, Moments


def join_size(left: Moments, right: Moments) -> Interval:
    """The sum over items of their two counts' product."""
    if left.slots[0] < 0 and right.slots[0] < 0:
        (ours, _, our_counts), (theirs, _, their_counts) = left.small.rows(), right.small.rows()
        _, here, there = np.intersect1d(ours, theirs, return_indices=True)
        return Interval.exact(
            np.asarray(our_counts, np.float64)[here] @ np.asarray(their_counts)[there]
        )
    return ams.join_size(
        *(side.sketched().sketches[SIGNS].counters[0] for side in (left, right))
    ).whole()


def compare_sets(left: Moments, right: Moments) -> dict[str, Interval]:
    """The union, intersection and Jaccard index of the distinct items."""
    both = left.sketched() if max(left.slots[0], right.slots[0]) >= 0 else None
    sizes = [Interval(*(bound[0] for bound in side.distinct())) for side in (left, right)]
    if both is None or not min(size.upper for size in sizes):
        shared = len(np.intersect1d(left.small.words, right.small.words))
        union = Interval(*(a + b - shared for a, b in zip(*sizes, strict=True)))
        jaccard = shared / union.estimate if union.estimate else np.nan
        return {
            "union": union,
            "intersection": Interval.exact(shared),
            "jaccard": Interval.exact(jaccard),
        }
    bits = np.concatenate([side.sketches[BITMAPS].bits for side in (both, right.sketched())])
    both.absorb(right, np.zeros(1, np.int32))
    union = Interval(*(bound[0] for bound in both.distinct()))
    intersection, jaccard = _from_bitmaps(bits)
    intersection = intersection.whole().within(0, min(size.upper for size in sizes))
    return {"union": union, "intersection": intersection, "jaccard": jaccard.within(0, 1)}


def _from_bitmaps(bits: Array) -> tuple[Interval, Interval]:
    """By inclusion and exclusion. The three estimates share bits, so their errors largely cancel.

    The interval holds every size of the intersection under which the estimate would be no
    surprise. The variance at the estimate alone can be zero, as when a small set adds no bit.
    """
    left, right, union = most_likely(np.vstack([bits, bits[0] | bits[1]]))
    most = min(left, right)
    shared = min(max(left + right - union, 0), most)

    def deviation(supposed: float, slopes: list[float]) -> float:
        """Of a statistic with these slopes in the three estimates."""
        total = left + right - supposed
        counts, unions = np.array([left, right, total]), np.full((3, 3), total)
        unions[0, 0], unions[1, 1] = left, right
        rows, columns = np.meshgrid(counts, counts, indexing="ij")
        return (
            max(slopes @ covariance(rows, columns, unions, bits.shape[1]) @ np.array(slopes), 0)
            ** 0.5
        )

    def index(supposed: float) -> float:
        return supposed / (left + right - supposed)

    def fits_count(supposed: float) -> bool:
        return abs(supposed - shared) <= Z_95 * deviation(supposed, [1, 1, -1])

    def fits_index(supposed: float) -> bool:
        spread = deviation(supposed, [1, 1, -1 - index(supposed)]) / (left + right - supposed)
        return abs(index(supposed) - index(shared)) <= Z_95 * spread

    # The smaller set may be larger than its estimate, and the intersection with it.
    beyond = Z_95 * deviation(most, [1, 0, 0] if left < right else [0, 1, 0])
    upper = _edge(fits_count, shared, most)
    upper = (
        max(upper, min(shared + Z_95 * deviation(most, [1, 1, -1]), most + beyond))
        if fits_count(most)
        else upper
    )
    top = index(_edge(fits_index, shared, most))
    if fits_index(most):
        top = max(
            top, index(shared) + Z_95 * deviation(most, [1, 1, -1 - index(most)]) / max(left, right)
        )
    return (
        Interval(shared, _edge(fits_count, shared, 0), upper),
        Interval(index(shared), index(_edge(fits_index, shared, 0)), top),
    )


def _edge(fits: Callable[[float], bool], inside: float, outside: float) -> float:
    """The furthest value towards `outside` that fits."""
    for _ in range(0 if fits(outside) else 24):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if fits(middle) else (inside, middle)
    return outside
