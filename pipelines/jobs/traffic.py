"""`motherlode traffic`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import Names, columns_option, option
from motherlode.pipelines.options.streams import EventOptions, length

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run


@dataclass(kw_only=True)
class TrafficOptions(EventOptions):
    unused: ClassVar[tuple[str, ...]] = ("seed",)
    within: str = option("2s", "how far back to look", "TIME", length)
    time: str = option("ts", "the column of event times", "COLUMN")
    host: Names = columns_option("the destination (default: id.resp_h)")
    service: Names = columns_option("the service (default: proto,id.resp_p)")
    source: Names = columns_option("the origin (default: id.orig_h)")
    status: str = option("conn_state", "the column of states, such as S0, REJ and SF", "COLUMN")
    keep: Names = columns_option("columns to carry into each record's row (default: all)")


@job(TrafficOptions)
def traffic(options: TrafficOptions, run: Run) -> Answer:
    """For each connection, counts and error rates of the last seconds: features to learn from.

    They cover the connections to the same host, those to the same service (srv_), and those from
    the same source (src_). The default columns are those of Zeek's conn.log.

    example:
      motherlode traffic conn.log.gz --within 2s --output features.parquet
    """
    import pyarrow.compute as pc

    from motherlode.pipelines.modes.ordered import scan_input
    from motherlode.sketches import TrafficFeatures

    keys: Any = {
        key: names for key in ("host", "service", "source") if (names := getattr(options, key))
    }
    given = {"time": options.time, "status": options.status, **keys}
    source = run.open(
        [*TrafficFeatures(**given).reads, *options.keep, *options.by], wants_all=not options.keep
    )
    kept = options.keep or [name for name in source.plain_columns() if name not in options.by]
    blank = TrafficFeatures(options.within, **given, keep=kept)
    rows, summary = scan_input(
        run, source, blank, by=options.by, time=options.time, save=options.save, is_answer=True
    )
    most = pc.max(rows["count"]).as_py() or 0
    finding = f"up to {counted(most, 'connection')} to one host within {options.within}"
    return Answer(rows, summary.records, finding, labels=len(options.by) + 1)
