"""Profiles and overlaps as Beam transforms."""

from collections.abc import Sequence
from typing import Any

import apache_beam as beam

from motherlode import sketches
from motherlode.sketches import items
from motherlode.sketches.windows.models import in_time, split_time_arguments
from motherlode.transforms.beam import rows
from motherlode.transforms.beam.coder import Element
from motherlode.transforms.beam.combine import PairFn, display_data
from motherlode.transforms.beam.engine import BeamEngine
from motherlode.transforms.beam.live import Results
from motherlode.transforms.beam.panes import has_one_pane
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans import overlap
from motherlode.transforms.plans.profile import profile
from motherlode.transforms.plans.summaries import results


@beam.typehints.with_input_types(Any)
@beam.typehints.with_output_types(dict[str, Any])
class Profile(beam.PTransform):
    """A dict for each statistic of each item, key and window.

    Takes Arrow batches, rows or plain values, and the arguments of `sketches.Profile`. Time is as
    in `FrequentItems`.
    """

    def __init__(self, item: Any = None, *, lateness: Any = "2h", **parameters: Any) -> None:
        super().__init__()
        self._timely, parameters = split_time_arguments(parameters)
        self._summary, self._lateness = sketches.Profile(item, **parameters), lateness

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        if self._timely or not has_one_pane(elements):  # a pane then has one summary of all keys
            return elements | Results(in_time(self._summary, **self._timely), self._lateness)
        engine = BeamEngine(elements.pipeline)
        return engine.dicts(
            profile(engine.batches(elements, self._summary.reads), self._summary).map(results)
        )

    def display_data(self) -> dict[str, Any]:
        return display_data(self._summary)


@beam.typehints.with_output_types(dict[str, Any])
class Overlap(beam.PTransform):
    """For `(left, right) | Overlap(...)`: a dict for each statistic, or each of the join's `top` keys.

    Beam does not know the items' types in advance, so to match integers with text by their
    spelling, pass `as_text=True`.
    """

    def __init__(
        self,
        item: str | Sequence[str] = items.PLAIN_COLUMN,
        *,
        right_item: str | Sequence[str] | None = None,
        as_text: bool = False,
        **parameters: Any,
    ) -> None:
        super().__init__()
        self._columns = items.names(item), items.names(right_item or item)
        items.check_comparable(*(dict.fromkeys(side, items.UNKNOWN) for side in self._columns))
        self._as_text, self._parameters = range(len(self._columns[0]) * as_text), parameters

    def expand(self, sides: Sequence[beam.PCollection]) -> beam.PCollection:
        engine, names = BeamEngine(sides[0].pipeline), self._columns[0]
        if not (self._parameters.get("top") or all(map(has_one_pane, sides))):
            return self._in_panes(engine, sides)
        left, right = (
            overlap.aligned(engine.batches(side, columns), columns, names, self._as_text)
            for side, columns in zip(sides, self._columns, strict=True)
        )
        found = overlap.overlap(left, right, names, **self._parameters)
        return engine.dicts(found.map(lambda each: each.rows.to_batches()))

    def _in_panes(self, engine: BeamEngine, sides: Sequence[beam.PCollection]) -> beam.PCollection:
        """Under triggers or sessions both sides go through one combiner, so they share its panes."""
        columns, as_text = self._columns, self._as_text
        parameters = {name: value for name, value in self._parameters.items() if name != "top"}

        def batches(side: int, elements: list[Any]) -> Any:
            for batch in rows.to_batches(elements, columns[side]):
                yield from overlap.align(columns[side], columns[0], as_text, batch)

        tagged = [
            each | f"Side{n}" >> beam.Map(lambda element, n=n: (n, element))
            for n, each in enumerate(sides)
        ]
        both = beam.CombineGlobally(PairFn(overlap.comparing(columns[0], **parameters), batches))
        pairs = tagged | beam.Flatten() | both.without_defaults().with_output_types(Element)
        return engine.dicts(
            Flow(engine, pairs).map(lambda pair: pair[0].overlap(pair[1]).to_batches())
        )

    def display_data(self) -> dict[str, Any]:
        left, right = map(", ".join, self._columns)
        return {"item": left, "right_item": right, **self._parameters}
