"""The stored form of a summary; docs/format.md describes it. No size in it is trusted."""

import json
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array

MAGIC = b"\x89MLD"
VERSION = 1
_PREFIX = struct.Struct("<4sHI")  # magic, version, bytes of the header
_CHECKSUM = struct.Struct("<I")
_SIGNED = ("i1", "i2", "i4", "i8")  # stored as narrow as fits, and read as int64
_LAYOUTS = (*_SIGNED, "u1", "u4", "u8", "f8")
_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
    *(AssertionError, MemoryError, RecursionError, StopIteration, OSError, pa.ArrowException),
)


def encode(content: dict[str, Any]) -> bytes:
    """JSON values, flat NumPy arrays and Arrow batches, nested at will, as bytes."""
    parts: list[Any] = []

    def set_aside(value: Array | pa.RecordBatch) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            layout = _narrowest(value) if value.dtype.kind == "i" else value.dtype.str[1:]
            parts.append(value.astype(f"<{layout}", copy=False).tobytes())
        else:
            layout, sink = "arrow", pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, value.schema) as writer:
                writer.write(value)
            parts.append(sink.getvalue())
        return {"$": [layout, len(parts[-1])]}

    header = json.dumps(content, default=set_aside, separators=(",", ":")).encode()
    body = b"".join([_PREFIX.pack(MAGIC, VERSION, len(header)), header, *parts])
    return body + _CHECKSUM.pack(zlib.crc32(body))


def decode(data: bytes) -> dict[str, Any]:
    """What `encode` was given. A fault that the checksum cannot show raises ValueError."""
    whole = memoryview(data).cast("B")
    if not whole or not MAGIC.startswith(bytes(whole[: len(MAGIC)])):
        raise InputError("not a Motherlode summary")
    if len(whole) < _PREFIX.size + _CHECKSUM.size:
        raise InputError("the summary is cut short")
    _, version, header_size = _PREFIX.unpack_from(whole)
    if version > VERSION:
        raise InputError(
            f"the summary has format {version}, and this release reads up to {VERSION}; "
            "upgrade Motherlode"
        )
    body = whole[: -_CHECKSUM.size]
    if (zlib.crc32(body),) != _CHECKSUM.unpack_from(whole, len(body)):
        raise InputError("the summary is cut short or altered: its checksum does not match")
    position = _PREFIX.size + header_size

    def take_part(value: dict[str, Any]) -> Any:
        nonlocal position
        if "$" not in value:
            return value
        layout, size = value["$"]
        require(0 <= size <= len(body) - position, "a part is longer than the file")
        position += size
        return _read_part(layout, body[position - size : position])

    content = json.loads(bytes(body[_PREFIX.size : position]), object_hook=take_part)
    require(position == len(body), "its parts do not fill it")
    return content


def _narrowest(numbers: Array) -> str:
    size = max(int(numbers.max(initial=0)), -1 - int(numbers.min(initial=0)))
    return next(layout for layout in _SIGNED if size <= np.iinfo(layout).max)


def _read_part(layout: str, part: memoryview) -> Any:
    if layout != "arrow":
        require(layout in _LAYOUTS, "a part has an unknown layout")
        return np.frombuffer(part, f"<{layout}").astype("i8" if layout in _SIGNED else layout)
    batch = pa.ipc.open_stream(bytes(part)).read_next_batch()
    batch.validate(full=True)
    return batch


@contextmanager
def damage_named(what: str) -> Iterator[None]:
    """Whatever goes wrong in opening stored state is the fault of its bytes."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{what} is damaged: {error}") from error


def require(holds: Any, otherwise: str) -> None:
    """Check what a kernel will rely on, in state that came from outside."""
    if not holds:
        raise ValueError(otherwise)


def checked(array: Array, dtype: Any, length: int, low: Any = None, high: Any = None) -> Array:
    """A stored array, if it has this type and length, and its values lie from `low` to `high`."""
    require(array.dtype == dtype and array.shape == (length,), "an array has the wrong shape")
    require(low is None or (array >= low).all(), "a value is too small")
    require(high is None or (array <= high).all(), "a value is too large")
    return array


def checked_counts(array: Array, length: int, least: int | None) -> Array:
    """Stored counts: whole ones from `least` up, or floats that forgetting has made smaller."""
    if array.dtype != np.float64:
        return checked(array, np.int64, length, least)
    most = np.finfo(np.float64).max
    return checked(array, np.float64, length, -most if least is None else 0, most)


def fill(array: Array, stored: Array, rows: Any = slice(None), low: float = 0) -> None:
    """Copy a stored, flat array into some rows of another. Its values are finite, from `low` up."""
    part = array[rows]
    array[rows] = checked(stored, part.dtype, part.size, low, 1e300).reshape(part.shape)
