"""Steps that any summary's plan may use."""

import functools
from collections.abc import Iterable, Iterator

import pyarrow as pa

from motherlode.sketches.summary import Summary
from motherlode.transforms.dataflow import S


def merged(summaries: Iterable[S], otherwise: S | None = None) -> Iterator[S]:
    """One summary of all, or `otherwise` if there is none. None of them is changed."""
    whole = otherwise
    for count, summary in enumerate(summaries):
        if count == 1 and whole:
            whole = whole.empty().merge(whole)
        whole = whole.merge(summary) if count and whole else summary
    if whole:
        yield whole


def absorbed(summaries: Iterable[S]) -> Iterator[S]:
    """The first, with the others merged into it: for those that nobody else holds."""
    others = iter(summaries)
    for first in others:
        yield functools.reduce(lambda whole, other: whole.merge(other), others, first)


def results(summary: Summary) -> Iterator[pa.RecordBatch]:
    yield from summary.result().to_batches()


def narrowed(summary: S) -> Iterator[S]:
    yield summary.narrowed()
