"""A live job on Beam or Spark: what its workers read, and where its outcomes go."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from motherlode.pipelines.inputs.event_time import stamped, stamps_arrival
from motherlode.pipelines.job import Answer, counted
from motherlode.pipelines.live.kafka import read_settings
from motherlode.pipelines.live.messages import Messages
from motherlode.pipelines.live.outlet import Outlet
from motherlode.pipelines.readers.bad_records import as_line
from motherlode.pipelines.readers.files import File, find_files
from motherlode.pipelines.readers.layout import Layout, Place
from motherlode.pipelines.readers.reader import Reader, Wanted
from motherlode.pipelines.readers.source import Source, Split
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.runs.screen import Screen
from motherlode.pipelines.stores import absolute
from motherlode.pipelines.writers.atomic import atomic_file
from motherlode.sketches.errors import InputError
from motherlode.transforms.live.answer import LiveAnswer
from motherlode.transforms.live.keeper import Keeper, LivePlan, Outcome, Parcel

_SETTLING = 1.0  # seconds that a new file must lie unchanged, in case it is being copied in


def follow_on_cluster(
    run: Run,
    source: Source,
    wanted: Wanted,
    summary: Any,
    answer_of: Callable[[Any], LiveAnswer],
    layout: Answer,
) -> None:
    options: Any = run.options
    going, keeper = run.continuation, Keeper(summary, answer_of)
    adds_rows = answer_of(summary.empty()).adds_rows
    assert going
    if options.save:
        raise InputError(
            f"--save is for --engine local; {options.engine} keeps a live summary in its own state"
        )
    if not (options.output or type(run.screen) is not Screen):
        raise InputError("a live job on a cluster needs an output")
    if not (going.has_sample or going.topic or going.kept):
        run.outputs.streamed(0, "stopped before the first file")
        return
    outlet = Outlet(run, layout, adds_rows, 2**62 * bool(going.kept))
    aside = going.set_aside_path
    base = os.path.getsize(aside) if aside and os.path.isfile(aside) else 0
    if going.state and not going.kept:
        going.state.commit(
            summary,
            engine=options.engine,
            aside=base,
            date_order=wanted.time and wanted.time.date_order,
        )
    sink = Sink(outlet, run.screen, adds_rows, aside, going.kept.get("aside", base))
    reading = Reading(
        run.reader(source, *wanted[:2], time=wanted.time),
        keeper,
        stamps_arrival(summary, wanted),
        going.ours,
    )
    plan = LivePlan(
        [each if "://" in each else os.path.abspath(each) for each in going.paths],
        keeper,
        reading.file,
        reading.messages,
        sink,
        going.stop,
        options.state and os.path.join(absolute(options.state), "checkpoint"),
        options.start == "end",
        read_settings(options.kafka_config),
    )
    finding = run.engine.follow(plan)
    if sink.set_aside:
        run.outputs.set_aside = {"records": sink.set_aside, "file": aside}
        run.note(f"{counted(sink.set_aside, 'record')} set aside" + f" in {aside}" * bool(aside))
    run.outputs.streamed(sink.records, finding)


@dataclass(frozen=True)
class Reading:
    """What a worker does with a file's name, or with some messages."""

    reader: Reader
    keeper: Keeper
    stamps_arrival: bool
    ours: tuple[str, ...]  # the folders and files that the job writes

    def file(self, address: str) -> Iterator[Parcel]:
        path = (
            "/" + address.removeprefix("file:").lstrip("/")
            if address.startswith("file:")
            else address
        )
        if f"{path}/".startswith(self.ours):
            return
        try:
            while os.path.exists(path) and 0 <= time.time() - os.path.getmtime(path) < _SETTLING:
                time.sleep(_SETTLING / 4)
            (file,) = find_files([path])
            yield from self._parcels(file, None, (path,))
        except InputError as error:
            line = as_line(
                File(path, path, 0),
                Place("line", 1),
                f"the file is not counted in full: {error}",
                "",
            )
            yield Parcel(unreadable=[line.decode().rstrip()])

    def messages(
        self, name: str, unit: str, values: Sequence[bytes | None], numbers: Sequence[int]
    ) -> Iterable[Parcel]:
        if not (like := Messages.like(name, values, self.reader.hints)):
            return ()
        layout = like.stretch(name, values, unit, numbers.__getitem__)
        return self._parcels(layout.file, layout, (name, numbers[0]))

    def _parcels(
        self, file: File, layout: Layout | None, order: tuple[Any, ...]
    ) -> Iterator[Parcel]:
        unreadable: list[str] = []

        def batches() -> Iterator[pa.RecordBatch]:
            for piece in self.reader.pieces(Split(1, file, layout)):
                batch, bad, _ = self.reader.sift(piece)
                unreadable.extend(as_line(file, *record).decode().rstrip() for record in bad or ())
                yield stamped(batch) if self.stamps_arrival else batch

        yield from self.keeper.pack(batches(), order)
        yield from [Parcel(order, unreadable=unreadable)] * bool(unreadable)


@dataclass
class Sink:
    """Writing an outcome twice leaves what writing it once does."""

    outlet: Outlet
    screen: Screen
    adds_rows: bool
    aside: str | None
    aside_base: int  # what that file held before
    records: int = field(default=0, init=False)
    set_aside: int = field(default=0, init=False)

    def __call__(self, outcome: Outcome) -> None:
        self.records += outcome.records
        self.set_aside += outcome.late + outcome.unreadable
        if outcome.aside:
            self._set_aside(outcome)
        if (rows := outcome.rows) is None:
            return
        if self.adds_rows:
            self.outlet.add(outcome.number, rows)
        else:
            self.outlet.replace(rows, self.records, outcome.number, is_final=True)

    def _set_aside(self, outcome: Outcome) -> None:
        lines = "".join(f"{line}\n" for line in outcome.aside).encode()
        if not self.aside:
            for line in outcome.aside:
                self.screen.note(f"set aside: {line}")
            return
        if "://" in self.aside:  # an object cannot be added to
            with atomic_file(f"{self.aside}/part-{outcome.aside_start:015}.jsonl") as part:
                part.write(lines)
        else:
            with open(self.aside, "ab") as file:
                file.truncate(min(self.aside_base + outcome.aside_start, file.tell()))
                file.write(lines)
        self.screen.note(
            f"{counted(outcome.late + outcome.unreadable, 'record')} set aside in {self.aside}"
        )
