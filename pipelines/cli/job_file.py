"""`motherlode run`: a job and its options from a TOML file."""

import calendar
import datetime as dt
import io
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from motherlode.pipelines.job import Job
from motherlode.pipelines.options.base import WRITTEN, Options, Origin, declared_options
from motherlode.pipelines.stores import checked, is_remote, store_of
from motherlode.pipelines.stores.disk import is_device
from motherlode.sketches.errors import InputError, suggestion

_DATE = re.compile(r"\{date([+-]\d{1,5})?(?::([^{}]+))?\}")
_MOST_DAYS = 36_600
_LONGEST, _DEEPEST = 1 << 24, 16


def load_job_file(
    path: str,
    jobs: Mapping[str, Job],
    settings: Sequence[str],
    dates: str | None,
    environment: str | None = None,
    engine_arguments: Sequence[str] = (),
    only_checks: bool = False,
) -> list[tuple[Job, list[Any], Options]]:
    """The job, its inputs and its options, for each date that makes a difference."""
    given: dict[str, Any] = {}
    try:
        given = _read(path)
        return _calls(path, dict(given), jobs, settings, dates, environment, engine_arguments)
    except InputError as error:
        if not only_checks:
            _record_refusal(given, settings, dates, environment, error)
        raise


def _calls(
    path: str,
    given: dict[str, Any],
    jobs: Mapping[str, Job],
    settings: Sequence[str],
    dates: str | None,
    environment: str | None,
    engine_arguments: Sequence[str],
) -> list[tuple[Job, list[Any], Options]]:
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
    loaded, begun = [], set[str | None]()
    for paths, each in calls:
        options = job.options(**each)
        dated = [key for key in WRITTEN if _has_dated_folder(given.get(key), each.get(key))]
        options.origin = Origin(
            checked(path),
            frozenset(getattr(options, key) for key in dated),
            options.bad_records in begun,
        )
        begun.add(options.bad_records)
        loaded.append((job, paths if job.inputs[1:] else [paths], options))
    return loaded


def _record_refusal(
    given: dict[str, Any],
    settings: Sequence[str],
    dates: str | None,
    environment: str | None,
    error: InputError,
) -> None:
    """In the first day's record, as far as a faulty call tells where that is."""
    with suppress(KeyError, TypeError, AttributeError):
        given = given | _by_name(given["env"][environment].items())
    given = given | _by_name(_setting(text) for text in settings if "=" in text)
    day = None
    with suppress(InputError):
        day = _days(dates)[0]
    with suppress(InputError):
        if path := _dated(pattern := given.get("run_record"), day):
            from motherlode.pipelines.runs.record import record_refusal

            record_refusal(str(given.get("job", "")), path, error, _has_dated_folder(pattern, path))


def _read(path: str) -> dict[str, Any]:
    try:
        usual = checked(path)
        with store_of(usual).open(usual) if is_remote(usual) else open(usual, "rb") as file:
            data = file.read(_LONGEST + 1)
        if len(data) > _LONGEST:
            raise ValueError("it is over 16 MB, and so no job file")
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
        return _by_name(_shallow(tomllib.loads(text)).items())
    except RecursionError:
        raise InputError(f"cannot read {path}: it is nested more than {_DEEPEST} deep") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {reason}") from error


def _shallow(value: Any, depth: int = 0) -> Any:
    """The value, unless it is nested more deeply than any option."""
    if depth > _DEEPEST:
        raise RecursionError
    for each in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        _shallow(each, depth + 1)
    return value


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
        parsed = _shallow(tomllib.loads(f"value = {value}"))["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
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


def _has_dated_folder(pattern: Any, path: Any) -> bool:
    """An output of parts and a state are folders, which their writers make."""
    date = _DATE.search(pattern) if isinstance(pattern, str) else None
    return bool(date and "/" in path[date.start() :] and not path.endswith("/"))


def _refuse_overwriting(calls: list[tuple[Any, dict[str, Any]]]) -> None:
    """One state or running total holds the earlier days too, though a run's record does not."""
    for key in "output", "save", "report", "run_record":
        writers = dict[str, object]()
        for day, (inputs, options) in enumerate(calls):
            total = options.get("state") or (options.get("save") in inputs and options["save"])
            writer = total if total and key != "run_record" else day
            path = str(options.get(key) or "")
            if path and writers.setdefault(path, writer) != writer and not is_device(path):
                raise InputError(
                    f"each day would replace the last one's {key.replace('_', '-')}; "
                    "put {date} in its path"
                )
