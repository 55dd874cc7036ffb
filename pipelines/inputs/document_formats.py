"""What a document is in a text job's input: a file, a line, a sequence or a row, and which cells."""

import re
from collections.abc import Sequence

import pyarrow as pa

from motherlode.pipelines.readers.files import File, given_folders
from motherlode.pipelines.readers.formats import BY_SUFFIX
from motherlode.pipelines.readers.layout import Form, loosely
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.text.delimited import Csv, Lines
from motherlode.pipelines.readers.text.fasta import looks_like_fasta
from motherlode.pipelines.readers.text.json_lines import JsonLines
from motherlode.pipelines.readers.text.layout import head_text
from motherlode.pipelines.readers.text.stream import TextStream
from motherlode.pipelines.readers.text.verbatim import EVERY_LINE, WHOLE_JSON
from motherlode.pipelines.runs.run import Run
from motherlode.sketches import items
from motherlode.sketches.errors import InputError


def open_texts(
    run: Run,
    paths: list[str],
    inputs: list[File] | pa.Table,
    form: Form,
    wanted: list[str],
    whole_rows: bool,
    likely: Sequence[str] = (),
    reference_flag: str = "",
) -> tuple[Source, list[str]]:
    """The source, and the columns that hold its text. A reference is `likely` to name them alike."""
    kind = None
    if isinstance(inputs, list):
        kind = form.format or _format(run, paths, inputs, form, bool(wanted))
        if whole_rows and not kind:
            _refuse_mixed_formats(inputs)
    source = run.open(wanted, inputs, kind, form=form)
    is_guess = reference_flag and not (kind or wanted or any(form))
    if isinstance(source.first, Lines) or (is_guess and _is_prose(source, likely)):
        source = run.open([], inputs, EVERY_LINE, form=form)
    elif isinstance(source.first, JsonLines) and whole_rows:
        source = run.open([], inputs, WHOLE_JSON, form=form)
    parts = _text_columns(source, wanted, likely, f"{reference_flag or '-'}-text")
    for text in parts:
        kind = source.schema([text]).types[0]
        if kind != pa.null() and items.kept_type(kind) != pa.string():
            name = source.first.file.name
            raise InputError(f'the column "{text}" of {name} holds {kind}, not text')
    if len(set(parts)) < len(parts):
        raise InputError(f"a column is named twice in {', '.join(parts)}")
    return source, parts


def _is_prose(source: Source, likely: Sequence[str]) -> bool:
    """Whether it passed for a table only because its first line has a word that --where names."""
    first = source.first
    has_text = set(map(loosely, first.columns)) & {"text", *map(loosely, likely)}
    return isinstance(first, Csv) and first.file.suffix not in BY_SUFFIX and not has_text


def _format(
    run: Run, paths: list[str], files: list[File], form: Form, is_table: bool
) -> str | None:
    """`files` for whatever is not a table, a log, or a single plain text."""
    tables = [file for file in files if file.suffix in BY_SUFFIX]
    if len(tables) == len(files):
        formats = {BY_SUFFIX[file.suffix] for file in files}
        return formats.pop() if len(formats) == 1 else None
    if form.names or form.delimiter:
        return None
    if _are_fasta(files, run.options.encoding):
        return "fasta"
    if is_table or all(file.suffix == ".log" for file in files):
        return None
    if 2 * sum(file.size or 0 for file in tables) > sum(file.size or 0 for file in files):
        other = next(file for file in files if file.suffix not in BY_SUFFIX)
        raise InputError(
            f"{tables[0].name} is a table and {other.name} is not; name only the tables, "
            "or give --format files to take each file as one document"
        )
    is_alone = len(files) == 1 and not given_folders(paths)
    if is_alone and files[0].suffix in ("", ".txt"):
        return _of_lone_text(files[0], run.options.encoding) if files[0].size else "lines"
    return "files"


def _of_lone_text(file: File, encoding: str) -> str | None:
    """Rows with a text, as from `zcat corpus.jsonl.gz`. Taken as lines, their syntax would be cut too."""
    if file.suffix:
        return None
    first = head_text(TextStream(file, encoding))[0].lstrip().partition("\n")[0]
    if first.startswith('{"') and re.search(r'[{,]\s*"text"\s*:', first):
        return "jsonl"
    cells = [cell.strip('"') for cell in re.split("[,;\t]", first.strip())]
    return "csv" if "text" in cells and cells[1:] else None


def _are_fasta(files: list[File], encoding: str) -> bool:
    def is_fasta(file: File) -> bool:
        if file.suffix in BY_SUFFIX:
            return BY_SUFFIX[file.suffix] == "fasta"
        try:
            return looks_like_fasta(TextStream(file, encoding))
        except InputError:  # whoever reads the file says so, or sets it aside
            return False

    filled = [file for file in files if file.size]
    return bool(filled) and all(map(is_fasta, filled))


def _refuse_mixed_formats(files: list[File]) -> None:
    for file in files:
        if BY_SUFFIX.get(file.suffix) != BY_SUFFIX.get(files[0].suffix):
            raise InputError(
                f"{files[0].name} and {file.name} are in different formats, so their rows cannot "
                "all be kept whole; convert one, or give --format"
            )


def _text_columns(source: Source, wanted: list[str], likely: Sequence[str], flag: str) -> list[str]:
    first = source.first
    if not first.columns:
        return wanted or ["text"]
    present = set(map(loosely, first.columns))
    known = [
        names for names in (list(likely), ["text"]) if names and present >= set(map(loosely, names))
    ]
    if wanted or known:
        return [first.spelling(name) for name in wanted or known[0]]
    if len(first.columns) == 1 and loosely(first.columns[0]) != "id":
        return first.columns[:1]
    listed = ", ".join(first.columns[:30])
    raise InputError(f"say which column holds the text with {flag}; {first.file.name} has {listed}")
