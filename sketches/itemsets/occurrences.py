"""The serial episodes of a buffer of events, depth first over their minimal occurrences.

A window [s, s + w) holds an occurrence from t to u if s lies in (u - w, t]. An episode's count is the
measure of all such s, where a window weighs as its first event does. That makes counts add up over any
cut of the events, given the context: one event before each piece, and w after it.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.kernel import I64, U64, Array, inline, kernel
from motherlode.sketches.patterns.growth import (
    HOPELESS,
    OUT_OF_PATTERNS,
    OUT_OF_ROOM,
    PATTERN,
    SIZE,
    START,
    STOP,
    TOP,
    Bars,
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
from motherlode.sketches.patterns.lattice import NONE, Lattice

_FIRST, _LAST = range(2)  # an occurrence's events


class Events(NamedTuple):
    labels: Array
    up_to: Array  # the measure of the windows that start no later than each event
    before: Array  # and of those that also end before it
    later: Array  # the first event after each one's time
    reach: Array  # the first that shares no window with it


def in_order(buffer: Buffer) -> Buffer:
    """By time. Of simultaneous events the heaviest is first, so that no copy for context is."""
    goes_back, gets_heavier = _disorder(buffer.marks, buffer.weights)
    if goes_back:
        order = np.argsort(buffer.marks, kind="stable")
        return in_order(Buffer(*(column[order] for column in buffer)))
    if not gets_heavier:
        return buffer
    order = np.lexsort((-buffer.weights, buffer.marks))
    return Buffer(*(column[order] for column in buffer))


@kernel
def _disorder(times: Array, weights: Array) -> tuple[bool, bool]:
    back = heavier = 0
    for event in range(1, len(times)):
        at, before = U64(event), U64(event - 1)
        back += times[at] < times[before]
        heavier += (times[at] == times[before]) & (weights[at] > weights[before])
    return back > 0, heavier > 0


def gaps(times: Array, within: int) -> Array:
    """The measure of the windows in which each event is the first to come."""
    return np.diff(times, prepend=times[:1] - within)


@kernel
def count_stretches(times: Array, length: int) -> int:
    """How many stretches of this length hold one of the ascending times."""
    count = end = 0
    for time in times:
        if time >= end or not count:
            count, end = count + 1, (time // length + 1) * length
    return count


@kernel
def sample_stretches(buffer: Buffer, length: int, step: int, within: int, sample: Buffer) -> int:
    """Write the events of every `step`th stretch, and their context with no weight."""
    times, period, count = buffer.marks, length * step, 0
    start = times[0] // period * period if len(times) else 0
    for event in range(len(times)):
        offset = times[event] - start
        following = times[min(event + 1, len(times) - 1)]
        if following - start >= period:
            start = following // period * period
        if offset < length + within or following - start < length:
            sample.labels[count], sample.marks[count] = buffer.labels[event], times[event]
            sample.weights[count] = buffer.weights[event] if offset < length else 0.0
            count += 1
    return count


class EventSweep(Sweep):
    """Of events in order. It settles the windows that start up to the time `until`, or all."""

    def __init__(self, buffer: Buffer, labels: int, within: int, until: int | None) -> None:
        self._buffer, times = buffer, buffer.marks
        self._settled = len(times) if until is None else int(np.searchsorted(times, until, "right"))
        self._within, self.singles = within, np.zeros(labels)
        self._up_to, self._before = (buffers.scratch(len(times), np.float64) for _ in range(2))
        self.weight = _measure(
            buffer, self._settled, within, self._up_to, self._before, self.singles, np.zeros(labels)
        )

    def guide(self, known: Lattice, bars: Bars) -> Lattice:
        """No episode is in more windows than one of its events, so rare events are passed over."""
        self._is_live = known.uppers[: known.singles] + self.singles > bars.stay
        if bars.enter == np.inf:
            self._is_live &= known.are_in_use()
        room = len(self._up_to) + 1
        kinds = np.int32, np.float64, np.float64, np.int32, np.int32
        events = Events(*(buffers.scratch(room, kind) for kind in kinds))
        times = buffers.scratch(room, np.int64)
        count = _keep_live(self._buffer, self._up_to, self._before, self._is_live, events, times)
        self._events = Events(*(column[:count] for column in events))
        _find_reach(times[:count], self._within, events.later, events.reach)
        return known

    def search(self, growth: Growth, room: int) -> int:
        rows = min(4 * len(self._events.labels) + room // 8, 2**31 - 1)
        occurrences = buffers.scratch(2 * rows, np.int32).reshape(-1, 2)
        tasks, tallies = np.empty((len(growth.counts), 5), np.int32), new_tallies(len(self.singles))
        return _search(growth, self._events, self._is_live, tallies, occurrences, tasks)

    def rest(self) -> list[Buffer]:
        if self._settled == len(self._buffer.marks):
            return []
        rest = Buffer(*(column[max(self._settled - 1, 0) :].copy() for column in self._buffer))
        rest.weights[: min(self._settled, 1)] = 0
        return [rest]


@kernel
def _measure(
    buffer: Buffer,
    settled: int,
    within: int,
    up_to: Array,
    before: Array,
    singles: Array,
    covered: Array,
) -> float:
    """Windows that hold no event are left out of the measures, which keeps them small. Returns the
    measure of all that start by the last settled event."""
    labels, times, weights = buffer
    total, whole, first = 0.0, 0.0, U64(0)
    for event in range(U64(len(times))):
        weight = weights[event] if event < U64(settled) else 0.0
        gap = times[event] - times[event - U64(1)] if event else within
        total, whole = total + weight * min(gap, within), whole + weight * gap
        up_to[event], start, label = total, times[event] - within, U64(labels[event])
        while times[first] <= start:
            first += U64(1)
        weight = weights[first] if first < U64(settled) else 0.0
        before[event] = up_to[first] - weight * (times[first] - start)
        singles[label] += total - max(covered[label], before[event])
        covered[label] = total
    return whole


@kernel
def _keep_live(
    buffer: Buffer, up_to: Array, before: Array, is_live: Array, kept: Events, times: Array
) -> int:
    count = U64(0)
    for event in range(len(up_to)):
        kept.labels[count], times[count] = buffer.labels[event], buffer.marks[event]
        kept.up_to[count], kept.before[count] = up_to[event], before[event]
        count += U64(is_live[U64(buffer.labels[event])])
    return I64(count)


@kernel
def _find_reach(times: Array, within: int, later: Array, reach: Array) -> None:
    after = beyond = 0
    for event in range(len(times)):
        while after < len(times) and times[after] <= times[event]:
            after += 1
        while beyond < len(times) and times[beyond] < times[event] + within:
            beyond += 1
        later[event], reach[event] = after, beyond


@kernel
def _search(
    growth: Growth,
    events: Events,
    is_live: Array,
    tallies: Tallies,
    occurrences: Array,
    tasks: Array,
) -> int:
    size, waiting, top, places = len(is_live), 0, 0, tallies.places
    for label in events.labels:
        places[U64(label)] += 1
    for label in range(size):
        if is_live[label]:
            push(tasks[waiting], label, 1, top, top + places[label])
            places[label], top, waiting = top, top + places[label], waiting + 1
    for event in range(len(events.labels)):
        label = events.labels[event]
        occurrences[places[label], _FIRST] = occurrences[places[label], _LAST] = event
        places[label] += 1
    for label in range(size):
        places[label] = 0
    earlier = 0
    while waiting and growth.bars.max_size > 1:
        order_tasks(tasks[earlier:waiting], top)
        earlier = waiting = waiting - 1
        pattern, length, top = (
            tasks[waiting, PATTERN],
            tasks[waiting, SIZE],
            tasks[waiting, TOP] + 0,
        )
        if length > growth.longest and _changes(growth, pattern) > 2 * growth.longest:
            return HOPELESS
        own, free = occurrences[tasks[waiting, START] : tasks[waiting, STOP]], top
        touched = add_known_children(growth, tallies, pattern, 0, _tally(events, tallies, own))
        upper = inherited_upper(growth, pattern)
        for label in tallies.touched[:touched]:
            origin, listed, places[label] = tallies.origins[label], places[label], NONE
            tallies.lasts[label] = NONE
            if is_live[label] and belongs(growth, origin, upper, tallies.counts[label]):
                if size == len(growth.counts):
                    return OUT_OF_PATTERNS
                record(
                    growth,
                    size,
                    (pattern + 0, label, 0),
                    origin,
                    (0.0, upper),
                    tallies.counts[label],
                )
                if length + 1 < growth.bars.max_size:
                    push(tasks[waiting], size, length + 1, top, top + listed)
                    places[label], top, waiting = top, top + listed, waiting + 1
                size += 1
        if top > len(occurrences):
            return OUT_OF_ROOM
        if top > free:
            _list(events, tallies, own, occurrences)
        clear(tallies, touched)
    return size


@inline
def _changes(growth: Growth, pattern: int) -> int:
    """How often an episode's next event differs. Each two changes double its sub-episodes."""
    changes, found = 0, growth.found
    while found.parents[pattern] != NONE:
        changes += found.labels[pattern] != found.labels[found.parents[pattern]]
        pattern = found.parents[pattern]
    return changes


@inline
def _followers(events: Events, own: Array, row: int) -> tuple[int, int]:
    """The events that follow this occurrence within a window, and no later occurrence."""
    stop = events.reach[U64(own[row, _FIRST])]
    if row + 1 < len(own):
        stop = min(stop, events.later[U64(own[row + 1, _LAST])])
    return events.later[U64(own[row, _LAST])], stop


@inline
def _tally(events: Events, tallies: Tallies, own: Array) -> int:
    touched = 0
    for row in range(len(own)):
        first, (start, stop) = own[row, _FIRST], _followers(events, own, row)
        for event in range(start, stop):
            label = U64(events.labels[U64(event)])
            last, covered = tallies.lasts[label], events.before[U64(event)]
            if last == NONE:
                tallies.touched[touched], touched = label, touched + 1
            else:
                covered = max(covered, events.up_to[U64(last)])
            tallies.counts[label] += max(events.up_to[U64(first)] - covered, 0.0)
            tallies.places[label] += last != first
            tallies.lasts[label] = first
    return touched


@inline
def _list(events: Events, tallies: Tallies, own: Array, occurrences: Array) -> None:
    for row in range(len(own)):
        first, (start, stop) = own[row, _FIRST], _followers(events, own, row)
        for event in range(start, stop):
            label = U64(events.labels[U64(event)])
            place = tallies.places[label]
            if place != NONE and tallies.lasts[label] != first:
                occurrences[U64(place), _FIRST], occurrences[U64(place), _LAST] = first, event
                tallies.places[label], tallies.lasts[label] = place + 1, first
