"""The `motherlode` command."""

import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Sequence
from typing import Any, NoReturn

from motherlode.pipelines.arguments import parse
from motherlode.pipelines.job import Answer, Job, counted
from motherlode.pipelines.options import Options
from motherlode.pipelines.printable import printable
from motherlode.pipelines.progress import Progress
from motherlode.sketches.errors import InputError


class _WithoutPandas:
    """pyarrow imports pandas wherever it is installed, which would double our start-up time."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


def main() -> NoReturn:
    signal.signal(
        signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM)
    )  # so drafts are removed
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on our cores
    if not any(word.endswith(("beam", "spark")) for word in sys.argv):
        sys.meta_path.insert(0, _WithoutPandas())
    logging.getLogger().setLevel(logging.ERROR)  # Beam warns of much that does not concern a job
    gc.set_threshold(100_000)  # importing Numba makes many objects and no garbage
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except OSError as error:  # a broken pipe is `| head`, and no fault
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if status := int(not isinstance(error, BrokenPipeError)):
            _say(f"motherlode: {error}")
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    gc.freeze()  # nor is there any point in searching them on the way out
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        calls, as_json = parse(list(arguments))
        for job, sides, options in calls:
            _run_job(job, sides, options, as_json)
    except InputError as error:
        _say(f"motherlode: {error}")
        return 2
    return 0


def _run_job(job: Job, sides: list[Any], options: Options, as_json: bool) -> None:
    started = time.monotonic()
    with Progress(job.name) as progress:
        answer = job.run(sides, options, progress)
    _print_rows(answer, as_json, options.output)
    for note in answer.notes:
        _say(f"Note: {note}.")
    records = counted(answer.records, "matching record" if options.where else "record")
    written = f"; wrote {options.output}" if options.output else ""
    _say(f"{records} in {time.monotonic() - started:.1f} s: {answer.finding}{written}.")


def _say(line: str) -> None:
    sys.stdout.flush()
    print(printable(line), file=sys.stderr)


def _print_rows(answer: Answer, as_json: bool, output: str | None) -> None:
    if as_json:
        from motherlode.pipelines.writers.json_lines import write_json_lines

        write_json_lines(answer.rows.to_batches(1 << 16), sys.stdout.buffer)
    elif not output:
        from motherlode.pipelines.writers.terminal import MOST_ROWS, print_table

        table = answer.for_people(answer.rows) if answer.for_people else answer.rows
        print_table(table, answer.labels)
        if len(table) > MOST_ROWS:
            _say(
                f"These are the first {MOST_ROWS:,} of {len(table):,} rows; --output or --json gives all."
            )
