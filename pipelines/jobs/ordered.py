"""What the jobs that run a summary in order share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.readers.source import Source
    from motherlode.pipelines.run import Run


class Scanned(NamedTuple):
    rows: pa.Table  # by `row` if they have one; else each key's in the order they were produced
    summary: Any  # after the last record; a `PerKey` if there are keys


def scan_input(
    run: Run,
    source: Source,
    summary: Any,
    *,
    by: Sequence[str] = (),
    time: str | None = None,
    save: str | None = None,
) -> Scanned:
    """Advance a copy of a summary, blank or not, over the input: in its order, or in that of `time`.

    With `by`, each key gets a blank one, unless the summary has its keys already. `row` counts
    from 0 the records that `--where` keeps, in the input's order.
    """
    from motherlode.pipelines.options import byte_size
    from motherlode.pipelines.saved import coverage
    from motherlode.pipelines.writers.spool import spooled
    from motherlode.sketches.ordered import ROW
    from motherlode.sketches.per_key import per_key
    from motherlode.transforms.scan import Placed
    from motherlode.transforms.sorting import sorted_by

    start = per_key(summary, by)
    if save:
        run.claim(save)
    columns = start.reads or [*start.by, *source.plain_columns()]
    reader = run.reader(source, [*columns, *filter(None, [time])])
    splits = source.splits(reader.schema.names, run.engine.workers)
    placed = (
        run.engine.spread(splits)
        .map(reader.pieces)
        .map(lambda piece: (Placed(piece.order, batch) for batch in reader.batches(piece)))
    )
    elements, parts = placed.scan(start, time).collect(), []

    def produced() -> Iterator[Placed]:
        for element in elements:
            if isinstance(element, Placed):
                yield element
            else:
                parts.append(element)

    is_local = run.options.engine == "local"
    in_place = produced() if is_local else sorted(produced(), key=lambda each: each.place)
    rows = spooled(each.batch for each in in_place)
    if len(rows) and ROW in rows.column_names and (time or (start.by and not is_local)):
        rows = spooled(sorted_by(rows.to_batches(), ROW, byte_size(run.options.memory)))
    whole, *others = parts
    for part in others:
        whole.join(part)
    if save:
        whole.covers = (*start.covers, *coverage(run.inputs, source.hints))
        run.write_on_commit(save, whole.to_bytes())
    return Scanned(rows, whole)
