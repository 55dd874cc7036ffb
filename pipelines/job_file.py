"""`motherlode run`: a job and its options from a TOML file."""

import datetime as dt
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from motherlode.pipelines.job import Job
from motherlode.pipelines.options import Options, declared_options
from motherlode.sketches.errors import InputError, suggestion


def load_job_file(
    path: str, jobs: Mapping[str, Job], settings: Sequence[str], dates: str | None
) -> Iterator[tuple[Job, list[Any], Options]]:
    """The job, its inputs and its options, for each date."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            given = tomllib.loads(file.read())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    given = {
        key.replace("-", "_"): value for key, value in [*given.items(), *map(_setting, settings)]
    }
    name, inputs = str(given.pop("job", "")), given.pop("inputs", None)
    if name not in jobs:
        raise InputError(
            f'{path} needs job = "...", and has "{name}"; {suggestion(name, jobs, "jobs")}'
        )
    job = jobs[name]
    known = [option for option, _, _ in declared_options(job.options)] + ["engine_arguments"]
    if unknown := [key for key in given if key not in known]:
        raise InputError(
            f'{path}: {name} has no option "{unknown[0]}"; {suggestion(unknown[0], known, "options")}'
        )
    if not isinstance(inputs, str | list):
        raise InputError(f"{path} needs inputs = [...]")
    for date in _days(dates):
        paths = _dated(inputs if isinstance(inputs, list) else [inputs], date)
        options = job.options(**{key: _dated(value, date) for key, value in given.items()})
        yield job, paths if job.inputs[1:] else [paths], options


def _setting(text: str) -> tuple[str, Any]:
    """A value is TOML, or else plain text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes key=value, not {text!r}")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        parsed = value
    return key.strip(), parsed if isinstance(parsed, bool | list | str) else value


def _days(dates: str | None) -> Sequence[dt.date | None]:
    if dates is None:
        return [None]
    try:
        first, last = (dt.date.fromisoformat(dates.split("..")[end]) for end in (0, -1))
    except ValueError:
        raise InputError(
            f"a date is like 2024-04-19, and a range like 2024-04-01..2024-04-30, not {dates!r}"
        ) from None
    if last < first:
        raise InputError(f"the range {dates} ends before it starts")
    return [first + dt.timedelta(days) for days in range((last - first).days + 1)]


def _dated(value: Any, date: dt.date | None) -> Any:
    if isinstance(value, list):
        return [_dated(each, date) for each in value]
    if not (isinstance(value, str) and "{date}" in value):
        return value
    if date is None:
        raise InputError(f"{value} needs a date; give --date or --dates")
    return value.replace("{date}", date.isoformat())
