"""The `motherlode` command."""

import argparse
import gc
import inspect
import os
import signal
import sys
import time
from collections.abc import Sequence
from typing import Any, NoReturn

from motherlode.pipelines import JOBS
from motherlode.pipelines.job import Answer, Job, counted
from motherlode.pipelines.options import Options, declared_options, flag_name, parsed_option
from motherlode.pipelines.printable import printable
from motherlode.pipelines.progress import Progress
from motherlode.sketches.errors import InputError, suggestion

_ABOUT = "Find what stands out in big streams and text, in small memory, here or on Beam or Spark."
_EXAMPLE = "example:\n  motherlode frequent conn.log.gz --item service,id.orig_h --support 0.001"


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
    gc.set_threshold(100_000)  # importing Numba makes many objects and no garbage
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    gc.freeze()  # nor is there any point in searching them on the way out
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    started = time.monotonic()
    try:
        job, inputs, options, as_json = _parse(list(arguments))
        with Progress(job.name) as progress:
            answer = job.run(inputs if job.inputs[1:] else [inputs], options, progress)
    except InputError as error:
        _say(f"motherlode: {error}")
        return 2
    _print_rows(answer, as_json, options.output)
    for note in answer.notes:
        _say(f"Note: {note}.")
    records = counted(answer.records, "matching record" if options.where else "record")
    written = f"; wrote {options.output}" if options.output else ""
    _say(f"{records} in {time.monotonic() - started:.1f} s: {answer.finding}{written}.")
    return 0


def _say(line: str) -> None:
    sys.stdout.flush()
    print(printable(line), file=sys.stderr)


def _print_rows(answer: Answer, as_json: bool, output: str | None) -> None:
    if as_json:
        from motherlode.pipelines.writers.json_lines import write_json_lines

        write_json_lines(answer.rows.to_batches(1 << 16), sys.stdout.buffer)
    elif not output:
        from motherlode.pipelines.writers.terminal import MOST_ROWS, print_table

        table = answer.for_people() if answer.for_people else answer.rows
        print_table(table, answer.labels)
        if len(table) > MOST_ROWS:
            _say(
                f"These are the first {MOST_ROWS:,} of {len(table):,} rows; --output or --json gives all."
            )


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def _parse(arguments: list[str]) -> tuple[Job, list[str], Options, bool]:
    jobs: dict[str, Job] = {job.name: job for job in JOBS}
    if not arguments or arguments[0].startswith("-"):
        _overview(jobs).parse_args(arguments[:1] or ["--help"])
    if arguments[0] not in jobs:
        raise InputError(f'no job "{arguments[0]}"; {suggestion(arguments[0], jobs, "jobs")}')
    job, end = jobs[arguments[0]], [*arguments, "--"].index("--")
    parsed, unknown = _job_parser(job).parse_known_intermixed_args(arguments[1:end])
    if unknown:
        flags = [flag_name(name) for name, _, _ in declared_options(job.options)] + ["--json"]
        flag = unknown[0].partition("=")[0]
        raise InputError(f"{job.name} has no option {flag}; {suggestion(flag, flags, 'options')}")
    given = vars(parsed)
    inputs, as_json = given.pop("inputs"), given.pop("json")
    for name, declared, _ in declared_options(job.options):
        if name in given and declared.repeats:
            given[name] = [
                part for each in given[name] for part in parsed_option(name, declared, each)
            ]
    return job, inputs, job.options(**given, engine_arguments=arguments[end + 1 :]), as_json


def _overview(jobs: dict[str, Job]) -> _Parser:
    listed = "\n".join(
        f"  {name:<11}{(job.__doc__ or '').splitlines()[0]}" for name, job in jobs.items()
    )
    parser = _Parser(
        "motherlode",
        "motherlode JOB INPUT... [options] [-- engine options]",
        f"{_ABOUT}\n\njobs:\n{listed}",
        f"{_EXAMPLE}\n\nmotherlode JOB --help gives a job's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("job", help=argparse.SUPPRESS)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version

        print(f"motherlode {version('motherlode')}")
        parser.exit()


def _job_parser(job: Job) -> _Parser:
    parser = _Parser(
        f"motherlode {job.name}",
        f"motherlode {job.name} {' '.join(job.inputs)} [options] [-- engine options]",
        job.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    inputs = (
        "files, folders, globs, or - for standard input"
        + "; gzip, bzip2 and zstd by suffix" * (not job.options.unused)
    )
    parser.add_argument("inputs", nargs="+", metavar=" ".join(job.inputs).rstrip("."), help=inputs)
    own, shared = (
        parser.add_argument_group(f"options of {job.name}"),
        parser.add_argument_group("options of every job"),
    )
    for name, declared, default in declared_options(job.options):
        listed = (
            f"{', '.join(declared.choices)}; "
            if declared.choices and "|" not in (declared.metavar or "")
            else ""
        )
        usual = f" (default: {default})" if default and not declared.repeats else ""
        takes: dict[str, Any] = {
            "metavar": declared.metavar,
            "action": "append" if declared.repeats else "store",
        }
        (shared if name in inspect.get_annotations(Options) else own).add_argument(
            flag_name(name),
            default=argparse.SUPPRESS,
            help=f"{listed}{declared.help}{usual}".replace("%", "%%"),
            **(takes if declared.metavar else {"action": "store_true"}),
        )
    shared.add_argument("--json", action="store_true", help="print the rows as JSON Lines")
    return parser
