"""Result columns from NumPy arrays. `pa.array` would import pandas, which doubles the start-up."""

import numpy as np
import pyarrow as pa

from motherlode.sketches.kernel import Array


def integers(numbers: Array) -> pa.Array:
    data = pa.py_buffer(np.ascontiguousarray(numbers, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, data])


def floats(numbers: Array) -> pa.Array:
    return integers(numbers.astype(np.float64).view(np.int64)).view(pa.float64())


def booleans(truths: Array) -> pa.Array:
    bits = pa.py_buffer(np.packbits(truths, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(truths), [None, bits])


def known_floats(numbers: Array) -> pa.Array:
    """With a null for each NaN."""
    parts = [booleans(~np.isnan(numbers)).buffers()[1], floats(numbers).buffers()[1]]
    return pa.Array.from_buffers(pa.float64(), len(numbers), parts)


def strings(offsets: Array, data: Array | bytes) -> pa.Array:
    parts = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, parts)


def lists(offsets: Array, members: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(integers(offsets).cast(pa.int32()), members)
