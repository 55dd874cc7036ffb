"""Serial episodes as a Spark function."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from motherlode.sketches import SerialEpisodes
from motherlode.sketches.itemsets.episodes import DEFAULT_SUPPORT
from motherlode.sketches.patterns.pattern_summary import BOUNDS
from motherlode.transforms.plans import episodes
from motherlode.transforms.plans.summaries import results
from motherlode.transforms.spark import columns
from motherlode.transforms.spark.engine import SparkEngine


def serial_episodes(
    frame: DataFrame, support: float = DEFAULT_SUPPORT, *, time: str, **parameters: Any
) -> DataFrame:
    """A row for each frequent episode: `events`, its exact count and its `support`.

    Takes the arguments of `sketches.SerialEpisodes`. The rows may be in any order and of any number:
    they are shuffled into stretches of time. The passes run at the call.
    """
    summary = SerialEpisodes(support, time=time, lateness=None, **parameters)
    frame = columns.select(frame, summary.reads)
    first, *others = summary.parameters["item"] or [name for name in frame.columns if name != time]
    event = T.StringType() if others else frame.schema[first].dataType
    counts = dict.fromkeys(BOUNDS, T.LongType() if summary.counts_records else T.DoubleType())
    kinds = {"events": T.ArrayType(event)} | counts | {"support": T.DoubleType()}
    engine = SparkEngine(frame.sparkSession)
    found = episodes.serial_episodes(engine.batches(frame), summary)
    return engine.frame(found.map(results), columns.result_schema(frame, [], kinds, []))
