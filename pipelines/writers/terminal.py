"""Rows as a table for a person to read. What the data holds cannot drive the terminal."""

import sys
from typing import Any

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from motherlode.pipelines.writers.json_lines import to_text
from motherlode.pipelines.writers.printable import FIGURES, MOST_ROWS, printable, quantity

_LONGEST_CELL, _NARROWEST = 500, 16


def print_table(table: pa.Table, labels: int = 0) -> None:
    drawn, least_width = drawn_table(table.slice(0, MOST_ROWS), labels)
    console = Console(highlight=False)
    console.width = max(console.width, least_width) if sys.stdout.isatty() else 100_000
    with console.capture() as capture:
        console.print(drawn)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def drawn_table(shown: pa.Table, labels: int) -> tuple[Table, int]:
    """With its least width. The first `labels` columns name things, so their numbers get no
    thousands separators."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    columns, least_width = [], 0
    for position, (field, column) in enumerate(zip(shown.schema, shown.columns, strict=True)):
        is_number = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        is_figure = (is_number and position >= labels) or field.metadata == FIGURES
        if pa.types.is_temporal(field.type):
            column = to_text(column.combine_chunks())
        header, cells = (
            Text(printable(field.name)),
            [_cell(value, is_figure) for value in column.to_pylist()],
        )
        width = max(cell.cell_len for cell in (header, *cells))
        is_whole = is_figure or width <= _NARROWEST  # longer text is folded to fit
        justify: Any = "right" if is_number or is_figure else "left"
        drawn.add_column(header, justify=justify, overflow="fold", no_wrap=is_whole)
        columns.append(cells)
        least_width += (width if is_whole else _NARROWEST) + 2
    for row in zip(*columns, strict=True):
        drawn.add_row(*row)
    return drawn, least_width


def _cell(value: Any, is_figure: bool) -> Text:
    if value is None:
        return Text("null", style="dim")
    if isinstance(value, bool):
        return Text("yes" if value else "no")
    if is_figure:
        return Text(value if isinstance(value, str) else quantity(value))
    text = str(value)
    return Text(printable(text[:_LONGEST_CELL]) + "…" * (len(text) > _LONGEST_CELL) or '""')
