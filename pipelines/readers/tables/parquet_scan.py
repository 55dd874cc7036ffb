"""Kernels for the pages of a flat Parquet text column. No size or position in them is trusted."""

import numpy as np

from motherlode.pipelines.readers.spans import NULL
from motherlode.sketches.kernel import I64, U64, Array, inline, kernel, load_word

# From parquet.thrift: the kinds of page, and the encodings.
DATA, DICTIONARY, DATA_V2 = 0, 2, 3
PLAIN, _PLAIN_DICTIONARY, CODED = 0, 2, 8
# From Thrift's compact protocol: the kinds of field.
_TRUE, _FALSE, _I16, _I64, _BINARY, _STRUCT = 1, 2, 4, 6, 8, 12

ABSENT = -(2**62)
CUT_SHORT, DAMAGED = -1, -2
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
    page["encoding"] = CODED if encoding == _PLAIN_DICTIONARY else encoding
    page["raw_size"] = size if kind == DATA_V2 and own[7] == 0 else levels_size
    is_known = page["encoding"] == PLAIN or page["encoding"] == CODED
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


@kernel
def walk_plain(block: Array, position: int, end: int, starts: Array, ends: Array) -> bool:
    """Each value follows its four-byte length."""
    for row in range(len(starts)):
        if position + 4 > end:
            return False
        starts[row] = position + 4
        position += 4 + _length_at(block, position)
        ends[row] = position
    return position <= end


@inline
def _spread(values: Array, count: int, present: Array) -> None:
    """Move the first `count` values to the rows that are not null."""
    for row in range(len(values) - 1, -1, -1):
        count -= present[row]
        values[row] = values[U64(min(count, row))] if present[row] else NULL


@kernel
def decode_pages(
    block: Array,
    pages: Array,
    has_nulls: bool,
    known: int,
    present: Array,
    firsts: Array,
    ends: Array,
) -> bool:
    """Pages that lie end to end: codes under `known` into `firsts`, or values' starts and ends.

    A page begins with its levels, which say which rows are not null.
    """
    position = row = 0
    for page in pages:
        rows, end = slice(row, row + page["rows"]), position + page["size"]
        count = page["rows"]
        if has_nulls:
            start = position + (4 if page["kind"] == DATA else 0)
            position = start + (
                _length_at(block, position) if page["kind"] == DATA else page["levels_size"]
            )
            if position > end or not _unpack(block, start, position, 1, 2, present[:count]):
                return False
            count = present[:count].sum()
        if page["encoding"] == CODED:
            width = min(block[position], 32)
            is_whole = _unpack(block, position + 1, end, width, known, firsts[rows][:count])
        else:
            is_whole = walk_plain(block, position, end, firsts[rows][:count], ends[rows][:count])
        if not is_whole:
            return False
        if count < page["rows"]:
            _spread(firsts[rows], count, present)
            if page["encoding"] == PLAIN:
                _spread(ends[rows], count, present)
        position, row = end, row + page["rows"]
    return True
