"""A summary that workers build apart, and that is merged."""

from collections.abc import Callable
from typing import Any

from motherlode.pipelines.inputs.summaries import coverage
from motherlode.pipelines.readers.layout import Hints
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.writers.parts import write_summaries
from motherlode.sketches import Profile
from motherlode.transforms.dataflow import Flow, S
from motherlode.transforms.plans.summaries import merged, narrowed


def is_written_by_key(run: Run, blank: Any) -> bool:
    """Keys are answered apart, unless a profile ranks them."""

    is_ranked = isinstance(blank, Profile) and blank.top
    return run.workers_write and bool(getattr(blank, "by", None)) and not is_ranked


def summarize(
    run: Run,
    hints: Hints,
    batches: Flow[Any],
    blank: S,
    save: str | None,
    refine: Callable[[Flow[S]], Flow[S]] = lambda found: found,
) -> S:
    """A summary whose result is the answer. Only what that needs reaches the driver, unless the
    whole is to be saved; and nothing, if workers write the answer."""

    if not save and is_written_by_key(run, blank):
        write_summaries(run, refine(batches.fold(blank).map(narrowed)))
        return blank
    if not save:
        (found,) = merged(refine(batches.fold(blank).map(narrowed)).collect())
        run.evidence.summary = found
        return found
    run.outputs.claim(save)
    covers, whole = coverage(run.inputs, hints), batches.fold(blank).gather(merged)
    ((found, saved),) = (
        refine(whole.map(narrowed)).map(lambda each, wholes: [(each, *wholes)], whole).collect()
    )
    saved.covers, run.evidence.summary = covers, found
    run.outputs.write_on_commit(save, saved.to_bytes())
    return found
