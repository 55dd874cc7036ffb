"""The suffix index: every suffix of a corpus in order, with what it shares with the one before.

pydivsufsort sorts. The common prefixes come from the permuted LCP array (Kärkkäinen, Manzini and
Puglisi 2009), computed here because they must stop at a document's end and count whole units.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pydivsufsort import divsufsort, sa_search

from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array, kernel, prefetch
from motherlode.sketches.text.corpus import Corpus, Reading
from motherlode.sketches.text.intervals import Intervals, walk
from motherlode.sketches.text.units import (
    END,
    Text,
    is_start,
    matching_bytes,
    units_in,
    whole_units,
)

_AHEAD = 24  # how far ahead random reads are asked for


class SuffixIndex:
    """Counts and locates any substring of some documents, in time logarithmic in their size.

    Overlapping occurrences count, and none crosses the end of a document. It holds six bytes
    for each byte of text.

    >>> index = SuffixIndex(["abracadabra", "cadabra"])
    >>> index.count("abra")
    3
    >>> index.locate("cad").to_pylist()
    [{'row': 0, 'offset': 4}, {'row': 1, 'offset': 0}]
    """

    def __init__(self, documents: Any, unit: str = "char", both_strands: bool = False) -> None:
        self.corpus = Corpus(documents, Reading(unit, both_strands))
        self.suffixes = sort_suffixes(self.corpus.text, self.corpus.size)

    def count(self, substring: str) -> int:
        return len(self.occurrences(substring))

    def locate(self, substring: str) -> pa.Table:
        """The `row` and character `offset` of each occurrence; for DNA, also its `strand`."""
        rows, offsets = self.corpus.places(np.sort(self.occurrences(substring)))
        if not self.corpus.reading.both_strands:
            return pa.table({"row": rows, "offset": offsets})
        starts = np.where(offsets < 0, -offsets - len(substring), offsets)
        return pa.table({"row": rows, "offset": starts, "strand": np.where(offsets < 0, "-", "+")})

    def intervals(self) -> Iterator[Intervals]:
        """Each range of `suffixes` that shares a prefix which no other suffix has."""
        return walk(common_prefixes(self.corpus.text, self.corpus.size, self.suffixes, True))

    def occurrences(self, substring: str) -> Array:
        """Positions in the text of `corpus`, in the order of their suffixes."""
        wanted = Corpus([substring], Reading(self.corpus.reading.unit))
        if wanted.size == 2:
            raise InputError("the substring to look for is empty")
        if not len(self.suffixes):
            return self.suffixes
        pattern = wanted.text.data[1 : wanted.size - 1].tobytes()
        count, first = sa_search(self.corpus.text.data, self.suffixes, pattern)
        return self.suffixes[first or 0 :][:count]


def sort_suffixes(text: Text, size: int) -> Array:
    """The starts of all units, in the order of the text from there on. END sorts last."""
    data = text.data[:size]
    suffixes = divsufsort(data)[: size - np.count_nonzero(data == END)]
    if text.separator or np.count_nonzero(data < 0x80) < len(suffixes):
        starts = np.zeros(size // 8 + 1, np.uint8)
        suffixes = suffixes[: _keep_unit_starts(text, size, starts, suffixes)]
    return suffixes


def common_prefixes(text: Text, size: int, suffixes: Array, in_units: bool = False) -> Array:
    """The whole units that each suffix shares with the one before it, in bytes or in units."""
    by_position = np.full(size + _AHEAD, -1, np.int32)
    _link_neighbours(suffixes, by_position)
    _match_neighbours(text, size, in_units, by_position)
    return take(by_position, suffixes)


def take(values: Array, positions: Array) -> Array:
    """values[positions], without the 64-bit copy of the positions that NumPy would make."""
    taken = np.empty_like(positions)
    _take_ahead(values, positions, taken)
    return taken


@kernel
def _keep_unit_starts(text: Text, size: int, starts: Array, suffixes: Array) -> int:
    for at in range(1, size):  # a bit for each byte, to stay in the cache
        starts[at >> 3] |= is_start(text, at) << (at & 7)
    kept = 0
    for at in suffixes:
        suffixes[kept] = at
        kept += starts[at >> 3] >> (at & 7) & 1
    return kept


@kernel
def _link_neighbours(suffixes: Array, neighbours: Array) -> None:
    before = 0  # the END that opens the text, which matches nothing
    for rank in range(len(suffixes)):
        prefetch(neighbours, suffixes[min(rank + _AHEAD, len(suffixes) - 1)])
        neighbours[suffixes[rank]] = before
        before = suffixes[rank]


@kernel
def _match_neighbours(text: Text, size: int, in_units: bool, neighbours: Array) -> None:
    """In text order a match ends no earlier than the last one did, so the work is linear."""
    reached = depth = 0
    for at in range(size):
        prefetch(text.data, neighbours[at + _AHEAD])
        if neighbours[at] < 0:
            continue
        known, depth = max(reached - at, 0), max(depth - 1, 0)
        matched = matching_bytes(text.data, at, neighbours[at], known, size)
        if matched > known:
            matched = whole_units(text, at, known, matched)
            if in_units:
                depth += units_in(text, at + known, at + matched)
        reached = at + matched
        neighbours[at] = depth if in_units else matched


@kernel
def _take_ahead(values: Array, positions: Array, taken: Array) -> None:
    for i in range(len(positions)):
        prefetch(values, positions[min(i + _AHEAD, len(positions) - 1)])
        taken[i] = values[positions[i]]
