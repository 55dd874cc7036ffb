"""What is new in a bucket since the last run."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from motherlode.pipelines.job import counted
from motherlode.pipelines.live.feed import Arrival, Feed, Nothing
from motherlode.pipelines.readers.files import File, object_file
from motherlode.pipelines.readers.formats import open_layout
from motherlode.pipelines.readers.names import partition_of
from motherlode.pipelines.readers.objects import find_objects
from motherlode.pipelines.readers.source import Split, split_files
from motherlode.pipelines.readers.text.layout import TextLayout
from motherlode.pipelines.stores import store_of
from motherlode.pipelines.stores.bucket import Entry
from motherlode.sketches.errors import InputError

_EDGE = 4096
_MOST_NAMED = 5


class Taken(NamedTuple):
    """What the state keeps of an object."""

    size: int
    changed: float
    first: str  # digests of its first bytes, and of its last
    last: str


class ObjectFeed(Feed):
    """An object is read once. If it is uploaded again, only lines that it has gained are read."""

    def __init__(
        self,
        addresses: Sequence[str],
        position: Any,
        say: Callable[[str], None],
        is_ours: Callable[[str], bool],
    ) -> None:
        super().__init__(say)
        self._addresses, self._is_ours = addresses, is_ours
        self._passed: list[str] = []  # a note on each object that is passed over
        self._taken = {address: Taken(*fields) for address, fields in (position or {}).items()}

    def splits(self, size: int) -> list[Split]:
        listed = {entry.address: entry for each in self._addresses for entry in find_objects(each)}
        due = [
            entry
            for address, entry in listed.items()
            if not self._is_ours(address) and self._taken.get(address, ())[:2] != entry[1:]
        ]
        store = store_of(self._addresses[0])
        gone = defaultdict[object, list[str]](list)
        for address, taken in self._taken.items():
            if address not in listed:
                gone[_identity(address, taken)].append(address)
        new, grown = list[File](), list[Split]()
        for entry, taken in zip(due, store.each(_marked, due), strict=True):
            file, before = object_file(entry), self._taken.get(entry.address)
            alike = [] if before else gone[_identity(entry.address, taken)]
            if origin := next((old for old in alike if not store_of(old).is_file(old)), None):
                alike.remove(origin)
                del self._taken[origin]
                self._passed.append(f"{file.name} is not read again: it was read as {origin}")
            elif before and before.size:
                grown += (gained := self._gained(file, before))
                if not gained:
                    self._passed.append(f"{file.name} is not read again: it was only uploaded anew")
            else:
                new.append(file)
            self._taken[entry.address] = taken
        found = [*grown, *split_files(new, size, lambda file: open_layout(file, self.hints))]
        found = found or [Split(0, Nothing().file, Nothing())]  # which gives the columns' types
        return [split._replace(number=number) for number, split in enumerate(found)]

    def loose_ends(self) -> list[str]:
        more = len(self._passed) - _MOST_NAMED
        rest = f"and {counted(more, 'more object')} moved or uploaded anew, and not read again"
        return self._passed[:_MOST_NAMED] + [rest] * (more > 0)

    def position(self) -> Any:
        return {address: list(taken) for address, taken in self._taken.items()}

    def sample(self) -> File | None:
        raise self._not_live()

    def arrivals(self) -> Iterator[Arrival]:
        raise self._not_live()

    def wait(self) -> None:
        raise self._not_live()

    def _not_live(self) -> InputError:
        return InputError(
            f"a live run cannot follow {self._addresses[0]}; schedule runs with a --state of their own"
        )

    def _gained(self, file: File, before: Taken) -> list[Split]:
        if (file.size or 0) >= before.size and _edges(file, before.size) == before[2:]:
            if file.size == before.size:
                return []
            layout = open_layout(file, self.hints)
            with file.open() as stored:
                stored.seek(before.size - 1)
                is_between_lines = any(byte in b"\r\n" for byte in stored.read(2))
            if isinstance(layout, TextLayout) and layout.stream.is_seekable and is_between_lines:
                return [Split(0, file, layout, range(before.size, file.size or 0))]
        raise InputError(
            f"{file.name} has changed since the state read it, and records would count twice; "
            "put the old one back and new records in a new object, or start another --state"
        )


def _identity(address: str, taken: Taken) -> object:
    """What a move, as into an archive, keeps. Under other partition values, records are others."""
    partition = frozenset(partition_of(os.path.dirname(address)).items())
    return taken.size, taken.first, taken.last, partition


def _marked(entry: Entry) -> Taken:
    size = entry.size or 0
    return Taken(size, entry.changed, *_edges(object_file(entry), size))


def _edges(file: File, size: int) -> tuple[str, str]:
    """Of the file as it was when it had this size."""
    with file.open() as stored:
        first = stored.read(min(size, _EDGE))
        stored.seek(max(size - _EDGE, 0))
        last = stored.read(min(size, _EDGE))
    return _digest(first), _digest(last)


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()
