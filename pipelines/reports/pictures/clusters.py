"""Clusters among a sample of their records, and what sets each apart."""

from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.pipelines.job import counted
from motherlode.pipelines.reports import records
from motherlode.pipelines.reports.blocks import COLOURS, Picture, Plot, Section, Table, colour
from motherlode.pipelines.reports.chart import chart
from motherlode.pipelines.reports.pictures.general import cut_off
from motherlode.pipelines.reports.result import Result, groups, leading, numbers, subject
from motherlode.pipelines.reports.words import figure, named, percent, spelled
from motherlode.pipelines.writers.printable import quantity
from motherlode.sketches import Birch
from motherlode.sketches.kernel import Array

_SAMPLE, _MOST_CLUSTERS, _MOST_ROWS, _MOST_COLUMNS, _MOST_TAGS = 2500, 150, 15, 8, 30
_DEVIATIONS, _SHADES = (-0.5, 0.5, 1), ("below", "", "s1", "s3")  # between those, in turn


def cluster(result: Result) -> Picture:
    model, keys = result.summary, result.keys
    rows = result.rows if result.has("center") else model.result()
    if not len(rows):
        return Picture("", ())
    if keys:
        codes = groups(rows, keys)
        rows = rows.filter(codes == np.bincount(codes, numbers(rows["size"])).argmax())
    top, total = leading(rows, "size", _MOST_CLUSTERS).to_pylist(), numbers(rows["size"]).sum()
    names, centers = result.blank.features.names, np.array([row["center"] for row in top], float)
    sizes = np.array([row["size"] for row in top], float)
    is_whole = isinstance(model, Birch) and not result.run.is_timed
    sample = _sample(result, names) if is_whole and not records.obstacle(result) else centers[:0]
    usual = np.nansum(centers * sizes[:, None], axis=0) / sizes.sum()
    apart = np.sqrt(np.nansum((centers - usual) ** 2 * sizes[:, None], axis=0) / sizes.sum())
    spreads = (
        np.sqrt(np.nansum((sample - usual) ** 2, axis=0) / len(sample)) if len(sample) else apart
    )
    spreads = np.where(spreads > 0, spreads, 1)
    scales = model.grouping().scales if is_whole else 1 / spreads
    telling = np.argsort(-apart * (1 / spreads if len(sample) else scales), kind="stable")
    caption = cut_off(len(top), len(rows)) + records.obstacle(result)
    if len(sample):
        caption += f"Large dots are centres, and small ones {counted(len(sample), 'record')} drawn at random."
    caption += f" Of {len(names)} columns, these two part the clusters best." * (len(names) > 2)
    whose = f" of {subject(top[0], keys)}" * bool(keys)
    finding = (
        f"The records{whose} form {counted(len(rows), 'cluster')}; the largest holds "
        f"{percent(sizes[0] / total)} of them."
    )
    drawn = _map(top, names, np.sort(telling[:2]), centers, sample, scales)
    shades = "Yellow is above the average of all records, and blue below."
    table = _centers(
        top, total, names, np.sort(telling[:_MOST_COLUMNS]), (centers - usual) / spreads
    )
    return Picture(
        finding,
        [
            Section(f"The clusters{whose}", caption, [drawn]),
            Section("Their centres", cut_off(len(table.rows), len(rows)) + shades, [table]),
        ],
    )


def _sample(result: Result, names: list[str]) -> Array:
    """Uniform: the records that draw the lowest lots."""
    chance, lots, sample = np.random.default_rng(0), np.zeros(0), np.zeros((0, len(names)))
    for some in records.records(result.run, (), names):
        drawn = chance.random(len(some.rows))
        low = np.flatnonzero(drawn < (lots[-1] if len(lots) == _SAMPLE else 1))
        low = low[np.argsort(drawn[low])[:_SAMPLE]]
        few = records.Records(some.batch.take(pa.array(low)), some.rows[low])
        lots = np.append(lots, drawn[low])
        kept = np.argsort(lots)[:_SAMPLE]
        sample = np.vstack([sample, np.column_stack(list(map(few.values, names)))])
        lots, sample = lots[kept], sample[kept]
    return sample


def _map(
    top: list[dict[str, Any]],
    names: list[str],
    axes: Array,
    centers: Array,
    sample: Array,
    scales: Array,
) -> Plot:
    """With one column, the other axis is the clusters' size."""
    nearest = np.argmin([np.nansum(((sample - each) * scales) ** 2, axis=1) for each in centers], 0)
    sizes = np.array([row["size"] for row in top], float)
    places = np.column_stack([centers[:, axes], sizes])[:, :2]
    dots = np.column_stack([sample[:, axes], sizes[nearest]])[:, :2]
    titles = [*(named(names[axis]) for axis in axes), "size"]
    with chart(titles[0], titles[1], height=1.35) as drawn:
        paints = _paints(places)
        for paint in range(COLOURS):
            own = dots[(paints[nearest] == paint) & ~np.isnan(dots).any(axis=1)]
            drawn.dots(own[:, 0], own[:, 1], colour(paint), size=3.5, opacity=0.5)
        for rank, (row, (x, y), paint) in enumerate(zip(top, places, paints, strict=True)):
            if not np.isnan(x + y):
                tip = f"cluster {row['cluster']}: {figure(row['size'])} records"
                drawn.point(x, y, colour(paint), tip, size=7 + 5 * (row["size"] / sizes[0]) ** 0.5)
                if rank < _MOST_TAGS:
                    drawn.tag(x, y, row["cluster"])
    return drawn.plot


def _paints(places: Array) -> Array:
    """Each takes the colour whose nearest cluster is farthest."""
    places = np.nan_to_num(places)
    places, paints = places / (np.ptp(places, axis=0) + 1e-300), np.zeros(len(places), np.int64)
    for n, place in enumerate(places):
        room = np.full(COLOURS, np.inf)
        np.minimum.at(room, paints[:n], np.hypot(*(places[:n] - place).T))
        paints[n] = room.argmax()
    return paints


def _centers(
    top: list[dict[str, Any]], total: float, names: list[str], columns: Array, deviations: Array
) -> Table:
    def cell(value: float | None, deviation: float) -> tuple[str, str]:
        if value is None:
            return "null", "null"
        return quantity(value), _SHADES[np.searchsorted(_DEVIATIONS, deviation)]

    rows = [
        [
            (str(row["cluster"]), ""),
            (percent(row["size"] / total), ""),
            *(cell(row["center"][column], own[column]) for column in columns),
        ]
        for row, own in zip(top[:_MOST_ROWS], deviations, strict=False)
    ]
    titles = ["cluster", "share", *(spelled(names[column], 24) for column in columns)]
    return Table([(title, True) for title in titles], rows)
