"""A trained model put to work: it answers for each record, and learns no more."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.items import Columns
from motherlode.sketches.measures import CATEGORICAL, NUMERIC
from motherlode.sketches.models.features import lacking
from motherlode.sketches.models.hits import Hits, Tally
from motherlode.sketches.ordered import (
    RECORD_NUMBER,
    ROW,
    OrderedSummary,
    with_numbers,
)
from motherlode.sketches.per_key import PerKey
from motherlode.sketches.summary import Summary


def models_of(summary: Any) -> list[Any]:
    """Each key's model, or the only one. There is always one, though it may be blank."""
    return (summary.summaries or [summary.blank]) if isinstance(summary, PerKey) else [summary]


def numeric_in(summary: Any) -> list[str]:
    """The columns in which every model that has seen a value expects numbers."""
    kinds = [
        pair
        for each in models_of(summary)
        for pair in zip(each.features.names, each.features.kinds, strict=True)
    ]
    worded = {name for name, kind in kinds if kind == CATEGORICAL}
    return [name for name, kind in dict.fromkeys(kinds) if kind == NUMERIC and name not in worded]


def reaching(rows: pa.RecordBatch, min_score: float | None) -> pa.RecordBatch:
    return rows if min_score is None else rows.filter(pc.greater_equal(rows["score"], min_score))


def dealt(summary: Any, batch: pa.RecordBatch) -> Iterator[tuple[int, Any]]:
    """Places in `models_of`, or -1 for an unknown key, each with its rows; None is all of them."""
    if not isinstance(summary, PerKey):
        yield 0, None
        return
    keys = items.select(batch, summary.by)
    for name, family in items.families(keys).items():
        items.agree(name, summary.families.get(name, items.UNKNOWN), family)
    groups = summary.keys.find(keys.columns)
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(batch) else ():
        yield int(groups[rows[0]]), rows


def with_kept(rows: pa.RecordBatch, kept: pa.RecordBatch | None) -> pa.RecordBatch:
    """A result for each record, followed by some of the input's columns."""
    if kept is None:
        return rows
    names = items.result_names(kept.schema.names, rows.schema.names)
    return pa.record_batch([*rows.columns, *kept.columns], [*rows.schema.names, *names])


def kept_columns(batch: pa.RecordBatch, keep: list[str] | None) -> pa.RecordBatch | None:
    if not keep:
        return None
    columns = items.select(batch, keep).columns
    return pa.record_batch([column.cast(items.kept_type(column.type)) for column in columns], keep)


class Predictor(OrderedSummary):
    """Gives the rows that a classifier, `Birch` or `SmartSifter` has for each record.

    The model may be one `PerKey`; a key that it does not know gets nulls. If the records are
    `labelled`, `result()` says how often a classifier was right. With `min_score`, only the
    outliers that reach it get a row.

    >>> from motherlode.sketches import Birch
    >>> places = Birch(2).update({"x": [0, 2, 100, 104, 102]})
    >>> Predictor(places, keep="name").advance({"name": ["near"], "x": [3]}).to_pylist()
    [{'row': 0, 'cluster': 1, 'name': 'near'}]
    """

    def __init__(
        self,
        model: Summary | bytes | str,
        keep: Columns = None,
        labelled: bool = False,
        min_score: float | None = None,
    ) -> None:
        stored = model.to_bytes() if isinstance(model, Summary) else model
        stored = base64.b64decode(stored) if isinstance(stored, str) else bytes(stored)
        self.model: Any = Summary.from_bytes(stored)
        self._models = models_of(self.model)
        first = self._fullest = max(
            self._models, key=lambda each: len(getattr(each, "classes", ()))
        )
        if not hasattr(first, "apply") or not hasattr(first, "features"):
            raise InputError(f"a {first.kind} is no model that answers for records")
        if min_score is not None and "score" not in first.parameters:
            raise InputError(f"a {first.kind} gives no scores, so it takes no least one")
        keep = items.names(keep) or None
        super().__init__(
            model=base64.b64encode(stored).decode(),
            keep=keep,
            labelled=bool(labelled),
            min_score=min_score,
        )
        self._label = [first.label] if labelled and hasattr(first, "label") else []
        self.tally = Tally()
        learnt = (name for each in self._models for name in each.features.names)
        self.needs = list(dict.fromkeys([*self.model.by, *learnt]))

    @property
    def reads(self) -> list[str]:
        return list(dict.fromkeys([*self.needs, *self._label, *(self.parameters["keep"] or ())]))

    @property
    def numeric(self) -> list[str]:
        return numeric_in(self.model)

    @property
    def hits(self) -> Hits:
        return self.tally.hits

    def result(self) -> pa.Table:
        return pa.table({name: [count] for name, count in self.hits._asdict().items()})

    def answers(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The model's own columns, `row` first. Nothing changes, so threads may share this."""
        if missing := [name for name in self.needs if name not in dict(items.leaves(batch.schema))]:
            raise InputError(lacking(missing, "the input"))
        own = list(dict.fromkeys([*self.needs, *self._label, RECORD_NUMBER]))
        batch = items.select(with_numbers(batch, 0), own)
        if not self.model.by:
            return self.model.apply(batch)
        typed, parts, places = self._fullest.apply(batch.slice(0, 0)), [], []
        for group, rows in dealt(self.model, batch):
            made = (self._fullest if group < 0 else self._models[group]).apply(batch.take(rows))
            parts.append((_unanswered(made) if group < 0 else made).cast(typed.schema))
            places.append(rows)
        return pa.concat_batches(parts).take(np.argsort(np.concatenate(places))) if parts else typed

    def rows(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The answers between the key and the kept columns."""
        rows = with_kept(self.answers(batch), kept_columns(batch, self.parameters["keep"]))
        if (keys := kept_columns(batch, self.model.by)) is not None:
            names = items.result_names(self.model.by, rows.schema.names)
            rows = pa.record_batch([*keys.columns, *rows.columns], [*names, *rows.schema.names])
        return reaching(rows, self.parameters["min_score"])

    def beside(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """All of the batch's columns, and then the answers without `row`."""
        answers = self.answers(batch).drop_columns(ROW)
        names = items.result_names(batch.schema.names, answers.schema.names)
        return pa.record_batch([*batch.columns, *answers.columns], [*names, *answers.schema.names])

    def after(self, other: "Predictor") -> "Predictor":
        """This one, going on with the other's count of records and of hits."""
        self.records, self.tally = other.records, other.tally
        return self

    def __repr__(self) -> str:
        return f"Predictor({self.model!r})"

    def _advance(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        rows = self.rows(batch.append_column(RECORD_NUMBER, pa.array(self.record_numbers(batch))))
        if self._label:
            self.tally.add_rows(rows)
        return rows

    def _contents(self) -> dict[str, Any]:
        return self.tally.state()

    def _restore_contents(self, state: dict[str, Any]) -> None:
        self.tally.restore(state)


def _unanswered(rows: pa.RecordBatch) -> pa.RecordBatch:
    known = {name: rows[name] for name in rows.schema.names if name in (ROW, "label")}
    return pa.record_batch(
        {name: known.get(name, pa.nulls(len(rows))) for name in rows.schema.names}
    )
