"""Stripped rows in the form that they came in: as a table, or as the bytes of their format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from motherlode.pipelines.inputs.bundles import FILE
from motherlode.pipelines.inputs.documents import Opened
from motherlode.pipelines.readers.text.verbatim import AFTER, BEFORE, with_key_renamed
from motherlode.pipelines.writers.json_lines import join, to_json
from motherlode.sketches import buffers, items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.shards import Layout, Rows, Sharded
from motherlode.transforms.plans.text.strip import REMOVED

_TEXT = pa.large_string()


class Tally(NamedTuple):
    kept: int = 0
    changed: int = 0
    removed: int = 0
    read: int = 0

    @classmethod
    def of(cls, lost: Array) -> "Tally":
        return cls(len(lost), int(np.count_nonzero(lost)), int(lost.sum()))

    @classmethod
    def total(cls, parts: "list[Tally]", read: int = 0) -> "Tally":
        return cls(*map(sum, zip(cls(read=read), *parts, strict=True)))


@dataclass(frozen=True)
class Form:
    text: str
    schema: pa.Schema  # of the plan's rows
    old_removed: str  # the new name of a JSON field that is called `removed` already

    @classmethod
    def of(cls, opened: Opened, schema: pa.Schema) -> "Form":
        columns = opened.source.first.columns
        renamed = dict(zip(columns, items.result_names(columns, [REMOVED]), strict=True))
        return cls(
            renamed.get(opened.texts.text, opened.texts.text),
            schema,
            renamed.get(REMOVED, f"item_{REMOVED}"),
        )

    def table(self, rows: pa.RecordBatch) -> pa.Table:
        if BEFORE in rows.schema.names and len(rows):
            return _parsed(_joined_bytes(self.json_lines(rows)))
        shown = [name for name in rows.schema.names if name not in (BEFORE, AFTER, FILE)]
        return pa.Table.from_batches([rows.select(shown)])

    def empty_table(self) -> pa.Table:
        return self.table(items.empty_batch(self.schema))

    def json_lines(self, rows: pa.RecordBatch) -> pa.Array:
        """A line that was read as JSON keeps every byte outside its text, and gains `removed`."""
        if BEFORE not in rows.schema.names:
            return join(to_json(self.table(rows).to_batches()[0].to_struct_array()), "\n")
        before, after = (rows[name].cast(_TEXT) for name in (BEFORE, AFTER))
        text = rows.column(0)
        quoted = (
            pc.if_else(text.is_valid(), to_json(text), "") if text.null_count else to_json(text)
        )
        whole = pc.ascii_rtrim_whitespace(join(before, quoted, after))
        opened = pc.binary_slice(
            with_key_renamed(whole, REMOVED, self.old_removed).view(pa.large_binary()), 0, -1
        )
        lines = join(opened.view(_TEXT), f',"{REMOVED}":', rows[REMOVED].cast(_TEXT), "}\n")
        if text.null_count:  # an empty object has nothing to put a comma after
            lines = pc.replace_substring_regex(lines, r"^\s*\{\s*,", "{")
        return lines

    def collect(
        self, stripped: Flow[Rows], corpus: Sharded, *asides: Flow[Any]
    ) -> tuple[pa.Table, Tally, list[Any]]:
        """All rows in memory, the totals, and the elements of some small flows."""
        budget = corpus.engine.memory

        def in_order(layout: Layout, shards: list[Rows], *beside: list[Any]) -> Iterator[Any]:
            kept = [shard.rows for shard in sorted(shards, key=lambda shard: shard.first_row)]
            tables = [self.table(rows) for rows in kept if len(rows)] or [self.empty_table()]
            yield (
                unified(tables),
                Tally.total(
                    [Tally.of(buffers.values(rows[REMOVED], np.int64)) for rows in kept],
                    layout.rows,
                ),
                list(chain(*beside)),
            )

        def fitting(shard: Rows, layout: list[Layout]) -> Iterator[Rows]:
            if layout[0].size > budget:
                raise InputError("the result does not fit in --memory; write it with --output")
            yield shard

        (result,) = corpus.layout.map(
            in_order, stripped.map(fitting, corpus.layout), *asides
        ).collect()
        return result


def _joined_bytes(cells: pa.Array) -> memoryview:
    offsets, data = buffers.offsets_and_bytes(cells)
    return (data[offsets[0] : offsets[-1]] if len(cells) else data[:0]).data


def unified(tables: list[pa.Table]) -> pa.Table:
    """Tables whose types were inferred apart as one, with `removed` last."""
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise no_table(error) from None
    return table.select(
        sorted(range(table.num_columns), key=lambda n: table.field(n).name == REMOVED)
    )


def _parsed(lines: memoryview) -> pa.Table:
    def read(schema: pa.Schema | None) -> pa.Table:
        whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
        options = pyarrow.json.ParseOptions(explicit_schema=schema)
        return pyarrow.json.read_json(pa.BufferReader(pa.py_buffer(lines)), whole, options)

    try:
        table = read(None)
        as_written = pa.schema(_dates_as_text(pa.struct(table.schema)))
        table = table if as_written == table.schema else read(as_written)
    except pa.ArrowException as error:
        raise no_table(error) from None
    if any(map(_has_huge_floats, table.columns)) and re.search(
        rb"[:,\[]\s*-?\d{16,}\s*[,}\]]", lines
    ):
        raise no_table(ValueError("a whole number would be rounded"))
    return table


def _has_huge_floats(column: pa.ChunkedArray) -> bool:
    if pa.types.is_struct(column.type):
        return any(map(_has_huge_floats, column.flatten()))
    if pa.types.is_list(column.type):
        return _has_huge_floats(pc.list_flatten(column))
    return column.type == pa.float64() and (pc.max(pc.abs(column)).as_py() or 0) >= 2**53


def _dates_as_text(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_dates_as_text(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_dates_as_text(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def no_table(error: Exception) -> InputError:
    reason = str(error).partition(" in row")[0]
    return InputError(
        f"the rows do not form a table ({reason}); --output NAME.jsonl keeps them as they are"
    )
