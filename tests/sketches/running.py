"""The simplest summary that depends on order, and its slow reference."""

import numpy as np
import pyarrow as pa
import pytest

from motherlode import sketches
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


def _reopened(data):
    """On a worker, which first has to learn the kind."""
    if "Previous" not in sketches.__all__:
        sketches.__all__, sketches.Previous = [*sketches.__all__, "Previous"], Previous
    return sketches.Summary.from_bytes(data)


@pytest.fixture(autouse=True)
def known_kind(monkeypatch):
    """In a module that imports this, `Previous` can be stored and sent to workers."""
    monkeypatch.setattr(sketches, "__all__", [*sketches.__all__, "Previous"])
    monkeypatch.setattr(sketches, "Previous", Previous, raising=False)
    monkeypatch.setattr(sketches.Summary, "__reduce__", lambda s: (_reopened, (s.to_bytes(),)))
