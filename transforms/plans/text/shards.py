"""Documents into shards. A first pass measures them, so that shard sizes follow from the memory."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.ordered import joined_rows, one_batch
from motherlode.sketches.text import arrays, minimizers, units
from motherlode.sketches.text.corpus import MOST_BYTES, Corpus, Reading, as_documents
from motherlode.transforms.dataflow import Engine, Flow
from motherlode.transforms.plans.text.parcels import Parcel, opened, packed

MEMORY_PER_BYTE = 64  # of a shard, with room for text that is nearly all repeats
_SHARDS_PER_DOCUMENT = 4  # a lone document may use up that room
_SMALLEST_SHARD, _CACHED_SHARD, _LARGEST_SHARD = 1 << 20, 1 << 22, 1 << 28
_SHORT_GRAM = 25
_FEW_SHARDS = 64  # up to so many stay small for the cache; then they grow, to send fewer parcels


class Documents(NamedTuple):
    """Consecutive rows. Every pass over the input must give the same ones the same `order`."""

    order: tuple[Any, ...]
    rows: pa.RecordBatch
    is_reference: bool = False  # from the text to compare against, which comes before the input


@dataclass(frozen=True)
class Texts:
    """Where the text is in the rows, and how to read it."""

    text: str = "text"
    id: str | None = None
    reading: Reading = field(default_factory=Reading)
    shards: int | None = None
    against: bool = False
    is_collected: bool = False  # the whole answer must fit in one worker's memory
    id_types: tuple[pa.DataType, pa.DataType] = (pa.int64(), pa.int64())  # input's, reference's

    def __post_init__(self) -> None:
        if self.shards is not None:
            at_least(1, shards=self.shards)


class Shard(NamedTuple):
    number: int  # ascending in input order
    first_row: int  # counted apart for the input and the reference
    is_reference: bool
    rows: pa.RecordBatch

    def corpus(self, texts: Texts) -> Corpus:
        return Corpus(self.rows[texts.text], texts.reading)

    def ids(self, texts: Texts) -> pa.Array:
        """Those of its rows, or their numbers if they have none."""
        if texts.id not in self.rows.schema.names:
            return arrays.integers(self.first_row + np.arange(len(self.rows)))
        column = self.rows[texts.id]
        return items.takeable(column).cast(items.kept_type(column.type))


class Rows(NamedTuple):
    """A shard's part of an answer that has a row for each document."""

    first_row: int  # orders the shards
    rows: pa.RecordBatch


class _Measure(NamedTuple):
    order: tuple[Any, ...]
    is_reference: bool
    rows: int
    size: int
    samples: dict[int, tuple[Array, Array]]  # by gram length


class _Place(NamedTuple):
    first_row: int
    first_shard: int
    first_byte: int  # from the start of that shard
    shard_size: int


class Layout(NamedTuple):
    places: dict[tuple[Any, ...], _Place]
    rows: int  # of the input
    size: int  # bytes of text
    partitions: int
    common: dict[int, Array]  # by gram length: the k-grams that would overload a partition


class Analysis(ABC):
    memory_per_byte: ClassVar[int] = MEMORY_PER_BYTE
    has_alphabet: ClassVar[bool] = False

    def reading(self, unit: str, both_strands: bool, alphabet: str | None) -> Reading:
        if self.has_alphabet:
            return Reading.of_sequences(unit, both_strands, alphabet)
        if alphabet:
            raise InputError("only complexity, peculiar and surprise take an alphabet")
        return Reading(unit, both_strands)

    def gram_lengths(self, texts: Texts) -> list[int]:
        """Those of the grams that the plan deals out to partitions."""
        return []

    @abstractmethod
    def plan(self, corpus: "Sharded") -> Flow[Any]: ...


class Sharded(NamedTuple):
    shards: Flow[Shard]
    layout: Flow[Layout]
    texts: Texts
    engine: Engine

    def when(self, gate: Flow[Any]) -> "Sharded":
        return self._replace(shards=self.shards.when(gate))


def at_least(least: float, **options: float) -> None:
    for name, value in options.items():
        if value < least:
            raise InputError(f"{name.replace('_', '-')} must be at least {least}, not {value}")


def at_most(most: float, **options: float) -> None:
    for name, value in options.items():
        if value > most:
            raise InputError(f"{name.replace('_', '-')} must be at most {most}, not {value}")


def shard_bytes(size: int, memory: int, workers: int) -> int:
    """How much of so much text a shard should hold. A source does well to deliver it so."""
    for_workers = max(size // (2 * workers), _SMALLEST_SHARD)
    for_speed = max(size // _FEW_SHARDS, _CACHED_SHARD)
    return max(min(for_workers, for_speed, memory // MEMORY_PER_BYTE, _LARGEST_SHARD), 1)


def shard(documents: Flow[Documents], texts: Texts, analysis: Analysis) -> Sharded:
    engine, lengths, cost = documents.engine, analysis.gram_lengths(texts), analysis.memory_per_byte
    if lengths and not texts.reading.separator and min(lengths) < _SHORT_GRAM:
        cost = 4 * MEMORY_PER_BYTE  # a repeat may start at nearly every character
    memory = engine.memory * MEMORY_PER_BYTE // cost
    layout = documents.map(
        partial(_measure, texts, lengths, engine.memory, cost // _SHARDS_PER_DOCUMENT)
    ).gather(partial(_lay_out, texts, lengths, memory, engine.workers))
    shards = documents.map(partial(_cut, texts), layout)
    if texts.shards:
        shards = shards.map(to_own_number).regroup(join)
    return Sharded(shards, layout, texts, engine)


def join(number: int, parts: Iterable[Any]) -> Iterator[Shard]:
    """Consecutive shards as one."""
    shards = sorted(opened(parts), key=lambda shard: shard.first_row)
    yield shards[0]._replace(
        number=number, rows=one_batch(joined_rows(part.rows for part in shards))
    )


def kept(documents: Flow[Documents]) -> Flow[Documents]:
    """The same pieces, held by the engine: for a source that is slow to read again."""
    return documents.map(lambda piece: [(piece.order[0], packed(piece))]).regroup(
        lambda _, pieces: opened(pieces)
    )


def _sizes(documents: Documents, texts: Texts) -> Array:
    offsets, _ = buffers.offsets_and_bytes(as_documents(documents.rows[texts.text]))
    return (np.diff(offsets) + 1) * (1 + texts.reading.both_strands)


def _measure(
    texts: Texts, lengths: Sequence[int], memory: int, cost: int, documents: Documents
) -> Iterator[_Measure]:
    if not len(documents.rows):
        return
    sizes = _sizes(documents, texts)
    if sizes.max() > min(memory // cost, MOST_BYTES):
        raise InputError(_too_large(documents.rows, texts, sizes, cost))
    corpus = Corpus(documents.rows[texts.text], texts.reading) if lengths else None
    samples = {n: minimizers.sample_common(corpus, n) for n in lengths if corpus}
    yield _Measure(documents.order, documents.is_reference, len(sizes), int(sizes.sum()), samples)


def described(rows: pa.RecordBatch, texts: Texts, row: int) -> str:
    """A document, for a message."""
    if texts.id in rows.schema.names and texts.id != texts.text:
        return f"the document {rows[texts.id][row].as_py()!r}"
    start = pc.utf8_slice_codeunits(as_documents(rows[texts.text].slice(row, 1)), 0, 30)
    return f"the document that starts {start[0].as_py()!r}"


def _too_large(rows: pa.RecordBatch, texts: Texts, sizes: Array, cost: int) -> str:
    name, size = described(rows, texts, int(sizes.argmax())), int(sizes.max())
    needed = math.ceil(size * cost / 1e6)
    cure = f"raise --memory to {needed}MB, or cut it" if size <= MOST_BYTES else "cut it"
    return f"{name} is too large for one worker ({size:,} bytes); {cure} into shorter ones"


def _lay_out(
    texts: Texts, lengths: Sequence[int], memory: int, workers: int, measures: list[_Measure]
) -> Iterator[Layout]:
    size = sum(measure.size for measure in measures)
    shard_size = shard_bytes(size, memory, workers)
    if texts.shards:
        shard_size = max(math.ceil(size / texts.shards), 1)
        if shard_size > MOST_BYTES:
            raise InputError(
                f"a shard holds at most 1 GB, and there are {size:,} bytes; "
                "raise --shards, or leave it out"
            )
    places, first_shard = {}, 0
    for is_reference in (True, False):
        row = byte = 0
        for measure in sorted(part for part in measures if part.is_reference == is_reference):
            key = is_reference, *measure.order
            if texts.shards:
                places[key] = _Place(row, first_shard, byte, shard_size)
            else:
                count = max(round(measure.size / shard_size), 1)
                places[key] = _Place(row, first_shard, 0, math.ceil(measure.size / count))
                first_shard += count
            row, byte = row + measure.rows, byte + measure.size
        first_shard += texts.shards or 0
    partitions = max(math.ceil(size / shard_size), 1)
    sampled = measures if partitions > 1 else []
    common = {
        n: minimizers.common_table([measure.samples[n] for measure in sampled], shard_size / n)
        for n in lengths
    }
    yield Layout(places, row, size, partitions, common)


def _cut(texts: Texts, documents: Documents, layout: list[Layout]) -> Iterator[Shard]:
    if not len(documents.rows):
        return
    place = layout[0].places.get((documents.is_reference, *documents.order))
    if place is None:
        raise InputError("the input changed while it was being read")
    starts = units.offsets_of(_sizes(documents, texts))[:-1] + place.first_byte
    numbers = place.first_shard + starts // place.shard_size
    for first, stop in pairwise(units.key_bounds(numbers).tolist()):
        rows = documents.rows.slice(first, stop - first)
        yield Shard(int(numbers[first]), place.first_row + first, documents.is_reference, rows)


def to_own_number(shard: Shard) -> Iterator[Parcel]:
    yield shard.number, packed(shard)


def to_one_shard(shard: Shard) -> Iterator[Parcel]:
    yield 0, packed(shard)
