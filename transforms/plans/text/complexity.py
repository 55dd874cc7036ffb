"""Each document's complexity, and whether it lies below the valley of all documents' histogram."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.text import arrays, complexity, valley
from motherlode.sketches.text.complexity import ESTIMATES
from motherlode.sketches.text.counts import LONGEST, Wanted
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text import counting
from motherlode.transforms.plans.text.counting import Census, Known
from motherlode.transforms.plans.text.parcels import Parcel
from motherlode.transforms.plans.text.shards import (
    Analysis,
    Documents,
    Rows,
    Sharded,
    Texts,
    at_least,
    at_most,
    shard,
)

COSTS = "costs"
_STRETCH = {"char": 16, "word": 3, "line": 1}  # shorter matches cover ordinary text too


class _Scored(NamedTuple):
    first_row: int
    ids: pa.RecordBatch  # with the predicted stretches, if they are wanted
    scores: Array
    lengths: Array


@dataclass(frozen=True)
class Complexity(Analysis):
    max_context: int = 23
    threshold: float | None = None
    estimate: str = "overlapping"
    explain: bool = False
    has_costs: bool = False  # whether a few documents of each shard say what each unit cost
    has_alphabet: ClassVar[bool] = True

    def __post_init__(self) -> None:
        at_least(0, max_context=self.max_context)
        at_most(LONGEST - 1, max_context=self.max_context)
        if self.estimate not in ESTIMATES:
            raise InputError(
                f'the estimate is one of {", ".join(ESTIMATES)}, not "{self.estimate}"'
            )
        if self.threshold is not None and not 0 < self.threshold < math.inf:
            raise InputError(
                f"threshold must be above 0, not {self.threshold:g}: no complexity is below that"
            )

    def schema(self, id_type: pa.DataType) -> pa.Schema:
        columns = {"id": id_type, "complexity": pa.float64(), "flagged": pa.bool_()}
        columns |= {"length": pa.int64(), "threshold": pa.float64()}
        columns |= {"predicted": complexity.STRETCHES} if self.explain else {}
        return pa.schema(columns | ({COSTS: complexity.COSTS} if self.has_costs else {}))

    def plan(self, corpus: Sharded) -> Flow[Rows]:
        texts, longest = corpus.texts, 1 if self.estimate == "characters" else self.max_context + 1
        wanted = Wanted(longest, 1, 1) if texts.against else Wanted(longest, 2)
        flows = counting.count(corpus, wanted, partial(_check, texts.against))
        scored = [flow.map(partial(self._score, texts, longest)) for flow in flows]
        return corpus.engine.regroup(scored, self._flag)

    def collect(self, documents: Flow[Documents], texts: Texts) -> pa.Table:
        """The rows in the input's order."""
        parts = sorted(self.plan(shard(documents, texts, self)).collect(), key=lambda part: part[0])
        return pa.Table.from_batches([part.rows for part in parts], self.schema(texts.id_types[0]))

    def _score(self, texts: Texts, longest: int, known: Known) -> Iterator[Parcel]:
        own, counted, census = known
        found, lengths = complexity.matches(counted, texts.against), counted.slots.lengths()
        others = census.input.units - lengths.astype(np.int64)
        if texts.against:
            others[:] = census.reference.units
        scores = complexity.scores(counted.slots, found, others, self.estimate, longest)
        scores, lengths = scores[: len(own.rows)], lengths[: len(own.rows)]
        columns = {"id": own.ids(texts)}
        if self.explain:
            shortest = min(_STRETCH[texts.reading.unit], longest)
            columns["predicted"] = complexity.stretches(counted.slots, found, shortest)[
                : len(scores)
            ]
        if self.has_costs:
            settings = others, self.estimate, longest
            columns[COSTS] = complexity.costs(counted.slots, found, scores, *settings)
        judges, histogram = census.layout.partitions, valley.histogram(scores)
        yield own.number % judges, _Scored(own.first_row, pa.record_batch(columns), scores, lengths)
        # Each partition finds the threshold for itself, so that no engine computes the scores twice.
        yield from ((judge, histogram) for judge in range(0 if self.threshold else judges))

    def _flag(self, _judge: int, *sides: Iterable[Any]) -> Iterator[Rows]:
        received = list(chain(*sides))
        histograms = (part for part in received if isinstance(part, valley.Histogram))
        threshold = self.threshold or valley.valley(histograms) or math.nan
        for first_row, known, scores, lengths in (p for p in received if isinstance(p, _Scored)):
            flagged = arrays.booleans(scores < threshold)
            columns = [known["id"], arrays.known_floats(scores), flagged, arrays.integers(lengths)]
            columns.append(arrays.known_floats(np.full(len(scores), threshold)))
            if self.explain:
                none = pa.nulls(len(scores), complexity.STRETCHES)
                columns.append(pc.if_else(flagged, known["predicted"], none))
            columns += [known[COSTS]] if self.has_costs else []
            yield Rows(first_row, pa.record_batch(columns, self.schema(known["id"].type)))


def _check(has_reference: bool, census: Census) -> None:
    if has_reference and not census.reference.units:
        raise InputError("the text to score against is empty, so it predicts nothing")
    if not has_reference and census.input.documents == 1:
        raise InputError(
            "there is only one document with any text, and complexity says how well the others "
            "predict it; give several (--format lines takes each line as one), or --against a corpus"
        )
