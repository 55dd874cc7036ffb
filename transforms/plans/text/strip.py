"""Cutting repeated text out of documents."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.text import arrays, cuts, grams
from motherlode.sketches.text.corpus import characters_between
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.marks import Marked, mark
from motherlode.transforms.plans.text.shards import Analysis, Rows, Sharded, Texts, at_least

REMOVED = "removed"


@dataclass(frozen=True)
class Strip(Analysis):
    min_length: int = 200
    min_count: int = 2
    keep: str = "first"
    drop_above: float | None = None

    def __post_init__(self) -> None:
        at_least(1, min_length=self.min_length)
        at_least(2, min_count=self.min_count)
        if self.keep not in ("first", "none"):
            raise InputError(f'keep is first or none, not "{self.keep}"')
        if self.drop_above is not None and not 0 <= self.drop_above <= 1:
            raise InputError(f"drop-above is a share from 0 to 1, not {self.drop_above}")

    def schema(self, rows: pa.Schema) -> pa.Schema:
        names = items.result_names(rows.names, [REMOVED])
        fields = [column.with_name(name) for column, name in zip(rows, names, strict=True)]
        return pa.schema([*fields, (REMOVED, pa.int64())])

    def gram_lengths(self, _texts: Texts) -> list[int]:
        return [self.min_length]

    def plan(self, corpus: Sharded) -> Flow[Rows]:
        return self.cut(self.marked(corpus), corpus.texts)

    def marked(self, corpus: Sharded) -> Flow[Marked]:
        return mark(corpus, self.min_length, self.min_count)

    def cut(self, marked: Flow[Marked], texts: Texts) -> Flow[Rows]:
        return marked.map(partial(self._cut, texts))

    def spans(self, texts: Texts, marked: Marked) -> tuple[Array, Array]:
        """Where in a shard's corpus the copies that must go start and stop."""
        flag = grams.LATER if self.keep == "first" and not texts.against else grams.REPEATED
        return grams.spans(marked.corpus.text, marked.marks, flag, self.min_length)

    def _cut(self, texts: Texts, marked: Marked) -> Iterator[Rows]:
        (_, first_row, is_reference, rows), corpus, _ = marked
        if is_reference:
            return
        kept, removed = cuts.cut(corpus, *self.spans(texts, marked))
        original, columns = rows[texts.text], rows.columns
        if original.null_count:
            kept = pc.if_else(pc.is_valid(original), kept, pa.nulls(len(kept), kept.type))
        if removed.any():
            columns[rows.schema.get_field_index(texts.text)] = _like(original, kept)
        cut = pa.record_batch([*columns, arrays.integers(removed)], self.schema(rows.schema))
        if self.drop_above is not None:
            lengths = characters_between(corpus.source, corpus.offsets[:-1], corpus.offsets[1:])
            shares = removed / np.maximum(lengths, 1)
            cut = cut.take(arrays.integers(np.flatnonzero(shares <= self.drop_above)))
        yield Rows(first_row, cut)


def _like(original: pa.Array, texts: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(original.type):
        return texts.cast(original.type.value_type).dictionary_encode().cast(original.type)
    return texts.cast(original.type)
