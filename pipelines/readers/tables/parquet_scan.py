"""Kernels for the pages of a flat Parquet text column. No size or position in them is trusted."""

from typing import NamedTuple

import numpy as np

from motherlode.sketches.kernel import I64, U64, Array, copy_32_bytes, inline, kernel, load_word

# From parquet.thrift: the kinds of page, and the encodings.
DATA, DICTIONARY, DATA_V2 = 0, 2, 3
PLAIN, _PLAIN_DICTIONARY, CODED = 0, 2, 8
# From Thrift's compact protocol: the kinds of field.
_TRUE, _FALSE, _I16, _I64, _BINARY, _STRUCT = 1, 2, 4, 6, 8, 12

ABSENT = -(2**62)
CUT_SHORT, DAMAGED = -1, -2
GAP = 32  # a copy may overrun by this much, so pages are inflated that far past the text so far
FIELDS = 9  # a header's fields are numbered below this, and nested less deep
PAGE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "start",  # of its stored bytes
            "stored_size",
            "size",
            "raw_size",  # of the first bytes, which are not compressed
            "checksum",
            "kind",
            "encoding",
            "rows",
            "levels_size",  # in version 2
        )
    ]
)


class Rows(NamedTuple):
    """Decoded rows: each is a code, or else the bytes between two offsets."""

    present: Array  # 0 for a null
    codes: Array  # a row's is at the place of its end in `offsets`
    offsets: Array
    data: Array


@inline
def _varint(data: Array, position: int, end: int) -> tuple[int, int]:
    """A number of up to 35 bits, and the position after it, which is past `end` if it is cut."""
    value = shift = 0
    while position < end:
        value |= I64(data[position] & 0x7F) << shift if shift < 35 else 0
        position, shift = position + 1, shift + 7
        if data[position - 1] < 0x80:
            return value, position
    return 0, end + 1


@inline
def _read_header(data: Array, position: int, fields: Array, path: Array) -> int:
    """Numbers and flags into fields[0, field], or fields[parent, field]. Returns the header's end."""
    fields[:] = ABSENT
    depth = path[0] = 0
    while position < len(data):
        step, kind, position = data[position] >> 4, data[position] & 15, position + 1
        if kind == 0:
            if depth == 0:
                return position
            depth -= 1
            continue
        value, path[depth] = 0, path[depth] + step
        if not step:
            value, position = _varint(data, position, len(data))
            path[depth] = value >> 1
        if _I16 <= kind <= _I64 or kind == _BINARY:
            value, position = _varint(data, position, len(data))
        parent = path[0] if depth else 0
        if kind == _BINARY:
            position += value
        elif kind == _STRUCT and depth + 1 < FIELDS:
            depth += 1
            path[depth] = 0
        elif not (kind <= _FALSE or _I16 <= kind <= _I64):
            return DAMAGED
        elif depth < 2 and parent < FIELDS and path[depth] < FIELDS:
            fields[parent, path[depth]] = (
                I64(kind == _TRUE) if kind <= _FALSE else value >> 1 ^ -(value & 1)
            )
    return CUT_SHORT


@inline
def _describe(fields: Array, page: np.void) -> bool:
    """A page from the fields of its PageHeader; false if they make no sense."""
    kind, size, stored_size = fields[0, 1], fields[0, 2], fields[0, 3]
    own = fields[5 if kind == DATA else 7 if kind == DICTIONARY else 8]
    encoding = own[4 if kind == DATA_V2 else 2]
    levels_size = own[5] if kind == DATA_V2 else 0
    page["kind"], page["size"], page["stored_size"] = kind, size, stored_size
    page["rows"], page["checksum"], page["levels_size"] = own[1], fields[0, 4], levels_size
    if encoding == _PLAIN_DICTIONARY:
        encoding = PLAIN if kind == DICTIONARY else CODED
    page["encoding"] = encoding
    page["raw_size"] = size if kind == DATA_V2 and own[7] == 0 else levels_size
    is_known = encoding == PLAIN or (encoding == CODED and kind != DICTIONARY)
    is_known &= kind == DATA or kind == DICTIONARY or (kind == DATA_V2 and own[6] == 0)
    return (
        is_known
        and own[1] >= 0
        and 0 <= levels_size <= size < 2**31 - 256
        and page["raw_size"] <= stored_size
    )


@kernel
def find_pages(stored: Array, most_bytes: int, pages: Array, fields: Array, path: Array) -> int:
    """The first whole pages that can be decoded together, being of one kind and encoding."""
    position = size = 0
    for count in range(len(pages)):
        page = pages[count]
        position = _read_header(stored, position, fields, path)
        if position == DAMAGED or (position >= 0 and not _describe(fields, page)):
            return count or DAMAGED
        page["start"], position, size = (
            position,
            position + page["stored_size"],
            size + page["size"],
        )
        if page["start"] == CUT_SHORT or position > len(stored):
            return count or CUT_SHORT
        is_like_first = (
            page["kind"] == pages[0]["kind"] != DICTIONARY
            and page["encoding"] == pages[0]["encoding"]
        )
        if count and (size > most_bytes or not is_like_first):
            return count
    return len(pages)


@inline
def _unpack(block: Array, position: int, end: int, width: int, limit: int, numbers: Array) -> bool:
    """Runs of one number, and groups of eight packed in `width` bits. All must be under `limit`."""
    mask, highest, done = (U64(1) << U64(width)) - U64(1), U64(0), 0
    while done < len(numbers):
        header, position = _varint(block, position, end)
        is_packed, length = header & 1, header >> 1
        run = numbers[done : done + (8 * length if is_packed else length)]
        if not length or position + ((len(run) if is_packed else 1) * width + 7) // 8 > end:
            return False
        if is_packed:
            for row in range(len(run)):
                bit = row * width
                number = load_word(block, position + (bit >> 3)) >> U64(bit & 7) & mask
                run[row], highest = number, max(highest, number)
        else:
            number = load_word(block, position) & mask
            highest = max(highest, number)
            for row in range(len(run)):
                run[row] = number
        position += length * width if is_packed else (width + 7) // 8
        done += len(run)
    return I64(highest) < limit or not len(numbers)


@inline
def _length_at(block: Array, position: int) -> int:
    return I64(load_word(block, position) & U64(0xFFFFFFFF))


@inline
def _copy(data: Array, to: int, source: Array, start: int, length: int) -> None:
    copy_32_bytes(data, to, source, start)
    for done in range(32, length, 32):
        copy_32_bytes(data, to + done, source, start + done)


@inline
def _close_up(data: Array, position: int, end: int, offsets: Array) -> bool:
    """Each value follows its four-byte length. Move them down, so that they follow each other."""
    to = I64(offsets[0])
    for row in range(len(offsets) - 1):
        length = _length_at(data, position)
        if position + 4 + length > end:
            return False
        _copy(data, to, data, position + 4, length)
        position, to = position + 4 + length, to + length
        offsets[U64(row + 1)] = to
    return True


@inline
def _spread(values: Array, count: int, present: Array) -> None:
    """Move values[1 : count + 1] to the rows that are not null. A null repeats the one before."""
    for row in range(len(present), 0, -1):
        values[U64(row)] = values[U64(count)]
        count -= present[U64(row - 1)]


@kernel
def decode_pages(
    pages: Array, position: int, has_nulls: bool, known: int, to: Rows, row: int
) -> int:
    """Pages that lie end to end in `to.data`, as its rows from `row` on. Codes are under `known`.

    Returns the bits that any byte of their text has, or DAMAGED.
    """
    data, bits = to.data, np.uint8(0)
    for page in pages:
        end, count = position + page["size"], page["rows"]
        present = to.present[row : row + count]
        if has_nulls:
            start = position + (4 if page["kind"] == DATA else 0)
            position = start + (
                _length_at(data, position) if page["kind"] == DATA else page["levels_size"]
            )
            if position > end or not _unpack(data, start, position, 1, 2, present):
                return DAMAGED
            count = I64(present.sum())
        is_coded = page["encoding"] == CODED
        values = to.codes[row:] if is_coded else to.offsets[row:]
        if is_coded:
            width = min(data[position], 32)
            if not _unpack(data, position + 1, end, width, known, values[1 : count + 1]):
                return DAMAGED
        elif _close_up(data, position, end, values[: count + 1]):
            text = data[values[0] : values[count]]
            for at in range(len(text)):
                bits |= text[at]
        else:
            return DAMAGED
        if count < len(present):
            _spread(values, count, present)
        position, row = end, row + len(present)
    return I64(bits)


@kernel
def spell(dictionary: Rows, to: Rows, start: int, stop: int) -> int:
    """Write the text of some coded rows, as far as there is room. Returns the next row."""
    size = I64(to.offsets[start])
    for row in range(start, stop):
        code = U64(to.codes[U64(row + 1)] * to.present[U64(row)])
        first = I64(dictionary.offsets[code])
        length = dictionary.offsets[code + U64(1)] - first if to.present[U64(row)] else 0
        if size + length + GAP > len(to.data):
            return row
        _copy(to.data, size, dictionary.data, first, length)
        size += length
        to.offsets[U64(row + 1)] = size
    return stop
