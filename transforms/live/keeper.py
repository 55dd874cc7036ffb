"""A live answer on a cluster: workers summarise what arrives, and one keeper adds that up.

An engine's own watermark drops late records unseen, and follows one that is dated years ahead. So
ours travels in the keeper's state, and windows are the same on every engine. Every window that a
step changes is written, so nothing waits for a timer or for the end of the run.
"""

import base64
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, encoding, items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.summary import Summary
from motherlode.sketches.times import RECORD_TIME, not_a_time, parse_times
from motherlode.sketches.windows.spans import Span
from motherlode.sketches.windows.watermark import WITNESSES
from motherlode.sketches.windows.windowed import Windowed
from motherlode.transforms.live.answer import LiveAnswer, Moment
from motherlode.transforms.live.windows import LiveWindows

_STRAGGLERS = 1024  # a pane with fewer records in a batch sends them as they are
_MOST_STRAGGLERS = 1 << 14
_SOURCE, _UNREAD, _ENGINE = "parcels", "unread parcels", "engine"


class Parcel(NamedTuple):
    order: tuple[Any, ...] = ()
    records: pa.RecordBatch | None = None
    partial: Any = None
    newest: Array | None = None  # the latest times in the partial summary
    unreadable: Sequence[str] = ()  # lines of JSON


class Outcome(NamedTuple):
    """What a step made. Its place in the outputs is in the state, so a retry replaces it."""

    number: int  # how many steps had rows before
    rows: pa.Table | None
    records: int
    late: int
    unreadable: int
    aside: Sequence[str]  # lines of JSON
    aside_start: int  # the bytes of all those before


@dataclass(frozen=True)
class Keeper:
    start: Any  # a summary
    answer_of: Callable[[Any], LiveAnswer]

    @classmethod
    def of(cls, summary: Any, lateness: Span) -> "Keeper":
        is_windowed = isinstance(summary, Windowed)
        return cls(
            summary.empty(),
            lambda own: LiveWindows(own, lateness) if is_windowed else LiveAnswer(own),
        )

    def pack(
        self, batches: Iterable[pa.RecordBatch], order: tuple[Any, ...] = ()
    ) -> Iterator[Parcel]:
        """On a worker. Records that must keep their order, or may be late, are not summarised."""
        start, partial, newest = self.start, None, np.zeros(0, np.int64)
        for number, batch in enumerate(batches):
            batch, unreadable = self._timed(batch)
            if not start.merges or getattr(start, "counts_records", False):
                yield Parcel((*order, number), batch)
                continue
            if isinstance(start, Windowed):
                loose, batch = _stragglers(start, batch)
                newest = _newest(np.append(newest, _newest(start.times(batch))))
                yield from [Parcel((*order, number), loose)] * bool(len(loose))
            yield from [Parcel(order, unreadable=unreadable)] * bool(unreadable)
            partial = (partial or start.empty()).update(batch) if len(batch) else partial
        if partial:
            yield Parcel(order, partial=partial, newest=newest)

    def step(
        self, state: bytes | None, parcels: Iterable[Parcel], limit: int | None = None
    ) -> tuple[bytes, Outcome]:
        """No parcel makes another of the same step late, and our watermark never passes `limit`."""
        answer, (number, aside_start) = self._resumed(state)
        aside, records, late, unreadable = list[str](), 0, 0, 0
        for parcel in sorted(parcels, key=lambda each: each.order):
            aside += parcel.unreadable
            unreadable += len(parcel.unreadable)
            if parcel.records is not None:
                records += len(parcel.records)
                for refused, reason in answer.take(parcel.records, _SOURCE, [_UNREAD]):
                    aside += _as_lines(parcel.records.take(refused), [reason] * len(refused))
                    late += len(refused)
            elif parcel.partial:
                expired = answer.take_summary(parcel.partial, parcel.newest, _SOURCE, [_UNREAD])
                records += getattr(parcel.partial, "records", 0)
                if expired:
                    aside.append(_as_expired(expired))
                    late += expired.whole().records
        if limit is not None and (watermark := getattr(answer, "watermark", None)):
            watermark.report(_ENGINE, limit)
        rows = answer.due(Moment([_SOURCE, *[_ENGINE] * (limit is not None)], is_last=True))
        counts = number + (rows is not None), aside_start + sum(len(line) + 1 for line in aside)
        state = answer.summary.to_bytes(live=answer.to_state(), counts=counts)
        return state, Outcome(number, rows, records - late, late, unreadable, aside, aside_start)

    def _resumed(self, state: bytes | None) -> tuple[LiveAnswer, tuple[int, int]]:
        if not state:
            return self.answer_of(self.start.copy()), (0, 0)
        answer, kept = self.answer_of(resumed(self.start, state)), encoding.decode(state)
        answer.restore(kept["live"])
        return answer, kept["counts"]

    def _timed(self, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, list[str]]:
        """A user's own batch with its times parsed, less the records that have none."""
        name = getattr(self.start, "time", None)
        if not (name and self.start.merges) or RECORD_TIME in batch.schema.names:
            return batch, []
        written = items.select(batch, [name])[0]
        times = parse_times(written, name, self.start.zone).numbers
        batch, bad = batch.append_column(RECORD_TIME, times), times.is_null()
        if not times.null_count:
            return batch, []
        reasons = [not_a_time(name, value) for value in written.filter(bad).to_pylist()]
        return batch.filter(times.is_valid()), _as_lines(batch.filter(bad), reasons)


@dataclass(frozen=True)
class LivePlan:
    """A live job, for an engine to run. Its input is a topic, or folders and globs."""

    inputs: Sequence[str]
    keeper: Keeper
    read_file: Callable[[str], Iterable[Parcel]]
    # From their source's name, what their numbers are called, their values, and those numbers.
    read_messages: Callable[[str, str, Sequence[bytes | None], Sequence[int]], Iterable[Parcel]]
    write: Callable[[Outcome], object]
    stop: threading.Event
    checkpoint: str | None = None
    skips: bool = False  # what the topic holds at the start
    kafka: Mapping[str, str] = field(default_factory=dict)  # settings


def resumed(start: Summary, stored: bytes) -> Any:
    """The summary in a checkpoint, which must be like the one that the job starts from."""
    summary = Summary.from_bytes(stored)
    try:
        start.check_like(summary)
    except InputError as error:
        raise InputError(f"the checkpoint holds another summary: {error}") from None
    return summary


def _stragglers(summary: Windowed, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    """A batch's records in panes that it has few of, and the others."""
    if len(batch) < _STRAGGLERS:
        return batch, batch[:0]
    grid, times = summary.grid, summary.times(batch)
    if sum(stop - start for start, stop, _ in grid.long_runs(times, _STRAGGLERS)) < len(batch):
        codes = buffers.values(pa.array(grid.panes(times)).dictionary_encode().indices)
        counts = np.bincount(codes)
        rarest = np.argsort(counts, kind="stable")
        is_few = np.zeros(len(counts), np.bool_)
        is_few[rarest] = (counts[rarest] < _STRAGGLERS) & (
            counts[rarest].cumsum() <= _MOST_STRAGGLERS
        )
        if is_few.any():
            return batch.filter(is_few[codes]), batch.filter(~is_few[codes])
    return batch[:0], batch


def _newest(times: Array) -> Array:
    return np.sort(
        np.partition(times, -WITNESSES)[-WITNESSES:] if len(times) > WITNESSES else times
    )


def _as_expired(summary: Any) -> str:
    stored, records = base64.b64encode(summary.to_bytes()).decode(), summary.whole().records
    return json.dumps(
        {"reason": "their windows had expired", "records": records, "summary": stored}
    )


def _as_lines(records: pa.RecordBatch, reasons: Sequence[str]) -> list[str]:
    names = ["time" if name == RECORD_TIME else name for name in records.schema.names]
    return [
        json.dumps(
            {"reason": reason, "record": dict(zip(names, record.values(), strict=True))},
            default=str,
        )
        for record, reason in zip(records.to_pylist(), reasons, strict=True)
    ]
