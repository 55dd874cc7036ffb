"""Classifiers, clusters and outliers as Spark functions."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema

from motherlode.sketches import Birch, Predictor, SmartSifter, Summary, items
from motherlode.sketches.items import Columns
from motherlode.sketches.models.birch import RESULT_COLUMNS
from motherlode.sketches.models.methods import classifier
from motherlode.sketches.ordered import ROW
from motherlode.sketches.per_key import per_key
from motherlode.sketches.windows.models import in_time, split_time_arguments
from motherlode.transforms.plans import models
from motherlode.transforms.sequencer import Lateness
from motherlode.transforms.spark import columns as named
from motherlode.transforms.spark import live
from motherlode.transforms.spark.batches import arrow_schema, map_batches
from motherlode.transforms.spark.engine import SparkEngine
from motherlode.transforms.spark.ordered import scan

_TYPES = [T.LongType(), T.LongType(), T.DoubleType(), T.ArrayType(T.DoubleType())]


def classify(
    frame: DataFrame,
    label: str,
    *,
    method: str = "vfdt",
    by: Columns = None,
    time: str | None = None,
    keep: Columns = None,
    lateness: Lateness = "2h",
    **parameters: Any,
) -> DataFrame:
    """A row for each record, predicted before it is learnt: `row`, `prediction`, `probability`, `label`.

    Takes the arguments of `scan`, and of `sketches.HoeffdingTree` or, with the method "ensemble",
    of `sketches.TreeEnsemble`. To train in parallel, `summarize` a `sketches.ShardedTrees`.
    """
    learner = models.in_order(classifier(label, method, **parameters))
    return scan(frame, learner, by=by, time=time, keep=keep, lateness=lateness)


def outliers(
    frame: DataFrame,
    columns: Columns = None,
    *,
    by: Columns = None,
    time: str | None = None,
    keep: Columns = None,
    lateness: Lateness = "2h",
    **parameters: Any,
) -> DataFrame:
    """A row for each record: `row`, `score` and `reason`.

    Takes the arguments of `scan` and of `sketches.SmartSifter`.
    """
    return scan(
        frame, SmartSifter(columns, **parameters), by=by, time=time, keep=keep, lateness=lateness
    )


def cluster(
    frame: DataFrame,
    clusters: int | None = None,
    *,
    columns: Columns = None,
    by: Columns = None,
    refine: bool = False,
    assign: bool = False,
    lateness: Any = None,
    **parameters: Any,
) -> DataFrame:
    """A row for each cluster of each key: `cluster`, `size`, `radius` and `center`.

    Takes the arguments of `sketches.Birch`; the columns are the numeric ones unless named. With
    `assign`, it gives the input's rows instead, with their `cluster`. The result is lazy unless
    that or `refine` asks for a second pass. With `window`, `slide`, `half_life`, `time`, `timezone`
    or a stream, it is `results` of that summary.
    """
    timely, parameters = split_time_arguments(parameters)
    besides = [*items.names(by), timely.get("time")]
    numeric = [
        f.name
        for f in frame.schema
        if isinstance(f.dataType, T.NumericType) and f.name not in besides
    ]
    summary = per_key(Birch(clusters, columns=columns or numeric, **parameters), by)
    if timely or frame.isStreaming:
        models.refuse_second_pass(refine or assign)
        return live.results(frame, in_time(summary, **timely), lateness)
    engine, needed = SparkEngine(frame.sparkSession), named.select(frame, summary.reads)
    if assign:
        (model,) = models.clustered(engine.batches(needed), summary).collect()
        return predict(frame, model)
    kinds = dict(zip(RESULT_COLUMNS, _TYPES, strict=True))
    schema = named.result_schema(needed, summary.by, kinds, RESULT_COLUMNS)
    return engine.frame(models.cluster(engine.batches(needed), summary, refine), schema)


def predict(frame: DataFrame, model: Summary | bytes) -> DataFrame:
    """The rows, with what a trained classifier, `Birch` or `SmartSifter` says of each.

    The model may be given as its bytes. It learns nothing, so all tasks share the rows, and the
    DataFrame may be a stream.
    """
    predictor, names = Predictor(model), frame.columns
    nothing = items.empty_batch(arrow_schema(frame.schema))
    answers = from_arrow_schema(predictor.answers(nothing).drop_columns(ROW).schema)
    schema = named.result_schema(frame, names, {f.name: f.dataType for f in answers}, answers.names)
    arrow = arrow_schema(schema)
    return map_batches(frame, lambda some: (predictor.beside(b).cast(arrow) for b in some), schema)
