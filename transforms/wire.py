"""Elements as bytes, between our own workers and in spill files. Never for users' files."""

import io
import pickle
import zlib
from collections.abc import Sequence
from typing import Any

import pyarrow as pa


def _from_stream(stream: bytes, is_batch: bool) -> Any:
    reader = pa.ipc.open_stream(stream)
    return reader.read_next_batch() if is_batch else reader.read_all()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # Pickle would send the whole parent buffer of a slice; Arrow's stream sends the slice.
        if not isinstance(value, pa.RecordBatch | pa.Table):
            return NotImplemented
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, value.schema) as writer:
            writer.write(value)
        stream = pickle.PickleBuffer(memoryview(sink.getvalue()).toreadonly())
        return _from_stream, (stream, isinstance(value, pa.RecordBatch))


def dumps(element: Any) -> bytes:
    sink = io.BytesIO()
    _Pickler(sink, protocol=5).dump(element)
    return sink.getvalue()


def loads(data: bytes | memoryview) -> Any:
    return pickle.loads(data)


def packets(elements: Sequence[Any], workers: int) -> list[bytes]:
    """The work to deal out, in order. Elements that are a small `share` of a task go together,
    compressed, which keeps 100,000 files within the size of Dataflow's graph."""
    most, groups, room = len(elements) / (4 * workers), list[list[Any]](), 0.0
    for element in elements:
        if room <= 0 or len(groups[-1]) >= most:
            groups.append([])
            room = 1
        groups[-1].append(element)
        room -= getattr(element, "share", 1)
    return [zlib.compress(dumps(group), 1) if group[1:] else dumps(group) for group in groups]


def unpacked(packet: bytes) -> list[Any]:
    return loads(packet if packet.startswith(pickle.PROTO) else zlib.decompress(packet))
