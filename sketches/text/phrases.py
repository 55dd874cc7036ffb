"""Short texts as phrases of numbered units, for comparing them in pairs."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers
from motherlode.sketches.index import Index
from motherlode.sketches.kernel import U64, Array, kernel
from motherlode.sketches.text import arrays, units
from motherlode.sketches.text.corpus import Corpus, Reading, as_documents
from motherlode.sketches.text.slots import Slots
from motherlode.sketches.text.units import digest, scramble


class Coded(NamedTuple):
    """Equal units have equal codes, and so have equal bigrams. No code is both."""

    texts: Array  # text t has the phrases from texts[t] up to texts[t + 1]
    phrases: Array  # and phrase p the units from phrases[p] up to phrases[p + 1]
    units: Array
    bigrams: Array  # the one that ends at each unit; 0 at the start of a phrase


class Spelling(NamedTuple):
    data: Array
    starts: Array  # the bytes of each unit, with its separator
    stops: Array


class Phrases:
    """Without a separator each text is one phrase. With one, white space around it is dropped.

    A space as the separator stands for any white space.
    """

    def __init__(self, texts: pa.Array, unit: str, separator: str | None) -> None:
        phrases, owners = as_documents(texts), np.arange(len(texts))
        if separator:
            is_blank = separator == " "
            split = (
                pc.utf8_split_whitespace(phrases)
                if is_blank
                else pc.split_pattern(phrases, separator)
            )
            owners = buffers.values(pc.list_parent_indices(split), np.int64)
            phrases = pc.utf8_trim_whitespace(split.flatten())
            kept = np.flatnonzero(buffers.values(pc.binary_length(phrases), np.int64))
            phrases, owners = phrases.take(arrays.integers(kept)), owners[kept]
        self._slots = Slots(Corpus(phrases, Reading(unit)))
        self._texts = np.searchsorted(owners, np.arange(len(texts) + 1))
        self._phrases = units.offsets_of(self._slots.lengths())
        self.lengths = np.diff(self._phrases[self._texts])

    def coded(self) -> tuple[Coded, Spelling]:
        slots, index = self._slots, Index()
        at = np.delete(np.arange(slots.count), slots.ends)
        spelling = Spelling(slots.corpus.text.data, slots.positions(at), slots.positions(at + 1))
        prints, codes = np.empty((len(at), 2), U64), np.empty((2, len(at)), np.int32)
        _print_units(spelling, prints)
        index.number(prints, codes[0])
        _print_bigrams(codes[0], prints)
        index.number(prints, codes[1])
        codes += 1
        codes[1, self._phrases[self._phrases < len(at)]] = 0
        return Coded(self._texts, self._phrases, codes[0], codes[1]), spelling


@kernel
def _print_units(spelling: Spelling, prints: Array) -> None:
    for at in range(len(prints)):
        hashed = digest(spelling.data, spelling.starts[at], spelling.stops[at])
        prints[at, 0], prints[at, 1] = scramble(hashed), hashed | U64(1 << 63)


@kernel
def _print_bigrams(codes: Array, prints: Array) -> None:
    for at in range(len(prints)):
        both = U64(codes[at - 1]) << U64(32) | U64(codes[at])
        prints[at, 0], prints[at, 1] = scramble(both), both
