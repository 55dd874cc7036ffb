"""Which of an input's columns are its baskets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from motherlode.pipelines.event_time import time_name
from motherlode.pipelines.readers.baskets import BASKET_COLUMN, SOME_BASKETS, Baskets
from motherlode.pipelines.readers.delimited import Csv
from motherlode.pipelines.readers.json_lists import LISTED_JSON
from motherlode.pipelines.readers.layout import loosely
from motherlode.pipelines.readers.source import Source
from motherlode.sketches.errors import InputError
from motherlode.sketches.itemsets.baskets import is_list

if TYPE_CHECKING:
    from motherlode.pipelines.run import Run


def open_baskets(run: Run, item: Sequence[str], others: Sequence[str]) -> tuple[Source, list[str]]:
    """The inputs, and the columns that hold the items. `others` are needed besides."""
    given = {None: SOME_BASKETS, "jsonl": LISTED_JSON}.get(run.options.format)
    source = run.open([*item, *others], format=given)
    if given == SOME_BASKETS and isinstance(
        source.first, Baskets | Csv
    ):  # the first file speaks for all
        is_table = isinstance(source.first, Csv)
        if is_table and not (item or others or run.options.names):
            run.note(
                f"{source.first.file.name} was read as a table under a header; "
                "--format baskets makes each line a basket"
            )
        wanted = source.hints.wanted or tuple(source.first.columns)
        source.hints = (
            replace(source.hints, wanted=wanted)
            if is_table
            else replace(source.hints, format="baskets")
        )
    if item:
        return source, list(item)
    taken, kinds = (
        {*map(loosely, others), loosely(time_name(run, source) or "")},
        source.first.types(),
    )
    lists = [name for name, kind in kinds.items() if is_list(kind) and loosely(name) not in taken]
    if lists[1:]:
        raise InputError(
            f"say with --item which column holds the baskets; {source.first.file.name} has the "
            f"lists {', '.join(sorted(lists)[:30])}"
        )
    plain = [name for name in source.plain_columns() if loosely(name) not in taken]
    return source, lists or plain or [BASKET_COLUMN]
