"""The text analyses as Beam transforms."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import apache_beam as beam
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.transforms.beam.engine import BeamEngine
from motherlode.transforms.dataflow import DEFAULT_MEMORY, Flow
from motherlode.transforms.plans.text import (
    complexity,
    ngrams,
    repeats,
    similar,
    spectrum,
    strip,
    templates,
    unusual,
)
from motherlode.transforms.plans.text.ordering import in_order
from motherlode.transforms.plans.text.shards import Rows, Texts, shard


@beam.typehints.with_input_types(Any)
@beam.typehints.with_output_types(dict[str, Any])
class _TextTransform(beam.PTransform):
    """Takes a bounded PCollection of strings, rows or Arrow batches, and gives dicts.

    A PCollection has no order, so documents are ranked by the column `id`, or without one by a
    hash of their text. That decides which copy is first, and what `row` counts.
    """

    analysis: Any
    takes_reference = names_reference = keeps_columns = False
    names_documents = False  # its rows hold ids, for which the text stands in if there are none

    def __init__(
        self,
        *,
        text: str = "text",
        id: str | None = None,
        unit: str = "char",
        both_strands: bool = False,
        alphabet: str | None = None,
        against: beam.PCollection | None = None,
        shards: int | None = None,
        memory: int = DEFAULT_MEMORY,
        **parameters: Any,
    ) -> None:
        super().__init__()
        if against is not None and not self.takes_reference:
            raise InputError(f"{type(self).__name__} takes no text to compare against")
        self._analysis, self._against, self._memory = self.analysis(**parameters), against, memory
        reading = self._analysis.reading(unit, both_strands, alphabet)
        id = id or (text if self.names_documents else None)
        self._texts = Texts(text, id, reading, shards, against is not None)

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        engine, texts = BeamEngine(elements.pipeline, self._memory), self._texts
        columns = list(dict.fromkeys(filter(None, [texts.text, texts.id])))
        rows = _batches(engine, elements, None if self.keeps_columns else columns, columns)
        reference = None
        if self._against is not None:
            theirs = columns if self.names_reference else columns[:1]
            reference = _batches(engine, self._against, theirs, theirs)
        documents = in_order(texts.text, texts.id, rows, reference)
        found = self._analysis.plan(shard(documents, texts, self._analysis))
        return engine.dicts(found.map(_rows))

    def display_data(self) -> dict[str, Any]:
        given = asdict(self._analysis) | asdict(self._texts.reading)
        return {"text": self._texts.text, **{k: str(v) for k, v in given.items() if v is not None}}


class Repeats(_TextTransform):
    """Maximal repeats. Also takes `min_length`, `min_count`, `top` and `against`."""

    analysis, takes_reference = repeats.Repeats, True


class Spectrum(_TextTransform):
    """The number of distinct substrings at each frequency. Also takes `min_length`."""

    analysis = spectrum.Spectrum


class Templates(_TextTransform):
    """The fixed text that sets of documents share. Also takes `min_length` and `min_spike`."""

    analysis = templates.Templates


class Ngrams(_TextTransform):
    """Exact n-gram counts. Also takes `n`, `min_count` and `top`."""

    analysis = ngrams.Ngrams


class Strip(_TextTransform):
    """Each row with repeated passages cut out, and `removed`.

    Also takes `min_length`, `min_count`, `keep`, `drop_above` and `against`.
    """

    analysis, takes_reference, keeps_columns = strip.Strip, True, True


class Complexity(_TextTransform):
    """How well the other documents predict each one. Without an `id`, its text is its id.

    Also takes `max_context`, `threshold`, `estimate`, `explain`, `alphabet` and `against`.
    """

    analysis, takes_reference, names_documents = complexity.Complexity, True, True


class Surprise(_TextTransform):
    """Substrings whose counts a Markov model does not expect.

    Also takes `min_z`, `min_count`, `max_length`, `order`, `rare`, `top` and `alphabet`.
    """

    analysis = unusual.Surprise


class Peculiar(_TextTransform):
    """Pairs of strings that are ordinary in the `background`, and unusual together.

    Also takes `theta_target`, `theta_background`, `min_count`, `max_length`, `top` and `alphabet`.
    """

    analysis, takes_reference = unusual.Peculiar, True

    def __init__(self, *, background: beam.PCollection, **options: Any) -> None:
        super().__init__(against=background, **options)


class Similar(_TextTransform):
    """The closest pairs of short texts. Without an `id`, a text is its own.

    Also takes `top`, `penalty`, `phrases`, `skip_longer` and `against`, which has the same columns.
    """

    analysis = similar.Similar
    takes_reference = names_documents = names_reference = True


def _batches(
    engine: BeamEngine, elements: beam.PCollection, taken: list[str] | None, needed: list[str]
) -> Flow[pa.RecordBatch]:
    """Made once, since the plan reads them twice and converting rows is slow."""
    if not elements.is_bounded or not elements.windowing.is_default():
        raise InputError("text is compared as a whole, so it must be bounded and not windowed")
    batches = engine.batches(elements, taken).map(partial(_named, taken, needed))
    return Flow(engine, engine.elements(batches))


def _named(
    taken: list[str] | None, needed: list[str], batch: pa.RecordBatch
) -> Iterator[pa.RecordBatch]:
    if batch.schema.names == [items.PLAIN_COLUMN]:
        batch = batch.rename_columns(needed[:1])
    items.select(batch, needed)  # refuses an unknown name
    yield items.select(batch, taken or batch.schema.names)


def _rows(found: pa.RecordBatch | Rows) -> Iterator[pa.RecordBatch]:
    yield found.rows if isinstance(found, Rows) else found
