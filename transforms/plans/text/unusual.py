"""Substrings with unusual counts: against a model of the input, or against a background."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import ClassVar

import pyarrow as pa

from motherlode.sketches.errors import InputError
from motherlode.sketches.text import peculiar, surprise
from motherlode.sketches.text.counts import LONGEST, Wanted
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text import counting
from motherlode.transforms.plans.text.counting import Census, Known
from motherlode.transforms.plans.text.parcels import Parcel
from motherlode.transforms.plans.text.ranking import Order, Ranking, best
from motherlode.transforms.plans.text.shards import Sharded, Texts, at_least, at_most

_MAX_LENGTH = {"char": 24, "word": 8, "line": 4}
_THETA_BACKGROUND = {"char": 2, "word": 1.2, "line": 1.2}  # common words vary little between texts


@dataclass(frozen=True, kw_only=True)
class _Unusual(Ranking):
    min_count: int = 10
    max_length: int | None = None  # by default it follows from the unit
    top: int = 0
    has_alphabet: ClassVar[bool] = True

    def __post_init__(self) -> None:
        at_least(1, min_count=self.min_count)
        at_least(0, top=self.top)
        if self.max_length is not None:
            at_least(2, max_length=self.max_length)
            at_most(LONGEST, max_length=self.max_length)

    def longest(self, texts: Texts) -> int:
        return self.max_length or _MAX_LENGTH[texts.reading.unit]

    def plan(self, corpus: Sharded) -> Flow[pa.RecordBatch]:
        wanted = Wanted(self.longest(corpus.texts), self.min_count)
        flows = counting.count(corpus, wanted, self._check)
        find = partial(self._to_parcel, corpus.texts, corpus.engine.memory)
        found = corpus.engine.regroup(
            [flow.map(find) for flow in flows], lambda _, *sides: chain(*sides)
        )
        return best(found, self.sort_keys(), self.top)

    def _check(self, census: Census) -> None:
        """Refuse input that leaves nothing to compare."""

    @abstractmethod
    def _find(self, known: Known, budget: int) -> pa.RecordBatch: ...

    def _to_parcel(self, texts: Texts, memory: int, known: Known) -> Iterator[Parcel]:
        share = len(known.counted.suffixes) / max(known.census.input.units, 1)
        is_shared = texts.is_collected and not self.top  # so that too many are refused early
        found = self._find(known, int(memory / 2 * min(4 * share + 0.01 if is_shared else 1, 1)))
        if len(found):
            yield known.shard.number, found


@dataclass(frozen=True)
class Surprise(_Unusual):
    min_z: float = 10.0
    order: int = 0
    rare: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(0, order=self.order)
        if not math.isfinite(self.min_z):
            raise InputError(f"min-z must be a number, not {self.min_z}")

    def schema(self, _texts: Texts) -> pa.Schema:
        return surprise.SCHEMA

    def sort_keys(self) -> Order:
        return [("z", "ascending" if self.rare else "descending"), ("text", "ascending")]

    def plan(self, corpus: Sharded) -> Flow[pa.RecordBatch]:
        if (longest := self.longest(corpus.texts)) < self.order + 2:
            raise InputError(
                f"a model of order {self.order} predicts strings of up to {self.order + 1} exactly, "
                f"and max-length is {longest}; raise that, or lower the order"
            )
        return super().plan(corpus)

    def _find(self, known: Known, budget: int) -> pa.RecordBatch:
        fitted = surprise.model(known.counted, self.order, known.census.input.room)
        sign = -1 if self.rare else 1
        return surprise.surprises(known.counted, fitted, self.min_z, sign, self.top, budget)


@dataclass(frozen=True)
class Peculiar(_Unusual):
    """The background is the corpus's reference."""

    theta_target: float = 2.0
    theta_background: float | None = None  # by default it follows from the unit

    def __post_init__(self) -> None:
        super().__post_init__()
        for side, theta in (("target", self.theta_target), ("background", self.theta_background)):
            if theta is not None and not 1 < theta < math.inf:
                raise InputError(
                    f"theta-{side} must be above 1, not {theta:g}: it says how many times likelier "
                    f"a string must be in the {side} than in the other text"
                )

    def schema(self, _texts: Texts) -> pa.Schema:
        return peculiar.SCHEMA

    def sort_keys(self) -> Order:
        return [("z", "descending"), ("x", "ascending"), ("y", "ascending")]

    def plan(self, corpus: Sharded) -> Flow[pa.RecordBatch]:
        if not corpus.texts.against:
            raise InputError("peculiar needs a --background: the ordinary text to compare with")
        return super().plan(corpus)

    def _check(self, census: Census) -> None:
        if not census.reference.units:
            raise InputError(
                "the background is empty, so no part can be ordinary; give it text like the target's"
            )

    def _find(self, known: Known, budget: int) -> pa.RecordBatch:
        usual = _THETA_BACKGROUND[known.counted.slots.corpus.reading.unit]
        contrast = peculiar.Contrast(self.theta_target, self.theta_background or usual)
        room, background = known.census.input.room, known.census.reference.units
        return peculiar.compositions(known.counted, contrast, room, background, self.top, budget)
