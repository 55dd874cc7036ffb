"""What the jobs that build a summary share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import counted
from motherlode.pipelines.options.base import option, texts

if TYPE_CHECKING:
    from motherlode.pipelines.readers.source import Source
    from motherlode.pipelines.runs.run import Run
    from motherlode.transforms.dataflow import Flow, S


def empty_is_null() -> Any:
    """`--null` for a job in which a blank cell would mislead if it were an item."""
    return option(
        ("",),
        "a CSV cell that means no value; repeatable (default: an empty one)",
        "TEXT",
        texts,
        repeats=True,
    )


def omission_notes(omissions: Counter[str]) -> list[str]:
    from motherlode.sketches.item_summary import NULL_ITEMS, NULL_WEIGHTS

    wording = {
        NULL_ITEMS: ("record", "with a null item left out"),
        NULL_WEIGHTS: ("null weight", "added nothing"),
    }
    return [
        f"{counted(count, wording[why][0])} {wording[why][1]}"
        if why in wording
        else f"{why}: {count:,}"
        for why, count in omissions.items()
    ]


def is_written_by_key(run: Run, blank: Any) -> bool:
    """Keys are answered apart, unless a profile ranks them."""
    from motherlode.sketches import Profile

    is_ranked = isinstance(blank, Profile) and blank.top
    return run.workers_write and bool(getattr(blank, "by", None)) and not is_ranked


def summarize(
    run: Run,
    source: Source,
    batches: Flow[Any],
    blank: S,
    save: str | None,
    refine: Callable[[Flow[S]], Flow[S]] = lambda found: found,
) -> S:
    """A summary whose result is the answer. Only what that needs reaches the driver, unless the
    whole is to be saved; and nothing, if workers write the answer."""
    from motherlode.pipelines.inputs.summaries import coverage
    from motherlode.pipelines.writers.parts import write_summaries
    from motherlode.transforms.plans.summaries import merged, narrowed

    if not save and is_written_by_key(run, blank):
        write_summaries(run, refine(batches.fold(blank).map(narrowed)))
        return blank
    if not save:
        (found,) = merged(refine(batches.fold(blank).map(narrowed)).collect())
        run.evidence.summary = found
        return found
    run.claim(save)
    covers, whole = coverage(run.inputs, source.hints), batches.fold(blank).gather(merged)
    ((found, saved),) = (
        refine(whole.map(narrowed)).map(lambda each, wholes: [(each, *wholes)], whole).collect()
    )
    saved.covers, run.evidence.summary = covers, found
    run.write_on_commit(save, saved.to_bytes())
    return found
