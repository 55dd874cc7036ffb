"""Elements as bytes, between our own workers and in spill files. Never for users' files."""

import io
import pickle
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
