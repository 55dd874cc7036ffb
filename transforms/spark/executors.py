"""Asking a cluster's executors, before a job, whether they can do it."""

import importlib
import re
from collections.abc import Callable
from typing import Any

from pyspark.sql import SparkSession

from motherlode.sketches.errors import InputError

_ADVICE = "send the environment with --archives, as docs/deployment.md shows"


def on_executors(session: SparkSession, trial: Callable[[], object]) -> None:
    """A task for each core, which reaches every executor that is idle. Local mode has none."""
    context: Any = getattr(session, "_sc", None)  # nor has Spark Connect a context
    if not context or re.match(r"local(\[|$)", context.master):
        return

    def attempt(_: int) -> str | None:  # local, so that it travels as code and needs no import
        try:
            trial()
        except ImportError as error:
            return f"Spark's executors cannot run Motherlode ({error}); {_ADVICE}"
        except ValueError as error:
            return str(error)
        return None

    try:
        reasons = context.range(context.defaultParallelism).map(attempt).collect()
    except Exception as error:
        pattern = r"\[PYTHON_VERSION_MISMATCH\].*|Cannot run program.*"
        if not (found := re.search(pattern, str(error))):
            raise
        raise InputError(
            f"Spark's executors lack the driver's Python: {found[0]}; name it in PYSPARK_PYTHON"
        ) from error
    for reason in filter(None, reasons):
        raise InputError(reason)


def check_executors(session: SparkSession) -> None:
    def import_all() -> None:
        for name in "motherlode.sketches.kernel", "motherlode.transforms.spark.engine":
            importlib.import_module(name)

    on_executors(session, import_all)
