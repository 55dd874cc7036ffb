"""Templates: the maximal repeats behind a spike that occur equally often in the same documents."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers
from motherlode.sketches.kernel import Array
from motherlode.sketches.text import arrays, units
from motherlode.sketches.text.spectrum import FLOORS
from motherlode.sketches.text.suffixes import SuffixIndex

SCHEMA = pa.schema(
    {
        "template": pa.int64(),
        "frequency": pa.int64(),
        "documents": pa.int64(),
        "parts": pa.list_(pa.large_string()),
        "length": pa.int64(),
        "spike": pa.float64(),
        "id": pa.large_string(),
    }
)
_LEAST_FLOORS = 5  # a lone phrase of under 45 characters is common language, not a template
_PROBES = 16


class Spikes(NamedTuple):
    frequencies: Array  # ascending
    expected: Array  # V at each, judged by its neighbours


def spikes(spectrum: pa.RecordBatch, min_spike: float) -> Spikes:
    frequencies, substrings = (
        buffers.values(spectrum[name], np.int64) for name in spectrum.schema.names[:2]
    )
    heights = buffers.values(spectrum["spike"], np.float64)
    high = np.flatnonzero(heights >= min_spike)
    high = high[np.argsort(frequencies[high])]
    return Spikes(frequencies[high], substrings[high] / heights[high])


def assemble(repeats: pa.RecordBatch, known: Spikes, min_spike: float, unit: str) -> pa.RecordBatch:
    """Unnumbered templates, given all the repeats that have their signatures.

    Each must make a spike by itself, so what only happens to be as frequent is left out. So is
    a single part that recurs within documents, which is only a repeat.
    """
    first = repeats["places"].values.take(repeats["places"].offsets[:-1])
    signatures, counts, documents, lengths, offsets = (
        buffers.values(column, np.int64)
        for column in (
            *(repeats[name] for name in ("signature", "count", "documents", "length")),
            first.field("offset"),
        )
    )
    order = np.lexsort((lengths, offsets, signatures))
    bounds = units.key_bounds(signatures[order])
    heads, lengths = order[bounds[:-1]], lengths[order]
    substrings = np.add.reduceat(lengths * (lengths + 1) // 2, bounds[:-1])
    expected = known.expected[np.searchsorted(known.frequencies, counts[heads])]
    heights = (1 + substrings / expected).round(3)
    columns = [
        *map(arrays.integers, (np.zeros(len(heads)), counts[heads], documents[heads])),
        arrays.lists(bounds, repeats["text"].take(arrays.integers(order))),
        arrays.integers(np.add.reduceat(lengths, bounds[:-1])),
        arrays.floats(heights),
        first.field("id").take(arrays.integers(heads)),
    ]
    is_long = substrings >= _LEAST_FLOORS * FLOORS[unit]
    is_frame = (documents[heads] > 1) & ((np.diff(bounds) > 1) | (counts == documents)[heads])
    kept = np.flatnonzero((heights >= min_spike) & is_long & is_frame)
    return pa.record_batch(columns, SCHEMA).take(arrays.integers(kept))


def numbered(found: pa.Table) -> pa.Table:
    """Numbered from 1, starting with the longest template in the most documents."""
    keys = {
        "covered": pc.multiply(found["documents"], found["length"]),
        "frequency": found["frequency"],
        "first": pc.list_element(found["parts"], arrays.integers(np.zeros(1))[0]),
    }
    ranking = [("covered", "descending"), ("frequency", "descending"), ("first", "ascending")]
    found = found.take(pc.sort_indices(pa.table(keys), ranking))
    found = found.take(arrays.integers(np.flatnonzero(~_echoes(found))))
    return found.set_column(0, "template", arrays.integers(np.arange(1, len(found) + 1)))


def _echoes(found: pa.Table) -> Array:
    """Which templates are mostly made of pieces of an earlier one, in much the same documents.

    Text that occurs twice within a frame makes a spike at twice the frame's frequency.
    """
    parts, documents = found["parts"].to_pylist(), found["documents"].to_pylist()
    index = SuffixIndex(pc.list_flatten(found["parts"]))
    firsts = index.corpus.starts[units.offsets_of(np.array([*map(len, parts)], np.int64))]
    reach, is_echo = 2 * np.array(documents), np.zeros(len(found), np.bool_)
    for template, own in enumerate(parts):
        probes, known = sorted(filter(None, own), key=len)[-_PROBES:], 0
        for probe in probes:
            holders = np.searchsorted(firsts, index.occurrences(probe), "right") - 1
            known += len(probe) * (reach[holders[holders < template]] >= documents[template]).any()
        is_echo[template] = 2 * known > sum(map(len, probes))
    return is_echo
