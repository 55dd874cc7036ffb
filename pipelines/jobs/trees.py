"""`motherlode trees`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import Answer, job
from motherlode.pipelines.modes.folded import summarize
from motherlode.pipelines.modes.patterns import answer_of, by_key_or_time
from motherlode.pipelines.options.base import byte_size, count, flag_name, option, share
from motherlode.pipelines.options.streams import TimedOptions
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    from motherlode.pipelines.readers.source import Source
    from motherlode.pipelines.runs.run import Run
    from motherlode.sketches import FrequentTrees

_FIRST_LOOK = 4  # nodes; wide records have more sub-trees than any memory holds
_OF_RECORDS = ("by", "where", "time", "state", "bad_records")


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

    def may_go_on(self, paths: Sequence[str]) -> bool:
        """Whole documents are followed by this job itself, and only one at a time."""
        are_many = (
            len(paths) != 1
            or any(sign in paths[0] for sign in ("://", "*"))
            or os.path.isdir(paths[0])
        )
        is_own = self.are_whole(paths) and not (self.follow and are_many)
        return super().may_go_on(paths) and not is_own

    def are_whole(self, names: Sequence[str]) -> bool:
        """Whether these inputs are documents, and not records that hold one each."""
        from motherlode.pipelines.readers.files import split_suffixes
        from motherlode.pipelines.readers.formats import BY_SUFFIX

        suffixes = {split_suffixes(name)[0] for name in names}
        if self.item or self.format or not names:
            return self.format in ("xml", "json") and not self.item and bool(names)
        is_timed = not f"{self.window or self.half_life or 0}".isdigit()
        asks_records = is_timed or any(getattr(self, name) for name in _OF_RECORDS)
        return ".xml" in suffixes or not (
            asks_records or (".json" not in suffixes and suffixes & set(BY_SUFFIX))
        )


@job(TreeOptions)
def trees(options: TreeOptions, run: Run) -> Answer:
    """The tree patterns that recur in XML or JSON, with bounds.

    A pattern like (movie(title)(year)) counts once for each node that its root maps to. In XML and
    JSON files, --window and --half-life count nodes; in JSON Lines and tables, records or time.

    examples:
      motherlode trees mondial.xml.gz --support 0.01 --max-size 5
      motherlode trees events.jsonl --min-count 100 --max-size 3 --values
      motherlode trees feed.xml --half-life 100000 --follow
    """
    files = run.inputs if isinstance(run.inputs, list) else []
    if options.are_whole([file.name for file in files]):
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
    import pyarrow as pa

    from motherlode.pipelines.readers.formats import BY_SUFFIX
    from motherlode.pipelines.readers.text.layout import TextLayout
    from motherlode.pipelines.readers.trees import DOCUMENT, JSON_DOCUMENTS, rows_as_json
    from motherlode.sketches.items import kept_type
    from motherlode.sketches.trees.documents import malformed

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
    return answer_of(_mined(options, run, source, pieces, blank, can_reread))


def _columns(options: TreeOptions, source: Source) -> list[str]:
    schema = getattr(source.first, "schema", None)
    names = source.first.columns if schema is None else schema.names
    return [name for name in names if name not in (*options.by, options.time)] or ["document"]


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
    if options.window or options.half_life or options.follow:
        from motherlode.pipelines.modes.recent_trees import over_nodes

        return over_nodes(run, whole, _blank(options, False))
    pieces = list(in_pieces(files, run.engine.workers))
    some = [
        replace(whole, files=each, reads_ahead=len(pieces) < run.engine.workers) for each in pieces
    ]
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
