"""Live answers on Beam. The keeper's summary is in the state of a `DoFn`."""

# Beam declares state and timers as defaults of arguments.
# ruff: noqa: B008

import datetime
import json
import logging
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import StandardOptions
from apache_beam.transforms import userstate
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.utils.timestamp import Timestamp

from motherlode.sketches.errors import InputError
from motherlode.sketches.windows.spans import lateness_of
from motherlode.sketches.windows.timed import Timed
from motherlode.sketches.windows.windowed import Windowed
from motherlode.transforms.beam import rows, runner
from motherlode.transforms.beam.coder import Element, ElementCoder
from motherlode.transforms.beam.combine import display_data
from motherlode.transforms.beam.engine import BeamEngine
from motherlode.transforms.beam.panes import unwindowed
from motherlode.transforms.engines import input_errors_unwrapped
from motherlode.transforms.live.answer import with_revision
from motherlode.transforms.live.keeper import Keeper, LivePlan, Parcel
from motherlode.transforms.plans.summaries import results

LOG = logging.getLogger("motherlode")
LOCAL_RUNNERS = ("FnApiRunner", "BundleBasedDirectRunner")
_LIST_EVERY = 10  # seconds


@beam.typehints.with_input_types(Any)
class Results(beam.PTransform):
    """A dict for each row of any summary that merges, in each of Beam's windows and panes.

    `Windowed`, `Fading` and `Trends` take their times from a field, so elements may be whole Arrow
    batches, which is far quicker than `WindowInto` on rows. On an unbounded input these give anew
    each window that changed, or the whole answer, with a higher `revision`. A record without a
    time, or whose window ended over `lateness` ago, is counted (`late_records`) and logged; with
    `with_late`, the transform gives a pair of the rows and of such records.
    """

    def __init__(
        self, summary: Any, lateness: str | datetime.timedelta = "2h", with_late: bool = False
    ) -> None:
        super().__init__()
        if getattr(summary, "counts_records", False):
            raise InputError(
                "a PCollection's elements have no order to count them in; give a length of time"
            )
        self._summary, self._lateness, self._with_late = (
            summary.empty(),
            lateness_of(lateness),
            with_late,
        )

    def expand(self, elements: beam.PCollection) -> Any:
        summary, keeper = self._summary, Keeper.of(self._summary, self._lateness)
        if elements.is_bounded or not isinstance(summary, Timed):
            engine = BeamEngine(elements.pipeline)
            found = engine.dicts(engine.batches(elements, summary.reads).fold(summary).map(results))
            return (
                (found, found | "None late" >> beam.FlatMap(lambda _: ()))
                if self._with_late
                else found
            )
        outcomes = elements | Keep(keeper, lambda some, _: keeper.pack(_batches(some, summary)))
        found = outcomes | "Rows" >> beam.FlatMap(
            _rows, isinstance(summary, Windowed)
        ).with_output_types(dict[str, Any])
        late = outcomes | "Late" >> beam.FlatMap(lambda outcome: map(json.loads, outcome.aside))
        if self._with_late:
            return found, late
        _ = late | "Log" >> beam.Map(lambda record: LOG.warning("set aside: %s", record))
        return found

    def display_data(self) -> dict[str, Any]:
        summary = self._summary
        return display_data(summary) | display_data(getattr(summary, "blank", summary))


class Keep(beam.PTransform):
    """The keeper's outcomes. `pack` makes parcels of a bundle's elements, given their timestamps."""

    def __init__(
        self, keeper: Keeper, pack: Callable[[list[Any], list[int]], Iterable[Parcel]]
    ) -> None:
        super().__init__()
        self._keeper, self._pack = keeper, pack

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        pack = self._pack
        elements = unwindowed(elements, "give the summary a slide instead")
        parcels = elements | "Pack" >> beam.ParDo(
            rows.Stamped(lambda *some: ((0, each) for each in pack(*some)))
        )
        return parcels | "Step" >> beam.ParDo(_Step(self._keeper)).with_output_types(Element)


def follow(pipeline: beam.Pipeline, plan: LivePlan) -> str:
    """Run a live job until it is stopped; or, on a cluster, start it."""
    standard = pipeline.options.view_as(StandardOptions)
    is_local, standard.streaming = type(pipeline.runner).__name__ in LOCAL_RUNNERS, True
    if is_local and not plan.inputs[0].startswith("pubsub://"):
        raise InputError(
            "on this machine Beam can follow only Pub/Sub; give --engine local, or a cluster's --runner"
        )
    standard.runner = LOCAL_RUNNERS[1] if is_local else standard.runner
    pipeline = beam.Pipeline(options=pipeline.options)
    build(pipeline, plan)
    result = runner.start(pipeline)
    if not is_local:
        return "the job is submitted, and goes on by itself"
    ended = Future[Any]()
    threading.Thread(target=_wait, args=(result, ended), daemon=True).start()
    while not (plan.stop.wait(0.2) or ended.done()):
        pass
    if ended.done():
        ended.result()
    return "stopped"


def _wait(result: Any, ended: Future[Any]) -> None:
    """The direct runner tells of a failure only to one who waits without a timeout."""
    try:
        with input_errors_unwrapped():
            ended.set_result(result.wait_until_finish())
    except Exception as error:
        ended.set_exception(error)


def build(pipeline: beam.Pipeline, plan: LivePlan) -> None:
    address, write = plan.inputs[0], plan.write  # the plan itself does not pickle
    read_file, read_messages = plan.read_file, plan.read_messages

    def from_topic(values: list[Any], stamps: list[int]) -> Iterable[Parcel]:
        return read_messages(address, "published", values, [stamp // 10**6 for stamp in stamps])

    if address.startswith(("pubsub://", "kafka://")):
        outcomes = _messages(pipeline, plan) | Keep(plan.keeper, from_topic)
    else:
        from apache_beam.io.fileio import MatchContinuously

        patterns = [
            each if re.search(r"[*?[]", each) else f"{each.rstrip('/')}/**" for each in plan.inputs
        ]
        matched = [
            pipeline | f"List{n}" >> MatchContinuously(each, _LIST_EVERY)
            for n, each in enumerate(patterns)
        ]
        names = matched | beam.Flatten() | beam.Map(lambda file: file.path) | beam.Reshuffle()
        outcomes = names | Keep(
            plan.keeper, lambda some, _: (each for name in some for each in read_file(name))
        )
    _ = outcomes | "Write" >> beam.Map(lambda outcome: write(outcome))


def _messages(pipeline: beam.Pipeline, plan: LivePlan) -> beam.PCollection:
    scheme, place, name = re.split("://|/", plan.inputs[0], maxsplit=2)
    if scheme == "pubsub":
        from apache_beam.io.gcp import pubsub

        if not pubsub.pubsub:
            raise InputError(
                'reading Pub/Sub needs an extra; in the checkout: pip install ".[gcp]"'
            )
        try:
            read = pubsub.ReadFromPubSub(subscription=f"projects/{place}/subscriptions/{name}")
        except ValueError as error:
            raise InputError(f"cannot read {plan.inputs[0]}: {error}") from error
        return pipeline | read
    from apache_beam.io import kafka

    settings = {
        "bootstrap.servers": place,
        "auto.offset.reset": "latest" if plan.skips else "earliest",
        **plan.kafka,
    }
    return pipeline | kafka.ReadFromKafka(settings, [name]) | beam.Values()


class _Step(beam.DoFn):
    """Once a second of Beam's watermark, which also holds ours back while a backlog is read."""

    WAITING = userstate.BagStateSpec("waiting", ElementCoder())
    KEPT = userstate.ReadModifyWriteStateSpec("kept", beam.coders.BytesCoder())
    DUE = userstate.ReadModifyWriteStateSpec("due", beam.coders.VarIntCoder())
    STEP = userstate.TimerSpec("step", TimeDomain.WATERMARK)

    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper

    def process(
        self,
        pair: tuple[int, Any],
        stamp: Any = beam.DoFn.TimestampParam,
        waiting: Any = beam.DoFn.StateParam(WAITING),
        due: Any = beam.DoFn.StateParam(DUE),
        step: Any = beam.DoFn.TimerParam(STEP),
    ) -> None:
        waiting.add(pair[1])
        if due.read() is None:
            due.write(second := stamp.micros // 10**6 + 1)
            step.set(Timestamp(second))

    @userstate.on_timer(STEP)
    def _step(
        self,
        waiting: Any = beam.DoFn.StateParam(WAITING),
        kept: Any = beam.DoFn.StateParam(KEPT),
        due: Any = beam.DoFn.StateParam(DUE),
        now: Any = beam.DoFn.TimestampParam,
    ) -> Iterator[Any]:
        stored, outcome = self._keeper.step(kept.read(), waiting.read(), now.micros)
        kept.write(stored)
        waiting.clear()
        due.clear()
        runner.count("records", outcome.records)
        runner.count("late_records", outcome.late)
        runner.count("bad_records", outcome.unreadable)
        yield outcome


def _batches(elements: list[Any], summary: Timed) -> list[Any]:
    """Among numbers, one time that is text must cost only its own row."""
    try:
        return list(rows.to_batches(elements, summary.reads))
    except InputError:
        if not isinstance(elements[0], dict):
            raise
    spelled = [row | {summary.time: str(row.get(summary.time, ""))} for row in elements]
    return list(rows.to_batches(spelled, summary.reads))


def _rows(outcome: Any, has_revisions: bool) -> list[dict[str, Any]]:
    if outcome.rows is None:
        return []
    return (
        outcome.rows if has_revisions else with_revision(outcome.rows, outcome.number)
    ).to_pylist()
