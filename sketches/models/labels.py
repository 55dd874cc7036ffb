"""Labels as text: which spellings are one class, and which are none."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from motherlode.sketches.kernel import Array
from motherlode.sketches.measures import NO_VALUE
from motherlode.sketches.models.categories import Categories

_NO_LABEL = set(NO_VALUE) - {"none", "-"}  # those two are usual names of classes


def meaning(label: str) -> str | None:
    """What tools write differently is alike: 1 and 1.0, true and True. 3.1 and 3.10 are not."""
    label = label.strip()
    if label.lower() in _NO_LABEL:
        return None
    if label.lower() in ("true", "false"):
        return label.lower()
    return whole[1] if (whole := re.fullmatch(r"(-?\d+)\.0+", label)) else label


def respelled(labels: pa.Array, classes: pa.Array) -> pa.Array:
    """Each label as the known classes have it, or else as it first came. Only text can differ."""
    if labels.type != pa.string():
        return labels
    if len(classes) and classes.type != pa.string():
        coded = labels.dictionary_encode()
        meanings = pa.array(map(meaning, coded.dictionary.to_pylist()), pa.string())
        return meanings.take(coded.indices)
    if len(classes) and pc.index_in(labels, classes).null_count == labels.null_count:
        return labels
    coded, known = labels.dictionary_encode(), dict.fromkeys(classes.to_pylist())
    distinct = coded.dictionary.to_pylist()
    first = {meaning(label): label for label in reversed([*known, *distinct])} | {None: None}
    spellings = [label if label in known else first[meaning(label)] for label in distinct]
    return labels if spellings == distinct else pa.array(spellings, pa.string()).take(coded.indices)


def places_among(classes: pa.Array, labels: pa.Array) -> Array:
    """Each label's place, or -1."""
    return Categories(classes).find(respelled(labels, classes))


def united(lists: list[pa.Array]) -> pa.Array:
    """The classes of several models, each in its first spelling."""
    every = pa.concat_arrays(lists)
    return pc.coalesce(respelled(every, every[:0]), every).unique()
