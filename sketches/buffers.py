"""Arrow buffers as NumPy arrays and back, with no copy.

Views are always read-only: Numba would compile a kernel again for a writable array.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.sketches.kernel import Array


def frozen(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def view(buffer: Any, dtype: Any = np.uint8, start: int = 0, count: int = -1) -> Array:
    """`count` values of a buffer from the `start`th on. Arrow leaves out an empty buffer."""
    if buffer is None or count == 0:
        return frozen(np.zeros(max(count, 0), dtype))
    return frozen(np.frombuffer(buffer, dtype, count, start * np.dtype(dtype).itemsize))


def values(column: pa.Array, dtype: Any = None) -> Array:
    """A fixed-width column's values. Those under a null are arbitrary."""
    dtype = dtype or column.type.to_pandas_dtype()
    return view(column.buffers()[1], dtype, column.offset, len(column))


def offsets_and_bytes(column: pa.Array) -> tuple[Array, Array]:
    """A string or binary column: value i is bytes[offsets[i]:offsets[i + 1]]."""
    _, offsets, data = column.buffers()
    is_large = column.type in (pa.large_string(), pa.large_binary())
    count = len(column) + 1 if len(column) else 0
    return view(offsets, np.int64 if is_large else np.int32, column.offset, count), view(data)


def flags(column: pa.Array) -> Array:
    """A Boolean column as NumPy Booleans; a null is false."""
    return column.fill_null(False).to_numpy(zero_copy_only=False)


def scratch(count: int, dtype: Any) -> Array:
    """An uninitialised array from Arrow's allocator, which reuses pages that malloc gives back."""
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(dtype).itemsize), dtype, count)


def resized(array: Array, length: int, kept: int | None = None) -> Array:
    """The array's first rows, followed by zeros up to the new length."""
    larger = np.zeros((length, *array.shape[1:]), array.dtype)
    kept = min(len(array), length) if kept is None else kept
    larger[:kept] = array[:kept]
    return larger


def grown(array: Array, length: int) -> Array:
    """The array, or a copy filled up with zeros, at least this long. Growth is amortised."""
    return array if length <= len(array) else resized(array, max(length, len(array) * 3 // 2))
