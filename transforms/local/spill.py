"""Batches by partition number: in memory up to a budget, then in a file."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import IO

import pyarrow as pa

from motherlode.sketches.errors import InputError
from motherlode.transforms import wire


class Spill:
    """The file has no name, so the system removes it however the process ends."""

    def __init__(self, budget: int) -> None:
        self.spilled_bytes = 0
        self.held_bytes, self._budget = 0, budget
        self._held: dict[tuple[int, int], list[bytes | slice]] = defaultdict(list)
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def add(self, side: int, partition: int, batch: pa.RecordBatch) -> None:
        data = wire.dumps(batch)  # a copy, since a slice would hold its whole parent
        with self._lock:
            if self.held_bytes + len(data) <= self._budget:
                self.held_bytes += len(data)
                self._held[partition, side].append(data)
            else:
                self._held[partition, side].append(self._write(data))

    def partitions(self) -> list[int]:
        return sorted({partition for partition, _ in self._held})

    def batches(self, side: int, partition: int) -> Iterator[pa.RecordBatch]:
        for held in self._held.get((partition, side), ()):
            yield wire.loads(self._read(held) if isinstance(held, slice) else held)

    def close(self) -> None:
        self._held.clear()
        self.held_bytes = 0
        if self._file:
            self._file.close()

    def _write(self, data: bytes) -> slice:
        start = self.spilled_bytes
        try:
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            self._file.seek(start)
            while (written := self.spilled_bytes - start) < len(data):
                self.spilled_bytes += self._file.write(memoryview(data)[written:])
        except OSError as error:
            raise InputError(
                f"cannot spill to {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with room, or raise --memory"
            ) from error
        return slice(start, self.spilled_bytes)

    def _read(self, place: slice) -> bytes:
        assert self._file
        with self._lock:
            self._file.seek(place.start)
            return self._file.read(place.stop - place.start)
