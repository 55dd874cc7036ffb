"""Setting unreadable records aside, from any worker, into one file."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.layout import Place
from motherlode.pipelines.readers.text.layout import LineCounter
from motherlode.pipelines.stores import absolute, store_of
from motherlode.pipelines.stores.disk import is_device
from motherlode.pipelines.writers.atomic import atomic_file
from motherlode.pipelines.writers.staging import Staging

BadRecord = tuple[Place, str, str]  # with the reason, and its text


class BadRecords:
    """Workers write a part for each block. Its name is the block's, so a retry or a second pass
    replaces it. The driver joins the parts, and only then counts the lines before each split."""

    def __init__(self, path: str, adds: bool = False, run_id: str = "") -> None:
        """If it `adds`, the records of earlier runs stay in the file."""
        self.path, self._adds = absolute(path), adds
        beside = os.path.join(tempfile.gettempdir(), "bad-records") if is_device(path) else path
        self.parts = replace(Staging.beside(beside, run_id), output=path)

    def set_aside(self, block: Sequence[int], file: File, records: Iterable[BadRecord]) -> int:
        """Returns how many they are."""
        listed = list(records)
        name = "-".join([hashlib.sha256(os.fsencode(file.path)).hexdigest()[:16], *map(str, block)])
        with atomic_file(self.parts.path(name)) as part:
            part.write(json.dumps([[file.name, file.path, file.size], listed]).encode())
        return len(listed)

    def commit(self) -> int:
        """Write the file, as JSON Lines, and return how many records this run set aside."""
        count, counters, store = 0, dict[File, LineCounter](), store_of(self.path)
        with atomic_file(self.path) as joined:
            earlier = store.read(self.path) if self._adds and store.is_file(self.path) else b""
            joined.write(earlier)
            known = set(earlier.splitlines(keepends=True))  # a run that failed may have got so far
            names = [
                name
                for name in store_of(self.parts.folder).names(self.parts.folder)
                if name[0] != "."
            ]
            for name in sorted(names, key=_order):
                with self.parts.open(name) as part:
                    described, records = json.loads(part.read())
                file = File(*described)
                counter = counters.setdefault(file, LineCounter(file))
                for (unit, number, after_byte), *why in records:
                    line = as_line(file, Place(unit, number + counter.before(after_byte)), *why)
                    joined.write(b"" if line in known else line)
                count += len(records)
        return count

    def close(self) -> None:
        self.parts.close()


def as_line(file: File, place: Place, reason: str, text: str) -> bytes:
    record = {"file": file.name, place.unit: place.number, "reason": reason, "record": text}
    return json.dumps(record).encode() + b"\n"


def _order(name: str) -> tuple[list[int], str]:
    """Two inputs of one job number their splits alike, so a name starts with its file's digest."""
    digest, *numbers = name.split("-")
    return list(map(int, numbers)), digest
