"""Where JSON's strings, numbers and words end, and what a string's escapes mean."""

import numpy as np

from motherlode.sketches.kernel import U64, Array, inline, kernel
from motherlode.sketches.scanning import BACKSLASH, QUOTE, byte_at, find_either, holds

_U = ord("u")


def _table(values: dict[int, int], otherwise: int) -> Array:
    return np.array([values.get(byte, otherwise) for byte in range(256)], np.int32)


_HEX = _table({ord(digit): int(digit, 16) for digit in "0123456789abcdefABCDEF"}, -1)
_ESCAPED = _table(dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t', strict=True)), 0)
_IN_NUMBER = _table(dict.fromkeys(b"0123456789+-.eE", 1), 0)
_IN_WORD = _table(dict.fromkeys(b"truefalsnNIiy", 1), 0)
_NULL, _TRUE, _FALSE, _NAN, _INFINITY = (
    np.frombuffer(word, np.uint8) for word in (b"null", b"true", b"false", b"NaN", b"Infinity")
)


@inline
def _code_unit(data: Array, position: int) -> int:
    """Four hex digits; negative if they are not."""
    unit = 0
    for offset in range(4):
        unit = unit << 4 | _HEX[byte_at(data, position + offset)]
    return unit


@inline
def string_end(block: Array, position: int) -> tuple[int, bool]:
    """From after the opening quote: the closing one or -1, and whether there are escapes."""
    has_escapes = False
    while True:
        position = find_either(block, position, QUOTE, BACKSLASH)
        if byte_at(block, position) != BACKSLASH:
            return position if byte_at(block, position) == QUOTE else -1, has_escapes
        escaped = byte_at(block, position + 1)
        if not (_ESCAPED[escaped] or (escaped == _U and _code_unit(block, position + 2) >= 0)):
            return -1, True
        position, has_escapes = position + 2, True


@inline
def plain_end(block: Array, start: int) -> int:
    """The end of a number or of a word such as `true`, or -1. NaN and Infinity are taken too."""
    end = start
    while _IN_NUMBER[byte_at(block, end)]:
        end += 1
    if end > start and 48 <= byte_at(block, end - 1) <= 57:
        return end
    start = end = start + (byte_at(block, start) == 45)
    while _IN_WORD[byte_at(block, end)]:
        end += 1
    is_known = holds(block, start, end, _NULL) or holds(block, start, end, _TRUE)
    is_known = is_known or holds(block, start, end, _FALSE) or holds(block, start, end, _NAN)
    return end if is_known or holds(block, start, end, _INFINITY) else -1


@inline
def _code_point(data: Array, start: int, end: int) -> tuple[int, int]:
    """The character of a \\u escape, and where the escape ends. Half a pair becomes U+FFFD."""
    point = _code_unit(data, start + 2)
    if (
        point >> 10 == 0x36
        and start + 12 <= end
        and data[start + 6] == BACKSLASH
        and data[start + 7] == _U
    ):
        low = _code_unit(data, start + 8)
        if low >> 10 == 0x37:
            return 0x10000 + ((point & 0x3FF) << 10 | low & 0x3FF), start + 12
    return 0xFFFD if point >> 11 == 0x1B else point, start + 6


@inline
def _write_utf8(data: Array, to: int, point: int) -> int:
    more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    data[to] = (0xFF80 >> more if more else 0) & 0xFF | point >> 6 * more
    for byte in range(1, more + 1):
        data[to + byte] = 0x80 | point >> 6 * (more - byte) & 0x3F
    return to + more + 1


@kernel
def unescape(offsets: Array, data: Array, ends: Array) -> None:
    to = start = 0
    for row in range(len(ends)):
        end, has_escapes = offsets[row + 1], ends[row] < 0
        while start < end:
            byte = data[U64(start)]
            if byte != BACKSLASH or not has_escapes:
                data[U64(to)], to, start = byte, to + 1, start + 1
            elif data[start + 1] != _U:
                data[to], to, start = _ESCAPED[data[start + 1]], to + 1, start + 2
            else:
                point, start = _code_point(data, start, end)
                to = _write_utf8(data, to, point)
        offsets[row + 1] = to
