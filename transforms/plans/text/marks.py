"""Marking the L-grams that repeat anywhere: two regroups, there and back."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from motherlode.sketches.kernel import Array
from motherlode.sketches.text import grams, minimizers
from motherlode.sketches.text.corpus import Corpus
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.parcels import Parcel, opened, packed
from motherlode.transforms.plans.text.shards import Layout, Shard, Sharded, Texts, to_own_number


class Marked(NamedTuple):
    shard: Shard
    corpus: Corpus
    marks: Array


def mark(corpus: Sharded, length: int, min_count: int) -> Flow[Marked]:
    shards, layout, texts, _ = corpus
    rule = grams.Rule(length, min_count, grams.IN_INPUT | texts.against * grams.IN_REFERENCE)
    verdicts = shards.map(partial(_deal, texts, length), layout).regroup(
        partial(_judge, texts, rule)
    )
    return shards.map(to_own_number).regroup(partial(_mark, texts), verdicts)


def _deal(texts: Texts, length: int, shard: Shard, layouts: list[Layout]) -> Iterator[Parcel]:
    (layout,) = layouts
    copies, dealt = minimizers.deal(
        shard.corpus(texts), length, layout.common[length], layout.partitions
    )
    side = grams.IN_REFERENCE if shard.is_reference else grams.IN_INPUT
    for partition, stretches in dealt:
        yield partition, packed((shard.number, side, stretches))
    # Only the shard needs its copies. They ride along, which spares a second scan.
    yield shard.number % layout.partitions, (shard.number, side, copies)


def _judge(
    texts: Texts, rule: grams.Rule, _partition: int, parcels: Iterable[Any]
) -> Iterator[Parcel]:
    received = []
    for number, side, content in opened(parcels):
        if isinstance(content, minimizers.Copies):
            yield number, content
        else:
            received.append((number, side, content))
    if received:
        numbers, sides, stretches = zip(*sorted(received), strict=True)
        for index, verdicts in grams.judge(stretches, sides, texts.reading.separator, rule):
            yield numbers[index], packed(verdicts)


def _mark(
    texts: Texts, _number: int, shards: Iterable[Any], answers: Iterable[Any]
) -> Iterator[Marked]:
    (shard,), received = opened(shards), list(opened(answers))
    corpus = shard.corpus(texts)
    verdicts = (answer for answer in received if isinstance(answer, grams.Verdicts))
    copies = (answer for answer in received if isinstance(answer, minimizers.Copies))
    yield Marked(shard, corpus, grams.mark(corpus.size, verdicts, copies))
