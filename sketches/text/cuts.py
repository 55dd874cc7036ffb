"""Cutting marked L-grams out of documents, without breaking or joining words."""

import numpy as np
import pyarrow as pa

from motherlode.sketches.kernel import Array, inline, kernel
from motherlode.sketches.text import arrays, units
from motherlode.sketches.text.corpus import Corpus, characters_between, is_space

LONGEST_WORD = 40  # characters. Anything longer without a space is code or data, and may be cut


def cut(corpus: Corpus, starts: Array, stops: Array) -> tuple[pa.Array, Array]:
    """The documents without these spans of the corpus, and the characters that each lost."""
    documents, starts, stops = placed(corpus, starts, stops)
    count = len(corpus.offsets) - 1
    lost_bytes, lost_characters = np.zeros((2, count), np.int64)
    np.add.at(lost_bytes, documents, stops - starts)
    np.add.at(lost_characters, documents, characters_between(corpus.source, starts, stops))
    kept = np.concatenate([corpus.offsets[:1], stops])
    data = units.gather(corpus.source, kept, np.concatenate([starts, corpus.offsets[-1:]]) - kept)
    offsets = units.offsets_of(np.diff(corpus.offsets) - lost_bytes)
    return arrays.strings(offsets, data[1:]), lost_characters


def placed(corpus: Corpus, starts: Array, stops: Array) -> tuple[Array, Array, Array]:
    """What `cut` takes out for these spans: documents, and bytes of the source."""
    documents, starts, stops = _in_source(corpus, starts, stops)
    if not corpus.reading.separator:
        _spare_words(corpus.source, corpus.offsets, documents, starts, stops)
    return documents, starts, stops


def _in_source(corpus: Corpus, starts: Array, stops: Array) -> tuple[Array, Array, Array]:
    """The spans as bytes of the documents, in order, joined where they touch."""
    documents = corpus.documents_at(starts)
    (starts, is_reversed), (stops, _) = (corpus.in_source(at, documents) for at in (starts, stops))
    documents, starts, stops = documents[~is_reversed], starts[~is_reversed], stops[~is_reversed]
    is_edge = np.ones(len(starts) + 1, np.bool_)
    is_edge[1:-1] = (starts[1:] > stops[:-1]) | (documents[1:] != documents[:-1])
    return documents[is_edge[:-1]], starts[is_edge[:-1]], stops[is_edge[1:]]


@inline
def _is_unspaced(source: Array, at: int) -> bool:
    """Whether a character starts here from a script that puts no spaces between words."""
    byte = source[at]
    if byte == 0xE0:  # Thai, Lao, Tibetan
        return source[at + 1] >= 0xB8
    if byte == 0xE1:  # Myanmar, Khmer
        return source[at + 1] <= 0x81 or 0x9E <= source[at + 1] <= 0x9F
    return 0xE3 <= byte <= 0xE9 or byte == 0xEF  # kana, Han, full-width forms


@inline
def _word_around(source: Array, first: int, stop: int, at: int) -> tuple[int, int]:
    """The word of the document first:stop that a cut at this position would break, if any."""
    left, right, length = at, at, 0
    while left > first and not is_space(source[left - 1]) and length <= LONGEST_WORD:
        left -= 1
        length += LONGEST_WORD + 1 if _is_unspaced(source, left) else source[left] & 0xC0 != 0x80
    while right < stop and not is_space(source[right]) and length <= LONGEST_WORD:
        length += LONGEST_WORD + 1 if _is_unspaced(source, right) else source[right] & 0xC0 != 0x80
        right += 1
    if left == at or right == at or length > LONGEST_WORD or (left == first and right == stop):
        return at, at
    return left, right


@kernel
def _spare_words(
    source: Array, offsets: Array, documents: Array, starts: Array, stops: Array
) -> None:
    for span in range(len(starts)):
        first, end = offsets[documents[span]], offsets[documents[span] + 1]
        start = _word_around(source, first, end, starts[span])[1]
        stop = _word_around(source, first, end, stops[span])[0]
        is_inside = first < start < stop < end
        if is_inside and not is_space(source[start - 1]) and not is_space(source[stop]):
            # One space stays, or the words on either side would become one.
            if is_space(source[stop - 1]):
                stop -= 2 if source[stop - 1] == 10 and source[stop - 2] == 13 else 1
            elif is_space(source[start]):
                start += 2 if source[start] == 13 and source[start + 1] == 10 else 1
        if start >= stop:
            start = stop = starts[span]
        starts[span], stops[span] = start, stop
