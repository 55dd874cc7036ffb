"""`motherlode frequent`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from motherlode.pipelines.job import Answer, counted, job, omission_notes
from motherlode.pipelines.options.base import (
    Names,
    count,
    item_option,
    option,
    share,
    weight_option,
)
from motherlode.pipelines.options.streams import TimedOptions
from motherlode.pipelines.writers.printable import quantity

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run
    from motherlode.sketches import FrequentItems


@dataclass(kw_only=True)
class FrequentOptions(TimedOptions):
    item: Names = item_option()
    support: float | None = option(
        None, "the least share of the total (default: 0.001)", "SHARE", share
    )
    top: int | None = option(None, "list the K most frequent instead", "K", count)
    exact: bool = option(False, "exact items and counts, by a second pass where one is needed")
    weight: Names = weight_option()
    method: str = option(
        "kps", "the algorithm; full counts every item", choices=("kps", "lossy", "sample", "full")
    )
    error: float | None = option(
        None,
        "the most a count may be off, as a share of the total (default: a tenth of the support)",
        "SHARE",
        share,
    )


@job(FrequentOptions)
def frequent(options: FrequentOptions, run: Run) -> Answer:
    """The items that make up a share of the records, or the top K, with bounds.

    Each true count lies from `lower` to `upper`, and no item that reaches the support is missed.

    examples:
      motherlode frequent conn.log.gz --item service,id.orig_h,id.resp_h --support 0.001 --exact
      motherlode frequent access.log --item path --where status=404 --top 10
      motherlode frequent conn.log --item id.orig_h --top 5 --window 5m --follow
    """
    from motherlode.pipelines.inputs.event_time import time_name
    from motherlode.pipelines.modes.folded import summarize
    from motherlode.pipelines.readers.files import refuse_pipes
    from motherlode.sketches import FrequentItems
    from motherlode.transforms.plans.frequent import refinement

    counts_all = options.exact and run.is_timed  # there is no second pass over time
    if options.exact and not counts_all:
        refuse_pipes(run.inputs, "--exact may read its input twice")
    source = run.open([*options.item, *options.by, *options.weight])
    summary = FrequentItems(
        options.support,
        top=options.top,
        error=options.error,
        method="full" if counts_all else options.method,
        item=source.item_columns(
            options.item, [*options.by, *options.weight, time_name(run, source) or ""]
        ),
        weight=options.weight,
        by=options.by,
        seed=options.seed,
    )
    if run.is_timed:
        from motherlode.pipelines.modes.timed import over_time

        return over_time(run, source, summary, answer_of, summary.weight)
    batches = run.read(source, summary.by + summary.item, summary.weight)
    refine = refinement(batches, summary, options.exact)
    return answer_of(
        summarize(run, source.hints, batches, summary, options.save, refine),
        can_settle=not options.exact,
    )


def answer_of(summary: FrequentItems, can_settle: bool = False) -> Answer:
    import pyarrow.compute as pc

    rows = summary.result()
    if summary.top:
        finding = f"the top {counted(len(rows), 'item')}"
    else:
        finding = f"{counted(len(rows), 'item')} with a share of {100 * (summary.support or 0):g}% or more"
    if summary.by:
        finding = f"{counted(len(rows), 'row')} for {counted(summary.groups, 'key')}"
    if summary.weight:
        finding += f", of a total weight of {quantity(summary.total)}"
    advice = " (--exact settles that)" * (can_settle and not summary.is_sampled)
    if doubt := pc.max(pc.subtract(rows["upper"], rows["lower"])).as_py():
        finding += f"; a count may be off by up to {quantity(doubt)}{advice}"
    elif summary.top and not pc.all(rows["certain"], min_count=0).as_py():
        finding += f"; not every rank is certain{advice}"
    elif len(rows):
        finding += "; every count is exact"
    notes = omission_notes(summary.omissions)
    return Answer(rows, summary.records, finding, notes, labels=len(summary.by + summary.item))
