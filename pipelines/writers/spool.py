"""A result with a row for each record, as a table that need not fit in memory."""

import tempfile
from collections.abc import Iterable
from mmap import ACCESS_READ, mmap

import pyarrow as pa

from motherlode.sketches.errors import InputError
from motherlode.sketches.ordered import joined_rows

HELD_BYTES = 1 << 25


def spooled(batches: Iterable[pa.RecordBatch]) -> pa.Table:
    """All but the first batches lie in a mapped file without a name, which goes with the table."""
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
    return joined_rows(held)
