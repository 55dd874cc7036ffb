"""Frequent tree patterns. A piece is some whole trees, as batches that can be read more than once."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from motherlode.sketches.trees.frequent_trees import FrequentTrees
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.patterns import counted_exactly
from motherlode.transforms.plans.summaries import narrowed

Piece = Any  # an iterable of batches


def frequent_trees(pieces: Flow[Piece], summary: FrequentTrees) -> Flow[FrequentTrees]:
    """One narrowed summary with exact counts, however the trees are sharded."""
    first = summaries(pieces, summary, can_reread=True).fold(summary).map(narrowed)
    return recounted(pieces, summary, first)


def summaries(pieces: Flow[Piece], summary: FrequentTrees, can_reread: bool) -> Flow[FrequentTrees]:
    """One for each piece. A least count is shared out among them, for which the nodes are counted."""
    if not (summary.min_count and can_reread):
        return pieces.map(partial(_summarized, summary))
    nodes = pieces.map(lambda piece: [sum(map(summary.count_nodes, piece))])
    return pieces.map(partial(_summarized, summary), nodes.gather(lambda counts: [sum(counts)]))


def recounted(
    pieces: Flow[Piece], summary: FrequentTrees, first: Flow[FrequentTrees]
) -> Flow[FrequentTrees]:
    return counted_exactly(pieces, summary, first, FrequentTrees.recounted)


def _summarized(
    blank: FrequentTrees, piece: Piece, nodes: list[int] | None = None
) -> Iterator[FrequentTrees]:
    summary = blank.empty().expect(nodes[0]) if nodes else blank.empty()
    for batch in piece:
        summary.update(batch)
    yield summary
