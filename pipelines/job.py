"""A job: its options and its body, callable from Python and from the command."""

from __future__ import annotations

import inspect
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

from motherlode.pipelines.options import Options

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.progress import Progress
    from motherlode.pipelines.run import Run

P = ParamSpec("P")
OptionsT = TypeVar("OptionsT", bound=Options)
LOG = logging.getLogger("motherlode")


@dataclass
class Answer:
    rows: pa.Table
    records: int
    finding: str  # for the closing line: what was found, and how far it may be off
    notes: Sequence[str] = ()  # what was left out
    labels: int = 0  # how many of the first columns name things, rather than measure them
    for_people: Callable[[], pa.Table] | None = None  # the terminal's table, if it is not `rows`


class Job(Generic[P]):
    """Its body imports what it needs when it runs, so that `--help` stays quick."""

    def __init__(
        self, options: Callable[P, OptionsT], body: Callable[[OptionsT, Run], Answer]
    ) -> None:
        self.options: Any = options
        self._body: Any = body
        self.name = self.__name__ = body.__name__
        self.__doc__ = inspect.getdoc(body)
        inputs = inspect.Parameter("inputs", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        self.__signature__ = inspect.Signature(
            [inputs, *inspect.signature(options).parameters.values()]
        )

    def __call__(self, inputs: Any, *args: P.args, **kwargs: P.kwargs) -> pa.Table:
        answer = self.run(inputs, self.options(*args, **kwargs))
        for note in answer.notes:
            LOG.warning("%s", note)
        return answer.rows

    def run(self, inputs: Any, options: Options, progress: Progress | None = None) -> Answer:
        from motherlode.pipelines.run import Run

        with Run(inputs, options, progress) as run:
            return run.commit(self._body(options, run))


def job(options: Callable[P, OptionsT]) -> Callable[[Callable[[OptionsT, Run], Answer]], Job[P]]:
    """Make a job of a body, whose docstring is the job's help."""
    return lambda body: Job(options, body)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
