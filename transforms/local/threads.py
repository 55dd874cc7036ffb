"""Sharing the elements of a flow among threads."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from motherlode.transforms.dataflow import Step, run_steps

_DONE, _MANY = object(), 100


class _Task:
    """The first step's output for one seed, which any thread may take the next piece of."""

    def __init__(self, number: int, pieces: Iterator[Any]) -> None:
        self.number, self.pieces, self.taken = number, pieces, 0
        self.lock = threading.Lock()


class Work:
    """Threads take a seed each. When none is left they share those under way, so the blocks of
    one gzip file are parsed on all cores.

    Of several errors, the one earliest in the input is raised, whichever thread was quickest.
    """

    def __init__(self, seeds: Sequence[Any], steps: Sequence[Step]) -> None:
        self._waiting = enumerate(seeds)
        self._first, self._rest = steps[:1], steps[1:]
        self._running: list[_Task] = []
        self._errors: dict[tuple[int, int], BaseException] = {}
        self._stopped = False
        # Threads would only pass the GIL to and fro.
        self._is_for_one = len(seeds) > _MANY and all(getattr(s, "is_tiny", False) for s in seeds)
        self._lock = threading.Lock()

    def run(self, workers: int, consume: Callable[[int, Any], object]) -> None:
        """Call `consume(worker, element)` for every element, from that worker's thread."""
        if workers == 1 or self._is_for_one:
            self._work(0, consume)
        else:
            with ThreadPoolExecutor(workers, "motherlode") as pool:
                try:
                    for done in [pool.submit(self._work, n, consume) for n in range(workers)]:
                        done.result()
                finally:
                    self.stop()
        if self._errors:
            raise self._errors[min(self._errors)]

    def in_order(self, workers: int) -> Iterator[Any]:
        """The elements in the order of the input, while threads work a few pieces ahead."""
        pieces = (piece for _, seed in self._waiting for piece in run_steps(self._first, seed))
        with ThreadPoolExecutor(workers, "motherlode") as pool:
            ahead = deque[Future[list[Any]]]()
            for piece in pieces:
                ahead.append(pool.submit(lambda one: list(run_steps(self._rest, one)), piece))
                if len(ahead) > workers:
                    yield from ahead.popleft().result()
            while ahead:
                yield from ahead.popleft().result()

    def stop(self) -> None:
        self._stopped = True

    def _work(self, worker: int, consume: Callable[[int, Any], object]) -> None:
        while task := self._next_task(worker):
            while self._advance(task, worker, consume):
                pass
            with self._lock:
                if task in self._running:
                    self._running.remove(task)

    def _next_task(self, worker: int) -> _Task | None:
        with self._lock:
            if not (self._stopped or self._errors):
                for number, seed in self._waiting:
                    self._running.append(_Task(number, run_steps(self._first, seed)))
                    return self._running[-1]
            return self._running[worker % len(self._running)] if self._running else None

    def _advance(self, task: _Task, worker: int, consume: Callable[[int, Any], object]) -> bool:
        try:
            with task.lock:
                place = task.number, task.taken
                task.taken += 1
                with self._lock:
                    if self._stopped or any(failed < place for failed in self._errors):
                        return False
                piece = next(task.pieces, _DONE)
            if piece is _DONE:
                return False
            for element in run_steps(self._rest, piece):
                consume(worker, element)
        except Exception as error:
            with self._lock:
                self._errors[place] = error
        return True
