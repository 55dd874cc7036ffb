"""The few documents that a page quotes, found by reading the input again on this machine."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.inputs.documents import Opened
from motherlode.sketches.text.corpus import as_documents

MOST_BYTES = 500 * 10**6  # that are read for a page, however large the input
LONGEST = 10**7  # characters of a document that are searched for marks
_SPACE = r"[ \t\n\v\f\r]"


class Document(NamedTuple):
    id: str
    text: str


class Mention(NamedTuple):
    document: Document
    start: int
    stop: int


class _Piece(NamedTuple):
    first_row: int
    ids: pa.Array
    texts: pa.Array

    def document(self, place: int) -> Document:
        text = pc.utf8_slice_codeunits(self.texts.slice(place, 1), 0, LONGEST)[0].as_py()
        return Document(str(self.ids[place].as_py()), text or "")


def at_rows(
    opened: Opened, rows: Collection[int], in_reference: bool = False
) -> dict[int, Document]:
    found = {}
    for piece in _pieces(opened, in_reference) if rows else ():
        stop = piece.first_row + len(piece.texts)
        for row in (row for row in rows if piece.first_row <= row < stop):
            found[row] = piece.document(row - piece.first_row)
        if stop > max(rows):
            break
    return found


def with_ids(opened: Opened, ids: Collection[str]) -> dict[str, Document]:
    """The first with each."""
    found: dict[str, Document] = {}
    for piece in _pieces(opened) if ids else ():
        spelled = piece.ids.cast(pa.large_string())
        for name in set(ids) - set(found):
            if (place := pc.index(spelled, name).as_py()) >= 0:
                found[name] = piece.document(place)
        if len(found) == len(set(ids)):
            break
    return found


def mentions(opened: Opened, phrases: Sequence[str], each: int) -> list[list[Mention]]:
    """The first few occurrences of each phrase."""
    patterns, found = (
        [_pattern(opened, text) for text in phrases],
        [list[Mention]() for _ in phrases],
    )
    for piece in _pieces(opened):
        for pattern, own in zip(patterns, found, strict=True):
            if len(own) < each:
                is_in = pc.match_substring_regex(piece.texts, pattern).fill_null(False)
                places = np.flatnonzero(is_in.to_numpy(zero_copy_only=False))[:each]
                for document in map(piece.document, places):
                    matches = zip(range(each), re.finditer(pattern, document.text), strict=False)
                    some = [Mention(document, *match.span(1)) for _, match in matches]
                    own += some[:1] if len(places) > 1 else some
        if all(len(own) >= each for own in found):
            break
    return [own[:each] for own in found]


def as_read(opened: Opened, text: str) -> str:
    """With the white space that the job's passages have."""
    unit = opened.texts.reading.unit
    if unit == "word":
        return re.sub(f"{_SPACE}+", " ", text).strip(" ")
    return text.replace("\r\n", "\n") if unit == "line" else text


def _pattern(opened: Opened, phrase: str) -> str:
    """One that RE2 and Python read alike."""
    reading = opened.texts.reading
    literal = "".join(f"\\x{ord(c):02x}" if c.isascii() and not c.isalnum() else c for c in phrase)
    if reading.unit == "word":
        words = literal.replace(r"\x20", f"{_SPACE}+")
        return f"(?:^|{_SPACE})({words})(?:{_SPACE}|$)"
    if reading.unit == "line":
        lines = literal.replace(r"\x0a", r"\r?\n")
        return rf"(?:^|\n)({lines})(?:\r?\n|$)"
    return f"{'(?i)' * (reading.alphabet in ('dna', 'protein'))}({literal})"


def _pieces(opened: Opened, in_reference: bool = False) -> Iterator[_Piece]:
    row = size = 0
    for documents in opened.read_here(in_reference):
        rows = documents.rows
        has_ids = opened.texts.id in rows.schema.names
        ids = rows[opened.texts.id] if has_ids else pa.array(row + np.arange(len(rows)))
        texts = as_documents(rows[opened.texts.text])
        yield _Piece(row, ids, texts)
        row, size = row + len(rows), size + texts.nbytes
        if size > MOST_BYTES:
            return
