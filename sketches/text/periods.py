"""Spreading the strings that start in periodic text, such as blanks, over many partitions.

They all have the same first units, and in source code they can be a fifth of all strings. So each
is sent twice: cut a little after its period ends, where it collapses with its like, and whole to a
partition chosen by that longer prefix. The cut tells which lengths each partition answers for.
"""

import numpy as np

from motherlode.sketches.kernel import Array, inline, kernel, prefetch
from motherlode.sketches.text.units import Text, is_start, matching_bytes, skip, units_in

_LONGEST_PERIOD, _LONGEST_STRETCH, _BEYOND = 12, 1024, 4  # bytes


def find_cuts(
    text: Text, starts: Array, lengths: Array, common: Array, shortest: int
) -> tuple[Array, Array]:
    """Where each of the sorted strings is cut, in bytes and in units; 0 if it is not.

    Only the bytes before a cut decide it, so all strings that share them have the same one.
    """
    in_bytes, in_units = np.zeros((2, len(starts)), np.int32)
    _find_cuts(text, starts, lengths, common, shortest, in_bytes, in_units)
    return in_bytes, in_units


@inline
def _period(data: Array, start: int, size: int) -> int:
    for period in range(1, min(size >> 2, _LONGEST_PERIOD) + 1):
        if matching_bytes(data, start, start + period, 0, size - period) == size - period:
            return period
    return 0


@kernel
def _find_cuts(
    text: Text,
    starts: Array,
    lengths: Array,
    common: Array,
    shortest: int,
    in_bytes: Array,
    in_units: Array,
) -> None:
    head, missing, period = 0, 1, 0
    for i in range(len(starts)):
        start = np.int64(starts[i])
        if missing or common[i] < head:
            prefetch(text.data, starts[min(i + 16, len(starts) - 1)])
            stop, missing = skip(text, start, shortest)
            head, period = stop - start, 0 if missing else _period(text.data, start, stop - start)
        if period and 0 < in_bytes[i - 1] <= common[i]:
            in_bytes[i], in_units[i] = in_bytes[i - 1], in_units[i - 1]
        elif period:
            limit = min(lengths[i], head + _LONGEST_STRETCH)
            cut = period + matching_bytes(text.data, start, start + period, 0, limit - period)
            if cut + _BEYOND <= limit:
                cut += _BEYOND
                while not is_start(text, start + cut):
                    cut += 1
                in_bytes[i], in_units[i] = cut, units_in(text, start, start + cut)
