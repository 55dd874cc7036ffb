"""The dataflow on Beam. A plan becomes one graph, which runs when its result is collected."""

import contextlib
import itertools
import logging
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options import pipeline_options
from apache_beam.transforms.trigger import DefaultTrigger
from apache_beam.utils.windowed_value import WindowedValue

from motherlode.sketches.errors import InputError
from motherlode.sketches.summary import Summary
from motherlode.transforms import wire
from motherlode.transforms.beam import rows
from motherlode.transforms.beam.coder import Element
from motherlode.transforms.beam.combine import SummaryFn
from motherlode.transforms.dataflow import (
    DEFAULT_MEMORY,
    KEY_PARTS,
    Engine,
    Flow,
    NotRun,
    S,
    Step,
    T,
    U,
    run_steps,
)
from motherlode.transforms.engines import input_errors_unwrapped, is_on_dataflow
from motherlode.transforms.local.engine import usable_cores

_USUAL_MACHINES, _CORES_PER_MACHINE = 8, 4  # a guess, for cutting work; Dataflow scales by itself


class BeamEngine(Engine):
    def __init__(self, pipeline: beam.Pipeline, memory: int = DEFAULT_MEMORY) -> None:
        self.pipeline, self.memory = pipeline, memory
        self.meter = _count
        self._stages = itertools.count(1)
        self._unbatched: dict[Flow[Any], beam.PCollection] = {}

    @classmethod
    def for_job(cls, arguments: Sequence[str], workers: int | None, memory: int) -> "BeamEngine":
        options = pipeline_options.PipelineOptions(list(arguments))
        standard = options.view_as(pipeline_options.StandardOptions)
        # Beam's default runner first tries to download another one, with no timeout.
        if (standard.runner or "direct").lower() in (
            "direct",
            "directrunner",
            "switchingdirectrunner",
        ):
            standard.runner = "FnApiRunner"
        direct = options.view_as(pipeline_options.DirectOptions)
        if "--direct_num_workers" not in " ".join(arguments):
            direct.direct_num_workers = workers or usable_cores()
        # It warns that workers in one process gain nothing; here they only set the number of splits.
        logging.getLogger("apache_beam.runners.portability.fn_api_runner.fn_runner").setLevel(
            logging.ERROR
        )
        try:
            engine = cls(beam.Pipeline(options=options), memory)
        except ValueError as error:
            raise InputError(f"Beam refused its options: {' '.join(str(error).split())}") from error
        engine.workers = direct.direct_num_workers or usable_cores()
        if is_on_dataflow("beam", arguments):
            pool = options.view_as(pipeline_options.WorkerOptions)
            machines = pool.max_num_workers or pool.num_workers or _USUAL_MACHINES
            engine.workers = workers or _CORES_PER_MACHINE * machines
        return engine

    def batches(self, elements: beam.PCollection, columns: Sequence[str] | None) -> Flow[Any]:
        """A user's batches, rows or values as a flow of batches."""
        lists = elements | self._named("Batch", rows.in_lists(elements))
        flow = Flow(self, lists).map(lambda some: rows.to_batches(some, columns))
        self._unbatched[flow] = elements
        return flow

    def elements(self, flow: Flow[Any], hint: Any = Element) -> beam.PCollection:
        """A flow as a PCollection. Its steps run in one DoFn, so nothing is encoded between them."""
        if not flow.steps and not flow.gates and hint is Element:
            return flow.origin
        steps = [Step(_if_open, flow.gates), *flow.steps]
        sides = [
            beam.pvalue.AsList(_whole(self.elements(side))) for step in steps for side in step.sides
        ]
        run = _Steps([(step.function, len(step.sides)) for step in steps])
        return flow.origin | self._named("Map", beam.ParDo(run, *sides).with_output_types(hint))

    def dicts(self, batches: Flow[Any]) -> beam.PCollection:
        """A flow of batches as a PCollection of their rows."""
        return self.elements(batches.map(lambda batch: batch.to_pylist()), dict[str, Any])

    def spread(self, elements: Sequence[T]) -> Flow[T]:
        encoded = wire.packets(elements, self.workers)
        created = self.pipeline | self._named(
            "Spread", beam.Create(encoded).with_output_types(bytes)
        )
        return Flow(self, created).map(wire.unpacked)

    def fold(self, flow: Flow[Any], summary: S) -> Flow[S]:
        # A trigger counts the user's elements, and sessions merge by their own times.
        is_unbatched = flow in self._unbatched and not has_one_pane(self._unbatched[flow])
        batches, combine = (
            self._unbatched[flow] if is_unbatched else self.elements(flow),
            SummaryFn(summary),
        )
        if is_unbatched or not summary.is_divisible:
            whole = beam.CombineGlobally(combine).with_defaults(batches.windowing.is_default())
            return Flow(self, batches | self._named("Fold", whole.with_output_types(Element)))
        parts = batches | self._named("Summarize", beam.ParDo(_Partials(summary)))
        if batches.windowing.is_default():  # so that empty input has an answer too
            blank = self.elements(self.spread([(0, summary)]), tuple[int, Element])
            parts = self._flattened([parts, blank])
        merged = parts | self._named(
            "Fold", beam.CombinePerKey(combine).with_output_types(tuple[int, Element])
        )
        return Flow(self, merged).map(lambda pair: [pair[1]])

    def regroup(self, flows: Sequence[Flow[Any]], function: Callable[..., Iterable[U]]) -> Flow[U]:
        hint, sides = tuple[int, tuple[int, Element]], len(flows)
        tagged = [self.elements(flow.map(_tagger(side)), hint) for side, flow in enumerate(flows)]
        joined = self._flattened(tagged) if sides > 1 else tagged[0]

        def apply(group: tuple[int, Iterable[Any]]) -> Iterable[U]:
            return function(group[0], *(_of_side(side, group[1]) for side in range(sides)))

        return Flow(self, _whole(joined) | self._named("Regroup", beam.GroupByKey())).map(apply)

    def gather(self, flow: Flow[T], function: Callable[[list[T]], Iterable[U]]) -> Flow[U]:
        encoded = self.elements(flow.map(lambda element: [wire.dumps(element)]), bytes)
        listed = beam.CombineGlobally(beam.combiners.ToListCombineFn())
        together = _whole(encoded) | self._named(
            "Gather", listed.with_defaults(encoded.windowing.is_default())
        )
        made = Flow(self, together).map(lambda some: function([wire.loads(data) for data in some]))
        return Flow(self, self.elements(made))

    def collect(self, flow: Flow[T]) -> Iterator[T]:
        """Through files in `--temp_location`, which workers on other machines need."""
        if self.ending:
            self.gather(flow, self.ending)
            started = self._start()
            handed = "the job is handed to the runner, whose workers write the output"
            raise NotRun(built(started) if is_dry(self.pipeline) else handed)
        shared = self.pipeline.options.view_as(pipeline_options.GoogleCloudOptions).temp_location
        folder = FileSystems.join(shared, uuid.uuid4().hex) if shared else tempfile.mkdtemp()
        # The shuffle fixes each element's name, so a retry replaces its file.
        named = flow.map(lambda element: [(uuid.uuid4().hex, wire.dumps(element))])
        grouped = self.elements(named, tuple[str, bytes]) | self._named("Name", beam.GroupByKey())
        _ = grouped | self._named("Write", beam.Map(_write, folder))
        if is_dry(self.pipeline):
            raise NotRun(built(self.pipeline.run()))
        try:
            with input_errors_unwrapped():
                state = self._start().wait_until_finish()
            if state not in (None, "DONE"):  # a cancelled job raises nothing
                raise InputError(f"the job ended as {state}, and nothing is written")
            for file in FileSystems.match([FileSystems.join(folder, "*.element")])[0].metadata_list:
                with FileSystems.open(file.path) as source:
                    yield wire.loads(source.read())
        finally:
            with contextlib.suppress(OSError):  # on an object store, no file means no folder
                FileSystems.delete([FileSystems.join(folder, "") if shared else folder])

    def follow(self, plan: Any) -> str:
        from motherlode.transforms.beam.live import follow

        return follow(self.pipeline, plan)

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

    def _start(self) -> Any:
        logging.getLogger("apache_beam.runners.common").addFilter(_is_not_our_error)
        with input_errors_unwrapped():
            return self.pipeline.run()

    def _named(self, operation: str, transform: beam.PTransform) -> Any:
        return f"{operation}{next(self._stages)}" >> transform


class _Steps(beam.DoFn):
    def __init__(self, steps: list[tuple[Callable[..., Any], int]]) -> None:
        self._steps = steps  # each with its number of sides

    def process(self, element: Any, *sides: Any) -> Any:
        unused = iter(sides)
        steps = [Step(function, tuple(itertools.islice(unused, n))) for function, n in self._steps]
        return run_steps(steps, element)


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
        self._by_window[window].update(batch)

    def finish_bundle(self) -> Iterator[WindowedValue]:
        for window, summary in self._by_window.items():
            for part in summary.split(KEY_PARTS):
                yield WindowedValue(part, window.max_timestamp(), [window])
        self._by_window = {}


def is_dry(pipeline: beam.Pipeline) -> bool:
    """Whether Dataflow's runner will build the job and not submit it. Others ignore the option."""
    is_asked = pipeline.options.view_as(pipeline_options.TestOptions).dry_run
    return bool(is_asked) and "Dataflow" in type(pipeline.runner).__name__


def built(result: Any) -> str:
    graph = result.job.proto_pipeline
    return (
        f"a dry run built the graph, of {len(graph.components.transforms):,} transforms and "
        f"{graph.ByteSize():,} bytes, and submitted nothing"
    )


def _count(name: str, amount: int) -> None:
    beam.metrics.Metrics.counter("motherlode", name).inc(amount)


def has_one_pane(elements: beam.PCollection) -> bool:
    """Whether each window is fixed in advance, and has its answer once."""
    windowing = elements.windowing
    is_timely = (
        isinstance(windowing.triggerfn, DefaultTrigger) and not windowing.allowed_lateness.micros
    )
    return is_timely and not windowing.windowfn.is_merging()


def _whole(elements: beam.PCollection) -> beam.PCollection:
    """A second stage would add up the panes of the first, or see only some."""
    if not has_one_pane(elements):
        raise InputError(
            "this reads each window twice, so it cannot run under sessions, triggers or allowed lateness"
        )
    return elements


def _if_open(element: Any, *gates: list[Any]) -> list[Any]:
    return [element] if all(gates) else []


def _ungrouped(group: tuple[int, Iterable[Any]]) -> Iterator[tuple[int, Any]]:
    return ((group[0], value) for value in group[1])


def _tagger(side: int) -> Callable[[Any], list[Any]]:
    return lambda pair: [(int(pair[0]), (side, pair[1]))]


def _of_side(side: int, tagged: Iterable[tuple[int, Any]]) -> Iterator[Any]:
    return (batch for tag, batch in tagged if tag == side)


def _write(named: tuple[str, Iterable[bytes]], folder: str) -> None:
    with FileSystems.create(FileSystems.join(folder, f"{named[0]}.element")) as sink:
        sink.write(next(iter(named[1])))


def _is_not_our_error(record: logging.LogRecord) -> bool:
    """Beam logs a traceback for each failed element; ours is about to be said in one line."""
    return not (record.exc_info and isinstance(record.exc_info[1], InputError))
