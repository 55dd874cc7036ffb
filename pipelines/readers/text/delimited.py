"""Formats with a separator between cells: CSV, TSV and Zeek logs; and plain lines."""

import math
import re
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.readers import spans
from motherlode.pipelines.readers.layout import Decoded, Hints, loosely
from motherlode.pipelines.readers.text import delimited_scan as scanner
from motherlode.pipelines.readers.text.delimited_scan import Dialect
from motherlode.pipelines.readers.text.header import find_header, may_be_record
from motherlode.pipelines.readers.text.layout import (
    FIRST_LINE,
    Cut,
    TextLayout,
    check_encoding,
    head_text,
)
from motherlode.pipelines.readers.text.stream import TextStream
from motherlode.sketches import buffers
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array
from motherlode.sketches.numbers import parse_numbers

LINE_COLUMN = "line"
_LONGEST_HEAD, _WINDOW = 1 << 22, 1 << 16
_TOTAL = re.compile(
    r'[\r\n][,;\t|" ]*((grand )?totals?|sum|summe|gesamt|合計):?[,;\t|"][^\r\n]*[,;\t|\s]*\Z'.encode(),
    re.IGNORECASE,
)
_IS_TOTAL = "the row is the total of those above, which would count twice; delete it"


class Delimited(TextLayout):
    dialect: Dialect
    header = b""  # a row that repeats it is passed over, as in files joined with `cat`
    nulls: Sequence[str] = ()

    def _scan(
        self, block: Array, start: int, end: int, columns: Sequence[str], found: spans.Spans
    ) -> int:
        named = {name: place for place, name in reversed(list(enumerate(columns)))}
        places = np.array([named.get(name, -1) for name in self.columns])
        wanted = scanner.Wanted(
            places, np.flatnonzero(places >= 0), np.empty(len(places) + 72, np.int32)
        )
        return scanner.scan(
            block, start, end, self.dialect, buffers.view(self.header), wanted, found
        )

    def _explain(self, fault: int) -> str:
        if fault < 0:
            return "a quoted cell does not end in a quote and a separator within 16 MB"
        return f"the row has {fault} cell{'s' * int(fault != 1)}, but there are {self.dialect.cells} columns"

    def _finish(self, column: pa.Array) -> pa.Array:
        for null in self.nulls:
            is_null = pc.equal(column, null)
            if is_null.true_count:  # only the validity changes, so no text is copied
                validity = pc.invert(is_null).fill_null(False).buffers()[1]
                column = pa.Array.from_buffers(
                    column.type, len(column), [validity, *column.buffers()[1:]]
                )
        return column


class Lines(Delimited):
    def __init__(self, stream: TextStream, hints: Hints) -> None:
        super().__init__(stream)
        self.columns, self.dialect = list(hints.names[:1] or [LINE_COLUMN]), Dialect(spans.LF, 1)
        if hints.wants_all and re.match("[^\r\n]*[,;\t|]", head_text(stream)[0]):
            self.note = (
                f"each line of {self.file.name} is one value; for a table, give --format csv"
            )


class Csv(Delimited):
    usual_delimiter = ","

    def __init__(self, stream: TextStream, hints: Hints) -> None:
        super().__init__(stream)
        for size in (1 << 14, 1 << 18, _LONGEST_HEAD):
            text, mark, is_all = head_text(stream, size)
            whole_lines = text if is_all else text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
            header = find_header(whole_lines, self.usual_delimiter, hints)
            if is_all or (header.names and len(whole_lines[header.end :].splitlines()) > 8):
                break
        if not header.names and not is_all:
            raise InputError(f"{self.file.name} has no header in its first 4 MB")
        check_encoding(stream, text[: header.end])
        is_named = hints.names or set(map(loosely, hints.wanted)) & set(map(loosely, header.names))
        if not is_named and may_be_record(header, whole_lines):
            is_spaced = len(header.names) == 1 and re.fullmatch(
                r"[-+\d.eE]+( +[-+\d.eE]+)+", header.names[0]
            )
            raise InputError(
                f"the first line of {self.file.name} looks like a record; if it is one, give --names"
                f"{' and --delimiter space' * bool(is_spaced)}, and if it is a header, name a column "
                "of it in an option"
            )
        self.columns, self.nulls = header.names, hints.null
        if text[: header.start].strip():
            line = len(text[: header.start].splitlines()) + 1
            self.note = (
                f"the header of {self.file.name} is on line {line}; what is above was passed over"
            )
        self.data_start = mark + len(text[: header.end].encode())
        if len(header.names) > 1:
            self.header = text[header.start : header.end].rstrip("\r\n").encode()
        self.dialect = Dialect(
            ord(header.delimiter),
            len(header.names),
            has_quotes=True,
            takes_stray_quotes=header.delimiter == "\t",
            skips_spaces=header.skips_spaces,
        )

    def _decode(self, cut: Cut, columns: Sequence[str]) -> Decoded:
        decoded, last = super()._decode(cut, columns), cut.block[: cut.end][-4096:].tobytes()
        if (
            cut.place == FIRST_LINE
            and _TOTAL.search(last)
            and any(map(_ends_in_sum, decoded.batch))
        ):
            fault = np.array([len(decoded.batch) - 1]), lambda _: _IS_TOTAL
            return decoded._replace(faults=[*decoded.faults, fault])
        return decoded

    def _cut_near(self, stored: BinaryIO) -> int:
        start, first_line = stored.tell(), super()._cut_near(stored)
        stored.seek(start)
        pieces = (stored.read(_WINDOW) for _ in range(scanner.LONGEST_QUOTED_CELL // _WINDOW + 2))
        to_quote = next((count for count, piece in enumerate(pieces) if b'"' in piece), None)
        if to_quote is None:  # so no quoted cell can be open here
            return first_line
        stored.seek(start)
        window = stored.read((to_quote + 2) * _WINDOW)
        return scanner.certain_start(spans.padded(window), 0, len(window), self.dialect)

    def _whole_records(self, block: Array, start: int, end: int) -> int:
        if not scanner.has_quote(block, start, end):
            return super()._whole_records(block, start, end)
        near_end = scanner.certain_start(block, max(start, end - (1 << 16)), end, self.dialect)
        return scanner.after_last_record(block, near_end or start, end, self.dialect)

    def _unescape(self, offsets: Array, data: Array, ends: Array) -> None:
        scanner.undouble_quotes(offsets, data, ends)


def _ends_in_sum(column: pa.Array) -> bool:
    numbers = parse_numbers(column, "").numbers.cast(pa.float64(), safe=False)
    above, last = pc.sum(numbers[:-1], min_count=2).as_py(), numbers[-1:].to_pylist()
    return bool(above and last[0]) and math.isclose(above, last[0], rel_tol=1e-4)


class Tsv(Csv):
    usual_delimiter = "\t"


class Zeek(Delimited):
    def __init__(self, stream: TextStream, hints: Hints) -> None:
        super().__init__(stream)
        text = head_text(stream)[0]
        if not (fields := re.search(r"(?:^|(?<=[\r\n]))#fields(.)([^\r\n]*)", text)):
            check_encoding(stream, text[:100])
            if text.strip():
                raise InputError(f"{self.file.name} is no Zeek log: it has no #fields line")
            self.columns = []
            return
        check_encoding(stream, text[: fields.end()])
        settings = dict(
            re.findall(rf"#(\w+_field){re.escape(fields[1])}([^\r\n]*)", text[: fields.start()])
        )
        self.columns, self.header = fields[2].split(fields[1]), fields[0].encode()
        self.nulls, self._empty = (
            [settings.get("unset_field", "-")],
            settings.get("empty_field", "(empty)"),
        )
        self.dialect = Dialect(ord(fields[1]), len(self.columns), has_comments=True)

    def _finish(self, column: pa.Array) -> pa.Array:
        is_empty = pc.equal(column, self._empty)
        return super()._finish(pc.if_else(is_empty, "", column) if is_empty.true_count else column)
