"""Records as points of a series: their values, and their places in time."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from motherlode.sketches import buffers, items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array, kernel
from motherlode.sketches.measures import LARGEST, not_a_number, parse_all
from motherlode.sketches.times import DAY, SECOND
from motherlode.sketches.windows.grid import Grid, span
from motherlode.sketches.windows.spans import MICROSECONDS, MONTHS, RECORDS, Length, Span

NO_VALUE, LATE = "missing values passed over", "values left out, since their step was over"
_FLOAT = pa.float64()
_ROUND_STEPS = [
    Span.parse(f"{amount}{unit}").amount
    for unit, amounts in {
        "us": (1, 10, 100),
        "ms": (1, 2, 5, 10, 20, 50, 100, 200, 500),
        "s": (1, 2, 5, 10, 15, 30),
        "m": (1, 2, 5, 10, 15, 30),
        "h": (1, 2, 3, 4, 6, 12),
        "d": (1, 7),
    }.items()
    for amount in amounts
]


def read_values(batch: pa.RecordBatch, names: Sequence[str], rows: Array) -> tuple[Array, int]:
    """A row of floats for each column, or else of ones; and how many are missing or infinite, and
    so NaN."""
    if not names:
        return np.ones((1, len(batch))), 0
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    if len(columns) < batch.num_columns or not all(name in columns for name in names):
        columns = dict(zip(names, items.select(batch, names).columns, strict=True))
    parsed = [columns[name] for name in names]
    if any(column.type != _FLOAT for column in parsed):
        parsed = [
            _fit(name, columns[name], rows, *each)
            for name, each in parse_all(columns, names).items()
        ]
    floats = pa.concat_arrays(parsed) if parsed[1:] else parsed[0]
    values = buffers.values(floats.fill_null(np.nan) if floats.null_count else floats)
    if missing := _count_unfit(values):
        values = buffers.frozen(np.where(np.abs(values) <= LARGEST, values, np.nan))
    return values.reshape(len(names), len(batch)), missing


def _fit(
    name: str, written: pa.Array, rows: Array, floats: pa.Array, bad: Array | None
) -> pa.Array:
    if bad is not None:
        row = int(bad.argmax())
        raise InputError(f"row {rows[row]}: {not_a_number(name, written[row])}")
    return floats


@kernel
def _count_unfit(values: Array) -> int:
    count = 0
    for at in range(len(values)):
        count += not abs(values[at]) <= LARGEST
    return count


def steps_of(step: Length, timezone: str | None) -> Grid:
    """Steps of time, numbered as the panes of tumbling windows are."""
    if span("step", step).unit == RECORDS:
        raise InputError(f"the step is a time like 1s, 5m or 1d, not {step!r}")
    return Grid(step, None, timezone)


def fitting_step(gaps: Array, lengths: Sequence[int]) -> Span:
    """For streams with these gaps between their records: their beat if they keep one, or else the
    shortest round time that leaves few steps empty. It divides the lengths."""
    gaps = gaps if len(gaps) else np.array([SECOND])
    low, median, high = np.quantile(gaps, [0.25, 0.5, 0.75], method="lower")
    if median >= 28 * DAY:
        return Span(1, MONTHS)
    steps = [int(median)] * bool(low == high) + _ROUND_STEPS
    steps = [step for step in steps if not any(length % step for length in lengths)]
    gaps = np.minimum(gaps, 3 * high)  # a night or a holiday says nothing of the beat
    fitting = (step for step in steps if np.minimum(gaps, step).sum() >= 0.7 * gaps.sum())
    return Span(next(fitting, steps[-1]), MICROSECONDS)


def in_steps(name: str, length: Span, step: Span | None) -> int:
    """A length as a number of steps, which a plain number is already."""
    if length.unit == RECORDS:
        return length.amount
    assert step
    count, rest = divmod(length.usual_size, step.usual_size)
    if rest or (length.unit == MONTHS) != (step.unit == MONTHS):
        raise InputError(f"{name} of {length} is no whole number of steps of {step}")
    return count


def count_late(labels: Array, last: int, time: str | None, rows: Array) -> int:
    """How many of a batch's first records belong to steps that are over, as when two days' logs
    overlap. A batch that is itself out of order is a mistake."""
    if (is_back := labels[1:] < labels[:-1]).any():
        raise InputError(
            f'row {rows[is_back.argmax() + 1]} goes back in time by "{time}"; sort the records, '
            "as the job does"
        )
    return int(np.searchsorted(labels, last))


def instants(labels: Array, grid: Grid | None, zone: str, past: int = 0) -> pa.Array:
    """Times, or the starts of steps; with `past` 1, their ends."""
    return grid.edges(labels)[past] if grid else pa.array(labels.copy(), pa.timestamp("us", zone))
