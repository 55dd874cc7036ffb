"""`motherlode bursts`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from motherlode.pipelines.job import Answer, counted, job, omission_notes
from motherlode.pipelines.options.base import amount, count, option
from motherlode.pipelines.options.streams import EventOptions, length
from motherlode.pipelines.wrappers import each_of, innermost
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.runs.run import Run


def _listed(value: Any) -> tuple[str, ...]:
    parts = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(word.strip() for part in parts for word in str(part).split(","))


@dataclass(kw_only=True)
class BurstOptions(EventOptions):
    unused: ClassVar[tuple[str, ...]] = ("seed",)
    value: str | None = option(None, "the numeric column (default: count the records)", "COLUMN")
    sizes: Any = option(
        None,
        "of the windows: points, as 1,10,60 or 1-250, or times, as 5m,1h "
        "(default: powers of two up to 64, for counts up to 1024)",
        "SIZES",
        _listed,
    )
    time: str | None = option(
        None, "the column of times; found by its name or type where it is needed", "COLUMN"
    )
    step: str | None = option(
        None,
        "sum over this time for each point (default: each record; for counts 1s, or as coarse as the times)",
        "TIME",
        length,
    )
    threshold: Any = option(
        None,
        "the total that makes a burst, for each size (default: learnt)",
        "N,N",
        lambda value: tuple(map(amount, _listed(value))),
    )
    sigmas: float = option(
        8.0, "a learnt threshold lies so many standard deviations above the usual", "N", amount
    )
    train: int | None = option(
        None, "points to learn from first (default: 8 times the largest size, or 1000)", "N", count
    )
    alarms: bool = option(
        False, "give each window that reaches its threshold, at once and unjoined"
    )


@job(BurstOptions)
def bursts(options: BurstOptions, run: Run) -> Answer:
    """Stretches of any length with far more than usual, in values or in the times of events.

    Windows that reach their size's threshold and overlap make one burst, from `start` to `end`.
    `size`, `total` and `threshold` are those of its strongest window.

    examples:
      motherlode bursts conn.log.gz --by proto
      motherlode bursts tweets.csv --value value --time timestamp --sizes 5m,1h,6h
    """
    from motherlode.pipelines.inputs.event_time import coarse_step, needed_time
    from motherlode.pipelines.modes.ordered import scan_input
    from motherlode.sketches import Bursts
    from motherlode.sketches.signals.sizes import USUAL_SIZES, needs_time

    if options.threshold and (options.train or options.sigmas != BurstOptions.sigmas):
        raise InputError("with --threshold nothing is learnt, so give neither --sigmas nor --train")
    source, time = run.open([*options.by, *filter(None, [options.value])]), options.time
    if needs_time(options.value, options.sizes, options.step):
        time = needed_time(run, source)
    sizes, step = options.sizes, options.step
    is_unsized = not (options.value or needs_time("any value", sizes, step))  # by no length of time
    if is_unsized and (step := coarse_step(run, source, time)):
        sizes = sizes or USUAL_SIZES
    named = ("threshold", "sigmas", "train", "alarms", "timezone")
    blank = Bursts(
        options.value,
        sizes,
        time=time,
        step=step,
        **{name: getattr(options, name) for name in named},
    )
    source.parse_while_reading(filter(None, [options.value]))
    if not options.value and "value" in source.first.columns:
        run.note('records were counted; to watch the column "value", give --value value')
    rows, summary = scan_input(run, source, blank, by=options.by, time=time, save=options.save)
    return _answer(rows, summary)


def answer_of(summary: Any) -> Answer:
    """The strongest bursts so far."""
    return _answer(summary.result(), summary)


def _answer(rows: pa.Table, summary: Any) -> Answer:
    blank, keys = innermost(summary), rows.column_names[: len(summary.by)]
    if len(rows):
        ties = [
            (name, "ascending") for name in ("start", "size", *keys) if rows[name].type != "null"
        ]
        rows = rows.sort_by([("strength", "descending"), *ties])
    sizes, notes = blank.sizes, omission_notes(summary.omissions)
    span = f"{sizes[0]:,}" + f" to {sizes[-1]:,}" * (len(sizes) > 1)
    unit = f"steps of {blank.interval}" if blank.interval else "records"
    noun = "alarm" if blank.parameters["alarms"] else "burst"
    finding = f"{counted(len(rows), noun)} in windows of {span} {unit}"
    if not blank.parameters["threshold"]:
        finding += f", {blank.parameters['sigmas']:g} standard deviations or more above the usual"
        if short := sum(0 < each.points < 4 * sizes[-1] for each in each_of(summary)):
            which = f"{counted(short, 'key')} had" if summary.by else "there were"
            notes.append(
                f"{which} too few points to learn the larger sizes from; a size needs four times its own"
            )

    labels = [*keys, "start", "end", *["peak_start"] * (noun == "burst")]
    shown = [*labels, "size", "total", "threshold", "strength"]
    return Answer(
        rows, summary.records, finding, notes, len(labels), lambda some: some.select(shown)
    )
