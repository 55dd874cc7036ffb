"""A summary that takes its records in order, and may give rows as it goes."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from motherlode.pipelines.inputs.event_time import time_column
from motherlode.pipelines.job import Answer, counted
from motherlode.pipelines.modes.by_record import by_record
from motherlode.pipelines.modes.timed import keep
from motherlode.pipelines.readers.reader import Wanted
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.stores import absolute, store_of
from motherlode.pipelines.writers.output import is_folder
from motherlode.sketches import items
from motherlode.sketches.errors import InputError
from motherlode.sketches.per_key import per_key
from motherlode.sketches.windows.spans import lateness_of
from motherlode.transforms.dataflow import Placed
from motherlode.transforms.scan import Shards, with_instants


class Scanned(NamedTuple):
    rows: pa.Table  # by `row` if they have one; else each key's in the order they were produced
    summary: Any  # after the last record; a `PerKey` if there are keys


def scan_input(
    run: Run,
    source: Source,
    summary: Any,
    *,
    by: Sequence[str] = (),
    time: str | None = None,
    save: str | None = None,
    shards: int = 1,
    gives_rows: bool = True,
    is_answer: bool = False,
    weights: Sequence[str] = (),
) -> Scanned:
    """Advance a copy of a summary, blank or not, over the input: in its order, or in that of `time`.

    With `by`, each key gets a blank one, unless the summary has its keys already. `row` counts
    from 0 the records that `--where` keeps, in the input's order.

    If the job's options are `LiveOptions`, it goes on from `--state`, and on live input the rows
    are given out as they come, rather than returned.

    A learner that merges may take bounded input in several `shards`. A job whose answer is the
    summary's result says that it `gives_rows` none. If the rows have a `row`, and the job answers
    with them as they are, it says `is_answer`: workers may then write them, and none come back.
    """

    start = run.stored or per_key(summary, by)
    if save:
        run.outputs.claim(save)
    columns = [n for n in start.reads or [*start.by, *source.plain_columns()] if n not in weights]
    wanted = Wanted(columns, weights, time_column(run, source, time))
    if run.is_live:
        scanned = _scan_live(run, source, start, wanted)
    else:
        scanned = _scan_bounded(run, source, start, wanted, shards, gives_rows, is_answer)
        if gives_rows and run.state:
            if pending := len(scanned.summary.finish()):
                run.note(f"{counted(pending, 'row')} still open, and left to a later run")
            if run.options.output:
                _add_to_output(run, scanned.rows, has_news=scanned.summary.records > start.records)
    keep(run, source, scanned.summary, wanted.time, save)
    return scanned


def _scan_live(run: Run, source: Source, start: Any, wanted: Wanted) -> Scanned:
    from motherlode.pipelines.live.loop import follow
    from motherlode.transforms.live.ordered import LiveScan

    options: Any = run.options
    lateness, summary = lateness_of(getattr(options, "lateness", 0)), start.copy()
    follows = run.continuation and run.continuation.follows
    if wanted.time and lateness.amount and follows:
        run.say(f"a record waits {lateness} for older ones; --lateness shortens that")
    goes_on = bool(follows and (options.state or options.engine != "local"))
    live = partial(
        LiveScan, time=wanted.time and wanted.time.name, lateness=lateness, goes_on=goes_on
    )
    layout = Answer(
        start.empty().advance(source.schema([*wanted.columns, *wanted.weights]).empty_table()),
        0,
        "",
        labels=len(start.by) + 1,
    )
    return Scanned(follow(run, source, wanted, summary, live, layout), summary)


def _scan_bounded(
    run: Run,
    source: Source,
    start: Any,
    wanted: Wanted,
    shards: int,
    gives_rows: bool,
    is_answer: bool,
) -> Scanned:

    time = wanted.time and wanted.time.name
    reader = run.reader(source, wanted.columns, wanted.weights, time=wanted.time)
    placed = run.engine.spread(run.splits(source, reader)).map(reader.pieces).map(reader.placed)
    if time:
        placed = placed.map(lambda each: [each._replace(batch=with_instants(each.batch, time))])
    first_row = start.records if run.stored else 0
    goes_on = bool(run.state)
    if shards > 1:
        scanned = Shards(start, time, first_row, run.engine.memory, shards).regrouped(placed)
    else:
        scanned = placed.scan(start, time, first_row, goes_on)
    if not gives_rows:
        scanned = scanned.map(_without_rows)
    rows, (whole, *others) = by_record(run, scanned, gives_rows and is_answer)
    for part in others:
        whole.merge(part) if shards > 1 else whole.join(part)
    return Scanned(rows, whole)


def _without_rows(element: Any) -> list[Any]:
    """A slice would hold all of its batch."""
    if isinstance(element, Placed):
        return [element._replace(batch=items.empty_batch(element.batch.schema))]
    return [element]


def _add_to_output(run: Run, rows: pa.Table, has_news: bool) -> None:
    """The rows of earlier runs cannot be made again. So a folder gains a part, and a run that
    found nothing new leaves a file as it is."""
    from motherlode.pipelines.live.outlet import Parts

    assert run.continuation and run.state and run.options.output
    run.state.confirm()
    output, kept = run.options.output, run.continuation.kept
    if not is_folder(output) and has_news:
        if kept.get("output") == absolute(output):
            raise InputError(
                f"{output} holds the rows of the last run, which would be lost; "
                "give a folder, like results/, or a new name for each run"
            )
        kept["output"] = absolute(output)
    if is_folder(output) and has_news:
        # This one may be there, from a run that was killed.
        kept["parts"] = kept.get("parts", 0) + 1
        Parts(output, kept["parts"]).write(kept["parts"] - 1, rows)
        run.outputs.wrote.append({"file": output, "rows": len(rows)})
    run.outputs.is_written = is_folder(output) or (
        store_of(output).is_file(output) and not has_news
    )
