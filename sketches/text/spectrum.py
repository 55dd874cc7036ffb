"""Substring amplification (Ikeda, Yamada and Hirokawa 2005): V(f), and the spikes in it.

V(f) is the number of distinct substrings that occur exactly f times. A passage of length l that is
copied f times adds about l²/2 of them.

Long substrings are counted from openings alone. Weigh each string s of at least L units by
|s| − L + 1, and take away each string bs (s after a unit b) weighed by |s| − L + 1 too. Every
string is then left with weight one, and an s that always follows the same b cancels out unseen.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array, kernel
from motherlode.sketches.text import arrays
from motherlode.sketches.text.intervals import Intervals

SCHEMA = pa.schema(
    dict.fromkeys(["frequency", "substrings", "occurrences"], pa.int64()) | {"spike": pa.float64()}
)
NEIGHBOURS = 5  # on each side of a frequency
# What a passage of about 20 characters adds. Where V is sparse, less than that is no spike.
FLOORS = {"char": 200, "word": 10, "line": 1}
_DENSE = 1 << 12


class Tally(NamedTuple):
    """Part of V(f) for f ≥ 2, and part of the number of all occurrences, which gives V(1)."""

    frequencies: Array = np.zeros(0, np.int64)
    substrings: Array = np.zeros(0, np.int64)
    occurrences: int = 0


def tally(chunks: Iterable[tuple[Intervals, Array]], shortest: int, weight: int = 0) -> Tally:
    """Count the strings on the edges above nodes, which come with their counts.

    With a `weight` of 1 or -1, each string counts so many times its length less `shortest` - 1.
    """
    dense, parts = np.zeros(_DENSE, np.int64), []
    for nodes, counts in chunks:
        rare = np.empty((2, len(counts)), np.int64)
        found = _add(nodes, counts.astype(np.int64, copy=False), shortest, weight, dense, rare)
        parts.append(Tally(*rare[:, :found].copy()))
    return total([Tally(np.arange(_DENSE), dense), *parts])


def total(parts: Iterable[Tally]) -> Tally:
    frequencies, substrings, occurrences = zip(Tally(), *parts, strict=True)
    distinct, which = np.unique(np.concatenate(frequencies), return_inverse=True)
    sums = np.zeros(len(distinct), np.int64)
    np.add.at(sums, which, np.concatenate(substrings))
    return Tally(distinct[sums != 0], sums[sums != 0], sum(occurrences))


def table(whole: Tally, unit: str) -> pa.RecordBatch:
    """The spectrum, with the highest spike first."""
    if whole.occurrences >= 2**63:
        raise InputError("there are more than 2⁶³ substrings; cut the documents into shorter ones")
    once = whole.occurrences - int((whole.frequencies * whole.substrings).sum())
    frequencies, substrings, _ = total([whole, Tally(np.array([1]), np.array([once]))])
    expected = _medians(frequencies, substrings) + FLOORS[unit]
    spikes = np.where(frequencies > 1, substrings / expected, 0).round(3)
    order = np.lexsort((frequencies, -spikes))
    counts = frequencies[order], substrings[order], (frequencies * substrings)[order]
    return pa.record_batch([*map(arrays.integers, counts), arrays.floats(spikes[order])], SCHEMA)


def _medians(frequencies: Array, substrings: Array) -> Array:
    """The median of V around each frequency.

    The window has as many frequencies below as above, so the steep start of the curve is no spike.
    """
    expected = np.zeros(len(frequencies))
    radii = np.minimum(frequencies - 1, NEIGHBOURS)
    for radius in range(1, NEIGHBOURS + 1):
        around = frequencies[radii == radius, None] + np.r_[-radius:0, 1 : radius + 1]
        at = np.minimum(np.searchsorted(frequencies, around), len(frequencies) - 1)
        known = np.sort(np.where(frequencies[at] == around, substrings[at], 0), axis=1)
        expected[radii == radius] = known[:, radius - 1 : radius + 1].mean(axis=1)
    return expected


@kernel
def _add(
    nodes: Intervals, counts: Array, shortest: int, weight: int, dense: Array, rare: Array
) -> int:
    found = 0
    for node in range(len(counts)):
        high, low = (
            max(nodes.depth[node] - shortest + 1, 0),
            max(nodes.parent[node] - shortest + 1, 0),
        )
        strings = weight * ((high * (high + 1) - low * (low + 1)) >> 1) if weight else high - low
        if counts[node] < len(dense):
            dense[counts[node]] += strings
        else:
            rare[0, found], rare[1, found] = counts[node], strings
            found += 1
    return found
