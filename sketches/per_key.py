"""Any summary, once for each key."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.keys import Keys, count_rows
from motherlode.sketches.ordered import (
    RECORD_NUMBER,
    ROW,
    OrderedSummary,
    in_order,
    joined_rows,
    with_numbers,
)
from motherlode.sketches.summary import BATCH_ROWS, LONGEST_BATCH, Summary
from motherlode.sketches.wrapper import Wrapper

MOST_KEYS = 500_000  # each costs up to 24 KB while nearly empty


class PerKey(Wrapper):
    """A summary like the given one for each value of the `by` columns. A null is a key too.

    It merges, decays or advances in order as that summary does. A batch costs a Python call for
    each key in it, so a summary that takes `by` itself is quicker with that.

    >>> from motherlode.sketches import DistinctCount
    >>> visitors = PerKey(DistinctCount(item="user"), by="site")
    >>> _ = visitors.update({"site": ["b", "a", "b"], "user": [1, 1, 2]})
    >>> visitors.result().select(["site", "estimate"]).to_pydict()
    {'site': ['a', 'b'], 'estimate': [1.0, 2.0]}
    """

    def __init__(self, summary: Summary | str, by: str | Sequence[str], seed: int = 0) -> None:
        if not items.names(by):
            raise InputError("name the columns of the key")
        super().__init__(summary, by=items.names(by), seed=seed)
        self.merges, self.decays = self.blank.merges, self.blank.decays
        self.keys = Keys(seed)
        self.summaries: list[Any] = []  # by group
        self.families: dict[str, str] = {}
        self._records = np.zeros(0, np.int64)  # by group
        self._typed = self.blank  # gives the result's types while there is no key

    @property
    def reads(self) -> list[str] | None:
        own = self.blank.reads
        return None if own is None else list(dict.fromkeys(self.by + own))

    @property
    def groups(self) -> int:
        return len(self.summaries)

    @property
    def records(self) -> int:
        return int(self._records.sum())

    def records_of(self, keys: Sequence[pa.Array]) -> Array:
        """How many records each of these keys has had."""
        return np.append(self._records, 0)[self.keys.find(keys)]

    @property
    def omissions(self) -> Counter[str]:
        return sum((summary.omissions for summary in self.summaries), Counter())

    def batch_rows(self) -> int:
        return min(max(1000 * self.groups, BATCH_ROWS), LONGEST_BATCH)

    def result(self) -> pa.Table:
        """Each key's rows, in the order of the keys."""
        return self._of_each_key("result")

    def advance(self, data: Any) -> pa.Table:
        """The rows that the next records produce, after their keys; by `row`, where they have one."""
        self._check_ordered()
        return joined_rows(map(self._advance, self._batches(data)))

    def finish(self) -> pa.Table:
        """The rows still pending if the stream ends here."""
        self._check_ordered()
        return self._of_each_key("finish")

    def scale(self, factor: float) -> None:
        for summary in self.summaries or [self.blank.empty()]:
            summary.scale(factor)

    def add_weighed(self, batch: pa.RecordBatch, weights: Array) -> None:
        if not self.decays:
            raise InputError(f"{self.blank.kind} cannot forget")
        for group, own, rows in self._dealt(batch):
            self.summaries[group].add_weighed(own, weights[rows])

    def merge(self, other: Summary) -> Self:
        if not self.merges:
            self.blank.merge(other)  # refuses, by its own name
        return super().merge(other)

    def split(self, parts: int) -> Iterator[tuple[int, Self]]:
        homes = self.keys.checks() % np.uint64(parts)
        for part in range(parts):
            yield part, self.empty()._take_in(self, np.flatnonzero(homes == part))

    def join(self, part: Self) -> Self:
        """Take in a summary that shares no key with this one. That needs no merge."""
        self.check_like(part)
        return self._take_in(part, np.arange(part.groups))

    def rolled_up(self, by: str | Sequence[str] | None) -> Summary:
        """The summary over fewer key columns; over none, it is of the wrapped kind."""
        items.check_coarser(by, self.by)
        if items.names(by):
            coarser: Any = self.keyed(by or ())
            coarser._merge(self)
        else:
            coarser = self.blank.empty()
            for summary in self.summaries:
                coarser.merge(summary)
        coarser.covers = self.covers
        return coarser

    def per_key(self) -> Iterator[tuple[list[pa.Array], Summary]]:
        """Each key, as columns of one row, with its own summary."""
        columns = self.keys.values.columns()
        for group, summary in enumerate(self.summaries):
            yield [column.slice(group, 1) for column in columns], summary

    def key_columns(self, groups: Array) -> list[pa.Array]:
        return self.keys.values.take(groups) or [pa.nulls(0)] * len(self.by)

    def keyed(self, by: str | Sequence[str]) -> Self:
        """An empty summary like this one, with other key columns."""
        return type(self)(**{**self.parameters, "by": by})

    def _check_ordered(self) -> None:
        if not isinstance(self.blank, OrderedSummary):
            raise InputError(f"{self.blank.kind} does not answer record by record; use update")

    def _update(self, batch: pa.RecordBatch) -> None:
        numbered = batch if self.merges else with_numbers(batch, self.records)
        for group, own, _ in self._dealt(numbered):
            self.summaries[group].update(own)

    def _advance(self, batch: pa.RecordBatch) -> pa.Table:
        batch = with_numbers(batch, self.records)
        made = {group: self.summaries[group].step(own) for group, own, _ in self._dealt(batch)}
        parts = list(made.values()) or [self.blank.empty().step(self._own_columns(batch))]
        rows = self._after_keys(np.fromiter(made, np.int64), parts)
        return in_order(rows, ROW) if ROW in rows.column_names and len(made) > 1 else rows

    def _dealt(self, batch: pa.RecordBatch) -> Iterator[tuple[int, pa.RecordBatch, Array]]:
        """Each group in a batch, with its records in their order, and their places."""
        keys = items.select(batch, self.by)
        groups = self._number(keys.columns, items.families(keys))
        if not self.groups:
            self._typed = self.blank.empty().update(self._own_columns(batch))
        narrow = groups.astype(np.uint16) if self.groups <= 2**16 else groups  # for a radix sort
        order = np.argsort(narrow, kind="stable")
        dealt, ranked = self._own_columns(batch).take(order), groups[order]
        starts = np.flatnonzero(np.diff(ranked, prepend=-1)).tolist()
        for start, end in zip(starts, [*starts[1:], len(batch)], strict=False):
            yield int(ranked[start]), dealt.slice(start, end - start), order[start:end]
        count_rows(self._records, groups, len(batch))

    def _own_columns(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """A summary that takes every column does not get the key's."""
        reads, names = self.blank.reads, batch.schema.names
        if reads is None:
            return items.select(batch, [name for name in names if name not in self.by])
        return items.select(batch, reads + [RECORD_NUMBER] * (RECORD_NUMBER in names))

    def _number(self, columns: Sequence[pa.Array], families: dict[str, str]) -> Array:
        """Each row's group, with a summary for each new one."""
        self.families = items.agreed(self.families, {name: families[name] for name in self.by})
        groups = self.keys.number(columns)
        if len(self.keys) > MOST_KEYS:
            raise InputError(
                f"{', '.join(self.by)} has over {MOST_KEYS:,} values, and each would get a summary "
                "of its own; give a coarser key, or take a part of the input with --where"
            )
        self.summaries += [self.blank.empty() for _ in range(len(self.keys) - self.groups)]
        self._records = buffers.grown(self._records, self.groups)
        return groups

    def _of_each_key(self, method: str) -> pa.Table:
        groups = (
            items.ascending(self.keys.values.columns()) if self.groups > 1 else range(self.groups)
        )
        summaries = [self.summaries[group] for group in groups] or [self._typed]
        parts = [getattr(summary, method)() for summary in summaries]
        return self._after_keys(np.array(groups, np.int64), parts)

    def _after_keys(self, groups: Array, parts: Sequence[Any]) -> pa.Table:
        """Each group's rows after its key. Without groups, the one part only names the columns."""
        rows = joined_rows(parts if len(groups) else [parts[0].slice(0, 0)])
        if not rows.num_columns:
            return rows
        keys = self.key_columns(np.repeat(groups, [len(part) for part in parts[: len(groups)]]))
        names = items.result_names(self.by, rows.column_names)
        return pa.table([*keys, *rows.columns], [*names, *rows.column_names])

    def _merge(self, other: Self) -> None:
        self._take_in(other, np.arange(other.groups))

    def _take_in(self, other: Self, chosen: Array, given: Mapping[str, pa.Array] = {}) -> Self:
        """As `ItemSummary._take_in`."""
        if not other.families:
            return self
        if not other.groups:
            self._typed = other._typed
        keys, known = dict(zip(other.by, other.key_columns(chosen), strict=True)), self.groups
        if self.merges and self.summaries and len(chosen):  # a refusal comes before any change
            self.summaries[0].copy().merge(other.summaries[chosen[0]])
        homes = self._number([given.get(name, keys[name]) for name in self.by], other.families)
        for home, group in zip(homes.tolist(), chosen.tolist(), strict=True):
            if home == known and not self.merges:
                self.summaries[home], known = other.summaries[group].copy(), known + 1
            else:
                self.summaries[home].merge(other.summaries[group])
        np.add.at(self._records, homes, other._records[chosen])
        return self

    def _state(self) -> dict[str, Any]:
        if not self.families:
            return {}
        return {
            "keys": pa.RecordBatch.from_arrays(self.keys.values.columns(), self.by),
            "records": self._records[: self.groups],
            "states": [summary._state() for summary in self.summaries],
        }

    def _restore(self, state: dict[str, Any]) -> None:
        if not state:
            return
        keys = items.select(state["keys"], self.by)
        self._number(keys.columns, items.families(keys))
        require(self.groups == len(keys), "a key is repeated")
        self._records = checked(state["records"], np.int64, self.groups, 0).copy()
        for summary, own in zip(self.summaries, state["states"], strict=True):
            summary._restore(own)


def per_key(summary: Any, by: str | Sequence[str] | None) -> Any:
    """The summary for each key, unless there are no keys, or it has them already."""
    return PerKey(summary, by) if by and not summary.by else summary
