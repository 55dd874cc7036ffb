"""Unusual phrases against what was expected and in their context; pairs with what they share."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from motherlode.pipelines.reports import documents
from motherlode.pipelines.reports.blocks import Card, Passage, Picture, Section
from motherlode.pipelines.reports.chart import Chart, chart
from motherlode.pipelines.reports.documents import Document
from motherlode.pipelines.reports.marking import Span, abridged, in_context, joined, marked
from motherlode.pipelines.reports.pictures.counts import visibly
from motherlode.pipelines.reports.pictures.general import sampled
from motherlode.pipelines.reports.result import Result, groups, numbers
from motherlode.pipelines.reports.trace import spread
from motherlode.pipelines.reports.words import figure, named, times
from motherlode.sketches.kernel import Array

_MOST_PHRASES, _MENTIONS, _CANDIDATES, _MOST_DOTS, _MOST_PAIRS, _MOST_MARKS = 8, 2, 300, 1500, 6, 40


def peculiar(result: Result) -> Picture:
    rows, joiner = result.rows, result.joiner
    whole = pc.binary_join_element_wise(rows["x"], rows["y"], pa.scalar(joiner, rows["x"].type))
    rows = rows.append_column("text", whole)
    top = _distinct(rows)
    titles = [
        f"{named(visibly(row['x']))} + {named(visibly(row['y']))}: {times(row['xy_target'])}, "
        f"and {times(row['xy_background'])} in the background"
        for row in top
    ]
    finding = (
        f"{named(visibly(top[0]['text']))} is the most peculiar: its parts are typical of the "
        f"background, and the whole of this text, where it occurs {times(top[0]['xy_target'])}."
    )
    lengths = numbers(
        pc.add(pc.count_substring(whole, joiner), 1) if joiner else pc.utf8_length(whole)
    )
    sections = [
        _target_and_background(rows, top),
        *_in_context(result, top, titles),
        _lengths(result, lengths),
    ]
    return Picture(finding, sections)


def surprise(result: Result) -> Picture:
    rows, top = result.rows, _distinct(result.rows)
    titles = [
        f"{named(visibly(row['text']))}: {times(row['count'])}, where {figure(row['expected'])} were expected"
        for row in top
    ]
    finding = (
        f"{named(visibly(top[0]['text']))} is the most surprising: it occurs "
        f"{times(top[0]['count'])}, where the model expects {figure(top[0]['expected'])}."
    )
    sections = [
        _found_and_expected(rows, top),
        *_in_context(result, top, titles),
        _lengths(result, numbers(rows["length"])),
    ]
    return Picture(finding, sections)


def similar(result: Result) -> Picture:
    options, opened = result.options, result.run.evidence.documents
    firsts = np.sort(np.unique(groups(result.rows, ["pattern"]), return_index=True)[1])
    ranks = np.union1d(firsts[:_MOST_PAIRS], firsts[spread(len(firsts), 5)])
    top = result.rows.take(ranks).to_pylist()
    lefts, rights = ({row[f"{side}_row"] for row in top} for side in ("left", "right"))
    ours = documents.at_rows(opened, lefts if opened.texts.against else lefts | rights)
    theirs = documents.at_rows(opened, rights, True) if opened.texts.against else ours
    cards = []
    for rank, row in zip(ranks + 1, top, strict=True):
        pair = ours.get(row["left_row"]), theirs.get(row["right_row"])
        passages = [_with_pattern(result, each, row["pattern"]) for each in pair if each]
        title = f"{rank}. {named(row['left'])} and {named(row['right'])}: a score of {figure(row['score'])}"
        cards.append(Card(title, passages or [Passage("", abridged(row["pattern"], 300))]))
    places = spread(len(result.rows), 300)
    with chart("rank of the pair", "score", "count", height=0.65) as drawn:
        drawn.line(places + 1, numbers(result.rows["score"].take(places)), "c0")
    finding = (
        f"Documents {named(top[0]['left'])} and {named(top[0]['right'])} are the closest pair, "
        f"with a score of {figure(top[0]['score'])}."
    )
    caption = "What a pair shares is marked."
    caption += " Phrases pair in any order." * bool(options.phrases)
    caption += " Here are the first patterns, and a few later ones." * (len(result.rows) > len(top))
    sections = [Section("The closest pairs", caption, cards)]
    return Picture(
        finding, sections + [Section("How the scores fall", "", [drawn.plot])] * (len(places) > 2)
    )


def pattern_spans(text: str, pattern: str, separator: str | None, joiner: str) -> list[Span]:
    """Where a pattern's blocks lie in one of its two texts. Each phrase is used once."""
    phrases, start = {} if separator else {0: text}, 0
    if separator:
        for phrase in re.split(r"\s", text) if separator == " " else text.split(separator):
            phrases[start + len(phrase) - len(phrase.lstrip())] = phrase.strip()
            start += len(phrase) + len(separator)
    parts = [
        _blocks(part, joiner) for part in (pattern.split(separator) if separator else [pattern])
    ]
    spans = []
    for blocks in sorted(parts, key=lambda blocks: -sum(map(len, blocks))):
        for start, phrase in phrases.items():
            if found := _placed(phrase, blocks, joiner):
                spans += [(start + first, start + stop) for first, stop in found]
                del phrases[start]
                break
    return joined(spans)


def _blocks(pattern: str, joiner: str) -> list[str]:
    """What lies before, between and after its stars."""
    blocks = [""]
    for sign in re.findall(r"\\.|.", pattern, re.DOTALL):
        if sign == "*":
            blocks.append("")
        else:
            blocks[-1] += sign[-1]
    return [block.strip(joiner) for block in blocks]


def _placed(phrase: str, blocks: list[str], joiner: str) -> list[Span]:
    """Each block as early as it can be; the first at the start, and the last at the end."""
    padded, spans, at = joiner + phrase + joiner, [], 0
    for number, block in enumerate(blocks):
        if block:
            whole = joiner + block + joiner
            is_last = number == len(blocks) - 1
            start = padded.find(whole, max(at, (len(padded) - len(whole)) * is_last))
            if start < 0 or (start and not number):
                return []
            at = start + len(joiner + block)
            spans.append((start, start + len(block)))
    return spans


def _with_pattern(result: Result, document: Document, pattern: str) -> Passage:
    options, text = result.options, documents.as_read(result.run.evidence.documents, document.text)
    spans = pattern_spans(text, pattern, options.phrases, result.joiner)
    return marked("", text, spans, _MOST_MARKS)


def _distinct(rows: pa.Table) -> list[dict[str, Any]]:
    """The first phrases that are no mere shift, part or extension of one before."""
    shown: list[dict[str, Any]] = []
    for row in rows.slice(0, _CANDIDATES).to_pylist():
        text = row["text"]
        halves = text[: len(text) * 2 // 3 + 1], text[len(text) // 3 :]
        is_known = any(
            each["text"] in text or any(half in each["text"] for half in halves) for each in shown
        )
        if len(shown) < _MOST_PHRASES and not is_known:
            shown.append(row)
    return shown


def _target_and_background(rows: pa.Table, top: list[dict[str, Any]]) -> Section:
    some = rows.take(spread(len(rows), _MOST_DOTS // 2))

    def counts(*parts: str) -> Array:
        sides = [[some[f"{part}_{side}"] for side in ("background", "target")] for part in parts]
        return np.unique(np.hstack(sides), axis=1)

    axes = "count in the background", "count in the target"
    with chart(*axes, "log from 0", "log from 0") as drawn:
        parts, wholes = counts("x", "y"), counts("xy")
        drawn.dots(parts[0], parts[1], "soft", "the parts, x and y", 5, 0.45)
        drawn.dots(wholes[0], wholes[1], "c0", "the whole, xy", 7, 0.8)
        _number(drawn, top, "xy_background", "xy_target")
    caption = f"A number leads to its context. {sampled(len(some), len(rows))}"
    return Section("Target against background", caption, [drawn.plot])


def _found_and_expected(rows: pa.Table, top: list[dict[str, Any]]) -> Section:
    some = rows.select(["expected", "count"]).take(spread(len(rows), _MOST_DOTS))
    with chart("expected", "found", "log", "log from 0") as drawn:
        size = 6 if len(some) < 200 else 4
        drawn.dots(numbers(some["expected"]), numbers(some["count"]), "c0", size=size, opacity=0.5)
        _number(drawn, top, "expected", "count")
    caption = f"A dot is a phrase. A number leads to its context. {sampled(len(some), len(rows))}"
    return Section("Found against expected", caption, [drawn.plot])


def _number(drawn: Chart, top: list[dict[str, Any]], across: str, up: str) -> None:
    ranks = list(enumerate(top, 1))
    for rank, row in reversed(ranks):  # so that the first lies on top
        drawn.point(row[across], row[up], "c1", visibly(row["text"]), f"phrase-{rank}")
    for rank, row in ranks:
        drawn.tag(row[across], row[up], rank, f"phrase-{rank}")


def _in_context(result: Result, top: list[dict[str, Any]], titles: list[str]) -> list[Section]:
    found = documents.mentions(
        result.run.evidence.documents, [row["text"] for row in top], _MENTIONS
    )
    cards = [
        Card(
            f"{rank}. {title}",
            [in_context("", document.text, start, stop) for document, start, stop in own],
            f"phrase-{rank}",
        )
        for rank, (title, own) in enumerate(zip(titles, found, strict=True), 1)
    ]
    return [Section("In context", "By z-score, without mere variants of an earlier phrase.", cards)]


def _lengths(result: Result, lengths: Array) -> Section:
    counts = np.bincount(lengths.astype(np.int64))[int(lengths.min()) :]
    with chart(f"length in {result.unit}s", "phrases", "count", "count", 0.65) as drawn:
        drawn.columns(lengths.min() + np.arange(len(counts)), counts, "c0")
    return Section("Lengths", "", [drawn.plot])
