"""`motherlode trends`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from motherlode.pipelines.job import Answer, job
from motherlode.pipelines.jobs import frequent
from motherlode.pipelines.options.base import (
    Names,
    count,
    item_option,
    option,
    share,
    weight_option,
)
from motherlode.pipelines.options.streams import TimedOptions
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run


@dataclass(kw_only=True)
class TrendsOptions(TimedOptions):
    unused: ClassVar[tuple[str, ...]] = ("half_life",)
    item: Names = item_option()
    support: float = option(
        0.001, "compare the items with this share in either window", "SHARE", share
    )
    min_change: float = option(0.0, "the least change of share, like 0.05 or 5%", "SHARE", share)
    top: int | None = option(None, "list the K largest changes of each window", "K", count)
    weight: Names = weight_option()

    def __post_init__(self) -> None:
        if not self.window:
            raise InputError(
                "trends compare each window with the one before; give --window, like 1h"
            )
        super().__post_init__()


@job(TrendsOptions)
def trends(options: TrendsOptions, run: Run) -> Answer:
    """The items whose share rose or fell from one window to the next.

    `before` and `now` are shares of the two windows. The true change lies from `lower` to `upper`,
    and an item is listed only where that leaves no doubt of its direction.

    example:
      motherlode trends conn.log.gz --item id.resp_p --window 1h --top 3
    """
    from motherlode.pipelines.inputs.event_time import time_name
    from motherlode.pipelines.modes.timed import over_time
    from motherlode.sketches import FrequentItems, Trends

    source = run.open([*options.item, *options.by, *options.weight])
    blank = FrequentItems(
        options.support,
        item=source.item_columns(
            options.item, [*options.by, *options.weight, time_name(run, source) or ""]
        ),
        weight=options.weight,
        by=options.by,
        seed=options.seed,
    )
    windows = partial(Trends, min_change=options.min_change, top=options.top)
    return over_time(run, source, blank, frequent.answer_of, blank.weight, windows)
