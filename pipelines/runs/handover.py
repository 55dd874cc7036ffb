"""The end of a job on a worker, for a launcher that may not wait, as a Flex Template's.

The worker runs the job's body again. Its engine computes nothing, and gives what was collected.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from motherlode.pipelines.job import LOG
from motherlode.pipelines.options.base import Options
from motherlode.pipelines.runs.run import Run
from motherlode.transforms.dataflow import Engine
from motherlode.transforms.idle import IdleEngine


@dataclass(frozen=True)
class Handover:
    job: str
    sides: list[Any]
    options: Options
    run_id: str  # which names the folders that workers wrote to
    found: list[Any]  # the files as they were, since more may have come
    workers: int
    wants_rows: bool

    def __call__(self, elements: list[Any]) -> Iterator[None]:
        from motherlode.pipelines import JOBS

        job = next(job for job in JOBS if job.name == self.job)
        answer = job.complete(lambda: _Ending(self, elements), self.sides, self.options)
        LOG.info("%s", "; ".join([answer.finding, *answer.notes]))
        yield None


class _Ending(Run):
    def __init__(self, handover: Handover, elements: list[Any]) -> None:
        self._handover, self._elements, self._listings = handover, elements, iter(handover.found)
        first, *others = handover.sides
        super().__init__(first, handover.options, None, others, handover.job)
        self.id, self.screen.wants_rows = handover.run_id, handover.wants_rows

    def find(self, inputs: Any) -> Any:
        self.found.append(next(self._listings))
        return self.found[-1]

    @cached_property
    def engine(self) -> Engine:
        return IdleEngine(self._handover.workers, self.memory, self._elements)
