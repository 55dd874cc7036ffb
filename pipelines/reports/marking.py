"""A text with some spans marked, cut down to what a person will read."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from motherlode.pipelines.reports.blocks import Passage

Span = tuple[int, int]
Run = tuple[str, str]
_MOST_MARKS, _ROOM, _SHORTEST_RUN, _LEAST_LINE = 6, 1500, 90, 36
_MOST_OCCURRENCES, _OVERVIEW_STEPS = 1000, 200


def occurrences(text: str, passages: Iterable[str]) -> list[Span]:
    spans = []
    for passage in filter(None, passages):
        start = text.find(passage)
        for _ in range(_MOST_OCCURRENCES):
            if start < 0:
                break
            spans.append((start, start + len(passage)))
            start = text.find(passage, start + len(passage))
    return joined(spans)


def joined(spans: Iterable[Span]) -> list[Span]:
    """In order, and as one where they touch."""
    apart: list[Span] = []
    for start, stop in sorted(spans):
        if apart and start <= apart[-1][1]:
            apart[-1] = apart[-1][0], max(stop, apart[-1][1])
        elif start < stop:
            apart.append((start, stop))
    return apart


def covered(spans: Iterable[Span]) -> int:
    return sum(stop - start for start, stop in spans)


def marked(title: str, text: str, spans: Sequence[Span], most_marks: int = _MOST_MARKS) -> Passage:
    """The first marks with the text around them, and an overview if some of it is left out."""
    shown = spans[:most_marks]
    end = spans[most_marks][0] if spans[most_marks:] else len(text)
    edges = [0, *(edge for span in shown for edge in span), end]
    room = max(_ROOM // (len(edges) - 1), _SHORTEST_RUN) if end > _ROOM // 2 else _ROOM
    runs: list[Run] = []
    for number, (start, stop) in enumerate(pairwise(edges)):
        runs += abridged(text[start:stop], room, "mark" * (number % 2))
    if end < len(text):
        runs.append((f"{len(text) - end:,} more characters", "gap"))
    runs = [(run.lstrip("\n") if not n else run, style) for n, (run, style) in enumerate(runs)]
    is_whole = all(style != "gap" for _, style in runs)
    return Passage(title, runs, () if is_whole else _overview(spans, len(text)))


def abridged(text: str, room: int, style: str = "") -> list[Run]:
    """Its start and its end, if it is longer than so many characters or a few lines."""
    head, tail = _reach(text, room * 2 // 3), _reach(text[-room:][::-1], room // 3)
    if (hidden := len(text) - head - tail) < 30:
        return [(_squeezed(text), style)] * bool(text)
    start, end = _squeezed(text[:head]), _squeezed(text[len(text) - tail :])
    return [(start, style), (f"{hidden:,} characters", "gap"), (end, style)]


def in_context(title: str, text: str, start: int, stop: int, reach: int = 36) -> Passage:
    """A phrase on one line, with its neighbours."""
    before, after = text[max(start - reach, 0) : start], text[stop : stop + reach]
    runs = [
        ("…" * (start > reach) + before, ""),
        *abridged(text[start:stop], 300, "mark"),
        (after + "…" * (stop + reach < len(text)), ""),
    ]
    return Passage(title, [(_squeezed(run).replace("\n", " "), how) for run, how in runs])


def _reach(text: str, room: int) -> int:
    """How much of its start fits, in whole words if it has spaces. A line takes some room at least."""
    most_lines, start = room // _LEAST_LINE + 1, text[:room]
    breaks = [found.start() for found in re.finditer(r"(?<=\S)[ \t\r]*\n", start)]
    if len(breaks) >= most_lines:
        return breaks[most_lines - 1]
    space = start.rfind(" ")
    return space if len(text) > room and space > 0.8 * room else len(start)


def _squeezed(text: str) -> str:
    """Without indentation and blank lines."""
    return re.sub(r"[ \t\r\n]+", lambda run: "\n" if "\n" in run[0] else " ", text)


def _overview(spans: Sequence[Span], length: int) -> list[tuple[float, float]]:
    """The shortest mark still takes a step."""
    edges = np.array(spans, float).reshape(-1, 2) * _OVERVIEW_STEPS / length
    steps = joined((int(start), max(round(stop), int(start) + 1)) for start, stop in edges)
    return [(100 * a / _OVERVIEW_STEPS, 100 * (b - a) / _OVERVIEW_STEPS) for a, b in steps]
