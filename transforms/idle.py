"""An engine that computes nothing, to check a job or to end one whose work is done."""

from collections.abc import Iterator, Sequence
from typing import Any

from motherlode.sketches.errors import InputError
from motherlode.transforms.dataflow import Engine, Flow, NotRun


class IdleEngine(Engine):
    def __init__(self, workers: int, memory: int, collected: list[Any] | None = None) -> None:
        """Without what was `collected`, a job stops where it would wait for that."""
        self.workers, self.memory, self._collected = workers, memory, collected
        self._is_spent = False
        self.operations: list[str] = []

    def spread(self, elements: Sequence[Any]) -> Flow[Any]:
        return self._noted("read")

    def fold(self, flow: Flow[Any], summary: Any) -> Flow[Any]:
        return self._noted(f"fold into {type(summary).__name__}")

    def regroup(self, flows: Sequence[Flow[Any]], function: Any) -> Flow[Any]:
        return self._noted("shuffle")

    def gather(self, flow: Flow[Any], function: Any) -> Flow[Any]:
        return self._noted("gather")

    def collect(self, flow: Flow[Any]) -> Iterator[Any]:
        if self._collected is None:
            raise NotRun("the job is checked")
        if self._is_spent:
            raise InputError("this job goes back to its driver midway, so it cannot be a template")
        self._is_spent = True
        return iter(self._collected)

    def _noted(self, operation: str) -> Flow[Any]:
        self.operations.append(operation)
        return Flow(self, None)
