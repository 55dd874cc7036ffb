"""What all classifiers share: labels, their running score, and scikit-learn's methods."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, items
from motherlode.sketches.errors import InputError
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import Array, kernel
from motherlode.sketches.keys import distinct
from motherlode.sketches.models.features import Features, as_table
from motherlode.sketches.models.hits import Hits
from motherlode.sketches.models.labels import respelled
from motherlode.sketches.ordered import ROW, OrderedSummary, without_numbers

LABEL = "label"
RESULT_COLUMNS = (ROW, "prediction", "probability", LABEL)


class Classifier(OrderedSummary):
    def __init__(
        self, label: str, columns: Columns, categorical: Columns, keep: Columns, **others: Any
    ) -> None:
        if not isinstance(label, str):
            raise InputError(f"the label is the name of one column, not {label!r}")
        columns, categorical = items.names(columns) or None, items.names(categorical) or None
        super().__init__(
            label=label,
            columns=columns,
            categorical=categorical,
            keep=items.names(keep) or None,
            **others,
        )
        self.label = label

    @property
    def reads(self) -> list[str] | None:
        named = self.parameters["columns"]
        return named and list(dict.fromkeys([*named, self.label, *(self.parameters["keep"] or ())]))

    @property
    @abstractmethod
    def features(self) -> Features: ...

    @property
    @abstractmethod
    def classes(self) -> pa.Array:
        """In the order of the columns of `chances`."""

    @property
    @abstractmethod
    def hits(self) -> Hits: ...

    @abstractmethod
    def chances(self, batch: pa.RecordBatch, rows: Array) -> Array:
        """For each record, the chance of each class. It learns nothing, and threads may share it."""

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The rows that `advance` gives, without learning. `label` is there if the batch has it."""
        batch, rows = without_numbers(batch)
        rows = np.arange(len(batch)) if rows is None else rows
        is_labelled = self.label in dict(items.leaves(batch.schema))
        labels = None
        if is_labelled:
            values, spread = self.labels_in(batch)
            labels = spread(values)
        return self._rows(rows, *likeliest(self.chances(batch, rows)), labels)

    def labels_in(self, batch: pa.RecordBatch) -> tuple[pa.Array, Callable[[Any], Any]]:
        """As `distinct` gives them, in the type and spelling of the known classes, so that a model
        from CSV fits Parquet."""
        labels, spread = distinct(items.select(batch, [self.label])[0])
        family = items.family(self.label, labels.type)
        if family == "float":
            labels = pc.if_else(pc.is_nan(labels), None, labels)
        kind = self.classes.type if len(self.classes) else items.kept_type(labels.type)
        try:
            is_text = kind != pa.binary() and pa.string() in (kind, items.kept_type(labels.type))
            labels = respelled(labels.cast(pa.string() if is_text else kind), self.classes)
            return labels.cast(kind), spread
        except pa.ArrowException:
            known = items.family(self.label, kind)
            raise InputError(f'the type of "{self.label}" differs: {known} and {family}') from None

    def _rows(
        self, rows: Array, best: Array, chance: Array, labels: pa.Array | None
    ) -> pa.RecordBatch:
        unknown = best < 0 if best.min(initial=0) < 0 else None
        classes = self.classes if labels is None else self.classes.cast(labels.type)
        made = [
            pa.array(rows),
            classes.take(pa.array(best, mask=unknown)),
            pa.array(chance, mask=unknown),
        ]
        made += [] if labels is None else [labels]
        return pa.record_batch(made, RESULT_COLUMNS[: len(made)])

    def _batches(self, data: Any) -> Iterator[pa.RecordBatch]:
        return super()._batches(as_table(data))

    # What follows is scikit-learn's interface.

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from a matrix or a table. Classes may come at any time, so `classes` is not needed."""
        table, labels = items.as_table(as_table(X)), items.as_column(y)
        if len(labels) != len(table):
            raise InputError(f"there are {len(table):,} records but {len(labels):,} labels")
        if self.label in table.column_names:
            raise InputError(f'"{self.label}" cannot be both the label and a feature')
        return self.update(table.append_column(self.label, labels))

    def fit(self, X: Any, y: Any) -> Self:
        """Forget everything, and learn."""
        return self.set_params().partial_fit(X, y)

    @property
    def classes_(self) -> Array:
        return self.classes.sort().to_numpy(zero_copy_only=False)

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`."""
        return self._all_chances(X)[:, pc.sort_indices(self.classes).to_numpy()]

    def predict(self, X: Any) -> Array:
        return self.classes.to_numpy(zero_copy_only=False)[self._all_chances(X).argmax(axis=1)]

    def score(self, X: Any, y: Any) -> float:
        return float(np.mean(self.predict(X) == np.asarray(y)))

    def _all_chances(self, X: Any) -> Array:
        if not len(self.classes):
            raise InputError("the model has learnt nothing yet")
        parts, start = [], 0
        for batch in self._batches(X):
            parts.append(self.chances(batch, np.arange(start, start := start + len(batch))))
        return np.concatenate(parts)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self.parameters)

    def set_params(self, **changed: Any) -> Self:
        """Start afresh with other parameters."""
        vars(self).update(vars(type(self)(**self.parameters | changed)))
        return self

    def __sklearn_clone__(self) -> Self:
        return self.empty()

    def __sklearn_is_fitted__(self) -> bool:
        return len(self.classes) > 0

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # only it asks

        return utils.Tags(
            "classifier",
            utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(),
            input_tags=utils.InputTags(allow_nan=True, string=True),
        )


def likeliest(chances: Array) -> tuple[Array, Array]:
    """Each record's likeliest class, or -1 if none has a chance, and that chance."""
    best, chance = np.empty(len(chances), np.int32), np.empty(len(chances))
    _likeliest(buffers.frozen(chances), best, chance)
    return best, chance


@kernel
def _likeliest(chances: Array, best: Array, chance: Array) -> None:
    for row in range(len(chances)):
        leader, most = -1, 0.0
        for each in range(chances.shape[1]):
            leader = each if chances[row, each] > most else leader
            most = max(most, chances[row, each])
        best[row], chance[row] = leader, min(most, 1.0)
