"""Itemsets, rules, episodes and trees as Beam transforms."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import apache_beam as beam

from motherlode import sketches
from motherlode.sketches.errors import InputError
from motherlode.sketches.itemsets.episodes import DEFAULT_SUPPORT as EPISODE_SUPPORT
from motherlode.sketches.itemsets.frequent_itemsets import DEFAULT_SUPPORT
from motherlode.transforms.beam.combine import display_data
from motherlode.transforms.beam.engine import BeamEngine
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.episodes import serial_episodes
from motherlode.transforms.plans.patterns import frequent_itemsets
from motherlode.transforms.plans.summaries import results
from motherlode.transforms.plans.trees import frequent_trees


@beam.typehints.with_input_types(Any)
@beam.typehints.with_output_types(dict[str, Any])
class _Patterns(beam.PTransform):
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


class _OverBaskets(_Patterns):
    def _rows(self, elements: beam.PCollection) -> beam.PCollection:
        return elements | "Baskets" >> beam.FlatMap(_as_row, self._summary.reads)

    def _exactly(self, batches: Flow[Any]) -> Flow[Any]:
        return frequent_itemsets(batches, self._summary, is_exact=True)


class FrequentItemsets(_OverBaskets):
    """A dict for each frequent itemset in each window: `items`, `estimate`, `lower` and `upper`.

    Takes lists of items, rows or Arrow batches, and the arguments of `sketches.FrequentItemsets`.
    With `exact`, a second pass over the input settles the counts that the first could not.
    """

    def __init__(
        self, support: float = DEFAULT_SUPPORT, *, exact: bool = False, **parameters: Any
    ) -> None:
        super().__init__(sketches.FrequentItemsets(support, **parameters), exact)


class AssociationRules(_OverBaskets):
    """A dict for each rule in each window. Like `FrequentItemsets`, for `sketches.AssociationRules`."""

    def __init__(
        self, support: float = DEFAULT_SUPPORT, *, exact: bool = False, **parameters: Any
    ) -> None:
        super().__init__(sketches.AssociationRules(support, **parameters), exact)


class SerialEpisodes(_Patterns):
    """A dict for each frequent episode in each window: `events`, its count and its `support`.

    Takes rows or Arrow batches in any order, and the arguments of `sketches.SerialEpisodes`. Counts are
    exact. One worker holds a window's events, unless `sharded`, which needs bounded input.
    """

    def __init__(
        self,
        support: float = EPISODE_SUPPORT,
        *,
        time: str,
        sharded: bool = False,
        **parameters: Any,
    ) -> None:
        super().__init__(
            sketches.SerialEpisodes(support, time=time, lateness=None, **parameters), sharded
        )

    def _exactly(self, batches: Flow[Any]) -> Flow[Any]:
        return serial_episodes(batches, self._summary)


class FrequentTrees(_Patterns):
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


def _as_row(element: Any, columns: list[str] | None) -> Iterator[Any]:
    """A list or set is a basket, and so is a plain tuple unless its values have columns."""
    is_basket = isinstance(element, list | set | frozenset) or (
        type(element) is tuple and len(columns or ()) < 2
    )
    yield {columns[0] if columns else "items": list(element)} if is_basket else element


def _as_text(element: Any) -> Any:
    return json.dumps(element, default=str) if isinstance(element, Mapping | list) else element
