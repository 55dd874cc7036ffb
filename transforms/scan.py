"""Ordered state per key on bounded input: the loop, and how a cluster brings records to it."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import items
from motherlode.sketches.ordered import RECORD_NUMBER, OrderedSummary, numbered, with_numbers
from motherlode.sketches.per_key import PerKey
from motherlode.sketches.times import RECORD_TIME
from motherlode.transforms import wire
from motherlode.transforms.dataflow import KEY_PARTS, Flow, Placed, Seeds, run_steps
from motherlode.transforms.joining import joined
from motherlode.transforms.local.spill import Spill
from motherlode.transforms.partition import partition_rows
from motherlode.transforms.sorting import sorted_by

Ordered = OrderedSummary | PerKey
_FEW_READERS = 4  # a shuffle costs its one receiver more than so many readers would spare it


@dataclass(frozen=True)
class Scan:
    start: Ordered  # never changed
    time: str | None
    first_row: int
    memory: int
    goes_on: bool = field(default=False, kw_only=True)

    def run(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Placed | Ordered]:
        """Scan all the batches, which come in the input's order."""
        yield from self._advance(0, self.start.copy(), numbered(joined(batches), self.first_row))

    def needs_no_shuffle(self, flow: Flow[Placed]) -> bool:
        """Whether there are no keys to scan apart, and too few workers or splits to read apart."""
        if self.start.by or not isinstance(flow.origin, Seeds):
            return False
        has_sides = flow.gates or any(step.sides for step in flow.steps)
        return not has_sides and min(flow.engine.workers, len(flow.origin.elements)) <= _FEW_READERS

    def in_one_task(self, flow: Flow[Placed]) -> Flow[Placed | Ordered]:
        """The splits travel, and the records do not."""
        steps = flow.steps

        def read(packets: list[bytes]) -> Iterator[pa.RecordBatch]:
            for seed in chain.from_iterable(map(wire.unpacked, packets)):
                yield from (placed.batch for placed in run_steps(steps, seed))

        whole = flow.engine.spread([flow.origin.packets])
        return whole.map(lambda packets: self.run(read(packets)))

    def regrouped(self, flow: Flow[Placed]) -> Flow[Placed | Ordered]:
        """Each part of the keys on one worker, which puts its share of each batch back in order."""
        return flow.map(self._deal).regroup(self._run_part)

    def _deal(self, placed: Placed) -> Iterator[tuple[int, Any]]:
        """Every part hears of every batch's length, so it can number its records in one pass."""
        batch = with_numbers(placed.batch, 0)
        counted = 0 if RECORD_NUMBER in placed.batch.schema.names else len(batch)
        for part, share in self._shares(batch).items():
            yield part, (placed.place, counted, share)

    def _shares(self, batch: pa.RecordBatch) -> dict[int, pa.RecordBatch]:
        start = self.start
        if not isinstance(start, PerKey):
            return {0: batch}
        shares = dict.fromkeys(range(KEY_PARTS), batch.slice(0, 0))
        shares.update(partition_rows(batch, start.by, KEY_PARTS, start.parameters["seed"]))
        return shares

    def _start_of(self, part: int) -> Ordered:
        return part_of(self.start, part)

    def _run_part(self, part: int, shares: Iterable[Any]) -> Iterator[Placed | Ordered]:
        with closing(Spill(self.memory // 4)) as spill:
            places: list[tuple[Any, int, int]] = []
            for place, length, share in shares:
                spill.add(0, len(places), share)
                places.append((place, length, len(places)))

            def in_place() -> Iterator[pa.RecordBatch]:
                first = self.first_row
                for _, length, number in sorted(places):
                    (share,) = spill.batches(0, number)
                    yield _renumbered(share, first) if length else share
                    first += length

            yield from self._advance(part, self._start_of(part).copy(), in_place())

    def _advance(
        self, part: int, summary: Ordered, batches: Iterable[pa.RecordBatch]
    ) -> Iterator[Placed | Ordered]:
        if time := self.time:
            batches = sorted_by(batches, time, self.memory)
        batches = joined(batches, summary.batch_rows)

        def produced() -> Iterator[pa.Table | pa.RecordBatch]:
            yield from (summary.advance(for_summary(batch, summary, time)) for batch in batches)
            if not self.goes_on:
                yield summary.finish()

        some = (rows for made in produced() if made.num_columns for rows in items.as_batches(made))
        for number, rows in enumerate(some):
            if len(rows) or not number:  # the first gives the types
                yield Placed((part, number), rows)
        yield summary


@dataclass(frozen=True)
class Shards(Scan):
    """Deals each batch's records out in turn, to learners that merge afterwards."""

    count: int

    def _shares(self, batch: pa.RecordBatch) -> dict[int, pa.RecordBatch]:
        places = np.arange(len(batch))
        return {shard: batch.take(places[shard :: self.count]) for shard in range(self.count)}

    def _start_of(self, part: int) -> Ordered:
        return self.start.empty() if part else self.start


def part_of(summary: Ordered, part: int) -> Ordered:
    """That of the keys in one of the `KEY_PARTS`."""
    return next(own for home, own in summary.split(KEY_PARTS) if home == part)


def with_instants(batch: pa.RecordBatch, time: str) -> pa.RecordBatch:
    """A batch that brings its times already parsed, with them in its time column."""
    spent = [name for name in (RECORD_TIME, time) if name in batch.schema.names]
    return batch.drop_columns(spent).append_column(time, batch[RECORD_TIME])


def for_summary(batch: pa.RecordBatch, summary: Ordered, time: str | None) -> pa.RecordBatch:
    """A summary that takes every column does not get the one that only gives the order."""
    return batch.drop_columns(time) if time and summary.reads is None else batch


def _renumbered(batch: pa.RecordBatch, first: int) -> pa.RecordBatch:
    at = batch.schema.get_field_index(RECORD_NUMBER)
    return batch.set_column(at, RECORD_NUMBER, pc.add(batch.column(at), first))
