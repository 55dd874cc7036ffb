"""Rows as JSON Lines, a column at a time."""

import base64
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from motherlode.sketches import buffers, items

_TEXT = pa.large_string()


def write_json_lines(batches: Iterable[pa.RecordBatch], sink: Any) -> None:
    """Bytes are Base64, times are ISO 8601, and NaN and the infinities, which JSON lacks, are text."""
    for batch in batches:
        if len(batch):
            lines = join(to_json(batch.to_struct_array()), "\n")
            offsets, data = buffers.offsets_and_bytes(lines)
            sink.write(data[offsets[0] : offsets[-1]].data)


def to_json(column: pa.Array) -> pa.Array:
    column = items.takeable(column)
    kind = column.type
    if types.is_dictionary(kind):
        encoded = to_json(column.dictionary).take(column.indices)
    elif types.is_struct(kind):
        names = [
            ("," if n else "") + f'"{_escaped(pa.array([f.name], _TEXT))[0]}":'
            for n, f in enumerate(kind)
        ]
        fields = zip(names, map(to_json, column.flatten()), strict=True)
        encoded = (
            join("{", *(part for field in fields for part in field), "}")
            if names
            else pa.repeat("{}", len(column)).cast(_TEXT)
        )
        encoded = pc.if_else(column.is_valid(), encoded, None)
    elif types.is_nested(kind):
        if types.is_map(kind):
            column = column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        lengths = buffers.values(pc.list_value_length(column).fill_null(0))
        offsets = np.concatenate([[0], lengths.cumsum()])
        values = pa.LargeListArray.from_arrays(offsets, to_json(pc.list_flatten(column)))
        listed = join("[", pc.binary_join(values, pa.scalar(",", _TEXT)), "]")
        encoded = pc.if_else(column.is_valid(), listed, None)
    elif types.is_floating(kind):
        text = column.cast(pa.float64()).cast(_TEXT) if kind == pa.float16() else column.cast(_TEXT)
        encoded = pc.if_else(pc.is_finite(column.cast(pa.float64())), text, join('"', text, '"'))
    elif (
        types.is_integer(kind)
        or types.is_boolean(kind)
        or types.is_decimal(kind)
        or types.is_null(kind)
    ):
        encoded = column.cast(_TEXT)
    else:
        encoded = join('"', _escaped(to_text(column)), '"')
    return encoded.fill_null("null")


def to_text(column: pa.Array) -> pa.Array:
    """A column of bytes, times or text, as text."""
    if items.kept_type(column.type) == pa.binary():
        values = column.to_pylist()
        return pa.array(
            [value if value is None else base64.b64encode(value) for value in values], _TEXT
        )
    if types.is_timestamp(column.type):
        return pc.strftime(column, "%Y-%m-%dT%H:%M:%S" + ("%Ez" if column.type.tz else "")).cast(
            _TEXT
        )
    return column.cast(_TEXT)


def _escaped(text: pa.Array) -> pa.Array:
    offsets, data = buffers.offsets_and_bytes(text)
    data = data[offsets[0] : offsets[-1]] if len(text) else data[:0]
    special = set(
        data[(data < 32) | (data == 34) | (data == 92) | (data == 127)].tobytes().decode()
    )
    leads = np.flatnonzero(data[:-1] == 0xC2)  # of U+0080 to U+009F, which some terminals obey
    special |= {chr(byte) for byte in np.unique(data[leads + 1]) if byte < 0xA0}
    for sign in sorted(special, key=lambda sign: sign != "\\"):
        text = pc.replace_substring(text, sign, json.dumps(sign)[1:-1])
    return text


def join(*parts: str | pa.Array) -> pa.Array:
    typed = [pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*typed)
