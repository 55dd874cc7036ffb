"""`--output`: a file in the format of its suffix, or parts in a folder."""

import os
import re
from collections.abc import Container, Iterable, Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from motherlode.pipelines.readers.files import split_suffixes
from motherlode.pipelines.readers.names import SUCCESS
from motherlode.pipelines.stores import store_of
from motherlode.pipelines.stores.store import failure_named
from motherlode.pipelines.writers.atomic import atomic_file, check_writable
from motherlode.pipelines.writers.csv import write_csv
from motherlode.pipelines.writers.json_lines import write_json_lines
from motherlode.pipelines.writers.staging import Staging, within_reach
from motherlode.sketches.errors import InputError

_ROWS_PER_PART = 1 << 22
_ROWS_PER_BATCH = 1 << 17


def is_folder(path: str) -> bool:
    return path.endswith(("/", os.sep))


def holds_rows(path: str) -> bool:
    suffix, compression = split_suffixes(path)
    return suffix in (".csv", ".jsonl") or (suffix == ".parquet" and not compression)


def check_output(path: str, to_be_made: Container[str] = (), may_mirror: bool = False) -> None:
    """Refuse, before any work, an output that cannot be written."""
    if is_folder(path):
        if os.path.exists(path.rstrip("/" + os.sep)) and not os.path.isdir(path):
            raise InputError(f"cannot write parts into {path}: it is a file")
        with failure_named(path):
            store_of(path).check_writable(within_reach(os.path.join(path, SUCCESS)))
        return
    if not (may_mirror or holds_rows(path)):
        raise InputError(
            f"cannot tell the format of {path}; end it in .parquet, .csv or .jsonl (the last two "
            "may add .gz, .bz2 or .zst), or in / for a folder of parts"
        )
    check_writable(path, to_be_made)


def write_output(table: pa.Table, path: str) -> None:
    if not is_folder(path):
        write_file(table.schema, table.to_batches(_ROWS_PER_BATCH), path)
        return
    with closing(Staging.beside(path)) as staging:
        starts = range(0, len(table) or 1, _ROWS_PER_PART)
        parts = [table.slice(start, _ROWS_PER_PART) for start in starts]
        publish_parts(staging, [stage_part(staging, part) for part in parts])


def stage_part(staging: Staging, rows: pa.Table) -> str:
    with staging.new_file() as (name, sink):
        _write_parquet(rows.schema, rows.to_batches(_ROWS_PER_BATCH), sink)
    return name


def publish_parts(staging: Staging, names: Sequence[str]) -> None:
    """They take the place of all that an earlier run wrote."""
    paths = [os.path.join(staging.output, f"part-{n:05}.parquet") for n in range(len(names))]
    staging.publish(dict(zip(paths, names, strict=True)), parts_in(staging.output))


def write_file(schema: pa.Schema, batches: Iterable[pa.RecordBatch], path: str) -> None:
    """One file, in the format and compression of its suffix."""
    suffix, compression = split_suffixes(path)
    with atomic_file(path) as stored, pa.output_stream(stored, compression) as sink:
        if suffix == ".parquet":
            _write_parquet(schema, batches, sink)
        elif suffix == ".csv":
            write_csv(schema, batches, sink)
        else:
            write_json_lines(batches, sink)


def _write_parquet(schema: pa.Schema, batches: Iterable[pa.RecordBatch], sink: Any) -> None:
    with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
        for batch in batches:
            writer.write(batch)


def parts_in(folder: str) -> list[str]:
    with failure_named(folder):
        names = store_of(folder).names(folder)
    return [os.path.join(folder, n) for n in names if re.fullmatch(r"part-\d{5}\.parquet", n)]
