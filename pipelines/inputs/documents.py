"""A text job's inputs as documents: the columns that are needed, in bundles for the workers."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.inputs.bundles import FILE, Bundle, bundle
from motherlode.pipelines.inputs.document_formats import open_texts
from motherlode.pipelines.inputs.references import reference_form
from motherlode.pipelines.options.texts import SequenceOptions, TextOptions
from motherlode.pipelines.readers.files import File, paths_of
from motherlode.pipelines.readers.layout import loosely
from motherlode.pipelines.readers.partitions import folders_below
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.tables.layout import TableLayout
from motherlode.pipelines.readers.text.delimited import Lines
from motherlode.pipelines.readers.text.fasta import Fasta
from motherlode.pipelines.readers.text.json_lines import JsonLines
from motherlode.pipelines.readers.text.verbatim import AFTER, BEFORE
from motherlode.pipelines.readers.whole_files import WholeFile
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.writers.output import is_folder
from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.text.corpus import Reading, as_documents
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.shards import Documents, Texts, kept

_SMALL_FILE, _FEW_FILES = 1 << 16, 100  # many such files cost more to open again than to keep


class Opened(NamedTuple):
    documents: Flow[Documents]
    texts: Texts
    source: Source
    schema: pa.Schema
    bundles: Sequence[Bundle]
    joiner: str | None

    def read_here(self, is_reference: bool) -> Iterator[Documents]:
        """Those of the input or of the reference, in order and without an engine."""
        for own in (each for each in self.bundles if each.is_reference == is_reference):
            for documents in own.read():
                yield from _join_parts(self.joiner, documents) if self.joiner else [documents]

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
    wanted = _wanted(options, options.text)
    source, parts = open_texts(
        run, run.paths, _rereadable(run, run.inputs), run.form, wanted, whole_rows
    )
    label = _id_column(source, options.id)
    if whole_rows:
        text, columns = parts[0], _all_columns(source, parts[0])
        if not (is_folder(options.output or "") or BEFORE in columns):  # a mirror keeps the folders
            columns = [*columns, *folders_below(source, run.paths)]
        label = label if label in columns else None
        bundles = bundle(run, source, columns, [*columns, FILE], False)
    else:
        bundles = _bundle_texts(run, source, parts, label, "text", False)
        text, label = "text", "id"
    reference, sources = options.reference(), [source]
    if reference and reference.inputs is not None:
        inputs = run.find(reference.inputs)
        its_wanted = _wanted(options, reference.text)
        inputs, form = _rereadable(run, inputs), run.form
        if isinstance(inputs, list):
            known = [*its_wanted, *parts, "text", *filter(None, [reference.id or options.id])]
            form = reference_form(form, source.first, inputs, known, options.encoding)
        other, its_parts = open_texts(
            run,
            paths_of(reference.inputs) or [],
            inputs,
            form,
            its_wanted,
            False,
            wanted,
            reference.flag,
        )
        sources.append(other)
        has_label = options.id and loosely(options.id) in map(loosely, other.first.columns)
        its_id = reference.id or (options.id if has_label else None)
        its_label = None if whole_rows else _id_column(other, its_id)
        bundles += _bundle_texts(run, other, its_parts, its_label, text, True)
    id_types = _id_type(bundles[0].schema), _id_type(bundles[-1].schema)
    reading, has_reference = _reading(options, sources), len(sources) > 1
    texts = Texts(text, label, reading, options.shards, has_reference, True, id_types)
    documents = run.engine.spread(bundles).map(Bundle.read)
    if joiner := options.joiner():
        documents = documents.map(partial(_join_parts, joiner))
    if (source.stored_bytes or 0) < _SMALL_FILE * (len(source.files) - _FEW_FILES):
        documents = kept(documents)
    run.evidence.documents = Opened(documents, texts, source, bundles[0].schema, bundles, joiner)
    return run.evidence.documents


def _wanted(options: TextOptions, text: str | None) -> list[str]:
    """The columns that an option names."""
    if not text:
        return []
    return [name.strip() for name in text.split(",")] if options.joiner() else [text]


def _bundle_texts(
    run: Run, source: Source, parts: list[str], label: str | None, text: str, is_reference: bool
) -> list[Bundle]:
    """The first part is named `text`, and the label `id`."""
    names = [text, *(f"part {n}" for n in range(1, len(parts))), *["id"] * bool(label)]
    return bundle(run, source, [*parts, *filter(None, [label])], names, is_reference)


def _join_parts(joiner: str, documents: Documents) -> Iterator[Documents]:
    rows = documents.rows
    if parts := [name for name in rows.schema.names if name.startswith("part ")]:
        cells = (as_documents(rows[name]) for name in ("text", *parts))
        between = pa.scalar(joiner, pa.large_string())
        joined = pc.binary_join_element_wise(*cells, between, null_handling="replace")
        rows = rows.drop_columns(parts).set_column(0, "text", joined)
    yield documents._replace(rows=rows)


def _id_type(schema: pa.Schema) -> pa.DataType:
    """A row without an id has its number."""
    return items.kept_type(schema.field("id").type) if "id" in schema.names else pa.int64()


def _reading(options: TextOptions, sources: list[Source]) -> Reading:
    if not isinstance(options, SequenceOptions):
        return Reading(options.unit, options.both_strands)
    seen = (source.first.alphabet for source in sources if isinstance(source.first, Fasta))
    alphabet = options.alphabet or (next(seen, None) if options.unit == "char" else None)
    return Reading.of_sequences(options.unit, options.both_strands, alphabet)


def _rereadable(run: Run, inputs: list[File] | pa.Table) -> list[File] | pa.Table:
    if not isinstance(inputs, list):
        return inputs
    return [file if file.size is not None else _saved(run, file) for file in inputs]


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
