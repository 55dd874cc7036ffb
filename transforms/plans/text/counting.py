"""Each shard with the global counts of its short substrings: there and back, or all in one shard."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches.kernel import Array
from motherlode.sketches.text import counts, exchange
from motherlode.sketches.text.corpus import MOST_BYTES, Corpus, as_documents
from motherlode.sketches.text.counts import Counted, Wanted
from motherlode.sketches.text.slots import Slots
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.parcels import Parcel, opened, packed
from motherlode.transforms.plans.text.shards import (
    Layout,
    Shard,
    Sharded,
    Texts,
    join,
    to_one_shard,
    to_own_number,
)

_MEMORY_PER_WHOLE_BYTE = 48
_SAMPLES = 64  # for each partition
_MEMORY_PER_MERGED_BYTE = 256


class Side(NamedTuple):
    documents: int  # those that hold any text
    room: Array  # by length: the places where a string of it fits

    @property
    def units(self) -> int:
        return int(self.room[1])


class Census(NamedTuple):
    input: Side
    reference: Side
    layout: Layout
    splitters: list[bytes]
    is_whole: bool  # one suffix array does for all


class Known(NamedTuple):
    shard: Shard
    counted: Counted
    census: Census


def count(corpus: Sharded, wanted: Wanted, check: Callable[[Census], None]) -> list[Flow[Known]]:
    """The input's shards, all in one or the other flow. `check` may refuse before any is sorted."""
    shards, layout, texts, engine = corpus
    surveys = shards.map(partial(_survey, texts, engine.memory, wanted.longest), layout)
    census = engine.gather(
        layout.map(partial(_take_census, texts, engine.memory, wanted.longest, check), surveys),
        list,
    )
    apart = shards.when(census.map(lambda known: [True] * (not known.is_whole)))
    dealt = apart.map(partial(_deal, texts, wanted.longest), census).regroup(_received)
    answers = dealt.map(partial(_answer, texts, wanted), census)
    returned = apart.map(_input_to_own_number).regroup(_received, answers)
    whole = shards.when(census.map(lambda known: [True] * known.is_whole))
    together = whole.map(to_one_shard).regroup(_received)
    return [
        returned.map(partial(_assemble, texts, wanted), census),
        together.map(partial(_count_alone, texts, wanted), census),
    ]


def _partitions(layout: Layout, memory: int) -> int:
    return max(2 * layout.partitions, layout.size * _MEMORY_PER_MERGED_BYTE // memory)


def _survey(
    texts: Texts, memory: int, longest: int, shard: Shard, layout: list[Layout]
) -> Iterator[tuple[bool, Side, list[bytes]]]:
    slots = Slots(shard.corpus(texts))
    wanted = _SAMPLES * _partitions(layout[0], memory)
    sample = exchange.sample(slots, longest, wanted * slots.corpus.size // layout[0].size + 1)
    documents = int(np.count_nonzero(slots.lengths()))
    yield shard.is_reference, Side(documents, slots.room(longest)), sample


def _take_census(
    texts: Texts,
    memory: int,
    longest: int,
    check: Callable[[Census], None],
    layout: Layout,
    surveys: list[tuple[bool, Side, list[bytes]]],
) -> Iterator[Census]:
    def total(wanted: bool) -> Side:
        sides = [side for is_reference, side, _ in surveys if is_reference == wanted]
        room = sum((side.room for side in sides), np.zeros(longest + 1, np.int64))
        return Side(sum(side.documents for side in sides), room)

    samples = [string for _, _, sample in surveys for string in sample]
    splitters = exchange.splitters(samples, _partitions(layout, memory))
    fits = layout.size <= min(memory // _MEMORY_PER_WHOLE_BYTE, MOST_BYTES // 2)
    is_whole = texts.shards == 1 if texts.shards else fits
    census = Census(total(False), total(True), layout, splitters, is_whole)
    check(census)
    yield census


def _count_alone(
    texts: Texts, wanted: Wanted, received: list[list[Any]], census: list[Census]
) -> Iterator[Known]:
    """The reference's documents follow the input's in the corpus, and are in no shard."""
    parts = list(opened(received.pop()))
    if ours := [part for part in parts if not part.is_reference]:
        (shard,), theirs = join(0, ours), [part for part in parts if part.is_reference]
        columns = [as_documents(part.rows[texts.text]) for part in (shard, *theirs)]
        slots = Slots(Corpus(pa.chunked_array(columns) if theirs else columns[0], texts.reading))
        del parts, ours, theirs, columns
        inputs = len(shard.rows) if texts.against else None
        yield Known(shard, counts.count_alone(slots, wanted, inputs), census[0])


def _input_to_own_number(shard: Shard) -> Iterable[Parcel]:
    return () if shard.is_reference else to_own_number(shard)


def _received(_number: int, *sides: Iterable[Any]) -> Iterator[list[list[Any]]]:
    yield [list(side) for side in sides]


def _deal(texts: Texts, longest: int, shard: Shard, census: list[Census]) -> Iterator[Parcel]:
    corpus, splitters = shard.corpus(texts), census[0].splitters
    cut = counts.cut_suffixes(corpus.text, corpus.size, longest, True)
    kept, ranges = exchange.deal(corpus.text, cut, splitters)
    for partition, sent in enumerate(ranges):
        if len(sent.columns["count"]):
            address = shard.number, shard.is_reference, partition
            yield partition, (address, sent._replace(columns=packed(sent.columns)))
    if not shard.is_reference:  # its order rides along, which spares a second sort
        yield len(splitters) + 1 + shard.number, (shard.number, kept)


def _answer(
    texts: Texts, wanted: Wanted, received: list[list[Any]], census: list[Census]
) -> Iterator[Parcel]:
    (parcels,) = received
    if isinstance(parcels[0][1], exchange.Sorted):
        yield parcels[0][0], (-1, parcels[0][1])
        return
    addresses, ranges = zip(*sorted(parcels, key=lambda parcel: parcel[0]), strict=True)
    whole = [sent._replace(columns=next(opened([sent.columns]))) for sent in ranges]
    references, kind = sum(at[1] for at in addresses), counts.count_type(census[0].layout.size)
    for index, answer in exchange.answer(whole, references, texts.reading.separator, wanted, kind):
        number, _, partition = addresses[index]
        yield number, (partition, answer)


def _assemble(
    texts: Texts, wanted: Wanted, received: list[list[Any]], census: list[Census]
) -> Iterator[Known]:
    (shard,), parts = opened(received[0]), sorted(received.pop(), key=lambda part: part[0])
    slots, (kept, *answers) = Slots(shard.corpus(texts)), (content for _, content in parts)
    counted = exchange.assemble(slots, kept, answers, wanted)
    del parts, kept, answers
    yield Known(shard, counted, census[0])
