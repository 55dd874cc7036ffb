"""The dataflow on one machine. Each fold, regroup and gather runs as the plan reaches it."""

import os
import queue
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from motherlode.sketches.ordered import numbered
from motherlode.sketches.per_key import PerKey
from motherlode.transforms.dataflow import DEFAULT_MEMORY, Engine, Flow, S, T, U
from motherlode.transforms.joining import Joiner
from motherlode.transforms.local.spill import Spill
from motherlode.transforms.local.threads import Work
from motherlode.transforms.plans.summaries import absorbed

_END = object()
_SPILLED_PARTS, _MANY_KEYS = 64, 1000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalEngine(Engine):
    def __init__(self, workers: int | None = None, memory: int = DEFAULT_MEMORY) -> None:
        self.workers, self.memory = workers or usable_cores(), memory
        self.spills: list[Spill] = []

    def fold(self, flow: Flow[Any], summary: S) -> Flow[S]:
        partials, spill = [summary.empty() for _ in range(self.workers)], Spill(0)

        def set_down(worker: int) -> None:
            for part, piece in partials[worker].split(_SPILLED_PARTS):
                spill.add(0, part, piece)
            partials[worker] = summary.empty()

        def update(worker: int, batches: list[Any]) -> None:
            for batch in batches:
                size = partials[worker].update(batch).rough_bytes
                if size > self.memory // 4 and summary.is_divisible:
                    set_down(worker)

        def take(worker: int, batch: Any) -> None:
            home = worker if _is_worth_sharing(partials[0]) else 0
            with locks[home]:
                update(home, joiners[home].add(batch, partials[home].batch_rows()))

        joiners, locks = [Joiner() for _ in partials], [threading.Lock() for _ in partials]
        _work(flow).run(self.workers, take)
        for worker, joiner in enumerate(joiners):
            update(worker, joiner.rest())
        if spill.partitions():
            self.spills.append(spill)
            for worker in range(self.workers):
                set_down(worker)
            return self.spread(spill.partitions()).map(
                lambda part: absorbed(spill.batches(0, part))
            )
        return self.spread(list(absorbed(partials)))

    def regroup(self, flows: Sequence[Flow[Any]], function: Callable[..., Iterable[U]]) -> Flow[U]:
        spill, sides = Spill(self.memory // 4 - sum(s.held_bytes for s in self.spills)), len(flows)
        self.spills.append(spill)
        for side, flow in enumerate(flows):
            _work(flow).run(self.workers, partial(_put, spill, side))

        def apply(number: int) -> Iterable[U]:
            return function(number, *(spill.batches(side, number) for side in range(sides)))

        weakref.finalize(apply, spill.close)  # once no flow can ask for it, its room is free
        return self.spread(spill.partitions()).map(apply)

    def numbered(self, flow: Flow[Any], first: int) -> Flow[Any]:
        def loop(_: None) -> Iterator[Any]:
            return numbered((each.batch for each in _work(flow).in_order(self.workers)), first)

        return self.spread([None]).map(loop)

    def scan(self, flow: Flow[Any], scan: Any) -> Flow[Any]:
        def loop(_: None) -> Iterator[Any]:
            return scan.run(placed.batch for placed in _work(flow).in_order(self.workers))

        return LocalEngine(1, self.memory).spread([None]).map(loop)  # one thread keeps the order

    def gather(self, flow: Flow[T], function: Callable[[list[T]], Iterable[U]]) -> Flow[U]:
        return self.spread(list(function(list(flow.collect()))))

    def collect(self, flow: Flow[T]) -> Iterator[T]:
        work, ready = _work(flow), queue.Queue[Any](self.workers)

        def produce() -> None:
            try:
                work.run(self.workers, lambda _, element: ready.put(element))
            finally:
                ready.put(_END)

        with ThreadPoolExecutor(1, "motherlode") as pool:
            produced, element = pool.submit(produce), None
            try:
                while (element := ready.get()) is not _END:
                    yield element
            finally:
                work.stop()
                while element is not _END:  # let blocked workers finish
                    element = ready.get()
            produced.result()

    def close(self) -> None:
        for spill in self.spills:
            spill.close()


def _is_worth_sharing(summary: Any) -> bool:
    """With a summary for each of many keys the work is Python's, and each thread would repeat it.
    The first records tell how many there are."""
    return not isinstance(summary, PerKey) or 0 < summary.groups < _MANY_KEYS


def _work(flow: Flow[Any]) -> Work:
    return Work([], []) if flow.is_shut() else Work(flow.origin.elements, flow.bound_steps())


def _put(spill: Spill, side: int, _worker: int, element: tuple[int, Any]) -> None:
    spill.add(side, *element)
