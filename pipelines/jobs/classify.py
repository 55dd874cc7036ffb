"""`motherlode classify`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, ClassVar

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import Names, byte_size, count, option
from motherlode.pipelines.options.models import ModelOptions, categorical_option
from motherlode.pipelines.options.streams import EventOptions
from motherlode.pipelines.wrappers import innermost
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run
    from motherlode.sketches.models.hits import Hits

_SHARDS = 8


@dataclass(kw_only=True)
class ClassifyOptions(ModelOptions, EventOptions):
    for_learning: ClassVar[tuple[str, ...]] = (
        *ModelOptions.for_learning,
        *("method", "categorical", "trees", "chunk", "model_size"),
    )
    label: str | None = option(None, "the column of classes; a record may lack one", "COLUMN")
    method: str = option(
        "vfdt",
        "one tree; trees that follow drift; or trees trained in parallel",
        choices=("vfdt", "ensemble", "sharded"),
    )
    categorical: Names = categorical_option()
    trees: int | None = option(
        None, f"of an ensemble (default: 5), or shards ({_SHARDS})", "N", count
    )
    chunk: int | None = option(
        None, "records between an ensemble's new trees (default: 500)", "N", count
    )
    model_size: int | str | None = option(
        None, "at which a model stops growing (default: 32MB)", "SIZE", byte_size
    )
    time: str | None = option(None, "learn in the order of this column, not the input's", "COLUMN")


@job(ClassifyOptions)
def classify(options: ClassifyOptions, run: Run) -> Answer:
    """Predict each record's class, and then learn from it, with Hoeffding trees.

    The closing line gives the accuracy, beside that of always guessing the commonest class or the
    last one. `show` prints a saved tree as rules.

    examples:
      motherlode classify elec.csv.gz --label class --method ensemble --save elec.model
      motherlode classify today.csv --model elec.model --output predictions.csv
    """
    from motherlode.pipelines.inputs.columns import choose_columns
    from motherlode.pipelines.modes.applied import apply_model
    from motherlode.pipelines.modes.ordered import scan_input
    from motherlode.sketches.models.classifier import Classifier
    from motherlode.sketches.models.hits import Tally
    from motherlode.sketches.models.methods import classifier

    if options.model:
        rows, predictor = apply_model(run, Classifier, "a classifier")
        if run.is_live and predictor.hits.labelled:
            run.note(_accuracy(predictor.hits))
        return Answer(rows, predictor.records, _accuracy(predictor.hits), labels=_labels(rows))
    if not options.label:
        raise InputError("say which column holds the class with --label, or give a --model")
    if (options.chunk and options.method != "ensemble") or (
        options.trees and options.method == "vfdt"
    ):
        raise InputError(
            f"--method {options.method} takes no {'--chunk' if options.chunk else '--trees'}"
        )
    shards = (options.trees or _SHARDS) if options.method == "sharded" else 1
    if shards > 1 and run.is_live:
        raise InputError(
            "--method sharded needs input that ends; a live run takes vfdt or ensemble"
        )
    source, columns, categorical = choose_columns(run, [options.label])
    sizes = {
        "trees": shards if shards > 1 else options.trees,
        "chunk": options.chunk,
        "memory": options.model_size,
    }
    blank = classifier(
        options.label,
        options.method,
        columns=columns,
        categorical=categorical,
        keep=options.keep,
        **{name: size for name, size in sizes.items() if size},
    )
    rows, model = scan_input(
        run,
        source,
        blank,
        by=options.by,
        time=options.time,
        save=options.save,
        shards=shards,
        is_answer=True,
    )
    hits = _hits(model)
    if shards > 1:  # a shard does not see the record before
        tally = Tally()
        for batch in rows.to_batches():
            tally.add_rows(batch)
        hits = tally.hits
    finding = _accuracy(hits) + ", each record by its shard's tree" * (
        shards > 1 and hits.labelled > 0
    )
    if (run.is_live and hits.labelled) or (run.outputs.outcome and shards == 1):
        run.note(finding)
    unlabelled = model.records - _hits(model).labelled
    notes = (
        [f"{counted(unlabelled, 'record')} without a label, only predicted"] if unlabelled else []
    )
    return Answer(rows, model.records, finding, notes, _labels(rows))


def _labels(rows: Any) -> int:
    return rows.column_names.index("probability")


def _hits(model: Any) -> Hits:
    from motherlode.sketches.models.hits import Hits
    from motherlode.sketches.models.predictor import models_of

    return reduce(Hits.plus, (each.hits for each in models_of(model)))


def _accuracy(hits: Hits, with_baselines: bool = True) -> str:
    if not hits.labelled:
        return "no record has a label, so the accuracy is unknown"
    model, majority, last = (f"{100 * right / hits.labelled:.2f}%" for right in hits[1:])
    return f"accuracy {model}" + f" (majority {majority}, same as last {last})" * with_baselines


def answer_of(model: Any) -> Answer:
    """A saved model's rules."""
    rules = model.result()
    accuracy = _accuracy(_hits(model), with_baselines=not innermost(model).merges)
    return Answer(
        rules, model.records, f"{counted(len(rules), 'rule')}; {accuracy}", labels=len(model.by)
    )
