"""Which file on disk each cursor belongs to, as files are renamed, copied, compressed and emptied.

A file is known by its inode and by checksums of what was read of it. So a log that was rotated is
read to its end under its new name, and nothing of it is read twice.
"""

import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from motherlode.pipelines.live.tail import Cursor, Likeness, Tail, stamp
from motherlode.pipelines.readers.files import COMPRESSIONS, File
from motherlode.pipelines.readers.layout import Hints
from motherlode.pipelines.readers.names import partition_of
from motherlode.pipelines.readers.text.stream import TextStream
from motherlode.sketches.errors import InputError

_PACKED = f"(?:{'|'.join(map(re.escape, COMPRESSIONS))})"
_ROTATED = re.compile(rf"(?:[.-]\d[\d_-]*)?{_PACKED}?$")
_SAME_START = 1 << 16
_REMEMBERED = 30 * 86400  # seconds for which a file that is gone may come back


class Seen(NamedTuple):
    file: File
    status: os.stat_result
    is_input: bool = True  # else it lies beside one, and may be its rotated self

    @classmethod
    def at(cls, name: str, is_input: bool = True) -> "Seen":
        status = os.stat(name)
        return cls(File(name, os.path.abspath(name), status.st_size), status, is_input)


class Ledger:
    def __init__(
        self, cursors: Iterable[Cursor], is_live: bool, say: Callable[[str], None]
    ) -> None:
        self.tails, self._is_live, self._say = list(map(Tail, cursors)), is_live, say
        self._is_resuming = True
        self._files, self._copies = dict[str, Seen](), set[tuple[int, ...]]()
        self._dormant = set[Tail]()  # their files are whole, and are no input of this run

    def match(self, files: dict[str, Seen], hints: Hints) -> list[tuple[Tail, Seen | None]]:
        """The tails that may have more to read: rotated ones first, then the inputs in their order.

        One without a file is held open, and has been moved away or deleted.
        """
        free, by_inode = dict(files), {seen.status.st_ino: seen for seen in files.values()}
        self._files = files
        owners, lost, strayed = dict[str, Tail](), [], []
        read_until = defaultdict[str, int](
            int
        )  # by origin: when what was last seen of it had changed
        for cursor in (tail.cursor for tail in self.tails if tail.cursor.seen):
            read_until[cursor.origin] = max(read_until[cursor.origin], cursor.seen[2])
        # One that has read nothing would match any file, so it takes only what the others leave.
        blank = [tail for tail in self.tails if not tail.cursor.offset and tail.descriptor is None]
        self.tails = [
            tail for tail in self.tails if tail.cursor.offset or tail.descriptor is not None
        ]
        for tail in self.tails:
            seen = files.get(tail.cursor.path)
            seen = (
                seen
                if seen and seen.status.st_ino == tail.inode
                else by_inode.get(tail.inode or -1)
            )
            if seen and tail.descriptor is None and not _is_in_partition(seen, tail.cursor):
                seen = None
            if (
                seen
                and seen.file.path in free
                and self._likeness(tail, seen, hints) is Likeness.HOLDS
            ):
                owners[free.pop(seen.file.path).file.path] = tail
            elif not seen and tail.is_linked():
                strayed.append(tail)
            elif seen or not self._is_dormant(tail):
                lost.append(tail)
                if seen:  # emptied in place
                    tail.release()
        kin, emptied = defaultdict(list), {tail.cursor.path: tail for tail in lost}
        for seen in free.values() if lost else ():
            kin[_stem(seen.file.path)].append(seen)
        for tail in lost:
            if heir := self._heir(tail, kin[_stem(tail.cursor.origin)], free, hints):
                tail.release()
                owners[heir.file.path] = tail
            else:
                strayed += [tail] * (tail.descriptor is not None)
                if tail.descriptor is not None and not tail.cursor.offset:
                    # Its heir can be told only once some of it is read.
                    for seen in kin[_stem(tail.cursor.origin)]:
                        free.pop(seen.file.path, None)
                self._give_up(tail, free.get(tail.cursor.path), hints)
        for tail in strayed:
            tail.cursor.path = (
                "" if tail.cursor.path in files or tail.is_linked() else tail.cursor.path
            )
        for tail in (tail for tail in blank if tail.cursor.path in free):
            self.tails.append(tail)
            owners[free.pop(tail.cursor.path).file.path] = tail
        for path, tail in owners.items():
            tail.move_to(files[path].file, files[path].status)
        for path, seen in free.items():
            origin = path if seen.is_input else _ROTATED.sub("", path)
            # A file beside the inputs may have been filled and rotated away unseen.
            if seen.is_input or 0 < read_until[origin] < seen.status.st_mtime_ns:
                owners[path] = self._new_tail(seen, origin, emptied.get(path))
        self._is_resuming = False
        beside = sorted(
            (seen for seen in files.values() if not seen.is_input),
            key=lambda seen: seen.status.st_mtime,
        )
        ordered = [*beside, *(seen for seen in files.values() if seen.is_input)]
        return [
            *((tail, None) for tail in strayed),
            *((owners[seen.file.path], seen) for seen in ordered if seen.file.path in owners),
        ]

    def is_copy(self, seen: Seen, hints: Hints) -> bool:
        """Whether a new file is a log on its way to rotation, whose original is still there."""
        path, known = seen.file.path, stamp(seen.status)
        names = {_ROTATED.sub("", path), re.sub(f"{_PACKED}$", "", path)} - {path}
        for original in filter(None, map(self._files.get, sorted(names))):
            with suppress(InputError):
                start, theirs = (
                    TextStream(each.file, hints.encoding).head() for each in (seen, original)
                )
                if start and theirs.startswith(start[:_SAME_START]):
                    if known not in self._copies:
                        self._say(
                            f"{seen.file.name} is a copy of {original.file.name}, and is not read"
                        )
                    self._copies.add(known)
                    return True
        return False

    def forget(self) -> None:
        """Drop the tails of files that are long gone."""
        now = time.time()
        self.tails = [
            tail for tail in self.tails if now - (tail.cursor.lost_at or now) < _REMEMBERED
        ]

    def _new_tail(self, seen: Seen, origin: str, before: Tail | None) -> Tail:
        self.tails.append(tail := Tail(Cursor(origin, seen.file.path)))
        tail.header = before.header if before else []
        tail.move_to(seen.file, seen.status)
        return tail

    def _likeness(self, tail: Tail, seen: Seen, hints: Hints) -> Likeness:
        known = stamp(seen.status)
        if known == tuple(tail.cursor.seen):
            return Likeness.HOLDS
        if known not in tail.compared:
            if len(tail.compared) > 1000:
                tail.compared.clear()
            try:
                tail.compared[known] = tail.cursor.likeness(seen.file, hints, self._is_resuming)
            except InputError:  # it has gone since it was seen
                return Likeness.OTHER
        return tail.compared[known]

    def _is_dormant(self, tail: Tail) -> bool:
        if tail not in self._dormant and not tail.cursor.lost_at:
            with suppress(OSError):
                if os.stat(tail.cursor.path).st_ino == tail.inode:
                    self._dormant.add(tail)
        return tail in self._dormant

    def _heir(
        self, tail: Tail, kin: list[Seen], free: dict[str, Seen], hints: Hints
    ) -> Seen | None:
        """The file that a lost one's bytes have moved to. One that has only some of them is spent."""
        cursor = tail.cursor
        for seen in (
            sorted(kin, key=lambda seen: seen.file.path == cursor.path) if cursor.offset else ()
        ):
            if not _is_in_partition(seen, cursor):
                continue
            path = seen.file.path
            is_rotated = (
                _ROTATED.sub("", path) == _ROTATED.sub("", cursor.origin) and path != cursor.origin
            )
            if path in free and (path == cursor.path or is_rotated or seen.file.compression):
                likeness = self._likeness(tail, seen, hints)
                if likeness is Likeness.HOLDS:
                    return free.pop(path)
                if (
                    likeness is Likeness.STARTS
                    and is_rotated
                    and path != cursor.path
                    and cursor.origin in _ROTATED.sub("", path)
                ):
                    del free[path]
        return None

    def _give_up(self, tail: Tail, successor: Seen | None, hints: Hints) -> None:
        cursor = tail.cursor
        if successor and successor.is_input and cursor.offset:
            name, is_in_place = successor.file.name, successor.status.st_ino == tail.inode
            is_edited = is_in_place or self._likeness(tail, successor, hints) is Likeness.STARTS
            if self._is_resuming and (is_edited or not self._is_live):
                raise InputError(
                    f"{name} was rewritten since the state read its first {cursor.offset:,} bytes; "
                    "if all its records are new, give it another name, or else start a new --state"
                )
            if tail.descriptor is None:
                self._say(
                    f"{name} was {'emptied' if is_in_place else 'replaced'}, and is read from its start"
                )
            cursor.path = ""
        tail.inode, cursor.lost_at = None, cursor.lost_at or time.time()


def beside(paths: Iterable[str]) -> list[str]:
    """The files next to these whose names start alike."""
    stems = defaultdict(set)
    for path in paths:
        stems[os.path.dirname(path)].add(_stem(path))
    found = []
    for folder, wanted in stems.items():
        with suppress(OSError):
            found += [
                os.path.join(folder, name) for name in os.listdir(folder) if _stem(name) in wanted
            ]
    return found


def _is_in_partition(seen: Seen, cursor: Cursor) -> bool:
    """Under other `key=value` folders, the same bytes are other records."""
    here, there = map(os.path.dirname, (seen.file.path, cursor.path or cursor.origin))
    return partition_of(here) == partition_of(there)


def _stem(path: str) -> str:
    return _ROTATED.sub("", os.path.basename(path)).partition(".")[0]
