"""Ordered state per key on a user's own rows, bounded or live: what Beam and Spark share."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.items import Columns
from motherlode.sketches.keys import Keys
from motherlode.sketches.ordered import RECORD_NUMBER, ROW, OrderedSummary, joined_rows, one_batch
from motherlode.sketches.per_key import PerKey
from motherlode.sketches.times import NEVER, parse_times
from motherlode.sketches.windows.spans import lateness_of
from motherlode.transforms.dataflow import KEY_PARTS
from motherlode.transforms.partition import partition_rows
from motherlode.transforms.scan import Ordered, part_of
from motherlode.transforms.sorting import due_and_held

AT = "__at__"  # each record's place in the order: microseconds since 1970, or any int64
FOR_EVER = 2**63 - 1
Lateness = float | str | datetime.timedelta


class Released(NamedTuple):
    rows: pa.Table
    late: pa.RecordBatch  # records without a time, or older than one that was scanned
    held: pa.RecordBatch
    latest: int  # the time of the last record scanned


@dataclass
class Sequencer:
    """Deals records into parts by key, and scans each part in order.

    Rows have no numbers on these engines. So `row` is a record's place among those of its key, and
    a result for a record also carries its time and its `keep` columns, which break ties in time.
    """

    start: Ordered
    time: str | None = None
    keep: Columns = None
    carried: list[str] = field(init=False)

    def __post_init__(self) -> None:
        inner = self.start.blank if isinstance(self.start, PerKey) else self.start
        if not isinstance(inner, OrderedSummary):
            raise InputError(f"{inner.kind} does not depend on order; summarize with it instead")
        self.start, self._zone = self.start.copy(), inner.parameters.get("timezone")
        named = dict.fromkeys([*items.names(self.time), *items.names(self.keep)])
        self.carried = [name for name in named if name not in self.start.by]

    @property
    def reads(self) -> list[str] | None:
        own = self.start.reads
        return None if own is None else list(dict.fromkeys(own + self.carried))

    @property
    def parts(self) -> int:
        return KEY_PARTS if self.start.by else 1

    def placed(self, batch: pa.RecordBatch, otherwise: Any = None) -> pa.RecordBatch:
        """The needed columns, and `AT`: the time, null if there is none, or else `otherwise`."""
        batch = items.select(batch, self.reads or batch.schema.names)
        plain = [each.cast(items.kept_type(each.type)) for each in batch.columns]
        if self.time:
            otherwise = parse_times(
                items.select(batch, [self.time])[0], self.time, self._zone
            ).numbers
        at = pa.array(otherwise).cast(pa.int64())
        return pa.record_batch([*plain, at], [*batch.schema.names, AT])

    def deal(self, placed: pa.RecordBatch) -> Iterator[tuple[int, pa.RecordBatch]]:
        if self.start.by:
            yield from partition_rows(
                placed, self.start.by, self.parts, self.start.parameters["seed"]
            )
        elif len(placed):
            yield 0, placed

    def begin(self, part: int) -> Ordered:
        return part_of(self.start, part).copy()

    def whole(self, part: int, batches: Iterable[pa.RecordBatch]) -> tuple[pa.Table, Ordered]:
        """All the rows of a part of bounded input, and its last summary."""
        summary = self.begin(part)
        rows, late, _, _ = self.release(summary, batches, NEVER, FOR_EVER)
        if len(late):
            value = late[self.time][0].as_py()
            raise InputError(f'"{self.time}" holds {value!r}, but each record needs a time')
        return joined_rows([rows, self.finish(summary)]), summary

    def release(
        self, summary: Ordered, batches: Iterable[pa.RecordBatch], latest: int, until: int
    ) -> Released:
        """Scan the records up to a time, that time included."""
        records = one_batch(joined_rows(batches))
        is_timely = pc.greater_equal(records[AT], latest).fill_null(False)
        late = records.filter(pc.invert(is_timely)).drop_columns(AT)
        ties = [
            name
            for name in self.carried
            if name != self.time and not pa.types.is_nested(records[name].type)
        ]
        due, held = due_and_held(records.filter(is_timely) if late else records, AT, until, ties)
        latest = due[AT][-1].as_py() if due else latest
        return Released(self._advance(summary, due), late, held, latest)

    def finish(self, summary: Ordered) -> pa.Table:
        return joined_rows([summary.finish()])

    def _advance(self, summary: Ordered, records: pa.RecordBatch) -> pa.Table:
        reads = summary.reads or [n for n in records.schema.names if n not in (AT, *self.carried)]
        places = _Places(summary, records)
        rows = summary.advance(records.select(reads).append_column(RECORD_NUMBER, places.rows()))
        if ROW not in rows.column_names:
            return rows
        theirs, names = places.of(rows), items.result_names(self.carried, rows.column_names)
        for offset, (name, column) in enumerate(zip(names, self.carried, strict=True)):
            rows = rows.add_column(len(summary.by) + offset, name, records[column].take(theirs))
        return rows


class _Places:
    """Numbers a summary's next records within their keys, and finds them again by those numbers."""

    def __init__(self, summary: Ordered, records: pa.RecordBatch) -> None:
        self._keys, self._width = Keys(0), len(summary.by)
        self._groups, self._before = np.zeros(len(records), np.int32), np.array([summary.records])
        if isinstance(summary, PerKey):
            self._groups = self._keys.number(records.select(summary.by).columns)
            self._before = summary.records_of(self._keys.values.columns())
        self._order = np.argsort(self._groups, kind="stable")
        counts = np.bincount(self._groups, minlength=len(self._before))
        self._shifts = self._before - (np.cumsum(counts) - counts)

    def rows(self) -> pa.Array:
        rows = np.empty(len(self._order), np.int64)
        rows[self._order] = np.arange(len(rows)) + self._shifts[self._groups[self._order]]
        return pa.array(rows)

    def of(self, results: pa.Table) -> pa.Array:
        """Each result's record, or null for an earlier one."""
        keys = [column.combine_chunks() for column in results.columns[: self._width]]
        groups = self._keys.find(keys) if keys else np.zeros(len(results), np.int32)
        rows = results[ROW].to_numpy()
        ranks = pa.array(rows - self._shifts[groups], mask=rows < self._before[groups])
        return pa.array(self._order).take(ranks)


def microseconds(lateness: Lateness) -> int:
    """A plain number is of seconds, as elsewhere in Beam."""
    spelled = f"{lateness:f}s" if isinstance(lateness, int | float) else lateness
    return lateness_of(spelled).usual_size
