"""Which of an input's columns are its baskets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from motherlode.pipelines.inputs.event_time import time_name
from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.layout import loosely
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.text.baskets import (
    BASKET_COLUMN,
    SOME_BASKETS,
    Baskets,
    separator_of,
)
from motherlode.pipelines.readers.text.delimited import Csv, Tsv
from motherlode.pipelines.readers.text.json_lists import LISTED_JSON
from motherlode.pipelines.readers.text.layout import head_text
from motherlode.pipelines.readers.text.stream import TextStream
from motherlode.sketches.errors import InputError
from motherlode.sketches.itemsets.baskets import is_list

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run

_SAMPLED_FILES = 16
_SIGNS = {" ": "spaces", "\t": "tabs"}


def open_baskets(
    run: Run, item: Sequence[str], others: Sequence[str], separator: str | None
) -> tuple[Source, list[str]]:
    """The inputs, and the columns that hold the items. `others` are needed besides."""
    source = _opened(run, [*item, *others], separator)
    kinds = source.first.types()
    for name in (name for name, kind in kinds.items() if is_list(kind)):
        if loosely(name) in [loosely(condition.column) for condition in run.conditions]:
            raise InputError(f'--where tests single values, and "{name}" holds lists')
    if item:
        return source, list(item)
    taken = {*map(loosely, others), loosely(time_name(run, source) or "")}
    lists = [name for name, kind in kinds.items() if is_list(kind) and loosely(name) not in taken]
    if lists[1:]:
        raise InputError(
            f"say with --item which column holds the baskets; {source.first.file.name} has the "
            f"lists {', '.join(sorted(lists)[:30])}"
        )
    plain = [name for name in source.plain_columns() if loosely(name) not in taken]
    return source, lists or plain or [BASKET_COLUMN]


def _opened(run: Run, wanted: Sequence[str], separator: str | None) -> Source:
    """All text files are read alike, as the largest suggest: a small one shows too little."""
    options, files = run.options, run.input_files
    format = {None: SOME_BASKETS, "jsonl": LISTED_JSON}.get(options.format, options.format)
    largest = sorted(files, key=lambda file: -(file.size or 0))[:_SAMPLED_FILES]
    source = run.open(wanted, largest[:1] if files[1:] else None, format)
    judge, hints = source.first, source.hints
    if isinstance(judge, Baskets) and not judge.is_json:
        sign = hints.delimiter or ("\n" if separator else _shared_separator(judge, largest, run))
        judge.separator, hints = sign, replace(hints, format="baskets", delimiter=sign)
        if judge.is_guessed and judge.file.suffix in (".csv", ".tsv", ".tab") and not separator:
            run.note(
                f"each line of {judge.file.name} was read as a basket, split by "
                f"{_SIGNS.get(sign, repr(sign))}; for a table, name its columns with --item"
            )
    elif isinstance(judge, Csv) and format == SOME_BASKETS:
        hints = replace(hints, wanted=hints.wanted or tuple(judge.columns))
        if not (wanted or options.names):
            hints = replace(hints, format="tsv" if isinstance(judge, Tsv) else "csv")
            run.note(
                f"{judge.file.name} was read as a table under a header; "
                "--format baskets makes each line a basket"
            )
    if files[1:]:
        return Source(files, hints)
    source.hints = hints
    return source


def _shared_separator(judge: Baskets, files: Sequence[File], run: Run) -> str:
    if not files[1:]:
        return judge.separator
    heads = (head_text(TextStream(file, run.options.encoding))[0] for file in files if file.size)
    return separator_of("\n".join(heads), judge.file.suffix)
