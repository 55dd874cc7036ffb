"""A text file as UTF-8 bytes, whatever its compression and encoding."""

import codecs
import io
import itertools
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa
from isal import igzip, isal_zlib

from motherlode.pipelines.readers.files import File
from motherlode.sketches.errors import InputError

CHUNK_BYTES = 1 << 22
_HEAD_BYTES = 1 << 16
_DAMAGE: Any = OSError, EOFError, UnicodeError, isal_zlib.error


class DamagedStream(Exception):
    """The bytes ended badly. The reader of the lines knows where, and says so."""


class TextStream:
    """Bytes that do not fit the encoding come out as invalid UTF-8, so that their line is known."""

    def __init__(self, file: File, encoding: str) -> None:
        try:
            self.encoding = "".encode(encoding).decode(encoding) or codecs.lookup(encoding).name
        except LookupError:
            raise InputError(
                f'unknown encoding "{encoding}"; try utf-8, utf-16, cp1252 or cp932'
            ) from None
        self.file = file
        self._is_utf8 = self.encoding in ("utf-8", "utf-8-sig")
        self._pipe = self._chunks(None, _HEAD_BYTES) if file.size is None else None
        self._taken: list[tuple[Any, int]] = []  # from the pipe, to look at its head

    @property
    def is_seekable(self) -> bool:
        return self.file.size is not None and not self.file.compression and self._is_utf8

    def head(self, size: int = _HEAD_BYTES) -> bytes:
        """The first `size` bytes or more, or all there are."""
        fresh = self._pipe or self._chunks(None, size)
        taken = self._taken if self._pipe else []
        try:
            while sum(len(chunk) for chunk, _ in taken) < size and (more := next(fresh, None)):
                taken.append(more)
        except DamagedStream as error:
            raise InputError(f"{self.file.name}: {error}") from error
        return b"".join(chunk for chunk, _ in taken)

    def chunks(self, part: range | None) -> Iterator[tuple[Any, int]]:
        """Pieces of the text, or of a range of its bytes, each with the stored bytes that it took."""
        if self._pipe:
            return itertools.chain(self._taken, self._pipe)
        if part is None or self.is_seekable:
            return self._chunks(part, CHUNK_BYTES)
        return _within(self._chunks(None, min(max(part.stop, 1), CHUNK_BYTES)), part)

    def _chunks(self, part: range | None, first_size: int) -> Iterator[tuple[Any, int]]:
        with self.file.open() as stored:
            position, end = (part.start, part.stop) if part is not None else (0, self.file.size)
            if position:
                stored.seek(position)
            text = _inflated(stored, self.file.compression)
            if not self._is_utf8:
                text = io.TextIOWrapper(text, self.encoding, "surrogateescape", newline="")
            for size in itertools.chain([first_size], itertools.repeat(CHUNK_BYTES)):
                if self.is_seekable and end is not None:
                    size = min(size, end - position)
                try:
                    chunk: Any = _read(text, size) if self._is_utf8 else text.read(size)
                except _DAMAGE as error:
                    raise DamagedStream(self._reason(error)) from error
                if not chunk:
                    return
                before, position = (
                    position,
                    stored.tell() if end is not None else position + len(chunk),
                )
                yield (
                    chunk if self._is_utf8 else chunk.encode("utf-8", "surrogatepass"),
                    position - before,
                )

    def _reason(self, error: Exception) -> str:
        if isinstance(error, UnicodeError):
            return self.wrong_encoding()
        archive = (
            f"the {self.file.compression} archive is cut short or damaged: "
            if self.file.compression
            else ""
        )
        return f"{archive}{error}"

    def wrong_encoding(self) -> str:
        return (
            f"the text is not {self.encoding}; give its --encoding, such as cp1252, utf-16 or cp932"
        )


def _within(chunks: Iterator[tuple[Any, int]], part: range) -> Iterator[tuple[Any, int]]:
    passed = 0
    for chunk, stored in chunks:
        if inside := chunk[max(part.start - passed, 0) : part.stop - passed]:
            yield inside, stored
        if (passed := passed + len(chunk)) >= part.stop:
            return


def _inflated(stored: BinaryIO, compression: str | None) -> Any:
    if compression == "gzip":
        return igzip.open(stored)  # three times as fast as zlib
    return pa.input_stream(stored, compression) if compression else stored


def _read(source: Any, size: int) -> memoryview:
    chunk = memoryview(pa.allocate_buffer(size)).cast(
        "B"
    )  # reused pages, unlike a new bytes object's
    return chunk[: source.readinto(chunk)]
