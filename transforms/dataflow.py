"""The operations that plans are written in. An engine supplies them, and knows no algorithm.

A flow is an unordered collection of large elements: Arrow batches, splits of files, summaries.
A flow made by `map` is a recipe, run again by each consumer, so a second pass reads the files
again rather than holding them. Steps and their elements must pickle, and steps run in parallel.
"""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.sketches.summary import Summary
    from motherlode.transforms.scan import Ordered, Scan

T = TypeVar("T")
U = TypeVar("U")
S = TypeVar("S", bound="Summary")
Pipe = Callable[[Iterator[Any]], Iterable[Any]]

DEFAULT_MEMORY = 2 * 10**9
KEY_PARTS = 16  # how many workers of a cluster may merge a summary that has keys


class NotRun(Exception):
    """No result will come back to this process. The message says what was done instead."""


class Step(NamedTuple):
    function: Callable[..., Iterable[Any]]
    sides: tuple[Any, ...] = ()  # flows in a plan; lists of their elements on a worker


@dataclass(frozen=True, eq=False)
class Seeds:
    """The origin of a flow that was spread. An engine deals them out when it needs them."""

    elements: Sequence[Any]
    workers: int

    @cached_property
    def packets(self) -> list[bytes]:
        from motherlode.transforms import wire

        return wire.packets(self.elements, self.workers)


class Placed(NamedTuple):
    """A batch that knows where it stands among the others, such as by split and block."""

    place: tuple[int, ...]
    batch: pa.RecordBatch


def run_steps(steps: Sequence[Step], element: Any) -> Iterator[Any]:
    """What a chain of steps makes of one element."""
    if not steps:
        yield element
        return
    for made in steps[0].function(element, *steps[0].sides):
        yield from run_steps(steps[1:], made)


@dataclass(frozen=True, eq=False)
class Flow(Generic[T]):
    engine: Engine
    origin: Any  # `Seeds`, or the engine's own collection
    steps: tuple[Step, ...] = ()
    gates: tuple[Flow[Any], ...] = ()

    def map(self, function: Callable[..., Iterable[U]], *sides: Flow[Any]) -> Flow[U]:
        """All that `function(element, *sides)` yields. Each side is small, and comes as a list."""
        return Flow(self.engine, self.origin, (*self.steps, Step(function, sides)), self.gates)

    def filter(self, is_kept: Callable[[T], object]) -> Flow[T]:
        return self.map(lambda element: [element] if is_kept(element) else [])

    def when(self, gate: Flow[Any]) -> Flow[T]:
        """This flow if the small flow `gate` has an element; else nothing, and nothing is read."""
        return replace(self, gates=(*self.gates, gate))

    def fold(self, summary: S) -> Flow[S]:
        """Batches summarised like the empty `summary`: one summary, or several that share no key."""
        return self.engine.fold(self, summary)

    def regroup(
        self: Flow[tuple[int, Any]],
        function: Callable[..., Iterable[U]],
        *others: Flow[tuple[int, Any]],
    ) -> Flow[U]:
        """All that `function(partition, batches, *others' batches)` yields, per partition number.

        Elements are (partition, batch) pairs. Each flow's batches come as an iterable, in any order.
        """
        return self.engine.regroup((self, *others), function)

    def grouped(self: Flow[tuple[int, U]]) -> Flow[tuple[int, list[U]]]:
        """Each partition's number and batches, for a step that has sides."""
        return self.regroup(lambda number, batches: [(number, list(batches))])

    def scan(
        self: Flow[Placed],
        summary: Ordered,
        time: str | None = None,
        first_row: int = 0,
        goes_on: bool = False,
    ) -> Flow[Any]:
        """Advance a copy of `summary` over the records, by their places or by a column of instants.

        Yields the rows produced, as `Placed` batches, and final summaries that share no key.
        Places ascend in the order of `spread`, and records are numbered in that order.
        If the stream `goes_on` in a later run, the rows pending at the end are left to that.
        """
        from motherlode.transforms.scan import Scan

        return self.engine.scan(
            self, Scan(summary, time, first_row, self.engine.memory, goes_on=goes_on)
        )

    def gather(self, function: Callable[[list[T]], Iterable[U]]) -> Flow[U]:
        """All that `function(elements)` yields. Both sides are small, and it runs once."""
        return self.engine.gather(self, function)

    def collect(self, is_large: bool = False) -> Iterator[T]:
        """The elements, on the driver. On Beam this runs the pipeline, so it ends a plan.

        If the flow `is_large`, the driver never holds all of it.
        """
        return self.engine.collect_large(self) if is_large else self.engine.collect(self)

    def bound_steps(self) -> list[Step]:
        """The steps with their sides collected, for engines that run a plan as it is written."""
        return [
            Step(step.function, tuple(list(side.collect()) for side in step.sides))
            for step in self.steps
        ]

    def is_shut(self) -> bool:
        """Whether a gate is empty, for engines that run a plan as it is written."""
        return any(not list(gate.collect()) for gate in self.gates)


class Engine(ABC):
    """Runs flows. As a context manager it frees what they held."""

    memory: int = DEFAULT_MEMORY  # working bytes per worker, from which plans size partitions
    workers: int = 1  # how many steps may run at once, as far as is known
    meter: Callable[[str, int], None] | None = None  # for a step: adds to a counter of the runner
    # If it is set, a worker gives this what `collect` would, and the driver does not wait.
    ending: Callable[[list[Any]], Iterable[Any]] | None = None

    def spread(self, elements: Sequence[T]) -> Flow[T]:
        """Small descriptions of work, such as splits, dealt out to the workers."""
        return Flow(self, Seeds(elements, self.workers))

    @abstractmethod
    def fold(self, flow: Flow[Any], summary: S) -> Flow[S]: ...

    @abstractmethod
    def regroup(
        self, flows: Sequence[Flow[Any]], function: Callable[..., Iterable[U]]
    ) -> Flow[U]: ...

    def numbered(self, flow: Flow[Placed], first: int) -> Flow[pa.RecordBatch]:
        """The batches, with record numbers in the order of their places. One pass counts them."""
        from motherlode.sketches.ordered import with_numbers

        def firsts(lengths: list[tuple[Any, int]]) -> list[dict[Any, int]]:
            # An empty batch may share its place with the next.
            places, counts = zip(*sorted(lengths), strict=True)
            return [dict(zip(places, itertools.accumulate(counts, initial=first), strict=False))]

        known = flow.map(lambda each: [(each.place, len(each.batch))]).gather(firsts)
        return flow.map(lambda each, at: [with_numbers(each.batch, at[0][each.place])], known)

    def scan(self, flow: Flow[Placed], scan: Scan) -> Flow[Any]:
        return scan.in_one_task(flow) if scan.needs_no_shuffle(flow) else scan.regrouped(flow)

    @abstractmethod
    def gather(self, flow: Flow[T], function: Callable[[list[T]], Iterable[U]]) -> Flow[U]: ...

    @abstractmethod
    def collect(self, flow: Flow[T]) -> Iterator[T]: ...

    def collect_large(self, flow: Flow[T]) -> Iterator[T]:
        return self.collect(flow)

    def try_on_workers(self, trial: Callable[[], object]) -> None:  # noqa: B027
        """Raise what it raises on other machines, if the engine can ask them before a job."""

    def follow(self, plan: Any) -> str:
        """Run a `LivePlan` on a cluster, and say how that ended. This machine has its own loop."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027
        """Free spill files, scratch folders and sessions."""

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
