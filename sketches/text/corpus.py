"""Documents laid out as one text, and the way back from a position to a document and an offset."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array, inline, kernel
from motherlode.sketches.text import units
from motherlode.sketches.text.units import END, SEPARATORS, Text, counts_as_unit

MOST_BYTES = 2**30 - 2**20  # of one corpus: positions are 32-bit, with room for a second strand
_BASES, _PAIRED = b"ACGTUMKRYVBHD", b"TGCAAKMYRBVDH"
COMPLEMENT = bytes.maketrans(_BASES + _BASES.lower(), _PAIRED + _PAIRED.lower())
_RESIDUES = b"ACDEFGHIKLMNOPQRSTUVWY"
ALPHABETS = {"dna": (b"ACGTU", b"ACGTT"), "protein": (_RESIDUES, _RESIDUES)}  # as written, as read


@dataclass(frozen=True)
class Reading:
    """How documents are read: in which unit, and whether as DNA on both strands.

    In the alphabets dna and protein, case is ignored and an unknown letter interrupts a sequence.
    """

    unit: str = "char"
    both_strands: bool = False
    alphabet: str = "text"

    def __post_init__(self) -> None:
        if self.unit not in SEPARATORS:
            raise InputError(f'the unit is char, word or line, not "{self.unit}"')
        if self.both_strands and self.unit != "char":
            raise InputError(f"both strands are read by character, not by {self.unit}")
        if self.alphabet not in ("text", *ALPHABETS):
            raise InputError(f'the alphabet is text, dna or protein, not "{self.alphabet}"')
        if self.alphabet != "text" and self.unit != "char":
            raise InputError(f"{self.alphabet} is read by character, not by {self.unit}")
        if self.both_strands and self.alphabet == "protein":
            raise InputError("a protein has no second strand")

    @classmethod
    def of_sequences(cls, unit: str, both_strands: bool, alphabet: str | None) -> "Reading":
        """For the analyses that know alphabets, to which two strands mean DNA."""
        return cls(unit, both_strands, alphabet or ("dna" if both_strands else "text"))

    @property
    def separator(self) -> int:
        return SEPARATORS[self.unit]


def as_documents(column: Any) -> pa.Array:
    """Texts in any Arrow layout, or a sequence of strings, as one array of large strings."""
    if isinstance(column, str):
        raise InputError("documents are several texts; put a single one in a list")
    column = items.as_column(column)
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if kind not in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        raise InputError(f"documents must be text, not {kind}")
    column = column.cast(pa.large_string())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


class Corpus:
    """A null document is empty. A second strand follows its document, behind an END."""

    def __init__(self, column: Any, reading: Reading) -> None:
        column = as_documents(column)
        self.reading = reading
        offsets, self.source = buffers.offsets_and_bytes(
            column.fill_null("") if column.null_count else column
        )
        self.offsets = np.array(offsets if len(offsets) else [0], np.int64)
        lengths = np.diff(self.offsets)
        if lengths.sum() + 2 * len(lengths) > MOST_BYTES:
            raise InputError(f"one shard holds at most {MOST_BYTES:,} bytes; use more shards")
        if reading.separator:
            data = self._separate(int(lengths.sum()) + 2 * len(lengths))
        elif reading.both_strands:
            if not pc.all(pc.string_is_ascii(column), min_count=0).as_py():
                raise InputError("both strands need DNA, and this text is not even ASCII")
            data = units.gather(self.source, self.offsets[:-1].repeat(2), lengths.repeat(2), True)
            self.starts = units.offsets_of(2 * lengths + 2) + 1
            _reverse_second_strands(data, self.starts, buffers.view(COMPLEMENT))
        else:
            data = units.gather(self.source, self.offsets[:-1], lengths, True)
            self.starts = units.offsets_of(lengths + 1) + 1
        if reading.alphabet in ALPHABETS:
            _translate(data, _letters(*ALPHABETS[reading.alphabet]))
        self.text, self.size = Text(data, reading.separator), int(self.starts[-1])

    def _separate(self, room: int) -> Array:
        data, self._origins = units.padded(room), buffers.scratch(room + 1, np.int32)
        self.starts = np.ones(len(self.offsets), np.int64)
        text = Text(data, self.reading.separator)
        _separate(self.source, self.offsets, text, self._origins, self.starts)
        data[self.starts[-1] :] = END
        return data

    def documents_at(self, positions: Array) -> Array:
        return np.searchsorted(self.starts, positions, "right") - 1

    def in_source(self, positions: Array, documents: Array) -> tuple[Array, Array]:
        """The byte of `source` before which each position lies, and if it is on a second strand."""
        within, starts = positions - self.starts[documents], self.offsets[documents]
        if self.reading.separator:
            return starts + self._origins[positions], np.zeros(len(positions), np.bool_)
        lengths = self.offsets[documents + 1] - starts
        is_reversed = within > lengths
        return starts + np.where(is_reversed, 2 * lengths + 1 - within, within), is_reversed

    def places(self, positions: Array) -> tuple[Array, Array]:
        """The document and character offset of ascending positions.

        On a second strand the offset is negated, and is where the match ends on the first.
        """
        documents = self.documents_at(positions)
        at, is_reversed = self.in_source(positions, documents)
        if self.reading.both_strands:
            at -= self.offsets[documents]
            return documents, np.where(is_reversed, -at, at)
        return documents, characters_between(self.source, self.offsets[documents], at)

    def substrings(self, shortest: int) -> int:
        """How many occurrences there are of substrings of at least so many units."""
        ends = np.flatnonzero(self.text.data[: self.size] == END)
        text = Text(buffers.frozen(self.text.data), self.text.separator)
        lengths = np.empty(len(ends) - 1, np.int64)
        _count_units(text, ends[:-1] + 1, ends[1:], lengths)
        fitting = np.maximum(lengths - shortest + 1, 0)
        return int((fitting * (fitting + 1) // 2).sum())


def _letters(written: bytes, read: bytes) -> Array:
    table = np.full(256, END, np.uint8)
    table[list(written + written.lower())] = list(read * 2)
    return table


def characters_between(source: Array, starts: Array, stops: Array) -> Array:
    """The characters in spans of UTF-8. Spans that share their start come shortest first."""
    counts = np.empty(len(starts), np.int64)
    _count_units(Text(source, 0), starts, stops, counts)
    return counts


@inline
def is_space(byte: int) -> bool:
    return byte == 32 or 9 <= byte <= 13


@kernel
def _count_units(text: Text, starts: Array, stops: Array, counts: Array) -> None:
    at = count = 0
    for span in range(len(starts)):
        if span == 0 or starts[span] != starts[span - 1]:
            at, count = starts[span], 0
        for byte in text.data[at : stops[span]]:
            count += counts_as_unit(text, byte)
        at, counts[span] = stops[span], count


@kernel
def _separate(source: Array, offsets: Array, text: Text, origins: Array, starts: Array) -> None:
    """Write each word or line with one separator after it, and where in its document it began."""
    to, by_word = 1, text.separator == 32
    for document in range(len(offsets) - 1):
        first, stop = offsets[document], offsets[document + 1]
        at = first
        while at < stop:
            if by_word and is_space(source[at]):
                at += 1
                continue
            origins[to] = at - first
            while at < stop and not (is_space(source[at]) if by_word else source[at] == 10):
                text.data[to] = source[at]
                at, to = at + 1, to + 1
            if text.data[to - 1] == 13:  # CRLF ends a line as LF does
                to -= 1
            text.data[to] = text.separator
            at, to = at + 1, to + 1
        text.data[to], origins[to] = END, stop - first
        to += 1
        starts[document + 1] = to


@kernel
def _reverse_second_strands(data: Array, starts: Array, complement: Array) -> None:
    for document in range(len(starts) - 1):
        first, last = starts[document], starts[document + 1] - 2
        for i in range((last - first) // 2):
            data[last - i] = complement[data[first + i]]


@kernel
def _translate(data: Array, table: Array) -> None:
    for at in range(len(data)):
        data[at] = table[data[at]]
