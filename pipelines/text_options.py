"""The options that the text jobs share."""

import os
from dataclasses import dataclass
from typing import Any

from motherlode.pipelines.job import counted
from motherlode.pipelines.options import Options, count, option


def _inputs(value: Any) -> Any:
    """Paths as a tuple; a table in memory as it is."""
    return (value,) if isinstance(value, str | os.PathLike) else value


@dataclass(kw_only=True)
class TextOptions(Options):
    text: str | None = option(
        None, "the column of a table that holds the text (default: text)", "COL"
    )
    id: str | None = option(
        None, "the column that names a row (default: its path or number)", "COL"
    )
    unit: str = option("char", "what lengths count", choices=("char", "word", "line"))
    both_strands: bool = option(False, "read DNA's reverse complement too")
    shards: int | None = option(None, "how many shards (default: from --memory)", "N", count)

    def length(self, units: int) -> str:
        return counted(units, "character" if self.unit == "char" else self.unit)


@dataclass(kw_only=True)
class AgainstOptions(TextOptions):
    against: Any = option(
        None,
        "consider only text that also occurs there; repeatable",
        "INPUT",
        _inputs,
        repeats=True,
    )
    against_text: str | None = option(None, "its text column, if that has another name", "COL")
