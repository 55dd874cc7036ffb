"""Asking a cluster's executors, before a job, whether they can do it."""

import importlib
import re
from collections.abc import Callable

from pyspark.sql import SparkSession

from motherlode.sketches.errors import InputError
from motherlode.transforms.code import code_digest

_ADVICE = "send the environment with --archives, as docs/deployment.md shows"


def on_executors(session: SparkSession, trial: Callable[[], object]) -> None:
    """A task for each core, which reaches every executor that is idle. Local mode has none."""
    if not _is_on_cluster(session):
        return
    context = session.sparkContext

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
    """Steps and splits travel by the names of their classes, so all must run the same code."""
    if not _is_on_cluster(session):
        return
    ours = code_digest()

    def compare() -> None:
        importlib.import_module("motherlode.sketches.kernel")
        if importlib.import_module("motherlode.transforms.code").code_digest() != ours:
            raise ValueError(
                "Spark's executors have other code of Motherlode than the driver; pack it again"
            )

    on_executors(session, compare)


def _is_on_cluster(session: SparkSession) -> bool:
    context = getattr(session, "_sc", None)  # Spark Connect has none
    return context is not None and not re.match(r"local(\[|$)", context.master)
