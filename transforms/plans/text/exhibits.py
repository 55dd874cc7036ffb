"""Small samples for a report, taken in the job's own plan: a cluster then runs no second one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches.kernel import Array
from motherlode.sketches.text import cuts
from motherlode.sketches.text.corpus import as_documents, characters_between
from motherlode.sketches.text.repeats import Wanted
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.marks import Marked
from motherlode.transforms.plans.text.repeats import Partition, maximal_repeats, trie_partitions
from motherlode.transforms.plans.text.shards import Documents, Layout, Texts, shard
from motherlode.transforms.plans.text.spectrum import Spectrum
from motherlode.transforms.plans.text.strip import Strip

BANDS = 20  # of the share that a document lost
_SPIKES, _LEAST_SPIKE, _PASSAGES, _EXAMPLES, _LONGEST = 5, 2, 12, 3, 10**6


def spikes_of(spectrum: pa.Table) -> pa.Table:
    """The highest first. What occurs once is no copy."""
    is_spike = pc.and_(
        pc.greater_equal(spectrum["spike"], _LEAST_SPIKE), pc.greater(spectrum["frequency"], 1)
    )
    return spectrum.filter(is_spike).sort_by(Spectrum().sort_keys()).slice(0, _SPIKES)


def spectrum_and_passages(
    analysis: Spectrum, documents: Flow[Documents], texts: Texts
) -> tuple[pa.Table, int, list[dict[str, Any]]]:
    """What `collect` gives, and the longest maximal repeats behind each of the highest spikes."""
    corpus, (length,) = shard(documents, texts, analysis), analysis.gram_lengths(texts)
    schema, order = analysis.schema(texts), analysis.sort_keys()
    spectrum = analysis.plan(corpus).gather(
        lambda parts: [pa.Table.from_batches(parts, schema).sort_by(order)]
    )
    spikes = spectrum.gather(lambda whole: spikes_of(whole[0])["frequency"].to_pylist())
    partitions = trie_partitions(corpus.when(spikes), length, 2, is_signed=True)
    behind = partial(_behind, replace(texts, is_collected=False), corpus.engine.memory, length)
    passages = partitions.map(behind, spikes, corpus.layout).gather(_longest)
    together = corpus.layout.map(
        lambda layout, whole, found: [(whole[0], layout.rows, found)], spectrum, passages
    )
    (answer,) = together.collect()
    return answer


def _behind(
    texts: Texts,
    memory: int,
    length: int,
    partition: Partition,
    spikes: list[int],
    layout: list[Layout],
) -> Iterator[dict[str, Any]]:
    for frequency in spikes:
        wanted = Wanted(length, top=_PASSAGES, counts=np.array([frequency]))
        for found in maximal_repeats(texts, memory, wanted, partition, layout):
            order = [("length", "descending"), ("text", "ascending")]
            yield from found.sort_by(order).slice(0, _PASSAGES).to_pylist()


def _longest(found: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    found = sorted(found, key=lambda row: (-row["length"], row["text"]))
    for frequency in sorted({row["count"] for row in found}):
        yield from [row for row in found if row["count"] == frequency][:_PASSAGES]


class Example(NamedTuple):
    """A document that was cut. Of a very long one, `text` and `spans` are a part."""

    worth: float
    id: Any
    length: int
    removed: int
    text: str
    spans: list[tuple[int, int]]


class Cuts(NamedTuple):
    length: int  # characters, before any cut
    removed: int
    shares: Array  # of the documents that were cut, how many lost a share in each of the `BANDS`
    examples: list[Example]


def cuts_of(analysis: Strip, marked: Flow[Marked], texts: Texts) -> Flow[Cuts]:
    return marked.map(partial(_cuts, analysis, texts)).gather(_together)


def _cuts(analysis: Strip, texts: Texts, marked: Marked) -> Iterator[Cuts]:
    own, corpus, _ = marked
    if own.is_reference:
        return
    source, offsets = corpus.source, corpus.offsets
    homes, starts, stops = cuts.placed(corpus, *analysis.spans(texts, marked))
    lengths = characters_between(source, offsets[:-1], offsets[1:])
    removed = np.bincount(homes, characters_between(source, starts, stops), len(lengths))
    changed = np.flatnonzero(removed)
    shares = removed[changed] / lengths[changed]
    worths, examples = np.minimum(shares, 1 - shares), []  # half copied shows most
    for place in np.argsort(-worths, kind="stable")[:_EXAMPLES]:
        home = int(changed[place])
        is_own = (homes == home) & (starts < stops)
        edges = np.column_stack([starts[is_own], stops[is_own]]).ravel()
        gaps = characters_between(source, np.append(offsets[home], edges[:-1]), edges)
        spans = np.cumsum(gaps).reshape(-1, 2)
        first = max(int(spans[0, 0]) - _LONGEST // 2, 0)
        spans = np.minimum(spans[spans[:, 0] < first + _LONGEST] - first, _LONGEST)
        cell = as_documents(own.rows[texts.text].slice(home, 1))
        text = pc.utf8_slice_codeunits(cell, first, first + _LONGEST)[0].as_py()
        figures = int(lengths[home]), int(removed[home])
        name = own.ids(texts)[home].as_py()
        examples.append(
            Example(worths[place], name, *figures, text, list(map(tuple, spans.tolist())))
        )
    bands = np.histogram(shares, BANDS, (0, 1))[0]
    yield Cuts(int(lengths.sum()), int(removed.sum()), bands, examples)


def _together(parts: list[Cuts]) -> Iterator[Cuts]:
    examples = (each for part in parts for each in part.examples)
    yield Cuts(
        sum(part.length for part in parts),
        sum(part.removed for part in parts),
        sum((part.shares for part in parts), np.zeros(BANDS, np.int64)),
        sorted(examples, key=lambda each: (-each.worth, each.id is None, each.id))[:_EXAMPLES],
    )
