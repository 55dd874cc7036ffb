"""How often predictions were right, beside two guesses that need no model."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers
from motherlode.sketches.encoding import checked
from motherlode.sketches.kernel import Array, kernel
from motherlode.sketches.models.categories import Categories

MOST_CLASSES = 1000
_LAST, _COMMONEST = range(2)


class Hits(NamedTuple):
    """Of the labelled records, how many were predicted rightly."""

    labelled: int = 0
    model: int = 0
    majority: int = 0  # by the commonest class so far
    same_as_last: int = 0

    def plus(self, other: "Hits") -> "Hits":
        return Hits(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))


class Tally:
    def __init__(self) -> None:
        self.classes = Categories()
        self._hits, self._counts = np.zeros(len(Hits()), np.int64), np.zeros(0, np.int64)
        self._guesses = np.full(2, -1)  # the _LAST class and the _COMMONEST

    @property
    def hits(self) -> Hits:
        return Hits(*self._hits.tolist())

    def add(self, labels: Array, predicted: Array) -> None:
        """Both by their numbers among `classes`; -1 is none."""
        self._counts = buffers.resized(self._counts, len(self.classes))
        _count(*map(buffers.frozen, (labels, predicted)), self._counts, self._guesses, self._hits)

    def add_rows(self, rows: pa.RecordBatch) -> None:
        """The next of a classifier's rows."""
        self.classes, labels = self.classes.extended(rows["label"], 2**31 - 1)
        self.add(labels, self.classes.find(rows["prediction"].cast(rows["label"].type)))

    def state(self) -> dict[str, Any]:
        return {
            "classes": pa.record_batch({"label": self.classes.values}),
            "class_counts": self._counts,
            "guesses": self._guesses,
            "hits": self._hits,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.classes = Categories.stored(state["classes"]["label"])
        self._counts = checked(state["class_counts"], np.int64, len(self.classes), 0)
        self._guesses = checked(state["guesses"], np.int64, 2, -1, len(self.classes) - 1)
        self._hits = checked(state["hits"], np.int64, len(Hits()), 0)


@kernel
def _count(labels: Array, predicted: Array, counts: Array, guesses: Array, hits: Array) -> None:
    last, commonest = guesses[_LAST], guesses[_COMMONEST]
    labelled = by_model = by_majority = by_last = 0
    for row in range(len(labels)):
        label = labels[row]
        if label >= 0:
            labelled, by_model = labelled + 1, by_model + (predicted[row] == label)
            by_majority, by_last = by_majority + (commonest == label), by_last + (last == label)
            counts[label] += 1
            if commonest < 0 or counts[label] > counts[commonest]:
                commonest = label
            last = label
    guesses[_LAST], guesses[_COMMONEST] = last, commonest
    for place, count in enumerate((labelled, by_model, by_majority, by_last)):
        hits[place] += count
