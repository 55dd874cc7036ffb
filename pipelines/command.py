"""The `motherlode` command."""

import gc
import json
import logging
import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NoReturn

from motherlode.pipelines.cli.arguments import parse
from motherlode.pipelines.job import Job, counted
from motherlode.pipelines.options.base import Options
from motherlode.pipelines.runs.progress import Progress
from motherlode.pipelines.runs.screen import Console, say
from motherlode.sketches.errors import InputError


class _WithoutExtras:
    """pyarrow and Numba import these wherever they are installed, which would double our start-up."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if name in ("cloudpickle", "pandas", "scipy", "yaml"):
            raise ModuleNotFoundError(name, name=name)


def main() -> NoReturn:
    signal.signal(
        signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM)
    )  # so drafts are removed
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on our cores
    logging.getLogger().setLevel(logging.ERROR)  # Beam warns of much that does not concern a job
    gc.set_threshold(200_000)  # importing Numba makes many objects and no garbage
    try:
        status = run(sys.argv[1:], is_alone=True)
        sys.stdout.flush()
    except OSError as error:  # a broken pipe is `| head`, and no fault
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if status := int(not isinstance(error, BrokenPipeError)):
            say(f"motherlode: {error}")
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    gc.freeze()  # nor is there any point in searching them on the way out
    sys.exit(status)


def run(arguments: Sequence[str], is_alone: bool = False) -> int:
    """Run a command line, and return its exit status. If it `is_alone`, the process is ours."""
    try:
        calls, as_json, only_checks = parse(list(arguments))
        if is_alone and all(options.engine == "local" for _, _, options in calls):
            sys.meta_path.insert(0, _WithoutExtras())
        for job, sides, options in calls:
            (_check_job if only_checks else _run_job)(job, sides, options, as_json)
    except InputError as error:
        say(f"motherlode: {error}")
        return 2
    return 0


def _check_job(job: Job, sides: list[Any], options: Options, as_json: bool) -> None:
    from motherlode.pipelines.cli.check import as_text, checked_plan

    plan = checked_plan(job, sides, options)
    print(json.dumps(plan) if as_json else as_text(plan))


def _run_job(job: Job, sides: list[Any], options: Options, as_json: bool) -> None:
    started = time.monotonic()
    with closing(Console(bool(options.output), as_json)) as screen:
        with Progress(job.name) as progress:
            answer = job.run(sides, options, progress, screen)
        if not answer.is_shown:
            screen.add(answer)
    for note in answer.notes:
        screen.note(note)
    if not answer.has_run:
        say(f"{answer.finding[0].upper()}{answer.finding[1:]}.")
        return
    records = counted(answer.records, "matching " * bool(options.where) + answer.unit)
    paths = " and ".join(filter(None, [options.output, options.report]))
    written = f"; wrote {paths}" if paths else ""
    say(f"{records} in {time.monotonic() - started:.1f} s: {answer.finding}{written}.")
