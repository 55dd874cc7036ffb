"""Whether an input writes decimal commas. A block alone may not show it: is 1.500 one and a half?"""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.text.delimited import Csv
from motherlode.pipelines.readers.text.layout import TextLayout
from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.numbers import decimal_mark, from_decimal_commas

_EITHER = r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$"


class DecimalMark(NamedTuple):
    is_comma: bool = False
    is_doubtful: bool = False  # the first numbers were like 1.500, and are read with a point
    grouped: tuple[str, ...] = ()  # columns that go on as text, which alone would be misread

    def plain(self, column: pa.Array, name: str) -> pa.Array:
        """The column, such that any part of it is parsed alike."""
        if not (self.is_comma or self.is_doubtful) or column.type != pa.string():
            return column
        if self.is_doubtful and _has_comma(column) and decimal_mark(column) == ",":
            raise InputError(
                f'"{name}" has decimal commas, but the first numbers were like 1.500 and were read '
                "with a decimal point; save them without a mark between thousands"
            )
        return from_decimal_commas(column) if self.is_comma else column


def find_decimal_mark(source: Source, names: Sequence[str]) -> DecimalMark:
    """By the first lines of these columns; in doubt, by the first block, and by the other columns."""
    first, found = source.first, DecimalMark()
    if not (first.columns and isinstance(first, TextLayout)):
        return found
    if spelled := list(dict.fromkeys(map(first.spelling, names))):
        found = _shown(first.sample(spelled))
    if found.is_doubtful and first.file.size:
        found = _shown(next(first.records(None, spelled)).decode().batch)
    if not (isinstance(first, Csv) and (found.is_doubtful or source.parsed_later)):
        return found
    sample = first.sample(
        list(dict.fromkeys([*filter(None, first.columns), *first.folder_columns]))
    )
    later = {name: sample[first.spelling(name)] for name in source.parsed_later}
    grouped = tuple(
        name for name, text in later.items() if _has_either(text) and not decimal_mark(text)
    )
    if (found.is_doubtful or grouped) and _shown(sample).is_comma:
        return DecimalMark(is_comma=True, grouped=grouped)
    return found


def _has_either(text: pa.Array) -> bool:
    return text.type == pa.string() and pc.match_substring_regex(text, _EITHER).true_count > 0


def _has_comma(text: pa.Array) -> bool:
    offsets, data = buffers.offsets_and_bytes(text)
    return len(text) > 0 and ord(",") in data[offsets[0] : offsets[-1]]


def _shown(batch: pa.RecordBatch) -> DecimalMark:
    cells = pa.concat_arrays([column.cast(pa.string()) for column in batch.columns])
    if mark := decimal_mark(cells):
        return DecimalMark(is_comma=mark == ",")
    return DecimalMark(is_doubtful=_has_either(cells))
