"""XML and JSON files of any size as nodes, and JSON Lines as a column of documents."""

import codecs
import itertools
import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.readers.files import COMPRESSIONS, File
from motherlode.pipelines.readers.layout import Hints
from motherlode.pipelines.readers.spans import Spans
from motherlode.pipelines.readers.text.json_lines import JsonLines
from motherlode.pipelines.readers.text.stream import DamagedStream, TextStream
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array

JSON_DOCUMENTS, DOCUMENT = "JSON lines as documents", "$"
_BATCHES_AHEAD = 3  # about what one sweep takes in
_NULL_FIELD = r'"(?:[^"\\]|\\.)*":null'
_ALIASES = {"windows-31j": "cp932"}  # registered names that Python lacks
_LONGEST_DTD = 1 << 24
_SMALLEST_PIECE, _LARGEST_PIECE = 1 << 22, 1 << 28
_DECLARED = re.compile(rb"<\?xml[^>]*\sencoding\s*=\s*[\"']([\w.:-]+)")


class JsonDocuments(JsonLines):
    """`DOCUMENT` is the whole line."""

    def types(self) -> dict[str, pa.DataType]:
        return super().types() | {DOCUMENT: pa.string()}

    def _scan(
        self, block: Array, start: int, end: int, columns: Sequence[str], found: Spans
    ) -> int:
        count = super()._scan(block, start, end, columns, found)
        if DOCUMENT in columns:
            column = columns.index(DOCUMENT)
            found.starts[column, :count], found.ends[column, :count] = found.records[:count].T
        return count


def rows_as_json(name: str, is_column: bool, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Typed rows, or their one nested column, as documents. A null field is one that the row lacks."""
    from motherlode.pipelines.writers.json_lines import to_json

    values = batch[0] if is_column else batch.to_struct_array()
    texts = pc.replace_substring_regex(to_json(values), f",{_NULL_FIELD}", "")
    texts = pc.replace_substring_regex(texts, rf"\{{{_NULL_FIELD},?", "{")
    yield pa.record_batch([pc.if_else(values.is_valid(), texts, None)], [name])


class Stopped(Exception):
    """A live stream was left before its end, so what is still open is no fault."""


@dataclass(frozen=True)
class TreeFiles:
    """The nodes of some files, in order, each time that it is iterated."""

    files: Sequence[File]
    hints: Hints
    values: bool
    attributes: bool
    progress: Callable[[int], None] | None = None
    arriving: Callable[[File], Iterator[tuple[Any, int]]] | None = None  # a live file's bytes
    reads_ahead: bool = False  # on a thread of its own, for a core that has nothing else to do

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return _ahead(self._batches()) if self.reads_ahead else self._batches()

    def _batches(self) -> Iterator[pa.RecordBatch]:
        from motherlode.sketches.trees.nodes import Malformed

        for file in self.files:
            try:
                yield from self._nodes(file)
            except Stopped:
                return
            except Malformed as error:
                raise InputError(f"{file.name}, {error}") from None
            except DamagedStream as error:
                raise InputError(f"{file.name}: {error}") from None

    def _nodes(self, file: File) -> Iterator[pa.RecordBatch]:
        from motherlode.sketches.trees.json_nodes import JsonScanner
        from motherlode.sketches.trees.xml_nodes import XmlScanner

        scanner: Any = None
        chunks = self.arriving(file) if self.arriving else TextStream(file, "utf-8").chunks(None)
        for text, stored in _in_utf8(chunks, self.hints.encoding):
            if not scanner and (start := bytes(text).lstrip()[:1]):
                format = self.hints.format or ("xml" if start == b"<" else file.suffix[1:])
                scanner = (
                    XmlScanner(self.values, self.attributes, partial(_dtd_beside, file))
                    if format == "xml"
                    else JsonScanner(self.values, is_lines=format in ("jsonl", "ndjson"))
                )
            if scanner:
                yield scanner.nodes(text, False)
            if self.progress:
                self.progress(stored)
        if scanner:
            yield scanner.nodes(b"", True)


def _ahead(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    with ThreadPoolExecutor(1, "motherlode") as reader:
        coming = deque(reader.submit(next, batches, None) for _ in range(_BATCHES_AHEAD))
        while (batch := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, batches, None))
            yield batch


def in_pieces(files: Sequence[File], workers: int) -> Iterator[list[File]]:
    """Runs of files for one worker each. A file is not cut: depth shows only from its start."""
    total = sum(file.size or 0 for file in files)
    piece, size, wanted = [], 0, min(max(total // (4 * workers), _SMALLEST_PIECE), _LARGEST_PIECE)
    for file in files:
        piece.append(file)
        if (size := size + (file.size or 0) + 4096) >= wanted:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece


def _in_utf8(chunks: Iterator[tuple[Any, int]], given: str) -> Iterator[tuple[Any, int]]:
    """From the encoding that is given, or else that of the text's mark or XML declaration."""
    head, first = b"", []
    for chunk, stored in chunks:
        first.append((chunk, stored))
        head += bytes(chunk[:256])
        if len(head) >= 256 or re.search(rb"[>}\]]", head):
            break
    named = _declared(head) if given == "utf-8" else given
    try:
        encoding = TextStream(File("", "", 0), _ALIASES.get(named.lower(), named)).encoding
    except InputError as error:
        raise DamagedStream(f"{error} with --encoding") from None
    is_plain = encoding == "utf-8" and not head.startswith(codecs.BOM_UTF8)
    decoder = codecs.getincrementaldecoder(encoding + "-sig" * (encoding == "utf-8"))(
        "surrogateescape"
    )
    for chunk, stored in itertools.chain(first, chunks):
        try:
            yield (
                chunk if is_plain else decoder.decode(bytes(chunk)).encode(errors="surrogatepass"),
                stored,
            )
        except UnicodeError:
            raise DamagedStream(f"the text is not {encoding}; give its --encoding") from None


def _declared(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    found = _DECLARED.match(head)
    # A declaration that can be read a byte at a time is in no UTF-16, whatever it says.
    return found[1].decode() if found and b"16" not in found[1][3:6] else "utf-8"


def _dtd_beside(file: File, name: str) -> bytes | None:
    """Only a `.dtd` file in the document's own folder is ever opened."""
    base = re.split(r"[/\\]", name)[-1]
    for suffix in ["", *COMPRESSIONS] if base.lower().endswith(".dtd") and file.size else ():
        if os.path.isfile(path := os.path.join(os.path.dirname(file.path), base + suffix)):
            dtd = TextStream(File(base + suffix, path, os.path.getsize(path)), "utf-8")
            return dtd.head(_LONGEST_DTD)
    return None
