"""The nodes of a column in which each value is a whole XML or JSON document."""

from collections.abc import Iterator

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
    texts, rows = _texts(column, name)
    try:
        nodes = _nodes(texts, values, attributes)
    except Malformed:
        row, fault = next(_faults(texts, 0), (0, "its column holds both XML and JSON"))
        raise InputError(
            f'in the document {texts[row].as_py()[:60]!r} of "{name}", {fault}'
        ) from None
    return nodes, rows[np.cumsum(buffers.values(nodes[0]) == 0) - 1]


def malformed(name: str, column: pa.Array) -> dict[int, str]:
    """What is wrong with each row that holds no document."""
    texts, rows = _texts(column, name)
    return {int(rows[at]): f'in its "{name}", {fault}' for at, fault in _faults(texts, 0)}


def _texts(column: pa.Array, name: str) -> tuple[pa.Array, Array]:
    try:
        texts = pc.utf8_trim(column.cast(pa.string()), " \t\r\n\ufeff")
    except pa.ArrowException:
        raise InputError(
            f'"{name}" holds {column.type}, which is not XML or JSON in UTF-8'
        ) from None
    rows = np.flatnonzero(buffers.flags(pc.not_equal(texts, "")))
    return texts.take(rows), rows


def _nodes(texts: pa.Array, values: bool, attributes: bool) -> pa.RecordBatch:
    if len(texts) and texts[0].as_py().startswith("<"):
        return _xml_nodes(texts, values, attributes)
    nodes = JsonScanner(values).nodes(_joined(texts, "", "\n"), True)
    if _roots(nodes) != len(texts):
        raise Malformed("this is not one JSON document")
    return nodes


def _xml_nodes(texts: pa.Array, values: bool, attributes: bool) -> pa.RecordBatch:
    if _are_balanced(texts):
        nodes = ElementScanner(values, attributes).nodes(_joined(texts), True)
        if _roots(nodes) == len(texts):
            return nodes
    bodies = map(_body, texts.cast(pa.binary()).to_pylist())
    return ElementScanner(values, attributes).nodes(b"".join(bodies), True)


def _are_balanced(texts: pa.Array) -> bool:
    """Whether each is whole elements, by one parser for all. A comment or a prolog needs its own."""
    if (
        pc.starts_with(texts, "<").false_count
        or pc.match_substring_regex(texts, "<[^<>]*>$").false_count
        or pc.match_substring_regex(texts, "<([!?]|/_-)").true_count
    ):
        return False
    wrapped = _joined(texts, "<_->", "</_->")  # in an element that none of them can close
    try:
        XmlText().checked(b"".join([b"<_->", wrapped.data, b"</_->"]), True)
    except Malformed:
        return False
    return True


def _joined(texts: pa.Array, before: str = "", after: str = "") -> Array:
    offsets, data = buffers.offsets_and_bytes(pc.binary_join_element_wise(before, texts, after, ""))
    return data[: offsets.max(initial=0)]


def _roots(nodes: pa.RecordBatch) -> int:
    return int(np.count_nonzero(buffers.values(nodes[0]) == 0))


def _body(document: bytes) -> bytes:
    text = XmlText()
    return text.expanded(text.checked(document, True))


def _faults(texts: pa.Array, first: int) -> Iterator[tuple[int, str]]:
    """By halves, since most are sound."""
    try:
        _nodes(texts, False, False)
    except Malformed as error:
        if half := len(texts) // 2:
            yield from _faults(texts[:half], first)
            yield from _faults(texts[half:], first + half)
        else:
            yield first, str(error)
