"""Exact counts of the substrings of a few lengths: a suffix array for each shard, one regroup."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import pyarrow as pa

from motherlode.sketches.errors import InputError
from motherlode.sketches.text import branches, ngrams
from motherlode.sketches.text.trie import Trie
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.parcels import Parcel, opened, parcel
from motherlode.transforms.plans.text.ranking import Order, best
from motherlode.transforms.plans.text.shards import Documents, Layout, Shard, Texts, at_least, shard

LONGEST = 1000


@dataclass(frozen=True)
class Ngrams:
    n: int | str | tuple[int, int] = 3  # a length, or a range as "2-5" or (2, 5)
    min_count: int = 1
    top: int = 0
    order: ClassVar[Order] = ngrams.ORDER

    def __post_init__(self) -> None:
        self.lengths()
        at_least(1, min_count=self.min_count)
        at_least(0, top=self.top)

    def lengths(self) -> tuple[int, int]:
        ends = [str(end) for end in self.n] if isinstance(self.n, tuple) else str(self.n).split("-")
        if len(ends) <= 2 and all(end.strip().isdecimal() for end in ends):
            shortest, longest = int(ends[0]), int(ends[-1])
            if 1 <= shortest <= longest <= LONGEST:
                return shortest, longest
        raise InputError(
            f'n is a length from 1 to {LONGEST} or a range such as 2-5, not "{self.n}"'
        )

    def schema(self, _texts: Texts) -> pa.Schema:
        return ngrams.SCHEMA

    def plan(self, documents: Flow[Documents], texts: Texts) -> Flow[pa.RecordBatch]:
        shards, layout = shard(documents, texts)
        bands = branches.bands(*self.lengths())
        found = shards.map(partial(send_substrings, texts, bands, True), layout).regroup(
            partial(self._count, texts, bands, documents.engine.memory)
        )
        return best(found, self.order, self.top)

    def _count(
        self,
        texts: Texts,
        bands: list[tuple[int, int]],
        memory: int,
        partition: int,
        parcels: Iterable[pa.RecordBatch],
    ) -> Iterator[pa.RecordBatch]:
        trie = Trie(list(opened(parcels)), texts.reading.separator, singles=self.min_count == 1)
        shortest, _ = bands[partition % len(bands)]
        found = ngrams.ngrams(trie, shortest, self.min_count, self.top, memory // 2)
        if len(found):
            yield found


def send_substrings(
    texts: Texts,
    bands: list[tuple[int, int]],
    with_documents: bool,
    shard: Shard,
    layout: list[Layout],
) -> Iterator[Parcel]:
    """A partition's number, modulo the number of bands, is its band."""
    # Longer strings are more often distinct, and each takes more room.
    partitions = layout[0].partitions * (1 + bands[-1][1] // 8)
    sent = branches.of_substrings(shard.corpus(texts), bands, partitions, with_documents)
    for band, partition, strings in sent:
        yield parcel(partition * len(bands) + band, strings)
