"""Which of the input's --format, --delimiter and --names also describe a reference."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.formats import BY_SUFFIX
from motherlode.pipelines.readers.layout import Form, Hints, Layout, loosely
from motherlode.pipelines.readers.tables.layout import InMemory
from motherlode.pipelines.readers.text import access_log
from motherlode.pipelines.readers.text.delimited import Csv, Lines
from motherlode.pipelines.readers.text.header import Header, find_header
from motherlode.pipelines.readers.text.layout import head_text
from motherlode.pipelines.readers.text.stream import TextStream

_OPENINGS = {
    "jsonl": re.compile(r"\{|\[\s*\{"),
    "fasta": re.compile(">"),
    "zeek": re.compile("#"),
    "access-log": access_log.FIRST_LINE,
    "parquet": re.compile("PAR1"),
    "arrow": re.compile("ARROW1|\udcff{4}"),
}
_SAMPLE, _SAMPLE_ROWS = 1 << 16, 60


def reference_form(
    given: Form, ours: Layout, files: list[File], columns: Sequence[str], encoding: str
) -> Form:
    """`ours` is the input's first file. A header that has one of `columns` is known for one."""
    if any(file.suffix in BY_SUFFIX for file in files):
        given = given._replace(format=None)
    unsure = (f for f in files if f.size and BY_SUFFIX.get(f.suffix) in (None, "csv", "tsv"))
    file = next(unsure, None)
    if not file or not any(given) or isinstance(ours, InMemory):
        return given
    if given.format in ("lines", "files"):  # any text can be read so
        return given
    is_binary = given.format in ("parquet", "arrow")
    text = head_text(TextStream(file, "utf-8" if is_binary else encoding))[0][:_SAMPLE]
    if opening := _OPENINGS.get(given.format or ""):
        if opening.match(text.lstrip()) or not text.strip():
            return given
        given = given._replace(format=None)
    if not (isinstance(ours, Csv) or (isinstance(ours, Lines) and given.names)):
        return given  # they say nothing of the input, so they are meant for the reference
    return _of_delimited(given, ours, file, text, tuple(map(loosely, columns)))


def _of_delimited(given: Form, ours: Layout, file: File, text: str, known: tuple[str, ...]) -> Form:
    kind = BY_SUFFIX.get(file.suffix)
    usual = "\t" if (kind or given.format) == "tsv" else ","
    delimiters = list(dict.fromkeys([given.delimiter, None]))

    def header(delimiter: str | None, names: tuple[str, ...] = ()) -> Header:
        return find_header(text, usual, Hints(delimiter=delimiter, names=names, wanted=known))

    for delimiter in delimiters:
        own = header(delimiter)
        is_data = given.names and any(map(str.isdigit, own.names))
        is_named = set(known) & set(map(loosely, own.names)) and not is_data
        if is_named and (kind or (_fits(text, own) and (own.names[1:] or not own.start))):
            return Form(given.format, delimiter if kind else own.delimiter)
    is_like_ours = bool(kind) or file.suffix == ours.file.suffix
    if len(given.names) == 1:
        return given if is_like_ours else Form()
    if given.names:
        for delimiter in delimiters if kind else delimiters[:1]:
            if _fits(text, header(delimiter, given.names)):
                return given._replace(delimiter=delimiter)
        return Form()
    own = header(given.delimiter)
    if len(own.names) > 1:
        return given if kind or _fits(text, own) else Form()
    if kind:
        return Form() if re.search("[,;\t|]", "".join(own.names)) else given
    return given if is_like_ours and len(ours.columns) == 1 else Form()


def _fits(text: str, header: Header) -> bool:
    """Whether most rows have a cell for each name. A few may be bad records."""
    lines = io.StringIO(text[header.start :], newline="")
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=header.skips_spaces)
    widths = [len(row) for row in islice(filter(None, rows), _SAMPLE_ROWS)]
    if len(text) > _SAMPLE // 4 and not text.endswith("\n") and not lines.read(1):
        widths = widths[:-1] or [len(header.names)]  # the sample may end inside a row
    return 2 * widths.count(len(header.names)) > len(widths)
