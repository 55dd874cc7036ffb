"""Models: clusters by one pass, and a second that refines or assigns them."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from motherlode.sketches.errors import InputError
from motherlode.sketches.models.cf_tree import Entries
from motherlode.sketches.models.predictor import Predictor, dealt, models_of
from motherlode.transforms.dataflow import KEY_PARTS, Flow, S
from motherlode.transforms.plans.summaries import merged, results

Measures = dict[int, Entries]  # by the model's place among its keys'


def in_order(learner: S) -> S:
    if learner.merges:
        raise InputError(
            f"shards have no common order; summarize a {learner.kind}, and predict with that"
        )
    return learner


def refuse_second_pass(is_asked: bool) -> None:
    if is_asked:
        raise InputError(
            "refine and assign read the input twice, so they take no stream, window or half-life"
        )


def cluster(
    batches: Flow[pa.RecordBatch], blank: Any, refine: bool = False, assign: bool = False
) -> Flow[pa.RecordBatch]:
    """The clusters; or with `assign`, the records with theirs."""
    if assign:
        predictor = clustered(batches, blank).map(lambda model: [Predictor(model)])
        return batches.map(lambda batch, some: [each.beside(batch) for each in some], predictor)
    if refine:
        return refined(batches, clustered(batches, blank)).map(lambda made: made[1].to_batches())
    return batches.fold(blank).map(results)


def clustered(batches: Flow[pa.RecordBatch], blank: Any) -> Flow[Any]:
    """The one summary of all: a `Birch`, or one for each key."""
    return batches.fold(blank).gather(merged)


def refined(batches: Flow[pa.RecordBatch], model: Flow[Any]) -> Flow[tuple[Any, pa.Table]]:
    """The model, with its result once each record has gone to its nearest centre."""
    sums = batches.map(_measure, model).regroup(lambda _, some: [_summed(some)])
    return model.map(lambda whole, parts: [(whole, _described(whole, _summed(parts)))], sums)


def _measure(batch: pa.RecordBatch, model: list[Any]) -> Iterator[tuple[int, Measures]]:
    for whole in model:
        models = models_of(whole)
        measures = {
            group: models[group].measure(batch if rows is None else batch.take(rows))
            for group, rows in dealt(whole, batch)
            if group >= 0
        }
        mark = b"".join(each.means.tobytes() for each in measures.values())
        yield zlib.crc32(mark) % KEY_PARTS, measures  # so that no worker adds up all the batches


def _summed(parts: Iterable[Measures]) -> Measures:
    lists = defaultdict(list)
    for measures in parts:
        for group, clusters in measures.items():
            lists[group].append(clusters)
    return {group: Entries.summed(some) for group, some in lists.items()}


def _described(whole: Any, measures: Measures) -> pa.Table:
    """A copy with the refined clusters gives each key's rows."""
    whole = whole.copy()
    for group, clusters in measures.items():
        models_of(whole)[group].report(clusters)
    return whole.result()
