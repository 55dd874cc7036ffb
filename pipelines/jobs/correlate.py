"""`motherlode correlate`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import Answer, counted, job, omission_notes
from motherlode.pipelines.options.base import Names, columns_option, option, share
from motherlode.pipelines.options.streams import EventOptions, length
from motherlode.pipelines.wrappers import each_of, innermost
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.runs.run import Run


@dataclass(kw_only=True)
class CorrelateOptions(EventOptions):
    columns: Names = columns_option("a stream each (default: all numeric ones)")
    by: Names = columns_option(
        "these name each record's stream; with --columns, an answer for each"
    )
    value: str | None = option(
        None, "with --by, the numeric column (default: count the records)", "COLUMN"
    )
    min_correlation: float = option(0.9, "the least that is reported", "R", share)
    negative: bool = option(False, "also report those at or below its negative")
    max_lag: str | int = option(
        0,
        "how far left may lead right: steps, or a time",
        "LENGTH",
        lambda lag: 0 if str(lag) == "0" else length(lag),
    )
    window: str | int | None = option(
        None,
        "an answer for each so many steps, or a time (default: the whole input)",
        "LENGTH",
        length,
    )
    slide: str | int | None = option(
        None, "how far apart windows end (default: their length)", "LENGTH", length
    )
    time: str | None = option(
        None, "the column of times; found by its name or type where it is needed", "COLUMN"
    )
    step: str | None = option(
        None, "average each stream over this time (default: found from the records)", "TIME", length
    )


@job(CorrelateOptions)
def correlate(options: CorrelateOptions, run: Run) -> Answer:
    """The pairs of streams that move together, among thousands, and which of the two leads.

    A stream is a column, or the records with one value of --by, whose times need not agree.

    examples:
      motherlode correlate prices.csv --max-lag 5
      motherlode correlate metrics.parquet --by host --value cpu --window 6h --slide 1h
    """
    from motherlode.pipelines.inputs.columns import numeric_columns
    from motherlode.pipelines.inputs.event_time import coarse_step, evident_time, needed_time
    from motherlode.pipelines.modes.ordered import scan_input
    from motherlode.sketches import Correlations
    from motherlode.sketches.signals.correlations import needs_time

    is_wide = bool(options.columns or not options.by)
    if options.value and is_wide:
        raise InputError(
            "--value goes with --by, which names each record's stream, and not with --columns"
        )
    if run.is_live and not options.window:
        raise InputError("a live run needs a --window")
    wanted = [*options.columns, *options.by, *filter(None, [options.value])]
    source, time = run.open(wanted, wants_all=is_wide and not options.columns), options.time
    lengths = {name: getattr(options, name) for name in ("window", "slide", "max_lag", "step")}
    if not is_wide or needs_time(**lengths):
        time = needed_time(run, source)
    elif not time and (options.max_lag or options.window):  # a file may run from newest to oldest
        time = evident_time(run, source)
    if not (is_wide or options.value or options.step):
        lengths["step"] = coarse_step(run, source, time)
    columns = (options.columns or numeric_columns(run, source, time)) if is_wide else ()
    named = ("value", "min_correlation", "negative", "timezone", "seed")
    blank = Correlations(
        columns,
        stream=() if is_wide else options.by,
        time=time,
        **lengths | {name: getattr(options, name) for name in named},
    )
    source.parse_while_reading(columns or filter(None, [options.value]))
    rows, summary = scan_input(
        run,
        source,
        blank,
        by=options.by if is_wide else (),
        time=time,
        save=options.save,
        gives_rows=bool(options.window),
    )
    return _answer(rows, summary) if options.window else answer_of(summary)


def answer_of(summary: Any) -> Answer:
    """The pairs of the latest window."""
    return _answer(summary.result(), summary)


def _answer(rows: pa.Table, summary: Any) -> Answer:
    from motherlode.sketches.signals.pairs import FEW_STREAMS

    settings = innermost(summary).parameters
    extents, notes = [each.extent() for each in each_of(summary)], omission_notes(summary.omissions)
    keys = [name for name in rows.column_names[: len(summary.by)] if rows[name].type != "null"]
    if keys and settings["window"]:
        rows = rows.sort_by([(name, "ascending") for name in ("window_end", *keys)])
    streams = max((extent["streams"] for extent in extents), default=0)
    bar = "±" * settings["negative"] + f"{settings['min_correlation']:g}"
    finding = f"{counted(len(rows), 'pair')} at {bar} or closer, among {counted(streams, 'stream')}"
    if len(extents) == 1:
        steps, step = extents[0]["steps"], extents[0]["step"]
        over = f"{counted(steps, 'step')} of {step}" if step else counted(steps, "record")
        finding += f", in windows of {over}" if settings["window"] else f", over {over}"
    if not len(rows) and streams > 1:
        finding += " (a lower --min-correlation may find some)"
    if streams > FEW_STREAMS:
        finding += "; none is false, and up to 1 in 100 may be missing"
    if not settings["window"] and (before := sum(extent["before"] for extent in extents)):
        notes.append(
            f"the first {counted(before, 'step')} did not fit, and are left out; give a --window"
        )
    if sparse := sum(extent["sparse"] for extent in extents):
        where = " of the last window" * bool(settings["window"])
        advice = "; a longer --step may help" * bool(settings["value"])
        notes.append(f"{counted(sparse, 'stream')} left out{where}, with too few values{advice}")
    return Answer(rows, summary.records, finding, notes, rows.num_columns - 2)
