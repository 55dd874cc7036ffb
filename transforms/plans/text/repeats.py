"""Maximal repeats: passages that lose an occurrence if they are extended on either side."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.text import branches, repeats
from motherlode.sketches.text.repeats import Origin, Wanted
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.openings import Opened, find_openings
from motherlode.transforms.plans.text.parcels import Parcel
from motherlode.transforms.plans.text.ranking import Order, Ranking, best, partition_budget
from motherlode.transforms.plans.text.shards import Layout, Sharded, Texts, at_least

Partition = tuple[list[branches.Branches], list[Origin]]


@dataclass(frozen=True)
class Repeats(Ranking):
    min_length: int = 50
    min_count: int = 2
    top: int = 100
    memory_per_byte: ClassVar[int] = 80

    def __post_init__(self) -> None:
        at_least(1, min_length=self.min_length)
        at_least(2, min_count=self.min_count)
        at_least(0, top=self.top)

    def schema(self, texts: Texts) -> pa.Schema:
        return repeats.schema(texts.reading, texts.against)

    def sort_keys(self) -> Order:
        return repeats.ORDER

    def gram_lengths(self, _texts: Texts) -> list[int]:
        return [self.min_length]

    def plan(self, corpus: Sharded) -> Flow[pa.RecordBatch]:
        wanted = Wanted(self.min_length, self.min_count, self.top, corpus.texts.against)
        found = trie_partitions(corpus, self.min_length, self.min_count).map(
            partial(maximal_repeats, corpus.texts, corpus.engine.memory, wanted), corpus.layout
        )
        return best(found, self.sort_keys(), self.top)


def trie_partitions(
    corpus: Sharded, length: int, min_count: int, is_signed: bool = False
) -> Flow[Partition]:
    openings = find_openings(corpus, length, min_count)
    return openings.map(partial(_send_branches, length, is_signed), corpus.layout).regroup(
        _receive_branches
    )


def maximal_repeats(
    texts: Texts, memory: int, wanted: Wanted, partition: Partition, layout: list[Layout]
) -> Iterator[pa.RecordBatch]:
    budget = partition_budget(texts, memory, wanted.top, layout[0])
    found = repeats.maximal_repeats(*partition, texts.reading, wanted, budget)
    if len(found):
        yield found


def _send_branches(
    length: int, is_signed: bool, element: Opened, layout: list[Layout]
) -> Iterator[Parcel]:
    (number, first_row, is_reference, rows), found = element
    ids = items.takeable(rows.column(0)).cast(pa.large_string()) if rows.num_columns else None
    for partition, sent in branches.of_openings(
        found, first_row, length, layout[0].partitions, is_signed
    ):
        yield partition, (number, sent, repeats.origin(sent, first_row, is_reference, ids))


def _receive_branches(_partition: int, parcels: Iterable[Any]) -> Iterator[Partition]:
    _, shards, origins = zip(*sorted(parcels), strict=True)
    yield list(shards), list(origins)
