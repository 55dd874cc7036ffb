"""`motherlode templates`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import amount, count, option
from motherlode.pipelines.options.texts import TextOptions

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.runs.run import Run

_FOLDED, _SHOWN, _PARTS_SHOWN = 500, 10, 30  # of the terminal's table


@dataclass(kw_only=True)
class TemplatesOptions(TextOptions):
    min_length: int | None = option(
        None, "the shortest part (default: 12 characters, 2 words or 1 line)", "N", count
    )
    min_spike: float = option(2.0, "how far a template must stand out of the spectrum", "X", amount)


@job(TemplatesOptions)
def templates(options: TemplatesOptions, run: Run) -> Answer:
    """The fixed text that sets of documents share, part by part and in order.

    It needs no examples and no options. Several templates and unrelated documents may be mixed.

    examples:
      motherlode templates pages/
      motherlode templates mail.jsonl.gz --id id --output templates.jsonl
    """
    from motherlode.pipelines.inputs.documents import open_documents
    from motherlode.transforms.plans.text.templates import Templates

    analysis = Templates(options.min_length, options.min_spike)
    opened = open_documents(run, options)
    rows, documents = analysis.collect(opened.documents, opened.texts)
    finding = opened.found(counted(len(rows), "template"))
    return Answer(rows, documents, finding, labels=1, for_people=_by_part)


def _by_part(rows: pa.Table) -> pa.Table:
    import pyarrow as pa

    from motherlode.pipelines.writers.passages import shortened, variants

    numbers = ["template", "frequency", "documents", "variants"]
    columns: dict[str, list[Any]] = {name: [] for name in [*numbers, "part"]}
    listed = rows.slice(0, _FOLDED).to_pylist()
    for number, folded in variants(["".join(row["parts"]) for row in listed], _SHOWN).items():
        row = listed[number] | {"variants": folded}
        parts = [shortened(part) for part in row["parts"][:_PARTS_SHOWN]]
        if more := len(row["parts"]) - len(parts):
            parts.append(f"(and {counted(more, 'more part')})")
        columns["part"] += parts
        for name in numbers:
            columns[name] += [row[name]] * len(parts)
    return pa.table(columns)
