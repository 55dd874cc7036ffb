"""What a page is made of. `page.html` has a macro for each kind of block, by its name."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

COLOURS = 7  # of series: c0 to c6 in the style sheet


class Plot(NamedTuple):
    """Made by `Chart`."""

    wide: str  # SVG
    narrow: str
    x: str
    y: str
    legend: Sequence[tuple[str, str]]  # colours, and what they stand for


class Bar(NamedTuple):
    label: str
    value: float
    lower: float
    upper: float
    figure: str
    detail: str = ""


class Ranks(NamedTuple):
    """Bars from zero, with their bounds. They are HTML, so that a label of any length wraps."""

    bars: Sequence[Bar]
    full: float = 0  # the value that fills the width, if not the largest

    def across(self, start: float, stop: float) -> tuple[float, float]:
        """The left edge and the width of a range, in percent."""
        least = min(0, *(min(bar.lower, bar.value) for bar in self.bars))
        most = max(self.full, *(max(bar.upper, bar.value) for bar in self.bars))
        scale = 100 / ((most - least) or 1)
        return round((min(start, stop) - least) * scale, 2), round(abs(stop - start) * scale, 2)


class Passage(NamedTuple):
    """Runs of text, each with its style: "", "mark", "gap", or "s1" to "s4" for shades."""

    title: str
    runs: Sequence[tuple[str, str]]
    overview: Sequence[tuple[float, float]] = ()  # where the marks lie in the whole, in percent


class Card(NamedTuple):
    """Passages that belong together."""

    title: str
    passages: Sequence[Passage]
    anchor: str = ""


@dataclass
class Node:
    label: str
    detail: str = ""
    children: list["Node"] = field(default_factory=list)


class Forest(NamedTuple):
    """Small trees side by side, each with its caption."""

    trees: Sequence[tuple[Node, str]]


class Outline(NamedTuple):
    """One tree with long labels, a line for each node."""

    root: Node


class Table(NamedTuple):
    columns: Sequence[tuple[str, bool]]  # names, and whether they hold figures
    rows: Sequence[Sequence[tuple[str, str]]]  # cells, styled like the runs of a passage


Block = Plot | Ranks | Passage | Card | Forest | Outline | Table


class Section(NamedTuple):
    title: str
    caption: str
    blocks: Sequence[Block] = ()


class Picture(NamedTuple):
    finding: str  # a sentence, or nothing if the job's closing line must do
    sections: Sequence[Section]


def colour(series: int) -> str:
    return f"c{series % COLOURS}"
