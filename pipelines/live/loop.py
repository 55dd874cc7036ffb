"""The loop of a live run on this machine: read, take in, commit, write.

Rows go into the state before they go out. So a run that is killed at any moment is taken up by
the next with no record lost, and none counted twice.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa

from motherlode.pipelines.inputs.event_time import stamped, stamps_arrival
from motherlode.pipelines.job import Answer
from motherlode.pipelines.live.feed import Arrival, Stretch
from motherlode.pipelines.live.files import FileFeed
from motherlode.pipelines.live.outlet import UNREADABLE, UNTIMELY, Outlet, SetAside
from motherlode.pipelines.readers.layout import Layout
from motherlode.pipelines.readers.reader import Piece, Reader, Sifted, Wanted
from motherlode.pipelines.readers.source import Source, Split
from motherlode.pipelines.readers.text.layout import TextLayout
from motherlode.pipelines.runs.run import Run
from motherlode.sketches.encoding import damage_named
from motherlode.sketches.errors import InputError
from motherlode.sketches.ordered import one_batch
from motherlode.transforms.dataflow import Step
from motherlode.transforms.live.answer import LiveAnswer, Moment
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
        return Loop(run, source, wanted, answer_of(summary), layout).run()
    from motherlode.pipelines.live.cluster import follow_on_cluster

    follow_on_cluster(run, source, wanted, summary, answer_of, layout)
    return layout.rows


class Loop:
    def __init__(
        self, run: Run, source: Source, wanted: Wanted, answer: LiveAnswer, layout: Answer
    ) -> None:
        """`layout` says how rows are shown."""
        going = run.continuation
        assert going and going.feed
        self._run, self._going, self._feed, self._answer = run, going, going.feed, answer
        self._wanted, self._reader = wanted, run.reader(source, *wanted[:2], time=wanted.time)
        self._stamps_arrival = stamps_arrival(answer.summary, wanted)
        self._feed.check = lambda layout: self._reader_of(layout).check(layout)
        self._written = going.kept.get("parts", 0)
        self._outlet = Outlet(run, layout, answer.adds_rows, self._written)
        self._aside = run.enter_context(
            closing(SetAside(going.set_aside_path, going.kept.get("aside"), run.say))
        )
        if "live" in going.kept:
            with damage_named("the state"):
                answer.restore(going.kept["live"])
        self._unread: Iterator[Arrival] | None = None
        self.records = 0
        self._heard = self._committed = time.monotonic()
        self._is_committed, self._cost = False, 0.0

    def run(self) -> pa.Table:
        """Until the input ends or a signal comes. Returns the rows that have gone nowhere else."""
        for rows in self._going.kept.get("unsure", ()):  # the last run may not have written these
            self._outlet.add(self._written - 1, pa.table(rows))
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
            self._run.outputs.set_aside = {"records": count, "file": self._aside.path}
        if self._answer.adds_rows:
            self._run.outputs.streamed(self.records, self._outlet.finding)
        return self._outlet.returned()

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

        workers = self._run.threads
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
            self._outlet.add(self._written - 1, rows)
        elif started > self._committed + _COMMIT_EVERY:
            self._commit(None)
        if rows is not None and not answer.adds_rows:
            self._outlet.replace(rows, answer.summary.records, answer.revision)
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
