"""`motherlode trees` over the recent nodes of whole documents, which may not have ended."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from motherlode.pipelines.job import Answer, counted
from motherlode.pipelines.live import trees as live
from motherlode.pipelines.modes.patterns import answer_of
from motherlode.pipelines.readers.trees import TreeFiles
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.writers.output import is_folder
from motherlode.sketches.errors import InputError
from motherlode.sketches.ordered import joined_rows
from motherlode.sketches.trees import recent
from motherlode.sketches.trees.frequent_trees import FrequentTrees
from motherlode.sketches.windows.windowed import EDGES

_MOST_OPEN = 100  # windows


def over_nodes(run: Run, nodes: TreeFiles, blank: FrequentTrees) -> Answer:
    """One worker reads all the files, since a node's age is its place among them."""
    options: Any = run.options
    try:
        width, slide, half_life = (
            span and int(span) for span in (options.window, options.slide, options.half_life)
        )
    except ValueError:
        raise InputError(
            "a document has no times, so give a number of nodes, like 100000"
        ) from None
    if options.save or options.start == "end":
        raise InputError("over the nodes of a document, there is no --save and no --start end")
    if width and slide and width > _MOST_OPEN * slide:
        raise InputError(
            f"each open window reads every node, so give a --slide of {-(-width // _MOST_OPEN)} or more"
        )
    is_piped = [file.size for file in nodes.files] == [None] and is_folder(options.output or "/")
    if is_live := options.follow or (is_piped and bool(width)):
        if options.engine != "local" or any(file.compression for file in nodes.files):
            raise InputError(
                "a document is followed on --engine local, in a file that is not compressed"
            )
        if run.progress:
            run.progress.hide()
        nodes = replace(nodes, progress=None, arriving=partial(live.arriving, run))
    if width:
        return _of_windows(
            run, nodes, blank, partial(_windows, blank, width, slide or width), is_live
        )
    if is_live:
        shown = live.shown_meanwhile(run, nodes, partial(_answer, blank, half_life))
        return _answer(recent.faded(blank, shown, half_life), half_life)
    flow = run.engine.spread([nodes])
    (found,) = flow.map(
        lambda each: [recent.faded(blank.empty(), each, half_life).narrowed()]
    ).collect()
    return _answer(found, half_life)


def _answer(summary: FrequentTrees, half_life: int | None) -> Answer:
    answer = answer_of(summary)
    fading = f", at a half-life of {half_life:,} nodes" if half_life else ""
    return replace(answer, finding=answer.finding + fading, unit="node")


def _of_windows(
    run: Run, nodes: TreeFiles, blank: FrequentTrees, windows: Any, is_live: bool
) -> Answer:
    layout = Answer(_after_edges(blank.result(), 0, 0), 0, "", labels=3, unit="node")
    if is_live:
        return live.write_windows(run, layout, windows(nodes))
    each = list(run.engine.spread([nodes]).map(windows).collect())
    rows = joined_rows([layout.rows, *(rows for _, rows in each)])
    finding = f"{counted(len(rows), 'row')} in {counted(len(each), 'window')}"
    records = max((end for end, _ in each), default=0)
    return replace(layout, rows=rows.sort_by(EDGES[0]), records=records, finding=finding)


def _windows(
    blank: FrequentTrees, width: int, slide: int, nodes: Any
) -> Iterator[tuple[int, pa.Table]]:
    for start, window in recent.windows(blank, nodes, width, slide):
        yield start + window.records, _after_edges(window.result(), start, start + width)


def _after_edges(rows: pa.Table, start: int, end: int) -> pa.Table:
    edges = [pa.repeat(edge, len(rows)) for edge in (start, end)]
    return pa.table([*edges, *rows.columns], [*EDGES, *rows.column_names])
