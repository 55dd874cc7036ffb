"""Classifiers, clusters and outliers as Beam transforms."""

from typing import Any

import apache_beam as beam

from motherlode import sketches
from motherlode.sketches.items import Columns
from motherlode.sketches.models.methods import classifier
from motherlode.sketches.per_key import per_key
from motherlode.sketches.windows.models import in_time, split_time_arguments
from motherlode.transforms.beam.combine import display_data
from motherlode.transforms.beam.engine import BeamEngine
from motherlode.transforms.beam.live import Results
from motherlode.transforms.beam.ordered import Scan
from motherlode.transforms.beam.panes import has_one_pane
from motherlode.transforms.beam.rows import Row
from motherlode.transforms.plans import models
from motherlode.transforms.sequencer import Lateness


class Classify(Scan):
    """A dict for each record, predicted before it is learnt: `row`, `prediction`, `probability`, `label`.

    Takes the arguments of `Scan`, and of `sketches.HoeffdingTree` or, with the method "ensemble",
    of `sketches.TreeEnsemble`. To train in parallel, `Summarize` a `sketches.ShardedTrees`.
    """

    def __init__(
        self,
        label: str,
        *,
        method: str = "vfdt",
        by: Columns = None,
        time: str | None = None,
        keep: Columns = None,
        lateness: Lateness = 0,
        **parameters: Any,
    ) -> None:
        learner = models.in_order(classifier(label, method, **parameters))
        super().__init__(learner, by=by, time=time, keep=keep, lateness=lateness)


class Outliers(Scan):
    """A dict for each record: `row`, `score` and `reason`.

    Takes the arguments of `Scan` and of `sketches.SmartSifter`.
    """

    def __init__(
        self,
        columns: Columns = None,
        *,
        by: Columns = None,
        time: str | None = None,
        keep: Columns = None,
        lateness: Lateness = 0,
        **parameters: Any,
    ) -> None:
        sifter = sketches.SmartSifter(columns, **parameters)
        super().__init__(sifter, by=by, time=time, keep=keep, lateness=lateness)


@beam.typehints.with_input_types(Any)
@beam.typehints.with_output_types(Row)
class Cluster(beam.PTransform):
    """A dict for each cluster of each key and window: `cluster`, `size`, `radius` and `center`.

    Takes the arguments of `sketches.Birch`. With `assign`, it gives each record instead, with its
    `cluster`. That and `refine` make a second pass, so the input must be bounded. With `window`,
    `slide`, `half_life`, `time` or `timezone`, it is `Results` of that summary.
    """

    def __init__(
        self,
        clusters: int | None = None,
        *,
        by: Columns = None,
        refine: bool = False,
        assign: bool = False,
        lateness: Any = "2h",
        **parameters: Any,
    ) -> None:
        super().__init__()
        self._timely, parameters = split_time_arguments(parameters)
        self._lateness = lateness
        self._birch, self._refine, self._assign = (
            sketches.Birch(clusters, **parameters),
            refine,
            assign,
        )
        self._summary = per_key(self._birch, by)

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        if self._timely or not (elements.is_bounded and has_one_pane(elements)):
            models.refuse_second_pass(self._refine or self._assign)
            return elements | Results(in_time(self._summary, **self._timely), self._lateness)
        engine = BeamEngine(elements.pipeline)
        batches = engine.batches(elements, None if self._assign else self._summary.reads)
        return engine.dicts(models.cluster(batches, self._summary, self._refine, self._assign))

    def display_data(self) -> dict[str, Any]:
        return display_data(self._birch) | {"by": ", ".join(self._summary.by)}


@beam.typehints.with_input_types(Any)
@beam.typehints.with_output_types(Row)
class Predict(beam.PTransform):
    """Each record as a dict, with what a trained classifier, `Birch` or `SmartSifter` says of it.

    The model may be given as its bytes. It learns nothing, so all workers share the records.
    """

    def __init__(self, model: sketches.Summary | bytes) -> None:
        super().__init__()
        self._predictor = sketches.Predictor(model)

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        engine, predictor = BeamEngine(elements.pipeline), self._predictor
        return engine.dicts(
            engine.batches(elements, None).map(lambda batch: [predictor.beside(batch)])
        )
