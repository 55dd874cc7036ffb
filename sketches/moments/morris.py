"""Morris's approximate counter (1978)."""

import math
from typing import Any, Self

import numpy as np
import pyarrow as pa

from motherlode.sketches.encoding import require
from motherlode.sketches.errors import InputError
from motherlode.sketches.moments.interval import Z_95
from motherlode.sketches.summary import Summary


class MorrisCounter(Summary):
    """Counts rows in O(log log N) bits: it keeps only an exponent c, which stands for (b^c - 1)/(b - 1).

    Adding rows, or another counter, rounds the sum up or down at random so that the estimate stays
    unbiased. Its relative standard error is `error` when rows come one by one, and less for
    batches. The 95% interval is for the former. Coins cannot be stored in so few bits, so each
    counter draws fresh ones; set `random` to a seeded generator to repeat a run.

    >>> row = MorrisCounter(error=0.01).update(range(5000)).result().to_pylist()[0]
    >>> row["lower"] < 5000 < row["upper"]
    True
    """

    def __init__(self, error: float = 0.01) -> None:
        if not 0.0001 <= error <= 0.3:
            raise InputError(f"the error is a share from 0.0001 to 0.3, not {error:g}")
        super().__init__(error=error)
        self.exponent, self.random, self._step = 0, np.random.default_rng(), 2 * error**2

    def add(self, count: float = 1) -> Self:
        """Count so many more rows."""
        if count:
            total = self._value(self.exponent) + count
            below = max(int(math.log1p(total * self._step) / math.log1p(self._step)), self.exponent)
            low, high = self._value(below), self._value(below + 1)
            self.exponent = below + (self.random.random() < (total - low) / (high - low))
        return self

    def result(self) -> pa.Table:
        estimate = self._value(self.exponent)
        spread = math.exp(Z_95 * self.parameters["error"] * math.sqrt(1 - 1 / max(estimate, 1)))
        bounds = {"lower": math.floor(estimate / spread), "upper": math.ceil(estimate * spread)}
        return pa.Table.from_pylist([{"statistic": "rows", "estimate": round(estimate), **bounds}])

    def _value(self, exponent: int) -> float:
        return math.expm1(exponent * math.log1p(self._step)) / self._step

    def _update(self, batch: pa.RecordBatch) -> None:
        self.add(len(batch))

    def _merge(self, other: Self) -> None:
        self.add(other._value(other.exponent))

    def _state(self) -> dict[str, Any]:
        return {"exponent": self.exponent}

    def _restore(self, state: dict[str, Any]) -> None:
        self.exponent = int(state["exponent"])
        require(0 <= self._value(self.exponent) < 2**62, "the count is out of range")
