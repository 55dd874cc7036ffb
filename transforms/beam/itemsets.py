"""Itemsets and rules as Beam transforms."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam

from motherlode import sketches
from motherlode.sketches.itemsets.frequent_itemsets import DEFAULT_SUPPORT
from motherlode.transforms.beam.patterns import PatternTransform
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.patterns import frequent_itemsets


class _OverBaskets(PatternTransform):
    def _rows(self, elements: beam.PCollection) -> beam.PCollection:
        return elements | "Baskets" >> beam.FlatMap(_as_row, self._summary.reads)

    def _exactly(self, batches: Flow[Any]) -> Flow[Any]:
        return frequent_itemsets(batches, self._summary, is_exact=True)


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
