"""The command line, built from the jobs' declarations."""

import argparse
import inspect
from typing import Any, NoReturn

from motherlode import pipelines
from motherlode.pipelines.job import Job
from motherlode.pipelines.options.base import (
    Option,
    Options,
    declared_options,
    flag_name,
    parsed_option,
)
from motherlode.sketches.errors import InputError, suggestion

Call = tuple[Job, list[Any], Options]  # with the job's inputs, a side each

_ABOUT = "Find what stands out in big streams and text, in small memory, here or on Beam or Spark."
_EXAMPLE = "example:\n  motherlode frequent conn.log.gz --item service,id.orig_h --support 0.001"
_RUN = "A job from a TOML file: job = ..., inputs = [...], and its options by name."


def parse(arguments: list[str]) -> tuple[list[Call], bool, bool]:
    """What to run, whether to print JSON, and whether only to check it."""
    if not arguments or arguments[0].startswith("-"):
        _overview().parse_args(arguments[:1] or ["--help"])
    name, end = arguments[0], [*arguments, "--"].index("--")
    if name == "run":
        return _parse_run(arguments[1:end], arguments[end + 1 :])
    if name not in pipelines.MODULES:
        raise InputError(f'no job "{name}"; {suggestion(name, pipelines.MODULES, "jobs")}')
    job = getattr(pipelines, name)
    declared = {key: option for key, option, _ in declared_options(job.options)}
    parsed, unknown = _job_parser(job).parse_known_intermixed_args(arguments[1:end])
    with job.recording_refusal(getattr(parsed, "run_record", None)):
        if unknown:
            flag, flags = unknown[0].partition("=")[0], [*map(flag_name, declared), "--json"]
            raise InputError(f"{name} has no option {flag}; {suggestion(flag, flags, 'options')}")
        given = vars(parsed)
        inputs, as_json = given.pop("inputs"), given.pop("json")
        for key in (key for key in given if declared[key].metavar == "INPUT"):
            _refuse_spilled_glob(flag_name(key), arguments[1:end], inputs)
        for key in (key for key in given if declared[key].repeats):
            given[key] = [
                part for each in given[key] for part in parsed_option(key, declared[key], each)
            ]
        options = job.options(**given, engine_arguments=arguments[end + 1 :])
    return [(job, inputs if job.inputs[1:] else [inputs], options)], as_json, False


def _refuse_spilled_glob(flag: str, words: list[str], inputs: list[str]) -> None:
    """Of a glob that the shell expanded after this flag, all but one file would join the input."""
    for at, word in enumerate(words[:-2]):
        if word == flag and words[at + 2] in inputs[1:] and inputs[0] in words[:at]:
            raise InputError(
                f"{flag} takes one path, and {words[at + 2]} follows it; quote a glob, "
                f"repeat {flag}, or name all inputs first"
            )


def _parse_run(arguments: list[str], engine_arguments: list[str]) -> tuple[list[Call], bool, bool]:
    from motherlode.pipelines.cli.job_file import load_job_file

    example = "example:\n  motherlode run daily.toml --date 2024-04-19 --env cluster --set top=20"
    parser = _Parser(
        "motherlode run", "JOB.toml [options] [-- engine options]", f"{_RUN}\n\n{example}"
    )
    parser.add_argument("path", metavar="JOB.toml")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="repeatable"
    )
    parser.add_argument(
        "--date",
        "--dates",
        metavar="A[..B]",
        help="for {date}: a day, a month, today or yesterday; a run for each day",
    )
    parser.add_argument("--env", metavar="NAME", help="with the options of the file's [env.NAME]")
    parser.add_argument(
        "--check", action="store_true", help="check the job and print its plan; run nothing"
    )
    parser.add_argument("--json", action="store_true", help="print the rows as JSON Lines")
    given = parser.parse_args(arguments)
    jobs = {job.name: job for job in pipelines.JOBS}
    calls = load_job_file(
        given.path, jobs, given.set, given.date, given.env, engine_arguments, given.check
    )
    return calls, given.json, given.check


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, usage: str, description: str | None) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(
            prog, f"{prog} {usage}", description, formatter_class=formatter, allow_abbrev=False
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version

        print(f"motherlode {version('motherlode')}")
        parser.exit()


def _overview() -> _Parser:
    about = {job.name: (job.__doc__ or "").splitlines()[0] for job in pipelines.JOBS}
    about["run"] = _RUN
    listed = "\n".join(f"  {name:<11}{line}" for name, line in about.items())
    usage = "JOB INPUT... [options] [-- engine options]"
    parser = _Parser("motherlode", usage, f"{_ABOUT}\n\njobs:\n{listed}")
    parser.epilog = f"{_EXAMPLE}\n\nmotherlode JOB --help gives a job's options."
    parser.add_argument("job", help=argparse.SUPPRESS)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return parser


def _job_parser(job: Job) -> _Parser:
    inputs = " ".join(job.inputs)
    parser = _Parser(
        f"motherlode {job.name}", f"{inputs} [options] [-- engine options]", job.__doc__
    )
    kinds = "files, folders, globs, s3:// and gs:// addresses, or - for standard input"
    parser.add_argument("inputs", nargs="+", metavar=inputs.rstrip("."), help=kinds)
    own = parser.add_argument_group(f"options of {job.name}")
    shared = parser.add_argument_group("options of every job")
    for name, declared, default in declared_options(job.options):
        group = shared if name in inspect.get_annotations(Options) else own
        group.add_argument(
            flag_name(name), default=argparse.SUPPRESS, **_described(declared, default)
        )
    shared.add_argument("--json", action="store_true", help="print the rows as JSON Lines")
    return parser


def _described(declared: Option, default: Any) -> dict[str, Any]:
    text = declared.explained(default).replace("%", "%%")
    if not declared.metavar:
        return {"action": "store_true", "help": text}
    action = "append" if declared.repeats else "store"
    return {"action": action, "metavar": declared.metavar, "help": text}
