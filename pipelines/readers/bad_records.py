"""Setting unreadable records aside, from any worker, into one file."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.layout import Place
from motherlode.pipelines.readers.text import LineCounter
from motherlode.pipelines.writers.atomic import atomic_file, is_device

BadRecord = tuple[Place, str, str]  # with the reason, and its text


class BadRecords:
    """Workers write a part for each block. Its name is the block's, so a retry or a second pass
    replaces it. The driver joins the parts, and only then counts the lines before each split."""

    def __init__(self, path: str, adds: bool = False) -> None:
        """If it `adds`, the records of earlier runs stay in the file."""
        self.path, self._adds = Path(path).absolute(), adds
        beside = None if is_device(path) else self.path.parent
        self._parts = Path(tempfile.mkdtemp(prefix=f".{self.path.name}.", dir=beside))

    def set_aside(self, block: Sequence[int], file: File, records: Iterable[BadRecord]) -> None:
        name = "-".join([hashlib.sha256(os.fsencode(file.path)).hexdigest()[:16], *map(str, block)])
        with atomic_file(self._parts / name) as part:
            part.write(json.dumps([[file.name, file.path, file.size], list(records)]).encode())

    def commit(self) -> int:
        """Write the file, as JSON Lines, and return how many records it holds."""
        count, counters = 0, dict[File, LineCounter]()
        with atomic_file(self.path) as joined:
            if self._adds and self.path.is_file():
                joined.write(self.path.read_bytes())
            for part in sorted(self._parts.glob("[!.]*"), key=_order):
                described, records = json.loads(part.read_bytes())
                file = File(*described)
                counter = counters.setdefault(file, LineCounter(file))
                for (unit, number, after_byte), *why in records:
                    joined.write(
                        as_line(file, Place(unit, number + counter.before(after_byte)), *why)
                    )
                count += len(records)
        return count

    def close(self) -> None:
        shutil.rmtree(self._parts, ignore_errors=True)


def as_line(file: File, place: Place, reason: str, text: str) -> bytes:
    record = {"file": file.name, place.unit: place.number, "reason": reason, "record": text}
    return json.dumps(record).encode() + b"\n"


def _order(part: Path) -> tuple[list[int], str]:
    """Two inputs of one job number their splits alike, so a name starts with its file's digest."""
    digest, *numbers = part.name.split("-")
    return list(map(int, numbers)), digest
