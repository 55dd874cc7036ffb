"""Frequent items as a Beam transform."""

from typing import Any

import apache_beam as beam

from motherlode import sketches
from motherlode.transforms.beam.combine import display_data
from motherlode.transforms.beam.engine import BeamEngine
from motherlode.transforms.plans.frequent import frequent_items
from motherlode.transforms.plans.summaries import results


@beam.typehints.with_input_types(Any)
@beam.typehints.with_output_types(dict[str, Any])
class FrequentItems(beam.PTransform):
    """A dict for each frequent item in each window: its columns, `estimate`, `lower` and `upper`.

    Takes Arrow batches, rows or plain values, and the arguments of `sketches.FrequentItems`.
    With `exact`, a second pass over the input settles the counts that the first could not.
    """

    def __init__(
        self, support: float | None = None, *, exact: bool = False, **parameters: Any
    ) -> None:
        super().__init__()
        self._summary, self._exact = sketches.FrequentItems(support, **parameters), exact

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        if self._exact and not elements.is_bounded:
            raise sketches.InputError("an exact count reads its input twice, so it must be bounded")
        engine = BeamEngine(elements.pipeline)
        answers = frequent_items(
            engine.batches(elements, self._summary.reads), self._summary, self._exact
        )
        return engine.dicts(answers.map(results))

    def display_data(self) -> dict[str, Any]:
        return {**display_data(self._summary), "exact": self._exact}
