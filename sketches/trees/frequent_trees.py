"""Frequent ordered tree patterns in one pass: StreamT (Asai et al. 2002), a buffer of nodes at a time.

Where the paper admits a pattern once its predecessor is frequent, and bounds nothing, a pattern here
enters with the most that it can have missed. On one buffer this is FREQT, or TreeMiner.
"""

from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError, check_limits
from motherlode.sketches.kernel import Array
from motherlode.sketches.patterns.growth import Buffer, Sweep, one_in
from motherlode.sketches.patterns.lattice import Lattice
from motherlode.sketches.patterns.pattern_summary import BOUNDS, PatternSummary
from motherlode.sketches.trees.documents import document_nodes
from motherlode.sketches.trees.expansion import TreeSweep
from motherlode.sketches.trees.nodes import COLUMNS, DEEPEST

DEFAULT_SUPPORT = 0.01
_NEEDS_QUOTES = r'^$|^\s|\s$|[()\[\]{}"\\\x00-\x1f]'


class FrequentTrees(PatternSummary):
    """The labelled, ordered trees that occur at a share of a forest's nodes.

    A match keeps labels, parents and the order of siblings, which need not be adjacent. A pattern's
    count is the number of distinct nodes that its root maps to. Each true count lies from `lower` to
    `upper`, and every pattern that reaches the support is in the result. No whole tree is held.

    A batch holds whole XML or JSON documents, or else the next nodes in document order as `depth` and
    `label`. Those may end anywhere in a tree, but a merge ends the trees of both sides.

    >>> trees = FrequentTrees(min_count=2).update(["<a><b/><c/></a>", "<a><b/></a>"])
    >>> trees.result().select(["pattern", "estimate"]).to_pydict()
    {'pattern': ['(a)', '(b)', '(a(b))'], 'estimate': [2, 2, 2]}

    Args:
        support: the least share of the nodes, 0.01 unless this or `min_count` is given.
        min_count: the least count instead. No share follows from it, so the nodes are held until
            `memory` is full, unless `expect` has said how many will come.
        max_size: the most nodes in a pattern.
        embedded: whether a pattern's parent and child may match any ancestor and descendant.
        item: the column of documents; by default the only one.
        values: whether a document's text, numbers and attribute values are nodes, marked `=`.
        attributes: whether XML's attributes are.
        error: the share of the nodes by which `lower` and `upper` may differ.
        memory: bytes, past which an update or a result is refused.
        seed: of the hash function.
        gives_up: as in `FrequentItemsets`.
    """

    noun: ClassVar[str] = "pattern"
    label_name: ClassVar[str] = "document"
    are_trees: ClassVar[bool] = True

    def __init__(
        self,
        support: float | None = None,
        *,
        min_count: int | None = None,
        max_size: int | None = None,
        embedded: bool = False,
        item: str | None = None,
        values: bool = False,
        attributes: bool = True,
        error: float | None = None,
        memory: int | None = None,
        seed: int = 0,
        gives_up: bool | None = None,
    ) -> None:
        check_limits(min_count=min_count)
        if min_count and (support is not None or error):
            raise InputError("give a least count, or a support with its error, not both")
        own: dict[str, Any] = {
            "embedded": bool(embedded),
            "values": bool(values),
            "attributes": bool(attributes),
        }
        support = DEFAULT_SUPPORT if support is None and not min_count else support
        own |= {"gives_up": gives_up}
        super().__init__(
            support, error, max_size, memory, seed, min_count=min_count, item=item, **own
        )
        self.min_count, self.item = min_count, items.names(item)

    @property
    def reads(self) -> list[str] | None:
        return self.item or None

    @property
    def least_count(self) -> float:
        return self.min_count or super().least_count

    @property
    def _least(self) -> str:
        return f"a count of {self.min_count:,} or more" if self.min_count else super()._least

    def expect(self, nodes: float) -> Self:
        """Say how many nodes there are at most, in this summary and all that will merge with it."""
        if self.min_count:
            self._share = min((self.min_count - 0.5) / max(nodes, 1), 1.0)
        return self

    def begin_below(self, depth: int, label: pa.Array) -> None:
        """Let the first node lie at a depth, below nodes that are in no pattern."""
        labels = self._vocabulary.number(label).repeat(depth)
        self._hold(Buffer(labels, np.arange(depth), np.zeros(depth)))

    def count_nodes(self, batch: pa.RecordBatch) -> int:
        return len(self._nodes(batch)[0])

    def _nodes(self, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, Array | None]:
        """With each one's row, if the rows are documents."""
        name, *others = self.item or batch.schema.names
        if others:
            return batch, None
        wanted = self.parameters["values"], self.parameters["attributes"]
        return document_nodes(items.select(batch, [name])[0], name, *wanted)

    def _take(self, batch: pa.RecordBatch, weights: Array) -> None:
        if self.item:
            self.families = items.agreed(
                self.families, items.families(items.select(batch, self.item))
            )
        records, nulls, (batch, rows) = len(batch), 0, self._nodes(batch)
        if rows is not None:
            weights, nulls = (
                weights[rows],
                records - int(np.count_nonzero(np.diff(rows, prepend=-1))),
            )
        depth, label = items.select(batch, COLUMNS).columns
        if len(batch):
            if (
                items.family("depth", depth.type) != "integer"
                or depth.null_count
                or label.null_count
            ):
                raise InputError("each node needs a whole number as its depth, and a label")
            depths = buffers.values(depth.cast(pa.int64())).copy()
            if not _descends(depths, self._waiting[-1].marks[-1] if self._waiting else -1):
                raise InputError(
                    f"a tree starts at depth 0, and goes one deeper at a time, at most to {DEEPEST:,}"
                )
            self._hold(Buffer(self._vocabulary.number(label.cast(pa.string())), depths, weights))
        self.records, self.nulls = self.records + records, self.nulls + nulls

    def _sweep(self, buffer: Buffer, is_last: bool) -> Sweep:
        return TreeSweep(buffer, len(self._vocabulary), self.parameters["embedded"], is_last)

    def _thinned(self, buffer: Buffer, step: int) -> Buffer:
        return buffer._replace(weights=buffer.weights * one_in(step, len(buffer.marks)))

    def _support_advice(self, share: float) -> str:
        if not self.min_count:
            return super()._support_advice(share)
        return (
            f"--min-count {int(share * max(self.total, self.min_count / (self._share or 1e9))) + 1}"
        )

    def _rows(self, found: Lattice, entries: Array) -> pa.Table:
        patterns, sizes = _spelled(found, entries, self._vocabulary.values().cast(pa.string()))
        bounds = self._bounds(found, entries)
        table = pa.table([patterns, sizes, *bounds], ["pattern", "size", *BOUNDS])
        return table.take(items.ascending([-bounds[0], sizes, patterns]))

    def _merge(self, other: Any) -> None:
        self._share = min(filter(None, [self._share, other._share]), default=None)
        super()._merge(other)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"share": self._share if self.min_count else None}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        if self.min_count and state["share"] is not None:
            self._share = checked(np.array([state["share"]]), np.float64, 1, 0, 1).item()

    def _check(self, buffer: Buffer) -> None:
        require(len(buffer.labels) == len(buffer.marks), "a node has no label")
        require(_descends(buffer.marks, -1), "the nodes make no tree")


def _descends(depths: Array, before: int) -> bool:
    is_within = (
        depths.min(initial=0) >= 0 and depths.max(initial=0) <= DEEPEST + 2
    )  # a value of an attribute
    return bool(is_within and np.diff(depths, prepend=before).max(initial=0) <= 1)


def _spelled(found: Lattice, entries: Array, labels: pa.Array) -> tuple[pa.Array, Array]:
    """As `(movie(title)(year))`, and their sizes. A label that could mislead is in double quotes."""
    escaped = pc.replace_substring_regex(labels, r'["\\]', r"\\\0")
    quoted = pc.binary_join_element_wise('"', escaped, '"', "")
    labels = pc.if_else(pc.match_substring_regex(labels, _NEEDS_QUOTES), quoted, labels)
    offsets, nodes = found.paths(entries)
    depths = found.depths[nodes]
    closers = pc.binary_repeat(")", depths - np.append(depths[1:], 0)[: len(depths)] + 1)
    tokens = pc.binary_join_element_wise("(", labels.take(found.labels[nodes]), closers, "")
    lists = pa.ListArray.from_arrays(offsets.astype(np.int32), tokens)
    return pc.binary_join(lists, ""), np.diff(offsets)
