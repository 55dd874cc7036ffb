"""Whatever a shard sends through a regroup, as a batch of one compressed cell."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.transforms import wire

Parcel = tuple[int, pa.RecordBatch]
_SIZE_BYTES = 8


def parcel(partition: int, content: Any) -> Parcel:
    data = wire.dumps(content)
    packed = len(data).to_bytes(_SIZE_BYTES) + pa.compress(data, "lz4_raw")
    parts = [None, pa.py_buffer(np.array([0, len(packed)])), pa.py_buffer(packed)]
    return partition, pa.record_batch(
        [pa.Array.from_buffers(pa.large_binary(), 1, parts)], ["parcel"]
    )


def opened(batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    for batch in batches:
        for cell in batch.column(0):
            packed = cell.as_buffer()
            size = int.from_bytes(packed[:_SIZE_BYTES].to_pybytes())
            yield wire.loads(memoryview(pa.decompress(packed[_SIZE_BYTES:], size, "lz4_raw")))
