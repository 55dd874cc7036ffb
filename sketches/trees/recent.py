"""Time inside one huge tree, in nodes: StreamT's forgetting and sliding-window models."""

import functools
import math
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from motherlode.sketches.trees.frequent_trees import FrequentTrees


def faded(
    summary: FrequentTrees, nodes: Iterable[pa.RecordBatch], half_life: int | None
) -> FrequentTrees:
    """The summary after these nodes. A match weighs half as much each `half_life` nodes after its root."""
    if not half_life:
        return functools.reduce(FrequentTrees.update, nodes, summary)
    summary.expect(half_life / math.log(2) + 1)
    for batch in nodes:
        summary.scale(0.5 ** (len(batch) / half_life))
        summary.add_weighed(batch, 0.5 ** (np.arange(len(batch))[::-1] / half_life))
    return summary


def windows(
    blank: FrequentTrees, nodes: Iterable[pa.RecordBatch], width: int, slide: int
) -> Iterator[tuple[int, FrequentTrees]]:
    """Each window's first node, with a summary of the matches that lie wholly within the window.

    Panes of a tree do not merge, since a match may span two. So each open window reads the nodes itself.
    """
    opened: dict[int, FrequentTrees] = {}
    position = 0
    for batch in nodes:
        while len(batch):
            if position % slide == 0:
                opened[position] = blank.empty().expect(width)
                opened[position].begin_below(batch[0][0].as_py(), batch[1][:1])
            ends = [start + width - position for start in opened]
            step = min(len(batch), slide - position % slide, *ends)
            for summary in opened.values():
                summary.update(batch[:step])
            batch, position = batch[step:], position + step
            if position - width in opened:
                yield position - width, opened.pop(position - width)
    yield from opened.items()
