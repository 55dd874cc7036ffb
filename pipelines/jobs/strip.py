"""`motherlode strip`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import count, option, share
from motherlode.pipelines.options.texts import AgainstOptions
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.runs.run import Run

_SHOWN = 50


@dataclass(kw_only=True)
class StripOptions(AgainstOptions):
    mirrors: ClassVar[bool] = True
    min_length: int = option(200, "the shortest cut; less damages ordinary prose", "N", count)
    min_count: int = option(2, "cut only what occurs so often", "N", count)
    keep: str = option("first", "which copy of a passage stays", choices=("first", "none"))
    drop_above: float | None = option(
        None, "leave out rows that lose more than this share of their text", "SHARE", share
    )


@job(StripOptions)
def strip(options: StripOptions, run: Run) -> Answer:
    """The input with its repeated passages cut out, and how many characters each row lost.

    Every row and column stays, in order. `--output DIR/` mirrors the input's files, with their
    names, format and compression. With `--against`, every copy of what occurs there is cut.

    examples:
      motherlode strip corpus/ --output clean/
      motherlode strip train.parquet --against test.parquet --min-length 50 --output clean.parquet
    """
    from motherlode.pipelines.inputs.documents import open_documents
    from motherlode.pipelines.writers.stripped.forms import Form
    from motherlode.pipelines.writers.stripped.output import Output
    from motherlode.transforms.plans.text.exhibits import cuts_of
    from motherlode.transforms.plans.text.shards import shard
    from motherlode.transforms.plans.text.strip import Strip

    if options.mixed_columns:
        raise InputError("strip keeps every column, so it cannot take --mixed-columns")
    analysis = Strip(options.min_length, options.min_count, options.keep, options.drop_above)
    opened = open_documents(run, options, whole_rows=True)
    form = Form.of(opened, analysis.schema(opened.schema))
    output = Output(run, opened, form) if options.output else None
    corpus = shard(opened.documents, opened.texts, analysis)
    marked, finish = analysis.marked(corpus), output.write if output else form.collect
    exhibits = [cuts_of(analysis, marked, opened.texts)] if options.report else []
    rows, tally, run.evidence.exhibits = finish(
        analysis.cut(marked, opened.texts), corpus, *exhibits
    )
    finding = (
        f"{counted(tally.removed, 'character')} cut from {counted(tally.changed, opened.noun)}"
    )
    if dropped := tally.read - tally.kept:
        finding += f", and {dropped:,} more left out"
    people = partial(_changed, text=form.text)
    return Answer(rows, tally.read, finding, labels=1, for_people=people, is_written=bool(output))


def _changed(rows: pa.Table, text: str) -> pa.Table:
    """The first rows that lost something."""
    import numpy as np
    import pyarrow as pa

    from motherlode.pipelines.writers.passages import shortened
    from motherlode.sketches import items

    changed = np.flatnonzero(rows["removed"].to_numpy())[:_SHOWN]
    if not len(changed):
        return pa.table({"row": [], "removed": [], "left": []})
    shown = pa.concat_tables(rows.slice(row, 1) for row in changed).combine_chunks().to_batches()[0]
    left = [shortened(kept) if kept else "" for kept in items.select(shown, [text])[0].to_pylist()]
    return pa.table({"row": changed, "removed": shown["removed"], "left": left})
