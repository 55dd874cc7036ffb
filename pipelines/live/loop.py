"""The loop of a live run on this machine: read, take in, commit, write.

Rows go into the state before they go out. So a run that is killed at any moment is taken up by
the next with no record lost, and none counted twice.
"""

import dataclasses
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa

from motherlode.pipelines.inputs.event_time import stamped, stamps_arrival
from motherlode.pipelines.job import Answer, counted
from motherlode.pipelines.live.feed import Arrival, Stretch
from motherlode.pipelines.live.files import FileFeed
from motherlode.pipelines.live.outlet import (
    UNREADABLE,
    UNTIMELY,
    Parts,
    SetAside,
    check_adding_output,
)
from motherlode.pipelines.readers.layout import Layout
from motherlode.pipelines.readers.reader import Piece, Reader, Sifted
from motherlode.pipelines.readers.source import Source, Split
from motherlode.pipelines.readers.text.layout import TextLayout
from motherlode.pipelines.runs.run import Run, Wanted
from motherlode.pipelines.writers.output import write_output
from motherlode.sketches.encoding import damage_named
from motherlode.sketches.errors import InputError
from motherlode.sketches.ordered import joined_rows, one_batch
from motherlode.transforms.dataflow import Step
from motherlode.transforms.live.answer import LiveAnswer, Moment, with_revision
from motherlode.transforms.local.engine import usable_cores
from motherlode.transforms.local.threads import Work

_PACE = 0.5  # seconds between writes, at the least
_COMMIT_EVERY = 5.0  # seconds, while there is nothing to write
_WORK_PER_COMMIT = 8  # a large state is committed less often, to take about a ninth of the time


def follow(
    run: Run,
    source: Source,
    wanted: Wanted,
    summary: Any,
    answer_of: Callable[[Any], LiveAnswer],
    layout: Answer,
) -> pa.Table:
    """Keep a summary's answer up to date on any engine. Returns the rows that went nowhere else."""
    if run.options.engine == "local":
        rows = Loop(run, source, wanted, answer_of(summary), layout).run()
        return rows if rows.num_columns else layout.rows
    from motherlode.pipelines.live.cluster import follow_on_cluster

    follow_on_cluster(run, source, wanted, summary, answer_of, layout)
    return layout.rows


class Loop:
    def __init__(
        self, run: Run, source: Source, wanted: Wanted, answer: LiveAnswer, layout: Answer
    ) -> None:
        """`layout` says how rows are shown."""
        going, output = run.continuation, run.options.output
        assert going and going.feed
        self._run, self._going, self._feed, self._answer = run, going, going.feed, answer
        self._wanted, self._layout, self._reader = (
            wanted,
            layout,
            run.reader(source, *wanted[:2], time=wanted.time),
        )
        self._stamps_arrival = stamps_arrival(answer.summary, wanted)
        self._feed.check = lambda layout: self._reader_of(layout).check(layout)
        check_adding_output(output, answer.adds_rows)
        self._written = going.kept.get("parts", 0)
        self._parts = Parts(output, self._written) if output and answer.adds_rows else None
        self._aside = run.enter_context(
            closing(SetAside(going.set_aside_path, going.kept.get("aside"), run.say))
        )
        if "live" in going.kept:
            with damage_named("the state"):
                answer.restore(going.kept["live"])
        self._unread: Iterator[Arrival] | None = None
        self._returned: list[pa.Table] = []  # for a caller in Python who gave no output
        self.records = self.rows = 0
        self._heard = self._committed = time.monotonic()
        self._is_committed, self._cost = False, 0.0

    def run(self) -> pa.Table:
        """Until the input ends or a signal comes. Returns the rows that have gone nowhere else."""
        for rows in self._going.kept.get("unsure", ()):  # the last run may not have written these
            self._write(self._written - 1, pa.table(rows))
        self._commit(None)
        try:
            written_at = 0.0
            while not (self._going.stop.is_set() or self._feed.is_over):
                self._take(self._round())
                if time.monotonic() > written_at + max(_PACE, _WORK_PER_COMMIT * self._cost):
                    self._publish(is_last=False)
                    written_at = time.monotonic()
                if self._unread is None and not self._feed.is_over:
                    self._feed.wait()
            self._take(self._feed.remainder())
        except InputError:
            if not self._going.state:  # nothing else holds what was read
                self._publish(is_last=True)
            raise
        self._publish(is_last=True)
        self._commit(None)
        loose_ends = self._feed.loose_ends() if isinstance(self._feed, FileFeed) else []
        for note in self._aside.notes() + loose_ends:
            self._run.note(note)
        if count := self._aside.counts.total():
            self._run.set_aside = {"records": count, "file": self._aside.path}
        if self._answer.adds_rows:
            self._run.is_written = True
            self._run.streamed = self.records, f"{counted(self.rows, 'row')} written"
        return joined_rows(self._returned)

    def _reader_of(self, layout: Layout) -> Reader:
        """A run that goes on with no file in sight did not learn the columns' types."""
        if self._going.has_sample or isinstance(layout, Stretch | TextLayout):
            return self._reader
        source = Source([layout.file], self._reader.hints)
        return self._run.reader(source, *self._wanted[:2], time=self._wanted.time)

    def _round(self) -> Iterator[Arrival]:
        """Arrivals until there are none, or it is time to write."""
        deadline, self._unread = time.monotonic() + _PACE, self._unread or self._feed.arrivals()
        for arrival in self._unread:
            yield arrival
            if time.monotonic() > deadline or self._going.stop.is_set():
                return
        self._unread = None

    def _take(self, arrivals: Iterator[Arrival]) -> None:
        def pieces(_: None) -> Iterator[tuple[Arrival, Reader, Piece]]:
            for arrival in arrivals:
                reader = self._reader_of(arrival.layout)
                for piece in reader.pieces(Split(1, arrival.layout.file, arrival.layout)):
                    yield arrival, reader, piece

        def sift(work: tuple[Arrival, Reader, Piece]) -> Iterator[tuple[Arrival, Sifted]]:
            yield work[0], work[1].sift(work[2])

        workers = self._run.options.workers or usable_cores()
        for arrival, (batch, unreadable, describe) in Work(
            [None], [Step(pieces), Step(sift)]
        ).in_order(workers):
            file = arrival.layout.file
            self._aside.add(UNREADABLE, file, unreadable or ())
            batch = stamped(batch) if self._stamps_arrival else batch
            self.records += len(batch)
            for rows, reason in self._answer.take(batch, arrival.source, arrival.behind):
                if len(rows):
                    self._aside.add(
                        UNTIMELY, file, ((place, reason, text) for place, text in describe(rows))
                    )
                    self.records -= len(rows)
            self._heard, self._is_committed = time.monotonic(), False

    def _publish(self, is_last: bool) -> None:
        answer, started = self._answer, time.monotonic()
        quiet = 0.0 if self._unread else started - self._heard
        is_wanted = answer.adds_rows or self._run.screen.is_watched
        rows = answer.due(Moment(self._feed.behind, quiet, is_last)) if is_wanted else None
        self._cost = 0.0 if answer.adds_rows else time.monotonic() - started
        if rows is not None and answer.adds_rows:
            self._written += 1
            self._commit(rows)
            self._write(self._written - 1, rows)
        elif started > self._committed + _COMMIT_EVERY:
            self._commit(None)
        if rows is not None and not answer.adds_rows:
            self._replace(rows)
        self._aside.remind()
        for remark in answer.remarks():
            self._run.say(remark)

    def _commit(self, unsure: pa.Table | None) -> None:
        going, answer, started = self._going, self._answer, time.monotonic()
        knows_columns = going.kept or going.has_sample
        if going.state and knows_columns and (unsure or not self._is_committed):
            going.state.commit(
                answer.summary,
                date_order=self._wanted.time and self._wanted.time.date_order,
                positions=going.positions(),
                live=answer.to_state(),
                adds_rows=answer.adds_rows,
                parts=self._written,
                aside=self._aside.position(),
                unsure=[one_batch(unsure)] if unsure else [],
            )
            self._committed, self._is_committed = time.monotonic(), not unsure
            self._cost += self._committed - started

    def _write(self, number: int, rows: pa.Table) -> None:
        self.rows += len(rows)
        if self._run.report:
            self._run.report.tail.add(rows)
        if self._parts:
            self._parts.write(number, rows)
        if (
            not self._run.screen.add(dataclasses.replace(self._layout, rows=rows))
            and not self._parts
        ):
            self._returned.append(rows)

    def _replace(self, rows: pa.Table) -> None:
        if self._run.options.output:
            write_output(rows, self._run.options.output)
        revised = with_revision(rows, self._answer.revision)
        self._run.screen.replace(
            dataclasses.replace(self._layout, rows=rows, records=self._answer.summary.records),
            revised,
        )
