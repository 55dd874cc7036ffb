"""SmartSifter (Yamanishi, Takeuchi, Williams and Milne 2000): how odd each record is, as it comes.

A score is in nats: the rarity of the record's categories, plus the oddness of its numbers among
records with those categories. No score depends on how the stream is cut into batches.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, hashing, items
from motherlode.sketches.encoding import checked, fill, require
from motherlode.sketches.errors import InputError, whole_number
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import U64, Array
from motherlode.sketches.measures import LARGEST
from motherlode.sketches.models import mixtures
from motherlode.sketches.models.features import Features, as_table
from motherlode.sketches.models.gaussians import TURN, WEIGHT, Gaussians
from motherlode.sketches.models.mixtures import (
    BINS,
    BUCKETS,
    Categories,
    Model,
    Numbers,
    components,
)
from motherlode.sketches.models.predictor import kept_columns, reaching, with_kept
from motherlode.sketches.ordered import ROW, OrderedSummary, joined_rows, one_batch, without_numbers

RESULT_COLUMNS = (ROW, "score", "reason")
SCORES = ("hellinger", "log-loss")
WARM_UP = 100  # records that are held until the columns' spreads are known
MOST_NUMERIC = 500  # columns; time and memory grow with their square
_FOLDS = 5
_MOST_CELLS, _MOST_NUMBERS = 256, 4_000_000


class SmartSifter(OrderedSummary):
    """Scores each record before learning it. `result()` gives the `top` highest.

    A record's weight halves every `half_life` records. The first 100 are scored together once they
    have come, each by a model of others, or by `finish()` if the stream is shorter. With `min_score`,
    only the records that reach it get a row. `keep` names columns to carry into the rows.

    >>> sizes = [500 + n * 7 % 45 for n in range(1000)]
    >>> sizes[700] = 90_000
    >>> sifter = SmartSifter(top=1).update({"kind": ["get", "put"] * 500, "bytes": sizes})
    >>> sifter.result().select(["row", "reason"]).to_pylist()
    [{'row': 700, 'reason': 'bytes'}]
    """

    def __init__(
        self,
        columns: Columns = None,
        *,
        categorical: Columns = None,
        keep: Columns = None,
        top: int = 100,
        min_score: float | None = None,
        half_life: int = 50_000,
        score: str = "hellinger",
    ) -> None:
        if score not in SCORES:
            raise InputError(f"the score is one of {', '.join(SCORES)}, not {score!r}")
        columns, categorical = items.names(columns) or None, items.names(categorical) or None
        super().__init__(
            columns=columns,
            categorical=categorical,
            keep=items.names(keep) or None,
            top=whole_number("top", top, 1, 10**9),
            min_score=None if min_score is None else float(min_score),
            half_life=whole_number("the half-life", half_life, 10, 10**15),
            score=score,
        )
        self.features = Features(columns, categorical)
        self._model: Model | None = None
        self._held = np.zeros((0, 0))
        # Rows of the result: the held records', as yet without scores, and the highest.
        kept = pa.record_batch(dict.fromkeys(items.names(keep), pa.nulls(0))) if keep else None
        self._held_rows = self._top = self._rows(np.zeros(0, np.int64), kept)

    @property
    def reads(self) -> list[str] | None:
        named = self.parameters["columns"]
        return named and list(dict.fromkeys([*named, *(self.parameters["keep"] or ())]))

    def result(self) -> pa.Table:
        return pa.table(self._highest(self._scored_held()))

    def finish(self) -> pa.RecordBatch:
        return reaching(self._scored_held(), self.parameters["min_score"])

    def _scored_held(self) -> pa.RecordBatch:
        """Each fold of the held records is scored by a model of the others, so none hides behind
        itself."""
        if not (count := len(self._held)):
            return self._held_rows
        scores, reasons, blank = np.zeros(count), np.zeros(count, np.int64), self._new_model()
        # Where hardly any record differs, those that do are odd, and are no measure of the spread.
        differing = (np.abs(self._held[:, blank.numbers.places] - blank.numbers.centres) > 0).sum(
            axis=0
        )
        blank.numbers.spreads[differing * 20 <= count] /= 20
        for fold in range(min(_FOLDS, count)):
            is_own = np.arange(count) % _FOLDS == fold
            model = self._run(deepcopy(blank), self._held[~is_own])[0]
            _, scores[is_own], reasons[is_own] = self._run(
                _with_spare(model), self._held[is_own], False
            )
        return self._scored(self._held_rows, scores, reasons)

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Each record's `row`, `score` and `reason`, without learning."""
        batch, numbers = without_numbers(batch)
        numbers = np.arange(len(batch)) if numbers is None else numbers
        rows = self._rows(numbers, None)
        if not self.records:
            return rows
        model = _with_spare(self._model or self._run(self._new_model(), self._held)[0])
        scores, reasons = np.empty(len(batch)), np.empty(len(batch), np.int64)
        for part, records in self.features.read(batch, numbers, False).coded(_hashed).blocks():
            _, scores[part], reasons[part] = self._run(model, records, False)
        return self._scored(rows, scores, reasons)

    def _batches(self, data: Any) -> Iterator[pa.RecordBatch]:
        return super()._batches(as_table(data))

    def _advance(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        numbers = self.record_numbers(batch)
        rows, parts = self._rows(numbers, kept_columns(batch, self.parameters["keep"])), []
        for part, records in self.features.read(batch, numbers).coded(_hashed).blocks():
            own = rows[part]
            if not self._model:
                room = WARM_UP - len(self._held)
                self._held = np.r_[self._held.reshape(-1, records.shape[1]), records[:room]]
                first = own.take(np.arange(min(room, len(own))))  # a copy
                self._held_rows = _joined([self._held_rows, first])
                if len(self._held) < WARM_UP:
                    continue
                parts.append(self._scored_held())
                self._model = self._run(self._new_model(), self._held)[0]
                self._held, own, records = np.zeros((0, 0)), own[room:], records[room:]
            self._model, scores, reasons = self._run(self._model, records)
            parts.append(self._scored(own, scores, reasons))
        if not len(self._held):
            self._held_rows = rows.take(np.zeros(0, np.int64))
        scored = _joined([rows[:0], *parts])
        self._top = self._highest(scored)
        return reaching(scored, self.parameters["min_score"])

    def _new_model(self) -> Model:
        """One that has learnt nothing, for columns like those of the held records."""
        held, is_categorical = self._held, self.features.is_categorical()
        is_blank = np.isnan(held).all(axis=0)
        numeric = np.flatnonzero(~is_categorical | is_blank)
        if len(numeric) > MOST_NUMERIC:
            raise InputError(
                f"outliers are found in up to {MOST_NUMERIC} numeric columns, not {len(numeric)}"
            )
        centres = _medians(held[:, numeric])
        gaps = np.abs(held[:, numeric] - centres)
        spreads = np.nan_to_num(1.5 * _medians(np.where(gaps > 0, gaps, np.nan)))
        categorical = np.flatnonzero(is_categorical | is_blank)
        in_cell = _cell_columns(held[:, categorical])
        return _blank_model(numeric, centres, spreads, categorical, in_cell)

    def _run(self, model: Any, records: Array, learns: bool = True) -> tuple[Model, Array, Array]:
        """The model, perhaps in larger arrays, and the records' scores and reasons."""
        width, records = len(model.numbers.places), np.ascontiguousarray(records)
        settings = mixtures.Settings(
            2 ** (1 / self.parameters["half_life"]),
            _most_cells(width),
            self.parameters["score"] == "log-loss",
            learns,
        )
        gaps, pulls = np.zeros((2, components(width), width))
        scratch = mixtures.Scratch(
            self.features.is_categorical(), np.zeros(width), gaps, pulls, np.zeros(len(gaps))
        )
        scores, reasons, row = np.empty(len(records)), np.empty(len(records), np.int64), 0
        while (row := mixtures.run(model, settings, scratch, records, scores, reasons, row)) < len(
            records
        ):
            model = _with_cells(model, min(2 * len(model.keys), settings.most_cells))
        return model, scores, reasons

    def _highest(self, more: pa.RecordBatch) -> pa.RecordBatch:
        top, scores = self.parameters["top"], buffers.values(more["score"])
        if len(more) > top:
            more = more.take(items.leaders(scores, top))
        both = _joined([self._top, more])
        return both.take(
            np.lexsort((buffers.values(both[ROW]), -buffers.values(both["score"])))[:top]
        )

    def _rows(self, numbers: Array, kept: pa.RecordBatch | None) -> pa.RecordBatch:
        blanks = [pa.nulls(len(numbers), kind) for kind in (pa.float64(), pa.string())]
        return with_kept(pa.record_batch([numbers, *blanks], RESULT_COLUMNS), kept)

    def _scored(self, rows: pa.RecordBatch, scores: Array, reasons: Array) -> pa.RecordBatch:
        named = pa.array(self.features.names, pa.string()).take(reasons)
        return rows.set_column(1, "score", pa.array(scores)).set_column(2, "reason", named)

    def _contents(self) -> dict[str, Any]:
        state = self.features.state() | {"top": self._top, "held_rows": self._held_rows}
        if not (model := self._model):
            return state | {"held": self._held.ravel()}
        cells = len(np.trim_zeros(model.counts, "b"))
        is_used = model.gaussians.tallies[:, WEIGHT] > 0
        return state | {
            "clock": model.clock,
            "numbers": _flat(model.numbers),
            "categories": _flat(model.categories),
            "keys": model.keys[:cells],
            "counts": model.counts[:cells],
            "used": np.flatnonzero(is_used),
            "gaussians": _flat(model.gaussians, is_used),
        }

    def _restore_contents(self, state: dict[str, Any]) -> None:
        self.features.restore(state)
        width, usual = len(self.features.names), self._top.schema
        self._top, self._held_rows = state["top"], state["held_rows"]
        require(self._top.schema.types[:3] == usual.types[:3], "bad rows")
        require(self._held_rows.schema.types[:3] == usual.types[:3], "bad rows")
        require(self._top.schema.names == self._held_rows.schema.names == usual.names, "bad rows")
        joined_rows([self._top, self._held_rows])
        if "held" not in state:
            require(not len(self._held_rows), "bad rows")
            self._model = _stored_model(state, width)
            return
        count = len(self._held_rows)
        self._held = checked(state["held"], np.float64, count * width).reshape(count, width)
        require(
            count == self.records < WARM_UP and (width or not count), "too many records are held"
        )
        require(not (np.abs(self._held) > LARGEST).any(), "a value is too large")


def _hashed(_place: int, column: pa.Array) -> Array:
    """A category is known by 52 bits of its fingerprint, which a float holds."""
    codes = (hashing.fingerprints([column])[:, 0] >> U64(12)).astype(np.float64)
    return np.where(buffers.flags(column.is_null()), np.nan, codes) if column.null_count else codes


def _joined(parts: list[pa.RecordBatch]) -> pa.RecordBatch:
    return one_batch(joined_rows(parts))


def _medians(records: Array) -> Array:
    """Of each column's values, the lower of the middle two; NaN if it has none."""
    middle = np.maximum((~np.isnan(records)).sum(axis=0) - 1, 0) // 2
    return np.sort(records, axis=0)[middle, np.arange(records.shape[1])]


def _cell_columns(codes: Array) -> Array:
    """Those with the fewest values, as long as each cell gets a few records. Addresses and
    identifiers would give each record a cell of its own."""
    columns = [np.unique(column, return_inverse=True)[1] for column in codes.T]
    in_cell, cells = np.zeros(len(columns), np.int64), np.zeros(len(codes), np.int64)
    for column in np.argsort([each.max() for each in columns], kind="stable"):
        finer = np.unique(cells * len(codes) + columns[column], return_inverse=True)[1]
        if finer.max() < max(len(codes) // 4, 2) and not np.isnan(codes[:, column]).all():
            in_cell[column], cells = 1, finer
    return in_cell


def _most_cells(width: int) -> int:
    return min(_MOST_CELLS, _MOST_NUMBERS // (components(width) * width * width or 1))


def _blank_model(
    numeric: Array, centres: Array, spreads: Array, categorical: Array, in_cell: Array
) -> Model:
    width, count = len(numeric), len(categorical)
    parts = components(width)
    shapes = (parts, 3), (parts, width), (parts, width, width)
    return Model(
        np.array([1.0, 0.0]),
        Numbers(numeric, centres, spreads, np.zeros((width, BINS)), np.zeros(2)),
        Categories(categorical, in_cell, np.zeros((count, BUCKETS)), np.zeros((count, 2))),
        np.zeros(1, U64),
        np.zeros(1),
        Gaussians(*map(np.zeros, shapes)),
    )


def _with_cells(model: Model, cells: int) -> Model:
    parts = components(len(model.numbers.places))
    return model._replace(
        keys=buffers.resized(model.keys, cells),
        counts=buffers.resized(model.counts, cells),
        gaussians=Gaussians(*(buffers.resized(each, parts * cells) for each in model.gaussians)),
    )


def _with_spare(model: Model) -> Model:
    """A copy of the cells, with one more in which unknown categories are scored."""
    return _with_cells(model, len(model.keys) + 1)


def _flat(arrays: Any, rows: Any = slice(None)) -> dict[str, Array]:
    return {name: array[rows].ravel() for name, array in arrays._asdict().items()}


def _stored_model(state: dict[str, Any], columns: int) -> Model:
    numbers, categories, cells = state["numbers"], state["categories"], len(state["keys"])
    width, count = len(numbers["places"]), len(categories["places"])
    require(width <= MOST_NUMERIC and 0 < width + count <= 2 * columns, "bad columns")
    require(0 < cells <= _most_cells(width), "a bad number of cells")
    model = _blank_model(
        checked(numbers["places"], np.int64, width, 0, columns - 1),
        checked(numbers["centres"], np.float64, width),
        checked(numbers["spreads"], np.float64, width, 0, 1e300),
        checked(categories["places"], np.int64, count, 0, columns - 1),
        checked(categories["in_cell"], np.int64, count, 0, 1),
    )
    model = _with_cells(model, cells)
    fill(model.clock, state["clock"], low=1e-300)
    fill(model.categories.histograms, categories["histograms"])
    fill(model.categories.surprises, categories["surprises"], low=-1e300)
    fill(model.numbers.histograms, numbers["histograms"])
    fill(model.numbers.surprise, numbers["surprise"], low=-1e300)
    fill(model.counts, state["counts"])
    model.keys[:] = checked(state["keys"], U64, cells)
    used = checked(state["used"], np.int64, len(state["used"]), 0, components(width) * cells - 1)
    for name, array in model.gaussians._asdict().items():
        fill(array, state["gaussians"][name], used, -1e300)
    tallies = model.gaussians.tallies
    require(
        (tallies[:, [WEIGHT, TURN]] >= 0).all() and tallies[:, TURN].max() < max(width, 1),
        "bad tallies",
    )
    return model
