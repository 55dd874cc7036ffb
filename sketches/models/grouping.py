"""BIRCH's global step: Ward's hierarchy over the entries, polished by k-means."""

import math
from typing import NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.kernel import Array, inline, kernel
from motherlode.sketches.models.cf_tree import Entries

_MOST_ROUNDS = 30
_MOST_GUESSED = 200  # clusters, where no one says how many
_STRAY = 0.02  # of the mean size of a cluster
_LIKE_SCALES = 2.0


class Grouping(NamedTuple):
    clusters: Entries  # the heaviest first
    scales: Array  # [column]: what a difference is multiplied by

    def nearest(self, records: Array) -> Array:
        """Each record's cluster, or -1 if it has no value at all."""
        return _two_nearest(self.clusters.means, records, self.scales)[0]


def grouped(entries: Entries, clusters: int | None, is_scaled: bool) -> Grouping:
    """Columns in different units need scaling, and columns in one unit are harmed by it. So their
    own units are tried, and their spreads with and without far values, as far as those differ. The
    likeliest clustering wins."""
    (weight,), _, (squares,) = entries.whole()
    varies = squares > 0
    metrics, trimmed = [varies.astype(float)], varies * entries.scales()
    plain = varies / np.sqrt(np.maximum(squares / weight, 1e-60))
    for scales in (plain, trimmed) if is_scaled and varies.any() else ():
        ratios = [scales[varies] / known[varies] for known in metrics]
        if all(each.max() > _LIKE_SCALES * each.min() for each in ratios):
            metrics.append(scales)
    tried = [_grouped(entries, clusters, metric) for metric in metrics]
    floor = 0.1 / max(len(each.clusters.weights) for each in tried) ** 2
    return min(tried, key=lambda each: _cost(each.clusters, trimmed, floor))


def _cost(clusters: Entries, scales: Array, floor: float) -> float:
    """Nats to describe a point: its cluster, and its offset there. No column's unit matters, and
    the floor keeps a column that is nearly constant from outweighing the others."""
    total = clusters.weights.sum()
    shares, left = clusters.weights / total, clusters.squares.sum(axis=0) / total * scales**2
    return float(np.log(left.clip(floor, 1)).sum() / 2 - (shares * np.log(shares)).sum())


def _grouped(entries: Entries, clusters: int | None, scales: Array) -> Grouping:
    entries = _completed(entries, scales)
    merges = _hierarchy(entries, scales)
    count = min(clusters or _best_count(entries, merges, scales), len(merges) + 1)
    groups = _cut(merges, count)
    for _ in range(_MOST_ROUNDS):
        found = entries.pooled(groups, count)
        before, groups = groups, _two_nearest(found.means, entries.means, scales)[0]
        if np.array_equal(before, groups) or not np.bincount(groups + 1, None, count + 1)[1:].all():
            break
    return Grouping(found.take(np.argsort(-found.weights, kind="stable")), scales)


def _completed(entries: Entries, scales: Array) -> Entries:
    """An entry that lacks a value takes that of the nearest complete one, or the column's mean."""
    lacks = np.isnan(entries.means)
    if not lacks.any():
        return entries
    usual = entries.whole().means
    is_partial = (lacks & ~np.isnan(usual)).any(axis=1)
    donors = entries.means[~is_partial] if not is_partial.all() else usual
    nearest = _two_nearest(donors, entries.means, scales)[0]
    return entries._replace(means=np.where(lacks, donors[nearest], entries.means))


def _hierarchy(entries: Entries, scales: Array) -> Array:
    """Pairs of entries whose clusters join, the cheapest first. Equal entries never stay apart."""
    count = len(entries.weights)
    places = np.nan_to_num((entries.means - entries.means[0]) * scales).T.copy()
    merges, costs = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    work = _Chain(np.arange(count), np.empty(count + 1, np.int64), np.empty(count))
    _ward(places, entries.weights / entries.weights.max(), work, merges, costs)
    return merges[np.argsort(costs, kind="stable")]


def _cut(merges: Array, count: int) -> Array:
    """Each entry's cluster, when `count` are left."""
    groups = np.arange(len(merges) + 1)
    _join(merges[: len(groups) - count], groups)
    return (np.cumsum(groups == np.arange(len(groups))) - 1)[groups]


def _best_count(entries: Entries, merges: Array, scales: Array) -> int:
    """The cut with the best silhouette, measured to the centres (Hruschka et al. 2004)."""
    weights = entries.weights
    own = entries.squares @ scales**2 / weights
    most = min(math.isqrt(int(weights.sum())), _MOST_GUESSED, len(weights))

    def silhouette(count: int) -> float:
        """Stray points are no cluster here, or parting them from all the rest would look best."""
        groups = _cut(merges, count)
        found = entries.pooled(groups, count)
        is_large = found.weights >= _STRAY * weights.sum() / count
        if is_large.sum() < 2:
            return -1.0
        near, next_ = _two_nearest(found.means[is_large], entries.means, scales, wants_gaps=True)[
            1
        ].T
        return float(
            (weights * is_large[groups])
            @ (1 - np.sqrt((near + own + 1e-300) / (next_ + own + 1e-300)))
        )

    return max(range(2, most + 1), key=silhouette, default=1)


def _two_nearest(
    centres: Array, records: Array, scales: Array, wants_gaps: bool = False
) -> tuple[Array, Array]:
    nearest, gaps = np.empty(len(records), np.int64), np.empty((len(records) * wants_gaps, 2))
    by_column = np.nan_to_num(centres.T).copy()
    _assign(by_column, buffers.frozen(records), scales, np.empty(len(centres)), nearest, gaps)
    return nearest, gaps


@kernel
def _assign(
    centres: Array, records: Array, scales: Array, distances: Array, nearest: Array, gaps: Array
) -> None:
    for row in range(len(records)):
        has_value = False
        for centre in range(len(distances)):
            distances[centre] = 0.0
        for column in range(len(scales)):
            value, scale = records[row, column], scales[column]
            if value == value:
                has_value = True
                for centre in range(len(distances)):
                    distances[centre] += ((centres[column, centre] - value) * scale) ** 2
        best = _least(distances, len(distances))
        nearest[row] = best if has_value else -1
        if len(gaps):
            gaps[row, 0], distances[best] = distances[best], np.inf
            gaps[row, 1] = distances[_least(distances, len(distances))]


@inline
def _least(values: Array, count: int) -> int:
    """The place of the first smallest. Floats from 0 up are ordered as their bits are, and the
    compiler vectorises a minimum of integers."""
    bits = values.view(np.int64)
    least = bits[0]
    for at in range(count):
        least = min(least, bits[at])
    place = count
    for at in range(count):
        place = min(place, at if bits[at] == least else count)
    return place


class _Chain(NamedTuple):
    names: Array  # [place]: an entry of the cluster that is there
    chain: Array  # places, each the nearest to the one before
    costs: Array


@kernel
def _ward(places: Array, weights: Array, work: _Chain, merges: Array, costs: Array) -> None:
    """The nearest-neighbour chain (Murtagh 1983). The last cluster fills the gap that a merge leaves."""
    left, length = len(weights), 0
    while left > 1:
        if not length:
            work.chain[0], length = 0, 1
        top = work.chain[length - 1]
        _write_costs(places, weights, top, left, work.costs)
        other = _least(work.costs, left)
        before = work.chain[max(length - 2, 0)]
        if length == 1 or (work.costs[other] < work.costs[before] and length < left):
            work.chain[length], length = other, length + 1
            continue
        done = len(weights) - left
        merges[done, 0], merges[done, 1] = work.names[top], work.names[before]
        costs[done], left, length = work.costs[before], left - 1, length - 2
        weights[before] += weights[top]
        for column in range(len(places)):
            gap = places[column, top] - places[column, before]
            places[column, before] += gap * weights[top] / weights[before]
            places[column, top] = places[column, left]
        weights[top], work.names[top] = weights[left], work.names[left]
        for link in range(length):
            if work.chain[link] == top or work.chain[link] == before:  # only by rounding
                length = 0
            elif work.chain[link] == left:
                work.chain[link] = top


@inline
def _write_costs(places: Array, weights: Array, one: int, count: int, costs: Array) -> None:
    """What joining a cluster with each other would add to the squared deviation."""
    for other in range(count):
        costs[other] = 0.0
    for column in range(len(places)):
        own = places[column, one]
        for other in range(count):
            costs[other] += (places[column, other] - own) ** 2
    weight = weights[one]
    for other in range(count):
        costs[other] *= weight * weights[other] / (weight + weights[other])
    costs[one] = np.inf


@kernel
def _join(merges: Array, groups: Array) -> None:
    """Write for each entry the first one of its cluster."""
    for merge in range(len(merges)):
        one, other = _first(groups, merges[merge, 0]), _first(groups, merges[merge, 1])
        groups[max(one, other)] = min(one, other)
    for entry in range(len(groups)):
        groups[entry] = groups[groups[entry]]


@inline
def _first(groups: Array, entry: int) -> int:
    while groups[entry] != entry:
        groups[entry] = groups[groups[entry]]
        entry = groups[entry]
    return entry
