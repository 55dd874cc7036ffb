"""`motherlode run`: a job and its options from a TOML file."""

import calendar
import datetime as dt
import io
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from motherlode.pipelines.job import Job
from motherlode.pipelines.options import Options, declared_options
from motherlode.pipelines.stores import checked, is_remote, store_of
from motherlode.sketches.errors import InputError, suggestion

_DATE = re.compile(r"\{date([+-]\d{1,5})?(?::([^{}]+))?\}")
_MOST_DAYS = 36_600


def load_job_file(
    path: str,
    jobs: Mapping[str, Job],
    settings: Sequence[str],
    dates: str | None,
    environment: str | None = None,
    engine_arguments: Sequence[str] = (),
) -> list[tuple[Job, list[Any], Options]]:
    """The job, its inputs and its options, for each date that makes a difference."""
    given = _read(path)
    environments = given.pop("env", {})
    if not (
        isinstance(environments, dict) and all(isinstance(e, dict) for e in environments.values())
    ):
        raise InputError(f"{path}: an environment is a table, like [env.cluster]")
    if environment and environment not in environments:
        advice = suggestion(environment, environments, "environments")
        raise InputError(f"{path} has no [env.{environment}]; {advice}")
    environments = {name: _by_name(each.items()) for name, each in environments.items()}
    given |= environments.get(environment, {}) | _by_name(map(_setting, settings))
    name, inputs = str(given.pop("job", "")), given.pop("inputs", None)
    if name not in jobs:
        raise InputError(
            f'{path} needs job = "...", and has "{name}"; {suggestion(name, jobs, "jobs")}'
        )
    job = jobs[name]
    _refuse_unknown(job, given, path)
    for other, keys in environments.items():  # a slip shows on the laptop, not first on the cluster
        _refuse_unknown(job, keys, f"{path}, [env.{other}]")
    inputs = [inputs] if isinstance(inputs, str) else inputs
    if not isinstance(inputs, list):
        raise InputError(f"{path} needs inputs = [...]")
    given["engine_arguments"] = [*_words(given.get("engine_arguments", [])), *engine_arguments]
    calls = [(_dated(inputs, day), _dated(given, day)) for day in _days(dates)]
    calls = list({repr(call): call for call in calls}.values())
    _refuse_overwriting(calls)
    return [
        (job, paths if job.inputs[1:] else [paths], job.options(**each)) for paths, each in calls
    ]


def _read(path: str) -> dict[str, Any]:
    try:
        if is_remote(usual := checked(path)):
            data = store_of(usual).read(usual)
        else:
            with open(usual, "rb") as file:
                data = file.read()
        return _by_name(
            tomllib.loads(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()).items()
        )
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {reason}") from error


def _by_name(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in pairs}


def _refuse_unknown(job: Job, keys: Iterable[str], place: str) -> None:
    known = [name for name, _, _ in declared_options(job.options)]
    known += ["engine_arguments", "inputs", "env"]
    for key in keys:
        if key not in known or key == "env":
            advice = suggestion("env" if key.startswith("environ") else key, known, "options")
            raise InputError(f'{place}: {job.name} has no option "{key}"; {advice}')


def _words(arguments: Any) -> list[str]:
    if not (isinstance(arguments, list) and all(isinstance(word, str) for word in arguments)):
        raise InputError('engine_arguments is a list of texts, like ["--master", "yarn"]')
    return arguments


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
    start, _, end = dates.partition("..")
    try:
        first, last = _span(start)[0], _span(end or start)[1]
    except ValueError:
        raise InputError(
            "a date is like 2024-04-19, 2024-04, today or yesterday, and a range like "
            f"2024-04-01..2024-04-30, not {dates!r}"
        ) from None
    if last < first:
        raise InputError(f"the range {dates} ends before it starts")
    if (last - first).days > _MOST_DAYS:
        raise InputError(f"the range {dates} is longer than a century")
    return [first + dt.timedelta(days) for days in range((last - first).days + 1)]


def _span(text: str) -> tuple[dt.date, dt.date]:
    """The first day and the last."""
    if re.fullmatch(r"\d{4}-\d\d", text):
        first = dt.date.fromisoformat(f"{text}-01")
        return first, first.replace(day=calendar.monthrange(first.year, first.month)[1])
    ago = {"today": 0, "yesterday": 1}.get(text.lower())
    today = dt.datetime.now(dt.UTC).date()
    day = dt.date.fromisoformat(text) if ago is None else today - dt.timedelta(ago)
    return day, day


def _dated(value: Any, day: dt.date | None) -> Any:
    if isinstance(value, dict):
        return {key: _dated(each, day) for key, each in value.items()}
    if isinstance(value, list):
        return [_dated(each, day) for each in value]
    if not (isinstance(value, str) and _DATE.search(value)):
        return value
    if day is None:
        raise InputError(f"{value} needs a date; give --date or --dates")
    try:
        return _DATE.sub(lambda at: format(day + dt.timedelta(int(at[1] or 0)), at[2] or ""), value)
    except OverflowError:
        raise InputError(f"{value} leaves the calendar on {day}") from None


def _refuse_overwriting(calls: list[tuple[Any, dict[str, Any]]]) -> None:
    """A state or a running total holds the earlier days too."""
    for key in "output", "save":
        paths = [
            str(options[key])
            for inputs, options in calls
            if options.get(key) and not options.get("state") and options.get("save") not in inputs
        ]
        if len(set(paths)) < len(paths):
            raise InputError(
                f"each day would replace the last one's {key}; put {{date}} in its path"
            )
