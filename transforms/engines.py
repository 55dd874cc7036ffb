"""Starting an engine by name, and getting our own error back out of its exceptions."""

import importlib.util
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from motherlode.sketches.errors import InputError
from motherlode.transforms.dataflow import Engine

# A worker's error reaches the driver as the text of its traceback.
_OUR_ERROR = re.compile(r"errors\.InputError: (.*?)(?: \[while running '.*)?$", re.MULTILINE)
_BUCKET_FOLDER = r"gs://[a-z0-9][-_a-z0-9.]+[a-z0-9]/"


def start_engine(
    name: str, workers: int | None, memory: int, arguments: Sequence[str] = ()
) -> Engine:
    """`arguments` are Beam's pipeline options, or spark-submit's."""
    check_engine(name, arguments)
    if name == "local":
        from motherlode.transforms.local import LocalEngine

        return LocalEngine(workers, memory)
    if name == "beam":
        from motherlode.transforms.beam.engine import BeamEngine

        return BeamEngine.for_job(arguments, workers, memory)
    from motherlode.transforms.spark.engine import SparkEngine

    return SparkEngine.for_job(arguments, workers, memory)


def check_engine(name: str, arguments: Sequence[str]) -> None:
    """Refuse one that is not installed, without importing it."""
    if name == "local":
        if arguments:
            raise InputError(
                f"the local engine takes no arguments, but got {arguments[0].partition('=')[0]}"
            )
        return
    on_dataflow = is_on_dataflow(name, arguments)
    modules = {"beam": ["apache_beam"], "spark": ["pyspark", "pandas"]}[name]
    if not all(map(_is_installed, modules + ["google.cloud.storage"] * on_dataflow)):
        what, extra = ("Dataflow's runner", "gcp") if on_dataflow else (f"the {name} engine", name)
        raise InputError(f'{what} is not installed; in the checkout: pip install ".[{extra}]"')
    # Beam would log in to Google and make a bucket, even in a dry run.
    if on_dataflow and not re.match(_BUCKET_FOLDER, argument(arguments, "temp_location") or ""):
        raise InputError("Dataflow needs a --temp_location like gs://my-bucket/tmp")
    if name == "spark" and not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("the spark engine needs Java 17 or later; install it, or set JAVA_HOME")


def argument(arguments: Sequence[str], name: str) -> str | None:
    """The last value of `--name=value` or `--name value`."""
    pairs = [
        word.split("=", 1) if "=" in word else [word, after]
        for word, after in zip(arguments, [*arguments[1:], ""], strict=False)
    ]
    return next((value for flag, value in reversed(pairs) if flag == f"--{name}"), None)


def is_on_dataflow(engine: str, arguments: Sequence[str]) -> bool:
    return engine == "beam" and "dataflow" in (argument(arguments, "runner") or "").lower()


def is_dry_run(arguments: Sequence[str]) -> bool:
    """To Beam any value means yes, even False."""
    return bool(argument(arguments, "dry_run"))


def _is_installed(module: str) -> bool:
    try:
        return bool(importlib.util.find_spec(module))
    except ModuleNotFoundError:  # nor is its parent
        return False


@contextmanager
def input_errors_unwrapped() -> Iterator[None]:
    """Raise a worker's InputError as itself."""
    try:
        yield
    except Exception as error:
        text = f"errors.InputError: {error}" if isinstance(error, InputError) else str(error)
        if found := _OUR_ERROR.search(text):
            raise InputError(found[1]) from error
        raise
