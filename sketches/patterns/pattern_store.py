"""What a summary of patterns holds: labels, a lattice with its floors, and records that wait.

How they add up on a merge, fade, and are stored.
"""

from abc import abstractmethod
from collections import Counter
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.item_summary import NULL_ITEMS
from motherlode.sketches.kernel import Array
from motherlode.sketches.patterns import lattice
from motherlode.sketches.patterns.growth import Buffer, joined
from motherlode.sketches.patterns.lattice import Lattice, Side
from motherlode.sketches.patterns.vocabulary import Vocabulary
from motherlode.sketches.summary import Summary

NO_BOUND = 2.0**53  # the floor of a summary that gave up


class PatternStore(Summary):
    decays = True
    label_name: ClassVar[str] = "item"
    are_sets: ClassVar[bool] = False
    are_trees: ClassVar[bool] = False

    def __init__(self, **parameters: Any) -> None:
        super().__init__(**parameters)
        seed = parameters["seed"]
        self.records = self.nulls = 0  # rows seen, and those of them left out
        self.families: dict[str, str] = {}  # of the values in each column
        self.floor = 0.0
        self.is_weighed = False  # whether counts may be fractions
        self._vocabulary = Vocabulary(self.label_name, seed)
        self._lattice = lattice.single_labels(0)
        self._label_floor = self._unsettled = self._swept = 0.0
        self._waiting: list[Buffer] = []
        self._held = self._held_records = 0

    @property
    def omissions(self) -> Counter[str]:
        return +Counter({NULL_ITEMS: self.nulls})

    @property
    def total(self) -> float:
        """What the support is a share of."""
        total = self._swept + sum(part.weights.sum().item() for part in self._waiting)
        return total if self.is_weighed else round(total)

    def scale(self, factor: float) -> None:
        self.is_weighed = True
        old = self._lattice
        self._lattice = old._replace(lowers=old.lowers * factor, uppers=old.uppers * factor)
        self._waiting = [part._replace(weights=part.weights * factor) for part in self._waiting]
        self.floor, self._label_floor = self.floor * factor, self._label_floor * factor
        self._swept, self._unsettled = self._swept * factor, self._unsettled * factor

    def _hold(self, part: Buffer) -> None:
        if len(part.marks):
            self._waiting.append(part)
            self._held += len(part.labels)
            self._held_records += len(part.marks)
        while len(self._waiting) > 1 and len(self._waiting[-2].marks) <= min(
            2 * len(self._waiting[-1].marks), 4096
        ):  # so that many small updates leave few parts
            self._waiting[-2:] = [joined(self._waiting[-2:])]

    def _hold_only(self, parts: list[Buffer]) -> None:
        self._waiting, self._held, self._held_records = [], 0, 0
        for part in parts:
            self._hold(part)

    def _buffer(self) -> Buffer:
        return joined(self._waiting)

    def _known(self) -> Lattice:
        return self._lattice.widened(len(self._vocabulary), self._label_floor)

    def _keep(self, found: Lattice, vocabulary: Vocabulary, entries: Array) -> None:
        """Hold only these patterns, their labels and the labels of the buffer."""
        is_kept = np.zeros(found.size, np.bool_)
        is_kept[entries] = is_kept[found.labels[entries]] = True
        for part in self._waiting:
            is_kept[part.labels] = True
        is_label = is_kept[: found.singles]
        numbers = (np.cumsum(is_label) - 1).astype(np.int32)
        self._lattice = found.only(is_kept)
        self._vocabulary = vocabulary.only(np.flatnonzero(is_label))
        self._waiting = [part._replace(labels=numbers[part.labels]) for part in self._waiting]

    def _shell(self) -> Self:
        """A summary that has seen as many records, and holds nothing."""
        shell = self.empty()
        shell.records, shell.nulls, shell.is_weighed = self.records, self.nulls, self.is_weighed
        shell._swept, shell.families = float(self.total), self.families
        return shell

    def _compared_parameters(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.parameters.items()
            if name not in ("memory", "gives_up")
        }

    def _side(self) -> Side:
        return Side(self._known(), self.floor, self._label_floor, self._unsettled)

    def _state(self) -> dict[str, Any]:
        buffer = self._buffer()
        return {
            "records": [self.records, self.nulls],
            "amounts": np.array([self._swept, self.floor, self._label_floor, self._unsettled]),
            "is_weighed": self.is_weighed,
            "families": self.families,
            "labels": pa.record_batch([self._vocabulary.values()], ["label"]),
            "lattice": self._known().to_state(),
            "buffer": buffer._replace(weights=lattice.compact(buffer.weights))._asdict(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.records, self.nulls = checked(np.array(state["records"]), np.int64, 2, 0).tolist()
        amounts = lattice.amounts(state["amounts"], 4).tolist()
        self._swept, self.floor, self._label_floor, self._unsettled = amounts
        self.is_weighed, labels = bool(state["is_weighed"]), state["labels"]["label"]
        self.families = {str(name): str(family) for name, family in state["families"].items()}
        require(not labels.null_count, "a label is null")
        self._vocabulary.number(labels)
        require(len(self._vocabulary) == len(labels), "a label is repeated")
        known = self._lattice = Lattice.from_state(state["lattice"], len(labels), self.are_trees)
        if known.size > len(labels):
            distinct = lattice.indexed(known.prints(self.are_sets)).size
            require(distinct == known.size, "a pattern is repeated")
        numbers, marks, weights = (state["buffer"][name] for name in Buffer._fields)
        buffer = Buffer(
            checked(numbers, np.int64, len(numbers), 0, len(labels) - 1).astype(np.int32),
            checked(marks, np.int64, len(marks)),
            lattice.amounts(weights, len(marks)),
        )
        self._check(buffer)
        self._hold(buffer)

    def _merge(self, other: Self) -> None:
        ours, families = self._side(), items.agreed(self.families, other.families)
        numbers = self._vocabulary.number(other._vocabulary.values())
        self.families = families
        if other._lattice.size or other._label_floor:
            self._lattice = lattice.added(
                ours, other._side(), numbers, len(self._vocabulary), self.are_sets
            )
        self.floor = min(self.floor + other.floor, NO_BOUND)
        self._label_floor += other._label_floor
        self._swept, self._unsettled = self._swept + other._swept, ours.unsettled + other._unsettled
        self.records, self.nulls = self.records + other.records, self.nulls + other.nulls
        self.is_weighed |= other.is_weighed
        for part in other._waiting:
            self._hold(part._replace(labels=numbers[part.labels]))

    @abstractmethod
    def _check(self, buffer: Buffer) -> None:
        """Require of a stored buffer all that the kernels rely on."""
