"""Profiles and overlaps as Spark functions."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import DoubleType, LongType, StringType

from motherlode.sketches import items
from motherlode.sketches.moments.profile import RESULT_COLUMNS, Profile
from motherlode.sketches.windows.models import in_time, split_time_arguments
from motherlode.transforms.plans import overlap as overlap_plan
from motherlode.transforms.plans import profile as profile_plan
from motherlode.transforms.plans.summaries import results
from motherlode.transforms.spark import columns, live
from motherlode.transforms.spark.batches import arrow_schema
from motherlode.transforms.spark.engine import SparkEngine

_TYPES = [StringType(), StringType(), DoubleType(), DoubleType(), DoubleType()]
_STATISTICS = dict(zip(RESULT_COLUMNS, _TYPES, strict=True))


def profile(
    frame: DataFrame, item: Any = None, *, lateness: Any = None, **parameters: Any
) -> DataFrame:
    """A row for each statistic of each item and key. Takes the arguments of `sketches.Profile`.

    The result is lazy unless `top` is given. Time and streams are as in `frequent_items`.
    """
    timely, parameters = split_time_arguments(parameters)
    summary = Profile(item, **parameters)
    if timely or frame.isStreaming:
        return live.results(frame, in_time(summary, **timely), lateness)
    frame, engine = columns.needed(frame, summary), SparkEngine(frame.sparkSession)
    schema = columns.result_schema(frame, summary.by, _STATISTICS, RESULT_COLUMNS)
    return engine.frame(profile_plan.profile(engine.batches(frame), summary).map(results), schema)


def overlap(
    left: DataFrame,
    right: DataFrame,
    item: str | Sequence[str],
    *,
    right_item: str | Sequence[str] | None = None,
    top: int | None = None,
    **parameters: Any,
) -> DataFrame:
    """The join size, union, intersection and Jaccard index, or the join's `top` keys.

    Also takes `error` and `seed`. The result is lazy unless `top` is given.
    """
    engine, names = SparkEngine(left.sparkSession), items.names(item)
    sides = columns.select(left, names), columns.select(right, items.names(right_item or item))
    as_text = overlap_plan.text_positions(*(arrow_schema(side.schema) for side in sides))
    ours, theirs = (
        overlap_plan.aligned(engine.batches(side), side.columns, names, as_text) for side in sides
    )
    if top is None:
        schema = columns.result_schema(
            left, [], {name: _STATISTICS[name] for name in RESULT_COLUMNS[1:]}, ()
        )
    else:
        counts = dict(
            zip(overlap_plan.JOIN_COLUMNS, [LongType(), LongType(), DoubleType()], strict=True)
        )
        schema = columns.result_schema(sides[0], names, counts, overlap_plan.JOIN_COLUMNS)
    found = overlap_plan.overlap(ours, theirs, names, top, **parameters)
    return engine.frame(found.map(lambda each: each.rows.to_batches()), schema)
