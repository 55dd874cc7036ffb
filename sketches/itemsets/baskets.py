"""Baskets from a column of lists, or from a table's cells as `column=value`."""

import functools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers, items
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import U64, Array, kernel
from motherlode.sketches.keys import distinct
from motherlode.sketches.patterns.growth import Buffer
from motherlode.sketches.patterns.vocabulary import Vocabulary


def is_list(kind: pa.DataType) -> bool:
    return isinstance(
        kind,
        pa.ListType
        | pa.LargeListType
        | pa.FixedSizeListType
        | pa.ListViewType
        | pa.LargeListViewType,
    )


def families(columns: pa.RecordBatch) -> dict[str, str]:
    return {
        field.name: items.family(
            field.name, kind.value_type if is_list(kind := field.type) else kind
        )
        for field in columns.schema
    }


def split_cells(columns: pa.RecordBatch, separator: str) -> pa.RecordBatch:
    """With text as lists, whether or not it is in one. Outer spaces and empty items are dropped."""

    def split(column: pa.Array) -> pa.Array:
        if (
            items.kept_type(column.type.value_type if is_list(column.type) else column.type)
            != pa.string()
        ):
            return column
        if is_list(column.type):
            values, lengths = _flattened(column)
            joined = pa.ListArray.from_arrays(
                np.append(0, lengths.cumsum()), values.cast(pa.string()), mask=column.is_null()
            )
            column = pc.binary_join(joined, separator)
        lists = pc.split_pattern(column.cast(pa.string()), separator)
        values = pc.utf8_trim_whitespace(lists.values)
        named = pc.if_else(pc.equal(values, ""), None, values)
        return pa.ListArray.from_arrays(lists.offsets, named, mask=column.is_null())

    return pa.record_batch(list(map(split, columns.columns)), columns.schema.names)


def gathered(
    rows: pa.Table, by: Sequence[str], basket: Sequence[str], item: Sequence[str]
) -> pa.Table:
    """Rows that share their key and basket as one, in which each `item` column is a list.

    A row without a basket stays a row, whose lists are null.
    """
    if nested := [name for name in item if pa.types.is_nested(rows[name].type)]:
        raise InputError(
            f'"{nested[0]}" holds lists, which are baskets already; leave out --basket'
        )
    is_named = functools.reduce(pc.or_, (pc.is_valid(rows[name]) for name in basket))
    keys, strays = list(dict.fromkeys([*by, *basket])), rows.filter(pc.invert(is_named))
    lists = (
        rows.filter(is_named)
        .group_by(keys, use_threads=False)
        .aggregate([(name, "list") for name in item])
    )
    both = [lists.rename_columns([*keys, *item]), strays.select(keys)]
    return pa.concat_tables(both, promote_options="default")


def numbered_baskets(columns: pa.RecordBatch, weights: Array, vocabulary: Vocabulary) -> Buffer:
    """Each row's items, once each. A row in which every column is null is left out."""
    if columns.num_columns == 1 and is_list(columns[0].type):
        values, lengths = _flattened(columns[0])
        labels = vocabulary.number(values)
    else:
        labels, lengths = _cells(columns, vocabulary)
    size = _drop_repeats(labels, lengths, np.full(len(vocabulary), -1, np.int32))
    present = items.present(columns.columns)
    kept = slice(None) if present is None else present
    return Buffer(labels[:size], lengths[kept], weights[kept])


def named_values(name: str, values: pa.Array) -> pa.Array:
    try:
        return pc.binary_join_element_wise(f"{name}=", items.as_type(values, pa.string()), "")
    except pa.ArrowInvalid:
        raise InputError(
            f'"{name}" holds bytes that are not text; leave it out with --item'
        ) from None


def _flattened(column: pa.Array) -> tuple[pa.Array, Array]:
    """The values that are not null, and how many each row has."""
    if not is_list(column.type):
        if (present := items.present([column])) is None:
            return column, np.broadcast_to(1, len(column))
        return column.filter(present), present.astype(np.int64)
    values = pc.list_flatten(column)
    lengths = buffers.values(pc.list_value_length(column).fill_null(0)).astype(np.int64)
    if (present := items.present([values])) is None:
        return values, lengths
    before = np.append(0, present.cumsum())
    return values.filter(present), np.diff(before[np.append(0, lengths.cumsum())])


def _cells(columns: pa.RecordBatch, vocabulary: Vocabulary) -> tuple[Array, Array]:
    parts: list[tuple[Array, Array]] = []
    for name, column in zip(columns.schema.names, columns.columns, strict=True):
        values, lengths = _flattened(column)
        if items.family(name, values.type) != items.UNKNOWN:
            values, spread = distinct(items.takeable(values))
            parts.append((spread(vocabulary.number(named_values(name, values))), lengths))
    return _interleaved(parts, len(columns))


def _interleaved(parts: Sequence[tuple[Array, Array]], rows: int) -> tuple[Array, Array]:
    if parts and all((own == 1).all() for _, own in parts):
        return np.column_stack([numbers for numbers, _ in parts]).ravel(), np.full(rows, len(parts))
    lengths = sum((own for _, own in parts), np.zeros(rows, np.int64))
    labels, places = np.empty(lengths.sum(), np.int32), lengths.cumsum() - lengths
    for numbers, own in parts:
        _place(numbers, np.array(own), places, labels)
    return labels, lengths


@kernel
def _place(numbers: Array, lengths: Array, places: Array, labels: Array) -> None:
    taken = 0
    for row in range(len(lengths)):
        for _ in range(lengths[row]):
            labels[places[row]] = numbers[taken]
            places[row], taken = places[row] + 1, taken + 1


@kernel
def _drop_repeats(labels: Array, lengths: Array, last_rows: Array) -> int:
    start = size = 0
    for row in range(len(lengths)):
        first = size
        for place in range(start, start + lengths[row]):
            label = labels[U64(place)]
            labels[U64(size)] = label
            size += last_rows[U64(label)] != row
            last_rows[U64(label)] = row
        start, lengths[row] = start + lengths[row], size - first
    return size


def has_repeats(buffer: Buffer) -> bool:
    last_rows = np.full(buffer.labels.max(initial=0) + 1, -1, np.int32)
    return _drop_repeats(buffer.labels.copy(), buffer.marks.copy(), last_rows) < len(buffer.labels)
