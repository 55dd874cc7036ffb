"""The nodes of a column in which each value is a whole XML or JSON document."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.trees.json_nodes import JsonScanner
from motherlode.sketches.trees.nodes import Malformed
from motherlode.sketches.trees.xml_nodes import ElementScanner
from motherlode.sketches.trees.xml_text import XmlText


def document_nodes(
    column: pa.Array, name: str, values: bool, attributes: bool
) -> tuple[pa.RecordBatch, Array]:
    """The nodes, and each one's row. A null or blank row has none."""
    try:
        texts = column.cast(pa.string())
    except pa.ArrowException:
        raise InputError(
            f'"{name}" holds {column.type}, which is not XML or JSON in UTF-8'
        ) from None
    texts = pc.utf8_trim(texts, " \t\r\n\ufeff")
    rows = np.flatnonzero(buffers.flags(pc.not_equal(texts, "")))
    texts = texts.take(rows)
    try:
        nodes = _nodes(texts, values, attributes)
    except Malformed:
        while len(texts) > 1:  # look for the first one at fault
            half = len(texts) // 2
            texts = texts[half:] if _fault(texts[:half], values) is None else texts[:half]
        fault = _fault(texts, values) or "its column holds both XML and JSON"
        raise InputError(
            f'in the document {texts[0].as_py()[:60]!r} of "{name}", {fault}'
        ) from None
    return nodes, rows[np.cumsum(buffers.values(nodes[0]) == 0) - 1]


def _nodes(texts: pa.Array, values: bool, attributes: bool) -> pa.RecordBatch:
    if len(texts) and texts[0].as_py().startswith("<"):
        bodies = map(_body, texts.cast(pa.binary()).to_pylist())
        return ElementScanner(values, attributes).nodes(b"".join(bodies), True)
    offsets, lines = buffers.offsets_and_bytes(pc.binary_join_element_wise(texts, "", "\n"))
    nodes = JsonScanner(values).nodes(lines[: offsets.max(initial=0)], True)
    if np.count_nonzero(buffers.values(nodes[0]) == 0) != len(texts):
        raise Malformed("this is not one JSON document")
    return nodes


def _body(document: bytes) -> bytes:
    text = XmlText()
    return text.expanded(text.checked(document, True))


def _fault(texts: pa.Array, values: bool) -> Malformed | None:
    try:
        _nodes(texts, values, False)
    except Malformed as error:
        return error
    return None
