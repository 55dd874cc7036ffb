"""The steps of distributed top-K monitoring (Babcock and Olston 2003), as kernels.

Each node, a site or the coordinator, has a *level* for each item: its count there, plus the
paper's adjustment. An item's levels add up to its true count, and for one in the top, to ε more.
So the top is right within ε while no node has an outsider above an item of the top. A site where
that ceases to hold alerts the coordinator, which moves slack between the nodes.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError, whole_number
from motherlode.sketches.kernel import Array, inline, kernel

MOST_LEVELS = 1 << 28
COORDINATOR = 0  # its row among the nodes
_FAN = 16
_KEPT = 0.95  # the coordinator's share of the slack: a loan takes 2 messages, a poll 3 a site


class Nodes(NamedTuple):
    """A row for each node that lives in this process."""

    trees: Array  # a tree of maxima, whose leaves are the levels of the outsiders
    tops: Array  # the levels of the top, and last that of the challenger
    borders: Array  # during a resolution, the highest level of the other outsiders
    floors: Array  # at most the lowest level of the top
    totals: Array  # the weight seen
    slots: Array  # by item, shared: its place in the top counted from 1, or 0


def no_nodes(top: int) -> Nodes:
    none = np.zeros(0)
    return Nodes(np.zeros((0, 0)), np.zeros((0, top + 1)), none, none, none, np.zeros(0, np.int32))


def leaves(nodes: Nodes) -> Array:
    return nodes.trees[:, nodes.trees.shape[1] - len(nodes.slots) :]


def fitted(nodes: Nodes, count: int, items: int) -> Nodes:
    """The nodes, with room for so many of them and so many items."""
    if count <= len(nodes.tops) and items <= len(nodes.slots):
        return nodes
    if count * items > MOST_LEVELS:
        raise InputError(
            f"{count - 1:,} sites and {items:,} items need more than {MOST_LEVELS:,} counters; "
            "monitor fewer sites, or coarser items"
        )
    tops, borders, floors, totals = (buffers.grown(each, count) for each in nodes[1:5])
    slots = buffers.grown(nodes.slots, max(items, _FAN))
    trees = np.zeros((len(tops), len(slots) + (len(slots) - 2) // (_FAN - 1) + 1))
    larger = Nodes(trees, tops, borders, floors, totals, slots)
    leaves(larger)[: len(nodes.tops), : len(nodes.slots)] = leaves(nodes)
    rebuild(larger)
    return larger


@kernel
def rebuild(nodes: Nodes) -> None:
    for node in range(len(nodes.tops)):
        for at in range(_leaf(nodes, 0) - 1, -1, -1):
            _refresh(nodes.trees[node], at)


@inline
def _leaf(nodes: Nodes, item: int) -> int:
    return nodes.trees.shape[1] - len(nodes.slots) + item


@inline
def _refresh(tree: Array, at: int) -> None:
    highest = 0.0  # the level of an item that no one has seen
    for child in range(_FAN * at + 1, min(_FAN * at + _FAN + 1, len(tree))):
        highest = max(highest, tree[child])
    tree[at] = highest


@inline
def _raise(tree: Array, at: int, level: float) -> None:
    tree[at] = level
    while at and tree[(at - 1) // _FAN] < level:
        at = (at - 1) // _FAN
        tree[at] = level


@inline
def _floor(nodes: Nodes, node: int) -> float:
    lowest = np.inf
    for level in nodes.tops[node, :-1]:
        lowest = min(lowest, level)
    nodes.floors[node] = lowest
    return lowest


@inline
def count(nodes: Nodes, node: int, item: int, weight: float) -> bool:
    """Count a record at a site. True if its item has passed one of the top there."""
    nodes.totals[node] += weight
    if nodes.slots[item]:
        nodes.tops[node, nodes.slots[item] - 1] += weight
        return False
    level = nodes.trees[node, _leaf(nodes, item)] + weight
    _raise(nodes.trees[node], _leaf(nodes, item), level)
    return weight > 0 and level > nodes.floors[node] and level > _floor(nodes, node)


@kernel
def lift(nodes: Nodes, node: int, item: int) -> None:
    """Make an outsider the challenger, and find the border of the rest."""
    tree, at = nodes.trees[node], _leaf(nodes, item)
    nodes.tops[node, -1], tree[at] = tree[at], 0.0
    while at:
        at = (at - 1) // _FAN
        _refresh(tree, at)
    nodes.borders[node] = tree[0]


@kernel
def settle(nodes: Nodes, node: int, item: int) -> None:
    """End a resolution. The last level is this outsider's, or if that is -1, an empty place's."""
    if item >= 0:
        _raise(nodes.trees[node], _leaf(nodes, item), nodes.tops[node, -1])
    _floor(nodes, node)


@kernel
def widen(tops: Array, tolerance: float, wanted: float) -> float:
    """Raise ε, which is the coordinator's to hand out."""
    for slot in range(tops.shape[1] - 1):
        tops[COORDINATOR, slot] += max(wanted - tolerance, 0.0)
    return max(wanted, tolerance)


@kernel
def resolve_alone(tops: Array, borders: Array, site: int, traffic: float) -> bool:
    """Settle an alert from the coordinator's own slack, if that is enough.

    `traffic` is the site's share of all records. A quiet site is lent little, or many such sites
    would soon hold all the slack.
    """
    lent = 0.5 * np.sqrt(traffic)
    own, theirs = tops[COORDINATOR], tops[site]
    for slot in range(len(own) - 1):
        if own[slot] + theirs[slot] < own[-1] + theirs[-1]:
            return False
    for slot in range(len(own)):
        leeway = own[slot] + theirs[slot] - borders[COORDINATOR] - borders[site]
        own[slot] = borders[COORDINATOR] + (1 - lent) * leeway
        theirs[slot] = borders[site] + lent * leeway
    return True


@kernel
def resolve_together(
    tops: Array, borders: Array, filled: int, tolerance: float, counts: Array
) -> int:
    """With every node's levels: find the true counts and the top, and deal all the slack anew.

    Returns the place that the challenger takes, or -1. Its old holder is then the last of `counts`.
    """
    top, weakest, border = tops.shape[1] - 1, 0, 0.0
    for slot in range(top + 1):
        counts[slot] = -tolerance if slot < top else 0.0
        for node in range(len(tops)):
            counts[slot] += tops[node, slot]
        if slot < top and counts[slot] < counts[weakest]:
            weakest = slot
    weakest = filled if filled < top else weakest
    if counts[top] > counts[weakest] * (1 + 1e-12):  # a tie, but for rounding, changes nothing
        counts[weakest], counts[top] = counts[top], counts[weakest]
    else:
        weakest = -1
    for node in range(len(tops)):
        border += borders[node]
    for slot in range(top + 1):
        leeway = counts[slot] - border + (tolerance if slot < top else 0.0)
        for node in range(len(tops)):
            share = _KEPT if node == COORDINATOR else (1 - _KEPT) / (len(tops) - 1)
            tops[node, slot] = borders[node] + share * leeway
    return weakest


def check_settings(top: int, error: float, tolerance: float) -> None:
    whole_number("top", top, 1, 100_000)
    if not 0 <= error < 1:
        raise InputError(f"the error is a share of the total from 0 to below 1, not {error!r}")
    if not 0 <= tolerance < np.inf:
        raise InputError(f"the tolerance is a count from 0 up, not {tolerance!r}")
