"""Which format a file is in."""

import re
from collections.abc import Callable
from dataclasses import replace

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.layout import Hints, Layout, loosely
from motherlode.pipelines.readers.tables.layout import Arrow
from motherlode.pipelines.readers.tables.parquet import Parquet
from motherlode.pipelines.readers.text import access_log
from motherlode.pipelines.readers.text.baskets import SOME_BASKETS, Baskets, holds_baskets
from motherlode.pipelines.readers.text.delimited import LINE_COLUMN, Csv, Lines, Tsv, Zeek
from motherlode.pipelines.readers.text.fasta import Fasta
from motherlode.pipelines.readers.text.json_lines import JsonLines
from motherlode.pipelines.readers.text.json_lists import LISTED_JSON, ListedJsonLines
from motherlode.pipelines.readers.text.layout import head_text
from motherlode.pipelines.readers.text.stream import TextStream
from motherlode.pipelines.readers.text.verbatim import (
    EVERY_LINE,
    WHOLE_JSON,
    EveryLine,
    WholeJsonLines,
)
from motherlode.pipelines.readers.trees import JSON_DOCUMENTS, JsonDocuments
from motherlode.pipelines.readers.whole_files import WholeFile
from motherlode.sketches.errors import InputError

_TABLES: dict[str, Callable[[File, Hints], Layout]] = {
    "parquet": Parquet,
    "arrow": Arrow,
    "files": WholeFile,
}
_TEXTS: dict[str, Callable[[TextStream, Hints], Layout]] = {
    "csv": Csv,
    "tsv": Tsv,
    "jsonl": JsonLines,
    "lines": Lines,
    "access-log": access_log.AccessLog,
    "zeek": Zeek,
    "fasta": Fasta,
    "baskets": Baskets,
    JSON_DOCUMENTS: JsonDocuments,
    LISTED_JSON: ListedJsonLines,
    EVERY_LINE: EveryLine,
    WHOLE_JSON: WholeJsonLines,
}
BY_SUFFIX = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], "arrow"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".fasta", ".fa", ".fna", ".faa", ".ffn", ".fas"], "fasta"),
    ".csv": "csv",
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".ods", ".numbers")
_NOT_TEXT = re.compile(
    rb"(?P<compressed>\x1f\x8b|\x28\xb5\x2f\xfd|BZh\d1AY|\xfd7zXZ|PK\x03\x04)"
    rb"|(?P<Parquet>PAR1\x15)|(?P<Arrow>ARROW1\x00|\xff{4})"
)
_ADVICE = {
    "compressed": "inflate it first, or for gzip, bzip2 and zstd end its name in .gz, .bz2 or .zst",
    "Parquet": "give --format parquet",
    "Arrow": "give --format arrow",
}


def open_layout(file: File, hints: Hints) -> Layout:
    seeks_baskets = hints.format == SOME_BASKETS
    name = hints.format if hints.format and not seeks_baskets else BY_SUFFIX.get(file.suffix)
    if name in ("xml", "json"):
        raise InputError(
            f"--format {name} is whole documents, which only `trees` reads, in one run"
        )
    if name in _TABLES:
        return _TABLES[name](file, hints)
    if file.suffix in _WORKBOOKS and not name:
        raise InputError(f"{file.name} is a workbook; save its sheet as CSV")
    stream = TextStream(file, hints.encoding)
    if other := _NOT_TEXT.match(stream.head(16)):
        raise InputError(
            f"{file.name} is {other.lastgroup} data, not text; {_ADVICE[str(other.lastgroup)]}"
        )
    if seeks_baskets:
        name = _of_baskets(stream, name, hints)
    return _TEXTS[name or _by_content(stream, hints)](stream, hints)


def _of_baskets(stream: TextStream, by_suffix: str | None, hints: Hints) -> str:
    name = by_suffix or _by_content(stream, replace(hints, wants_all=True))
    if name in ("csv", "tsv", "lines", "jsonl") and holds_baskets(stream, name, hints):
        return "baskets"
    return {"jsonl": LISTED_JSON, "lines": "csv"}.get(name, name)


def _by_content(stream: TextStream, hints: Hints) -> str:
    """By the first line; a job that asks for `line` gets lines, and one that names others, CSV."""
    wanted = set(map(loosely, hints.wanted)) - set(map(loosely, stream.file.partition))
    first = head_text(stream, 1 << 12)[0].lstrip()
    if hints.delimiter or len(hints.names) > 1:
        return "csv"
    if wanted == {LINE_COLUMN} or hints.names:
        return "lines"
    if first.startswith(("#separator", "#fields")):
        return "zeek"
    if access_log.FIRST_LINE.match(first):
        return "access-log"
    if first.startswith("{") and (wanted or hints.wants_all or stream.file.suffix == ".log"):
        return "jsonl"
    if (
        hints.wants_all
        and stream.file.suffix not in (".log", ".txt")
        and re.match("[^\n]*[,;\t]", first)
    ):
        return "csv"
    return "csv" if not first or any(name in first.casefold() for name in wanted) else "lines"
