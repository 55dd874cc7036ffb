"""Items whose share changed from one window to the next."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.sketches import items
from motherlode.sketches.errors import InputError, check_limits
from motherlode.sketches.frequency import exact, ranking
from motherlode.sketches.frequency.frequent_items import FrequentItems
from motherlode.sketches.kernel import Array
from motherlode.sketches.keys import WINDOW
from motherlode.sketches.summary import Summary
from motherlode.sketches.windows.panes import after_window, labels
from motherlode.sketches.windows.spans import Length
from motherlode.sketches.windows.windowed import Windowed

RESULT_COLUMNS = ("before", "now", "change", "lower", "upper")


class Trends(Windowed):
    """For each window, the items whose share differs, beyond both bounds, from the window before.

    That is the one that ends where this starts. An item is compared if it reaches the support in
    either. `before` and `now` are shares, and the true `change` lies from `lower` to `upper`.
    A window or key without a record in either of the two has no shares to compare, and no rows.

    >>> paths = Trends(FrequentItems(0.5, item="path"), 4).update({"path": list("aaababbb")})
    >>> paths.result().select(["path", "change"]).to_pydict()
    {'path': ['b', 'a'], 'change': [0.5, -0.5]}

    Args:
        summary: a `FrequentItems` with a support.
        min_change: the least change of share to report.
        top: how many items to list for each window and key, the largest change first.

    The other arguments are those of `Windowed`.
    """

    def __init__(
        self,
        summary: Summary | str,
        window: Length,
        *,
        min_change: float = 0.0,
        top: int | None = None,
        **more: Any,
    ) -> None:
        super().__init__(summary, window, **more)
        if not isinstance(self.blank, FrequentItems) or self.blank.top or self.blank.is_sampled:
            raise InputError("trends need frequent items with a support and certain bounds")
        if not 0 <= min_change <= 1:
            raise InputError(f"the least change is a share from 0 to 1, not {min_change:g}")
        check_limits(top=top)
        self.parameters |= {"min_change": float(min_change), "top": top}

    @property
    def reach(self) -> int:
        return 2 * self.grid.length

    def _answers(self, windows: Array) -> Iterator[tuple[Array, pa.Table]]:
        for some, summed in self._sums(windows):
            yield after_window(self._changes(summed, some))

    def _changes(self, summed: FrequentItems, windows: Array) -> pa.Table:
        counted, entries, length = summed.counters.counted(), summed.candidates(), self.grid.length
        # A frequent item is a candidate for its own window, and for the one after it.
        own = labels(summed)[counted.groups[entries]]
        owners, entries = np.append(own, own + length), np.tile(entries, 2)
        is_wanted = np.isin(owners, windows)
        owners, entries = owners[is_wanted], entries[is_wanted]
        keys, values = summed.key_columns(counted.groups[entries])[1:], summed.values(entries)
        before, now = (
            _shares(summed, [pa.array(at), *keys], values) for at in (owners - length, owners)
        )
        change, lower, upper = now[0] - before[0], now[0] - before[1], now[1] - before[0]
        is_new = (owners == labels(summed)[counted.groups[entries]]) | ~np.isin(
            now[2], summed.candidates()
        )
        is_large = np.abs(change) >= self.parameters["min_change"] - 1e-12
        rows = np.flatnonzero(is_new & is_large & ((lower > 1e-12) | (upper < -1e-12)))
        columns = [
            pa.array(owners),
            *keys,
            *values,
            *map(pa.array, (before[0], now[0], change, lower, upper)),
        ]
        names = items.result_names(self.by + (summed.item or [items.PLAIN_COLUMN]), RESULT_COLUMNS)
        table = pa.table(columns, [WINDOW, *names, *RESULT_COLUMNS]).take(rows)
        grouped, labelled = len(keys) + 1, len(names) + 1
        ranks = [-np.abs(change[rows]).round(12), -change[rows]]
        order = items.ascending(
            [*table.columns[:grouped], *ranks, *table.columns[grouped:labelled]]
        )
        if top := self.parameters["top"]:
            order = order[ranking.ranks(now[3][rows][order]) < top]
        return table.take(order)


def _shares(
    summed: FrequentItems, keys: list[pa.Array], values: list[pa.Array]
) -> tuple[Array, Array, Array, Array]:
    """The bounds of some items' shares, NaN without a total; their entries; their groups."""
    if not len(keys[0]):
        return (np.zeros(0),) * 4
    counted, groups = summed.counters.counted(), summed.keys.find(keys)
    entries = exact.entries_of(summed, keys, values)
    totals = np.append(counted.totals, 0)[groups]
    totals = np.where(totals > 0, totals, np.nan)
    uppers = np.append(counted.counts + counted.missed, 0)[entries]
    uppers = np.where(entries >= 0, uppers, np.append(counted.floors, 0)[groups])
    return np.append(counted.counts, 0)[entries] / totals, uppers / totals, entries, groups
