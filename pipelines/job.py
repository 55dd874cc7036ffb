"""A job: its options and its body, callable from Python and from the command."""

from __future__ import annotations

import inspect
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from motherlode.pipelines.options.base import Options
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.runs.progress import Progress
    from motherlode.pipelines.runs.run import Run
    from motherlode.pipelines.runs.screen import Screen

OptionsT = TypeVar("OptionsT", bound=Options)
LOG = logging.getLogger("motherlode")


@dataclass
class Answer:
    rows: pa.Table
    records: int
    finding: str  # for the closing line: what was found, and how far it may be off
    notes: Sequence[str] = ()  # what was left out
    labels: int = 0  # how many of the first columns name things, rather than measure them
    for_people: Callable[[pa.Table], pa.Table] | None = None  # the terminal's table, from `rows`
    is_written: bool = False  # the job wrote `--output` itself, and `rows` only describe it
    is_shown: bool = False  # a live run has given out its rows as it went
    has_run: bool = True  # or its graph was only built, or submitted
    unit: str = "record"  # what `records` counts


class Job:
    """Its body imports what it needs when it runs, so that `--help` stays quick."""

    def __init__(
        self,
        options: type[OptionsT],
        body: Callable[[OptionsT, Run], Answer],
        inputs: Sequence[str],
    ) -> None:
        self.options: Any = options
        self._body: Any = body
        self.inputs = inputs  # as the usage line names them
        self.name = self.__name__ = body.__name__
        self.__doc__ = inspect.getdoc(body)
        names = [name.lower() for name in inputs] if inputs[1:] else ["inputs"]
        sides = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names]
        self.__signature__ = inspect.Signature(
            [*sides, *inspect.signature(options).parameters.values()]
        )

    def __call__(self, inputs: Any, /, *others: Any, **options: Any) -> pa.Table:
        with self.recording_refusal(options.get("run_record")):
            parsed = self.options(**options)
        answer = self.run([inputs, *others], parsed)
        for note in answer.notes:
            LOG.warning("%s", note)
        return answer.rows

    def run(
        self,
        sides: Sequence[Any],
        options: Options,
        progress: Progress | None = None,
        screen: Screen | None = None,
    ) -> Answer:
        """A side is a path, a list of paths or a table. Most jobs have one."""
        from motherlode.pipelines.runs.run import Run

        with self.recording_refusal(options.run_record):
            self.check_sides(sides)
        return self.complete(
            lambda: Run(sides[0], options, progress, sides[1:], self.name, screen), sides, options
        )

    def complete(self, start: Callable[[], Run], sides: Sequence[Any], options: Options) -> Answer:
        """Take a run from its start to its commit, and keep the record that is asked for."""
        from motherlode.transforms.dataflow import NotRun

        record = None
        if options.run_record:
            from motherlode.pipelines.runs.record import Record

            record = Record(self.name, sides, options)
        try:
            with start() as run:
                answer = run.commit(self.answer(run))
                if record:
                    record.succeeded(run, answer)
                return answer
        except NotRun as reason:
            return run.unanswered(str(reason))
        except BaseException as error:
            if record:
                record.failed(error)
            raise

    @contextmanager
    def recording_refusal(self, run_record: Any) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if run_record:
                from motherlode.pipelines.runs.record import record_refusal

                record_refusal(self.name, run_record, error)
            raise

    def answer(self, run: Run) -> Answer:
        return self._body(run.options, run)

    def check_sides(self, sides: Sequence[Any]) -> None:
        if len(sides) != len(self.inputs):
            advice = (
                "quote a glob, so that it stays one"
                if self.inputs[1:]
                else "put several paths in a list"
            )
            raise InputError(
                f"{self.name} takes {counted(len(self.inputs), 'input')}, not {len(sides)}; {advice}"
            )


def job(
    options: type[OptionsT], inputs: Sequence[str] = ("INPUT...",)
) -> Callable[[Callable[[OptionsT, Run], Answer]], Job]:
    """Make a job of a body, whose docstring is the job's help."""
    return lambda body: Job(options, body, inputs)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def omission_notes(omissions: Counter[str]) -> list[str]:
    from motherlode.sketches.item_summary import NULL_ITEMS, NULL_WEIGHTS

    wording = {
        NULL_ITEMS: ("record", "with a null item left out"),
        NULL_WEIGHTS: ("null weight", "added nothing"),
    }
    return [
        f"{counted(count, wording[why][0])} {wording[why][1]}"
        if why in wording
        else f"{why}: {count:,}"
        for why, count in omissions.items()
    ]
