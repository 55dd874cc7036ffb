"""Maximal repeats: passages that lose an occurrence if they are extended on either side."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import pyarrow as pa

from motherlode.sketches.text import branches, repeats
from motherlode.sketches.text.repeats import Origin, Wanted
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.openings import Opened, find_openings
from motherlode.transforms.plans.text.parcels import Parcel, opened, parcel
from motherlode.transforms.plans.text.ranking import Order, best
from motherlode.transforms.plans.text.shards import Documents, Layout, Shard, Texts, at_least, shard

Partition = tuple[list[branches.Branches], list[Origin]]


@dataclass(frozen=True)
class Repeats:
    min_length: int = 50
    min_count: int = 2
    top: int = 100
    order: ClassVar[Order] = repeats.ORDER

    def __post_init__(self) -> None:
        at_least(1, min_length=self.min_length)
        at_least(2, min_count=self.min_count)
        at_least(0, top=self.top)

    def schema(self, texts: Texts) -> pa.Schema:
        return repeats.schema(texts.reading, texts.against)

    def plan(self, documents: Flow[Documents], texts: Texts) -> Flow[pa.RecordBatch]:
        shards, layout = shard(documents, texts, self.min_length)
        wanted = Wanted(self.min_length, self.min_count, self.top, texts.against)
        found = trie_partitions(shards, layout, texts, self.min_length, self.min_count).map(
            partial(maximal_repeats, texts, documents.engine.memory, wanted)
        )
        return best(found, self.order, self.top)


def trie_partitions(
    shards: Flow[Shard], layout: Flow[Layout], texts: Texts, length: int, min_count: int
) -> Flow[Partition]:
    openings = find_openings(shards, layout, texts, length, min_count)
    return openings.map(partial(_send_branches, length), layout).regroup(_receive_branches)


def maximal_repeats(
    texts: Texts, memory: int, wanted: Wanted, partition: Partition
) -> Iterator[pa.RecordBatch]:
    found = repeats.maximal_repeats(*partition, texts.reading, wanted, memory // 2)
    if len(found):
        yield found


def _send_branches(length: int, element: Opened, layout: list[Layout]) -> Iterator[Parcel]:
    (number, first_row, is_reference, rows), found = element
    ids = rows.column(0).cast(pa.large_string()) if rows.num_columns else None
    for partition, sent in branches.of_openings(found, first_row, length, layout[0].partitions):
        yield parcel(partition, (number, sent, repeats.origin(sent, first_row, is_reference, ids)))


def _receive_branches(_partition: int, parcels: Iterable[pa.RecordBatch]) -> Iterator[Partition]:
    _, shards, origins = zip(*sorted(opened(parcels)), strict=True)
    yield list(shards), list(origins)
