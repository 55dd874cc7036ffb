"""FASTA: a record is a `>` line, whose first word is its id, and the sequence lines after it."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.readers.layout import Hints
from motherlode.pipelines.readers.spans import CR, LF, Spans
from motherlode.pipelines.readers.text.layout import TextLayout, check_encoding, head_text
from motherlode.pipelines.readers.text.stream import TextStream
from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.text import arrays, units

_MARK = ord(">")
_SHORT_WORD, _LONG_WORD = 8, 20
_PROTEIN_ONLY = "EFILPQ"  # a third of a protein, and no code for a base


class Fasta(TextLayout):
    def __init__(self, stream: TextStream, _: Hints) -> None:
        super().__init__(stream)
        text = head_text(stream)[0]
        self.columns = ["id", "description", "text"] if text.strip() else []
        if self.columns and not text.lstrip("\r\n").startswith(">"):
            check_encoding(stream, text[:100])
            raise InputError(f"{self.file.name}, line 1: a FASTA file starts with a > line")
        letters = re.sub(r">[^\r\n]*|\s", "", text).upper()
        is_protein = 50 * sum(map(letters.count, _PROTEIN_ONLY)) > len(letters)
        self.alphabet = "protein" if is_protein else "dna"

    def splits(self, size: int) -> list[range | None]:
        return [None]

    def _whole_records(self, block: Array, start: int, end: int) -> int:
        return int(_headers(block, start + 1, end).max(initial=0))

    def _scan(
        self, block: Array, start: int, end: int, columns: Sequence[str], found: Spans
    ) -> int:
        heads = _headers(block, start, end)
        blanks = np.flatnonzero(block[: end + 1] <= ord(" "))
        breaks = blanks[(block[blanks] == LF) | (block[blanks] == CR)]
        named, described = (ends[np.searchsorted(ends, heads)] for ends in (blanks, breaks))
        cells = {
            "id": (heads + 1, named),
            "description": (np.minimum(named + 1, described), described),
            "text": (described, np.append(heads[1:], end)[: len(heads)]),
        }
        found.records[: len(heads)] = np.column_stack([heads, cells["text"][1]])
        found.faults[: len(heads)] = 0
        for number, name in enumerate(columns):
            found.starts[number, : len(heads)], found.ends[number, : len(heads)] = cells[name]
        return len(heads)

    def _explain(self, fault: int) -> str:
        raise AssertionError("only its encoding can be wrong with a record")

    def _finish(self, column: pa.Array) -> pa.Array:
        """A sequence is the only cell that starts with a line break. It loses all white space."""
        offsets, data = buffers.offsets_and_bytes(column)
        data = data[: offsets[-1] if len(offsets) else 0]
        if not len(data) or data[0] not in (LF, CR):
            return column
        blanks = np.flatnonzero(data <= ord(" "))
        starts = np.append(0, blanks + 1)
        joined = units.gather(data, starts, np.append(blanks, len(data)) - starts)
        bare = arrays.strings(offsets - np.searchsorted(blanks, offsets), joined[1:]).cast(
            column.type
        )
        return pc.if_else(column.is_valid(), bare, column) if column.null_count else bare


def looks_like_fasta(stream: TextStream) -> bool:
    """By its start. Quoted mail opens with > too, and a reply may be a single word."""
    lines = [line.rstrip() for line in head_text(stream)[0].splitlines() if line.strip()]
    if not lines or not lines[0].startswith(">"):
        return False
    rows = [line for line in lines if not line.startswith(">")]
    letters = re.sub(r"[*.-]", "", "".join(rows))
    if not (letters.isascii() and letters.isalpha()):
        return False
    longest = max(sum(map(str.isalpha, row)) for row in rows)
    is_typical = letters.isupper() and not lines[0].startswith(("> ", ">>"))
    if 10 * sum(map(letters.upper().count, "ACGTUN")) >= 9 * len(letters):
        return is_typical or longest >= _SHORT_WORD
    return longest >= (_SHORT_WORD if is_typical else _LONG_WORD)


def _headers(block: Array, start: int, end: int) -> Array:
    marks = np.flatnonzero(block[start:end] == _MARK) + start
    before = block[marks - 1]  # at the block's start, its last byte of padding: a line feed
    return marks[(before == LF) | (before == CR) | (marks == 3) & (block[0] == 0xEF)]
