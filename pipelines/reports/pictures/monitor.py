"""A top K as it changes, and the messages that this takes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.job import counted
from motherlode.pipelines.reports.blocks import COLOURS, Picture, Plot, Ranks, Section, colour
from motherlode.pipelines.reports.chart import chart
from motherlode.pipelines.reports.pictures.general import cut_off, ranked
from motherlode.pipelines.reports.result import (
    Result,
    groups,
    label,
    leading,
    numbers,
    subject,
)
from motherlode.pipelines.reports.trace import spread
from motherlode.pipelines.reports.words import percent
from motherlode.pipelines.wrappers import each_of

_MOST_BARS, _POINTS = 12, 200


def monitor(result: Result) -> Picture:
    now = result.summary.result()
    names = now.column_names[:-1]
    top = leading(now, "count", _MOST_BARS).to_pylist()
    bars = [ranked(row, label(row, names), "count") for row in top]
    sections = [Section("The top at the end", cut_off(len(top), len(now)), [Ranks(bars)])]
    monitors = each_of(result.summary)
    messages, seen = sum(each.messages for each in monitors), result.summary.records
    finding = (
        f"{subject(top[0], names)} ends on top, and keeping track took {counted(messages, 'message')}: "
        f"{percent(messages / seen)} of forwarding every record."
    )
    if result.has("change") and not (result.keys or result.options.time):
        rows = result.rows.take(spread(len(result.rows), _POINTS))
        with chart("row", "messages so far", "count", "count", 0.7) as drawn:
            drawn.line(np.append(rows["row"], seen), np.append(rows["messages"], messages), "c0")
        spells = _spells(result.rows, result.before("count")[2:], seen)
        sections[:0] = [Section("In the top", "Those that were in it longest.", [spells])]
        sections.append(Section("Messages", "Known at each change of the top.", [drawn.plot]))
    return Picture(finding, sections)


def _spells(changes: pa.Table, names: list[str], end: int) -> Plot:
    """A lane for each item, drawn where it is in the top."""
    codes, rows = groups(changes, names), numbers(changes["row"])
    enters = pc.equal(changes["change"], "enters").to_numpy()
    stays = np.bincount(codes, np.where(enters, end - rows, rows - end))
    x = np.linspace(rows[0], end, 2 * _POINTS)
    with chart("row", "items, as in the legend", "count", "none", 0.7) as drawn:
        for lane, code in enumerate(np.argsort(-stays, kind="stable")[:COLOURS]):
            own = np.flatnonzero(codes == code)
            is_in = np.append(~enters[own[0]], enters[own])[np.searchsorted(rows[own], x, "right")]
            name = label(changes.slice(own[0], 1).to_pylist()[0], names)
            drawn.line(x, np.where(is_in, -lane, np.nan), colour(lane), name, 6)
    return drawn.plot
