"""Saved summaries: reading them, and noting which inputs a new one covers."""

import hashlib
import os
import uuid
from typing import BinaryIO

import pyarrow as pa

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.formats import open_layout
from motherlode.pipelines.readers.layout import Hints
from motherlode.pipelines.readers.text.layout import TextLayout
from motherlode.pipelines.stores import real_path, store_of
from motherlode.sketches import encoding
from motherlode.sketches.coverage import Covered
from motherlode.sketches.errors import InputError
from motherlode.sketches.summary import Summary

_SAMPLES, _SAMPLE_BYTES = 32, 1 << 13
_START_SIZES = [1 << power for power in range(8, 17)]


def load(file: File) -> Summary:
    """One that does not say what it covers is known by its bytes, so it too cannot count twice."""
    with file.open() as stored:
        data = stored.read(len(encoding.MAGIC))
        data += stored.read() if data == encoding.MAGIC else b""
    try:
        summary = Summary.from_bytes(data)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from error
    if not summary.covers and getattr(summary, "records", None):
        summary.covers = [Covered(f"the input of {file.name}", [_digest(data)])]
    return summary


def coverage(inputs: list[File] | pa.Table, hints: Hints) -> list[Covered]:
    if not isinstance(inputs, list):
        return [Covered("a table in memory", [uuid.uuid4().hex])]
    store = store_of(inputs[0].path if inputs else "")
    return list(filter(None, store.each(lambda file: _covered(file, hints), inputs)))


def _covered(file: File, hints: Hints) -> Covered | None:
    """A file is known by samples of its bytes, so a copy is too. Text is also known by how it
    starts, which survives compression and appending: its first 64 KB, or less under one path."""
    if file.size is None:
        return Covered(file.name, [uuid.uuid4().hex])
    layout, step = open_layout(file, hints), max(file.size // _SAMPLES, _SAMPLE_BYTES)
    with file.open() as stored:
        starts = [*range(0, file.size, step), max(file.size - _SAMPLE_BYTES, 0)]
        marks = [_digest(b"%d" % file.size, *(_sample(stored, at) for at in starts))]
    blocks = layout.blocks(None, layout.columns[:1]) if layout.columns else ()
    if file.size <= _SAMPLES * _SAMPLE_BYTES and not any(
        len(block.decode().batch) for block in blocks
    ):
        return None  # days without records look alike
    if not isinstance(layout, TextLayout):
        return Covered(file.name, marks)
    head, path = layout.stream.head(_START_SIZES[-1]), os.fsencode(real_path(file.path))
    marks += [_digest(head)] * (len(head) < _START_SIZES[-1])  # all of a short text
    sizes = [size for size in _START_SIZES if 2 * layout.data_start < size <= len(head)]
    beginnings = [_digest(head[:size], b"" if size == _START_SIZES[-1] else path) for size in sizes]
    return Covered(file.name, marks + beginnings[-1:], beginnings[:-1])


def _sample(stored: BinaryIO, start: int) -> bytes:
    stored.seek(start)
    return stored.read(_SAMPLE_BYTES)


def _digest(*parts: bytes) -> str:
    return hashlib.blake2b(b"".join(parts), digest_size=8).hexdigest()
