"""128-bit fingerprints of items: a `hash` word and a `check` word. Part of the stored format.

A value first becomes two words, which for numbers and strings of up to 15 bytes are the value
itself. A permutation then mixes them, so such values never collide. The mixing is a loop of its
own, which the compiler vectorises. Equal values get equal fingerprints in every Arrow layout,
process and machine. The function is not cryptographic: someone who knows the seed can craft
longer strings, or tuples, that collide.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from pyarrow import types

from motherlode.sketches import buffers
from motherlode.sketches.kernel import (
    I64,
    U64,
    Array,
    copy_masked,
    inline,
    kernel,
    load_word,
    prefetch,
    wide_product,
)

BLOCK_ROWS = 1 << 15  # a block of fingerprints stays in the second-level cache
_AHEAD = 4096  # bytes

GOLDEN = U64(0x9E3779B97F4A7C15)
_NULL = U64(0xFF << 56)  # a second word that no value has
_ONE_NAN, _INFINITY = U64(0x7FF8 << 48), U64(0x7FF0 << 48)
# By a short string's length: the masks of its two words, and the bits that give the length.
_SHORT = np.array(
    [[256 ** min(n, 8) - 1, 256 ** max(n - 8, 0) - 1, 0, n << 56] for n in range(16)], U64
)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}

Writer = Callable[[int, Array], None]  # fills a flat array with two words a row, from a row on


def fingerprint_blocks(columns: Sequence[pa.Array], seed: int) -> Iterator[tuple[slice, Array]]:
    """(rows, their fingerprints) for takeable columns. The next block overwrites the array."""
    length, word = len(columns[0]), U64(seed)
    writers = [_writer(column, word) for column in columns if length]
    block, following = (buffers.scratch(2 * min(length, BLOCK_ROWS), U64) for _ in range(2))
    for start in range(0, length, BLOCK_ROWS):
        count = min(BLOCK_ROWS, length - start)
        prints = block[: 2 * count]
        writers[0](start, prints)
        _mix_with_seed(prints, word)
        for write in writers[1:]:
            write(start, following[: 2 * count])
            _mix_with_words(prints, following)
        yield slice(start, start + count), prints.reshape(count, 2)


def hash_blocks(columns: Sequence[pa.Array], seed: int) -> Iterator[tuple[slice, Array]]:
    """Like `fingerprint_blocks`, with only the hash words, which take a round less."""
    if len(columns) > 1 or not len(columns[0]):
        yield from (
            (rows, prints[:, 0].copy()) for rows, prints in fingerprint_blocks(columns, seed)
        )
        return
    (column,), word = columns, U64(seed)
    size = min(len(column), BLOCK_ROWS)
    write, words, hashes = (
        _writer(column, word),
        buffers.scratch(2 * size, U64),
        buffers.scratch(size, U64),
    )
    numbers = (
        buffers.values(column) if column.type == pa.int64() and not column.null_count else None
    )
    for start in range(0, len(column), size):
        count = min(size, len(column) - start)
        if numbers is None:
            write(start, words[: 2 * count])
            _hash_with_seed(words, word, hashes[:count])
        else:  # one loop, so that mixing overlaps the wait for memory
            _hash_integers(numbers[start:], word, hashes[:count])
        yield slice(start, start + count), hashes[:count]


def fingerprints(columns: Sequence[pa.Array], seed: int = 0) -> Array:
    """A (hash, check) row for each row of takeable columns."""
    prints = np.empty((len(columns[0]), 2), U64)
    for rows, block in fingerprint_blocks(columns, seed):
        prints[rows] = block
    return prints


def _writer(column: pa.Array, seed: U64) -> Writer:
    if types.is_null(column.type):
        column = column.cast(pa.int64())
    write = _value_writer(column, seed)
    if not column.null_count:
        return write
    validity = buffers.view(column.buffers()[0])

    def write_with_nulls(start: int, words: Array) -> None:
        write(start, words)
        _write_nulls(validity, column.offset + start, words)

    return write_with_nulls


def _value_writer(column: pa.Array, seed: U64) -> Writer:
    kind = column.type
    if types.is_dictionary(kind):
        known = np.zeros(2 * len(column.dictionary) or 2, U64)
        if len(column.dictionary):
            _writer(column.dictionary, seed)(0, known)
        return partial(_look_up, buffers.values(column.indices.cast(pa.int32())), known)
    if types.is_floating(kind):
        return partial(_write_floats, buffers.values(column.cast(pa.float64()), U64))
    if types.is_decimal128(kind):
        stored = buffers.view(column.buffers()[1], U64, 2 * column.offset, 2 * len(column))
        return lambda start, words: np.copyto(words, stored[2 * start :][: len(words)])
    if types.is_decimal(kind):
        column = column.cast(pa.large_string())
    if types.is_boolean(kind) or types.is_date(kind):
        column = column.cast(pa.int32() if types.is_boolean(kind) else pa.date32())
    if not types.is_primitive(column.type):
        return partial(_write_strings, *buffers.offsets_and_bytes(column), seed)
    if types.is_temporal(column.type):
        column = column.view(pa.int64() if column.type.bit_width == 64 else pa.int32())
    whole = column if column.type.bit_width == 64 else column.cast(pa.int64())
    return partial(
        _write_integers, buffers.values(whole), _NANOSECONDS[getattr(kind, "unit", "ns")]
    )


@inline
def scramble(word: U64) -> U64:
    """A permutation of 64 bits: the finaliser of SplitMix64."""
    word = (word ^ word >> U64(30)) * U64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> U64(27)) * U64(0x94D049BB133111EB)
    return word ^ word >> U64(31)


@inline
def seed_word(seed: U64, number: int) -> U64:
    """The seed's `number`th random word."""
    return scramble(scramble(seed) + U64(number) * GOLDEN)


@inline
def _mix(first: U64, second: U64) -> tuple[U64, U64]:
    """Three Feistel rounds, giving (hash, check)."""
    first ^= scramble(second)
    second ^= scramble(first)
    return second, first ^ scramble(second)


@kernel
def _mix_with_seed(words: Array, seed: U64) -> None:
    first, second = seed_word(seed, 1), seed_word(seed, 2)
    for row in range(len(words) // 2):
        words[2 * row], words[2 * row + 1] = _mix(
            words[2 * row] ^ first, words[2 * row + 1] ^ second
        )


@kernel
def _hash_with_seed(words: Array, seed: U64, hashes: Array) -> None:
    first, second = seed_word(seed, 1), seed_word(seed, 2)
    for row in range(len(hashes)):
        hashes[row] = _mix(words[2 * row] ^ first, words[2 * row + 1] ^ second)[0]


@kernel
def _hash_integers(numbers: Array, seed: U64, hashes: Array) -> None:
    first, second = seed_word(seed, 1), seed_word(seed, 2)
    for row in range(len(hashes)):
        low, high = _integer_words(numbers[row])
        hashes[row] = _mix(low ^ first, high ^ second)[0]


@inline
def _integer_words(number: int) -> tuple[U64, U64]:
    return U64(number), U64(0) - U64(number < 0)


@kernel
def _mix_with_words(prints: Array, words: Array) -> None:
    for row in range(len(prints) // 2):
        first, second = prints[2 * row] ^ words[2 * row], prints[2 * row + 1] ^ words[2 * row + 1]
        prints[2 * row], prints[2 * row + 1] = _mix(first, second)


@inline
def _fold(left: U64, right: U64) -> U64:
    low, high = wide_product(left, right)
    return low ^ high


@inline
def _digest(data: Array, start: U64, end: U64, keys: tuple[U64, ...]) -> tuple[U64, U64]:
    """16 bytes or more as two words, by two chains of multiplications over 16 bytes at a time."""
    words, last = (
        (keys[0] + (end - start) * GOLDEN, keys[1] - (end - start) * GOLDEN),
        end - U64(16),
    )
    while start + U64(48) < last:
        prefetch(data, start + U64(_AHEAD))
        words = _absorb(_absorb(words, data, start, keys), data, start + U64(16), keys)
        words = _absorb(_absorb(words, data, start + U64(32), keys), data, start + U64(48), keys)
        start += U64(64)
    prefetch(data, start + U64(_AHEAD))
    while start < last:
        words, start = _absorb(words, data, start, keys), start + U64(16)
    return _absorb(words, data, last, keys)  # the last 16 bytes may overlap those before


@inline
def _absorb(words: tuple[U64, U64], data: Array, at: U64, keys: tuple[U64, ...]) -> tuple[U64, U64]:
    low, high = load_word(data, at), load_word(data, at + U64(8))
    return _fold(low ^ keys[2], high ^ words[0]), _fold(low ^ words[1], high ^ keys[3])


@inline
def _short(data: Array, start: U64, length: U64) -> tuple[U64, U64]:
    """Up to 15 bytes as two words, filled with zeros, with the length in the last byte."""
    if start + U64(16) <= U64(len(data)):
        first = load_word(data, start) & _SHORT[length, 0]
        second = load_word(data, start + U64(8)) & _SHORT[length, 1]
    else:
        first = second = U64(0)
        for i in range(I64(length)):
            byte = U64(data[start + U64(i)]) << U64(8 * (i % 8))
            first, second = (first | byte, second) if i < 8 else (first, second | byte)
    return first, second | length << U64(56)


@kernel
def _write_strings(offsets: Array, data: Array, seed: U64, start: int, words: Array) -> None:
    offsets = offsets[start:]
    keys = seed_word(seed, 3), seed_word(seed, 4), seed_word(seed, 5), seed_word(seed, 6)
    rows, longest = len(words) // 2, 0
    for row in range(rows):
        longest = max(longest, offsets[row + 1] - offsets[row])
    if longest < 16 and offsets[rows] + 16 <= len(data):  # no row needs a check of its own
        for row in range(rows):
            at = U64(offsets[row])
            copy_masked(words, 2 * row, data, at, _SHORT, U64(4) * (U64(offsets[row + 1]) - at))
        return
    for row in range(rows):
        at, end = U64(offsets[row]), U64(offsets[row + 1])
        if end - at < U64(16):
            words[2 * row], words[2 * row + 1] = _short(data, at, end - at)
        else:
            words[2 * row], words[2 * row + 1] = _digest(data, at, end, keys)


@kernel
def _write_integers(numbers: Array, scale: int, start: int, words: Array) -> None:
    """As 128-bit integers, so that -1 is not 2**64 - 1 and a second is 10**9 nanoseconds."""
    numbers = numbers[start:]
    if scale == 1:  # this loop vectorises
        for row in range(len(words) // 2):
            words[2 * row], words[2 * row + 1] = _integer_words(numbers[row])
    else:
        for row in range(len(words) // 2):
            words[2 * row], words[2 * row + 1] = wide_product(numbers[row], scale)


@kernel
def _write_floats(bits: Array, start: int, words: Array) -> None:
    bits = bits[start:]
    for row in range(len(words) // 2):
        magnitude = bits[row] << U64(1) >> U64(1)
        words[2 * row] = _ONE_NAN if magnitude > _INFINITY else bits[row] if magnitude else U64(0)
        words[2 * row + 1] = 0


@kernel
def _write_nulls(validity: Array, start: int, words: Array) -> None:
    for row in range(len(words) // 2):
        bit = U64(start + row)
        kept = U64(0) - (U64(validity[bit >> U64(3)]) >> (bit & U64(7)) & U64(1))
        words[2 * row] &= kept
        words[2 * row + 1] = words[2 * row + 1] & kept | _NULL & ~kept


@kernel
def _look_up(codes: Array, known: Array, start: int, words: Array) -> None:
    codes, last = codes[start:], U64(len(known) // 2 - 1)
    for row in range(len(words) // 2):
        at = U64(2) * min(U64(codes[row]), last)  # the code under a null is arbitrary
        words[2 * row], words[2 * row + 1] = known[at], known[at + U64(1)]
