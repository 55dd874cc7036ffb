"""A text job's inputs as documents: which format they are in, and which columns are needed."""

import os
import shutil
import tempfile
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from motherlode.pipelines.readers.bundles import FILE, Bundle, bundle
from motherlode.pipelines.readers.delimited import Lines
from motherlode.pipelines.readers.fasta import Fasta
from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.formats import BY_SUFFIX
from motherlode.pipelines.readers.json_lines import JsonLines
from motherlode.pipelines.readers.layout import loosely
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.tables import TableLayout
from motherlode.pipelines.readers.verbatim import AFTER, BEFORE, EVERY_LINE, WHOLE_JSON
from motherlode.pipelines.readers.whole_files import WholeFile
from motherlode.pipelines.run import Run
from motherlode.pipelines.text_options import SequenceOptions, TextOptions
from motherlode.pipelines.writers.atomic import check_writable
from motherlode.pipelines.writers.output import check_output
from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.text.corpus import Reading
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.shards import Documents, Texts, kept

_SMALL_FILE, _FEW_FILES = 1 << 16, 100  # many such files cost more to open again than to keep


class Opened(NamedTuple):
    documents: Flow[Documents]
    texts: Texts
    source: Source
    schema: pa.Schema
    reference_schema: pa.Schema  # the input's, if there is no reference

    @property
    def id_types(self) -> list[pa.DataType]:
        """Of the input and of the reference. A row without an id has its number."""
        return [
            items.kept_type(schema.field("id").type) if "id" in schema.names else pa.int64()
            for schema in (self.schema, self.reference_schema)
        ]

    @property
    def noun(self) -> str:
        """What a document is, for the closing line."""
        nouns = {WholeFile: "file", Lines: "line", Fasta: "sequence"}
        return next((n for kind, n in nouns.items() if isinstance(self.source.first, kind)), "row")

    def found(self, finding: str) -> str:
        alphabet = {"dna": " of DNA", "protein": " of protein"}.get(self.texts.reading.alphabet, "")
        return f"{finding}; each {self.noun}{alphabet} is a document"


def open_documents(run: Run, options: TextOptions, whole_rows: bool = False) -> Opened:
    """With `whole_rows`, all that is needed to write the rows again; else text and ids only."""
    source, text = _open(run, run.given, run.inputs, options.text, whole_rows)
    label = _id_column(source, options.id)
    if whole_rows:
        columns = _all_columns(source, text)
        names, label = [*columns, FILE], label if label in columns else None
    else:
        columns, names = [text, *filter(None, [label])], ["text", "id"][: 1 + bool(label)]
        text, label = "text", label and "id"
    bundles = bundle(run, source, columns, names, False)
    reference, sources = options.reference(), [source]
    if reference and reference.inputs is not None:
        inputs = run.find(reference.inputs)
        _refuse_overwriting(inputs, options)
        other, its_text = _open(
            run, reference.inputs, inputs, reference.text, False, options.text, reference.flag
        )
        sources.append(other)
        has_label = options.id and loosely(options.id) in map(loosely, other.first.columns)
        its_id = reference.id or (options.id if has_label else None)
        its_label = None if whole_rows else _id_column(other, its_id)
        its_columns = [its_text, *filter(None, [its_label])]
        bundles += bundle(run, other, its_columns, [text, "id"][: len(its_columns)], True)
    reading, has_reference = _reading(options, sources), len(sources) > 1
    texts = Texts(text, label if whole_rows else "id", reading, options.shards, has_reference, True)
    documents = run.engine.spread(bundles).map(Bundle.read)
    if (source.stored_bytes or 0) < _SMALL_FILE * (len(source.files) - _FEW_FILES):
        documents = kept(documents)
    return Opened(documents, texts, source, bundles[0].schema, bundles[-1].schema)


def _reading(options: TextOptions, sources: list[Source]) -> Reading:
    if not isinstance(options, SequenceOptions):
        return Reading(options.unit, options.both_strands)
    seen = (source.first.alphabet for source in sources if isinstance(source.first, Fasta))
    alphabet = options.alphabet or (next(seen, None) if options.unit == "char" else None)
    return Reading.of_sequences(options.unit, options.both_strands, alphabet)


def _open(
    run: Run,
    given: Any,
    inputs: list[File] | pa.Table,
    text: str | None,
    whole_rows: bool,
    likely_text: str | None = None,
    reference_flag: str = "",
) -> tuple[Source, str]:
    kind = None
    if isinstance(inputs, list):
        inputs = [file if file.size is not None else _saved(run, file) for file in inputs]
        is_own = given is run.given or not any(file.suffix in BY_SUFFIX for file in inputs)
        kind = (is_own and run.options.format) or _format(run, given, inputs, text)
        if whole_rows and not kind:
            _refuse_mixed_formats(inputs)
    source = run.open([text] if text else [], inputs, kind)
    if isinstance(source.first, Lines):
        source = run.open([], inputs, EVERY_LINE)
    elif isinstance(source.first, JsonLines) and whole_rows:
        source = run.open([], inputs, WHOLE_JSON)
    text = _text_column(source, text, likely_text, f"{reference_flag or '-'}-text")
    if (kind := source.schema([text]).types[0]) != pa.null() and items.kept_type(
        kind
    ) != pa.string():
        raise InputError(f'the column "{text}" of {source.first.file.name} holds {kind}, not text')
    return source, text


def _refuse_overwriting(inputs: list[File] | pa.Table, options: TextOptions) -> None:
    taken = {os.path.realpath(file.path) for file in inputs} if isinstance(inputs, list) else set()
    if options.output:
        check_output(options.output, taken)
    if options.bad_records:
        check_writable(options.bad_records, taken)


def _saved(run: Run, pipe: File) -> File:
    """A pipe's bytes in a file, since the jobs read their input more than once."""
    copy = run.enter_context(tempfile.NamedTemporaryFile(prefix="motherlode-", buffering=0))  # noqa: SIM115
    try:
        with pipe.open() as source, open(copy.name, "wb") as sink:
            shutil.copyfileobj(source, sink)
    except OSError as error:
        raise InputError(
            f"cannot keep {pipe.name} in {tempfile.gettempdir()}: {error.strerror}"
        ) from error
    return replace(pipe, path=copy.name, size=os.path.getsize(copy.name))


def given_folders(given: Any) -> list[str]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return [path for path in map(os.path.expanduser, paths) if os.path.isdir(path)]


def _format(run: Run, given: Any, files: list[File], text: str | None) -> str | None:
    """`files` for whatever is not a table, a log, or a single plain text."""
    tables = [file for file in files if file.suffix in BY_SUFFIX]
    if len(tables) == len(files):
        formats = {BY_SUFFIX[file.suffix] for file in files}
        return formats.pop() if len(formats) == 1 else None
    options = run.options
    if text or options.names or options.delimiter or all(file.suffix == ".log" for file in files):
        return None
    if 2 * sum(file.size or 0 for file in tables) > sum(file.size or 0 for file in files):
        other = next(file for file in files if file.suffix not in BY_SUFFIX)
        raise InputError(
            f"{tables[0].name} is a table and {other.name} is not; name only the tables, "
            "or give --format files to take each file as one document"
        )
    is_alone = len(files) == 1 and not given_folders(given)
    if is_alone and files[0].suffix in ("", ".txt"):
        return None if files[0].size else "lines"
    return "files"


def _refuse_mixed_formats(files: list[File]) -> None:
    for file in files:
        if BY_SUFFIX.get(file.suffix) != BY_SUFFIX.get(files[0].suffix):
            raise InputError(
                f"{files[0].name} and {file.name} are in different formats, so their rows cannot "
                "all be kept whole; convert one, or give --format"
            )


def _text_column(source: Source, wanted: str | None, likely: str | None, flag: str) -> str:
    first = source.first
    if not first.columns:
        return wanted or "text"
    known = [
        name for name in (likely, "text") if name and loosely(name) in map(loosely, first.columns)
    ]
    if name := wanted or next(iter(known), None):
        return first.spelling(name)
    if len(first.columns) == 1 and loosely(first.columns[0]) != "id":
        return first.columns[0]
    listed = ", ".join(first.columns[:30])
    raise InputError(f"say which column holds the text with {flag}; {first.file.name} has {listed}")


def _id_column(source: Source, wanted: str | None) -> str | None:
    if not wanted:
        return "id" if isinstance(source.first, WholeFile | Fasta) else None
    items.family(wanted, source.schema([wanted]).types[0])
    return source.first.spelling(wanted) if source.first.columns else wanted


def _all_columns(source: Source, text: str) -> list[str]:
    first = source.first
    if isinstance(first, JsonLines):
        return [text, BEFORE, AFTER]
    columns = first.schema.names if isinstance(first, TableLayout) else list(first.types())
    if first.columns and text not in columns:
        raise InputError(f'"{text}" lies inside another column; only a top-level one can be cut')
    return columns if first.columns else [text]
