"""Templates: the spectrum's spikes, then the maximal repeats that have those frequencies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import pyarrow as pa

from motherlode.sketches.text import templates
from motherlode.sketches.text.repeats import Wanted
from motherlode.sketches.text.templates import Spikes
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.partition import partition_rows
from motherlode.transforms.plans.text.ranking import Order, Ranking
from motherlode.transforms.plans.text.repeats import Partition, maximal_repeats, trie_partitions
from motherlode.transforms.plans.text.shards import Layout, Sharded, Texts, at_least
from motherlode.transforms.plans.text.spectrum import Spectrum

_SHORTEST_PART = {"char": 12, "word": 2, "line": 1}


@dataclass(frozen=True)
class Templates(Ranking):
    min_length: int | None = None  # of a part
    min_spike: float = 2.0
    memory_per_byte: ClassVar[int] = Spectrum.memory_per_byte

    def __post_init__(self) -> None:
        at_least(
            1,
            min_spike=self.min_spike,
            min_length=1 if self.min_length is None else self.min_length,
        )

    def schema(self, _texts: Texts) -> pa.Schema:
        return templates.SCHEMA

    def sort_keys(self) -> Order:
        return [("template", "ascending")]

    def gram_lengths(self, texts: Texts) -> list[int]:
        own = self.min_length or _SHORTEST_PART[texts.reading.unit]
        return [own, *Spectrum().gram_lengths(texts)]

    def plan(self, corpus: Sharded) -> Flow[pa.RecordBatch]:
        _, layout, texts, engine = corpus
        length, spikes = self.gram_lengths(texts)[0], Spectrum().plan(corpus).gather(self._spikes)
        partitions = trie_partitions(corpus.when(spikes), length, 2, is_signed=True)
        parts = partitions.map(partial(_deal_parts, texts, engine.memory, length), spikes, layout)
        return parts.grouped().map(partial(self._assemble, texts), spikes).gather(_number)

    def _spikes(self, spectra: list[pa.RecordBatch]) -> Iterator[Spikes]:
        for spectrum in spectra:
            if len((found := templates.spikes(spectrum, self.min_spike)).frequencies):
                yield found

    def _assemble(
        self, texts: Texts, group: tuple[int, list[pa.RecordBatch]], spikes: list[Spikes]
    ) -> Iterator[pa.RecordBatch]:
        yield templates.assemble(
            pa.concat_batches(group[1]), spikes[0], self.min_spike, texts.reading.unit
        )


def _deal_parts(
    texts: Texts,
    memory: int,
    length: int,
    partition: Partition,
    spikes: list[Spikes],
    layout: list[Layout],
) -> Iterator[tuple[int, pa.RecordBatch]]:
    wanted = Wanted(length, counts=spikes[0].frequencies)
    for parts in maximal_repeats(
        replace(texts, is_collected=False), memory, wanted, partition, layout
    ):
        yield from partition_rows(parts, ["signature"], layout[0].partitions)


def _number(found: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    return templates.numbered(pa.Table.from_batches(found, templates.SCHEMA)).to_batches()
