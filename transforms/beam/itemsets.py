"""Itemsets and rules as Beam transforms."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam

from motherlode import sketches
from motherlode.sketches.itemsets.frequent_itemsets import DEFAULT_SUPPORT, ItemsetSummary
from motherlode.transforms.beam.combine import display_data
from motherlode.transforms.beam.engine import BeamEngine
from motherlode.transforms.plans.patterns import frequent_itemsets
from motherlode.transforms.plans.summaries import results


@beam.typehints.with_input_types(Any)
@beam.typehints.with_output_types(dict[str, Any])
class _OverBaskets(beam.PTransform):
    def __init__(self, summary: ItemsetSummary, exact: bool) -> None:
        super().__init__()
        self._summary, self._exact = summary, exact

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        if self._exact and not elements.is_bounded:
            raise sketches.InputError("an exact count reads its input twice, so it must be bounded")
        summary, engine = self._summary, BeamEngine(elements.pipeline)
        rows = elements | "Baskets" >> beam.FlatMap(_as_row, summary.reads)
        batches = engine.batches(rows, summary.reads)
        found = frequent_itemsets(batches, summary, True) if self._exact else batches.fold(summary)
        return engine.dicts(found.map(results))

    def display_data(self) -> dict[str, Any]:
        return {**display_data(self._summary), "exact": self._exact}


def _as_row(element: Any, columns: list[str] | None) -> Iterator[Any]:
    """A list or set is a basket, and so is a plain tuple unless its values have columns."""
    is_basket = isinstance(element, list | set | frozenset) or (
        type(element) is tuple and len(columns or ()) < 2
    )
    yield {columns[0] if columns else "items": list(element)} if is_basket else element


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
