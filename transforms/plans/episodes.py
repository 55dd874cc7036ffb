"""Serial episodes of bounded input of any size, exactly: by stretches of time, in two passes."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from motherlode.sketches.itemsets.episodes import SerialEpisodes
from motherlode.sketches.kernel import Array
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.patterns import counted_exactly
from motherlode.transforms.plans.summaries import narrowed

_SAMPLED = 256  # one event in so many says where stretches end
_FAR = 2**61


class Stretch(NamedTuple):
    batches: list[pa.RecordBatch]
    after: int
    until: int


def serial_episodes(batches: Flow[pa.RecordBatch], summary: SerialEpisodes) -> Flow[SerialEpisodes]:
    """One narrowed summary. Its events have a column of times, or of record numbers."""
    step = max(summary.memory // summary.bytes_per_label // 8 // _SAMPLED, 1)
    edges = batches.map(partial(_sampled, summary)).gather(partial(_edges, step))
    stretches = batches.map(partial(_dealt, summary), edges).grouped().map(_stretch, edges)
    first = stretches.map(lambda each: [summary.empty().add_stretch(*each)]).fold(summary)
    return counted_exactly(
        stretches, summary, first.map(narrowed), lambda found, each: found.recounted_stretch(*each)
    )


def _sampled(summary: SerialEpisodes, batch: pa.RecordBatch) -> Iterator[Array]:
    times = summary.times_of(summary.counted_rows(batch))
    yield np.sort(times)[len(times) * 97 % _SAMPLED :: _SAMPLED]


def _edges(step: int, samples: list[Array]) -> Iterator[Array]:
    """Each is an event's time, so the stretch after it knows when its windows begin."""
    times = np.sort(np.concatenate([np.zeros(0, np.int64), *samples]))
    yield np.concatenate([[-_FAR], np.unique(times[step::step]), [_FAR]])


def _dealt(
    summary: SerialEpisodes, batch: pa.RecordBatch, edges: list[Array]
) -> Iterator[tuple[int, pa.RecordBatch]]:
    times, (starts, ends) = summary.times_of(batch), (edges[0][:-1], edges[0][1:])
    order = np.argsort(times, kind="stable")
    firsts, stops = np.searchsorted(times[order], [starts, ends + summary.within])
    for stretch in np.flatnonzero((stops > firsts) | (starts == -_FAR)).tolist():
        yield stretch, batch.take(order[firsts[stretch] : stops[stretch]])


def _stretch(numbered: tuple[int, list[pa.RecordBatch]], edges: list[Array]) -> Iterator[Stretch]:
    number, batches = numbered
    yield Stretch(batches, int(edges[0][number]), int(edges[0][number + 1]))
