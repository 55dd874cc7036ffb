"""Merging many long front-coded lists in one pass, by a tree of losers with offset-value codes.

A string's code is what it shares with the string that last beat it, and its next byte. The higher
code comes first, so most matches read no text and take no branch.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches.kernel import I64, U64, Array, inline, kernel, prefetch
from motherlode.sketches.text.sorting import Order, compare
from motherlode.sketches.text.units import END, Text

_LIST_BITS = 22  # the low bits of a code say which list it is from
_LIST, _COMMON_SHIFT = (1 << _LIST_BITS) - 1, _LIST_BITS + 8
_SPENT = -1 << _LIST_BITS


class _Lists(NamedTuple):
    starts: Array
    lengths: Array
    common: Array
    heads: Array  # by list: its next string
    stops: Array


def merge(text: Text, starts: Array, lengths: Array, common: Array, bounds: Array) -> Order:
    """List n has the strings from bounds[n] up to bounds[n + 1], in order."""
    order, codes = Order(*np.empty((2, len(starts)), np.int32)), np.empty((2, 2 * len(bounds)), I64)
    _merge(text, _Lists(starts, lengths, common, bounds[:-1].copy(), bounds[1:]), *codes, order)
    return order


@inline
def _code(text: Text, lists: _Lists, number: int, shared: int) -> int:
    string = U64(lists.heads[U64(number)])
    byte = text.data[U64(lists.starts[string] + shared)]
    byte = byte if shared < lists.lengths[string] else END
    return shared << _COMMON_SHIFT | END - byte << _LIST_BITS | number


@inline
def _head(text: Text, lists: _Lists, number: int) -> int:
    string = lists.heads[U64(number)]
    if string == lists.stops[U64(number)]:
        return _SPENT
    prefetch(lists.starts, string + 16)  # too many lists for the processor to follow
    prefetch(lists.lengths, string + 32)
    prefetch(lists.common, string + 32)
    prefetch(text.data, lists.starts[U64(string)] + 192)
    return _code(text, lists, number, I64(lists.common[U64(string)]))


@inline
def _play(text: Text, lists: _Lists, one: int, other: int) -> tuple[int, int]:
    """The codes of the winner and of the loser."""
    if one ^ other > _LIST or one ^ other < 0 or one < 0:
        return max(one, other), min(one, other)
    left, right = lists.heads[U64(one & _LIST)], lists.heads[U64(other & _LIST)]
    shared, is_left = compare(text, lists.starts, lists.lengths, left, right, one >> _COMMON_SHIFT)
    return one if is_left else other, _code(
        text, lists, (other if is_left else one) & _LIST, shared
    )


@kernel
def _merge(text: Text, lists: _Lists, winners: Array, losers: Array, order: Order) -> None:
    count = len(lists.heads)
    for number in range(count):
        winners[count + number] = _head(text, lists, number)
    for node in range(count - 1, 0, -1):
        winners[node], losers[node] = _play(text, lists, winners[2 * node], winners[2 * node + 1])
    winner = winners[1]
    for to in range(len(order.strings)):
        number = winner & _LIST
        order.strings[to], order.common[to] = lists.heads[U64(number)], winner >> _COMMON_SHIFT
        lists.heads[U64(number)] += 1
        winner, node = _head(text, lists, number), count + number >> 1
        while node:
            winner, losers[U64(node)] = _play(text, lists, winner, losers[U64(node)])
            node >>= 1
