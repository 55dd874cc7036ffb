"""The hash of any span of a stretch of text in constant time, after one pass over the stretch.

It is a polynomial in eight-byte words, so that the pass runs as eight independent chains. A
collision costs time and never changes an answer: callers compare bytes, or only read further.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.kernel import U64, Array, inline, load_word
from motherlode.sketches.text.units import ODD, digest, scramble


class Prefixes(NamedTuple):
    hashes: Array  # hashes[i] covers the words at i - 8, i - 16, ... of the stretch
    powers: Array


def prefixes(longest: int) -> Prefixes:
    powers = np.full(longest // 8 + 2, ODD)
    powers[0] = 1
    hashes = buffers.scratch(longest + 16, U64)
    hashes[:8] = 0
    return Prefixes(hashes, np.cumprod(powers))


@inline
def prepare(known: Prefixes, data: Array, start: int, stop: int) -> None:
    for i in range(stop - start - 7):
        word = load_word(data, start + i)
        known.hashes[U64(i + 8)] = known.hashes[U64(i)] * ODD + (word ^ word >> U64(29))


@inline
def span_hash(known: Prefixes, data: Array, prepared_at: int, start: int, stop: int) -> U64:
    words, first = U64(stop - start) >> U64(3), U64(start - prepared_at)
    if not words:
        return scramble(digest(data, start, stop))
    whole = known.hashes[first + U64(8) * words] - known.hashes[first] * known.powers[words]
    return scramble(scramble(whole) ^ load_word(data, stop - 8))
