"""Any summary as a Beam CombineFn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import apache_beam as beam

from motherlode.sketches.errors import InputError
from motherlode.sketches.summary import Summary
from motherlode.transforms.beam import rows
from motherlode.transforms.beam.coder import ElementCoder

_FEW_ROWS = 256  # these travel as they are: a summary of them would be no smaller
_ROWS_PER_UPDATE = 4096  # Beam holds up to 100,000 accumulators


@dataclass(slots=True)
class _Accumulator:
    waiting: list[Any] = field(default_factory=list)
    summary: Summary | None = None  # made when first needed, since most keys are small


class SummaryFn(beam.CombineFn):
    """Combines elements into a summary like the given one, in `CombineGlobally` or `CombinePerKey`.

    An element is a plain value, a tuple, a row (dict, named tuple, dataclass, `beam.Row`), an Arrow
    batch or table, or a summary to merge. The output is the summary: call `result()` on it.
    """

    def __init__(self, summary: Summary) -> None:
        if not summary.merges:
            raise InputError(
                f"{summary.kind} depends on the order of records, so it cannot combine"
            )
        self._blank = summary.empty()

    def create_accumulator(self) -> _Accumulator:
        return _Accumulator()

    def add_input(self, accumulator: _Accumulator, element: Any) -> _Accumulator:
        if isinstance(element, str | int):  # the common case, at the least cost
            accumulator.waiting.append(element)
        elif rows.is_batch(element):
            self._summary(accumulator).update(element)
        elif isinstance(element, Summary):
            self._summary(accumulator).merge(element)
        else:
            accumulator.waiting.append(element)
        return (
            self._flushed(accumulator)
            if len(accumulator.waiting) >= _ROWS_PER_UPDATE
            else accumulator
        )

    def merge_accumulators(self, accumulators: Iterable[_Accumulator]) -> _Accumulator:
        others = iter(accumulators)
        merged = next(others, None) or _Accumulator()
        for other in others:
            merged.waiting += other.waiting
            if other.summary:
                self._summary(merged).merge(other.summary)
            if len(merged.waiting) >= _ROWS_PER_UPDATE:
                self._flushed(merged)
        return merged

    def compact(self, accumulator: _Accumulator) -> _Accumulator:
        return self._flushed(accumulator) if len(accumulator.waiting) > _FEW_ROWS else accumulator

    def extract_output(self, accumulator: _Accumulator) -> Summary:
        # A copy, since a trigger that fires again goes on adding to the accumulator.
        return self._blank.empty().merge(self._summary(self._flushed(accumulator)))

    def get_accumulator_coder(self) -> beam.coders.Coder:
        return ElementCoder()

    def display_data(self) -> dict[str, Any]:
        return display_data(self._blank)

    def _summary(self, accumulator: _Accumulator) -> Summary:
        accumulator.summary = accumulator.summary or self._blank.empty()
        return accumulator.summary

    def _flushed(self, accumulator: _Accumulator) -> _Accumulator:
        if accumulator.waiting:
            for batch in rows.to_batches(accumulator.waiting, self._blank.reads):
                self._summary(accumulator).update(batch)
            accumulator.waiting = []
        return accumulator


class PairFn(beam.CombineFn):
    """Combines (side, element) pairs into a summary of each of two sides."""

    def __init__(
        self, summary: Summary, to_batches: Callable[[int, list[Any]], Iterable[Any]]
    ) -> None:
        self._blank, self._to_batches = summary.empty(), to_batches

    def create_accumulator(self) -> list[Any]:
        return [([], self._blank.empty()) for _ in range(2)]

    def add_input(self, accumulator: list[Any], pair: tuple[int, Any]) -> list[Any]:
        (waiting := accumulator[pair[0]][0]).append(pair[1])
        is_full = len(waiting) >= _ROWS_PER_UPDATE or rows.is_batch(pair[1])
        return self.compact(accumulator) if is_full else accumulator

    def compact(self, accumulator: list[Any]) -> list[Any]:
        for side, (waiting, summary) in enumerate(accumulator):
            for batch in self._to_batches(side, waiting) if waiting else ():
                summary.update(batch)
            waiting.clear()
        return accumulator

    def merge_accumulators(self, accumulators: Iterable[list[Any]]) -> list[Any]:
        merged = self.create_accumulator()
        for accumulator in accumulators:
            for (waiting, summary), (more, other) in zip(merged, accumulator, strict=True):
                waiting += more
                summary.merge(other)
            self.compact(merged)
        return merged

    def extract_output(self, accumulator: list[Any]) -> list[Summary]:
        return [summary for _, summary in self.merge_accumulators([accumulator])]

    def get_accumulator_coder(self) -> beam.coders.Coder:
        return ElementCoder()


def display_data(summary: Summary) -> dict[str, Any]:
    """A summary's kind and parameters, as a runner's console shows them."""
    given = {name: value for name, value in summary.parameters.items() if value is not None}
    shown = {
        name: ", ".join(map(str, v)) if isinstance(v, list) else v for name, v in given.items()
    }
    return {**shown, "summary": summary.kind}
