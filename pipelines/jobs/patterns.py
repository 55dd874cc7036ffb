"""How the jobs that find patterns put their answer."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import Answer, counted

if TYPE_CHECKING:
    import pyarrow as pa

_BETWEEN = {"items": ", ", "antecedent": ", ", "consequent": ", ", "events": " → "}


def answer_of(summary: Any, can_settle: bool = False) -> Answer:
    """Of a summary of patterns, or of one for each key."""
    import pyarrow.compute as pc

    from motherlode.pipelines.writers.terminal import quantity

    rows, parts = summary.result(), getattr(summary, "summaries", [summary])
    blank, are_rules = getattr(summary, "blank", summary), "lift" in rows.column_names
    finding = counted(len(rows), "rule" if are_rules else blank.noun)
    finding += f" for {counted(len(parts), 'key')}" * bool(summary.by)
    finding += f" with {blank.threshold}"
    lower, upper = ("confidence_lower", "confidence_upper") if are_rules else ("lower", "upper")
    if doubt := pc.max(pc.subtract(rows[upper], rows[lower])).as_py():
        figure = f"confidence may be off by up to {doubt:.2g}"
        finding += f"; a {figure if are_rules else f'count may be off by up to {quantity(doubt)}'}"
        finding += " (--exact settles that)" * can_settle
    elif len(rows):
        finding += "; every count is exact"
    notes = [
        f"{counted(count, 'record')} {reason} left out"
        for count, reason in [
            (sum(part.nulls for part in parts), f"without any {blank.label_name}")
        ]
        if count
    ]
    hidden = [lower, upper] if are_rules and not doubt else []
    shown = partial(_for_people, hidden)
    return Answer(rows, summary.records, finding, notes, len(summary.by) + 1, shown)


def _for_people(hidden: list[str], rows: pa.Table) -> pa.Table:
    """Lists as plain text, and ratios to the digits that matter."""
    import pyarrow as pa
    import pyarrow.compute as pc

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
