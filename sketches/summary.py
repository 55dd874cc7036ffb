"""The interface of every sketch: update, merge, result, and bytes."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Self

import pyarrow as pa

from motherlode import sketches
from motherlode.sketches import encoding, items
from motherlode.sketches.coverage import Covered, refuse_overlap
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array

BATCH_ROWS = 1 << 15  # over so many, what a batch costs whatever its size hardly shows
LONGEST_BATCH = 1 << 20  # bounds the working memory of an update


class Summary(ABC):
    """A small digest of a stream. Bytes are its only stored form: pickle and copy go through them.

    A subclass passes its constructor's arguments to this one, and is listed in
    `motherlode.sketches`, where `from_bytes` looks for it.
    """

    merges: bool = True  # false for a learner that depends on order
    decays: bool = False  # true for one that has `scale` and `add_weighed`

    def __init__(self, **parameters: Any) -> None:
        self.parameters = parameters
        self.covers: Sequence[Covered] = ()  # the inputs, where a job has noted them

    @property
    def kind(self) -> str:
        return type(self).__name__

    @property
    def reads(self) -> list[str] | None:
        """The columns that `update` needs, or None for all."""
        return None

    @property
    def by(self) -> list[str]:
        """The columns of the key, in a summary that answers per key."""
        return self.parameters.get("by") or []

    @property
    def omissions(self) -> Counter[str]:
        """How many records or cells did not count, by the reason."""
        return Counter()

    @property
    def is_divisible(self) -> bool:
        """Whether `split` makes several parts."""
        return bool(self.by)

    @property
    def rough_bytes(self) -> int:
        """The memory of one that grows with its input, so that an engine may spill its parts."""
        return 0

    def batch_rows(self) -> int:
        """How many rows are worth waiting for, where waiting costs nothing."""
        return BATCH_ROWS

    def update(self, data: Any) -> Self:
        """Take in a table (Arrow, pandas, Polars, a dict of columns) or a sequence of values.

        Another summary is merged.
        """
        if isinstance(data, Summary):
            return self.merge(data)
        for batch in self._batches(data):
            self._update(batch)
        return self

    def _batches(self, data: Any) -> Iterator[pa.RecordBatch]:
        plain_name = self.reads[0] if self.reads and len(self.reads) == 1 else items.PLAIN_COLUMN
        for batch in items.as_batches(data, plain_name):
            for start in range(0, len(batch) or 1, LONGEST_BATCH):
                yield batch.slice(start, LONGEST_BATCH)

    def merge(self, other: "Summary") -> Self:
        """Take in what another summary saw. The other is unchanged, and so is this on a refusal."""
        if not self.merges:
            raise InputError(f"{self.kind} depends on the order of records, so it cannot merge")
        self.check_like(other)
        refuse_overlap(self.covers, other.covers)
        self._merge(other.copy() if other is self else other)
        self.covers = (*self.covers, *other.covers)
        return self

    def scale(self, factor: float) -> None:
        """Multiply the weight of every record seen so far, by a factor from 0 to 1."""
        raise InputError(f"{self.kind} cannot forget")

    def add_weighed(self, batch: pa.RecordBatch, weights: Array) -> None:
        """Take in rows that each count for a weight, a float from 0 to 1."""
        raise InputError(f"{self.kind} cannot forget")

    def check_like(self, other: "Summary") -> None:
        """Refuse a summary of another kind, or with other parameters."""
        if other.kind != self.kind:
            raise InputError(f"the kind of summary differs: {self.kind} and {other.kind}")
        ours, theirs = self._compared_parameters(), other._compared_parameters()
        for name, value in ours.items():
            if value != theirs[name]:
                raise InputError(f"{name} differs: {_spelled(value)} and {_spelled(theirs[name])}")

    def _compared_parameters(self) -> dict[str, Any]:
        return self.parameters

    @abstractmethod
    def result(self) -> pa.Table:
        """The answer so far, most important row first."""

    def split(self, parts: int) -> Iterator[tuple[int, Self]]:
        """(part, summary) pairs that share no key. A key's part is the same in every summary."""
        yield 0, self

    def narrowed(self) -> Self:
        """A summary with the same result, perhaps much smaller, and not for further counting."""
        return self

    def narrowed_together(self, parts: Sequence[Self]) -> Sequence[Self]:
        """Summaries like this one, perhaps much smaller, of which any merge has the same result."""
        return parts

    def empty(self) -> Self:
        """A summary with these parameters that has seen nothing."""
        return type(self)(**self.parameters)

    def copy(self) -> Self:
        return self.from_bytes(self.to_bytes())

    def to_bytes(self, **beside: Any) -> bytes:
        """Whatever is stored `beside` the summary, opening it passes over."""
        given = {name: value for name, value in self.parameters.items() if value is not None}
        content = {"kind": self.kind, "parameters": given, "state": self._state()}
        return encoding.encode(
            beside | content | ({"covers": sorted(self.covers)} if self.covers else {})
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The summary that `to_bytes` stored. `Summary.from_bytes` opens any kind."""
        with encoding.damage_named("the summary"):
            content = encoding.decode(data)
            kind = (
                getattr(sketches, content["kind"]) if content["kind"] in sketches.__all__ else None
            )
            if kind is None:
                raise InputError(f"unknown kind of summary {content['kind']!r}; upgrade Motherlode")
            if not issubclass(kind, cls):
                raise InputError(f"the summary is a {content['kind']}, not a {cls.__name__}")
            summary = kind(**content["parameters"])
            summary._restore(content["state"])
            summary.covers = tuple(
                Covered(str(name), tuple(map(str, marks)), tuple(map(str, starts)))
                for name, marks, starts in content.get("covers", ())
            )
        return summary

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self.parameters.items() if value)
        return f"{self.kind}({', '.join(given)})"

    @abstractmethod
    def _update(self, batch: pa.RecordBatch) -> None: ...

    @abstractmethod
    def _merge(self, other: Any) -> None: ...

    @abstractmethod
    def _state(self) -> dict[str, Any]:
        """What `encoding.encode` is to store."""

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None:
        """Fill an empty summary from stored state, checking all that kernels rely on."""


def _spelled(value: Any) -> str:
    return (
        ",".join(map(_spelled, value))
        if isinstance(value, list)
        else "none"
        if value is None
        else str(value)
    )


def _from_bytes(data: bytes) -> Summary:
    return Summary.from_bytes(data)
