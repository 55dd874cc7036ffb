"""Rows as a table for a person to read. What the data holds cannot drive the terminal."""

import sys
from typing import Any

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from motherlode.pipelines.printable import printable
from motherlode.pipelines.writers.json_lines import to_text

MOST_ROWS = 1000
_LONGEST_CELL = 500


def print_table(table: pa.Table, labels: int = 0) -> None:
    """The first `labels` columns name things, so their numbers get no thousands separators."""
    shown = table.slice(0, MOST_ROWS)
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    columns = []
    for position, (field, column) in enumerate(zip(shown.schema, shown.columns, strict=True)):
        is_number = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        is_quantity = is_number and position >= labels
        if pa.types.is_temporal(field.type):
            column = to_text(column.combine_chunks())
        columns.append([_cell(value, is_quantity) for value in column.to_pylist()])
        whole = max(len(field.name), *map(len, columns[-1]), 0) if is_quantity else None
        justify: Any = "right" if is_number else "left"
        drawn.add_column(
            Text(printable(field.name)),
            justify=justify,
            overflow="fold",
            min_width=whole,
            no_wrap=is_quantity,
        )
    for row in zip(*columns, strict=True):
        drawn.add_row(*row)
    console = Console(width=None if sys.stdout.isatty() else 10_000, highlight=False)
    with console.capture() as capture:
        console.print(drawn)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def _cell(value: Any, is_quantity: bool) -> Text:
    if value is None:
        return Text("null", style="dim")
    if isinstance(value, bool):
        return Text("yes" if value else "no")
    if is_quantity:
        return Text(quantity(value))
    text = str(value)
    return Text(printable(text[:_LONGEST_CELL]) + "…" * (len(text) > _LONGEST_CELL) or '""')


def quantity(value: float) -> str:
    if isinstance(value, int) or (1e5 <= abs(value) < 1e15):
        return f"{round(value):,}"
    return f"{value:,.6g}"
