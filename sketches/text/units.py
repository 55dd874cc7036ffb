"""Text as kernels see it: UTF-8 bytes, in units that are characters, words or lines.

Every word or line ends in its separator, so no unit is a prefix of another, and equal bytes are
equal units. `END`, a byte that UTF-8 never uses, stands before and after each document.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.kernel import (
    U64,
    Array,
    copy_32_bytes,
    inline,
    kernel,
    load_word,
    trailing_zeros,
    wide_product,
)

END = 0xFF
PADDING = 40  # bytes of END after a text, so that kernels may read whole words past its last
SEPARATORS = {"char": 0, "word": ord(" "), "line": ord("\n")}
ODD = U64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio
_ONES, _HIGH_BITS = U64(0x0101010101010101), U64(0x8080808080808080)


class Text(NamedTuple):
    data: Array
    separator: int  # 0 for characters, which need none


def padded(size: int) -> Array:
    """Room for a text: END, `size` unwritten bytes, and the padding."""
    data = buffers.scratch(1 + size + PADDING, np.uint8)
    data[0] = data[1 + size :] = END
    return data


def offsets_of(lengths: Array) -> Array:
    """Where each of the spans would start if they were laid end to end, and their total."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def gather(source: Array, starts: Array, lengths: Array, ended: bool = False) -> Array:
    """Spans of bytes laid end to end in a padded text, if `ended` with END after each."""
    size = int(lengths.sum()) + ended * len(lengths)
    target = padded(size)
    starts, lengths = starts.astype(np.int64), lengths.astype(np.int64)
    _gather(buffers.frozen(source), starts, lengths, ended, target)
    target[1 + size :] = END
    return target


def by_key(keys: Array) -> Array:
    """The stable order of 32-bit keys. NumPy sorts words several times faster than it argsorts."""
    words = keys.astype(U64) << U64(32)
    words |= np.arange(len(keys), dtype=U64)
    words.sort()
    return words.astype(np.int32)


def key_bounds(sorted_keys: Array) -> Array:
    """Where each run of equal keys starts, and the number of keys."""
    changes = np.ones(len(sorted_keys) + 1, np.bool_)
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=changes[1:-1])
    return np.flatnonzero(changes)


def by_partition(keys: Array, partitions: int) -> tuple[Array, list[tuple[int, slice]]]:
    """A stable order of 32-bit keys, and (partition, its part of that) where there is any."""
    order, bounds = np.empty(len(keys), np.int32), np.zeros(partitions + 2, np.int64)
    _by_partition(keys, bounds, order)
    filled = np.flatnonzero(np.diff(bounds[:-1])).tolist()
    return order, [(partition, slice(*bounds[partition : partition + 2])) for partition in filled]


@inline
def is_start(text: Text, at: int) -> bool:
    if text.separator:
        return text.data[U64(at - 1)] == text.separator or text.data[U64(at - 1)] == END
    return text.data[U64(at)] & 0xC0 != 0x80


@inline
def counts_as_unit(text: Text, byte: int) -> bool:
    """True of exactly one byte in each unit."""
    return byte == text.separator if text.separator else byte & 0xC0 != 0x80


@inline
def units_in(text: Text, start: int, stop: int) -> int:
    count = 0
    for at in range(start, stop):
        count += counts_as_unit(text, text.data[at])
    return count


@inline
def next_unit(text: Text, at: int) -> int:
    at += 1
    while not is_start(text, at):
        at += 1
    return at


@inline
def previous_unit(text: Text, at: int) -> int:
    at -= 1
    while text.data[at] != END and not is_start(text, at):
        at -= 1
    return at


@inline
def skip(text: Text, at: int, units: int) -> tuple[int, int]:
    """The position so many units on, or the document's end, and how many units were missing."""
    while units and text.data[at] != END:
        if not text.separator and not load_word(text.data, at) & _HIGH_BITS:
            step = min(units, 8)
            at, units = at + step, units - step
        else:
            at, units = next_unit(text, at), units - 1
    return at, units


@inline
def matching_bytes(data: Array, left: int, right: int, known: int, limit: int) -> int:
    """How many bytes match before a difference, an END or the limit. The first `known` do."""
    while known < limit:
        word = load_word(data, left + known)
        stops = word ^ load_word(data, right + known) | (~word - _ONES) & word & _HIGH_BITS
        if stops:
            return min(known + (trailing_zeros(stops) >> 3), limit)
        known += 8
    return limit


@inline
def whole_units(text: Text, start: int, known: int, matched: int) -> int:
    """A number of bytes from `start`, rounded down to whole units. `known` bytes are whole."""
    while matched > known and not is_start(text, start + matched):
        matched -= 1
    return matched


@inline
def scramble(word: U64) -> U64:
    low, high = wide_product(word, ODD)
    return low ^ high


@inline
def digest(data: Array, start: int, stop: int) -> U64:
    """A 64-bit hash of a span. Spans of up to seven bytes never collide."""
    state = U64(stop - start) << U64(56)
    while stop - start >= 8:
        state = scramble(state ^ load_word(data, start)) + ODD
        start += 8
    return (state ^ load_word(data, start) & (U64(1) << U64(8 * (stop - start))) - U64(1)) * ODD


@inline
def key_of(hashed: U64) -> np.uint32:
    return np.uint32(scramble(hashed) >> U64(32))


@inline
def copy_bytes(target: Array, to: int, source: Array, start: int, length: int) -> None:
    """May write up to 31 bytes too many, for which the target is padded."""
    if start + length + 32 <= len(source):
        for done in range(0, length, 32):
            copy_32_bytes(target, to + done, source, start + done)
    else:
        for done in range(length):
            target[to + done] = source[start + done]


@kernel
def _gather(source: Array, starts: Array, lengths: Array, ended: bool, target: Array) -> None:
    to = 1
    for span in range(len(starts)):
        copy_bytes(target, to, source, starts[span], lengths[span])
        to += lengths[span]
        target[to] = END
        to += ended


@kernel
def _by_partition(keys: Array, bounds: Array, order: Array) -> None:
    """A counting sort, which leaves partition p at order[bounds[p]:bounds[p + 1]]."""
    partitions = U64(len(bounds) - 2)
    for key in keys:
        bounds[(key * partitions >> U64(32)) + U64(2)] += 1
    for partition in range(2, len(bounds)):
        bounds[partition] += bounds[partition - 1]
    for i in range(len(keys)):
        partition = (keys[i] * partitions >> U64(32)) + U64(1)
        order[bounds[partition]] = i
        bounds[partition] += 1
