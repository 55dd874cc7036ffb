"""Rightmost expansion, for FREQT, StreamT (Asai et al. 2002) and TreeMiner (Zaki 2002).

A pattern is its nodes' depths and labels in document order, and grows by a last child of a node on its
rightmost path. An occurrence is where its last node maps to, with a link to the occurrence of that
node's parent: followed up, the links give the path, and the ends of its subtrees are TreeMiner's
scopes. A new node maps to a child of its parent's node, or if patterns are embedded, to any descendant.

A buffer may end inside a tree. The nodes from the root to its last one, StreamT's sweep branch, are
counted as roots only once they close. Until then one match of each pattern that reaches them is kept
for the next buffer to extend, and every other node is dropped.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.kernel import U64, Array, count_ones, inline, kernel
from motherlode.sketches.patterns.growth import (
    HOPELESS,
    OUT_OF_PATTERNS,
    OUT_OF_ROOM,
    PATTERN,
    SIZE,
    START,
    STOP,
    TOP,
    Buffer,
    Growth,
    Sweep,
    Tallies,
    add_known_children,
    belongs,
    clear,
    inherited_upper,
    new_tallies,
    order_tasks,
    push,
    record,
)
from motherlode.sketches.patterns.lattice import NONE

# An occurrence: its last node and its root, and the occurrences of that node's parent and of its prefix.
_NODE, _ROOT, _ABOVE, _PREFIX = range(4)
# A place to expand: the occurrence of a node on the path, the first node right of what is matched below
# it, and the occurrence of the whole pattern that leaves the most room there.
_PARENT, _FROM, _MATCH = range(3)


class Forest(NamedTuple):
    labels: Array
    ends: Array  # the first node after each one's subtree
    weights: Array  # as a root
    is_open: Array
    is_needed: Array  # by the next buffer
    is_embedded: bool


class Stacks(NamedTuple):
    occurrences: Array
    frontier: Array
    tasks: Array


class TreeSweep(Sweep):
    def __init__(self, buffer: Buffer, labels: int, is_embedded: bool, is_last: bool) -> None:
        self._buffer, nodes = buffer, len(buffer.labels)
        ends, path = np.empty(nodes, np.int32), np.empty(buffer.marks.max(initial=0) + 1, np.int32)
        is_open = np.zeros(nodes, np.bool_)
        is_open[path[: _find_ends(buffer.marks, path, ends) * (not is_last)]] = True
        weights = buffer.weights
        self._forest = Forest(buffer.labels, ends, weights, is_open, is_open.copy(), is_embedded)
        self.singles = np.bincount(buffer.labels, np.where(is_open, 0, weights), labels) * 1.0
        self._open = np.bincount(buffer.labels[is_open], weights[is_open], labels)
        self.weight, self.unsettled = self.singles.sum().item(), float(self._open.sum())

    def search(self, growth: Growth, room: int) -> int:
        labels, forest = len(self.singles), self._forest
        is_root = growth.known.uppers[:labels] + self.singles + self._open > growth.bars.stay
        if growth.bars.enter == np.inf:  # only known patterns are wanted
            is_root &= growth.first_child[:labels] != NONE
        rows = min(8 * len(forest.labels) + room // 28, 2**31 - 1)
        stacks = Stacks(
            buffers.scratch(4 * rows, np.int32).reshape(-1, 4),
            buffers.scratch(3 * rows, np.int32).reshape(-1, 3),
            np.empty((len(growth.counts), 5), np.int32),
        )
        forest.is_needed[:] = forest.is_open
        return _search(growth, forest, is_root, new_tallies(labels), stacks)

    def rest(self) -> list[Buffer]:
        forest = self._forest
        kept = np.flatnonzero(forest.is_needed)
        if forest.is_embedded:  # a match may skip the nodes in between
            before = np.append(0, forest.is_needed.cumsum())
            kept = np.flatnonzero(before[forest.ends] > before[:-1])
        rest = Buffer(*(column[kept] for column in self._buffer))
        return [rest._replace(weights=rest.weights * forest.is_open[kept])]


@kernel
def _find_ends(depths: Array, path: Array, ends: Array) -> int:
    """Returns the length of the path to the last node."""
    length = 0
    for node in range(len(depths)):
        for depth in range(depths[node], length):
            ends[path[depth]] = node
        path[depths[node]], length = node, depths[node] + 1
    for depth in range(length):
        ends[path[depth]] = len(depths)
    return length


@kernel
def _search(
    growth: Growth, forest: Forest, is_root: Array, tallies: Tallies, stacks: Stacks
) -> int:
    size, tasks = len(is_root), _list_roots(forest, is_root, tallies.places, stacks)
    while tasks and growth.bars.max_size > 1:
        tasks -= 1
        task = stacks.tasks[tasks]
        pattern, length, top, earlier = task[PATTERN] + 0, task[SIZE] + 0, task[TOP] + 0, tasks
        if length > growth.longest and _distinct_leaves(growth, pattern) > growth.longest:
            return HOPELESS
        places = _start_frontier(stacks, task[START], task[STOP])
        for depth in range(growth.found.depths[pattern] + 1, 0, -1):
            frontier = stacks.frontier[:places]
            _keep_open_matches(forest, stacks.occurrences, frontier)
            if length < growth.bars.max_size:
                size, tasks, top = _expand(
                    growth,
                    forest,
                    tallies,
                    stacks,
                    frontier,
                    (pattern, length, depth),
                    (size, tasks, top),
                )
                if size < 0:
                    return size
            places = _climb(forest, stacks.occurrences, frontier) if depth > 1 else 0
        order_tasks(stacks.tasks[earlier:tasks], top)
    return size


@inline
def _list_roots(forest: Forest, is_root: Array, places: Array, stacks: Stacks) -> int:
    """The occurrences of single nodes, and a task for each label."""
    for node in range(len(forest.labels)):
        places[U64(forest.labels[node])] += forest.weights[node] > 0
    tasks = top = 0
    for label in range(len(is_root)):
        places[label], start, top = top, top, top + places[label] * is_root[label]
        if is_root[label]:
            push(stacks.tasks[tasks], label, 1, start, top)
            tasks += 1
    for node in range(len(forest.labels)):
        label = forest.labels[node]
        if is_root[label] and forest.weights[node] > 0:
            _write(stacks.occurrences, places[label], node, node, NONE, NONE)
            places[label] += 1
    for label in range(len(is_root)):
        places[label] = 0
    order_tasks(stacks.tasks[:tasks], top)
    return tasks


@inline
def _write(occurrences: Array, place: int, node: int, root: int, above: int, prefix: int) -> None:
    at = U64(place)
    occurrences[at, _NODE], occurrences[at, _ROOT] = node, root
    occurrences[at, _ABOVE], occurrences[at, _PREFIX] = above, prefix


@inline
def _distinct_leaves(growth: Growth, pattern: int) -> int:
    """At least so many leaves differ in label. Without any of them, the pattern is no rarer."""
    labels, next_depth = U64(0), 0
    while pattern != NONE:
        if growth.found.depths[pattern] >= next_depth:
            labels |= U64(1) << U64(growth.found.labels[pattern] & 63)
        pattern, next_depth = growth.found.parents[pattern], growth.found.depths[pattern]
    return count_ones(labels)


@inline
def _start_frontier(stacks: Stacks, start: int, stop: int) -> int:
    for match in range(start, stop):
        place = U64(match - start)
        stacks.frontier[place, _PARENT] = stacks.frontier[place, _MATCH] = match
        stacks.frontier[place, _FROM] = stacks.occurrences[U64(match), _NODE] + 1
    return stop - start


@inline
def _climb(forest: Forest, occurrences: Array, frontier: Array) -> int:
    """Move the frontier one node up the path. Places with one parent are adjacent, and become one."""
    places, last = 0, NONE
    for place in range(len(frontier)):
        below, match = U64(frontier[place, _PARENT]), frontier[place, _MATCH]
        parent, start = occurrences[below, _ABOVE], forest.ends[U64(occurrences[below, _NODE])]
        if parent != last or start < frontier[U64(places - 1), _FROM]:
            places, last = places + (parent != last), parent
            at = U64(places - 1)
            frontier[at, _PARENT], frontier[at, _FROM], frontier[at, _MATCH] = parent, start, match
    return places


@inline
def _keep_open_matches(forest: Forest, occurrences: Array, frontier: Array) -> None:
    if not forest.is_open[-1]:
        return
    for place in range(len(frontier)):
        if forest.is_open[U64(occurrences[U64(frontier[place, _PARENT]), _NODE])]:
            match = frontier[place, _MATCH]
            while match != NONE:
                forest.is_needed[occurrences[match, _NODE]] = True
                match = occurrences[match, _PREFIX]


@inline
def _next_candidate(forest: Forest, node: int) -> int:
    return node + 1 if forest.is_embedded else forest.ends[U64(node)]


@inline
def _tally(
    forest: Forest, tallies: Tallies, occurrences: Array, frontier: Array, is_last: bool
) -> int:
    """Count each label's distinct roots. A pattern that grows no more lists only those still open."""
    touched = 0
    for place in range(len(frontier)):
        parent, node = U64(frontier[place, _PARENT]), frontier[place, _FROM]
        root, end = occurrences[parent, _ROOT], forest.ends[U64(occurrences[parent, _NODE])]
        weight, is_open = forest.weights[U64(root)], forest.is_open[U64(root)]
        counts, is_listed = (
            tallies.unsettled if is_open else tallies.counts,
            is_open or not is_last,
        )
        while node < end:
            label = U64(forest.labels[U64(node)])
            if tallies.lasts[label] == NONE:
                tallies.touched[touched], touched = label, touched + 1
            counts[label] += weight * (tallies.lasts[label] != root)
            tallies.lasts[label] = root
            tallies.places[label] += is_listed
            node = _next_candidate(forest, node)
    return touched


@inline
def _list(
    forest: Forest, tallies: Tallies, occurrences: Array, frontier: Array, is_last: bool
) -> None:
    for place in range(len(frontier)):
        parent, node = frontier[place, _PARENT], frontier[place, _FROM]
        root = occurrences[U64(parent), _ROOT]
        if is_last and not forest.is_open[U64(root)]:
            continue
        while node < forest.ends[U64(occurrences[U64(parent), _NODE])]:
            label = U64(forest.labels[U64(node)])
            if tallies.places[label] != NONE:
                _write(
                    occurrences, tallies.places[label], node, root, parent, frontier[place, _MATCH]
                )
                tallies.places[label] += 1
            node = _next_candidate(forest, node)


@inline
def _expand(
    growth: Growth,
    forest: Forest,
    tallies: Tallies,
    stacks: Stacks,
    frontier: Array,
    step: tuple[int, int, int],
    filled: tuple[int, int, int],
) -> tuple[int, int, int]:
    """Record a pattern's expansions at one depth. `filled` counts patterns, tasks and occurrences."""
    (pattern, length, depth), (size, tasks, top) = step, filled
    is_last, upper = length + 1 == growth.bars.max_size, inherited_upper(growth, pattern)
    touched = _tally(forest, tallies, stacks.occurrences, frontier, is_last)
    touched = add_known_children(growth, tallies, pattern, depth, touched)
    for label in tallies.touched[:touched]:
        count, origin, listed = tallies.counts[label], tallies.origins[label], tallies.places[label]
        tallies.places[label] = NONE
        if belongs(growth, origin, upper, count + tallies.unsettled[label]):
            if size == len(growth.counts):
                return OUT_OF_PATTERNS, tasks, top
            if top + listed > len(stacks.occurrences):
                return OUT_OF_ROOM, tasks, top
            record(growth, size, (pattern, label, depth), origin, (0.0, upper), count)
            if listed or not is_last:
                push(stacks.tasks[tasks], size, length + 1, top, top + listed)
                tallies.places[label], top, tasks = top, top + listed, tasks + 1
            size += 1
    if top > filled[2]:
        _list(forest, tallies, stacks.occurrences, frontier, is_last)
    clear(tallies, touched)
    return size, tasks, top
