"""Reading splits into pieces of about a shard's size, however large or small the files are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.formats import BY_SUFFIX, open_layout
from motherlode.pipelines.readers.layout import loosely
from motherlode.pipelines.readers.reader import Reader
from motherlode.pipelines.readers.source import Source, Split
from motherlode.pipelines.readers.tables.layout import TableLayout
from motherlode.pipelines.readers.text.json_lines import JsonLines
from motherlode.pipelines.runs.run import Run
from motherlode.sketches import items
from motherlode.sketches.errors import InputError, suggestion
from motherlode.sketches.text import arrays
from motherlode.transforms.plans.text.shards import Documents, shard_bytes

FILE = "\x01file"  # a column that no file has: the number of the file that a row came from
_EXPANSION = 3  # a guess at how much larger compressed text is when read


@dataclass(frozen=True)
class Bundle:
    """Consecutive splits that one worker reads, so that small files share a shard."""

    reader: Reader
    splits: Sequence[tuple[int, Split]]  # each with its file's number
    schema: pa.Schema  # the reader's first columns, by the names that the plan knows
    positions: Sequence[int]  # of those among the reader's, since a text may be its own id
    is_reference: bool
    size: int

    def read(self) -> Iterator[Documents]:
        held: list[pa.RecordBatch] = []
        files, size, count = [], 0, 0
        is_whole_file = (
            self.reader.hints.format == "files"
        )  # no slice, so the quick measure is right
        for file, split in self.splits:
            is_checked = False
            for piece in self.reader.pieces(split):
                for batch in self.reader.batches(piece):
                    if len(batch) and not is_checked and batch[0].null_count == len(batch):
                        self._refuse_if_textless(split)
                    is_checked |= len(batch) > 0
                    held.append(self._conformed(batch, split.file))
                    files.append(file)
                    size += held[-1].get_total_buffer_size() if is_whole_file else held[-1].nbytes
                if size >= self.size:
                    yield self._joined(held, files, count)
                    held, files, size, count = [], [], 0, count + 1
        if held:
            yield self._joined(held, files, count)

    def _refuse_if_textless(self, split: Split) -> None:
        """JSON has no header, and a file that names its text otherwise would pass for clean."""
        layout, text = (
            split.layout or open_layout(split.file, self.reader.hints),
            self.reader.columns[0],
        )
        if isinstance(layout, JsonLines) and loosely(text) not in map(loosely, layout.all_fields()):
            advice = suggestion(text, layout.columns, "fields")
            raise InputError(f'no line of {split.file.name} has the field "{text}"; {advice}')

    def _conformed(self, batch: pa.RecordBatch, file: File) -> pa.RecordBatch:
        kinds = self.reader.schema.types[: batch.num_columns]
        try:
            if batch.schema.types != kinds:
                return batch.cast(pa.schema(zip(batch.schema.names, kinds, strict=True)))
        except pa.ArrowException as error:
            first = self.reader.first_name
            raise InputError(
                f"the types in {file.name} differ from those in {first}: {error}"
            ) from None
        return batch

    def _joined(self, held: list[pa.RecordBatch], files: list[int], count: int) -> Documents:
        rows = pa.concat_batches(held) if len(held) > 1 else held[0]
        columns = [rows.column(position) for position in self.positions]
        if FILE in self.schema.names:
            columns.append(arrays.integers(np.repeat(files, [len(batch) for batch in held])))
        order = self.splits[0][1].number, count
        return Documents(order, pa.record_batch(columns, self.schema), self.is_reference)


def bundle(
    run: Run, source: Source, columns: list[str], names: list[str], is_reference: bool
) -> list[Bundle]:
    reader, engine = run.reader(source, columns, is_filtered=not is_reference), run.engine
    reader = replace(reader, schema=_widest(source, reader.schema))
    kinds = [*(reader.schema.field(name).type for name in columns), pa.int64()]
    schema = pa.schema(zip(names, kinds, strict=False))
    sizes = {file: _size_when_read(file) for file in source.files}
    size = shard_bytes(sum(sizes.values()), engine.memory, engine.workers)
    numbers = {file: number for number, file in enumerate(source.files)}
    groups, room = list[list[tuple[int, Split]]](), 0
    for split in source.splits(reader.schema.names, engine.workers):
        if room <= 0:
            groups.append([])
            room = size
        # Split numbers order documents and bad records, and the reference's come last.
        renumbered = split._replace(number=split.number + is_reference * 10**9)
        groups[-1].append((numbers.get(split.file, 0), renumbered))
        room -= sizes.get(split.file, size)
    positions = [reader.columns.index(name) for name in columns]
    return [Bundle(reader, group, schema, positions, is_reference, size) for group in groups]


def _widest(source: Source, schema: pa.Schema) -> pa.Schema:
    """Types that hold every file's values. Dictionaries get room for all files' entries."""

    def widened(kind: pa.DataType) -> pa.DataType:
        is_coded = pa.types.is_dictionary(kind)
        return pa.dictionary(pa.int32(), items.kept_type(kind), kind.ordered) if is_coded else kind

    schema = pa.schema({field.name: widened(field.type) for field in schema})
    for file in source.files[1:] if isinstance(source.first, TableLayout) else ():
        layout = open_layout(file, source.hints)
        own = {name: kind for name, kind in layout.types().items() if name in schema.names}
        try:
            other = pa.schema({name: widened(kind) for name, kind in own.items()})
            schema = pa.unify_schemas([schema, other], promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(
                f"the types in {file.name} differ from those in {source.first.file.name}: {error}"
            ) from None
    return schema


def _size_when_read(file: File) -> int:
    is_packed = file.compression or BY_SUFFIX.get(file.suffix) == "parquet"
    return (file.size or 0) * (_EXPANSION if is_packed else 1)
