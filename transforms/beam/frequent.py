"""Frequent items as a Beam transform."""

from typing import Any

import apache_beam as beam

from motherlode import sketches
from motherlode.sketches.windows.models import in_time, split_time_arguments
from motherlode.transforms.beam.combine import display_data
from motherlode.transforms.beam.engine import BeamEngine
from motherlode.transforms.beam.live import Results
from motherlode.transforms.beam.panes import has_one_pane
from motherlode.transforms.plans.frequent import frequent_items
from motherlode.transforms.plans.summaries import results


@beam.typehints.with_input_types(Any)
@beam.typehints.with_output_types(dict[str, Any])
class FrequentItems(beam.PTransform):
    """A dict for each frequent item in each window: its columns, `estimate`, `lower` and `upper`.

    Takes Arrow batches, rows or plain values, and the arguments of `sketches.FrequentItems`.
    With `exact`, a second pass over the input settles the counts that the first could not; where
    there can be none, as on a stream, every item is counted. With `window`, `slide`, `half_life`,
    `time` or `timezone`, it is `Results` of that summary.
    """

    def __init__(
        self,
        support: float | None = None,
        *,
        exact: bool = False,
        lateness: Any = "2h",
        **parameters: Any,
    ) -> None:
        super().__init__()
        self._timely, parameters = split_time_arguments(parameters)
        self._summary, self._exact = sketches.FrequentItems(support, **parameters), exact
        self._lateness = lateness

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        if self._timely or not (elements.is_bounded and has_one_pane(elements)):
            parameters: Any = self._summary.parameters | ({"method": "full"} if self._exact else {})
            return elements | Results(
                in_time(sketches.FrequentItems(**parameters), **self._timely), self._lateness
            )
        engine = BeamEngine(elements.pipeline)
        answers = frequent_items(
            engine.batches(elements, self._summary.reads), self._summary, self._exact
        )
        return engine.dicts(answers.map(results))

    def display_data(self) -> dict[str, Any]:
        return {**display_data(self._summary), "exact": self._exact}
