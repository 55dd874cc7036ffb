"""Messages of a topic as lines of a text. A message is one record, or several lines of them."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from motherlode.pipelines.live.feed import Sample, Stretch
from motherlode.pipelines.readers import spans
from motherlode.pipelines.readers.formats import open_layout
from motherlode.pipelines.readers.layout import Block, Decoded, Hints, Place
from motherlode.pipelines.readers.text.access_log import FIRST_LINE
from motherlode.pipelines.readers.text.delimited import LINE_COLUMN, Csv
from motherlode.pipelines.readers.text.layout import Cut, TextLayout
from motherlode.sketches.errors import InputError
from motherlode.sketches.kernel import Array

_INDENTED_JSON = re.compile(rb"\s*\{\s*[\r\n]")
_BREAK = b'"(unclosed)'
_SECOND_LINE = Place("line", 2)  # so that nothing is taken for a header


class Messages:
    def __init__(self, layout: TextLayout) -> None:
        self.layout = layout

    @classmethod
    def like(cls, name: str, values: Sequence[bytes | None], hints: Hints) -> "Messages | None":
        """For messages in the format of these, unless all are blank."""
        if not (sample := cls.sample(name, values, hints)):
            return None
        layout = open_layout(sample, hints)
        if (
            not isinstance(layout, TextLayout)
            or layout.data_start
            or not hints.encoding.lower().startswith("utf-8")
        ):
            raise InputError(
                f"the messages of {name} must be lines of UTF-8: "
                "JSON, plain lines, an access log, or CSV with --names"
            )
        return cls(layout)

    @classmethod
    def sample(cls, name: str, values: Sequence[bytes | None], hints: Hints) -> Sample | None:
        """Named fields are JSON's, unless the hints or the lines show another format."""
        text = cls.joined(values[:1000])[0].strip() or cls.joined(values)[0].strip()
        is_open = not (
            hints.format or hints.names or FIRST_LINE.search(text[:4096].decode(errors="replace"))
        )
        if hints.format == "jsonl" or (is_open and set(hints.wanted) - {LINE_COLUMN}):
            # The first line makes it JSON, were all the rest bad.
            return Sample.of(name, b'{"": 0}\n' + text + b"\n")
        return Sample.of(name, text + b"\n") if text else None

    @staticmethod
    def joined(values: Sequence[bytes | None]) -> tuple[bytes, Array | None]:
        """The text; and unless each message is one line, the line after each."""
        given = [value or b"" for value in values] if None in values else values
        text = b"\n".join([*given, b""])  # type: ignore[list-item]
        if text.count(b"\n") == len(values) and b"\r" not in text:
            return text, None
        lines = [(value or b"").splitlines() or [b""] for value in values]
        lines = [
            [b" ".join(some)] if _INDENTED_JSON.match(value or b"") else some
            for value, some in zip(values, lines, strict=True)
        ]
        return b"".join(line + b"\n" for some in lines for line in some), np.cumsum(
            list(map(len, lines))
        )

    def stretch(
        self, name: str, values: Sequence[bytes | None], unit: str, number_of: Callable[[int], int]
    ) -> Stretch:
        """A bad record's place is the `number_of` its message, given that one's place here."""
        if isinstance(self.layout, Csv):
            values = _with_quotes_ended(values, chr(self.layout.dialect.delimiter))
        text, ends = self.joined(values)

        def describe(decoded: Decoded, rows: Array) -> Iterator[tuple[Place, str]]:
            for place, record in decoded.describe(rows):
                line = place.number - _SECOND_LINE.number
                yield (
                    Place(
                        unit,
                        number_of(
                            line if ends is None else int(np.searchsorted(ends, line, "right"))
                        ),
                    ),
                    record.removesuffix(_BREAK.decode()),
                )

        def blocks(columns: Sequence[str]) -> Iterator[Block]:
            def decode() -> Decoded:
                cut = Cut(spans.padded(text), 0, len(text), text.count(b"\n"), _SECOND_LINE, 0)
                decoded = self.layout.block(cut, columns).decode()
                return decoded._replace(describe=lambda rows: describe(decoded, rows))

            yield Block(decode, len(text))

        return Stretch(self.layout, blocks, Sample.of(name))


def _with_quotes_ended(values: Sequence[bytes | None], delimiter: str) -> Sequence[bytes | None]:
    """A quote that a message leaves open makes it a bad record, rather than run into the next."""
    if b'"' not in b"".join(filter(None, values)):
        return values
    sign = re.escape(delimiter)
    is_open = re.compile(
        f'(?:(?:"(?:[^"]|"")*+"|(?!")[^{sign}]*+){sign})*+"(?:[^"]|"")*+'.encode()
    ).fullmatch
    return [value + _BREAK if value and is_open(value) else value for value in values]
