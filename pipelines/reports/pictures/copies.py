"""Copied text: the spectrum with the passages behind its spikes, and documents with copies marked."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from motherlode.pipelines.job import counted
from motherlode.pipelines.reports import documents, words
from motherlode.pipelines.reports.blocks import Card, Passage, Picture, Plot, Ranks, Section
from motherlode.pipelines.reports.chart import chart
from motherlode.pipelines.reports.documents import Document
from motherlode.pipelines.reports.marking import abridged, covered, marked, occurrences
from motherlode.pipelines.reports.pictures.general import MOST_BARS, cut_off, ranked, sampled
from motherlode.pipelines.reports.result import Result, numbers
from motherlode.pipelines.reports.trace import spread
from motherlode.pipelines.reports.words import figure, percent, times
from motherlode.pipelines.writers.passages import variants
from motherlode.transforms.plans.text.exhibits import BANDS, spikes_of

_MOST_PASSAGES, _MOST_DOCUMENTS, _SEARCHED, _MOST_DOTS, _ROOM = 6, 3, 200, 1200, 320
_UNREAD = f"No document is quoted: none lies in the first {documents.MOST_BYTES // 10**6} MB."


def spectrum(result: Result) -> Picture:
    spikes, passages = spikes_of(result.rows).to_pylist(), result.run.evidence.exhibits
    cards = []
    for spike in spikes:
        frequency = spike["frequency"]
        own = [row for row in passages if row["count"] == frequency]
        own.sort(key=lambda row: -row["length"])
        quoted = [_quoted(result, own[n]) for n in variants([row["text"] for row in own], 3)]
        none = Passage("Only short strings; repeats with a low --min-length lists them.", ())
        title = f"{frequency:,} copies: {figure(spike['spike'])} times as high as its neighbours"
        cards.append(Card(title, quoted or [none], f"spike-{frequency}"))
    caption = (
        "F(f) counts the occurrences of all substrings that occur exactly f times. Natural text gives "
        "a smooth curve, and copies make spikes."
    )
    caption += " A number leads to its passages." * bool(spikes)
    sections = [Section("The spectrum", caption, [_spectrum(result.rows, spikes)])]
    if not spikes:
        return Picture("No number of copies stands out: the spectrum is smooth.", sections)
    finding = (
        f"Some text occurs exactly {times(spikes[0]['frequency'])}: the spectrum stands "
        f"{figure(spikes[0]['spike'])} times as high there as nearby."
    )
    return Picture(
        finding, [*sections, Section("The longest passages behind the spikes", "", cards)]
    )


def repeats(result: Result) -> Picture:
    rows, opened = result.rows, result.run.evidence.documents
    listed = rows.slice(0, _SEARCHED).to_pylist()
    texts = [row["text"] for row in listed]
    shown = variants(texts, _MOST_PASSAGES)
    cards = [
        Card(
            f"{rank}. {listed[n]['count']:,} copies in {counted(listed[n]['documents'], 'document')}"
            + f", and {counted(folded, 'variant')}" * bool(folded),
            [_quoted(result, listed[n])],
            f"repeat-{rank}",
        )
        for rank, (n, folded) in enumerate(shown.items(), 1)
    ]
    some = rows.select(["length", "count"]).take(spread(len(rows), _MOST_DOTS))
    with chart(f"length in {result.unit}s", "copies", "log", "log", 0.8) as drawn:
        drawn.dots(numbers(some["length"]), numbers(some["count"]), "c0", size=6, opacity=0.5)
        for rank, n in enumerate(shown, 1):
            place = listed[n]["length"], listed[n]["count"]
            drawn.point(*place, "c1", f"passage {rank}", f"repeat-{rank}")
            drawn.tag(*place, rank, f"repeat-{rank}")
    homes = Counter[int]()
    for row in listed:
        homes.update({place["row"]: row["length"] for place in row["places"]})
    firsts = [listed[n]["places"][0]["row"] for n in shown]
    candidates = documents.at_rows(opened, {*firsts, *(row for row, _ in homes.most_common(5))})
    passages = _most_telling(
        [_with_marks(result, each, texts, "repeated") for each in candidates.values()]
    )
    finding = (
        f"The largest repeat is a passage of {result.options.length(listed[0]['length'])} that "
        f"occurs {times(listed[0]['count'])}, in {counted(listed[0]['documents'], 'document')}."
    )
    dots = "A dot is a repeat. A number leads to its text. "
    marks = f"The marks are the top {counted(len(listed), 'repeat')}." if passages else _UNREAD
    return Picture(
        finding,
        [
            Section("Documents with their repeats marked", marks, passages),
            Section("The passages", "By the text that their copies take up.", cards),
            Section("Copies against length", dots + sampled(len(some), len(rows)), [drawn.plot]),
        ],
    )


def templates(result: Result) -> Picture:
    listed = result.rows.slice(0, _SEARCHED).to_pylist()
    chosen = [
        listed[n] for n in variants(["".join(row["parts"]) for row in listed], _MOST_DOCUMENTS)
    ]
    homes = documents.with_ids(result.run.evidence.documents, [row["id"] for row in chosen])
    cards = []
    for row in chosen:
        if home := homes.get(row["id"]):
            passages = [_with_marks(result, home, row["parts"][:_SEARCHED], "template")[1]]
        else:
            passages = [Passage("", abridged(part, _ROOM, "mark")) for part in row["parts"][:8]]
        cards.append(Card(f"Template {row['template']}: {_extent(result, row)}", passages))
    bars = [
        ranked(row, f"template {row['template']}", "documents", _parts(result, row))
        for row in listed[: MOST_BARS // 2]
    ]
    first = listed[0]
    finding = (
        f"{first['documents']:,} of {counted(result.answer.records, 'document')} share a template "
        f"of {_parts(result, first)}."
    )
    caption = cut_off(len(bars), len(result.rows)) + "The one that covers most text comes first."
    sections = [Section("Templates in their documents", "What is marked is fixed text.", cards)]
    if len(bars) > 1:
        sections.append(
            Section("Documents with each template", caption, [Ranks(bars, result.answer.records)])
        )
    return Picture(finding, sections)


def strip(result: Result) -> Picture:
    (cuts,) = result.run.evidence.exhibits
    changed, documents_read = int(cuts.shares.sum()), result.answer.records
    if not changed:
        return Picture(f"Nothing was cut from the {counted(documents_read, 'document')}.", ())
    finding = (
        f"{percent(cuts.removed / cuts.length)} of the text was cut: {counted(cuts.removed, 'character')} "
        f"in {changed:,} of {counted(documents_read, 'document')}."
    )
    with chart(
        "share of its text that a document lost", "documents", "share", "count", 0.8
    ) as drawn:
        drawn.steps(np.linspace(0, 1, BANDS + 1), cuts.shares, "c0")
        if (limit := result.options.drop_above) is not None:
            drawn.rule(limit, "those past --drop-above are left out")
    passages = [
        marked(
            f"{words.document(each.id)} lost {percent(each.removed / each.length)} of "
            f"{counted(each.length, 'character')}",
            each.text,
            each.spans,
        )
        for each in cuts.examples
    ]
    caption = (
        f"The {counted(documents_read - changed, 'document')} that lost nothing are not counted."
    )
    return Picture(
        finding,
        [
            Section(
                "How much each document lost", caption * (changed < documents_read), [drawn.plot]
            ),
            Section("Documents with their cuts marked", "What is marked was cut.", passages),
        ],
    )


def _spectrum(rows: pa.Table, spikes: list[dict[str, Any]]) -> Plot:
    """Of the frequencies that share a column of the plot, the highest is drawn."""
    x, y = numbers(rows["frequency"]), numbers(rows["occurrences"])
    order = np.argsort(-y, kind="stable")
    columns = (np.log(x[order]) / np.log(x.max() + 1) * 400).astype(np.int64)
    kept = order[np.unique(columns, return_index=True)[1]]
    with chart("f, the number of copies", "F(f)", "log", "log") as drawn:
        drawn.line(x[kept], y[kept], "c0", width=1.2)
        for spike in spikes:
            place = spike["frequency"], spike["occurrences"]
            anchor = f"spike-{spike['frequency']}"
            drawn.point(*place, "alert", f"{spike['frequency']:,} copies", anchor)
            drawn.tag(*place, f"{spike['frequency']:,}", anchor)
    return drawn.plot


def _quoted(result: Result, row: dict[str, Any]) -> Passage:
    where = "".join(f", first in {words.document(place['id'])}" for place in row["places"][:1])
    return Passage(result.options.length(row["length"]) + where, abridged(row["text"], _ROOM))


def _with_marks(
    result: Result, document: Document, passages: list[str], noun: str
) -> tuple[float, Passage]:
    """After the share that is marked."""
    text = documents.as_read(result.run.evidence.documents, document.text)
    spans = occurrences(text, passages)
    share = covered(spans) / (len(text) or 1)
    start = "the first " * (len(document.text) == documents.LONGEST)
    whole = start + counted(len(text), "character")
    title = f"{words.document(document.id)}: {percent(share)} of {whole} is {noun}"
    return share, marked(title, text, spans)


def _most_telling(candidates: list[tuple[float, Passage]]) -> list[Passage]:
    """Those that are part copy and part their own."""
    ordered = sorted((each for each in candidates if each[0]), key=lambda each: abs(each[0] - 0.5))
    return [passage for _, passage in ordered[:2]]


def _parts(result: Result, row: dict[str, Any]) -> str:
    return f"{result.options.length(row['length'])} in {counted(len(row['parts']), 'part')}"


def _extent(result: Result, row: dict[str, Any]) -> str:
    return f"{_parts(result, row)}, shared by {counted(row['documents'], 'document')}"
