"""Setting unreadable records aside, from any worker, into one file."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.layout import Place
from motherlode.pipelines.readers.text import LineCounter
from motherlode.pipelines.writers.atomic import atomic_file


class BadRecords:
    """Workers write a part for each block. Its name is the block's, so a retry or a second pass
    replaces it. The driver joins the parts, and only then counts the lines before each split."""

    def __init__(self, path: str) -> None:
        self.path = Path(path).absolute()
        self._parts = Path(tempfile.mkdtemp(prefix=f".{self.path.name}.", dir=self.path.parent))

    def set_aside(
        self, block: Sequence[int], file: File, records: Iterable[tuple[Place, str, str]]
    ) -> None:
        """`records` are (place, reason, text)."""
        with atomic_file(self._parts / "-".join(f"{number:010}" for number in block)) as part:
            part.write(json.dumps([[file.name, file.path, file.size], list(records)]).encode())

    def commit(self) -> int:
        """Write the file, as JSON Lines, and return how many records it holds."""
        count, counters = 0, dict[File, LineCounter]()
        with atomic_file(self.path) as joined:
            for part in sorted(self._parts.glob("[0-9]*")):
                described, records = json.loads(part.read_bytes())
                file = File(*described)
                counter = counters.setdefault(file, LineCounter(file))
                for (unit, number, after_byte), reason, text in records:
                    number += counter.before(after_byte)
                    record = {"file": file.name, unit: number, "reason": reason, "record": text}
                    joined.write(json.dumps(record).encode() + b"\n")
                count += len(records)
        return count

    def close(self) -> None:
        shutil.rmtree(self._parts, ignore_errors=True)
