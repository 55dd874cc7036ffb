"""The simplest summary that depends on order, and its slow reference."""

import numpy as np
import pyarrow as pa

from motherlode.sketches.ordered import OrderedSummary


class Previous(OrderedSummary):
    """Gives each record's `row` and the `value` before it; at the end, the last value."""

    reads = ["value"]  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.last = -1

    def _advance(self, batch):
        values = np.append(self.last, batch["value"].cast(pa.int64()))
        self.last = int(values[-1])
        return pa.record_batch({"row": self.record_numbers(batch), "before": values[:-1]})

    def result(self):
        return pa.table({"last": [self.last], "records": [self.records]})

    def _contents(self):
        return {"last": self.last}

    def _restore_contents(self, state):
        self.last = state["last"]


def previous_rows(table, by=()):
    last, rows = {}, []
    for number, row in enumerate(table.to_pylist()):
        key = {name: row[name] for name in by}
        rows.append({**key, "row": number, "before": last.get(str(key), -1)})
        last[str(key)] = int(row["value"])
    return rows
