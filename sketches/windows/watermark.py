"""How far a live stream has come, judged from its records' own times.

Each source, such as a file or a partition, has a clock that follows its latest record. The
stream's is that of the slowest source with records still unread. A leap needs witnesses, so that
a record with a wrong date does not make all that follows late.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from motherlode.sketches import buffers
from motherlode.sketches.kernel import Array, kernel
from motherlode.sketches.times import DAY, HOUR, NEVER, tomorrow

WITNESSES = 16  # records in a row, for a leap of over a day; a shorter one needs two
_FALSE_START = 30 * DAY
_CLOCK, _VOTES, _LEAST = range(3)


class Judged(NamedTuple):
    behind: Array  # the rows that are older than the lateness
    clocks: Array  # the stream's clock as each of them came
    future: Array  # the rows dated over a day past both the stream and the present


class Watermark:
    def __init__(self, lateness: int) -> None:
        self.lateness, self.now = lateness, NEVER  # microseconds
        self.strays = 0  # records that leapt over a day and were not followed
        self._clocks = dict[str, int]()  # of the sources that are ahead of `now`
        self._seen = 0  # records, up to the witnesses
        self._votes, self._least = 0, NEVER  # for a leap: records in a row, and their earliest

    @property
    def is_settled(self) -> bool:
        """Until then the clock may go back, since the first records may be the misdated ones."""
        return self._seen >= WITNESSES

    @property
    def proposed(self) -> int:
        """Where the last records would take the stream, were there enough of them."""
        return self._least if self._votes and self.now > NEVER else self.now

    def judge(self, times: Array, source: str, behind: Collection[str]) -> Judged:
        """Follow a source's next records, while others are still `behind`."""
        if not self.is_settled and len(first := times[: WITNESSES - self._seen]):
            self._seen += len(first)
            if first.min() < max(self._clock(source), self.proposed, first.max()) - _FALSE_START:
                self.now, self._clocks, self._votes = int(first.min()), {}, 0
        state = np.array([self._clock(source), self._votes, self._least])
        cap = min((self._clock(other) for other in behind if other != source), default=-NEVER)
        limits = np.array([max(self.lateness // 2, HOUR), tomorrow(), self.lateness, cap])
        rows, clocks = (buffers.scratch(len(times), np.int64) for _ in range(2))
        count, strays = _follow(buffers.frozen(times), state, limits, rows, clocks)
        self._clocks[source], self._votes, self._least = state.tolist()
        self.strays += strays
        self.advance([*behind, source])
        rows, is_future = rows[:count], clocks[:count] == NEVER
        return Judged(rows[~is_future], clocks[:count][~is_future], rows[is_future])

    def report(self, source: str, clock: int) -> None:
        """Set the clock of a source that is known to be right."""
        self._clocks[source] = clock

    def advance(self, behind: Collection[str]) -> None:
        """Move on as far as the sources that still have records to read allow."""
        furthest = max(self._clocks.values(), default=self.now)
        self.now = min(map(self._clock, behind), default=max(furthest, self.now))
        self._clocks = {name: clock for name, clock in self._clocks.items() if clock > self.now}

    def to_state(self) -> list[Any]:
        return [self.now, self._votes, self._least, self._seen, sorted(self._clocks.items())]

    def restore(self, state: list[Any]) -> None:
        self.now, self._votes, self._least, self._seen = (int(np.int64(each)) for each in state[:4])
        self._clocks = {str(name): int(clock) for name, clock in state[4]}

    def _clock(self, source: str) -> int:
        return max(self._clocks.get(source, NEVER), self.now)


@kernel
def _follow(
    times: Array, state: Array, limits: Array, rows: Array, clocks: Array
) -> tuple[int, int]:
    """Notes the rows that are too old, each with the clock; and those of the future, with NEVER."""
    step, tomorrow, lateness, cap = limits[0], limits[1], limits[2], limits[3]
    clock, votes, least, count, strays = state[_CLOCK], state[_VOTES], state[_LEAST], 0, 0
    for row in range(len(times)):
        at = times[row]
        if at <= clock + step:
            if votes and least > clock + DAY:
                strays += votes
            clock, votes = max(clock, at), 0
            if at + lateness < min(clock, cap):
                rows[count], clocks[count] = row, min(clock, cap)
                count += 1
        elif clock > NEVER and at > max(tomorrow, clock + DAY):
            rows[count], clocks[count] = row, NEVER
            count += 1
        else:
            least, votes = min(least, at) if votes else at, votes + 1
            if votes >= (WITNESSES if clock > NEVER and least > clock + DAY else 2):
                clock, votes = at if at <= least + step else least, 0
    state[_CLOCK], state[_VOTES], state[_LEAST] = clock, votes, least
    return count, strays
