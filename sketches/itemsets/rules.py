"""Association rules from frequent itemsets (Agrawal and Srikant 1994)."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
import pyarrow as pa

from motherlode.sketches.errors import InputError, check_limits
from motherlode.sketches.frequency.ranking import least_counts
from motherlode.sketches.itemsets.frequent_itemsets import DEFAULT_SUPPORT, ItemsetSummary
from motherlode.sketches.itemsets.subsets import Subsets, spelled
from motherlode.sketches.kernel import Array
from motherlode.sketches.patterns.lattice import NONE, Lattice

DEFAULT_CONFIDENCE = 0.5
MEASURES = ("support", "confidence", "lift", "count", "confidence_lower", "confidence_upper")


class AssociationRules(ItemsetSummary):
    """Rules "a basket with the antecedent also holds the consequent", the highest lift first.

    `support` is the share of baskets with both, and `count` their number. `confidence` is their share
    of those with the antecedent, and `lift` is that over the consequent's own share. The true
    confidence lies from `confidence_lower` to `confidence_upper`, and no rule that holds is missed.

    >>> rules = AssociationRules(0.5, confidence=0.9).update([["tea", "milk"], ["tea"]])
    >>> rules.result().select(["antecedent", "consequent", "confidence"]).to_pylist()
    [{'antecedent': ['milk'], 'consequent': ['tea'], 'confidence': 1.0}]

    Args:
        confidence: the least confidence.
        max_consequent: the most items in a consequent. The others are those of `FrequentItemsets`.
    """

    def __init__(
        self,
        support: float = DEFAULT_SUPPORT,
        *,
        confidence: float = DEFAULT_CONFIDENCE,
        max_consequent: int = 1,
        min_count: int | None = None,
        item: str | Sequence[str] | None = None,
        separator: str | None = None,
        method: str | None = None,
        error: float | None = None,
        max_size: int | None = None,
        memory: int | None = None,
        seed: int = 0,
        gives_up: bool | None = None,
    ) -> None:
        if not 0 <= confidence <= 1:
            raise InputError(f"the confidence is a share from 0 to 1, like 0.5, not {confidence:g}")
        check_limits(max_consequent=max_consequent)
        self.confidence, self.max_consequent = float(confidence), max_consequent
        own = {"confidence": self.confidence, "max_consequent": max_consequent}
        super().__init__(
            support,
            item,
            separator,
            method,
            error,
            max_size,
            memory,
            seed=seed,
            min_count=min_count,
            gives_up=gives_up,
            **own,
        )

    def _rows(self, found: Lattice, entries: Array) -> pa.Table:
        both, antecedents, consequents = np.concatenate(list(self._rules(found, entries)), axis=1)
        count, lower, upper = self._bounds(found, both)
        given, least_given, most_given = self._bounds(found, antecedents)
        confidence = count / np.maximum(given, count).clip(1e-300)
        usual = np.maximum(self._bounds(found, consequents)[0], count).clip(1e-300)
        measures = [count / (self.total or 1), confidence, confidence * self.total / usual, count]
        measures += [lower / np.maximum(most_given, upper), upper / np.maximum(least_given, upper)]
        values = self._vocabulary.values()
        (left, left_places), (right, right_places) = (
            spelled(found, side, values) for side in (antecedents, consequents)
        )
        order = np.lexsort((right_places, left_places, -count, -confidence, -measures[2].round(9)))
        return pa.table([left, right, *measures], ["antecedent", "consequent", *MEASURES]).take(
            order
        )

    def _rules(self, found: Lattice, entries: Array) -> Iterator[Array]:
        """Rows of itemsets, antecedents and consequents. A consequent grows only from a rule that holds."""
        subsets, count = Subsets(found), 0
        yield np.zeros((3, 0), np.int64)
        for both in np.array_split(entries, len(entries) // (1 << 14) + 1):
            antecedents, lasts = both, np.full(len(both), NONE)
            for _ in range(min(self.max_consequent, 64)):
                rows, moved = subsets.members(antecedents)
                both, antecedents = both[rows], subsets.without(antecedents[rows], moved)
                consequents = subsets.without(both, antecedents)
                holds = (moved > lasts[rows]) & (antecedents != NONE) & (consequents != NONE)
                holds &= found.uppers[both] >= self._least_count_given(found.lowers[antecedents])
                both, antecedents, lasts = both[holds], antecedents[holds], moved[holds]
                yield np.array([both, antecedents, consequents[holds]])
                if (count := count + len(both)) > self._most_patterns:
                    raise InputError(
                        f"too many rules to list in {self.memory / 1e6:,.0f} MB of --memory; "
                        "raise --support or --confidence, or give a --max-size"
                    )

    def _least_count_given(self, counts: Array) -> Array:
        if self.is_weighed:
            return counts * self.confidence * (1 - 2**-40)
        return least_counts(counts.astype(np.int64), Fraction(str(self.confidence)))
