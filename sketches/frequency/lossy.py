"""Lossy Counting: an item leaves when its count falls behind the blocks of 1/ε passed.

Manku and Motwani (2002). The floor is the number of blocks passed, kept just under εN so that an
item with exactly εN occurrences stays. The paper prunes after every block; pruning when the table
is full drops the same entries later. Floors add on a merge, so they stay under εN.
"""

from motherlode.sketches.frequency.entries import Groups
from motherlode.sketches.kernel import kernel

_JUST_UNDER = 1 - 2**-40


@kernel
def raise_lossy_floors(state: Groups, error: float) -> None:
    for group in range(len(state.floors)):
        state.floors[group] = max(state.floors[group], state.totals[group] * error * _JUST_UNDER)
