"""A summary of patterns by key or over time, and its answer."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.job import Answer, counted, omission_notes
from motherlode.pipelines.modes.folded import summarize
from motherlode.pipelines.modes.timed import over_time
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.time_column import TimeColumn
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.wrappers import each_of, innermost
from motherlode.pipelines.writers.printable import quantity
from motherlode.sketches.per_key import per_key

_NAMED_GROUPS, _FLOOD = 3, 1000
_BETWEEN = {"items": ", ", "antecedent": ", ", "consequent": ", ", "events": " → "}


def by_key_or_time(
    run: Run, source: Source, summary: Any, time: TimeColumn | None = None, batches: Any = None
) -> Answer:
    """The answer of a job with keys, windows, a half-life, a state or live input. It takes one pass."""

    options: Any = run.options
    if options.by or options.window:
        summary = type(summary)(**summary.parameters | {"gives_up": True})
    blank = per_key(summary, options.by)
    if run.is_timed:
        answer = over_time(run, source, blank, answer_of, time=time.name if time else None)
    else:
        batches = run.read(source, blank.reads, time=time) if batches is None else batches
        answer = answer_of(summarize(run, source.hints, batches, blank, options.save))
    return replace(answer, notes=[*answer.notes, *_of_small_groups(answer, summary)])


def _of_small_groups(answer: Answer, summary: Any) -> Iterator[str]:
    """Notes on the keys and windows that had too many patterns, or in which any pattern is frequent."""

    rows, names = answer.rows, answer.rows.column_names
    pattern, count = summary.result().column_names[0], "upper" if "upper" in names else "count"
    if pattern not in names[1:] or count not in names:
        return
    groups = [
        name for name in names[: names.index(pattern)] if name not in ("window_end", "revision")
    ]
    failed = rows.filter(rows[pattern].is_null())
    for row in failed[:_NAMED_GROUPS].to_pylist():
        is_small = summary.are_sets and row[count] * summary.support <= 1
        remedy = "--min-count 2" if is_small else "a higher --support"
        yield (
            f"{', '.join(f'{name} {row[name]}' for name in groups)} has too many {summary.noun}s in its "
            f"{counted(int(row[count]), 'record')}, so its one row is null; "
            f"try {remedy} or a lower --max-size"
        )
    if len(failed) > _NAMED_GROUPS:
        yield f"so do {len(failed) - _NAMED_GROUPS:,} more keys or windows"
    if summary.are_sets and (lone := pc.sum(pc.less_equal(rows[count], 1)).as_py() or 0) > _FLOOD:
        yield f"{lone:,} rows rest on one basket of a small key or window; --min-count 2 leaves them out"


def answer_of(summary: Any, remedy: str = "") -> Answer:
    """Of a summary of patterns, or of one for each key."""

    rows, parts = summary.result(), each_of(summary)
    blank, are_rules = innermost(summary), "lift" in rows.column_names
    finding = counted(len(rows), "rule" if are_rules else blank.noun)
    finding += f" for {counted(len(parts), 'key')}" * bool(summary.by)
    finding += f" with {blank.threshold}"
    lower, upper = ("confidence_lower", "confidence_upper") if are_rules else ("lower", "upper")
    if doubt := pc.max(pc.subtract(rows[upper], rows[lower])).as_py():
        figure = f"confidence may be off by up to {doubt:.2g}"
        finding += f"; a {figure if are_rules else f'count may be off by up to {quantity(doubt)}'}"
        finding += f" ({remedy} settles that)" * bool(remedy)
    elif len(rows):
        finding += "; every count is exact"
    notes = omission_notes(summary.omissions)
    hidden = [lower, upper] if are_rules and not doubt else []
    shown = partial(_for_people, hidden)
    return Answer(rows, summary.records, finding, notes, len(summary.by) + 1, shown)


def _for_people(hidden: list[str], rows: pa.Table) -> pa.Table:
    """Lists as plain text, and ratios to the digits that matter."""

    rows = rows.drop_columns(hidden)
    for position, (name, column) in enumerate(zip(rows.column_names, rows.columns, strict=True)):
        if name in _BETWEEN and pa.types.is_list(column.type):
            try:
                column = pc.binary_join(column.cast(pa.list_(pa.string())), _BETWEEN[name])
            except pa.ArrowException:  # bytes that are no text
                continue
        elif name.startswith(("confidence", "lift")) and pa.types.is_floating(column.type):
            column = pc.round(column, 3)
        rows = rows.set_column(position, name, column)
    return rows
