"""The closest pairs: near copies, then all within each shard, then between each two shards.

Each step's pairs set a floor for the next.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.text import alignment, arrays, units
from motherlode.sketches.text.alignment import LONGEST, WORTH
from motherlode.sketches.text.answers import BYTES_PER_ROW
from motherlode.sketches.text.closest import closest
from motherlode.sketches.text.corpus import as_documents
from motherlode.sketches.text.phrases import Phrases
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.parcels import Parcel, opened, packed
from motherlode.transforms.plans.text.ranking import Order, Ranking, best, leading
from motherlode.transforms.plans.text.shards import (
    Shard,
    Sharded,
    Texts,
    at_least,
    at_most,
    described,
)

_MOST_PENALTY = 100


class _Block(NamedTuple):
    """The texts of a shard that may be in a pair."""

    number: int
    is_reference: bool
    rows: pa.RecordBatch  # text, id and row
    lengths: Array

    def where(self, kept: Array) -> "_Block":
        return self._replace(rows=self.rows.take(arrays.integers(kept)), lengths=self.lengths[kept])


class _Member(NamedTuple):
    number: int
    is_reference: bool
    texts: int
    size: int  # bytes of its longest text


@dataclass(frozen=True)
class Similar(Ranking):
    top: int = 100
    penalty: float = 0.9
    phrases: str | None = None  # what separates them
    skip_longer: int | None = None
    memory_per_byte: ClassVar[int] = 160  # two shards meet, and each unit is numbered

    def __post_init__(self) -> None:
        if self.top < 1:
            raise InputError("top must be at least 1: nearly every pair has some score")
        is_in_range = 0 <= self.penalty <= _MOST_PENALTY
        if not (is_in_range and math.isclose(self.penalty * WORTH, self._cost)):
            raise InputError(
                f"penalty is from 0 to {_MOST_PENALTY}, with at most four decimals, not {self.penalty}"
            )
        if self.phrases == "":
            raise InputError("phrases need a separator that is not empty")
        if self.skip_longer is not None:
            at_least(1, skip_longer=self.skip_longer)
            at_most(LONGEST, skip_longer=self.skip_longer)

    @property
    def _cost(self) -> int:
        return round(self.penalty * WORTH)

    def schema(self, texts: Texts) -> pa.Schema:
        ids = dict(zip(("left", "right"), texts.id_types, strict=True))
        rows = {"left_row": pa.int64(), "right_row": pa.int64()}
        return pa.schema({**ids, "score": pa.float64(), "pattern": pa.large_string(), **rows})

    def sort_keys(self) -> Order:
        return [("score", "descending"), ("left_row", "ascending"), ("right_row", "ascending")]

    def plan(self, corpus: Sharded) -> Flow[pa.RecordBatch]:
        shards, _, texts, engine = corpus
        if texts.reading.both_strands:
            raise InputError("similar compares texts as they are written, on one strand")
        blocks, order = shards.map(partial(self._block, texts)), self.sort_keys()
        members = blocks.map(_member).gather(partial(self._check, texts, engine.memory))
        alone = blocks.when(members.map(lambda _: [] if texts.against else [True]))
        near = best(alone.map(partial(self._near, texts)), order, self.top)
        within = best(alone.map(partial(self._within, texts), near), order, self.top)
        tiles = blocks.map(partial(self._deal, texts), members, within).regroup(_tile)
        between = best(tiles.map(partial(self._between, texts), within), order, self.top)
        return engine.regroup(
            [found.map(lambda batch: [(0, batch)]) for found in (within, between)],
            lambda _, *sides: leading(order, self.top, list(chain(*sides))),
        )

    def _block(self, texts: Texts, shard: Shard) -> Iterator[_Block]:
        documents = as_documents(shard.rows[texts.text])
        filled = np.flatnonzero(buffers.values(pc.binary_length(documents), np.int64))
        if not len(filled):
            return
        documents = documents.take(arrays.integers(filled))
        lengths = Phrases(documents, texts.reading.unit, self.phrases).lengths
        if not self.skip_longer and lengths.max() > LONGEST:
            unit = texts.reading.unit.replace("char", "character")
            longest = described(shard.rows, texts, int(filled[lengths.argmax()]))
            raise InputError(
                f"{longest} has {lengths.max():,} {unit}s, "
                f"and aligning pairs is too slow beyond {LONGEST:,}; leave out the long ones with "
                "--skip-longer 500, say, or find what they share with repeats"
            )
        ids, rows = shard.ids(texts).take(arrays.integers(filled)), shard.first_row + filled
        columns = {"text": documents, "id": ids, "row": arrays.integers(rows)}
        block = _Block(shard.number, shard.is_reference, pa.record_batch(columns), lengths)
        is_kept = (lengths > 0) & (lengths <= (self.skip_longer or LONGEST))
        # Ties go to earlier rows, so later copies of a text than these are in no top pair.
        if len(kept := np.flatnonzero(is_kept & (_earlier_copies(documents) <= self.top))):
            yield block.where(kept)

    def _check(self, texts: Texts, memory: int, members: list[_Member]) -> list[_Member]:
        ours, theirs = (sum(m.texts for m in members if m.is_reference == side) for side in (0, 1))
        short = f" of length {self.skip_longer} or less" if self.skip_longer else ""
        if texts.against and not theirs:
            raise InputError(f"there is no text{short} to compare against")
        if not texts.against and ours == 1:
            raise InputError(
                f"there is only one document with any text{short}, so no pair; give several "
                "(--format lines takes each line as one), or --against others"
            )
        rows = min(self.top, ours * theirs if texts.against else ours * (ours - 1) // 2)
        row_size = BYTES_PER_ROW + max((member.size for member in members), default=0)
        if rows * row_size > memory // 2:
            raise InputError(
                f"{rows:,} pairs are too many to hold: ask for at most {memory // 2 // row_size:,} "
                "with --top, or raise --memory"
            )
        return members

    def _floor(self, known: list[pa.RecordBatch]) -> int:
        """No pair that scores less is wanted."""
        is_full = known and len(known[0]) == self.top
        return round(known[0]["score"][-1].as_py() * WORTH) if is_full else 1

    def _deal(
        self, texts: Texts, block: _Block, members: list[_Member], within: list[pa.RecordBatch]
    ) -> Iterator[Parcel]:
        long_enough = np.flatnonzero(block.lengths * WORTH >= self._floor(within))
        if not len(long_enough):
            return
        sent, count = packed(block.where(long_enough)), max(other.number for other in members) + 1
        for other in members:
            first, second = sorted((block.number, other.number))
            if first < second and (other.is_reference != block.is_reference) == texts.against:
                yield first * count + second, sent

    def _near(self, texts: Texts, block: _Block) -> Iterable[pa.RecordBatch]:
        return self._compare(texts, [block.rows], 1, only_near=True)

    def _within(
        self, texts: Texts, block: _Block, near: list[pa.RecordBatch]
    ) -> Iterable[pa.RecordBatch]:
        return self._compare(texts, [block.rows], self._floor(near))

    def _between(
        self, texts: Texts, sides: list[pa.RecordBatch], within: list[pa.RecordBatch]
    ) -> Iterable[pa.RecordBatch]:
        return self._compare(texts, sides, self._floor(within))

    def _compare(
        self, texts: Texts, sides: list[pa.RecordBatch], floor: int, only_near: bool = False
    ) -> Iterator[pa.RecordBatch]:
        """The best pairs within one side, or between two."""
        together = pa.concat_arrays([side["text"] for side in sides])
        coded, spelling = Phrases(together, texts.reading.unit, self.phrases).coded()
        room, split = alignment.aligner(coded, self._cost), len(together) - len(sides[-1])
        pairs, scores = closest(coded, room, split, self.top, floor, only_near)
        if len(pairs):
            separators = texts.reading.separator, self.phrases or ""
            found = (
                pa.nulls(len(pairs), pa.large_string())  # near copies only give a floor
                if only_near
                else alignment.patterns(coded, spelling, room, pairs, *separators)
            )
            left = sides[0].take(arrays.integers(pairs[:, 0]))
            right = sides[-1].take(arrays.integers(pairs[:, 1] - split))
            columns = [left["id"], right["id"], arrays.floats(scores / WORTH), found]
            yield pa.record_batch([*columns, left["row"], right["row"]], self.schema(texts).names)


def _earlier_copies(documents: pa.Array) -> Array:
    numbers = buffers.values(pc.dictionary_encode(documents, "encode").indices, np.int32)
    order, copies = units.by_key(numbers), np.empty(len(numbers), np.int64)
    bounds = units.key_bounds(numbers[order])
    copies[order] = np.arange(len(order)) - bounds[:-1].repeat(np.diff(bounds))
    return copies


def _member(block: _Block) -> Iterator[_Member]:
    size = pc.max(pc.binary_length(block.rows["text"])).as_py()
    yield _Member(block.number, block.is_reference, len(block.rows), size)


def _tile(_number: int, parcels: Iterable[Any]) -> Iterator[list[pa.RecordBatch]]:
    """The input's block first, or the earlier one."""
    blocks = sorted(opened(parcels), key=lambda block: (block.is_reference, block.number))
    if len(blocks) == 2:
        yield [block.rows for block in blocks]
