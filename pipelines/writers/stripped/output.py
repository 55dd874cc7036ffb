"""Writing stripped rows in order, to one file or to a mirror of the input, in bounded memory.

Workers write each shard's rows as parts in a hidden folder, and join the parts of each file.
Only when all are done does the driver move the files into place.
"""

import os
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from motherlode.pipelines.inputs.documents import Opened
from motherlode.pipelines.readers import whole_files
from motherlode.pipelines.readers.files import File, given_folders, split_suffixes
from motherlode.pipelines.readers.formats import BY_SUFFIX
from motherlode.pipelines.readers.tables import layout as tables
from motherlode.pipelines.readers.tables import parquet
from motherlode.pipelines.readers.text import delimited, fasta, json_lines
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.stores import absolute, is_remote
from motherlode.pipelines.writers.output import holds_rows, is_folder
from motherlode.pipelines.writers.printable import printable
from motherlode.pipelines.writers.stripped.drafts import Drafts
from motherlode.pipelines.writers.stripped.forms import Form, Tally
from motherlode.sketches.errors import InputError
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.shards import Rows, Sharded
from motherlode.transforms.plans.text.strip import REMOVED

_MIRRORED = {
    parquet.Parquet: "parquet",
    tables.Arrow: "arrow",
    delimited.Csv: "csv",
    delimited.Lines: "lines",
    json_lines.JsonLines: "jsonl",
    fasta.Fasta: "fasta",
    whole_files.WholeFile: "files",
}


class Output:
    def __init__(self, run: Run, documents: Opened, form: Form) -> None:
        self._run = run
        output, first = str(run.options.output), documents.source.first
        files = run.inputs if isinstance(run.inputs, list) else []
        self._is_mirror = bool(files) if is_folder(output) else not holds_rows(output)
        if self._is_mirror:
            kind = _mirrored_format(documents, files)
            self._paths = _mirror(run, files, output) if is_folder(output) else _twin(files, output)
            compressions = [
                parquet.codec_of(file) if kind == "parquet" else split_suffixes(path)[1]
                for file, path in zip(files, self._paths, strict=True)
            ]
        else:
            self._paths = [
                os.path.join(output, "part-00000.parquet") if is_folder(output) else output
            ]
            suffix, compression = split_suffixes(self._paths[0])
            kind, compressions = BY_SUFFIX[suffix], [compression]
        staging = run.staging()
        delimiter = ","
        if self._is_mirror and isinstance(first, delimited.Csv):
            delimiter = chr(first.dialect.delimiter)
        joiners = 4 * run.engine.workers
        self._drafts = Drafts(staging, form, kind, compressions, joiners, delimiter)

    def write(
        self, stripped: Flow[Rows], corpus: Sharded, *asides: Flow[Any]
    ) -> tuple[pa.Table, Tally, list[Any]]:
        """A row for each file written, the totals, and the elements of some small flows."""
        drafts = self._drafts
        joined = stripped.map(drafts.write_parts).regroup(drafts.join_parts)
        ((read, made, *beside),) = corpus.layout.map(
            lambda layout, *sides: [(layout.rows, *sides)], joined, *asides
        ).collect()
        whole = {part.file: part for some in made for part in some}
        if drafts.format != "files" or not self._is_mirror:  # a file that is a row may be dropped
            whole |= {n: drafts.joined(n, []) for n in range(len(self._paths)) if n not in whole}
        parts = sorted(whole.values())
        named = {self._paths[part.file]: part.name for part in parts}
        self._run.outputs.deliver(
            partial(drafts.staging.publish, named), sum(part.tally.kept for part in parts)
        )
        written = {
            "file": pa.array([printable(self._paths[part.file]) for part in parts], pa.string()),
            "rows": pa.array([part.tally.kept for part in parts], pa.int64()),
            REMOVED: pa.array([part.tally.removed for part in parts], pa.int64()),
        }
        return (
            pa.table(written),
            Tally.total([part.tally for part in parts], read),
            list(chain(*beside)),
        )


def _mirrored_format(documents: Opened, files: list[File]) -> str:
    first = documents.source.first
    kind = next((name for layout, name in _MIRRORED.items() if isinstance(first, layout)), None)
    odd = [f for f in files if f.size is None or f.suffix in whole_files.ARCHIVES]
    if kind is None or odd:
        name = (odd[0] if odd else first.file).name
        raise InputError(f"{name} cannot be mirrored; write to a .parquet, .csv or .jsonl file")
    return kind


def _twin(files: list[File], output: str) -> list[str]:
    suffix = split_suffixes(output)[0]
    if (
        len(files) != 1
        or files[0].suffix != suffix
        or BY_SUFFIX.get(suffix) in ("parquet", "arrow")
    ):
        raise InputError(
            f"cannot tell the format of {output}; end it in .parquet, .csv or .jsonl, as the one "
            "text file of the input ends, or in / for a folder of files like the input's"
        )
    return [output]


def _mirror(run: Run, files: list[File], output: str) -> list[str]:
    if len({is_remote(file.path) for file in files}) > 1:
        raise InputError("a mirror is of files or of objects, not of both; run it for each")
    folders = [*map(absolute, given_folders(run.paths)), *(os.path.dirname(f.path) for f in files)]
    root = os.path.commonpath(folders)
    paths = [os.path.join(output, os.path.relpath(file.path, root or None)) for file in files]
    for path in paths:
        if run.outputs.is_taken(path) or os.path.isdir(path):
            raise InputError(
                f"{path} is an input, a folder or another output; write to another folder"
            )
    return paths
