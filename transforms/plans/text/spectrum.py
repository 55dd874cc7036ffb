"""The substring spectrum: from one suffix array if that fits, else short and long lengths apart."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import pyarrow as pa

from motherlode.sketches.text import branches, runs, spectrum, suffixes
from motherlode.sketches.text.corpus import MOST_BYTES
from motherlode.sketches.text.intervals import walk
from motherlode.sketches.text.spectrum import Tally
from motherlode.sketches.text.trie import Trie
from motherlode.sketches.text.units import END
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.ngrams import MEMORY_PER_SORTED_BYTE, send_substrings
from motherlode.transforms.plans.text.openings import Opened, find_openings
from motherlode.transforms.plans.text.parcels import Parcel, opened
from motherlode.transforms.plans.text.ranking import Order, Ranking
from motherlode.transforms.plans.text.shards import (
    Layout,
    Shard,
    Sharded,
    Texts,
    at_least,
    join,
    to_one_shard,
)

_LONG = {"char": 32, "word": 8, "line": 2}  # from here on, most substrings occur once
_MEMORY_PER_BYTE = 16  # of one suffix array with its LCP array and the text


@dataclass(frozen=True)
class Spectrum(Ranking):
    min_length: int = 1
    memory_per_byte: ClassVar[int] = MEMORY_PER_SORTED_BYTE

    def __post_init__(self) -> None:
        at_least(1, min_length=self.min_length)

    def schema(self, _texts: Texts) -> pa.Schema:
        return spectrum.SCHEMA

    def sort_keys(self) -> Order:
        return [("spike", "descending"), ("frequency", "ascending")]

    def gram_lengths(self, texts: Texts) -> list[int]:
        return [max(self.min_length, _LONG[texts.reading.unit])]

    def plan(self, corpus: Sharded) -> Flow[pa.RecordBatch]:
        shards, layout, texts, engine = corpus
        (long,), is_whole = self.gram_lengths(texts), partial(self._if_whole, texts, engine.memory)
        together = shards.when(layout.map(partial(is_whole, True)))
        apart = shards.when(layout.map(partial(is_whole, False)))
        openings = find_openings(corpus._replace(shards=apart), long, 2)
        tallies = [
            together.map(to_one_shard).regroup(join).map(partial(self._tally_whole, texts)),
            apart.map(partial(self._count_occurrences, texts)),
            openings.map(partial(_send_openings, long), layout).regroup(
                partial(_tally_tries, texts, [(long, 1), (long + 1, -1)])
            ),
        ]
        if bands := branches.bands(self.min_length, long - 1):
            short = apart.map(partial(send_substrings, texts, bands, False), layout)
            tallies.append(short.regroup(partial(_tally_tries, texts, [(n, 0) for n, _ in bands])))
        return engine.regroup(tallies, partial(_add_up, texts.reading.unit))

    def _if_whole(self, texts: Texts, memory: int, wanted: bool, layout: Layout) -> Iterator[bool]:
        fits = layout.size <= min(memory // _MEMORY_PER_BYTE, MOST_BYTES // 2)
        is_quicker = self.min_length < _LONG[texts.reading.unit] or layout.partitions == 1
        if (texts.shards == 1 if texts.shards else fits and is_quicker) == wanted:
            yield True

    def _tally_whole(self, texts: Texts, whole: Shard) -> Iterator[Parcel]:
        corpus = whole.corpus(texts)
        starts = suffixes.sort_suffixes(corpus.text, corpus.size)
        common = suffixes.common_prefixes(corpus.text, corpus.size, starts, in_units=True)
        counted = ((nodes, nodes.stop - nodes.first) for nodes in walk(common))
        tally = spectrum.tally(counted, self.min_length)
        yield 0, tally._replace(occurrences=corpus.substrings(self.min_length))

    def _count_occurrences(self, texts: Texts, shard: Shard) -> Iterator[Parcel]:
        yield 0, Tally(occurrences=shard.corpus(texts).substrings(self.min_length))


def _send_openings(length: int, element: Opened, layout: list[Layout]) -> Iterator[Parcel]:
    """Even partitions get the openings; odd ones get them again, each with the unit before it."""
    text, starts, lengths, _, _ = element.openings
    earlier, _ = runs.units_before(text, starts)
    follows = text.data[earlier] != END
    spans = (starts, lengths), (earlier[follows], (starts + lengths - earlier)[follows])
    for odd, span in enumerate(spans):
        for partition, sent in branches.of_spans(text, *span, length + odd, layout[0].partitions):
            yield 2 * partition + odd, sent


def _tally_tries(
    texts: Texts, kinds: list[tuple[int, int]], partition: int, parcels: Iterable[Any]
) -> Iterator[Parcel]:
    """Partitions take turns at the kinds, each a shortest length and a weight."""
    trie = Trie(list(opened(parcels)), texts.reading.separator)
    counted = ((nodes, trie.counts(nodes)) for nodes in trie.intervals())
    yield 0, spectrum.tally(counted, *kinds[partition % len(kinds)])


def _add_up(unit: str, _partition: int, *parts: Iterable[Any]) -> Iterator[pa.RecordBatch]:
    yield spectrum.table(spectrum.total(tally for part in parts for tally in opened(part)), unit)
