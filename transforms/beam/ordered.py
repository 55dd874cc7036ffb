"""Any ordered summary as a Beam transform, on bounded input or a live stream."""

# Beam declares state and timers as defaults of arguments.
# ruff: noqa: B008

import copy
import logging
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from apache_beam.transforms import userstate
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.transforms.window import GlobalWindow
from apache_beam.utils.timestamp import MIN_TIMESTAMP, Timestamp

from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.items import Columns
from motherlode.sketches.per_key import per_key
from motherlode.sketches.times import NEVER
from motherlode.transforms.beam import rows, runner
from motherlode.transforms.beam.coder import ElementCoder
from motherlode.transforms.beam.combine import display_data
from motherlode.transforms.beam.panes import unwindowed
from motherlode.transforms.plans.stored import stored_rows
from motherlode.transforms.sequencer import AT, FOR_EVER, Lateness, Sequencer, microseconds

LOG = logging.getLogger("motherlode")


class ScanOutputs(NamedTuple):
    rows: beam.PCollection
    late: beam.PCollection  # the needed fields of each record that could not take its place
    summaries: beam.PCollection  # at the end of the input, as `Summarize` gives them


@beam.typehints.with_input_types(Any)
class Scan(beam.PTransform):
    """A dict for each row that a copy of `summary` produces, given each key's records in order.

    The order is that of the field `time`, or else of the elements' timestamps. A result for a
    record carries that field and those in `keep`, and as `row` its place among its key's records.

    On a live stream a record waits until the watermark is `lateness` past its time. One
    that comes after a later record was scanned is counted (`late_records`) and logged, or given
    out by `with_outputs`. State spans all windows, so the output is in the global window.
    """

    def __init__(
        self,
        summary: Any,
        *,
        by: Columns = None,
        time: str | None = None,
        keep: Columns = None,
        lateness: Lateness = 0,
    ) -> None:
        super().__init__()
        self._sequencer = Sequencer(per_key(summary, by), time, keep)
        self._lateness, self._gives_all = microseconds(lateness), False

    def with_outputs(self) -> Self:
        """This transform, giving `ScanOutputs` rather than the rows alone."""
        other = copy.copy(self)
        other._gives_all = True
        return other

    def expand(self, elements: beam.PCollection) -> Any:
        sequencer = self._sequencer
        elements = unwindowed(elements, "scan before the WindowInto")
        dealt = elements | "Deal" >> beam.ParDo(rows.Stamped(partial(_deal, sequencer)))
        if elements.is_bounded:
            dealt, scan = dealt | beam.GroupByKey(), beam.FlatMap(_scan_whole, sequencer)
        else:
            scan = beam.ParDo(_ScanLive(sequencer, self._lateness))
        made = dealt | "Scan" >> scan.with_outputs("late", "summaries", main="rows")
        _ = made.late | "Report" >> beam.Map(_report, not self._gives_all)
        outputs = [
            made[name] | name.title() >> beam.FlatMap(_dicts).with_output_types(dict[str, Any])
            for name in ScanOutputs._fields[: 3 if self._gives_all else 1]
        ]
        return ScanOutputs(*outputs) if self._gives_all else outputs[0]

    def display_data(self) -> dict[str, Any]:
        start = self._sequencer.start
        shown = display_data(getattr(start, "blank", start))
        return shown | {"by": ", ".join(start.by), "time": self._sequencer.time or "timestamps"}


def _deal(
    sequencer: Sequencer, elements: list[Any], stamps: list[int]
) -> Iterator[tuple[int, Any]]:
    """Rows into batches, and batches into parts by key."""
    if not sequencer.time and MIN_TIMESTAMP.micros in stamps:
        raise InputError("the elements have no timestamps, so no order; name a field as time=")
    for batch in rows.to_batches(elements, sequencer.reads):
        yield from sequencer.deal(sequencer.placed(batch, np.resize(stamps, len(batch))))


class _ScanLive(beam.DoFn):
    WAITING = userstate.BagStateSpec("waiting", ElementCoder())
    SCANNED = userstate.ReadModifyWriteStateSpec("scanned", ElementCoder())  # summary, last time
    DUE = userstate.ReadModifyWriteStateSpec("due", beam.coders.VarIntCoder())
    RELEASE = userstate.TimerSpec("release", TimeDomain.WATERMARK)
    END = userstate.TimerSpec("end", TimeDomain.WATERMARK)

    def __init__(self, sequencer: Sequencer, lateness: int) -> None:
        self._sequencer, self._lateness = sequencer, lateness

    def process(
        self,
        pair: tuple[int, Any],
        waiting: Any = beam.DoFn.StateParam(WAITING),
        due: Any = beam.DoFn.StateParam(DUE),
        release: Any = beam.DoFn.TimerParam(RELEASE),
        end: Any = beam.DoFn.TimerParam(END),
    ) -> Iterator[Any]:
        batch = pair[1]
        if batch[AT].null_count:
            yield from _late(batch.filter(batch[AT].is_null()).drop_columns(AT))
            batch = batch.filter(batch[AT].is_valid())
        if len(batch):
            waiting.add(batch)
            self._wake_for(batch, due, release)
            end.set(GlobalWindow().max_timestamp())

    @userstate.on_timer(RELEASE)
    def _release(
        self,
        part: Any = beam.DoFn.KeyParam,
        waiting: Any = beam.DoFn.StateParam(WAITING),
        scanned: Any = beam.DoFn.StateParam(SCANNED),
        due: Any = beam.DoFn.StateParam(DUE),
        release: Any = beam.DoFn.TimerParam(RELEASE),
        now: Any = beam.DoFn.TimestampParam,
    ) -> Iterator[Any]:
        due.clear()
        yield from self._scan(part, waiting, scanned, now.micros - self._lateness - 1)
        for held in waiting.read():
            self._wake_for(held, due, release)

    @userstate.on_timer(END)
    def _end(
        self,
        part: Any = beam.DoFn.KeyParam,
        waiting: Any = beam.DoFn.StateParam(WAITING),
        scanned: Any = beam.DoFn.StateParam(SCANNED),
    ) -> Iterator[Any]:
        yield from self._scan(part, waiting, scanned, FOR_EVER)
        yield from _last(self._sequencer.finish(scanned.read()[0]), scanned.read()[0])

    def _scan(self, part: int, waiting: Any, scanned: Any, until: int) -> Iterator[Any]:
        if batches := list(waiting.read()):
            summary, latest = scanned.read() or (self._sequencer.begin(part), NEVER)
            released = self._sequencer.release(summary, batches, latest, until)
            scanned.write((summary, released.latest))
            waiting.clear()
            if len(released.held):
                waiting.add(released.held)
            yield released.rows
            yield from _late(released.late)

    def _wake_for(self, batch: pa.RecordBatch, due: Any, release: Any) -> None:
        """A timer knows its own time, not the watermark, and each firing reads all that waits.
        So it is set for the first quarter of the records, which keeps catching up linear."""
        time = pc.quantile(batch[AT], 0.25, interpolation="lower")[0].as_py()
        millisecond = (time + self._lateness) // 1000 + 1  # as fine as a runner's timers are
        if due.read() is None or millisecond < due.read():
            due.write(millisecond)
            release.set(Timestamp(micros=1000 * millisecond))


def _scan_whole(group: tuple[int, Iterable[Any]], sequencer: Sequencer) -> Iterator[Any]:
    return _last(*sequencer.whole(*group))


def _last(produced: pa.Table, summary: Any) -> Iterator[Any]:
    yield produced
    yield from (beam.pvalue.TaggedOutput("summaries", some) for some in stored_rows(summary))


def _late(records: pa.RecordBatch) -> Iterator[Any]:
    if len(records):
        yield beam.pvalue.TaggedOutput("late", records)


def _report(late: pa.RecordBatch, logs: bool) -> None:
    runner.count("late_records", len(late))
    if logs:
        LOG.warning("%d records too late or without a time: %r", len(late), late.to_pylist())


def _dicts(table: Any) -> Iterator[dict[str, Any]]:
    for batch in items.as_batches(table):
        yield from batch.to_pylist()
