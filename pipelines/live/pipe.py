"""Standard input, or another pipe, read as its lines come."""

import codecs
import os
import re
import select
import time
from collections.abc import Callable, Iterator

from motherlode.pipelines.live.feed import Arrival, Feed, Sample
from motherlode.pipelines.live.tail import RECORD, STALLED_AFTER, stretch_of
from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.formats import open_layout
from motherlode.pipelines.readers.text.layout import (
    FIRST_LINE,
    LONGEST_RECORD,
    Ending,
    TextLayout,
    too_long,
)
from motherlode.pipelines.readers.text.stream import CHUNK_BYTES, TextStream
from motherlode.sketches.errors import InputError

_FIRST_LINES = 0.3  # seconds to wait for more, since a title may stand above the header


class PipeFeed(Feed):
    def __init__(self, file: File, say: Callable[[str], None]) -> None:
        super().__init__(say)
        self._file, self._pipe, self._text = file, file.open(), bytearray()
        self._layout: TextLayout | None = None
        self._decoder: codecs.IncrementalDecoder | None = None
        self._place, self._has_ended, self._moved = FIRST_LINE, False, time.monotonic()

    def sample(self) -> File | None:
        self._read(0)
        if not (self._has_ended or re.search(RECORD, self._text)):
            self._check_length()
            return None
        self._read(_FIRST_LINES)
        whole = len(self._text) if self._has_ended else self._text.rfind(b"\n") + 1
        text = bytes(self._text[:whole])
        if self._decoder:  # a sample is opened with the stream's own encoding
            text = text.decode(errors="replace").encode(self.hints.encoding, "replace")
        return Sample.of(self._file.name, text)

    def arrivals(self) -> Iterator[Arrival]:
        if not self._layout:
            if not (sample := self.sample()):
                return
            layout = open_layout(sample, self.hints)
            if not isinstance(layout, TextLayout):
                raise InputError(f"{self._file.name} is read live, so it must have a record a line")
            self._layout, self._moved = layout, time.monotonic()
        while True:
            has_more = self._read(0)
            is_stalled = time.monotonic() - self._moved > STALLED_AFTER
            yield from self._cut(Ending.STALLED if is_stalled and not has_more else Ending.OPEN)
            if not has_more:
                return

    def remainder(self) -> Iterator[Arrival]:
        self._read(0)
        yield from self._cut(Ending.STALLED)

    def wait(self) -> None:
        select.select([self._pipe], [], [], 0.2)

    def close(self) -> None:
        self._pipe.close()

    def _cut(self, ending: Ending) -> Iterator[Arrival]:
        layout, ending = self._layout, Ending.CLOSED if self._has_ended else ending
        if layout and layout.columns and self._text:
            for cut in list(layout.cut([(self._text, 0)], self._place, ending)):
                del self._text[: cut.end]
                self._place = cut.place._replace(number=cut.place.number + cut.lines)
                self._moved = time.monotonic()
                yield Arrival(self._file.name, stretch_of(layout, cut))
        self._check_length()
        self._moved = self._moved if self._text else time.monotonic()
        self.is_over = self._has_ended

    def _check_length(self) -> None:
        if len(self._text) > LONGEST_RECORD:
            raise too_long(self._file, self._place)

    def _read(self, patience: float) -> bool:
        """About a chunk. Returns whether there may be more."""
        enough = 2 * len(self._text) + CHUNK_BYTES  # doubling keeps a long record linear
        deadline = time.monotonic() + max(patience, 0.1)
        if (
            not self._decoder
            and (encoding := TextStream(Sample.of(""), self.hints.encoding).encoding)[:5] != "utf-8"
        ):
            self._decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
        while len(self._text) < enough and time.monotonic() < deadline:
            if self._has_ended or not select.select([self._pipe], [], [], max(patience, 0.002))[0]:
                return False
            data = os.read(self._pipe.fileno(), CHUNK_BYTES // 4)
            self._has_ended = not data
            self._text += (
                self._decoder.decode(data).encode("utf-8", "surrogatepass")
                if self._decoder
                else data
            )
        return True
