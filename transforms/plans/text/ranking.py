"""What the analyses that answer with ranked rows share."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches.text.answers import check_budget
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.shards import (
    Analysis,
    Documents,
    Layout,
    Sharded,
    Texts,
    shard,
)

Order = list[tuple[str, str]]


class Ranking(Analysis):
    @abstractmethod
    def sort_keys(self) -> Order: ...

    @abstractmethod
    def schema(self, texts: Texts) -> pa.Schema: ...

    @abstractmethod
    def plan(self, corpus: Sharded) -> Flow[pa.RecordBatch]:
        """The rows, in no particular order."""

    def collect(self, documents: Flow[Documents], texts: Texts) -> tuple[pa.Table, int]:
        """The rows in order, and the number of documents."""
        corpus = shard(documents, texts, self)
        together = corpus.layout.map(partial(_with_count, corpus.engine.memory), self.plan(corpus))
        ((batches, count),) = together.collect()
        return pa.Table.from_batches(batches, self.schema(texts)).sort_by(self.sort_keys()), count


def best(found: Flow[pa.RecordBatch], order: Order, top: int) -> Flow[pa.RecordBatch]:
    """The first `top` rows in order; or, if `top` is 0, all rows, left where they are."""
    if not top:
        return found
    return found.map(lambda batch: leading(order, top, [batch])).gather(
        partial(leading, order, top)
    )


def partition_budget(texts: Texts, memory: int, top: int, layout: Layout) -> int:
    """The bytes that one partition may answer with, so that too many are refused early."""
    shares = layout.partitions if texts.is_collected and not top else 1
    return min(memory // 2, 2 * memory // shares)


def _with_count(
    memory: int, layout: Layout, batches: list[pa.RecordBatch]
) -> Iterator[tuple[list[pa.RecordBatch], int]]:
    check_budget(sum(batch.nbytes for batch in batches), memory // 2)
    yield batches, layout.rows


def leading(order: Order, top: int, batches: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    if batches:
        rows = pa.concat_batches(batches)
        yield rows.take(pc.sort_indices(rows, order)[:top])
