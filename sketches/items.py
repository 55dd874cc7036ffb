"""What an item is: the value of one column or a tuple of several, whatever the Arrow layout."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from motherlode.sketches.errors import InputError, suggestion

PLAIN_COLUMN = "item"  # the name given to values that come without one
UNKNOWN = "null"  # the family of a column that has only held nulls

_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_ANY_INTEGER = pa.decimal128(20, 0)  # holds int64 and uint64 together
# The usual types, by id, with their families. With many keys or panes, looking further would show.
_USUAL = {pa.string().id: "text", pa.int64().id: "integer", pa.float64().id: "float"}


Columns = str | Sequence[str] | None


def names(columns: Columns) -> list[str]:
    """One column name or several, as a list."""
    listed = [columns] if isinstance(columns, str) else list(columns or ())
    if repeated := [name for name, count in Counter(listed).items() if count > 1]:
        raise InputError(f'the column "{repeated[0]}" is named twice')
    return listed


def as_batches(data: Any, plain_name: str = PLAIN_COLUMN) -> Iterator[pa.RecordBatch]:
    """Batches of a table (Arrow, pandas, Polars, a dict, a list of dicts) or of plain values."""
    if isinstance(data, pa.RecordBatch):
        yield data
    elif isinstance(data, pa.RecordBatchReader):
        yield from data
    else:
        table = as_table(data, plain_name)
        yield from table.to_batches() or [empty_batch(table.schema)]


def empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch([pa.nulls(0, kind) for kind in schema.types], schema=schema)


def as_table(data: Any, plain_name: str = PLAIN_COLUMN) -> pa.Table:
    if isinstance(data, str | bytes):
        raise InputError("a summary takes a batch of values, not one value; put it in a list")
    try:
        if isinstance(data, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
            return data if isinstance(data, pa.Table) else pa.table(data)
        if hasattr(data, "iloc") and hasattr(data, "columns"):
            return _from_pandas(
                data.reset_index(allow_duplicates=True) if any(data.index.names) else data
            )
        if isinstance(data, dict):
            return pa.table({name: as_column(column) for name, column in data.items()})
        if hasattr(type(data), "columns"):
            return pa.table(data)
        column = as_column(data)
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise InputError(
            f"a {type(data).__name__} is no table or column of one type: {error}"
        ) from error
    if types.is_struct(column.type):
        return pa.Table.from_struct_array(column)
    return pa.table({plain_name: column})


def _from_pandas(frame: Any) -> pa.Table:
    """A column of mixed objects becomes text, as it would in a file."""

    def convert(column: Any) -> pa.Array:
        try:
            return pa.array(column)
        except (pa.ArrowException, OverflowError):
            return pa.array(column.astype("string"))

    return pa.table([convert(column) for _, column in frame.items()], list(map(str, frame.columns)))


def as_column(plain: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(plain, pa.Array | pa.ChunkedArray):
        return plain
    if hasattr(plain, "to_arrow"):
        return plain.to_arrow()
    if not isinstance(plain, list | np.ndarray) and not hasattr(plain, "iloc"):
        plain = list(plain)
    try:
        return pa.array(plain)
    except OverflowError:
        return pa.array(plain, pa.uint64() if min(filter(None, plain)) > 0 else _ANY_INTEGER)


def select(batch: pa.RecordBatch, columns: Sequence[str]) -> pa.RecordBatch:
    """The named columns, takeable; a dotted name reaches into a struct."""
    chosen = [takeable(_column(batch, name)) for name in columns]
    return pa.RecordBatch.from_arrays(chosen, list(columns))


def select_stored(batch: pa.RecordBatch, columns: Sequence[str]) -> pa.RecordBatch:
    """Like `select`, but a UUID stays one, for a job that writes its rows again."""
    found = [_column(batch, name) for name in columns]
    chosen = [column if column.type == pa.uuid() else takeable(column) for column in found]
    return pa.RecordBatch.from_arrays(chosen, list(columns))


def _column(batch: pa.RecordBatch, name: str) -> pa.Array:
    found = batch.schema.get_all_field_indices(name)
    if len(found) > 1:
        raise InputError(f'{len(found)} columns are named "{name}"; rename one')
    if found:
        return batch.column(found[0])
    for field, column in zip(batch.schema, batch.columns, strict=True):
        if types.is_struct(field.type) and name.startswith(f"{field.name}."):
            inner = [f"{field.name}.{child.name}" for child in field.type]
            return _column(pa.RecordBatch.from_arrays(column.flatten(), inner), name)
    raise InputError(f'no column "{name}"; {suggestion(name, batch.schema.names)}')


def kept_type(kind: pa.DataType) -> pa.DataType:
    """The one layout in which items of a type are kept and reported."""
    if kind.id in _USUAL:
        return kind
    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return kept_type(kind.value_type)
    if kind == pa.uuid():
        return pa.string()
    if isinstance(kind, pa.BaseExtensionType):
        return kept_type(kind.storage_type)
    if kind in _TEXT:
        return pa.string()
    if kind in _BYTES or types.is_fixed_size_binary(kind):
        return pa.binary()
    if types.is_integer(kind):
        return kind if kind == pa.uint64() else pa.int64()
    if types.is_floating(kind):
        return pa.float64()
    if types.is_decimal(kind) and kind.precision <= 38:
        return pa.decimal128(kind.precision, kind.scale)
    return pa.date32() if types.is_date(kind) else kind


def family(name: str, kind: pa.DataType) -> str:
    """Values can be equal items only within a family, such as text or integers."""
    if (kind := kept_type(kind)).id in _USUAL:
        return _USUAL[kind.id]
    if types.is_nested(kind) or types.is_interval(kind):
        raise InputError(f'"{name}" holds {kind}, which is not one value; name a field of it')
    if types.is_integer(kind) or (types.is_decimal128(kind) and kind.scale == 0):
        return "integer"
    if types.is_timestamp(kind):
        return "timestamp" if kind.tz else "timestamp without a zone"
    if types.is_decimal(kind):
        return f"decimal{kind.bit_width} with {kind.scale} places"
    plain = str(kind).partition("[")[0]
    known = {"binary": "bytes", "date32": "date"}
    return "time" if types.is_time(kind) else known.get(plain, plain)


def wider_type(left: pa.DataType, right: pa.DataType) -> pa.DataType:
    """The kept type that holds the values of two kept types of one family."""
    if left == right or types.is_null(right):
        return left
    if types.is_null(left):
        return right
    if {left, right} == {pa.int64(), pa.uint64()}:
        return _ANY_INTEGER
    if types.is_timestamp(left):
        right = pa.timestamp(right.unit, left.tz)
    pair = [_ANY_INTEGER if types.is_integer(kind) else kind for kind in (left, right)]
    schemas = [pa.schema({"": kind}) for kind in pair]
    return pa.unify_schemas(schemas, promote_options="permissive")[0].type


def takeable(column: pa.Array) -> pa.Array:
    """The column in a layout that Arrow's `take` and our kernels both handle."""
    if (kind := column.type).id in _USUAL:
        return column
    if kind == pa.uuid():
        return _spelled_uuids(column.storage)
    if isinstance(kind, pa.BaseExtensionType):
        return takeable(column.storage)
    if types.is_run_end_encoded(kind):
        return takeable(pc.run_end_decode(column))
    if types.is_dictionary(kind):
        dictionary = takeable(column.dictionary)
        if len(dictionary) > len(column):
            return dictionary.take(column.indices)
        return pa.DictionaryArray.from_arrays(column.indices, dictionary, safe=False)
    if kind == pa.string_view():
        return column.cast(pa.large_string())
    if kind == pa.binary_view() or types.is_fixed_size_binary(kind):
        return column.cast(pa.large_binary())
    return column.cast(kept_type(kind)) if types.is_decimal(kind) else column


def _spelled_uuids(column: pa.Array) -> pa.Array:
    stored = np.frombuffer(column.buffers()[1] or b"", np.uint8)[16 * column.offset :][
        : 16 * len(column)
    ]
    digits = np.frombuffer(stored.tobytes().hex().encode(), np.uint8).reshape(-1, 32)
    spelled = pa.array(
        np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1).view("S36").ravel(), pa.string()
    )
    return pc.if_else(column.is_valid(), spelled, None)


def copies(columns: Sequence[pa.Array], rows: Any) -> list[pa.Array]:
    """Copies of some rows of takeable columns, in their kept types."""
    kept = [as_type(column.take(rows), kept_type(column.type)) for column in columns]
    return [_one_zero_and_nan(column) if column.type == pa.float64() else column for column in kept]


def as_type(column: pa.Array, kind: pa.DataType) -> pa.Array:
    """A cast takes microseconds even where there is nothing to do."""
    return column if column.type == kind else column.cast(kind)


def _one_zero_and_nan(column: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_nan(column), float("nan"), pc.add(column, 0.0))


def present(columns: Sequence[pa.Array]) -> np.ndarray | None:
    """Which rows have a value in any of the columns; None if all do."""
    if not all(map(_has_nulls, columns)):
        return None
    valid = [pc.is_valid(column).to_numpy(zero_copy_only=False) for column in columns]
    return np.logical_or.reduce(valid)


def _has_nulls(column: pa.Array) -> bool:
    inner = column.dictionary.null_count if types.is_dictionary(column.type) else 0
    return bool(column.null_count or inner)


def leaves(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[tuple[str, pa.DataType]]:
    """The columns of a schema, with those inside structs by their dotted names."""
    for field in fields:
        if types.is_struct(field.type):
            yield from leaves(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.type


def ascending(columns: Sequence[Any]) -> np.ndarray:
    """The order of rows by several columns, nulls last."""
    table = pa.table(list(columns), [str(position) for position in range(len(columns))])
    keys = [(field.name, "ascending") for field in table.schema if field.type != pa.null()]
    return pc.sort_indices(table, keys).to_numpy()


def leaders(scores: np.ndarray, top: int | None) -> np.ndarray:
    """The `top` highest scores and those that tie with the last of them; all without a `top`."""
    if not top or len(scores) <= top:
        return np.arange(len(scores))
    return np.flatnonzero(scores >= np.partition(scores, -top)[-top])


def families(batch: pa.RecordBatch) -> dict[str, str]:
    return {field.name: family(field.name, field.type) for field in batch.schema}


def check_comparable(left: dict[str, str], right: dict[str, str]) -> None:
    """Refuse two items that can never be equal. Their columns' names may differ."""
    if len(left) != len(right):
        raise InputError(f"the items differ in length: {', '.join(left)} and {', '.join(right)}")
    for (name, ours), theirs in zip(left.items(), right.values(), strict=True):
        agree(name, ours, theirs)


def agree(name: str, known: str, seen: str) -> str:
    """The family of a column that held one family and now shows another."""
    if UNKNOWN not in (known, seen) and known != seen:
        raise InputError(f'the type of "{name}" differs: {known} and {seen}')
    return seen if known == UNKNOWN else known


def agreed(known: dict[str, str], seen: dict[str, str]) -> dict[str, str]:
    """The families of columns, if those just seen fit the known ones."""
    return known | {name: agree(name, known.get(name, UNKNOWN), seen[name]) for name in seen}


def check_coarser(by: Columns, finer: Sequence[str]) -> None:
    if unknown := [name for name in names(by) if name not in finer]:
        known = ", ".join(finer) or "no column"
        raise InputError(f'cannot roll up by "{unknown[0]}": the summary is by {known}')


def result_names(columns: Sequence[str], reserved: Sequence[str]) -> list[str]:
    """Input columns as they are named beside the reserved result columns."""
    renamed = list(columns)
    for position, name in enumerate(columns):
        if name in reserved:
            while name in reserved or name in renamed:
                name = f"item_{name}"
            renamed[position] = name
    return renamed
