"""What all formats with a record a line share: splitting, blocks, line numbers and UTF-8."""

import codecs
import enum
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.pipelines.readers import spans
from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.layout import Block, Decoded, Layout, Place
from motherlode.pipelines.readers.spans import PADDING, Spans
from motherlode.pipelines.readers.text.stream import DamagedStream, TextStream
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array

LONGEST_RECORD = 1 << 28
FIRST_LINE = Place("line", 1)


class Ending(enum.Enum):
    """How much of its last bytes a text gives up."""

    CLOSED = "all"
    OPEN = "records that more bytes could not change"
    STALLED = "whole lines, so that an unclosed quote holds nothing up"


class Cut(NamedTuple):
    block: Array
    start: int  # of the records; a header comes before
    end: int
    lines: int
    place: Place
    stored: int  # bytes


class TextLayout(Layout):
    def __init__(self, stream: TextStream) -> None:
        self.file, self.stream = stream.file, stream
        self.data_start = 0  # in the UTF-8 text: where the mark, titles and header end

    def splits(self, size: int) -> list[range | None]:
        total = self.file.size or 0
        if not self.stream.is_seekable or total < 2 * size:
            return [None]
        cuts = [0]
        with self.file.open() as stored:
            for offset in range(size, total - size // 2, size):
                stored.seek(start := max(offset, cuts[-1], self.data_start))
                if cut := self._cut_near(stored):
                    cuts.append(start + cut)
        return [range(*pair) for pair in zip(cuts, [*cuts[1:], total], strict=True)]

    def blocks(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        first = Place("line", 1, part.start if part else 0)
        return (self.block(cut, columns) for cut in self.cut(self.stream.chunks(part), first))

    def _sample(self, columns: Sequence[str]) -> pa.RecordBatch:
        head = self.stream.head()
        ending = Ending.CLOSED if len(head) < 1 << 16 else Ending.OPEN
        first = next(self.cut([(head, 0)], ending=ending), None)
        return self._decode(first, columns).batch if first else self._no_sample(columns)

    def block(self, cut: Cut, columns: Sequence[str]) -> Block:
        return Block(partial(self._decode, cut, columns), cut.stored)

    def cut(
        self,
        text: Iterable[tuple[Any, int]],
        place: Place = FIRST_LINE,
        ending: Ending = Ending.CLOSED,
    ) -> Iterator[Cut]:
        """Blocks of whole records, from chunks of text that start at `place`."""
        skip, chunks = self.data_start if place == FIRST_LINE else 0, iter(text)
        waiting: list[Array | bytes] = []
        size = stored = tried = 0
        while True:
            try:
                chunk, taken = next(chunks, (b"", 0))
            except DamagedStream as error:
                raise InputError(f"{where(self.file, place)} or later: {error}") from error
            waiting.append(chunk)
            size, stored = size + len(chunk), stored + taken
            # Doubling keeps a long record linear.
            if chunk and size < max(min(2 * tried, skip + LONGEST_RECORD + 1), skip + 1):
                continue
            block = spans.padded(*waiting)
            if chunk or ending is Ending.OPEN:
                end = self._whole_records(block, skip, size) if size > skip else 0
            else:
                end = size if ending is Ending.CLOSED else spans.after_last_line(block, size)
            if chunk and end <= skip:
                if (tried := size) > skip + LONGEST_RECORD:
                    raise too_long(self.file, place)
                continue
            waiting, size, tried = [block[end:size].copy()], size - end, 0
            block[end : end + PADDING] = spans.LF
            lines = spans.count_lines(block, 0, end) + (end > 0 and block[end - 1] == spans.CR)
            if end > skip:
                yield Cut(block, skip, end, int(lines), place, stored)
            if not chunk:
                return
            place, skip, stored = place._replace(number=place.number + int(lines)), 0, 0

    def _cut_near(self, stored: BinaryIO) -> int:
        """How far on a record surely starts, or 0 if none is found nearby."""
        return stored.read(1 << 16).find(b"\n") + 1

    def _whole_records(self, block: Array, start: int, end: int) -> int:
        """Where the last record that is surely whole ends."""
        return spans.after_last_line(block, end)

    @abstractmethod
    def _scan(
        self, block: Array, start: int, end: int, columns: Sequence[str], found: Spans
    ) -> int:
        """Fill `found`, and return its number of rows."""

    @abstractmethod
    def _explain(self, fault: int) -> str: ...

    def _unescape(self, offsets: Array, data: Array, ends: Array) -> None:
        """Rewrite in place the cells whose end is negative."""

    def _finish(self, column: pa.Array) -> pa.Array:
        return column

    def _decode(self, cut: Cut, columns: Sequence[str]) -> Decoded:
        block, start, end, lines, first, _ = cut
        if first == FIRST_LINE and block[:3].tobytes() == codecs.BOM_UTF8:
            start = max(start, len(codecs.BOM_UTF8))
        if lacking := self.folder_columns.keys() & columns:
            raise KeyError(lacking)  # a scanner would leave its cells unset
        found = spans.new_spans(len(columns), lines + 1)
        count = self._scan(block, start, end, columns, found)
        records, codes = found.records[:count], found.faults[:count]

        def describe(rows: Array) -> Iterator[tuple[Place, str]]:
            line, counted = first.number, 0
            for position, stop in records[rows].tolist():
                line, counted = line + spans.count_lines(block, counted, position), position
                text = block[position:stop].tobytes().decode(errors="backslashreplace")
                yield first._replace(number=line), text

        undecoded, faulty = _undecoded_rows(block[:end], records), np.flatnonzero(codes)
        for place, _ in describe(faulty[codes[faulty] == spans.OTHER_HEADER]):
            raise InputError(f"{where(self.file, place)}: the columns change here; split the file")
        found.starts[:, faulty] = found.starts[:, undecoded] = spans.NULL
        cells = [self._column(block, found, number, count) for number in range(len(columns))]
        faults = [
            (undecoded, lambda _: self.stream.wrong_encoding()),
            (faulty, lambda row: self._explain(int(codes[row]))),
        ]
        return Decoded(pa.record_batch(cells, list(columns)), describe, faults)

    def _column(self, block: Array, found: Spans, number: int, count: int) -> pa.Array:
        starts, ends = found.starts[number, :count], found.ends[number, :count]
        unescape = partial(self._unescape, ends=ends) if ends.min(initial=0) < 0 else None
        return self._finish(spans.text_array([spans.Cells(block, starts, ends)], unescape))


def _undecoded_rows(text: Array, records: Array) -> Array:
    """The rows that are not valid UTF-8."""
    if text.max(initial=0) >= 0x80 and len(records):
        bounds = pa.py_buffer(np.array([0, len(text)], np.int32))
        try:
            pa.Array.from_buffers(pa.string(), 1, [None, bounds, pa.py_buffer(text)]).validate(
                full=True
            )
        except pa.ArrowInvalid:
            # A bad byte and only a bad byte changes on a round trip that replaces it with "?".
            mended = text.tobytes().decode(errors="surrogateescape").encode(errors="replace")
            changed = np.flatnonzero(np.frombuffer(mended, np.uint8) != text)
            before_start, before_end = np.searchsorted(changed, records.T)
            return np.flatnonzero(before_end > before_start)
    return np.zeros(0, np.int64)


def head_text(stream: TextStream, size: int = 1 << 16) -> tuple[str, int, bool]:
    """The start of a file as text, the bytes of its byte-order mark, and whether that is all."""
    head = stream.head(size)
    mark = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    return head[mark:].decode(errors="surrogateescape"), mark, len(head) < size


def check_encoding(stream: TextStream, text: str) -> None:
    """Refuse a header that did not decode, which no record can be read without."""
    if found := re.search("[\udc80-\udcff\0]", text):
        line = len((text[: found.start()] + ".").splitlines())
        raise InputError(f"{stream.file.name}, line {line}: {stream.wrong_encoding()}")


class LineCounter:
    """The lines before byte offsets of a file. Asked in ascending order, it reads the file once."""

    def __init__(self, file: File) -> None:
        self._file, self._offset, self._lines = file, 0, 0

    def before(self, offset: int) -> int:
        if offset < self._offset:
            self._offset = self._lines = 0
        if offset > self._offset:
            with self._file.open() as stored:
                for start in range(self._offset, offset, 1 << 22):
                    size = min(1 << 22, offset - start)
                    stored.seek(start)
                    self._lines += spans.count_lines(spans.padded(stored.read(size + 1)), 0, size)
            self._offset = offset
        return self._lines


def where(file: File, place: Place) -> str:
    return f"{file.name}, {place.unit} {LineCounter(file).before(place.after_byte) + place.number}"


def too_long(file: File, place: Place) -> InputError:
    return InputError(f"{where(file, place)}: a record is longer than 256 MB")
