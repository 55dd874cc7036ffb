"""One file that may grow: how far it has been read, and whether those bytes are still there."""

import enum
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from isal import isal_zlib

from motherlode.pipelines.live.feed import Stretch
from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.formats import open_layout
from motherlode.pipelines.readers.layout import Hints, Layout, Place, loosely
from motherlode.pipelines.readers.text.delimited import Csv
from motherlode.pipelines.readers.text.layout import Cut, Ending, TextLayout
from motherlode.pipelines.readers.text.stream import DamagedStream, TextStream
from motherlode.sketches.encoding import require
from motherlode.sketches.errors import InputError

RECORD = rb"(?m)^[^#\r\n].*[\r\n]"  # a whole line that is no comment
STALLED_AFTER = 10.0  # seconds, after which a writer is no longer in the middle of a record
_EDGE = 4096
_CHECKED_WHOLE = 1 << 30
_ALL = 2**62


class Likeness(enum.Enum):
    HOLDS = "all that was read"
    STARTS = "the same, but is shorter or goes on differently"
    OTHER = "from its first lines on"


@dataclass
class Cursor:
    """What the state keeps of a file. Offsets count UTF-8 text, once it is inflated."""

    origin: str  # the path that it was first seen under
    path: str
    seen: tuple[int, ...] = ()  # inode, size and time of change, when it was read to its end
    offset: int = 0
    line: int = 1
    first: int = 0  # checksums: of the first bytes read, of the last, and of all
    last: int = 0
    last_size: int = 0
    whole: int = 0
    is_text: bool = True
    has_grown: bool = False
    is_cut: bool = False  # its last line was taken without a line end
    lost_at: float = 0  # since when no file holds what was read
    header: Sequence[str] = ()  # the separator and columns of a CSV file that was emptied of them

    def __post_init__(self) -> None:
        require(len(self.seen) in (0, 3), "a file's stamp is cut short")

    def likeness(self, file: File, hints: Hints, is_thorough: bool = False) -> Likeness:
        if self._checksum(file, hints, 0, min(self.offset, _EDGE)) != self.first:
            return Likeness.OTHER
        if is_thorough and self.offset <= _CHECKED_WHOLE:
            is_same = self._checksum(file, hints, 0, self.offset) == self.whole
        else:
            is_same = (
                self._checksum(file, hints, self.offset - self.last_size, self.offset) == self.last
            )
        is_same &= self.is_text or file.size == self.offset
        return Likeness.HOLDS if is_same else Likeness.STARTS

    def chunks(
        self, file: File, hints: Hints, start: int, stop: int = _ALL
    ) -> Iterator[tuple[Any, int]]:
        stream = (
            TextStream(file, hints.encoding)
            if self.is_text
            else TextStream(replace(file, name=""), "utf-8")
        )
        stop = min(stop, file.size or 0) if stream.is_seekable else stop
        return stream.chunks(range(start, stop)) if start < stop else iter(())

    def advance(self, data: Any, lines: int = 0) -> None:
        if self.offset < _EDGE:
            self.first = isal_zlib.crc32(data[: _EDGE - self.offset], self.first)
        self.last, self.last_size = isal_zlib.crc32(data[-_EDGE:]), min(len(data), _EDGE)
        self.whole = isal_zlib.crc32(data, self.whole)
        self.offset, self.line = self.offset + len(data), self.line + lines

    def _checksum(self, file: File, hints: Hints, start: int, stop: int) -> int | None:
        """None if the file does not reach so far."""
        checksum = 0
        try:
            for chunk, _ in self.chunks(file, hints, start, stop):
                checksum, start = isal_zlib.crc32(chunk, checksum), start + len(chunk)
        except DamagedStream:
            return None
        return checksum if start == stop else None


class Tail:
    """Reads what a file has gained. While it is held open, renaming or deleting it loses nothing."""

    def __init__(self, cursor: Cursor, name: str = "") -> None:
        self.cursor, self.name = cursor, name or cursor.path
        self.inode = cursor.seen[0] if cursor.seen else None
        self.descriptor: int | None = None
        self.layout: Layout | None = None
        self.has_loose_end = True  # bytes past the last record read, which time may yet settle
        self.header = cursor.header  # its own, or else that of the file that it follows
        self.was_read = False  # by this run
        self.compared = dict[tuple[int, ...], Likeness]()  # files, by their stamps

    def move_to(self, file: File, status: os.stat_result) -> None:
        self.has_loose_end |= file.path != self.cursor.path
        self.name, self.inode = file.name, status.st_ino
        self.cursor.path, self.cursor.lost_at = file.path, 0

    def is_linked(self) -> bool:
        """Whether it is held open, and still has a name somewhere."""
        return self.descriptor is not None and os.fstat(self.descriptor).st_nlink > 0

    def hold(self) -> tuple[File, os.stat_result]:
        """The file as it is now, whatever its name has become."""
        if self.descriptor is None:
            with File(self.name, self.cursor.path, 0).open() as opened:
                self.descriptor = os.dup(opened.fileno())
        status = os.fstat(self.descriptor)
        return File(self.name, f"/dev/fd/{self.descriptor}", status.st_size), status

    def release(self) -> None:
        if self.descriptor is not None:
            os.close(self.descriptor)
        self.descriptor = self.layout = None

    def open(self, file: File, hints: Hints, is_settled: bool) -> Layout | None:
        """None while the first record is still being written."""
        if not (
            isinstance(self.layout, TextLayout)
            and self.cursor.offset
            and self.layout.file.path == file.path
        ):
            head = TextStream(file, hints.encoding).head()
            is_ready = is_settled or re.search(RECORD, head) or len(head) >= 1 << 16
            if head.startswith(bytes(16)):
                raise InputError(
                    f"{file.name} starts with a hole, as when its writer does not append (use >>)"
                )
            self.layout = self._layout(file, hints) if is_ready else None
        return self.layout if self.layout and self.layout.columns else None

    def cuts(
        self, file: File, status: os.stat_result, hints: Hints, say: Callable[[str], None]
    ) -> Iterator[Cut]:
        """The new whole records of a text.

        A last line without its end may be half written. It is taken once the file has rested, if
        the file was never seen to grow or has been rotated, and if the line is a sound record.
        """
        cursor, layout = self.cursor, self.layout
        assert isinstance(layout, TextLayout)
        has_rested = time.time() - status.st_mtime > STALLED_AFTER
        is_finished = bool(file.compression) or not status.st_nlink
        if cursor.is_cut:
            self._pass_rest_of_line(file, hints, say)
        ending = Ending.CLOSED if is_finished else Ending.STALLED if has_rested else Ending.OPEN
        for cut in () if cursor.is_cut else self._from_cursor(layout, file, hints, ending):
            cursor.advance(cut.block[: cut.end].data, cut.lines)
            yield cut
        rest = (
            []
            if is_finished or cursor.is_cut
            else list(self._from_cursor(layout, file, hints, Ending.CLOSED))
        )
        self.has_loose_end = bool(rest)
        if rest and has_rested and (cursor.path != cursor.origin or not cursor.has_grown):
            faults = layout.block(rest[0], layout.columns[:1]).decode().faults
            if cursor.path != cursor.origin or not any(len(rows) for rows, _ in faults):
                cursor.advance(rest[0].block[: rest[0].end].data, rest[0].lines)
                cursor.is_cut, self.has_loose_end = True, False
                yield rest[0]

    def _layout(self, file: File, hints: Hints) -> Layout:
        """A writer does not know that its file was emptied, so it goes on without the header."""
        layout = open_layout(file, hints)
        named = set(map(loosely, layout.columns)) & set(map(loosely, self.header[1:]))
        if self.cursor.header or (self.header and layout.columns and not named):
            delimiter, *names = self.cursor.header = self.header
            return open_layout(file, replace(hints, delimiter=delimiter, names=tuple(names)))
        if isinstance(layout, Csv) and layout.data_start:
            self.header = [chr(layout.dialect.delimiter), *layout.columns]
        return layout

    def _from_cursor(
        self, layout: TextLayout, file: File, hints: Hints, ending: Ending
    ) -> Iterator[Cut]:
        cursor = self.cursor
        # With an offset, the first line is one that was taken without its end.
        place = Place("line", cursor.line + (cursor.line == 1 and cursor.offset > 0))
        return layout.cut(cursor.chunks(file, hints, cursor.offset), place, ending)

    def _pass_rest_of_line(self, file: File, hints: Hints, say: Callable[[str], None]) -> None:
        cursor = self.cursor
        more = b"".join(
            chunk
            for chunk, _ in cursor.chunks(file, hints, cursor.offset, cursor.offset + (1 << 22))
        )
        if ended := re.search(rb"\r?\n", more):
            if ended.start():
                say(
                    f"{self.name}, line {cursor.line}: the line grew after it was read, and counts as it was"
                )
            cursor.advance(more[: ended.end()], 1)
            cursor.is_cut = False


def stretch_of(layout: TextLayout, cut: Cut) -> Stretch:
    return Stretch(layout, lambda columns: iter([layout.block(cut, columns)]))


def stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
