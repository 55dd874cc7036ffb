"""Counting samples: admit an item with chance 1/τ, then count it exactly; raise τ when full.

Gibbons and Matias (1998). What an item misses before it is admitted is geometric, with a mean
under τ, and exceeds 3τ with a chance under 5%. A group's floor is 3τ, so floors add on a merge as
they do for the other methods, and `upper` is a 95% bound.
"""

import numpy as np

from motherlode.sketches.errors import InputError
from motherlode.sketches.frequency.counters import Counters, Rule, in_groups
from motherlode.sketches.frequency.entries import evict
from motherlode.sketches.index import Index
from motherlode.sketches.kernel import Array

TAUS = 3
_GROWTH = 1.25


class CountingSample(Counters):
    def __init__(self, rule: Rule, seed: int) -> None:
        super().__init__(rule)
        self._seed, self._room = seed, 2 * rule.counters

    def add(
        self, prints: Array, weights: Array | None, groups: Array | None, origin: int = 0
    ) -> None:
        weights = np.ones(len(prints), np.int64) if weights is None else weights
        groups = np.zeros(len(prints), np.int32) if groups is None else groups
        step = max(self.rule.counters, 4096)
        for start in range(0, len(prints), step):
            rows = slice(start, start + step)
            counted = self._counted_weights(
                in_groups(prints[rows], groups[rows]), weights[rows], groups[rows]
            )
            super().add(prints[rows], counted, groups[rows], origin + start)
            np.add.at(self.state.totals, groups[rows], weights[rows] - counted)
            if self.index.size > self._room:
                self.shrink()

    def fit(self, groups: int, dtype: object = np.int64) -> None:
        if dtype == np.float64:
            raise InputError("the method sample takes whole weights; use kps for fractions")
        super().fit(groups)

    def tidy(self, new_entries: int) -> None:
        """Few entries are new, and all are there to stay."""

    def shrink(self) -> None:
        """Raise τ in each group that is too full, and take from each count what it would have missed."""
        is_full = self._sizes() > 2 * self.rule.counters
        while (is_full := is_full & (self._sizes() > self.rule.counters)).any():
            size, floors = self.index.size, self.state.floors
            counts, missed, groups, _ = (column[:size] for column in self.entries)
            raised = np.where(
                is_full, np.maximum(np.ceil(floors * _GROWTH), 2 * TAUS), floors
            ).astype(np.int64)
            before, after, random = _tau(floors)[groups], _tau(raised)[groups], self._random()
            lost = np.where(random.random(size) < before / after, 0, random.geometric(1 / after))
            counts[:] = np.maximum(counts - lost, 0)
            missed[:] = np.where(counts > 0, raised[groups], 0)
            floors[:] = raised
            self.index.size = evict(self.index.table, self.entries, size, floors * 0, floors * 0)
        self._room = max(2 * self.index.size, 2 * self.rule.counters)

    def _sizes(self) -> Array:
        return np.bincount(self.entries.groups[: self.index.size], minlength=len(self.state.floors))

    def _counted_weights(self, prints: Array, weights: Array, groups: Array) -> Array:
        """All of a row's weight once its item is in; what is left after the lucky unit as it enters."""
        entering = (
            weights + 1 - self._random(prints[0, 0]).geometric(1 / _tau(self.state.floors[groups]))
        )
        is_in = self.index.find(prints) >= 0
        lucky, admitted = np.flatnonzero(~is_in & (entering > 0)), Index()
        admitted.number(prints[lucky], entries := np.empty(len(lucky), np.int32))
        firsts = lucky[admitted.first_rows(entries, 0)]
        is_in |= np.arange(len(prints)) > np.append(firsts, len(prints))[admitted.find(prints)]
        counted = weights * is_in
        counted[firsts] = entering[firsts]
        return counted

    def _random(self, salt: int = 0) -> np.random.Generator:
        """Coins that depend on the data, so that runs repeat and workers differ."""
        first = (
            int(self.index.table.prints[max(self.index.size - 1, 0), 0]) if self.index.size else 0
        )
        return np.random.default_rng(
            [self._seed, int(salt), first, *(int(each.sum()) for each in self.state)]
        )


def _tau(floors: Array) -> Array:
    return np.maximum(floors / TAUS, 1)


def expected_missed(missed: Array) -> Array:
    return np.maximum(missed // TAUS - 1, 0)
