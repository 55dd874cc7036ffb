"""`motherlode monitor`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from motherlode.pipelines.job import Answer, counted, job, omission_notes
from motherlode.pipelines.options.base import (
    Names,
    amount,
    columns_option,
    count,
    item_option,
    option,
    share,
    weight_option,
)
from motherlode.pipelines.options.streams import EventOptions
from motherlode.pipelines.wrappers import each_of, innermost
from motherlode.pipelines.writers.printable import quantity
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.runs.run import Run


@dataclass(kw_only=True)
class MonitorOptions(EventOptions):
    unused: ClassVar[tuple[str, ...]] = ("seed",)
    item: Names = item_option()
    site: Names = columns_option("the column that says where a record arrived")
    top: int = option(10, "how many items to keep track of", "K", count)
    error: float = option(
        0.001,
        "how far an item may pass one of the top unnoticed, as a share of the total",
        "SHARE",
        share,
    )
    tolerance: float = option(0.0, "or as a count, while that is more", "N", amount)
    weight: Names = weight_option()
    time: str | None = option(None, "replay in the order of this column, not the input's", "COLUMN")


@job(MonitorOptions)
def monitor(options: MonitorOptions, run: Run) -> Answer:
    """Each change of the top K over several sites, and how few messages it takes to know.

    The records are replayed at their sites, which tell a coordinator only what may change the top.

    example:
      motherlode monitor conn.log.gz --item id.orig_h --site proto --top 10
    """
    import pyarrow.compute as pc

    from motherlode.pipelines.modes.ordered import scan_input
    from motherlode.sketches import TopMonitor

    if not options.site:
        raise InputError("say which column names each record's site with --site")
    besides = [*options.site, *options.weight, *options.by]
    source = run.open([*options.item, *besides])
    item = source.item_columns(options.item, [*besides, *filter(None, [options.time])])
    blank = TopMonitor(
        item, options.site, options.top, options.error, options.tolerance, options.weight
    )
    weights = [name for name in options.weight if name not in (*item, *options.site, *options.by)]
    rows, summary = scan_input(
        run, source, blank, by=options.by, time=options.time, save=options.save, weights=weights
    )
    changes = pc.sum(pc.equal(rows["change"], "enters")).as_py() or 0
    return _answer(rows, summary, f"{counted(changes, 'change')} of the top {options.top:,}", 2)


def answer_of(summary: Any) -> Answer:
    """The top as it stands."""
    return _answer(summary.result(), summary, f"the top {innermost(summary).top:,}", 0)


def _answer(rows: pa.Table, summary: Any, finding: str, more_labels: int) -> Answer:

    monitors, item = each_of(summary), innermost(summary).item
    messages = sum(each.messages for each in monitors)
    tolerance = max((each.tolerance for each in monitors), default=0)
    sites = max((each.sites for each in monitors), default=0)
    finding += (
        f", always right within {quantity(round(tolerance, 3))}; {counted(sites, 'site')} and their "
        f"coordinator sent {counted(messages, 'message')}, "
        f"{messages / (summary.records or 1):.1%} of forwarding every record"
    )
    labels = len(summary.by) + len(item) + more_labels
    return Answer(rows, summary.records, finding, omission_notes(summary.omissions), labels)
