"""A whole file as one row: its path as `id`, and its `text`. A tar archive has a row a member."""

import tarfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.pipelines.readers.files import File, split_suffixes
from motherlode.pipelines.readers.layout import Block, Decoded, Hints, Layout, Place
from motherlode.pipelines.readers.text.stream import TextStream
from motherlode.sketches.errors import InputError
from motherlode.sketches.text import arrays

ARCHIVES = (".tar", ".tgz")
_LONGEST, _PIECE = 1 << 30, 1 << 20


class WholeFile(Layout):
    """Line ends stay as they are."""

    def __init__(self, file: File, hints: Hints) -> None:
        self.file, self.columns = file, ["id", "text"]
        self._stream = TextStream(file, hints.encoding)

    def types(self) -> dict[str, pa.DataType]:
        return dict.fromkeys(self.columns, pa.large_string())

    def blocks(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        stored = self.file.size or 0
        for name, data in self._members():
            yield Block(partial(self._decode, name, data, columns), stored)
            stored = 0

    def _members(self) -> Iterator[tuple[str, bytes]]:
        try:
            with self.file.open() as stored:
                suffix, compression = split_suffixes(self.file.name)
                source = pa.input_stream(stored, compression) if compression else stored
                if suffix not in ARCHIVES:
                    yield _whole(self.file.name, source)
                    return
                with tarfile.open(fileobj=source, mode="r|*") as archive:
                    for member in archive:
                        if member.isfile() and (content := archive.extractfile(member)):
                            yield _whole(f"{self.file.name}/{member.name}", content)
                    while source.read(_PIECE):  # a compressed archive's checksum is at its very end
                        pass
        except (OSError, tarfile.TarError) as error:
            raise InputError(f"{self.file.name} is cut short or damaged: {error}") from error

    def _decode(self, name: str, data: bytes, columns: Sequence[str]) -> Decoded:
        line, faults = 1, []
        try:
            text = data.decode(self._stream.encoding).removeprefix("\ufeff").encode()
        except UnicodeError as error:
            member = "" if name == self.file.name else f"in {name}, "
            line, text = data.count(b"\n", 0, getattr(error, "start", 0)) + 1, b""
            faults = [(np.zeros(1, np.int64), lambda _: member + self._stream.wrong_encoding())]
        cells = {"id": name.encode(errors="backslashreplace"), "text": text}
        row = [arrays.strings(np.array([0, len(cells[key])]), cells[key]) for key in columns]
        described = [(Place("line", line), name)]
        return Decoded(pa.record_batch(row, list(columns)), lambda _: iter(described), faults)


def _whole(name: str, source: Any) -> tuple[str, bytes]:
    """A small archive may hold a file of any size."""
    pieces = list(islice(iter(partial(source.read, _PIECE), b""), _LONGEST // _PIECE + 1))
    if sum(map(len, pieces)) > _LONGEST:
        raise InputError(
            f"{name} is over 1 GB, too much for one document; cut it, or give --format lines"
        )
    return name, b"".join(pieces)
