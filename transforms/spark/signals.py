"""Bursts and correlations as Spark functions, on bounded or streaming DataFrames."""

from typing import Any

from pyspark.sql import DataFrame

from motherlode.sketches import Bursts, Correlations, InputError
from motherlode.sketches.items import Columns
from motherlode.transforms.sequencer import Lateness
from motherlode.transforms.spark.ordered import scan


def bursts(
    frame: DataFrame,
    value: str | None = None,
    sizes: Any = None,
    *,
    by: Columns = None,
    time: str | None = None,
    lateness: Lateness = "2h",
    **parameters: Any,
) -> DataFrame:
    """A row for each burst of each key. Takes the arguments of `sketches.Bursts` and of `scan`."""
    summary = Bursts(value, sizes, time=time, **parameters)
    return scan(frame, summary, by=by, time=time, lateness=lateness)


def correlations(
    frame: DataFrame,
    columns: Columns = None,
    *,
    by: Columns = None,
    time: str | None = None,
    lateness: Lateness = "2h",
    **parameters: Any,
) -> DataFrame:
    """A row for each pair in each window. Takes the arguments of `sketches.Correlations` and of `scan`.

    The streams of one key are compared in one task.
    """
    if frame.isStreaming and not parameters.get("window"):
        raise InputError("a stream never ends, so give a window")
    summary = Correlations(columns, time=time, **parameters)
    return scan(frame, summary, by=by, time=time, lateness=lateness)
