"""The most similar pairs of texts, exactly, without aligning more than a few of them.

A pattern of c units in b blocks has g = c - b bigrams, so it scores (1 - s)c + sg at penalty s.
Ever dearer bounds on c and g each drop the pairs that cannot reach the top so far: the lengths;
a bitmap of the bigrams (Sandes et al. 2017); then the longest common subsequences of
the bigrams and of the units, or their shared counts if phrases may change places.
"""

from typing import NamedTuple

import numpy as np

from motherlode.sketches.kernel import I64, U64, Array, count_ones, inline, kernel
from motherlode.sketches.text.alignment import WORTH, Aligner, similarity
from motherlode.sketches.text.phrases import Coded
from motherlode.sketches.text.units import ODD, scramble

_WORDS = 8  # of a bitmap
_BLOCK = 256  # texts whose bitmaps lie together, word by word, to be compared at once
_CACHED_BLOCKS = 16
_NO_PAIR = 2**63 - 1
_NEAR = WORTH * 85 // 100


class _Side(NamedTuple):
    """Texts from the longest to the shortest."""

    numbers: Array
    lengths: Array
    bitmaps: Array  # [block, word, text]
    hidden: Array  # bigrams whose bit another had set


class _Probe(NamedTuple):
    """The text that others are compared with."""

    rows: Array  # by code: its row below, or 0 if the text lacks it
    places: Array  # a bit for each unit where the code stands
    counts: Array  # [row, 0]: how often it stands there; [row, 1]: how many of those are taken
    steps: Array  # a row of the subsequence table, as the bits where it does not rise
    bounds: Array  # for a block


class _Top(NamedTuple):
    """A heap with the worst pair first. Of equal scores, the earlier pair is better."""

    scores: Array
    pairs: Array  # the lower number, shifted left, and the higher
    least_per_unit: int  # of the longer text: a pair that cannot score so much is passed over


def closest(
    coded: Coded, room: Aligner, split: int, top: int, floor: int, only_near: bool = False
) -> tuple[Array, Array]:
    """The best pairs that score at least `floor`, and their scores, in no order.

    With a `split`, only pairs of a text before it and one from it on. With `only_near`, only near
    copies are sure to be tried: they are quick to find, and give a floor for the full search.
    """
    lengths, codes = np.diff(coded.phrases[coded.texts]), _codes(coded)
    ours = _side(coded, lengths, np.arange(split or len(lengths)), codes)
    theirs = _side(coded, lengths, np.arange(split, len(lengths)), codes) if split else ours
    size = min(top, len(ours.numbers) * len(theirs.numbers))
    best = _Top(np.full(size, floor, I64), np.full(size, _NO_PAIR), _NEAR * only_near)
    rows, words = 2 * lengths.max() + 1, lengths.max() // 64 + 1
    tables = np.zeros((rows, words), U64), np.zeros((rows, 2), I64), np.empty(words, U64)
    probe = _Probe(np.zeros(codes, np.int32), *tables, np.empty(_BLOCK, np.int32))
    _search(coded, room, ours, theirs, not split, probe, best)
    found = best.pairs != _NO_PAIR
    return np.column_stack(np.divmod(best.pairs[found], 2**32)), best.scores[found]


def _codes(coded: Coded) -> int:
    return int(max(coded.units.max(), coded.bigrams.max())) + 1


def _side(coded: Coded, lengths: Array, numbers: Array, codes: int) -> _Side:
    numbers = numbers[np.argsort(-lengths[numbers], kind="stable")]
    blocks = -(-len(numbers) // _BLOCK)
    padded = np.zeros((2, blocks * _BLOCK), np.int32)
    padded[0, : len(numbers)] = lengths[numbers]
    side = _Side(numbers, padded[0], np.zeros((blocks, _WORDS, _BLOCK), U64), padded[1])
    _draw_bitmaps(coded, side, np.zeros(codes, I64))
    return side


@inline
def _span(coded: Coded, text: int) -> tuple[int, int]:
    first, stop = coded.texts[U64(text)], coded.texts[U64(text + 1)]
    return coded.phrases[U64(first)], coded.phrases[U64(stop)]


@kernel
def _draw_bitmaps(coded: Coded, side: _Side, seen: Array) -> None:
    """The nth occurrence of a bigram has a bit of its own."""
    for text in range(len(side.numbers)):
        first, stop = _span(coded, side.numbers[text])
        for code in coded.bigrams[first:stop]:
            seen[code] += 1
            bit = I64(scramble(U64(code << 16 | seen[code]) * ODD) % U64(64 * _WORDS))
            at, mask = (text // _BLOCK, bit >> 6, text % _BLOCK), U64(code != 0) << U64(bit & 63)
            side.hidden[text] += side.bitmaps[at] & mask != 0
            side.bitmaps[at] |= mask
        for code in coded.bigrams[first:stop]:
            seen[code] = 0


@inline
def _bound(penalty: int, units: int, bigrams: int) -> int:
    bigrams = min(bigrams, units - 1)
    return max(WORTH - penalty, 0) * units + min(penalty, WORTH) * bigrams


@inline
def _bound_block(
    penalty: int, least: int, ours: _Side, text: int, theirs: _Side, block: int, bounds: Array
) -> int:
    """Bound a text's score with each of a block, and give the highest. This loop is vectorised."""
    highest, length, hidden = np.int32(0), ours.lengths[text], ours.hidden[text]
    own = ours.bitmaps[text // _BLOCK, :, text % _BLOCK]
    w0, w1, w2, w3, w4, w5, w6, w7 = own[0], own[1], own[2], own[3], own[4], own[5], own[6], own[7]
    maps = theirs.bitmaps[block]
    for n in range(_BLOCK):
        shared = count_ones(maps[0, n] & w0) + count_ones(maps[1, n] & w1)
        shared += count_ones(maps[2, n] & w2) + count_ones(maps[3, n] & w3)
        shared += count_ones(maps[4, n] & w4) + count_ones(maps[5, n] & w5)
        shared += count_ones(maps[6, n] & w6) + count_ones(maps[7, n] & w7)
        other = U64(block * _BLOCK + n)
        shared += min(hidden, theirs.hidden[other])
        shorter, longer = min(length, theirs.lengths[other]), max(length, theirs.lengths[other])
        bound = _bound(penalty, shorter, shared)
        bounds[n] = kept = np.int32(bound if bound >= least * longer else 0)
        highest = max(highest, kept)
    return I64(highest)


@inline
def _set_probe(coded: Coded, text: int, probe: _Probe) -> None:
    (first, stop), used = _span(coded, text), 0
    for codes in (coded.units, coded.bigrams):
        for at in range(stop - first):
            code = codes[first + at]
            if code and not probe.rows[code]:
                used += 1
                probe.rows[code], probe.counts[used, 0] = used, 0
                for word in range((stop - first + 63) >> 6):
                    probe.places[used, word] = 0
            if code:
                probe.places[probe.rows[code], at >> 6] |= U64(1) << U64(at & 63)
                probe.counts[probe.rows[code], 0] += 1


@inline
def _clear_probe(coded: Coded, text: int, probe: _Probe) -> None:
    first, stop = _span(coded, text)
    for at in range(first, stop):
        probe.rows[coded.units[at]] = probe.rows[coded.bigrams[at]] = 0


@inline
def _subsequence(probe: _Probe, words: int, codes: Array) -> int:
    """The longest that the codes have in common with the probe, 64 cells at a step."""
    first = ~U64(0)
    for word in range(1, words):
        probe.steps[word] = first
    for code in codes:
        row = U64(probe.rows[U64(code)])
        matched = first & probe.places[row, 0]
        total = first + matched
        first, carry = total | first - matched, total < first
        for word in range(1, words):
            steps = probe.steps[U64(word)]
            matched = steps & probe.places[row, U64(word)]
            total = steps + matched + U64(carry)
            probe.steps[U64(word)] = total | steps - matched
            carry = total < steps or (carry and total == steps)
    length = count_ones(~first)
    for word in range(1, words):
        length += count_ones(~probe.steps[word])
    return length


@inline
def _overlap(probe: _Probe, codes: Array) -> int:
    """How many of the codes the probe has too, in any order."""
    shared = 0
    for code in codes:
        row = U64(probe.rows[U64(code)])
        shared += probe.counts[row, 1] < probe.counts[row, 0]
        probe.counts[row, 1] += 1
    for code in codes:
        probe.counts[U64(probe.rows[U64(code)]), 1] = 0
    return shared


@inline
def _is_worse(top: _Top, at: int, score: int, pair: int) -> bool:
    return top.scores[at] < score or (top.scores[at] == score and top.pairs[at] > pair)


@inline
def _replace_worst(top: _Top, score: int, pair: int) -> None:
    at, child = 0, 1
    while child < len(top.scores):
        if child + 1 < len(top.scores):
            child += _is_worse(top, child + 1, top.scores[child], top.pairs[child])
        if not _is_worse(top, child, score, pair):
            break
        top.scores[at], top.pairs[at] = top.scores[child], top.pairs[child]
        at, child = child, 2 * child + 1
    top.scores[at], top.pairs[at] = score, pair


@kernel
def _try_pair(coded: Coded, room: Aligner, probe: _Probe, text: int, other: int, top: _Top) -> None:
    (start, end), (first, stop) = _span(coded, text), _span(coded, other)
    is_ordered = (
        coded.texts[text + 1] + coded.texts[other + 1] == coded.texts[text] + coded.texts[other] + 2
    )
    pair, words = min(text, other) << 32 | max(text, other), (end - start + 63) >> 6
    units = bigrams = min(end - start, stop - first)
    least = top.least_per_unit * max(end - start, stop - first)
    # Bigrams, then units. Long texts have their bigrams counted first, which is quicker.
    for step in range(0 if is_ordered and words > 2 else 1, 3):
        codes = (coded.bigrams if step < 2 else coded.units)[first:stop]
        shared = (
            _subsequence(probe, words, codes) if is_ordered and step else _overlap(probe, codes)
        )
        units, bigrams = (units, shared) if step < 2 else (shared, bigrams)
        bound = _bound(room.penalty, units, bigrams)
        if bound < least or not _is_worse(top, 0, bound, pair):
            return
    score = similarity(coded, room, text, other)
    if _is_worse(top, 0, score, pair):
        _replace_worst(top, score, pair)


@inline
def _try_text(
    coded: Coded,
    room: Aligner,
    ours: _Side,
    text: int,
    theirs: _Side,
    first: int,
    stop: int,
    probe: _Probe,
    top: _Top,
) -> None:
    number, least, is_set = ours.numbers[text], top.least_per_unit, False
    for start in range(first, stop, _BLOCK):
        block = start // _BLOCK
        if (
            _bound_block(room.penalty, least, ours, text, theirs, block, probe.bounds)
            < top.scores[0]
        ):
            continue
        for n in range(min(_BLOCK, stop - start)):
            other = theirs.numbers[U64(start + n)]
            if _is_worse(top, 0, probe.bounds[n], min(number, other) << 32 | max(number, other)):
                if not is_set:
                    _set_probe(coded, number, probe)
                    is_set = True
                _try_pair(coded, room, probe, number, other, top)
    if is_set:
        _clear_probe(coded, number, probe)


@inline
def _may_lead(room: Aligner, side: _Side, text: int, top: _Top) -> bool:
    return _bound(room.penalty, side.lengths[text], side.lengths[text]) >= top.scores[0]


@kernel
def _search(
    coded: Coded, room: Aligner, ours: _Side, theirs: _Side, is_same: bool, probe: _Probe, top: _Top
) -> None:
    step = _BLOCK * _CACHED_BLOCKS
    for first in range(0, len(theirs.numbers), step):
        for text in range(first + 1 if is_same else 0, len(ours.numbers)):
            if not (_may_lead(room, ours, text, top) and _may_lead(room, theirs, first, top)):
                break
            stop = min(first + step, text if is_same else len(theirs.numbers))
            _try_text(coded, room, ours, text, theirs, first, stop, probe, top)
