"""Exact counts of the substrings of a few lengths: a suffix array for each shard, one regroup."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import pyarrow as pa

from motherlode.sketches.errors import InputError
from motherlode.sketches.text import branches, ngrams
from motherlode.sketches.text.branches import Branches
from motherlode.sketches.text.trie import Trie
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.parcels import Parcel
from motherlode.transforms.plans.text.ranking import Order, Ranking, best, partition_budget
from motherlode.transforms.plans.text.shards import Layout, Shard, Sharded, Texts, at_least

LONGEST = 1000
MEMORY_PER_SORTED_BYTE = 128  # every suffix of a shard is described, not only the repeated ones


@dataclass(frozen=True)
class Ngrams(Ranking):
    n: int | str | tuple[int, int] = 3  # a length, or a range as "2-5" or (2, 5)
    min_count: int = 1
    top: int = 0
    memory_per_byte: ClassVar[int] = MEMORY_PER_SORTED_BYTE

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

    def sort_keys(self) -> Order:
        return ngrams.ORDER

    def plan(self, corpus: Sharded) -> Flow[pa.RecordBatch]:
        shards, layout, texts, engine = corpus
        sent = shards.map(
            partial(send_substrings, texts, branches.bands(*self.lengths()), True), layout
        )
        found = sent.grouped().map(partial(self._count, texts, engine.memory), layout)
        return best(found, self.sort_keys(), self.top)

    def _count(
        self, texts: Texts, memory: int, received: tuple[int, list[Branches]], layout: list[Layout]
    ) -> Iterator[pa.RecordBatch]:
        (partition, shards), bands = received, branches.bands(*self.lengths())
        trie = Trie(shards, texts.reading.separator, singles=self.min_count == 1)
        shortest, _ = bands[partition % len(bands)]
        budget = partition_budget(texts, memory, self.top, layout[0])
        found = ngrams.ngrams(trie, shortest, self.min_count, self.top, budget)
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
        yield partition * len(bands) + band, strings
