"""Frequent patterns in one pass, a buffer of records at a time (Manku and Motwani 2002).

The summary is a lattice, a floor and a buffer. No pattern outside the lattice has occurred more often
than the floor. Each sweep of a full buffer raises the floor by less than the support's share of that
buffer, so no frequent pattern is missed. Floors add on a merge, and buffers are joined: a small shard
is never mined alone, and input that fits one buffer gets exact counts.
"""

import math
from abc import abstractmethod
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches.errors import InputError, check_limits, check_seed
from motherlode.sketches.kernel import Array
from motherlode.sketches.patterns import lattice
from motherlode.sketches.patterns.growth import ANY_SIZE, Bars, Buffer, Sweep
from motherlode.sketches.patterns.lattice import Lattice
from motherlode.sketches.patterns.pattern_store import NO_BOUND, PatternStore
from motherlode.sketches.patterns.trials import Trials

DEFAULT_MEMORY = 2 * 10**9
BOUNDS = ("estimate", "lower", "upper")
_FULL_BUFFER = 1 << 18  # labels, times the kind's scale; more if its patterns explode
_LEAST_BAR = 32  # a buffer in which fewer occurrences admit a pattern would admit chance ones
_MANY_LABELS = 1 << 17  # up to here, every single label keeps its exact count
_NO_ENTRIES = np.zeros(0, np.int64)
_JUST_UNDER = 1 - 2**-40


class PatternSummary(PatternStore):
    """A subclass turns a batch into a `Buffer`, a buffer into a `Sweep`, and patterns into rows."""

    noun: ClassVar[str]  # of a pattern, in a message
    buffer_scale: ClassVar[int] = 1
    bytes_per_pattern: ClassVar[int] = 4096  # with its row of the result
    bytes_per_label: ClassVar[int] = 128  # of a buffer, during a sweep

    def __init__(
        self,
        support: float | None,
        error: float | None,
        max_size: int | None,
        memory: int | None,
        seed: int,
        **parameters: Any,
    ) -> None:
        support, error = None if support is None else _share(support), error and float(error)
        if error is not None and not 0 <= error <= (support or 1):
            raise InputError(f"the error is from 0 to the support, {support or 1:g}, not {error:g}")
        check_limits(max_size=max_size, memory=memory)
        check_seed(seed)
        super().__init__(
            support=support, error=error, max_size=max_size, memory=memory, seed=seed, **parameters
        )
        self.support, self.error, self.max_size = support, error, max_size
        self._share = support  # of all the records that a frequent pattern has, if that is known
        self.memory = memory or DEFAULT_MEMORY
        self._full, self._has_stretched = _FULL_BUFFER * self.buffer_scale, False
        self._is_recount, self._recounted_labels = False, 0

    @property
    def least_count(self) -> float:
        """The least count that is frequent. Exact: in floats, 0.07 × 100 exceeds 7."""
        if self.is_weighed:
            return self.total * (self.support or 1) * _JUST_UNDER
        return max(1, math.ceil(Fraction(str(self.support)) * round(self.total)))

    @property
    def threshold(self) -> str:
        """What makes a pattern frequent, in words."""
        return self._least + (f" and a size of up to {self.max_size}" if self.max_size else "")

    @property
    def _least(self) -> str:
        return f"a support of {100 * (self.support or 0):g}% or more"

    @property
    def is_complete(self) -> bool:
        """Whether no frequent pattern can be missing, as is always so under one support."""
        return not self.floor or self.floor < self.least_count

    @property
    def is_exact(self) -> bool:
        """Whether the result is exactly the frequent patterns, exactly counted."""
        found, entries = self._frequent()
        lowers = found.lowers[entries]  # zero only for a prefix that is in no answer
        return self.is_complete and bool(((lowers == found.uppers[entries]) | (lowers == 0)).all())

    def result(self) -> pa.Table:
        """One that `gives_up` has a row of nulls for too many patterns, with its records as the count."""
        gives_up = self.parameters.get("gives_up")
        try:
            if not (gives_up and self.floor == NO_BOUND):
                return self._rows(*self._frequent())
        except InputError:
            if not gives_up:
                raise
        schema = self._rows(self._known(), _NO_ENTRIES).schema
        return pa.Table.from_pylist([{"upper": self.records, "count": self.records}], schema)

    def narrowed(self) -> Self:
        found, entries = self._frequent()
        narrow = self._shell()
        narrow._keep(found, self._vocabulary, entries)
        narrow.floor = narrow._label_floor = max(self.floor, self._bar())
        return narrow

    def recounted(self, batches: Iterable[pa.RecordBatch]) -> Self:
        """Exact counts in some records of the patterns of this narrowed summary, and of no others.

        Merged over all the records, these have the exact result.
        """
        counter = self._recounter()
        for batch in batches:
            counter.update(batch)
        return counter._finished()

    def add_weighed(self, batch: pa.RecordBatch, weights: Array) -> None:
        self._take(batch, np.array(weights, np.float64))
        self.is_weighed = True
        self._sweep_if_full()

    def _update(self, batch: pa.RecordBatch) -> None:
        self._take(batch, np.ones(len(batch)))
        self._sweep_if_full()

    @property
    def _most_held(self) -> int:
        return self.memory // self.bytes_per_label

    def _level(self, records: float) -> float:
        """The share of a buffer that admits a pattern.

        Unless the error says otherwise it is four standard deviations under the support, so that a
        frequent pattern of a steady stream is counted from the first buffer on, and so exactly.
        """
        if self.error is not None or self._share is None:
            return self.error or 0.0
        margin = 4 * math.sqrt(self._share * (1 - self._share) / max(records, 1))
        return min(max(self._share - margin, self._share / 2), 0.98 * self._share)

    def _sweep_if_full(self) -> None:
        held, records = max(self._held, self._held_records), self._held_records
        is_enough = self._is_recount or records * self._level(records) >= _LEAST_BAR
        if not ((held >= self._full and is_enough) or held >= self._most_held):
            return
        if self.parameters.get("gives_up") and not self.is_complete:
            self._give_up()
            return
        buffer = self._buffer()
        sweep, level = self._sweep(buffer, False), self._level(self._independent_records(buffer))
        may_stretch = 2 * held <= self._most_held and not self._has_stretched
        if not self._would_explode(buffer, level):
            if self._advance(sweep, level):
                return
            share = self._share if self.error is None and not may_stretch else None
            if share and self._advance(sweep, 0.999 * share):
                return
        if may_stretch:  # a run of like records explodes, until others dilute it
            self._full, self._has_stretched = 16 * held, True
            self._hold_only([buffer])
        elif self.parameters.get("gives_up"):
            self._give_up()
        else:
            raise self._explosion(buffer, level)

    def _would_explode(self, buffer: Buffer, share: float) -> bool:
        """Once a buffer of the usual size has been swept, a trial would only cost time."""
        is_doubtful = not self._is_recount and (self._has_stretched or not self._swept)
        return is_doubtful and self._trials(buffer).explodes(share)

    def _trials(self, buffer: Buffer) -> Trials:
        def sampled(step: int) -> Sweep:
            return self._sweep(self._thinned(buffer, step), True)

        records = self._independent_records(buffer)
        return Trials(sampled, records, self.max_size, self._most_patterns, self.memory // 2)

    def _independent_records(self, buffer: Buffer) -> float:
        """How many records of one weight would give shares as steady as these do."""
        squares = np.einsum("i,i", buffer.weights, buffer.weights)
        return buffer.weights.sum() ** 2 / squares if squares else 0.0

    def _give_up(self) -> None:
        self._swept, self.floor = float(self.total), NO_BOUND
        self._vocabulary = self._vocabulary.only(_NO_ENTRIES)
        self._lattice = lattice.single_labels(0)
        self._hold_only([])

    def _advance(self, sweep: Sweep, level: float) -> bool:
        """Sweep the buffer into the lattice, unless its patterns explode."""
        floor = self.floor + self._under(level * sweep.weight)
        bars = (math.inf, -1.0) if self._is_recount else (floor, self._stay(floor))
        if (grown := self._grown(sweep, *bars)) is None:
            return False
        self._lattice, self.floor = grown, 0.0 if self._is_recount else floor
        self._swept, self._unsettled = self._swept + sweep.weight, sweep.unsettled
        self._hold_only(sweep.rest())
        self._full = max(self._full, 2 * self._held)
        if len(self._vocabulary) > _MANY_LABELS:
            self._drop_rare_labels()
        return True

    def _stay(self, floor: float) -> float:
        return floor

    def _under(self, amount: float) -> float:
        less = amount * _JUST_UNDER
        return less if self.is_weighed else max(0.0, math.ceil(less) - 1)

    def _bar(self) -> float:
        """The most that an infrequent pattern counts."""
        return self.least_count * _JUST_UNDER if self.is_weighed else self.least_count - 1.0

    def _grown(self, sweep: Sweep, enter: float, stay: float) -> Lattice | None:
        size = min(self.max_size or ANY_SIZE, ANY_SIZE)
        bars = Bars(self.floor, self._unsettled, float(enter), float(stay), self._swept, size)
        return sweep.grown(self._known(), bars, self._most_patterns, self.memory // 2)

    @property
    def _most_patterns(self) -> int:
        return min(self.memory // self.bytes_per_pattern, 1 << 29)

    def _frequent(self) -> tuple[Lattice, Array]:
        """The lattice as if the stream ended here, and its patterns that may be frequent."""
        found, bar = self._known(), self._bar()
        if self._waiting:
            buffer, grown = self._buffer(), None
            if self._swept or not self._would_explode(buffer, self._asked_share):
                grown = self._grown(self._sweep(buffer, True), max(bar, self.floor), bar)
            found = self._instead_of_all(buffer) if grown is None else grown
        is_frequent = found.uppers > bar
        while True:  # a pattern is no more frequent than its parent is
            is_orphan = is_frequent & ~np.append(is_frequent, True)[found.parents]
            if not is_orphan.any():
                break
            is_frequent &= ~is_orphan
        return found, np.flatnonzero(is_frequent)

    def _instead_of_all(self, buffer: Buffer) -> Lattice:
        """What to answer from when the frequent patterns are too many."""
        raise self._explosion(buffer)

    def _bounds(self, found: Lattice, entries: Array) -> list[Array]:
        """The estimate, lower and upper bound of some patterns."""
        kind = np.float64 if self.is_weighed else np.int64
        lowers, uppers = found.lowers[entries].astype(kind), found.uppers[entries].astype(kind)
        return [lowers, lowers, uppers]

    def _drop_rare_labels(self) -> None:
        """Lossy Counting of single labels, at a tenth of the floor."""
        found = self._lattice
        self._label_floor = max(self._label_floor, self._under(self.floor / 10))
        is_kept = (found.uppers > self._label_floor) | (found.parents != lattice.NONE)
        is_kept[found.parents[found.singles :]] = True
        if self._is_recount:
            is_kept[self._recounted_labels : found.singles] = False
            is_kept[: self._recounted_labels] = True
        self._keep(found, self._vocabulary, np.flatnonzero(is_kept))

    def _recounter(self) -> Self:
        counter, known = self.empty(), self._known()
        counter._is_recount, counter._recounted_labels = True, known.singles
        counter._vocabulary.number(self._vocabulary.values())
        counter._lattice = known._replace(lowers=np.zeros(known.size), uppers=np.zeros(known.size))
        return counter

    def _finished(self) -> Self:
        buffer = self._buffer()
        if not self._advance(self._sweep(buffer, True), 0.0):
            raise self._explosion(buffer)
        self._drop_rare_labels()
        self._is_recount = False
        return self

    @property
    def _asked_share(self) -> float:
        return min(max(self._share or 0, (self.least_count - 0.5) / (self.total or 1)), 1.0)

    def _explosion(self, buffer: Buffer, level: float | None = None) -> InputError:
        """The refusal, with a support and a size that this buffer shows to be enough."""
        asked, trials = self._asked_share, self._trials(buffer)
        if level is not None and level < 0.9 * asked and trials.fits(0.9 * asked):
            advice = [f"--error {0.9 * asked:.2g}" if self.support else f"--support {asked:.2g}"]
            advice = ["without exact counts"] if self.error == 0 else advice
        else:
            share, size = trials.modest(asked)
            advice = [*([self._support_advice(share)] if share else []), f"--max-size {size}"]
        return InputError(
            f"too many {self.noun}s to mine in {self.memory / 1e6:,.0f} MB of --memory; "
            f"try {' or '.join(advice)}"
        )

    def _support_advice(self, share: float) -> str:
        return f"--support {share:g}"

    def _merge(self, other: Self) -> None:
        super()._merge(other)
        if self._lattice.size - self._lattice.singles > 2 * self._most_patterns:
            if not self.parameters.get("gives_up"):
                raise self._explosion(self._buffer())
            self._give_up()
        self._sweep_if_full()

    @abstractmethod
    def _take(self, batch: pa.RecordBatch, weights: Array) -> None:
        """Count a batch's rows, and `_hold` them."""

    @abstractmethod
    def _sweep(self, buffer: Buffer, is_last: bool) -> Sweep: ...

    @abstractmethod
    def _thinned(self, buffer: Buffer, step: int) -> Buffer:
        """A fair sample of about one record in `step`."""

    @abstractmethod
    def _rows(self, found: Lattice, entries: Array) -> pa.Table: ...


def _share(support: float) -> float:
    if not 0 < float(support) <= 1:
        raise InputError(
            f"the support is a share above 0 and at most 1, like 0.01, not {support:g}"
        )
    return float(support)
