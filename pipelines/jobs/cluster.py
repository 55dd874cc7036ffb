"""`motherlode cluster`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from motherlode.pipelines.job import Answer, counted, job, omission_notes
from motherlode.pipelines.options.base import count, option
from motherlode.pipelines.options.models import ModelOptions
from motherlode.pipelines.options.streams import TimedOptions
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.readers.source import Source
    from motherlode.pipelines.runs.run import Run
    from motherlode.transforms.dataflow import Flow


@dataclass(kw_only=True)
class ClusterOptions(ModelOptions, TimedOptions):
    for_learning: ClassVar[tuple[str, ...]] = (
        *ModelOptions.for_learning,
        *("clusters", "entries", "unscaled", "one_pass", "window", "half_life"),
    )
    clusters: int | None = option(None, "how many (default: found from the data)", "K", count)
    assign: bool = option(False, "give each record's cluster instead, by a second pass")
    one_pass: bool = option(False, "skip the second pass, which refines sizes and centres")
    unscaled: bool = option(
        False, "take distances in the columns' own units, whatever their spreads"
    )
    entries: int | None = option(
        None,
        "small clusters to keep in memory (default: 20 K, at least 500; 2,000 without K)",
        "N",
        count,
    )


@job(ClusterOptions)
def cluster(options: ClusterOptions, run: Run) -> Answer:
    """Groups of nearby records, by BIRCH, with no threshold or scaling to choose.

    A center lists its columns in their order, and a radius is the root mean squared distance to it.

    examples:
      motherlode cluster trips.parquet --columns lat,lon --clusters 20
      motherlode cluster trips.parquet --columns lat,lon --assign --keep trip --output zones.csv
    """
    from motherlode.pipelines.inputs.columns import choose_columns
    from motherlode.pipelines.modes.applied import apply_model
    from motherlode.pipelines.modes.timed import keep, over_time
    from motherlode.pipelines.readers.files import refuse_pipes
    from motherlode.sketches import Birch
    from motherlode.sketches.per_key import per_key
    from motherlode.transforms.plans.models import clustered, refined

    if options.model:
        rows, predictor = apply_model(run, Birch, "clusters")
        return _assigned(rows, predictor.model, predictor.records)
    if options.keep and not options.assign:
        raise InputError("--keep needs --assign")
    if options.assign and run.is_timed:
        raise InputError(
            "--assign reads its input twice; over time, --save the clusters and give them as --model"
        )
    if options.assign:
        refuse_pipes(run.inputs, "--assign reads its input twice")
    source, columns, _ = choose_columns(run, are_numeric=True)
    birch = Birch(
        options.clusters, columns=columns, entries=options.entries, scale=not options.unscaled
    )
    blank = per_key(birch, options.by)
    if run.is_timed:
        return over_time(run, source, blank, answer_of)
    if options.save:
        run.outputs.claim(options.save)
    batches = run.read(source, blank.reads)
    learnt = clustered(batches, blank)
    if options.assign:
        rows, model = _assign(run, source, learnt, [*blank.reads, *options.keep])
        answer = _assigned(rows, model, model.records)
    elif options.one_pass or any(file.size is None for file in run.input_files):
        (model,) = learnt.collect()
        answer = answer_of(model)
    else:
        ((model, rows),) = refined(batches, learnt).collect()
        answer = answer_of(model, rows)
    keep(run, source, model, None, options.save)
    return answer


def _assign(
    run: Run, source: Source, learnt: Flow[Any], columns: list[str]
) -> tuple[pa.Table, Any]:
    """One plan gives the rows and the model, which comes along with the first batch."""
    from motherlode.pipelines.modes.by_record import by_record
    from motherlode.sketches import Predictor
    from motherlode.sketches.ordered import RECORD_NUMBER

    options: Any = run.options
    kept = options.keep

    def assign(batch: pa.RecordBatch, predictors: list[Predictor]) -> Iterator[Any]:
        yield predictors[0].rows(batch)
        if not len(batch) or not batch[RECORD_NUMBER][0].as_py():
            yield predictors[0].model

    predictor = learnt.map(lambda model: [Predictor(model, kept)])
    rows, models = by_record(run, run.read(source, columns, first_row=0).map(assign, predictor))
    return rows, models[0]


def _assigned(rows: pa.Table, model: Any, records: int) -> Answer:
    lacking = rows["cluster"].null_count
    notes = [f"{counted(lacking, 'record')} with no value or an unknown key, and so no cluster"]
    return Answer(
        rows, records, _finding(model, len(model.result())), notes[:lacking], rows.num_columns
    )


def answer_of(model: Any, rows: pa.Table | None = None) -> Answer:
    from motherlode.sketches.models.predictor import models_of

    rows = model.result() if rows is None else rows
    spread = partial(_center_in_columns, models_of(model)[0].features.names)
    notes = omission_notes(model.omissions)
    return Answer(rows, model.records, _finding(model, len(rows)), notes, len(model.by) + 1, spread)


def _finding(model: Any, clusters: int) -> str:
    from motherlode.sketches.models.predictor import models_of

    first = models_of(model)[0]
    names = first.features.names
    where = ", ".join(names) if len(names) < 7 else counted(len(names), "column")
    finding = f"{counted(clusters, 'cluster')} in {where}"
    finding += f" for {counted(model.groups, 'key')}" if model.by else ""
    return finding + " (--clusters chooses how many)" * (
        not first.parameters["clusters"] and clusters > 0
    )


def _center_in_columns(names: list[str], rows: pa.Table) -> pa.Table:
    import pyarrow.compute as pc

    from motherlode.sketches import items

    shown = rows.drop_columns("center")
    for place, name in enumerate(items.result_names(names, shown.column_names)):
        shown = shown.append_column(name, pc.list_element(rows["center"], place))
    return shown
