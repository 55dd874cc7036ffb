"""`motherlode overlap`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.options.base import (
    Names,
    Options,
    columns_option,
    count,
    empty_is_null,
    item_option,
    option,
    share,
    whole_number,
)

if TYPE_CHECKING:
    from motherlode.pipelines.runs.run import Run


@dataclass(kw_only=True)
class OverlapOptions(Options):
    item: Names = item_option()
    right_item: Names = columns_option("its columns on the right, if named otherwise", "A,B,C")
    top: int | None = option(None, "list the K keys that add most to the join instead", "K", count)
    error: float = option(0.01, "relative standard error", "SHARE", share)
    seed: int = option(0, "of the hash function", "N", whole_number)
    null: Names = empty_is_null()


@job(OverlapOptions, inputs=("LEFT", "RIGHT"))
def overlap(options: OverlapOptions, run: Run) -> Answer:
    """How large the join of two inputs would be, and how many distinct items they share.

    Quote a glob, so that it stays one input. Integers match text that spells them.

    examples:
      motherlode overlap monday.log.gz tuesday.log.gz --item id.orig_h
      motherlode overlap 'orders/*.parquet' users.csv --item user_id --right-item id --top 10
    """
    from motherlode.pipelines.readers.files import refuse_pipes
    from motherlode.transforms.plans import overlap as plan

    sides, flows, schemas = [run.inputs, *run.other_inputs], [], []
    for inputs, named in zip(
        sides, (options.item, options.right_item or options.item), strict=True
    ):
        if options.top:
            refuse_pipes(inputs, "--top reads its inputs twice")
        if isinstance(inputs, list) and all(
            isinstance(side, list) and side == inputs for side in sides
        ):
            refuse_pipes(inputs, "both sides are one input")
        source = run.open(named, inputs)
        schemas.append(source.schema(source.item_columns(named)))
        flows.append(run.read(source, schemas[-1].names))
    names, as_text = schemas[0].names, plan.text_positions(*schemas)
    left, right = (
        plan.aligned(flow, own.names, names, as_text)
        for flow, own in zip(flows, schemas, strict=True)
    )
    (found,) = plan.overlap(left, right, names, options.top, options.error, options.seed).collect()

    rows, notes = (
        found.rows,
        [f"{counted(found.nulls, 'record')} with a null item left out"] * bool(found.nulls),
    )
    if not options.top:
        is_exact = rows["lower"].equals(rows["upper"])
        return Answer(
            rows,
            found.records,
            "every figure is exact" if is_exact else "bounds are 95% intervals",
            notes,
        )
    finding = f"{counted(len(rows), 'key')} of the join, exactly counted"
    if found.most_unlisted > (rows["estimate"][-1].as_py() if len(rows) == options.top else 0):
        finding += (
            f"; a key that is frequent on neither side may add up to {found.most_unlisted:,} rows"
        )
    return Answer(rows, found.records, finding, notes, labels=len(names))
