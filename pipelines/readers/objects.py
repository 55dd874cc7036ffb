"""Finding and reading objects as if they were files."""

import functools
import glob
import io
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from motherlode.pipelines.readers.names import UNFINISHED, is_marker, unfinished
from motherlode.pipelines.stores.bucket import Bucket, Entry
from motherlode.pipelines.stores.store import failure_named
from motherlode.sketches.errors import InputError

_HEAD_BYTES, _READ_BYTES = 1 << 17, 1 << 22


def find_objects(given: str) -> list[Entry]:
    """An object, those below a folder, or those that a glob matches, in the order of a disk's."""
    with failure_named(given, "read"):
        bucket = Bucket.of(given)
        named = bucket.entry(given)
        matches = [named] if named else sorted(_matches(bucket, given))
        found = [entry for match in matches for entry in _below(bucket, match)]
        if not found:
            bucket.check_exists()
    return found


def _matches(bucket: Bucket, pattern: str) -> Iterator[Entry]:
    """It lists a level at a time, so that a date in the pattern spares the other dates."""
    steps = pattern.rstrip("/").split("/")
    wild = next((n for n, step in enumerate(steps) if glob.has_magic(step)), None)
    if wild is None:
        return
    folders, steps = ["/".join(steps[:wild])], steps[wild:]
    while len(steps) > 1 and steps[0] != "**":
        entries = (entry for some in bucket.each(bucket.entries, folders) for entry in some)
        step = steps.pop(0)
        folders = [e.address for e in entries if e.size is None and _fits(e.address, -1, [step])]
    for folder in folders:
        for entry in bucket.entries(folder, is_deep=steps[0] == "**"):
            if _fits(entry.address, folder.count("/") + 1, steps):
                yield entry


def _fits(address: str, depth: int, steps: list[str]) -> bool:
    """Whether the names from a depth on match the steps of a glob."""
    names = address.split("/")[depth:]
    if not (names and steps):
        return not (names or steps)
    depth = address.count("/") + 1 - len(names)
    if steps[0] == "**" and _fits(address, depth, steps[1:] or ["*"]):
        return True
    rest = steps if steps[0] == "**" else steps[1:]
    is_match = fnmatchcase(names[0], steps[0]) and not is_marker(names[0])
    return is_match and _fits(address, depth + 1, rest)


def _below(bucket: Bucket, match: Entry) -> list[Entry]:
    if match.size is not None:
        return [match]
    placed = []
    for entry in bucket.entries(match.address, is_deep=True):
        *folders, name = entry.address[len(match.address) + 1 :].split("/")
        if name == UNFINISHED:
            raise unfinished(os.path.dirname(entry.address))
        if entry.size is not None and not any(map(is_marker, [*folders, name])):
            placed.append(((folders, name), entry))
    return [entry for _, entry in sorted(placed)]


def open_object(address: str, size: int, found_at: float, reads_ahead: bool) -> Any:
    raw = _Object(Entry(address, size, found_at))
    return io.BufferedReader(raw, _READ_BYTES if reads_ahead else io.DEFAULT_BUFFER_SIZE)


def open_native(address: str, size: int | None) -> Any:
    """Ranges of two versions would make records that neither holds."""
    with failure_named(address, "read"):
        opened = Bucket.of(address).open(address)
    if opened.size() != size:
        raise InputError(f"{address} was replaced while the job ran; run it again")
    return opened


class _Object(io.RawIOBase):
    """A file's start is looked at several times before it is read, so that is fetched once."""

    def __init__(self, entry: Entry) -> None:
        self._entry, self._size, self._position = entry, entry.size or 0, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(_READ_BYTES), b""))

    def readinto(self, target: Any) -> int:
        start, size = self._position, min(len(target), self._size - self._position)
        if size <= 0:
            return 0
        data = _head(self._entry)[start : start + size] if start < _HEAD_BYTES else b""
        data = data or _fetch(self._native, self._entry.address, start, size)
        memoryview(target).cast("B")[: len(data)] = data
        self._position += len(data)
        return len(data)

    @functools.cached_property
    def _native(self) -> Any:
        return open_native(*self._entry[:2])


@functools.lru_cache(64)
def _head(entry: Entry) -> bytes:
    return _fetch(open_native(*entry[:2]), entry.address, 0, min(_HEAD_BYTES, entry.size or 0))


def _fetch(native: Any, address: str, start: int, size: int) -> bytes:
    with failure_named(address, "read"), Bucket.of(address).explained():
        return native.read_at(size, start)
