"""Profiles and overlaps as Beam transforms."""

from collections.abc import Sequence
from typing import Any

import apache_beam as beam

from motherlode import sketches
from motherlode.sketches import items
from motherlode.transforms.beam.combine import display_data
from motherlode.transforms.beam.engine import BeamEngine
from motherlode.transforms.plans import overlap
from motherlode.transforms.plans.profile import profile
from motherlode.transforms.plans.summaries import results


@beam.typehints.with_input_types(Any)
@beam.typehints.with_output_types(dict[str, Any])
class Profile(beam.PTransform):
    """A dict for each statistic of each item, key and window.

    Takes Arrow batches, rows or plain values, and the arguments of `sketches.Profile`.
    """

    def __init__(self, item: Any = None, **parameters: Any) -> None:
        super().__init__()
        self._summary = sketches.Profile(item, **parameters)

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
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
        left, right = (
            overlap.aligned(engine.batches(side, columns), columns, names, self._as_text)
            for side, columns in zip(sides, self._columns, strict=True)
        )
        found = overlap.overlap(left, right, names, **self._parameters)
        return engine.dicts(found.map(lambda each: each.rows.to_batches()))

    def display_data(self) -> dict[str, Any]:
        left, right = map(", ".join, self._columns)
        return {"item": left, "right_item": right, **self._parameters}
