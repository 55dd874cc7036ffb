import datetime as dt
import struct
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motherlode.sketches import items
from motherlode.sketches.hashing import BLOCK_ROWS, fingerprints, hash_blocks


def prints(*columns, seed=0):
    """The fingerprints, whose hash words must also be what `hash_blocks` gives."""
    columns = list(map(items.takeable, columns))
    found = [tuple(row) for row in fingerprints(columns, seed).tolist()]
    assert [word for _, block in hash_blocks(columns, seed) for word in block.tolist()] == [
        hashed for hashed, _ in found
    ]
    return found


def slow_print(value, seed=0):
    """docs/format.md, in plain Python."""
    word, golden = 2**64 - 1, 0x9E3779B97F4A7C15

    def scramble(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & word
        x = (x ^ x >> 27) * 0x94D049BB133111EB & word
        return x ^ x >> 31

    def fold(x, y):
        return (x * y & word) ^ (x * y >> 64)

    def as_words(part):
        if isinstance(part, bytes) and len(part) >= 16:
            a, b = key[3] + len(part) * golden & word, key[4] - len(part) * golden & word
            for at in [*range(0, len(part) - 16, 16), len(part) - 16]:
                low, high = struct.unpack_from("<QQ", part, at)
                a, b = fold(low ^ key[5], high ^ a), fold(low ^ b, high ^ key[6])
            return a, b
        if isinstance(part, bytes):
            return struct.unpack("<QQ", part.ljust(15, b"\0") + bytes([len(part)]))
        return (0, 0xFF << 56) if part is None else (part & word, part >> 64 & word)

    key = [scramble(scramble(seed) + number * golden & word) for number in range(7)]
    hashed, check = key[1], key[2]
    for a, b in map(as_words, value if isinstance(value, tuple) else [value]):
        a, b = a ^ hashed, b ^ check
        a ^= scramble(b)
        hashed = b ^ scramble(a)
        check = a ^ scramble(hashed)
    return hashed, check


@given(
    st.lists(
        st.tuples(st.none() | st.binary(max_size=70), st.none() | st.integers(-(2**63), 2**63 - 1))
    ),
    st.integers(0, 2**64 - 1),
)
def test_fingerprints_are_those_of_the_documented_function(rows, seed):
    data, numbers = (
        pa.array([r[0] for r in rows], pa.binary()),
        pa.array([r[1] for r in rows], pa.int64()),
    )
    assert prints(data, seed=seed) == [slow_print(row[0], seed) for row in rows]
    assert prints(data, numbers, seed=seed) == [slow_print(row, seed) for row in rows]


@given(st.lists(st.none() | st.text(max_size=40), min_size=3))
def test_text_hashes_alike_in_every_layout(values):
    plain = pa.array(values, pa.string())
    for other in (
        plain.cast(pa.large_string()),
        plain.cast(pa.string_view()),
        plain.dictionary_encode(),
        plain.dictionary_encode(null_encoding="encode"),
        pa.compute.run_end_encode(plain),
    ):
        assert prints(other) == prints(plain)
        assert prints(other.slice(2)) == prints(plain)[2:]


@pytest.mark.parametrize(
    ("value", "kinds"),
    [
        (100, [pa.int8(), pa.uint16(), pa.int32(), pa.int64(), pa.uint64(), pa.decimal128(5, 0)]),
        (-3, [pa.int8(), pa.int64(), pa.decimal128(20, 0)]),
        (1.5, [pa.float16(), pa.float32(), pa.float64()]),
        (Decimal("1.50"), [pa.decimal32(4, 2), pa.decimal128(30, 2)]),
        (dt.date(2024, 4, 19), [pa.date32(), pa.date64()]),
        (dt.datetime(1960, 4, 19, 1), [pa.timestamp(unit) for unit in ("s", "ms", "us", "ns")]),
        (dt.time(1, 2), [pa.time32("s"), pa.time64("ns")]),
        (b"ab", [pa.binary(), pa.binary(2), pa.large_binary(), pa.binary_view()]),
    ],
)
def test_a_value_hashes_alike_in_every_type_that_holds_it(value, kinds):
    assert len({tuple(prints(pa.array([None, value, None], kind).slice(1))) for kind in kinds}) == 1


def test_values_that_look_alike_differ():
    assert prints(pa.array(["ab"]), pa.array(["c"])) != prints(pa.array(["a"]), pa.array(["bc"]))
    assert len(set(prints(pa.array(["a", "b"]), pa.array(["b", "a"])))) == 2
    assert len(set(prints(pa.array([None, "", "\0", "\0" * 16, "\0" * 17])))) == 5
    assert prints(pa.array([-1])) != prints(pa.array([2**64 - 1], pa.uint64()))


def test_every_nan_is_one_item_and_so_are_both_zeros():
    nans = np.array([0x7FF8 << 48, 0xFFF8 << 48, (0x7FF0 << 48) + 1], np.uint64).view(np.float64)
    assert len(set(prints(pa.array(nans)))) == 1
    assert len(set(prints(pa.array([0.0, -0.0])))) == 1
    assert len(set(prints(pa.array([np.inf, -np.inf, np.nan])))) == 3


def test_nulls_past_the_first_block_are_found():
    values = [None if n % 7 == 0 else n % 5 for n in range(2 * BLOCK_ROWS + 9)]
    known = {value: slow_print(value) for value in set(values)}
    assert prints(pa.array(values).slice(3)) == [known[value] for value in values[3:]]


@pytest.mark.parametrize("shape", ["integers", "multiples", "text", "long text", "grid"])
def test_regular_input_gives_even_bits(shape):
    numbers = np.arange(1 << 18)
    text = pa.array(numbers).cast(pa.string())
    columns = {
        "integers": [pa.array(numbers)],
        "multiples": [pa.array(numbers << 40)],
        "text": [pa.compute.utf8_lpad(text, 15)],
        "long text": [pa.compute.utf8_center(text, 60)],
        "grid": [pa.array(numbers >> 9), pa.array(numbers & 511)],
    }[shape]
    for word in fingerprints(columns).T:
        for shift in range(0, 53, 4):
            counts = np.bincount((word >> np.uint64(shift) & np.uint64(4095)).astype(int))
            chi_square = ((counts - 64) ** 2).sum() / 64
            assert abs(chi_square - 4095) < 5 * (2 * 4095) ** 0.5
