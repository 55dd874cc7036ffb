"""`--output`: a file in the format of its suffix, or parts in a folder."""

import os
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from motherlode.pipelines.readers.files import split_suffixes
from motherlode.pipelines.writers.atomic import atomic_file, check_writable
from motherlode.pipelines.writers.csv import write_csv
from motherlode.pipelines.writers.json_lines import write_json_lines
from motherlode.sketches.errors import InputError

_ROWS_PER_PART = 1 << 22
_ROWS_PER_BATCH = 1 << 17


def is_folder(path: str) -> bool:
    return path.endswith(("/", os.sep))


def check_output(path: str, inputs: set[str]) -> None:
    """Refuse, before any work, an output that cannot be written. `inputs` are real paths."""
    if is_folder(path):
        if os.path.exists(path.rstrip("/" + os.sep)) and not os.path.isdir(path):
            raise InputError(f"cannot write parts into {path}: it is a file")
        if any(str(part.resolve()) in inputs for part in _parts(path)):
            raise InputError(f"the parts in {path} are also inputs; write to another folder")
        return
    suffix, compression = split_suffixes(path)
    if suffix not in (".parquet", ".csv", ".jsonl") or (compression and suffix == ".parquet"):
        raise InputError(
            f"cannot tell the format of {path}; end it in .parquet, .csv or .jsonl (the last two "
            "may add .gz, .bz2 or .zst), or in / for a folder of parts"
        )
    check_writable(path, inputs)


def write_output(table: pa.Table, path: str) -> None:
    if not is_folder(path):
        write_file(table.schema, table.to_batches(_ROWS_PER_BATCH), path)
        return
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    starts = range(0, len(table) or 1, _ROWS_PER_PART)
    parts = [Path(path, f"part-{number:05}.parquet") for number in range(len(starts))]
    for start, part in zip(starts, parts, strict=True):
        write_output(table.slice(start, _ROWS_PER_PART), str(part))
    for stale in set(_parts(path)) - set(parts):  # of an earlier run with more rows
        stale.unlink()


def write_file(schema: pa.Schema, batches: Iterable[pa.RecordBatch], path: str) -> None:
    """One file, in the format and compression of its suffix."""
    suffix, compression = split_suffixes(path)
    with atomic_file(path) as stored, pa.output_stream(stored, compression) as sink:
        if suffix == ".parquet":
            with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
                for batch in batches:
                    writer.write(batch)
        elif suffix == ".csv":
            write_csv(schema, batches, sink)
        else:
            write_json_lines(batches, sink)


def _parts(folder: str) -> list[Path]:
    return list(Path(folder).glob("part-[0-9][0-9][0-9][0-9][0-9].parquet"))
