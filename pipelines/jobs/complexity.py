"""`motherlode complexity`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import number, option, whole_number
from motherlode.pipelines.options.texts import (
    AgainstOptions,
    SequenceOptions,
    reference_option,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.runs.run import Run

_SHOWN, _STRETCHES = 30, 3  # in the terminal's table


@dataclass(kw_only=True)
class ComplexityOptions(AgainstOptions, SequenceOptions):
    against: Any = reference_option("score by this text, not by the other documents")
    max_context: int = option(23, "the most units that predict the next", "N", whole_number)
    threshold: float | None = option(
        None, "flag what scores less (default: the valley of the histogram)", "SCORE", number
    )
    estimate: str = option(
        "overlapping",
        "the first three are in bits; novelty runs from 0 to 1, and tells salad from single copies",
        "NAME",
        choices=("overlapping", "characters", "substrings", "novelty"),
    )
    explain: bool = option(False, "list the stretches of a flagged document that others predict")


@job(ComplexityOptions)
def complexity(options: ComplexityOptions, run: Run) -> Answer:
    """How well the other documents predict each one. Mass-produced text scores low.

    It finds word salad, form letters and near copies, with no labels. The score is in bits a
    character, and comparable only within one corpus.

    examples:
      motherlode complexity posts.jsonl.gz --id id --explain
      motherlode complexity new.csv --against archive/ --threshold 0.6 --output scores.parquet
    """
    from motherlode.pipelines.inputs.documents import open_documents
    from motherlode.pipelines.writers.parts import write_placed
    from motherlode.transforms.plans.text.complexity import COSTS, Complexity
    from motherlode.transforms.plans.text.shards import shard

    analysis = Complexity(
        options.max_context,
        options.threshold,
        options.estimate,
        options.explain,
        bool(options.report),
    )
    opened = open_documents(run, options)
    if run.workers_write:
        scored = analysis.plan(shard(opened.documents, opened.texts, analysis))
        rows, _ = write_placed(run, scored, analysis.schema(opened.texts.id_types[0]))
        return Answer(rows, run.outputs.wrote[-1]["rows"], "")
    rows = analysis.collect(opened.documents, opened.texts)
    if options.report:
        run.evidence.exhibits, rows = rows.filter(rows[COSTS].is_valid()), rows.drop_columns(COSTS)
    finding = "none flagged, since the scores have no valley (--threshold sets one)"
    if rows and (threshold := rows["threshold"][0].as_py()):
        flagged = sum(chunk.true_count for chunk in rows["flagged"].chunks)
        finding = f"{counted(flagged, 'document')} flagged, with a complexity under {threshold:g}"
    return Answer(rows, len(rows), opened.found(finding), labels=1, for_people=_lowest)


def _lowest(rows: pa.Table) -> pa.Table:
    import pyarrow as pa

    from motherlode.pipelines.writers.passages import shortened

    shown = rows.sort_by("complexity").slice(0, _SHOWN).drop_columns("threshold")
    if "predicted" not in shown.column_names:
        return shown
    listed = [
        " | ".join(shortened(stretch["text"]) for stretch in stretches[:_STRETCHES])
        + " | …" * (len(stretches) > _STRETCHES)
        for stretches in (some or [] for some in shown["predicted"].to_pylist())
    ]
    return shown.drop_columns("predicted").append_column("predicted", pa.array(listed, pa.string()))
