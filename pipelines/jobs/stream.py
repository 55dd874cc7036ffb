"""What the jobs that build a summary share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.options import (
    Names,
    Options,
    column_names,
    option,
    path,
    texts,
    whole_number,
)

if TYPE_CHECKING:
    from motherlode.pipelines.readers.source import Source
    from motherlode.pipelines.run import Run
    from motherlode.transforms.dataflow import Flow, S


@dataclass(kw_only=True)
class StreamOptions(Options):
    by: Names = option(
        (), "an answer for each value of these columns", "A,B", column_names, repeats=True
    )
    save: str | None = option(
        None, "keep the summary in this file, for show and merge", "PATH", path
    )
    seed: int = option(
        0, "of the hash function; only summaries with one seed merge", "N", whole_number
    )


def empty_is_null() -> Any:
    """`--null` for a job in which a blank cell would mislead if it were an item."""
    return option(
        ("",),
        "a CSV cell that means no value; repeatable (default: an empty one)",
        "TEXT",
        texts,
        repeats=True,
    )


def summarize(
    run: Run,
    source: Source,
    batches: Flow[Any],
    blank: S,
    save: str | None,
    refine: Callable[[Flow[S]], Flow[S]] = lambda found: found,
) -> S:
    """A summary whose result is the answer. Only what that needs reaches the driver, unless the
    whole is to be saved."""
    from motherlode.pipelines.saved import coverage
    from motherlode.transforms.plans.summaries import merged, narrowed

    if not save:
        (found,) = merged(refine(batches.fold(blank).map(narrowed)).collect())
        return found
    run.claim(save)
    covers, whole = coverage(run.inputs, source.hints), batches.fold(blank).gather(merged)
    ((found, saved),) = (
        refine(whole.map(narrowed)).map(lambda each, wholes: [(each, *wholes)], whole).collect()
    )
    saved.covers = covers
    run.write_on_commit(save, saved.to_bytes())
    return found
