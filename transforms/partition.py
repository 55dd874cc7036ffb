"""Dealing the rows of a batch into numbered partitions, for a regroup."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from motherlode.sketches import hashing, items


def partition_rows(
    batch: pa.RecordBatch, columns: Sequence[str], partitions: int, seed: int = 0
) -> Iterator[tuple[int, pa.RecordBatch]]:
    """(partition, rows) pairs in which equal values of the columns share a partition."""
    checks = hashing.fingerprints(items.select(batch, columns).columns, seed)[:, 1]
    homes = (checks % np.uint64(partitions)).astype(np.uint16 if partitions <= 2**16 else np.int64)
    dealt, sizes = batch.take(np.argsort(homes, kind="stable")), np.bincount(homes)
    for partition, (end, size) in enumerate(zip(sizes.cumsum(), sizes, strict=True)):
        if size:
            yield partition, dealt.slice(end - size, size)
