"""Summaries as a bytes field of ordinary rows, for rollups."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.transforms.trigger import AccumulationMode

from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.summary import Summary
from motherlode.transforms.beam.combine import display_data
from motherlode.transforms.beam.engine import BeamEngine
from motherlode.transforms.beam.rows import Row
from motherlode.transforms.plans.stored import (
    SUMMARY_COLUMN,
    merge_stored,
    read_stored,
    stored_rows,
)


@beam.typehints.with_input_types(Any)
@beam.typehints.with_output_types(Row)
class Summarize(beam.PTransform):
    """A dict for each key of the given summary: the key's fields, and `summary`, its own as bytes."""

    def __init__(self, summary: Summary) -> None:
        super().__init__()
        self._summary = summary.empty()

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        if elements.windowing.accumulation_mode == AccumulationMode.ACCUMULATING:
            raise InputError(
                "accumulating panes overlap, so their summaries cannot be merged; use DISCARDING"
            )
        engine = BeamEngine(elements.pipeline)
        return engine.dicts(
            engine.batches(elements, self._summary.reads).fold(self._summary).map(stored_rows)
        )

    def display_data(self) -> dict[str, Any]:
        return display_data(self._summary)


@beam.typehints.with_output_types(Row)
class MergeSummaries(beam.PTransform):
    """A dict for each value of the `by` fields, with the merge of its rows' stored summaries."""

    def __init__(self, by: str | Sequence[str] = (), column: str = SUMMARY_COLUMN) -> None:
        super().__init__()
        self._by, self._column = items.names(by), column

    def expand(self, rows: beam.PCollection) -> beam.PCollection:
        by, column = self._by, self._column
        pairs = (
            rows
            | beam.Map(_fields)
            | beam.Map(lambda row: (tuple(row[name] for name in by), row[column]))
        )
        merged = pairs | beam.CombinePerKey(_merge)
        return merged | beam.MapTuple(
            lambda key, stored: {**dict(zip(by, key, strict=True)), column: stored}
        )

    def display_data(self) -> dict[str, Any]:
        return {"by": ", ".join(self._by), "column": self._column}


@beam.typehints.with_output_types(Row)
class ReadSummaries(beam.PTransform):
    """A dict for each row of each stored summary's result, after the other fields of its row."""

    def __init__(self, column: str = SUMMARY_COLUMN) -> None:
        super().__init__()
        self._column = column

    def expand(self, rows: beam.PCollection) -> beam.PCollection:
        return rows | beam.Map(_fields) | beam.FlatMap(_read, self._column)

    def display_data(self) -> dict[str, Any]:
        return {"column": self._column}


def _fields(row: Any) -> Row:
    return dict(row) if isinstance(row, Mapping) else row._asdict()


def _merge(stored: Any) -> Any:
    return merge_stored(stored)


def _read(row: Row, column: str) -> Iterator[Row]:
    others = {name: value for name, value in row.items() if name != column}
    for batch in read_stored(row[column]):
        beside = dict(
            zip(items.result_names(list(others), batch.schema.names), others.values(), strict=True)
        )
        yield from (beside | found for found in batch.to_pylist())
