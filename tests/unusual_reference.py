"""Slow, obviously right complexity, z-scores, compositions and similarity."""

import math
import re
from collections import Counter
from functools import cache
from itertools import combinations, permutations, product
from operator import getitem

from tests.text_reference import COMPLEMENT, JOINERS, split


def sequences(document, unit="char", both_strands=False):
    """The tuples of units that substrings are taken from. Two strands mean DNA."""
    if not both_strands:
        return [tuple(piece for piece, _ in split(document, unit))]
    strand = (document or "").upper().replace("U", "T")
    return list(map(tuple, re.findall("[ACGT]+", f"{strand} {strand[::-1].translate(COMPLEMENT)}")))


def substrings(documents, longest, **reading):
    """Their counts. That of the empty string is the total length."""
    return Counter(
        units[start:stop]
        for document in documents
        for units in sequences(document, **reading)
        for start in range(len(units))
        for stop in range(start, min(start + longest, len(units)) + 1)
    )


def complexities(documents, max_context=23, estimate="overlapping", against=None, **reading):
    longest = 1 if estimate == "characters" else max_context + 1
    everything = substrings(documents if against is None else against, longest, **reading)
    scores = []
    for document in documents:
        own = substrings([document] if against is None else [], longest, **reading)
        parts = sequences(document, **reading)
        cost = {"substrings": _greedy_bits, "novelty": _novelty}.get(estimate, _overlapping_bits)
        total = sum(cost(units, lambda w: everything[w] - own[w], longest) for units in parts)  # noqa: B023
        scores.append(total / own_length if (own_length := sum(map(len, parts))) else None)
    return scores


def _overlapping_bits(units, f, longest):
    bits = 0
    for at in range(len(units)):
        starts = [
            start for start in range(max(at + 1 - longest, 0), at + 1) if f(units[start : at + 1])
        ]
        odds = f(units[starts[0] : at]) / f(units[starts[0] : at + 1]) if starts else f(()) + 1
        bits += math.log2(odds)
    return bits


def longest_match(units, at, f, longest):
    return max(
        n for n in range(min(longest, len(units) - at) + 1) if not n or f(units[at : at + n])
    )


def _greedy_bits(units, f, longest):
    bits = at = 0
    while at < len(units):
        length = longest_match(units, at, f, longest)
        bits += math.log2(f(()) / f(units[at : at + length]) if length else f(()) + 1)
        at += length or 1
    return bits


def _novelty(units, f, longest):
    matches = (units[at : at + longest_match(units, at, f, longest)] for at in range(len(units)))
    return sum(
        1 - (len(match) / longest) ** 2 * (0.75 if f(match) == 1 else 1) for match in matches
    )


def z_score(string, counts, room, order=0):
    """The expected count, and z."""
    p = counts[string[: order + 1]] / room[order + 1]
    for at in range(order + 1, len(string)):
        p *= counts[string[at - order : at + 1]] / counts[string[at - order : at]]
    expected = room[len(string)] * p
    return expected, (counts[string] - expected) / math.sqrt(expected * (1 - p)) if p < 1 else 0


def _room(counts):
    room = Counter()
    for string, count in counts.items():
        room[len(string)] += count
    return room


def surprises(documents, min_z, min_count, longest, order, sign=1, **reading):
    """(length, count, expected, z) by text."""
    counts, joined = (
        substrings(documents, longest, **reading),
        JOINERS[reading.get("unit", "char")].join,
    )
    room = _room(counts)
    scored = {
        joined(string): (len(string), count, *z_score(string, counts, room, order))
        for string, count in counts.items()
        if count >= min_count and len(string) > order + 1
    }
    return {text: row for text, row in scored.items() if sign * row[-1] >= min_z}


def compositions(target, background, thetas, min_count, longest, **reading):
    """The six counts and z, by (x, y)."""
    ours, theirs = (substrings(side, longest, **reading) for side in (target, background))
    joined, room, found = JOINERS[reading.get("unit", "char")].join, _room(ours), {}

    def is_typical(string, here, there, theta):
        return here[string] * there[()] > theta * (there[string] * here[()])

    for xy, count in ours.items():
        if count >= min_count and is_typical(xy, ours, theirs, thetas[0]):
            for x, y in ((xy[:at], xy[at:]) for at in range(1, len(xy))):
                if all(is_typical(part, theirs, ours, thetas[1]) for part in (x, y)):
                    counts = (side[string] for string in (xy, x, y) for side in (ours, theirs))
                    found[joined(x), joined(y)] = (*counts, z_score(xy, ours, room)[1])
    return found


def phrase_score(ours, theirs, penalty):
    """The best first block, and the best pattern for what follows it."""

    @cache
    def best(i, j):
        if i == len(ours) or j == len(theirs):
            return 0
        sizes = range(1, min(len(ours) - i, len(theirs) - j) + 1)
        blocks = [
            n - penalty + best(i + n, j + n) for n in sizes if ours[i : i + n] == theirs[j : j + n]
        ]
        return max(best(i + 1, j), best(i, j + 1), *blocks)

    return best(0, 0)


def similarity(left, right, penalty, separator=None, unit="char"):
    def phrases(text):
        cut = [part.strip() for part in (text or "").split(separator)] if separator else [text]
        return [sequences(part, unit)[0] for part in cut]

    fewer, more = sorted(map(phrases, (left, right)), key=len)
    scores = [[phrase_score(ours, theirs, penalty) for theirs in more] for ours in fewer]
    orders = permutations(range(len(more)), len(fewer))
    return round(max(sum(map(getitem, scores, order)) for order in orders), 6)


def closest(documents, top, against=None, **options):
    """(left, right, score) for the best of all pairs."""
    rows = range(len(documents))
    pairs = combinations(rows, 2) if against is None else product(rows, range(len(against)))
    scored = [
        (i, j, similarity(documents[i], (against or documents)[j], **options)) for i, j in pairs
    ]
    return sorted((pair for pair in scored if pair[2] > 0), key=lambda pair: -pair[2])[:top]
