"""The text analyses as Spark functions: DataFrame in, DataFrame out.

Each takes `text` and `id` (column names), `unit`, `both_strands`, `shards` and `memory`, and the
options of its job. Documents are ranked by `id`; without one they keep the DataFrame's order, for
which it is checkpointed locally. The passes that measure the text run at the call.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema

from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.transforms.dataflow import DEFAULT_MEMORY, Flow
from motherlode.transforms.plans.text.complexity import Complexity
from motherlode.transforms.plans.text.ngrams import Ngrams
from motherlode.transforms.plans.text.ordering import in_order
from motherlode.transforms.plans.text.ranking import Ranking
from motherlode.transforms.plans.text.repeats import Repeats
from motherlode.transforms.plans.text.shards import Analysis, Rows, Sharded, Texts, shard
from motherlode.transforms.plans.text.similar import Similar
from motherlode.transforms.plans.text.spectrum import Spectrum
from motherlode.transforms.plans.text.strip import REMOVED, Strip
from motherlode.transforms.plans.text.templates import Templates
from motherlode.transforms.plans.text.unusual import Peculiar, Surprise
from motherlode.transforms.spark import columns
from motherlode.transforms.spark.batches import arrow_schema
from motherlode.transforms.spark.engine import SparkEngine

_POSITION = "_motherlode_position"


def repeats(
    frame: DataFrame,
    min_length: int = Repeats.min_length,
    min_count: int = Repeats.min_count,
    top: int = Repeats.top,
    against: DataFrame | None = None,
    **options: Any,
) -> DataFrame:
    """Maximal repeats with their counts and first places. With `top=0` all, in no order."""
    return _ranked(Repeats(min_length, min_count, top), frame, against, options)


def spectrum(frame: DataFrame, min_length: int = Spectrum.min_length, **options: Any) -> DataFrame:
    """The number of distinct substrings at each frequency, with the highest spike first."""
    return _ranked(Spectrum(min_length), frame, None, options)


def templates(
    frame: DataFrame,
    min_length: int | None = None,
    min_spike: float = Templates.min_spike,
    **options: Any,
) -> DataFrame:
    """The fixed text that sets of documents share."""
    return _ranked(Templates(min_length, min_spike), frame, None, options)


def ngrams(
    frame: DataFrame,
    n: int | str | tuple[int, int] = Ngrams.n,
    min_count: int = Ngrams.min_count,
    top: int = Ngrams.top,
    **options: Any,
) -> DataFrame:
    """Exact n-gram counts. Without `top` all, in no order."""
    return _ranked(Ngrams(n, min_count, top), frame, None, options)


def strip(
    frame: DataFrame,
    min_length: int = Strip.min_length,
    min_count: int = Strip.min_count,
    keep: str = Strip.keep,
    drop_above: float | None = None,
    against: DataFrame | None = None,
    **options: Any,
) -> DataFrame:
    """Every row with its repeated passages cut out, and `removed`. Rows come in no order."""
    analysis = Strip(min_length, min_count, keep, drop_above)
    engine, corpus = _sharded(analysis, frame, against, **options)
    names = items.result_names(frame.columns, [REMOVED])
    fields = [
        T.StructField(name, old.dataType) for name, old in zip(names, frame.schema, strict=True)
    ]
    schema = T.StructType([*fields, T.StructField(REMOVED, T.LongType())])
    return engine.frame(analysis.plan(corpus).map(_without_position), schema)


def complexity(
    frame: DataFrame,
    max_context: int = Complexity.max_context,
    threshold: float | None = None,
    estimate: str = Complexity.estimate,
    explain: bool = False,
    against: DataFrame | None = None,
    **options: Any,
) -> DataFrame:
    """How well the other documents predict each one. Rows come in no order."""
    analysis = Complexity(max_context, threshold, estimate, explain)
    engine, corpus = _sharded(analysis, frame, against, **options)
    schema = from_arrow_schema(analysis.schema(corpus.texts.id_types[0]))
    return engine.frame(analysis.plan(corpus).map(_without_position), schema)


def surprise(
    frame: DataFrame,
    min_z: float = Surprise.min_z,
    min_count: int = Surprise.min_count,
    max_length: int | None = None,
    order: int = Surprise.order,
    rare: bool = False,
    top: int = Surprise.top,
    **options: Any,
) -> DataFrame:
    """Substrings whose counts a Markov model does not expect. Without `top` all, in no order."""
    analysis = Surprise(min_z, order, rare, min_count=min_count, max_length=max_length, top=top)
    return _ranked(analysis, frame, None, options)


def peculiar(
    frame: DataFrame,
    background: DataFrame,
    theta_target: float = Peculiar.theta_target,
    theta_background: float | None = None,
    min_count: int = Peculiar.min_count,
    max_length: int | None = None,
    top: int = Peculiar.top,
    **options: Any,
) -> DataFrame:
    """Pairs of strings that are ordinary in the background, and unusual together."""
    thetas = theta_target, theta_background
    analysis = Peculiar(*thetas, min_count=min_count, max_length=max_length, top=top)
    return _ranked(analysis, frame, background, options)


def similar(
    frame: DataFrame,
    top: int = Similar.top,
    penalty: float = Similar.penalty,
    phrases: str | None = None,
    skip_longer: int | None = None,
    against: DataFrame | None = None,
    **options: Any,
) -> DataFrame:
    """The closest pairs of short texts. `against` has the same `text` and `id` columns."""
    return _ranked(Similar(top, penalty, phrases, skip_longer), frame, against, options)


def _ranked(
    analysis: Ranking, frame: DataFrame, against: DataFrame | None, options: dict[str, Any]
) -> DataFrame:
    engine, corpus = _sharded(analysis, frame, against, **options)
    return engine.frame(analysis.plan(corpus), from_arrow_schema(analysis.schema(corpus.texts)))


def _sharded(
    analysis: Analysis,
    frame: DataFrame,
    against: DataFrame | None,
    *,
    text: str = "text",
    id: str | None = None,
    unit: str = "char",
    both_strands: bool = False,
    alphabet: str | None = None,
    shards: int | None = None,
    memory: int = DEFAULT_MEMORY,
) -> tuple[SparkEngine, Sharded]:
    reading = analysis.reading(unit, both_strands, alphabet)
    engine, needed = (
        SparkEngine(frame.sparkSession, memory),
        list(dict.fromkeys(filter(None, [text, id]))),
    )
    chosen = columns.select(frame, needed)
    if not isinstance(kind := chosen.schema[text].dataType, T.StringType | T.NullType):
        raise InputError(f'the column "{text}" holds {kind.simpleString()}, not text')
    if not isinstance(analysis, Strip):
        frame = chosen
    elif missing := set(needed) - set(frame.columns):
        raise InputError(
            f'"{missing.pop()}" must be a top-level column, spelled as in the DataFrame'
        )

    def ordered(rows: DataFrame) -> Flow[pa.RecordBatch]:
        engine.batches(rows)  # refuses a stream
        if not id:
            rows = rows.withColumn(_POSITION, F.monotonically_increasing_id()).localCheckpoint()
        return engine.batches(rows)

    reference, theirs = None, chosen
    if against is not None and isinstance(analysis, Similar):
        reference = ordered(theirs := columns.select(against, needed))
    elif against is not None:
        reference = engine.batches(columns.select(against, [text]))
    id_types = _id_type(chosen, id), _id_type(theirs, id)
    texts = Texts(text, id, reading, shards, against is not None, id_types=id_types)
    documents = in_order(text, id or _POSITION, ordered(frame), reference)
    return engine, shard(documents, texts, analysis)


def _id_type(frame: DataFrame, id: str | None) -> pa.DataType:
    return arrow_schema(frame.schema).field(id).type if id else pa.int64()


def _without_position(shard: Rows) -> Iterator[pa.RecordBatch]:
    yield shard.rows.select([name for name in shard.rows.schema.names if name != _POSITION])
