"""The n-grams in a partition of the trie, with how often and in how many documents they occur."""

import numpy as np
import pyarrow as pa

from motherlode.sketches.items import leaders
from motherlode.sketches.text import arrays
from motherlode.sketches.text.intervals import joined
from motherlode.sketches.text.trie import Trie

SCHEMA = pa.schema(
    {"text": pa.large_string(), "length": pa.int64(), "count": pa.int64(), "documents": pa.int64()}
)
ORDER = [("count", "descending"), ("length", "descending"), ("text", "ascending")]


def ngrams(trie: Trie, shortest: int, min_count: int, top: int, budget: int) -> pa.RecordBatch:
    """Those of at least `shortest` units; with `top`, the commonest and any that tie with them."""
    chunks, least = [], min_count
    for nodes in trie.intervals():
        counts = trie.counts(nodes)
        kept = np.flatnonzero((counts >= least) & (nodes.depth >= shortest))
        kept = kept[leaders(counts[kept], top)]
        least = counts[kept].min() if 0 < top <= len(kept) else least
        chunks.append(nodes.where(kept))
    nodes = joined(chunks)
    nodes = nodes.where(leaders(trie.counts(nodes), top))
    per_node = nodes.depth - np.maximum(nodes.parent, shortest - 1)
    owners = np.arange(len(per_node)).repeat(per_node)
    lengths = nodes.depth[owners] - (np.arange(len(owners)) - np.searchsorted(owners, owners))
    counts = trie.counts(nodes)[owners]
    numbers = lengths, counts, counts - nodes.duplicates[owners]
    texts = trie.spell(nodes.first[owners], lengths, budget)
    return pa.record_batch([texts, *map(arrays.integers, numbers)], SCHEMA)
