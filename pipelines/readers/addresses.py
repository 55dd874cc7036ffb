"""Whether text is an IP address in some networks."""

import ipaddress
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers
from motherlode.sketches.kernel import Array, inline, kernel

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
_DOT, _COLON = b".:"
_DIGITS = np.array(
    [int(chr(b), 16) if chr(b) in "0123456789abcdefABCDEF" else 99 for b in range(256)]
)


def in_networks(column: pa.Array, networks: Sequence[Network]) -> Array:
    """An IPv4 address is also its IPv6 form, ::ffff:a.b.c.d. Other text is in no network."""
    ranges = np.array(
        [[_groups(net.network_address), _groups(net.broadcast_address)] for net in networks]
    )
    inside = np.empty(len(column), np.bool_)
    _match(*buffers.offsets_and_bytes(column), ranges, np.empty(8, np.int64), inside)
    return inside


def _groups(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> list[int]:
    number = int(address) | (0xFFFF << 32 if address.version == 4 else 0)
    return [number >> shift & 0xFFFF for shift in range(112, -1, -16)]


@kernel
def _match(offsets: Array, data: Array, ranges: Array, address: Array, inside: Array) -> None:
    for row in range(len(inside)):
        inside[row] = False
        if _parse(data, offsets[row], offsets[row + 1], address):
            for network in range(len(ranges)):
                is_in = True
                for group in range(8):
                    is_in &= (
                        ranges[network, 0, group] <= address[group] <= ranges[network, 1, group]
                    )
                inside[row] |= is_in


@inline
def _number(data: Array, start: int, end: int, base: int) -> tuple[int, int]:
    """Up to four digits: their value, or -1 for none, and where they end."""
    value, position = 0, start
    while position < min(end, start + 4) and _DIGITS[data[position]] < base:
        value, position = value * base + _DIGITS[data[position]], position + 1
    return value if position > start else -1, position


@inline
def _ipv4(data: Array, position: int, end: int) -> int:
    address = 0
    for part in range(4):
        value, position = _number(data, position, end, 10)
        is_closed = position == end if part == 3 else position < end and data[position] == _DOT
        if not (0 <= value <= 255 and is_closed):
            return -1
        address, position = address << 8 | value, position + 1
    return address


@inline
def _parse(data: Array, start: int, end: int, groups: Array) -> bool:
    """Write an address as eight 16-bit groups."""
    count, gap, position = 0, -1, np.int64(start)
    if end - start >= 2 and data[start] == _COLON and data[start + 1] == _COLON:
        gap, position = 0, position + 2
    while position < end:
        ipv4 = _ipv4(data, position, end)
        if count <= 6 and ipv4 >= 0:
            if position == start:
                groups[0], count, gap = 0xFFFF, 1, 0
            groups[count], groups[count + 1], count = ipv4 >> 16, ipv4 & 0xFFFF, count + 2
            break
        value, position = _number(data, position, end, 16)
        if (
            value < 0
            or count == 8
            or (position < end and (data[position] != _COLON or position + 1 == end))
        ):
            return False
        groups[count], count, position = value, count + 1, position + 1
        if position < end and data[position] == _COLON and gap < 0:
            gap, position = count, position + 1
    if (gap < 0) != (count == 8):
        return False
    for group in range(7, gap - 1 if gap >= 0 else 7, -1):
        source = group - (8 - count)
        groups[group] = groups[source] if source >= gap else 0
    return True
