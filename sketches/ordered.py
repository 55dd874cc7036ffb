"""Summaries that depend on the order of records, and may answer for each as it comes."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, items
from motherlode.sketches.encoding import require
from motherlode.sketches.kernel import Array
from motherlode.sketches.summary import Summary

ROW = "row"  # a result's column of record numbers
RECORD_NUMBER = "__row__"  # the int64 column in which a batch may bring them
NO_ROWS = pa.record_batch({})


class OrderedSummary(Summary):
    """A learner or a detector. It cannot merge, so engines run it per key, in order.

    A subclass implements `_advance`, `result`, `_contents` and `_restore_contents`. What it
    produces must not depend on how the stream is cut into batches.
    """

    merges = False

    def __init__(self, **parameters: Any) -> None:
        super().__init__(**parameters)
        self.records = 0  # during `_advance`, those before its batch
        self._given_numbers: Array | None = None

    def advance(self, data: Any) -> pa.Table:
        """Take in the next records, as `update` does, and give the rows that they produce."""
        return joined_rows(map(self.step, self._batches(data)))

    def finish(self) -> pa.RecordBatch:
        """The rows still pending if the stream ends here. The summary is unchanged, and may go on."""
        return NO_ROWS

    def record_numbers(self, batch: pa.RecordBatch) -> Array:
        """The `row` of each record of the batch that `_advance` was given."""
        given = self._given_numbers
        return np.arange(self.records, self.records + len(batch)) if given is None else given

    def step(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """`advance` for one batch."""
        batch, self._given_numbers = without_numbers(batch)
        produced = self._advance(batch)
        self._given_numbers = None
        self.records += len(batch)
        return produced

    def _update(self, batch: pa.RecordBatch) -> None:
        self.step(batch)

    def _merge(self, other: Any) -> None:
        raise NotImplementedError  # `merge` refuses first

    def _state(self) -> dict[str, Any]:
        return {"records": self.records} | self._contents()

    def _restore(self, state: dict[str, Any]) -> None:
        self.records = state["records"]
        require(isinstance(self.records, int) and 0 <= self.records < 2**63, "a bad count")
        self._restore_contents(state)

    @abstractmethod
    def _advance(self, batch: pa.RecordBatch) -> pa.RecordBatch | pa.Table:
        """The rows that the next records produce. An empty batch gives none, in the usual columns."""

    @abstractmethod
    def _contents(self) -> dict[str, Any]:
        """What to store beside `records`."""

    @abstractmethod
    def _restore_contents(self, state: dict[str, Any]) -> None: ...


def without_numbers(batch: pa.RecordBatch) -> tuple[pa.RecordBatch, Array | None]:
    """A batch's own columns, and its record numbers if it brings any."""
    at = batch.schema.get_field_index(RECORD_NUMBER)
    if at < 0:
        return batch, None
    return batch.remove_column(at), buffers.values(batch.column(at).cast(pa.int64()), np.int64)


def with_numbers(batch: pa.RecordBatch, first: int) -> pa.RecordBatch:
    """The batch with record numbers from `first` on, unless it has its own."""
    if RECORD_NUMBER in batch.schema.names:
        return batch
    return batch.append_column(RECORD_NUMBER, pa.array(np.arange(first, first + len(batch))))


def numbered(batches: Iterable[pa.RecordBatch], first: int) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield with_numbers(batch, first)
        first += len(batch)


def joined_rows(parts: Iterable[pa.RecordBatch | pa.Table]) -> pa.Table:
    """One table, though a part may not know its types yet, or have no columns at all."""
    known = [part for part in parts if part.num_columns]
    tables = [
        pa.Table.from_batches([part]) if isinstance(part, pa.RecordBatch) else part
        for part in list(filter(len, known)) or known[-1:]
    ]
    return pa.concat_tables(tables, promote_options="permissive") if tables else pa.table({})


def one_batch(table: pa.Table) -> pa.RecordBatch:
    first, *others = items.as_batches(table)
    return pa.concat_batches([first, *others]) if others else first


def in_order(rows: Any, column: str) -> Any:
    """A batch or table, stably sorted by a column of 64-bit integers or instants without nulls."""
    keys = rows[column].cast(pa.int64()).to_numpy()
    if (keys[1:] >= keys[:-1]).all():
        return rows
    least, bits = int(keys.min()), len(keys).bit_length()
    if (int(keys.max()) - least) >> (63 - bits):
        return rows.take(np.argsort(keys, kind="stable"))
    packed = (keys - least) << bits | np.arange(len(keys))  # plain words sort many times as fast
    packed.sort()
    return rows.take(packed & ((1 << bits) - 1))
