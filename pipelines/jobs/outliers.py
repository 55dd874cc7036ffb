"""`motherlode outliers`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import Names, count, number, option
from motherlode.pipelines.options.models import ModelOptions, categorical_option
from motherlode.pipelines.options.streams import EventOptions
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.runs.run import Run

_UNREACHED = 1e300  # with --top, no record's own row need travel


@dataclass(kw_only=True)
class OutlierOptions(ModelOptions, EventOptions):
    for_learning: ClassVar[tuple[str, ...]] = (
        *ModelOptions.for_learning,
        *("categorical", "half_life", "score"),
    )
    top: int | None = option(None, "only the K highest scores, the highest first", "K", count)
    min_score: float | None = option(None, "or only the records that reach this", "SCORE", number)
    categorical: Names = categorical_option()
    half_life: int = option(50_000, "records after which one counts half", "N", count)
    score: str = option(
        "hellinger",
        "how far a record moves the model, or its density",
        choices=("hellinger", "log-loss"),
    )
    time: str | None = option(None, "score in the order of this column, not the input's", "COLUMN")


@job(OutlierOptions)
def outliers(options: OutlierOptions, run: Run) -> Answer:
    """How odd each record is among those before it, by SmartSifter.

    Columns may hold numbers or categories, and need no scaling. `reason` names the oddest one.

    examples:
      motherlode outliers conn.log.gz --columns service,duration,orig_bytes --top 10 --keep uid
      motherlode outliers conn.log --columns service,duration,orig_bytes --follow --min-score 15
    """
    from motherlode.pipelines.inputs.columns import choose_columns
    from motherlode.pipelines.modes.applied import apply_model
    from motherlode.pipelines.modes.ordered import scan_input
    from motherlode.pipelines.modes.timed import over_time
    from motherlode.sketches import SmartSifter
    from motherlode.sketches.per_key import per_key

    if options.top and options.min_score is not None:
        raise InputError("give --top or --min-score, not both")
    if options.top and run.is_live and (options.model or options.time or options.engine != "local"):
        raise InputError(
            "with --model, --time or --engine, a live run takes --min-score, not --top"
        )
    if options.model:
        rows, predictor = apply_model(run, SmartSifter, "a model of outliers")
        if options.top:
            rows = _highest(rows, options.top)
        return _answer(rows, predictor.records, predictor.model)
    source, columns, categorical = choose_columns(run)
    blank = SmartSifter(
        columns,
        categorical=categorical,
        keep=options.keep,
        half_life=options.half_life,
        score=options.score,
        **(
            {"top": options.top, "min_score": _UNREACHED}
            if options.top
            else {"min_score": options.min_score}
        ),
    )
    if options.top and run.is_live:
        options.half_life = 0  # the model forgets by itself
        return over_time(run, source, per_key(blank, options.by), answer_of)
    rows, model = scan_input(
        run,
        source,
        blank,
        by=options.by,
        time=options.time,
        save=options.save,
        gives_rows=not options.top,
        is_answer=True,
    )
    return answer_of(model) if options.top else _answer(rows, model.records, model)


def _highest(rows: pa.Table, count: int) -> pa.Table:
    """A batch at a time, since the rows may lie on disk."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def of(some: pa.Table) -> pa.Table:
        order = [("score", "descending"), ("row", "ascending")]
        return some.take(pc.sort_indices(some, order)[:count])

    return of(pa.concat_tables([rows[:0], *(of(pa.table(each)) for each in rows.to_batches())]))


def answer_of(model: Any) -> Answer:
    """The highest scores so far."""
    return _answer(model.result(), model.records, model)


def _answer(rows: pa.Table, records: int, model: Any) -> Answer:
    import pyarrow.compute as pc

    finding, highest = counted(len(rows), "score"), pc.max(rows["score"])
    if highest.is_valid:
        (top,) = rows.slice(pc.index(rows["score"], highest).as_py(), 1).to_pylist()
        finding += (
            f"; the highest is {top['score']:.1f}, in row {top['row']}, for its {top['reason']}"
        )
    return Answer(rows, records, finding, labels=len(model.by) + 1)
