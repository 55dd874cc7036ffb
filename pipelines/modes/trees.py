"""Tree patterns in whole documents, or in records that hold one each."""

from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from motherlode.pipelines.job import Answer
from motherlode.pipelines.modes.folded import summarize
from motherlode.pipelines.modes.patterns import answer_of, by_key_or_time
from motherlode.pipelines.options.base import byte_size, flag_name
from motherlode.pipelines.options.trees import FIRST_LOOK, OF_RECORDS, TreeOptions
from motherlode.pipelines.readers.formats import BY_SUFFIX
from motherlode.pipelines.readers.layout import Hints
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.text.layout import TextLayout
from motherlode.pipelines.readers.trees import (
    DOCUMENT,
    JSON_DOCUMENTS,
    TreeFiles,
    in_pieces,
    rows_as_json,
)
from motherlode.pipelines.runs.run import Run
from motherlode.sketches import FrequentTrees
from motherlode.sketches.errors import InputError
from motherlode.sketches.items import kept_type
from motherlode.sketches.trees.documents import malformed
from motherlode.transforms.plans import trees as plan


def _blank(options: TreeOptions, can_reread: bool, item: str | None = None) -> FrequentTrees:

    if options.min_count and options.support is not None:
        raise InputError("give --support or --min-count, not both")
    is_open = options.support is None and not options.min_count
    return FrequentTrees(
        options.support,
        min_count=options.min_count,
        max_size=options.max_size or (FIRST_LOOK if is_open else None),
        embedded=options.method == "treeminer",
        item=item,
        values=options.values,
        attributes=not options.no_attributes,
        error=0.0 if options.method == "freqt" and not can_reread else options.error,
        memory=byte_size(options.memory),
        seed=options.seed,
    )


def of_records(options: TreeOptions, run: Run) -> Answer:

    files = run.inputs if isinstance(run.inputs, list) else None
    format = options.format or (BY_SUFFIX.get(files[0].suffix) if files else None)
    are_lines = files is not None and not options.item and format in (None, "jsonl")
    source = run.open(
        [*options.by, *filter(None, [options.item])], format=JSON_DOCUMENTS if are_lines else None
    )
    columns = (
        [DOCUMENT] if are_lines else [options.item] if options.item else _columns(options, source)
    )
    item, kinds = columns[0], source.schema(columns).types
    is_text = not columns[1:] and kept_type(kinds[0]) in (pa.string(), pa.binary(), pa.null())
    if not is_text and (options.by or run.is_timed or isinstance(source.first, TextLayout)):
        raise InputError(
            "say with --item which column holds XML or JSON as text; "
            f"{source.first.file.name} has {', '.join(source.first.columns[:30])}"
        )
    if is_text and not are_lines:
        source.hints = replace(source.hints, checks=((item, partial(malformed, item)),))
    if options.by or run.is_timed:
        return by_key_or_time(run, source, _blank(options, False, item))
    can_reread, batches = source.stored_bytes is not None, run.read(source, columns)
    if not is_text:
        batches = batches.map(partial(rows_as_json, item, bool(options.item)))
    pieces, blank = batches.map(lambda batch: [[batch]]), _blank(options, can_reread, item)
    return answer_of(_mined(options, run, source.hints, pieces, blank, can_reread))


def _columns(options: TreeOptions, source: Source) -> list[str]:
    schema = getattr(source.first, "schema", None)
    names = source.first.columns if schema is None else schema.names
    return [name for name in names if name not in (*options.by, options.time)] or ["document"]


def of_files(options: TreeOptions, run: Run, files: list[Any]) -> Answer:

    for name in (name for name in OF_RECORDS if getattr(options, name)):
        raise InputError(f"{flag_name(name)} needs records: JSON Lines, or documents in a column")
    sizes = [file.size for file in files if file.size is not None]
    can_reread, hints = len(sizes) == len(files), Hints(options.format, options.encoding)
    advance = run.progress_over(sum(sizes) if can_reread else None)
    whole = TreeFiles(files, hints, options.values, not options.no_attributes, advance)
    if options.window or options.half_life or options.follow:
        from motherlode.pipelines.modes.recent_trees import over_nodes

        return over_nodes(run, whole, _blank(options, False))
    pieces = list(in_pieces(files, run.engine.workers))
    some = [
        replace(whole, files=each, reads_ahead=len(pieces) < run.engine.workers) for each in pieces
    ]
    blank = _blank(options, can_reread)
    found = _mined(options, run, hints, run.engine.spread(some), blank, can_reread)
    return replace(answer_of(found, "--method freqt" * (can_reread)), unit="node")


def _mined(
    options: TreeOptions,
    run: Run,
    hints: Hints,
    pieces: Any,
    blank: FrequentTrees,
    can_reread: bool,
) -> FrequentTrees:

    first = plan.summaries(pieces, blank, can_reread)
    if options.method == "streamt" or not can_reread:
        return summarize(run, hints, first, blank, options.save)
    return summarize(run, hints, first, blank, options.save, partial(plan.recounted, pieces, blank))
