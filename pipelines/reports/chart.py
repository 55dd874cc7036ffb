"""Plots by Matplotlib, as SVG that needs no script.

Each is drawn for a desk and for a phone, and takes its colours from the page's style sheet. Only
numbers and times pass through here: text from the data is set around a plot, as HTML.
"""

import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
import numpy as np
from matplotlib import dates, ticker
from matplotlib.figure import Figure

from motherlode.pipelines.reports.blocks import COLOURS, Plot, colour
from motherlode.sketches.kernel import Array

_NAMES = ("ink", "soft", "grid", "paper", "alert", *map(colour, range(COLOURS)))
_STAND_INS = {name: f"#0a0b{number:02x}" for number, name in enumerate(_NAMES)}
_SIZES = ((760, 300), (340, 250))  # in pixels
_KINDS = ("linear", "log", "log from 0", "count", "share", "none")
_SCALES: dict[str, Any] = {
    "log": {"value": "log"},
    "log from 0": {"value": "symlog", "linthresh": 1, "linscale": 0.4},
}
_DATES = {  # for ticks that are years, months, days, hours, minutes or seconds apart
    "formats": ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"],
    "zero_formats": ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"],
}
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 12,
    "text.parse_math": False,
    "path.simplify": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": _STAND_INS["soft"],
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0.02,
    "axes.ymargin": 0.07,
    "grid.color": _STAND_INS["grid"],
    **{f"{axis}tick.labelcolor": _STAND_INS["soft"] for axis in "xy"},
    **{f"{axis}tick.{kind}.size": 0 for axis in "xy" for kind in ("major", "minor")},
    **{f"{axis}tick.major.pad": 6 for axis in "xy"},
}


class Chart:
    """An axis is of one of the `_KINDS`, or else is the zone of times in microseconds."""

    def __init__(self, x: str, y: str, across: str, up: str, height: float) -> None:
        self._titles, self._across, self._up, self._height = (x, y), across, up, height
        self.is_timed = across not in _KINDS
        self._figure = Figure(layout="constrained", dpi=72, frameon=False)
        self._axes: Any = self._figure.add_subplot(frame_on=True, facecolor="none")
        self._axes.set_xscale(**_SCALES.get(across, {"value": "linear"}))
        self._axes.set_yscale(**_SCALES.get(up, {"value": "linear"}))
        self._legend: dict[tuple[str, str], None] = {}
        self._tips: list[tuple[str, str]] = []
        self.plot: Plot

    def line(self, x: Any, y: Any, paint: str, label: str = "", width: float = 1.8) -> None:
        """NaN breaks it. A point between two breaks becomes a dot."""
        x, y = np.asarray(x), np.asarray(y, float)
        self._axes.plot(self._x(x), y, color=self._paint(paint, label), linewidth=width)
        is_known = np.pad(~np.isnan(y), 1)
        is_alone = is_known[1:-1] & ~is_known[:-2] & ~is_known[2:]
        self.dots(x[is_alone], y[is_alone], paint, size=2.6 * width)

    def band(self, x: Any, low: Any, high: Any, paint: str, opacity: float = 0.22) -> None:
        """Polygons, since `fill_between` refers to its shapes by ids."""
        x, is_known = self._x(x), ~np.isnan(low + high)
        for start, stop in np.flatnonzero(np.diff(is_known, prepend=0, append=0)).reshape(-1, 2):
            if stop - start > 1:
                own = slice(start, stop)
                outline = np.append(x[own], x[own][::-1]), np.append(low[own], high[own][::-1])
                self._axes.fill(*outline, color=self._paint(paint), alpha=opacity, linewidth=0)

    def stems(
        self, x: Any, low: Any, high: Any, paint: str, label: str = "", **style: float
    ) -> None:
        """All in one path, which takes a fraction of the room of as many shapes."""
        if len(x):
            x, breaks = self._x(x), np.full(len(x), np.nan)
            low, high = (np.broadcast_to(end, len(x)) for end in (low, high))
            points = (np.column_stack(each).ravel() for each in ((x, x, x), (low, high, breaks)))
            self._axes.plot(
                *points, color=self._paint(paint, label), solid_capstyle="round", **style
            )

    def dots(
        self, x: Any, y: Any, paint: str, label: str = "", size: float = 5, opacity: float = 1
    ) -> None:
        self.stems(x, y, y, paint, label, linewidth=size, alpha=opacity)

    def point(
        self, x: float, y: float, paint: str, tip: str, anchor: str = "", size: float = 9
    ) -> None:
        """A dot that says what it is under the pointer, and may lead to a part of the page."""
        self.dots([x], [y], "paper", size=size + 3)
        self.dots([x], [y], paint, size=size)
        self._axes.lines[-1].set_gid(self._tip(tip, anchor))

    def tag(self, x: float, y: float, number: int | str, anchor: str = "") -> None:
        """A number of ours, just above a point, unless an earlier one is in the way."""
        self._axes.annotate(
            str(number),
            (float(self._x(x)), y),
            (0, 8),
            textcoords="offset points",
            ha="center",
            color=self._paint("ink"),
            fontweight="bold",
            gid=self._tip("", anchor),
        )

    def steps(self, edges: Array, heights: Array, paint: str, label: str = "") -> None:
        """A histogram."""
        self._axes.stairs(heights, self._x(edges), fill=True, color=self._paint(paint, label))

    def columns(self, x: Array, heights: Array, paint: str) -> None:
        """A histogram of whole numbers that follow one another."""
        edges = np.column_stack([x - 0.42, x + 0.42]).ravel()
        self.steps(edges, np.column_stack([heights, 0 * heights]).ravel()[:-1], paint)

    def rule(self, x: float, label: str) -> None:
        self._axes.axvline(x, color=self._paint("ink", label), linewidth=1.2, linestyle="--")

    def level(self, y: float) -> None:
        self._axes.axhline(y, color=self._paint("soft"), linewidth=0.8)

    def span(self, start: float, stop: float, paint: str) -> None:
        """Its outline keeps it in sight, however short it is."""
        edges = self._x([start, stop])
        self._axes.axvspan(*edges, color=self._paint(paint), alpha=0.16, linewidth=2, zorder=0.9)

    def include(self, y: float) -> None:
        self._axes.update_datalim([(1, y)], updatex=False)
        self._axes.autoscale_view()

    def explain(self, paint: str, label: str) -> None:
        self._paint(paint, label)

    def finish(self) -> None:
        wide, narrow = (self._svg(width, height * self._height) for width, height in _SIZES)
        self.plot = Plot(wide, narrow, *self._titles, list(self._legend))

    def _x(self, x: Any) -> Array:
        return np.asarray(x, float) / (86_400e6 if self.is_timed else 1)

    def _paint(self, name: str, label: str = "") -> str:
        if label:
            self._legend[name, label] = None
        return _STAND_INS[name]

    def _tip(self, tip: str, anchor: str) -> str:
        self._tips.append((tip, anchor))
        return f"tip{len(self._tips) - 1}"

    def _svg(self, width: float, height: float) -> str:
        self._figure.set_size_inches(width / 72, height / 72)
        _set_ticks(self._axes.yaxis, self._up, int(height // 60) + 2)
        if self.is_timed:
            places = dates.AutoDateLocator(self._across, minticks=2, maxticks=width // 75 + 1)
            self._axes.xaxis.set_major_locator(places)
            spelling = dates.ConciseDateFormatter(places, self._across, show_offset=False, **_DATES)
            self._axes.xaxis.set_major_formatter(spelling)
        else:
            _set_ticks(self._axes.xaxis, self._across, int(width // 85) + 1)
        self._thin_tags(width, height)
        self._figure.savefig(text := io.StringIO(), format="svg")
        return _inlined(text.getvalue(), self._tips)

    def _thin_tags(self, width: float, height: float) -> None:
        axes, taken = self._axes, list[tuple[float, float, float]]()
        for tag in axes.texts:
            x, y = (axes.transScale + axes.transLimits).transform(tag.xy) * (
                width - 50,
                height - 40,
            )
            half = 4.5 * len(tag.get_text())
            tag.set_visible(all(abs(x - a) > half + h or abs(y - b) > 13 for a, b, h in taken))
            taken += [(x, y, half)] * tag.get_visible()


@contextmanager
def chart(
    x: str, y: str, across: str = "linear", up: str = "linear", height: float = 1
) -> Iterator[Chart]:
    """A chart, whose `plot` is there after the block. A caller's own settings have no part in it."""
    with matplotlib.style.context(["default", _STYLE]):
        yield (made := Chart(x, y, across, up, height))
        made.finish()


def _set_ticks(axis: Any, kind: str, most: int) -> None:
    if kind == "none":
        axis.set_ticks([])
        return
    low, high = axis.get_view_interval()
    if kind == "log from 0" and high > 10:
        axis.set_major_locator(
            ticker.FixedLocator([0, *10.0 ** np.arange(math.log10(high))], most + 1)
        )
    elif kind == "log" and high > 8 * low:
        between = (1, 2, 5) if math.log10(high / low) * 3 < most + 2 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=between, numticks=most + 2))
    else:
        steps = [1, 2, 5, 10]
        is_whole = kind in ("count", "log from 0") or (kind == "log" and low > 0.8)
        axis.set_major_locator(
            ticker.MaxNLocator(most, steps=steps, integer=is_whole, min_n_ticks=1)
        )
    axis.set_minor_locator(ticker.NullLocator())
    is_large = high >= 10**4
    axis.set_major_formatter(lambda at, _: _tick(at, kind, is_large))


def _tick(value: float, kind: str, is_large: bool) -> str:
    if kind == "share":
        return f"{100 * value:.6g}%"
    for power, suffix in ((12, "T"), (9, "G"), (6, "M"), (3, "k")):
        if is_large and 10**power <= abs(value) < 1e15:
            return f"{value / 10**power:.9g}{suffix}"
    return f"{value:,.9g}"


def _inlined(svg: str, tips: Sequence[tuple[str, str]]) -> str:
    root = ElementTree.fromstring(re.sub(r' xmlns="[^"]*"', "", svg))
    drawing = ElementTree.Element("svg", viewBox=root.attrib["viewBox"])
    drawing.extend(root.findall("g"))
    for element in list(drawing.iter()):
        element.tail, name = None, element.attrib.pop("id", "")
        element.attrib.pop("clip-path", None)  # it would need an id that is unique in the page
        element.text = element.text if element.tag == "text" else None
        if "d" in element.attrib:
            points = re.sub(r"(\.\d)\d+", r"\1", element.attrib["d"])
            element.set("d", re.sub(r"\s*([A-Za-z])\s*", r"\1", points).strip())
        if "style" in element.attrib:
            element.set("style", _restyled(element.attrib["style"]))
        if name.startswith("tip"):
            tip, anchor = tips[int(name[3:])]
            if tip:
                ElementTree.SubElement(element, "title").text = tip
            if anchor:
                element.tag, element.attrib = "a", {"href": f"#{anchor}"}
    return ElementTree.tostring(drawing, encoding="unicode").replace("<g />", "")


def _restyled(style: str) -> str:
    style = re.sub(r"font-family:[^;]*;?", "", style)
    return re.sub(r"#0a0b(\w\w)", lambda found: f"var(--{_NAMES[int(found[1], 16)]})", style)
