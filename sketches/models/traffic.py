"""Traffic features (Lee and Stolfo 1998): what else happened in the seconds before a connection.

Counts are exact, and include the connection itself. The names are those of the KDD Cup 1999.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, hashing, items
from motherlode.sketches.encoding import checked, require
from motherlode.sketches.errors import InputError
from motherlode.sketches.index import Index
from motherlode.sketches.items import Columns
from motherlode.sketches.kernel import U64, Array, kernel
from motherlode.sketches.measures import as_text
from motherlode.sketches.models.predictor import kept_columns, with_kept
from motherlode.sketches.ordered import ROW, OrderedSummary
from motherlode.sketches.times import record_times
from motherlode.sketches.windows.grid import span
from motherlode.sketches.windows.spans import RECORDS, Length

MOST_RECORDS = 1_000_000  # in the window; older ones drop out early
SYN_ERRORS, REJECTED = ["S0", "S1", "S2", "S3"], ["REJ"]  # Zeek's states, which KDD's flags are
_KEYS = ("host", "service", "source")
_RECENT = {"times": np.int64, "errors": np.int64, **dict.fromkeys(_KEYS, U64)}


class TrafficFeatures(OrderedSummary):
    """For each connection, those `within` a time before it that share its host, service or source.

    Records come in order of time; one that is older than the last counts as simultaneous. The
    columns are named as in Zeek's conn.log unless given. `result()` describes the last window.

    >>> flood = {"ts": [0, 1, 1.5, 9], "to": ["a"] * 4, "port": [80, 80, 22, 80], "by": ["x"] * 4}
    >>> traffic = TrafficFeatures("2s", host="to", service="port", source="by", status="flag")
    >>> rows = traffic.advance(flood | {"flag": ["S0", "SF", "S0", "SF"]})
    >>> rows["count"].to_pylist(), rows["srv_serror_rate"].to_pylist()
    ([1, 2, 3, 1], [1.0, 0.5, 1.0, 0.0])
    """

    def __init__(
        self,
        within: Length = "2s",
        *,
        time: str = "ts",
        host: Columns = "id.resp_h",
        service: Columns = ("proto", "id.resp_p"),
        source: Columns = "id.orig_h",
        status: str = "conn_state",
        keep: Columns = None,
    ) -> None:
        length = span("window", within)
        if length.unit == RECORDS:
            raise InputError(f"the window is a time like 2s, not {within!r}")
        keys = dict(zip(_KEYS, map(items.names, (host, service, source)), strict=True))
        if not all(keys.values()):
            raise InputError("name the columns of the host, the service and the source")
        super().__init__(
            within=str(length), time=time, **keys, status=status, keep=items.names(keep) or None
        )
        self._width = length.usual_size
        self._recent = {name: np.zeros(0, kind) for name, kind in _RECENT.items()}

    @property
    def reads(self) -> list[str]:
        given = self.parameters
        keys = [name for key in _KEYS for name in given[key]]
        return list(dict.fromkeys([given["time"], *keys, given["status"], *(given["keep"] or ())]))

    def result(self) -> pa.Table:
        distinct = {f"{key}s": [len(np.unique(self._recent[key]))] for key in _KEYS}
        return pa.table({"connections": [len(self._recent["times"])], **distinct})

    def _advance(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        kept, held = kept_columns(batch, self.parameters["keep"]), len(self._recent["times"])
        every = {name: np.r_[self._recent[name], new] for name, new in self._read(batch).items()}
        times = every["times"] = np.maximum.accumulate(every["times"])
        firsts = np.searchsorted(times, times[held:] - self._width, "right")
        firsts = np.maximum(firsts, np.arange(held, len(times)) - (MOST_RECORDS - 1))

        def alike(*keys: str) -> Array:
            """For each record, how many in its window share these keys: all, failed, rejected."""
            index, groups = Index(), np.empty(len(times), np.int32)
            first, last = every[keys[0]], every[keys[-1]]
            index.number(np.column_stack([first + (last << U64(1)), last]), groups)
            counts = np.empty((3, len(batch)), np.int64)
            _slide(groups, every["errors"], firsts, np.zeros((index.size, 3), np.int64), counts)
            return counts

        host, service, source = map(alike, _KEYS)
        both, repeated = alike("host", "service")[0], alike("source", "service")[0]
        made = {ROW: self.record_numbers(batch)}
        for prefix, (count, failed, rejected), name, same in (
            ("", host, "same_srv_rate", both),
            ("srv_", service, "diff_host_rate", service[0] - both),
            ("src_", source, "same_srv_rate", repeated),
        ):
            parts = {"serror_rate": failed, "rerror_rate": rejected, name: same}
            made[f"{prefix}count"] = count
            made |= {prefix + rate: part / count for rate, part in parts.items()}
        start = firsts[-1] if len(firsts) else 0
        self._recent = {name: values[start:].copy() for name, values in every.items()}
        return with_kept(pa.record_batch(made), kept)

    def _read(self, batch: pa.RecordBatch) -> dict[str, Array]:
        """Keys are compared as text, so a state learnt from a log goes on with Parquet."""
        given = self.parameters
        status = as_text(items.select(batch, [given["status"]])[0])
        failed, rejected = (
            buffers.flags(pc.is_in(status, pa.array(states))) for states in (SYN_ERRORS, REJECTED)
        )
        read = {"times": record_times(batch, given["time"], "UTC"), "errors": failed + 2 * rejected}
        for key in _KEYS:
            columns = list(map(as_text, items.select(batch, given[key]).columns))
            read[key] = hashing.fingerprints(columns)[:, 0]
        return read

    def _contents(self) -> dict[str, Any]:
        return dict(self._recent)

    def _restore_contents(self, state: dict[str, Any]) -> None:
        count = len(state["times"])
        self._recent = {name: checked(state[name], kind, count) for name, kind in _RECENT.items()}
        checked(state["errors"], np.int64, count, 0, 2)
        checked(state["times"], np.int64, count, -(2**62), 2**62)
        require(count <= MOST_RECORDS, "the window is too full")


@kernel
def _slide(groups: Array, errors: Array, firsts: Array, tallies: Array, counts: Array) -> None:
    """`firsts` are where the windows of the last records start. Tallies are by kind of error."""
    held, oldest = len(groups) - len(firsts), 0
    for record in range(len(groups)):
        group = groups[record]
        tallies[group, errors[record]] += 1
        if record >= held:
            row = record - held
            while oldest < firsts[row]:
                tallies[groups[oldest], errors[oldest]] -= 1
                oldest += 1
            counts[0, row] = tallies[group, 0] + tallies[group, 1] + tallies[group, 2]
            counts[1, row], counts[2, row] = tallies[group, 1], tallies[group, 2]
