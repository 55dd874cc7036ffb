"""128-bit fingerprints of items: a `hash` word and a `check` word. Part of the stored format.

Equal values get equal fingerprints in every Arrow layout, process and machine. Within a column,
numbers and strings of up to 15 bytes never collide, since `_mix` is a permutation. The function
is not cryptographic: someone who knows the seed can craft longer strings that collide.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from motherlode.sketches import buffers
from motherlode.sketches.kernel import U64, Array, inline, kernel, load_word, wide_product

BLOCK_ROWS = 1 << 14  # a block of fingerprints stays in the second-level cache

# The first 64 bits of the fractions of the square roots of 2, 3, 5, 7 and 11, made odd.
_ROOT_2, _ROOT_3, _ROOT_5 = (
    U64(0x6A09E667F3BCC909),
    U64(0xBB67AE8584CAA73B),
    U64(0x3C6EF372FE94F82B),
)
_ROOT_7, _ROOT_11 = U64(0xA54FF53A5F1D36F1), U64(0x510E527FADE682D1)
_NULL = U64(0xFF << 56)  # a second word that no value has
_ONE_NAN = U64(0x7FF8 << 48)
_INFINITY = U64(0x7FF0 << 48)
_LOW_BYTES = np.array(
    [[2 ** (8 * min(n, 8)) - 1, 2 ** (8 * max(n - 8, 0)) - 1] for n in range(16)], U64
)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}

Writer = Callable[[int, Array], None]  # fills an array with the fingerprints from a row on


def fingerprint_blocks(columns: Sequence[pa.Array], seed: int) -> Iterator[tuple[slice, Array]]:
    """(rows, their fingerprints) for takeable columns. The next block overwrites the array."""
    length = len(columns[0])
    writers = [_writer(column, U64(seed)) for column in columns if length]
    block = np.empty((min(length, BLOCK_ROWS), 2), U64)
    following = np.empty_like(block)
    for start in range(0, length, BLOCK_ROWS):
        count = min(BLOCK_ROWS, length - start)
        writers[0](start, block[:count])
        for write in writers[1:]:
            write(start, following[:count])
            _extend_tuples(block[:count], following)
        yield slice(start, start + count), block[:count]


def fingerprints(columns: Sequence[pa.Array], seed: int = 0) -> Array:
    """A (hash, check) row for each row of takeable columns."""
    prints = np.empty((len(columns[0]), 2), U64)
    for rows, block in fingerprint_blocks(columns, seed):
        prints[rows] = block
    return prints


def _writer(column: pa.Array, seed: np.uint64) -> Writer:
    if types.is_null(column.type):
        column = column.cast(pa.int64())
    write = _value_writer(column, seed)
    if not column.null_count:
        return write
    validity = buffers.view(column.buffers()[0])

    def write_with_nulls(start: int, prints: Array) -> None:
        write(start, prints)
        _hash_nulls(validity, column.offset + start, seed, prints)

    return write_with_nulls


def _value_writer(column: pa.Array, seed: np.uint64) -> Writer:
    kind = column.type
    if types.is_dictionary(kind):
        known = fingerprints(
            [column.dictionary if len(column.dictionary) else pa.nulls(1)], int(seed)
        )
        return partial(_look_up, buffers.values(column.indices.cast(pa.int32())), known)
    if types.is_floating(kind):
        return partial(_hash_floats, buffers.values(column.cast(pa.float64()), U64), seed)
    if types.is_decimal(kind):
        if kind.bit_width > 128:
            return _value_writer(pc.cast(column, pa.large_string()), seed)
        words = buffers.view(column.buffers()[1], U64, 2 * column.offset, 2 * len(column))
        return partial(_hash_word_pairs, words, seed)
    if types.is_boolean(kind) or types.is_date(kind):
        column = column.cast(pa.int32() if types.is_boolean(kind) else pa.date32())
    if types.is_primitive(column.type):
        if types.is_temporal(column.type):
            column = column.view(pa.int64() if column.type.bit_width == 64 else pa.int32())
        whole = column if column.type.bit_width == 64 else column.cast(pa.int64())
        scale = _NANOSECONDS[getattr(kind, "unit", "ns")]
        return partial(_hash_integers, buffers.values(whole), scale, seed)
    return partial(_hash_strings, *buffers.offsets_and_bytes(column), seed)


@inline
def _fold(word: U64, factor: U64) -> U64:
    low, high = wide_product(word, factor)
    return low ^ high


@inline
def _mix(check: U64, hashed: U64) -> tuple[U64, U64]:
    """Four Feistel rounds. With three, `check` is uneven when only `hashed` varies."""
    check ^= _fold(hashed, _ROOT_11)
    hashed ^= _fold(check, _ROOT_2)
    check ^= _fold(hashed, _ROOT_3)
    hashed ^= _fold(check, _ROOT_5)
    return check, hashed


@inline
def _start(seed: U64) -> tuple[U64, U64]:
    return _mix(seed ^ _ROOT_7, _ROOT_11)


@inline
def _finish(state: tuple[U64, U64], first: U64, second: U64, prints: Array, row: int) -> None:
    prints[row, 1], prints[row, 0] = _mix(state[0] ^ first, state[1] ^ second)


@inline
def _last_words(data: Array, start: U64, length: U64) -> tuple[U64, U64]:
    """Up to 15 bytes as two words, filled with zeros, with the length in the last byte."""
    if start + U64(16) <= U64(len(data)):
        first = load_word(data, start) & _LOW_BYTES[length, 0]
        second = load_word(data, start + U64(8)) & _LOW_BYTES[length, 1]
    else:
        first = second = U64(0)
        for i in range(np.int64(length)):
            byte = U64(data[start + U64(i)]) << U64(8 * (i % 8))
            first, second = (first | byte, second) if i < 8 else (first, second | byte)
    return first, second | length << U64(56)


@kernel
def _hash_strings(offsets: Array, data: Array, seed: U64, start: int, prints: Array) -> None:
    offsets, initial = offsets[start:], _start(seed)
    for row in range(len(prints)):
        at, end, state = U64(offsets[row]), U64(offsets[U64(row + 1)]), initial
        while end - at >= U64(16):
            state = _mix(state[0] ^ load_word(data, at), state[1] ^ load_word(data, at + U64(8)))
            at += U64(16)
        first, second = _last_words(data, at, end - at)
        _finish(state, first, second, prints, row)


@kernel
def _hash_integers(numbers: Array, scale: int, seed: U64, start: int, prints: Array) -> None:
    """As 128-bit integers, so that -1 is not 2**64 - 1 and a second is 10**9 nanoseconds."""
    numbers, initial = numbers[start:], _start(seed)
    for row in range(len(prints)):
        low, high = wide_product(numbers[row], scale)
        _finish(initial, low, high, prints, row)


@kernel
def _hash_word_pairs(words: Array, seed: U64, start: int, prints: Array) -> None:
    words, initial = words[2 * start :], _start(seed)
    for row in range(len(prints)):
        _finish(initial, words[2 * row], words[2 * row + 1], prints, row)


@kernel
def _hash_floats(bits: Array, seed: U64, start: int, prints: Array) -> None:
    bits, initial = bits[start:], _start(seed)
    for row in range(len(prints)):
        magnitude = bits[row] << U64(1) >> U64(1)
        word = _ONE_NAN if magnitude > _INFINITY else bits[row] if magnitude else U64(0)
        _finish(initial, word, U64(0), prints, row)


@kernel
def _hash_nulls(validity: Array, start: int, seed: U64, prints: Array) -> None:
    initial = _start(seed)
    check, hashed = _mix(initial[0], initial[1] ^ _NULL)
    for row in range(len(prints)):
        bit = U64(start + row)
        kept = U64(0) - (U64(validity[bit >> U64(3)]) >> (bit & U64(7)) & U64(1))
        prints[row, 0] = prints[row, 0] & kept | hashed & ~kept
        prints[row, 1] = prints[row, 1] & kept | check & ~kept


@kernel
def _look_up(codes: Array, known: Array, start: int, prints: Array) -> None:
    codes, last = codes[start:], U64(len(known) - 1)
    for row in range(len(prints)):
        code = min(U64(codes[row]), last)  # the code under a null is arbitrary
        prints[row, 0], prints[row, 1] = known[code, 0], known[code, 1]


@kernel
def _extend_tuples(prints: Array, following: Array) -> None:
    for row in range(len(prints)):
        state = prints[row, 0], prints[row, 1] * _ROOT_7
        _finish(state, following[row, 1], following[row, 0], prints, row)
