"""VFDT (Domingos and Hulten 2000), and the accuracy-weighted ensemble (Wang, Fan, Yu and Han 2003).

Each record is predicted before it is learnt, and nothing depends on how the stream is cut into
batches. A record without a label is only predicted.
"""

import math
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers
from motherlode.sketches.encoding import require
from motherlode.sketches.errors import InputError, whole_number
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import Array
from motherlode.sketches.measures import NUMERIC
from motherlode.sketches.models import rules
from motherlode.sketches.models.categories import Categories
from motherlode.sketches.models.classifier import LABEL, Classifier, likeliest
from motherlode.sketches.models.features import Features
from motherlode.sketches.models.forest import Settings
from motherlode.sketches.models.hits import MOST_CLASSES, Hits, Tally
from motherlode.sketches.models.pool import Pool
from motherlode.sketches.models.predictor import kept_columns, with_kept
from motherlode.sketches.models.rules import FIRST_CODE, NO_VALUE, Leaf

MOST_CATEGORIES = 254  # in a column; later ones are all "other"


class _Trees(Classifier):
    def __init__(
        self, label: str, columns: Columns, categorical: Columns, keep: Columns, **others: Any
    ) -> None:
        super().__init__(label, columns, categorical, keep, **others)
        if not (0 < others["risk"] < 1 and 0 <= others["tie"] <= 1):
            raise InputError("risk and tie are shares between 0 and 1")
        self._count = whole_number("trees", others.get("trees", 1), 1, 100)
        self._settings = Settings(
            whole_number("grace", others["grace"], 1, 10**9),
            -math.log(others["risk"]),
            float(others["tie"]),
            whole_number("memory", others["memory"], 1, 10**11) // (8 * self._count),
            whole_number("chunk", others["chunk"], 10, 10**12) if "chunk" in others else 0,
        )
        self._features = Features(
            self.parameters["columns"], self.parameters["categorical"], [label]
        )
        self._tally, self._categories = Tally(), dict[int, Categories]()
        self._pool: Pool | None = None

    @property
    def features(self) -> Features:
        return self._features

    @property
    def classes(self) -> pa.Array:
        return self._tally.classes.values

    @property
    def hits(self) -> Hits:
        return self._tally.hits

    def chances(self, batch: pa.RecordBatch, rows: Array) -> Array:
        chances = np.zeros((len(batch), len(self.classes)))
        if self._pool and len(self.classes):
            values = self.features.read(batch, rows, learns=False).coded(
                partial(self._codes, False)
            )
            for part, records in values.blocks():
                unlabelled = np.full(len(records), -1, np.int32)
                chances[part] = self._pool.run(self._settings, records, unlabelled)
        return chances

    def _advance(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        rows, (labels, spread) = self.record_numbers(batch), self.labels_in(batch)
        kept = kept_columns(batch, self.parameters["keep"])
        classes, codes = self._tally.classes.extended(labels, MOST_CLASSES + 1)
        if len(classes) > MOST_CLASSES:
            raise InputError(
                f'"{self.label}" has over {MOST_CLASSES:,} different values, so it is no class label'
            )
        values = self.features.read(batch, rows).coded(partial(self._codes, True))
        self._tally.classes, labels, codes = classes, spread(labels), spread(codes)
        pool = self._fitted_pool()
        best, chance = np.empty(len(batch), np.int32), np.empty(len(batch))
        for part, records in values.blocks():
            best[part], chance[part] = likeliest(pool.run(self._settings, records, codes[part]))
        self._tally.add(codes, best)
        return with_kept(self._rows(rows, best, chance, labels), kept)

    def _codes(self, learns: bool, place: int, column: pa.Array) -> Array:
        known = self._categories.get(place, Categories())
        known, codes = known.extended(column, MOST_CATEGORIES * learns)
        if learns:
            self._categories[place] = known
        codes = codes + FIRST_CODE  # what is not known becomes OTHER
        if column.null_count:
            codes[buffers.flags(column.is_null())] = NO_VALUE
        return codes

    def _fitted_pool(self) -> Pool:
        is_categorical = self.features.is_categorical()
        self._pool = self._pool or Pool(self._count, len(is_categorical))
        sizes = [
            FIRST_CODE + len(self._categories.get(place, ())) if holds else 0
            for place, holds in enumerate(is_categorical.tolist())
        ]
        self._pool.fit(len(self.classes), sizes)
        return self._pool

    def rules(self, tree: int = 0) -> pa.Table:
        """A row for each leaf of a tree, the fullest first."""
        pool = self._pool if len(self.classes) else None
        return rules.table(pool, tree, self.features.names, self._category_names(), self.classes)

    def leaves(self, depth: int) -> tuple[list[Leaf], pa.Array]:
        """To draw the top of the tree with the heaviest vote; and the classes of their totals."""
        if not (self._pool and len(self.classes)):
            return [], self.classes
        return rules.leaves(
            self._pool, self.features.names, self._category_names(), depth
        ), self.classes

    def _category_names(self) -> dict[int, list[str]]:
        return {place: known.values.to_pylist() for place, known in self._categories.items()}

    def _contents(self) -> dict[str, Any]:
        if not self._pool:
            return {}
        categories = [
            self._categories.get(place, Categories()) for place in range(len(self.features.names))
        ]
        return (
            self.features.state()
            | self._tally.state()
            | {
                "categories": [known.values.to_pylist() for known in categories],
                "pool": self._pool.state(),
            }
        )

    def _restore_contents(self, state: dict[str, Any]) -> None:
        if "pool" not in state:
            return
        self.features.restore(state)
        require(self.features.names, "there is no column")
        listed = zip(self.features.is_categorical(), state["categories"], strict=True)
        self._categories = {
            place: Categories.stored(pa.array(values, pa.string()))
            for place, (is_categorical, values) in enumerate(listed)
            if is_categorical
        }
        self._tally.restore(state)
        require(len(self.classes) <= MOST_CLASSES, "there are too many classes")
        is_numeric = np.array(self.features.kinds) == NUMERIC
        self._fitted_pool().restore(state["pool"], is_numeric)


class HoeffdingTree(_Trees):
    """A decision tree that grows as records come. `result()` gives its rules.

    Every `grace` records a leaf looks for its best test. It splits once that leads all other
    columns' by the Hoeffding bound, which errs with chance `risk`, or once the bound is below `tie`.
    At `memory` bytes the tree stops growing, and its leaves go on learning. `keep` names columns to
    carry into each record's row.

    >>> tree = HoeffdingTree(label="is_hot")
    >>> degrees = [n * 7 % 45 for n in range(2000)]
    >>> rows = tree.advance({"degrees": degrees, "is_hot": [each > 20 for each in degrees]})
    >>> rows.column_names
    ['row', 'prediction', 'probability', 'label']
    >>> tree.result()["rule"].to_pylist()
    ['degrees > 20', 'degrees <= 20']
    >>> tree.predict({"degrees": [3, 33]}).tolist()
    [False, True]
    """

    def __init__(
        self,
        label: str = LABEL,
        *,
        columns: Columns = None,
        categorical: Columns = None,
        keep: Columns = None,
        grace: int = 200,
        risk: float = 1e-7,
        tie: float = 0.15,
        memory: int = 32_000_000,
    ) -> None:
        growth = {"grace": grace, "risk": risk, "tie": tie, "memory": memory}
        super().__init__(label, columns, categorical, keep, **growth)

    def result(self) -> pa.Table:
        return self.rules()


class TreeEnsemble(_Trees):
    """Hoeffding trees of different ages, which follow drift.

    Each `chunk` of records plants a tree, in place of the one that did worst on the last chunk. A
    tree's vote weighs by how much its mean squared error beats guessing. Unlike the paper's, the
    trees go on learning, and the weights follow the last few dozen records.

    >>> ensemble = TreeEnsemble()
    >>> x = [n * 7 % 45 for n in range(3000)]
    >>> _ = ensemble.partial_fit({"x": x}, [each > 20 for each in x])
    >>> _ = ensemble.partial_fit({"x": x[:1000]}, [each < 20 for each in x[:1000]])
    >>> ensemble.predict({"x": [3, 33]}).tolist()
    [True, False]
    """

    def __init__(
        self,
        label: str = LABEL,
        *,
        columns: Columns = None,
        categorical: Columns = None,
        keep: Columns = None,
        trees: int = 5,
        chunk: int = 500,
        grace: int = 200,
        risk: float = 1e-7,
        tie: float = 0.15,
        memory: int = 32_000_000,
    ) -> None:
        growth = {"grace": grace, "risk": risk, "tie": tie, "memory": memory}
        super().__init__(label, columns, categorical, keep, trees=trees, chunk=chunk, **growth)

    def result(self) -> pa.Table:
        """Each tree's rules, the heaviest tree's first."""
        weights = self._pool.weights() if self._pool else np.ones(1)
        return rules.of_several([self.rules(tree) for tree in range(len(weights))], weights)
