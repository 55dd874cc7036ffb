"""What the Beam transforms that find patterns share."""

from typing import Any

import apache_beam as beam

from motherlode.sketches.errors import InputError
from motherlode.transforms.beam.combine import display_data
from motherlode.transforms.beam.engine import BeamEngine
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.summaries import results


@beam.typehints.with_input_types(Any)
@beam.typehints.with_output_types(dict[str, Any])
class PatternTransform(beam.PTransform):
    """One combine, under any windows and triggers; or a plan of several passes."""

    def __init__(self, summary: Any, rereads: bool) -> None:
        super().__init__()
        self._summary, self._rereads = summary, rereads

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        if self._rereads and not elements.is_bounded:
            raise InputError("this reads its input twice, so it must be bounded")
        engine = BeamEngine(elements.pipeline)
        batches = engine.batches(self._rows(elements), self._summary.reads)
        found = self._exactly(batches) if self._rereads else batches.fold(self._summary)
        return engine.dicts(found.map(results))

    def display_data(self) -> dict[str, Any]:
        return {**display_data(self._summary), "two passes": self._rereads}

    def _rows(self, elements: beam.PCollection) -> beam.PCollection:
        return elements

    def _exactly(self, batches: Flow[Any]) -> Flow[Any]:
        raise NotImplementedError
