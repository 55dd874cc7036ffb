"""Trees trained apart, and combined by the weights of Wang, Fan, Yu and Han (2003)."""

from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError, whole_number
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import Array
from motherlode.sketches.measures import CATEGORICAL, NUMERIC
from motherlode.sketches.models import rules
from motherlode.sketches.models.classifier import LABEL, Classifier
from motherlode.sketches.models.features import Features, check_same_columns
from motherlode.sketches.models.hits import Hits
from motherlode.sketches.models.hoeffding import HoeffdingTree
from motherlode.sketches.models.labels import places_among, respelled, united
from motherlode.sketches.models.pool import vote_shares
from motherlode.sketches.ordered import RECORD_NUMBER, joined_rows, one_batch

SAMPLE = 256  # of a shard's newest records, on which the other shards' trees are judged


class _Shard(NamedTuple):
    tree: HoeffdingTree
    sample: pa.RecordBatch


class ShardedTrees(Classifier):
    """A Hoeffding tree for each shard. Merging collects them, and keeps the best `trees`.

    A tree's vote weighs by how much it beats guessing on the other shards' newest records. So the
    model depends on how the records were dealt. `advance` trains the first tree, and gives that
    tree's predictions; `predict` asks them all. Other arguments go to `HoeffdingTree`.

    >>> x = [n * 7 % 45 for n in range(2000)]
    >>> halves = [{"x": half, "label": [each > 20 for each in half]} for half in (x[:999], x[999:])]
    >>> left, right = (ShardedTrees().update(half) for half in halves)
    >>> left.merge(right).predict({"x": [3, 33]}).tolist()
    [False, True]
    """

    merges = True

    def __init__(
        self,
        label: str = LABEL,
        *,
        columns: Columns = None,
        categorical: Columns = None,
        trees: int = 16,
        **growth: Any,
    ) -> None:
        first = HoeffdingTree(label, columns=columns, categorical=categorical, **growth)
        super().__init__(**first.parameters, trees=whole_number("trees", trees, 1, 100))
        self._shards = [_Shard(first, pa.record_batch({}))]
        self._dropped = Hits()
        self._weights: Array | None = None

    @property
    def features(self) -> Features:
        return self._shards[0].tree.features

    @property
    def classes(self) -> pa.Array:
        lists = [shard.tree.classes for shard in self._shards]
        return lists[0] if len(lists) == 1 else united(lists)

    @property
    def hits(self) -> Hits:
        """Those of each shard's own tree."""
        return reduce(Hits.plus, (shard.tree.hits for shard in self._shards), self._dropped)

    def chances(self, batch: pa.RecordBatch, rows: Array) -> Array:
        classes = self.classes
        chances = np.zeros((len(batch), len(classes)))
        for (tree, _), weight in zip(self._shards, self.weights(), strict=True):
            if weight:
                chances[:, places_among(classes, tree.classes)] += weight * tree.chances(
                    batch, rows
                )
        return chances

    def weights(self) -> Array:
        """Each tree's share of the vote."""
        if self._weights is None:
            self._weights = vote_shares(*self._errors()) if self._shards[1:] else np.ones(1)
        return self._weights

    def result(self) -> pa.Table:
        """Each tree's rules, the heaviest tree's first."""
        return rules.of_several([shard.tree.rules() for shard in self._shards], self.weights())

    def leaves(self, depth: int) -> tuple[list[rules.Leaf], pa.Array]:
        return self._shards[int(self.weights().argmax())].tree.leaves(depth)

    def _errors(self) -> tuple[Array, float]:
        """Each tree's mean squared error on the others' samples, and that of guessing."""
        samples = [shard.sample for shard in self._shards]
        pooled = one_batch(joined_rows(samples))
        homes = np.repeat(np.arange(len(samples)), list(map(len, samples)))
        rows, errors = np.arange(len(pooled)), []
        for home, (tree, _) in enumerate(self._shards):
            truth = places_among(tree.classes, pooled[self.label])
            chance = np.where(truth < 0, 0, tree.chances(pooled, rows)[rows, truth])
            errors.append(np.mean((1 - chance[homes != home]) ** 2))
        labels = respelled(pooled[self.label], self.classes)
        shares = labels.value_counts().field("counts").to_numpy() / len(pooled)
        return np.array(errors), float((shares * (1 - shares) ** 2).sum())

    def _advance(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        tree, sample = self._shards[0]
        made = tree.step(batch.append_column(RECORD_NUMBER, pa.array(self.record_numbers(batch))))
        newest = np.flatnonzero(made[LABEL].is_valid().to_numpy(zero_copy_only=False))[-SAMPLE:]
        if len(newest):
            taken = items.select(batch, tree.features.names).take(newest)
            both = [
                sample,
                tree.features.typed(taken).append_column(self.label, made[LABEL].take(newest)),
            ]
            joined = joined_rows(both)
            sample = one_batch(joined.take(np.arange(len(joined))[-SAMPLE:]))
        self._shards[0], self._weights = _Shard(tree, sample), None
        return made

    def _merge(self, other: Self) -> None:
        ours, theirs = ([s for s in each._shards if len(s.sample)] for each in (self, other))
        _check_alike([shard.tree for shard in ours + theirs])
        self.records += other.records
        self._dropped, self._weights = self._dropped.plus(other._dropped), None
        taken = [_Shard(tree.copy(), sample) for tree, sample in theirs]
        self._shards = ours + taken or self._shards
        if len(self._shards) > self.parameters["trees"]:
            ranked = np.argsort(self._errors()[0], kind="stable")
            kept, dropped = np.split(ranked, [self.parameters["trees"]])
            self._dropped = reduce(
                Hits.plus, (self._shards[n].tree.hits for n in dropped), self._dropped
            )
            self._shards = [self._shards[n] for n in sorted(kept)]

    def _contents(self) -> dict[str, Any]:
        shards = [{"tree": tree._state(), "sample": sample} for tree, sample in self._shards]
        return {"shards": shards, "dropped": np.array(self._dropped, np.int64)}

    def _restore_contents(self, state: dict[str, Any]) -> None:
        blank, self._shards = self._shards[0].tree, []
        for stored in state["shards"]:
            tree, sample = blank.empty(), stored["sample"]
            tree._restore(stored["tree"])
            if len(sample) or len(state["shards"]) > 1:
                require(len(sample) and len(tree.classes), "a shard is empty")
                require(sample.schema.names == [*tree.features.names, self.label], "bad columns")
                require(sample[self.label].type == tree.classes.type, "bad labels")
                sample = tree.features.typed(sample).append_column(self.label, sample[self.label])
            self._shards.append(_Shard(tree, sample))
        require(0 < len(self._shards) <= self.parameters["trees"], "a bad number of trees")
        _check_alike([shard.tree for shard in self._shards])
        self._dropped = Hits(*checked(state["dropped"], np.int64, len(Hits()), 0).tolist())


def _check_alike(trees: list[HoeffdingTree]) -> None:
    for tree in trees[1:]:
        first = trees[0]
        check_same_columns(first.features.names, tree.features.names)
        if first.classes.type != tree.classes.type:
            raise InputError(
                f'the type of "{tree.label}" differs: {first.classes.type} and {tree.classes.type}'
            )
    for place, kinds in enumerate(zip(*(tree.features.kinds for tree in trees), strict=True)):
        if {NUMERIC, CATEGORICAL} <= set(kinds):
            name = trees[0].features.names[place]
            raise InputError(
                f'"{name}" has numbers in one shard and text in another; name it as categorical'
            )
