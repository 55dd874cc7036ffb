"""Frequent tree patterns as a Beam transform."""

import json
from collections.abc import Mapping
from typing import Any

import apache_beam as beam

from motherlode import sketches
from motherlode.transforms.beam.patterns import PatternTransform
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.trees import frequent_trees


class FrequentTrees(PatternTransform):
    """A dict for each frequent pattern in each window: `pattern`, `size`, `estimate`, `lower`, `upper`.

    Takes XML or JSON texts, or dicts and lists as JSON; with `item`, rows or Arrow batches that hold such
    texts. The arguments are those of `sketches.FrequentTrees`. With `exact`, it is FREQT or TreeMiner.
    """

    def __init__(
        self, support: float | None = None, *, exact: bool = False, **parameters: Any
    ) -> None:
        super().__init__(sketches.FrequentTrees(support, **parameters), exact)

    def _rows(self, elements: beam.PCollection) -> beam.PCollection:
        return elements if self._summary.reads else elements | "Documents" >> beam.Map(_as_text)

    def _exactly(self, batches: Flow[Any]) -> Flow[Any]:
        return frequent_trees(batches.map(lambda batch: [[batch]]), self._summary)


def _as_text(element: Any) -> Any:
    return json.dumps(element, default=str) if isinstance(element, Mapping | list) else element
