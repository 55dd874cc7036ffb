"""The command that makes a run again, whether it came from a shell, a job file or Python."""

import csv
import io
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from motherlode.pipelines.options.base import Option, Options, declared_options, flag_name
from motherlode.pipelines.runs.record import described

_MOST_INPUTS, _LONGEST = 20, 8000


def command_line(job: str, sides: Sequence[Any], options: Options) -> str:
    """Without credentials, as in the run's record."""
    call = described(job, sides, options)
    inputs, given = call["inputs"], call["options"]
    words = [f"./{path}" if path.startswith("-") and path != "-" else path for path in inputs]
    words = words[:_MOST_INPUTS]
    declared = {name: option for name, option, _ in declared_options(type(options))}
    for name in sorted(given.keys() & declared.keys(), key=lambda name: _place(options, name)):
        words += _words(flag_name(name), declared[name], given[name])
    if "engine_arguments" in given:
        words += ["--", *given["engine_arguments"]]
    line = shlex.join(["motherlode", job, *words])
    line = line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…"
    more = len(inputs) - _MOST_INPUTS
    return f"{line}  # and {more:,} more inputs" if more > 0 else line


def _place(options: Options, name: str) -> tuple[int, int]:
    """A job's own options come first."""
    kinds = [
        kind for kind in type(options).__mro__ if name in vars(kind).get("__annotations__", ())
    ]
    return type(options).__mro__.index(kinds[-1]), list(vars(options)).index(name)


def _words(flag: str, declared: Option, value: Any) -> Iterator[str]:
    if not declared.metavar:
        yield flag
        return
    is_listed = isinstance(value, list) and not any(isinstance(each, list) for each in value)
    is_one = not declared.repeats or (is_listed and "," in declared.metavar)
    for each in [value] if is_one or not isinstance(value, list) else value:
        text = _with_commas(each) if isinstance(each, list) else str(each)
        yield from [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def _with_commas(values: list[Any]) -> str:
    csv.writer(line := io.StringIO(), lineterminator="").writerow(values)
    return line.getvalue()
