"""What windows and forgetting share: each record's place in time."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.ordered import without_numbers
from motherlode.sketches.summary import Summary
from motherlode.sketches.times import RECORD_TIME, record_times, time_zone
from motherlode.sketches.windows.spans import RECORDS, Span
from motherlode.sketches.wrapper import Wrapper


class Timed(Wrapper):
    """Time is a column's microseconds, or else the records' numbers: given, or counted here."""

    def __init__(
        self,
        summary: Summary | str,
        span: Span,
        time: str | None,
        timezone: str | None,
        **more: Any,
    ) -> None:
        self.counts_records = span.unit == RECORDS
        if not (time or self.counts_records):
            raise InputError(f"{span} is a length of time, so name the column of times")
        self.time, self.zone = None if self.counts_records else time, time_zone(timezone or "UTC")
        super().__init__(summary, **more, time=self.time, timezone=self.zone)
        if isinstance(self.blank, Timed):
            raise InputError("a summary has windows or a half-life, not both")

    @property
    @abstractmethod
    def records(self) -> int: ...

    @property
    def by(self) -> list[str]:
        return self.blank.by

    @property
    def reads(self) -> list[str] | None:
        own = self.blank.reads
        return own and list(dict.fromkeys([*own, *filter(None, [self.time])]))

    def times(self, batch: pa.RecordBatch) -> Array:
        if self.time:
            return record_times(batch, self.time, self.zone)
        given = without_numbers(batch)[1]
        return np.arange(self.records, self.records + len(batch)) if given is None else given

    def _compared_parameters(self) -> dict[str, Any]:
        """What the column of times is called does not matter."""
        return super()._compared_parameters() | {"time": None}

    def _update(self, batch: pa.RecordBatch) -> None:
        times, batch = self.times(batch), without_numbers(batch)[0]
        spent = [RECORD_TIME, self.time if self.blank.reads is None else None]
        self._add(batch.drop_columns([name for name in spent if name in batch.schema.names]), times)

    @abstractmethod
    def _add(self, batch: pa.RecordBatch, times: Array) -> None: ...
