"""Frequent items as a Spark function."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import BooleanType

from motherlode.sketches.frequency.frequent_items import RESULT_COLUMNS, FrequentItems
from motherlode.sketches.windows.models import in_time, split_time_arguments
from motherlode.transforms.plans import frequent
from motherlode.transforms.plans.summaries import results
from motherlode.transforms.spark import columns, live
from motherlode.transforms.spark.batches import arrow_schema
from motherlode.transforms.spark.engine import SparkEngine


def frequent_items(
    frame: DataFrame,
    support: float | None = None,
    *,
    exact: bool = False,
    lateness: Any = None,
    **parameters: Any,
) -> DataFrame:
    """A row for each frequent item: its columns, `estimate`, `lower` and `upper`.

    Takes the arguments of `sketches.FrequentItems`. Each task summarises its own rows, so only
    summaries are shuffled. The result is lazy unless `exact`, which runs its passes at the call.

    With `window`, `slide`, `half_life`, `time`, `timezone` or a stream, it is `results` of that
    summary, and `exact` counts every item.
    """
    timely, parameters = split_time_arguments(parameters)
    if timely or frame.isStreaming:
        parameters |= {"method": "full"} if exact else {}
        return live.results(
            frame, in_time(FrequentItems(support, **parameters), **timely), lateness
        )
    summary = FrequentItems(support, **parameters)
    frame = columns.needed(frame, summary)
    item = summary.item_among(arrow_schema(frame.schema))
    counts = dict.fromkeys(RESULT_COLUMNS[:3], columns.count_type(frame, summary.weight))
    proof = {"certain": BooleanType()} if summary.top else {}
    schema = columns.result_schema(frame, summary.by + item, counts | proof, RESULT_COLUMNS)
    engine = SparkEngine(frame.sparkSession)
    answers = frequent.frequent_items(engine.batches(frame), summary, exact)
    return engine.frame(answers.map(results), schema)
