"""Whether a buffer's patterns explode, and what would fit instead, tried on a sample of it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

from motherlode.sketches.patterns.growth import ANY_SIZE, Bars, Sweep
from motherlode.sketches.patterns.lattice import single_labels

_SAMPLED_BAR, _SAMPLED_RECORDS = 150, 1 << 15
_PLENTY = 20_000  # patterns that a suggested support or size gives at most
_ROUND_SHARES = [
    *(tenths / 10 for tenths in range(9, 0, -1)),
    *(float(f"{digit}e{power}") for power in range(-2, -8, -1) for digit in (5, 2, 1)),
]


@dataclass
class Trials:
    sampled: Callable[[int], Sweep]  # one record in so many
    records: float  # that are independent
    max_size: int | None
    most: int  # patterns
    room: int  # bytes

    def explodes(self, share: float) -> bool:
        """True only if a sample shows it, which takes a fraction of the time.

        Its bar is three standard deviations too high, or else the very count that the whole would need.
        """
        if (step := self._step(share)) == 1:
            return False
        share = min(share * step, 1.25 * max(share, _SAMPLED_BAR * step / self.records))
        return not self._fits(self.sampled(step), share, self.max_size, self.most)

    def fits(self, share: float) -> bool:
        return self._fits(self.sampled(self._step(share)), share, self.max_size, self.most)

    def modest(self, share: float) -> tuple[float | None, int]:
        """A higher share, and a smaller size, either of which gives an answer that can be read."""
        sample, most = self.sampled(self._step(share)), min(_PLENTY, self.most // 2)
        # Each search goes towards more patterns, so only its last trial is a slow one.
        higher = (each for each in _ROUND_SHARES if each > share)
        shares = takewhile(lambda each: self._fits(sample, each, self.max_size, most), higher)
        smaller = range(2, min(self.max_size or 12, 12))
        sizes = takewhile(lambda each: self._fits(sample, share, each, most), smaller)
        return min(shares, default=None), max(sizes, default=1)

    def _step(self, share: float) -> int:
        """One that leaves a frequent pattern enough occurrences; if it has few anyway, a small sample."""
        steps = int(self.records * share / _SAMPLED_BAR), int(self.records / _SAMPLED_RECORDS)
        return next((step for step in steps if step >= 3), 1)

    def _fits(self, sample: Sweep, share: float, max_size: int | None, most: int) -> bool:
        bar = share * sample.weight * (1 - 2**-40)
        bars = Bars(0.0, 0.0, bar, bar, 0.0, min(max_size or ANY_SIZE, ANY_SIZE))
        return sample.grown(single_labels(len(sample.singles)), bars, most, self.room) is not None
