"""Batches that need not fit in memory."""

import tempfile
from collections.abc import Iterable
from mmap import ACCESS_READ, mmap

import pyarrow as pa

from motherlode.sketches.errors import InputError

HELD_BYTES = 1 << 25


def spooled(batches: Iterable[pa.RecordBatch]) -> list[pa.RecordBatch]:
    """All but the first lie in a mapped file without a name, which goes when they do."""
    batches, held, size = iter(batches), [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) > HELD_BYTES:
            break
    with tempfile.TemporaryFile() as file:
        places = []
        for batch in batches:
            try:
                places.append((batch.schema, file.tell(), file.write(batch.serialize())))
                file.flush()
            except OSError as error:
                raise InputError(
                    f"cannot keep the result in {tempfile.gettempdir()}: {error.strerror}; "
                    "set TMPDIR to a folder with room"
                ) from error
        if places:
            mapped = pa.py_buffer(mmap(file.fileno(), 0, access=ACCESS_READ))
            held += [pa.ipc.read_record_batch(mapped.slice(*at), schema) for schema, *at in places]
    return held
