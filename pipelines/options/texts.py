"""The options that the text jobs share."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

from motherlode.pipelines.job import counted
from motherlode.pipelines.options.base import Options, count, option, whole_number


def _inputs(value: Any) -> Any:
    """Paths as a tuple; a table in memory as it is."""
    return (value,) if isinstance(value, str | os.PathLike) else value


class Reference(NamedTuple):
    """The text that a job compares its input with."""

    flag: str
    inputs: Any
    text: str | None
    id: str | None = None  # if it has another name than the input's


def reference_option(help: str) -> Any:
    return option(None, f"{help}; repeatable", "INPUT", _inputs, repeats=True)


def reference_text_option() -> Any:
    return option(None, "its text column, if that has another name", "COL")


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

    def reference(self) -> Reference | None:
        return None

    def joiner(self) -> str | None:
        """What stands between the cells, if the text may be in several columns."""
        return None

    def length(self, units: int) -> str:
        return counted(units, "character" if self.unit == "char" else self.unit)


@dataclass(kw_only=True)
class AgainstOptions(TextOptions):
    against: Any = reference_option("consider only text that also occurs there")
    against_text: str | None = reference_text_option()

    def reference(self) -> Reference | None:
        return Reference("--against", self.against, self.against_text)


@dataclass(kw_only=True)
class SequenceOptions(TextOptions):
    alphabet: str | None = option(
        None,
        "in a sequence case is ignored, and N or X interrupts it (default: as a FASTA file's "
        "letters suggest, dna with --both-strands, else text)",
        choices=("text", "dna", "protein"),
    )


@dataclass(kw_only=True)
class UnusualOptions(SequenceOptions):
    min_count: int = option(10, "the fewest occurrences in the input", "N", count)
    max_length: int | None = option(
        None, "the longest string (default: 24 characters, 8 words or 4 lines)", "N", count
    )
    top: int = option(0, "list only the K with the most extreme z", "K", whole_number)

    def limits(self) -> dict[str, Any]:
        return {"min_count": self.min_count, "max_length": self.max_length, "top": self.top}

    def listed(self, rows: int, finding: str, threshold: str) -> str:
        if not rows:
            return f"{finding} (a lower --min-count or {threshold} may find some)"
        return f"the top {finding}" if rows == self.top else finding
