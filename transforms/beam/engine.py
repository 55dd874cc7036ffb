"""The dataflow on Beam. A plan becomes one graph, which runs when its result is collected."""

import contextlib
import itertools
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import GoogleCloudOptions
from apache_beam.utils.windowed_value import WindowedValue

from motherlode.sketches.summary import Summary
from motherlode.transforms import wire
from motherlode.transforms.beam import rows, runner
from motherlode.transforms.beam.coder import Element
from motherlode.transforms.beam.combine import SummaryFn
from motherlode.transforms.beam.panes import has_one_pane, in_one_pane
from motherlode.transforms.dataflow import (
    DEFAULT_MEMORY,
    KEY_PARTS,
    Engine,
    Flow,
    NotRun,
    Pipe,
    S,
    Seeds,
    Step,
    T,
    U,
    run_steps,
)
from motherlode.transforms.joining import joined
from motherlode.transforms.plans.summaries import absorbed


class BeamEngine(Engine):
    def __init__(self, pipeline: beam.Pipeline, memory: int = DEFAULT_MEMORY) -> None:
        self.pipeline, self.memory = pipeline, memory
        self.meter = runner.count
        self._stages = itertools.count(1)
        self._created: dict[Seeds, beam.PCollection] = {}
        self._unbatched: dict[Flow[Any], beam.PCollection] = {}

    @classmethod
    def for_job(cls, arguments: Sequence[str], workers: int | None, memory: int) -> "BeamEngine":
        engine = cls(runner.job_pipeline(arguments, workers), memory)
        engine.workers = runner.workers_of(engine.pipeline, workers)
        return engine

    def batches(self, elements: beam.PCollection, columns: Sequence[str] | None) -> Flow[Any]:
        """A user's batches, rows or values as a flow of batches."""
        lists = elements | self._named("Batch", rows.in_lists(elements))
        flow = Flow(self, lists).map(lambda some: rows.to_batches(some, columns))
        self._unbatched[flow] = elements
        return flow

    def elements(
        self, flow: Flow[Any], hint: Any = Element, finish: Pipe = iter
    ) -> beam.PCollection:
        """A flow as a PCollection. Its steps run in one DoFn, so nothing is encoded between them."""
        origin, steps = flow.origin, [Step(_if_open, flow.gates), *flow.steps]
        if isinstance(origin, Seeds):
            origin = self._packets(origin)
            steps.insert(1, Step(wire.unpacked))
        elif not flow.steps and not flow.gates and hint is Element:
            return origin
        sides = [
            beam.pvalue.AsList(in_one_pane(self.elements(side)))
            for step in steps
            for side in step.sides
        ]
        run = _Steps([(step.function, len(step.sides)) for step in steps], finish)
        return origin | self._named("Map", beam.ParDo(run, *sides).with_output_types(hint))

    def dicts(self, batches: Flow[Any]) -> beam.PCollection:
        """A flow of batches as a PCollection of their rows."""
        return self.elements(batches.map(lambda batch: batch.to_pylist()), dict[str, Any])

    def fold(self, flow: Flow[Any], summary: S) -> Flow[S]:
        combine, given = SummaryFn(summary), self._unbatched.get(flow)
        # A trigger counts the user's elements, and sessions merge by their own times.
        if given is not None and not has_one_pane(given):
            whole = beam.CombineGlobally(combine).without_defaults().with_output_types(Element)
            return Flow(self, given | self._named("Fold", whole))
        is_spread = isinstance(flow.origin, Seeds)
        batches = self.elements(flow, finish=_joined_or_none if is_spread else iter)
        parts = batches | self._named("Summarize", beam.ParDo(_Partials(summary)))
        if not parts.is_bounded:  # so that a window's partials do not pile up
            by_part = beam.CombinePerKey(combine).with_output_types(tuple[int, Element])
            return Flow(self, parts | self._named("Fold", by_part)).map(lambda pair: [pair[1]])
        flows: list[Flow[Any]] = [Flow(self, parts)]
        if parts.windowing.is_default() and not is_spread:  # empty input has an answer too
            flows.append(self.spread([(0, summary)]))
        merged = self.regroup(flows, lambda _, *sides: absorbed(itertools.chain(*sides)))
        return Flow(self, self.elements(merged))

    def regroup(self, flows: Sequence[Flow[Any]], function: Callable[..., Iterable[U]]) -> Flow[U]:
        """Elements travel as bytes, so each is decoded once, by the side that asks for it."""
        hint, sides = tuple[int, tuple[int, bytes]], len(flows)
        tagged = [
            self.elements(each.map(partial(_tagged, n)), hint) for n, each in enumerate(flows)
        ]
        together = in_one_pane(self._flattened(tagged) if sides > 1 else tagged[0])

        def apply(group: tuple[int, Iterable[Any]]) -> Iterable[U]:
            return function(group[0], *(_of_side(side, group[1]) for side in range(sides)))

        return Flow(self, together | self._named("Regroup", beam.GroupByKey())).map(apply)

    def gather(self, flow: Flow[T], function: Callable[[list[T]], Iterable[U]]) -> Flow[U]:
        encoded = self.elements(flow.map(lambda element: [wire.dumps(element)]), bytes)
        listed = beam.CombineGlobally(beam.combiners.ToListCombineFn())
        together = in_one_pane(encoded) | self._named(
            "Gather", listed.with_defaults(encoded.windowing.is_default())
        )
        made = Flow(self, together).map(lambda some: function([wire.loads(data) for data in some]))
        return Flow(self, self.elements(made))

    def collect(self, flow: Flow[T]) -> Iterator[T]:
        """Through files in `--temp_location`, which workers on other machines need."""
        if self.ending:
            self.gather(flow, self.ending)
            runner.start(self.pipeline)
            raise NotRun("the job is handed to the runner, whose workers write the output")
        shared = self.pipeline.options.view_as(GoogleCloudOptions).temp_location
        folder = FileSystems.join(shared, uuid.uuid4().hex) if shared else tempfile.mkdtemp()
        listing = FileSystems.join(folder, "elements")  # which lacks what a failed attempt wrote
        flow.map(partial(_write, folder)).gather(partial(_write_list, listing))
        if runner.is_dry(self.pipeline):  # nothing is written, so the store is left alone
            runner.start(self.pipeline)
        try:
            runner.wait(runner.start(self.pipeline))
            yield from map(_read, _read(listing))
        finally:
            with contextlib.suppress(OSError):  # on an object store, no file means no folder
                FileSystems.delete([FileSystems.join(folder, "") if shared else folder])

    def follow(self, plan: Any) -> str:
        from motherlode.transforms.beam.live import follow

        return follow(self.pipeline, plan)

    def _packets(self, seeds: Seeds) -> beam.PCollection:
        if seeds not in self._created:
            create = beam.Create(seeds.packets or [wire.dumps([])]).with_output_types(bytes)
            self._created[seeds] = self.pipeline | self._named("Spread", create)
        return self._created[seeds]

    def _flattened(self, branches: list[beam.PCollection]) -> beam.PCollection:
        """FnApiRunner starts a flatten only once every reader of its branches' inputs has run, and
        stalls if one of those waits for the result. So there each branch gets an input of its own."""
        if type(self.pipeline.runner).__name__ == "FnApiRunner":
            branches = [
                each
                | self._named("Hold", beam.GroupByKey())
                | self._named("Map", beam.FlatMap(_ungrouped).with_output_types(each.element_type))
                if has_one_pane(each)
                else each
                for each in branches
            ]
        return branches | self._named("Flatten", beam.Flatten())

    def _named(self, operation: str, transform: beam.PTransform) -> Any:
        return f"{operation}{next(self._stages)}" >> transform


class _Steps(beam.DoFn):
    def __init__(self, steps: list[tuple[Callable[..., Any], int]], finish: Pipe) -> None:
        self._steps = steps  # each with its number of sides
        self._finish = finish  # takes all that they make of one element

    def process(self, element: Any, *sides: Any) -> Any:
        unused = iter(sides)
        steps = [Step(function, tuple(itertools.islice(unused, n))) for function, n in self._steps]
        return self._finish(run_steps(steps, element))


@beam.typehints.with_output_types(tuple[int, Element])
class _Partials(beam.DoFn):
    """A bundle's summary in parts by key. A hot key is combined here, before any shuffle."""

    def __init__(self, summary: Summary) -> None:
        self._blank = summary

    def start_bundle(self) -> None:
        self._by_window: dict[Any, Summary] = {}

    def process(self, batch: Any, window: Any = beam.DoFn.WindowParam) -> None:
        if window not in self._by_window:
            self._by_window[window] = self._blank.empty()
        if batch is not None:
            self._by_window[window].update(batch)

    def finish_bundle(self) -> Iterator[WindowedValue]:
        for window, summary in self._by_window.items():
            for part in summary.split(KEY_PARTS):
                yield WindowedValue(part, window.max_timestamp(), [window])
        self._by_window = {}


def _joined_or_none(batches: Iterator[Any]) -> Iterator[Any]:
    """The None makes a summary even of no records. There is always a packet to bring one."""
    return itertools.chain([None], joined(batches))


def _if_open(element: Any, *gates: list[Any]) -> list[Any]:
    return [element] if all(gates) else []


def _ungrouped(group: tuple[int, Iterable[Any]]) -> Iterator[tuple[int, Any]]:
    return ((group[0], value) for value in group[1])


def _tagged(side: int, pair: tuple[int, Any]) -> Iterator[tuple[int, tuple[int, bytes]]]:
    yield int(pair[0]), (side, wire.dumps(pair[1]))


def _of_side(side: int, tagged: Iterable[tuple[int, bytes]]) -> Iterator[Any]:
    return (wire.loads(data) for tag, data in tagged if tag == side)


def _write(folder: str, element: Any) -> Iterator[str]:
    path = FileSystems.join(folder, uuid.uuid4().hex)
    with FileSystems.create(path) as sink:
        sink.write(wire.dumps(element))
    yield path


def _write_list(path: str, paths: list[str]) -> Iterable[Any]:
    with FileSystems.create(path) as sink:
        sink.write(wire.dumps(paths))
    return ()


def _read(path: str) -> Any:
    with FileSystems.open(path) as source:
        return wire.loads(source.read())
