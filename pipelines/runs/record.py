"""`--run-record`: what a run read, set aside and wrote, as JSON for a scheduler."""

import datetime as dt
import importlib.metadata
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from motherlode.pipelines.job import Answer
from motherlode.pipelines.options.base import Options, Origin, declared_options, parsed_option
from motherlode.pipelines.readers.files import paths_of
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.stores import store_of
from motherlode.pipelines.writers.atomic import atomic_file, make_folder_of
from motherlode.sketches.errors import InputError
from motherlode.sketches.redaction import HIDDEN, is_secret, redacted

_START = b'{\n  "motherlode"'
# An engine takes any setting, so only those that are known to be harmless keep their values.
_HARMLESS = re.compile(
    r"(runner|master|project|region|location|workers|executors|instances|memory|cores|mode|"
    r"machine_type|container_image|job_name|archives|dry_run|experiments|PYTHONPATH)$"
)


def described(job: str, sides: Sequence[Any], options: Options) -> dict[str, Any]:
    """The call, with the options that are not the default."""
    usual = {
        name: parsed_option(name, declared, default) if default is not None else None
        for name, declared, default in declared_options(type(options))
    }
    given = {
        name: value
        for name, default in usual.items()
        if (value := _plain(getattr(options, name))) != _plain(default)
    }
    if options.engine_arguments:
        given["engine_arguments"] = list(_without_secrets(options.engine_arguments))
    inputs = [path for side in sides for path in paths_of(side) or ["a table in memory"]]
    version = importlib.metadata.version("motherlode")
    return {"motherlode": version, "job": job, "inputs": _plain(inputs), "options": given}


class Record:
    def __init__(self, job: str, sides: Sequence[Any], options: Options) -> None:
        self._path, self._started = str(options.run_record), time.time()
        self._makes_folder = self._path in options.origin.in_dated_folders
        self._call = described(job, sides, options)

    def succeeded(self, run: Run, answer: Answer) -> None:
        files = [{"file": file.name, "bytes": file.size} for file in run.files_read]
        self._write(
            status="succeeded",
            read={"records": int(answer.records), "files": files},
            set_aside=run.outputs.set_aside,
            wrote=run.outputs.wrote,
            finding=answer.finding,
            notes=_plain(answer.notes),
        )

    def failed(self, error: BaseException) -> None:
        """The path may not have been checked yet, so it replaces nothing but a record."""
        with suppress(OSError, InputError):  # the first error is the one to tell of
            store = store_of(self._path)
            if store.is_file(self._path):
                with store.open(self._path) as old:
                    if old.read(len(_START)) != _START:
                        return
            if self._makes_folder:
                make_folder_of(self._path)
            reason = str(error) if isinstance(error, InputError) else type(error).__name__
            self._write(status="failed", error=redacted(reason))

    def _write(self, **outcome: Any) -> None:
        started = dt.datetime.fromtimestamp(self._started, dt.UTC).isoformat(timespec="seconds")
        timing = {"started": started, "seconds": round(time.time() - self._started, 3)}
        with atomic_file(self._path) as sink:
            sink.write(json.dumps(self._call | timing | outcome, indent=2).encode() + b"\n")


def record_refusal(job: str, path: Any, error: InputError, makes_folder: bool = False) -> None:
    """Of a call that never became a run, so that no earlier success stands for it."""
    with suppress(InputError):  # the path may be what is wrong
        options = Options(run_record=path)
        if makes_folder:
            options.origin = Origin(in_dated_folders=frozenset([str(options.run_record)]))
        Record(job, [], options).failed(error)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, str | os.PathLike):
        return redacted(str(os.fspath(value)))
    return value if value is None or isinstance(value, int | float) else f"a {type(value).__name__}"


def _without_secrets(words: Sequence[str]) -> Iterator[str]:
    """A value follows its name and `=`, as in `--conf a=1`, or is the word after a flag."""
    for before, word in zip(["", *words], words, strict=False):
        is_flag = re.fullmatch(r"--[a-z][\w-]*", word)
        is_setting = word.startswith("--") or before == "--conf"
        named = re.match(r"(--conf=)?([\w.-]+)=", word) if is_setting else None
        start, name = (named[0], named[2]) if named else ("", before)
        is_shown = is_flag or (_HARMLESS.search(name) and not is_secret(name))
        yield redacted(word) if is_shown else start + HIDDEN
