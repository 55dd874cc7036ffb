"""`motherlode similar`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import count, number, option
from motherlode.pipelines.options.texts import AgainstOptions, Reference, reference_option

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.runs.run import Run


def _separator(value: Any) -> str:
    return str(value).replace("\\n", "\n").replace("\\t", "\t")


@dataclass(kw_only=True)
class SimilarOptions(AgainstOptions):
    unused: ClassVar[tuple[str, ...]] = ("both_strands",)
    text: str | None = option(
        None, "the column that holds the text, or one for each phrase (default: text)", "COL,..."
    )
    against: Any = reference_option("pair each text with these, not with the others")
    against_id: str | None = option(None, "their id column, if that has another name", "COL")
    top: int = option(100, "how many pairs to list", "K", count)
    penalty: float = option(0.9, "what each block of a pattern costs", "S", number)
    phrases: str | None = option(
        None, "cut texts here, and pair the phrases in any order", "SEPARATOR", _separator
    )
    skip_longer: int | None = option(None, "leave out texts longer than this", "N", count)

    def reference(self) -> Reference:
        return Reference("--against", self.against, self.against_text, self.against_id)

    def joiner(self) -> str:
        return self.phrases or " "


@job(SimilarOptions)
def similar(options: SimilarOptions, run: Run) -> Answer:
    """The closest pairs of short texts, with the pattern that each pair shares.

    A pattern has * for what differs. It scores its characters, less a penalty for each block.

    examples:
      motherlode similar titles.csv --text title --id id --top 20
      motherlode similar poems.jsonl --text kana --phrases ' ' --against older.jsonl
    """
    from motherlode.pipelines.inputs.documents import open_documents
    from motherlode.transforms.plans.text.similar import Similar

    analysis = Similar(options.top, options.penalty, options.phrases, options.skip_longer)
    opened = open_documents(run, options)
    rows, documents = analysis.collect(opened.documents, opened.texts)
    finding = f"the closest {counted(len(rows), 'pair')}" if rows else "no pair shares anything"
    if options.skip_longer:
        finding += f" among the texts of up to {options.length(options.skip_longer)}"
    return Answer(rows, documents, opened.found(finding), labels=2, for_people=_without_rows)


def _without_rows(rows: pa.Table) -> pa.Table:
    return rows.drop_columns(["left_row", "right_row"])
