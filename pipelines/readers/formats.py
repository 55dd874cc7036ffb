"""Which format a file is in."""

from collections.abc import Callable

from motherlode.pipelines.readers import access_log
from motherlode.pipelines.readers.delimited import LINE_COLUMN, Csv, Lines, Tsv, Zeek
from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.json_lines import JsonLines
from motherlode.pipelines.readers.layout import Hints, Layout, loosely
from motherlode.pipelines.readers.parquet import Parquet
from motherlode.pipelines.readers.stream import TextStream
from motherlode.pipelines.readers.tables import Arrow
from motherlode.pipelines.readers.text import head_text

_TABLES: dict[str, Callable[[File, Hints], Layout]] = {"parquet": Parquet, "arrow": Arrow}
_TEXTS: dict[str, Callable[[TextStream, Hints], Layout]] = {
    "csv": Csv,
    "tsv": Tsv,
    "jsonl": JsonLines,
    "lines": Lines,
    "access-log": access_log.AccessLog,
    "zeek": Zeek,
}
_BY_SUFFIX = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], "arrow"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    ".csv": "csv",
}


def open_layout(file: File, hints: Hints) -> Layout:
    name = hints.format or _BY_SUFFIX.get(file.suffix)
    if name in _TABLES:
        return _TABLES[name](file, hints)
    stream = TextStream(file, hints.encoding)
    return _TEXTS[name or _by_content(stream, hints)](stream, hints)


def _by_content(stream: TextStream, hints: Hints) -> str:
    """By the first line; a job that asks for `line` gets lines, and one that names others, CSV."""
    wanted = set(map(loosely, hints.wanted))
    first = head_text(stream, 1 << 12)[0].lstrip()
    if hints.delimiter or len(hints.names) > 1:
        return "csv"
    if wanted == {LINE_COLUMN} or hints.names:
        return "lines"
    if first.startswith(("#separator", "#fields")):
        return "zeek"
    if access_log.FIRST_LINE.match(first):
        return "access-log"
    if first.startswith("{") and (wanted or stream.file.suffix == ".log"):
        return "jsonl"
    return "csv" if not first or any(name in first.casefold() for name in wanted) else "lines"
