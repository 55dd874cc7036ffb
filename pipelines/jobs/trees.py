"""`motherlode trees`."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import Answer, counted, job
from motherlode.pipelines.jobs.patterns import answer_of, by_key_or_time
from motherlode.pipelines.jobs.stream import summarize
from motherlode.pipelines.options import byte_size, count, flag_name, option, share
from motherlode.pipelines.stream_options import TimedOptions
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterator

    import pyarrow as pa

    from motherlode.pipelines.run import Run
    from motherlode.sketches import FrequentTrees

_FIRST_LOOK = 4  # nodes; wide records have more sub-trees than any memory holds
_OF_RECORDS = ("by", "where", "time", "follow", "state", "bad_records")


@dataclass(kw_only=True)
class TreeOptions(TimedOptions):
    support: float | None = option(
        None, "the least share of the nodes (default: 0.01)", "SHARE", share
    )
    min_count: int | None = option(None, "the least count instead", "N", count)
    max_size: int | None = option(
        None,
        f"the most nodes in a pattern (default: {_FIRST_LOOK}, or no limit with --support or --min-count)",
        "N",
        count,
    )
    method: str | None = option(
        None,
        "freqt is exact; streamt takes one pass; in treeminer an edge may skip levels "
        "(default: freqt; streamt for a pipe or with time)",
        choices=("freqt", "streamt", "treeminer"),
    )
    values: bool = option(False, "make nodes of text, numbers and attribute values too")
    no_attributes: bool = option(False, "make none of XML's attributes")
    item: str | None = option(None, "the column of a table that holds the documents", "COLUMN")
    error: float | None = option(
        None, "the most a count of streamt may be off, as a share of the nodes", "SHARE", share
    )


@job(TreeOptions)
def trees(options: TreeOptions, run: Run) -> Answer:
    """The tree patterns that recur in XML or JSON, with bounds.

    A pattern like (movie(title)(year)) counts once for each node that its root maps to. In XML and
    JSON files, --window and --half-life count nodes; in JSON Lines and tables, records or time.

    examples:
      motherlode trees mondial.xml.gz --support 0.01 --max-size 5
      motherlode trees events.jsonl --min-count 100 --max-size 3 --values
      motherlode trees feed.xml --half-life 100000 --max-size 4
    """
    from motherlode.pipelines.readers.formats import BY_SUFFIX

    files = run.inputs if isinstance(run.inputs, list) else []
    formats = {
        options.format or BY_SUFFIX.get(file.suffix) for file in files if file.suffix != ".json"
    }
    asks_records = any(getattr(options, name) for name in _OF_RECORDS)
    is_whole = options.format in ("xml", "json") or any(file.suffix == ".xml" for file in files)
    if files and not options.item and (is_whole or not (formats - {None} or asks_records)):
        return _of_files(options, run, [file for file in files if file.suffix != ".dtd"])
    return _of_records(options, run)


def _blank(options: TreeOptions, can_reread: bool, item: str | None = None) -> FrequentTrees:
    from motherlode.sketches import FrequentTrees

    if options.min_count and options.support is not None:
        raise InputError("give --support or --min-count, not both")
    is_open = options.support is None and not options.min_count
    return FrequentTrees(
        options.support,
        min_count=options.min_count,
        max_size=options.max_size or (_FIRST_LOOK if is_open else None),
        embedded=options.method == "treeminer",
        item=item,
        values=options.values,
        attributes=not options.no_attributes,
        error=0.0 if options.method == "freqt" and not can_reread else options.error,
        memory=byte_size(options.memory),
        seed=options.seed,
    )


def _of_records(options: TreeOptions, run: Run) -> Answer:
    from motherlode.pipelines.readers.formats import BY_SUFFIX
    from motherlode.pipelines.readers.trees import DOCUMENT, JSON_DOCUMENTS

    files = run.inputs if isinstance(run.inputs, list) else None
    format = options.format or (BY_SUFFIX.get(files[0].suffix) if files else None)
    are_lines = files is not None and not options.item and format in (None, "jsonl")
    source = run.open(
        [*options.by, *filter(None, [options.item])], format=JSON_DOCUMENTS if are_lines else None
    )
    named = [DOCUMENT] if are_lines else [options.item] if options.item else []
    (item,) = source.item_columns(named, [*options.by, options.time or ""])
    if options.by or run.is_timed:
        return by_key_or_time(run, source, _blank(options, False, item))
    can_reread = source.stored_bytes is not None
    pieces = run.read(source, [item]).map(lambda batch: [[batch]])
    return answer_of(
        _mined(options, run, source, pieces, _blank(options, can_reread, item), can_reread)
    )


def _of_files(options: TreeOptions, run: Run, files: list[Any]) -> Answer:
    from types import SimpleNamespace

    from motherlode.pipelines.readers.layout import Hints
    from motherlode.pipelines.readers.trees import TreeFiles, in_pieces

    for name in (name for name in _OF_RECORDS if getattr(options, name)):
        raise InputError(f"{flag_name(name)} needs records: JSON Lines, or documents in a column")
    sizes, progress = (
        [file.size for file in files],
        run.progress if options.engine == "local" else None,
    )
    if progress:
        progress.expect(None if None in sizes else sum(sizes))
    hints, advance = Hints(options.format, options.encoding), progress.advance if progress else None
    whole = TreeFiles(files, hints, options.values, not options.no_attributes, advance)
    if options.window or options.half_life:
        return _in_time(options, run, whole)
    some = [replace(whole, files=each) for each in in_pieces(files, run.engine.workers)]
    blank, source = _blank(options, None not in sizes), SimpleNamespace(hints=hints)
    found = _mined(options, run, source, run.engine.spread(some), blank, None not in sizes)
    return replace(answer_of(found, "--method freqt" * (None not in sizes)), unit="node")


def _mined(
    options: TreeOptions, run: Run, source: Any, pieces: Any, blank: FrequentTrees, can_reread: bool
) -> FrequentTrees:
    from motherlode.transforms.plans import trees as plan

    first = plan.summaries(pieces, blank, can_reread)
    if options.method == "streamt" or not can_reread:
        return summarize(run, source, first, blank, options.save)
    return summarize(
        run, source, first, blank, options.save, partial(plan.recounted, pieces, blank)
    )


def _in_time(options: TreeOptions, run: Run, nodes: Any) -> Answer:
    """One worker reads all the files, since a node's age is its place among them."""
    from motherlode.sketches.ordered import joined_rows
    from motherlode.sketches.trees import recent

    length, slide = (
        str(span) for span in (options.window or options.half_life, options.slide or "")
    )
    if not (length + slide).isdigit():
        raise InputError("XML and JSON files have no times, so give a number of nodes, like 100000")
    if options.save:
        raise InputError(
            "a summary of the recent nodes cannot merge with another, so it has no --save"
        )
    blank, flow = _blank(options, False), run.engine.spread([nodes])
    if options.half_life:
        start = partial(blank.expect, int(length) / math.log(2) + 1)
        (found,) = flow.map(
            lambda all: [recent.faded(start(), all, int(length)).narrowed()]
        ).collect()
        answer = answer_of(found)
        return replace(
            answer, finding=f"{answer.finding}, at a half-life of {length} nodes", unit="node"
        )
    each = sorted(flow.map(partial(_windows, blank, int(length), int(slide or length))).collect())
    rows = joined_rows([_after_edges(blank.result(), 0, 0), *(rows for _, rows in each)])
    finding = f"{counted(len(rows), 'row')} in {counted(len(each), 'window')}"
    return Answer(rows, each[-1][0][1] if each else 0, finding, labels=3, unit="node")


def _windows(
    blank: FrequentTrees, width: int, slide: int, nodes: Any
) -> Iterator[tuple[tuple[int, int], pa.Table]]:
    from motherlode.sketches.trees import recent

    for start, window in recent.windows(blank, nodes, width, slide):
        yield (start, start + window.records), _after_edges(window.result(), start, start + width)


def _after_edges(rows: pa.Table, start: int, end: int) -> pa.Table:
    import pyarrow as pa

    edges = [pa.repeat(edge, len(rows)) for edge in (start, end)]
    return pa.table([*edges, *rows.columns], ["window_start", "window_end", *rows.column_names])
