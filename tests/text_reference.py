"""Slow, obviously right text analyses, and small corpora full of repeats to try them on."""

import random
import re
from collections import Counter, defaultdict

COMPLEMENT = str.maketrans("ACGT", "TGCA")
JOINERS = {"char": "", "word": " ", "line": "\n"}


def split(document, unit):
    """(unit, the offset where it starts) for each unit of a document."""
    document = document or ""
    if unit == "char":
        return [(character, offset) for offset, character in enumerate(document)]
    pattern = r"[^ \t-\r]+" if unit == "word" else r"[^\n]*\n|[^\n]+"
    found = re.finditer(pattern, document)
    return [(match[0].removesuffix("\n").removesuffix("\r"), match.start()) for match in found]


def occurrences(documents, unit="char", both_strands=False, shortest=1, longest=None):
    """Each substring, as a tuple of units, with all its (row, offset, strand, before, after)."""
    found = defaultdict(list)
    for row, document in enumerate(documents):
        strands = {"+": document}
        if both_strands:
            strands["-"] = (document or "")[::-1].translate(COMPLEMENT)
        for strand, text in strands.items():
            pairs = split(text, unit)
            padded = [object(), *(piece for piece, _ in pairs), object()]
            for start in range(len(pairs)):
                last = min(len(pairs), start + (longest or len(pairs)))
                for stop in range(start + shortest, last + 1):
                    offset = pairs[start][1] if strand == "+" else len(pairs) - stop
                    place = row, offset, strand, padded[start], padded[stop + 1]
                    found[tuple(padded[start + 1 : stop + 1])].append(place)
    return found


def counted(pieces, places, unit):
    documents = len({place[0] for place in places})
    text = JOINERS[unit].join(pieces)
    return {"text": text, "length": len(pieces), "count": len(places), "documents": documents}


def ngrams(documents, shortest, longest, min_count=1, unit="char", both_strands=False):
    found = occurrences(documents, unit, both_strands, shortest, longest)
    rows = [counted(*item, unit) for item in found.items() if len(item[1]) >= min_count]
    return sorted(rows, key=lambda row: (-row["count"], -row["length"], row["text"]))


def spectrum(documents, min_length=1, unit="char", both_strands=False):
    return Counter(map(len, occurrences(documents, unit, both_strands, min_length).values()))


def repeats(documents, min_length, min_count=2, unit="char", both_strands=False, against=None):
    rows, skipped = [], len(against or ())
    everything = [*(against or ()), *documents]
    for pieces, places in occurrences(everything, unit, both_strands, min_length).items():
        is_maximal = all(len({place[side] for place in places}) > 1 for side in (3, 4))
        ours = [(row - skipped, *rest) for row, *rest in places if row >= skipped]
        theirs = [place for place in places if place[0] < skipped]
        if is_maximal and len(places) >= min_count and ours and (theirs or against is None):
            row = counted(pieces, places, unit) | {"score": (len(places) - 1) * len(pieces)}
            row["places"] = located(ours, both_strands)
            if against is not None:
                row |= {
                    "against_count": len(theirs),
                    "against_places": located(theirs, both_strands),
                }
            rows.append(row)
    return sorted(rows, key=lambda row: (-row["score"], -row["length"], row["text"]))


def located(places, both_strands):
    return [
        {"id": str(row), "row": row, "offset": offset}
        | ({"strand": strand} if both_strands else {})
        for row, offset, strand, *_ in places[:5]
    ]


def strip(documents, min_length, min_count=2, keep="first", unit="char", against=None):
    """The documents after the cuts. By character, only for text without spaces."""
    skipped, cut = len(against or ()), defaultdict(set)
    everything = [*(against or ()), *documents]
    for places in occurrences(everything, unit, False, min_length, min_length).values():
        if len(places) < min_count or (against is not None and places[0][0] >= skipped):
            continue
        first_end = None
        for row, offset, *_ in places:
            starts = [start for _, start in split(everything[row], unit)] + [len(everything[row])]
            end = starts[starts.index(offset) + min_length]
            first_end = first_end or (row, end)
            if keep == "none" or first_end <= (row, offset):
                cut[row].update(range(offset, end))
    return [
        document and "".join(c for at, c in enumerate(document) if at not in cut[skipped + row])
        for row, document in enumerate(documents)
    ]


ALPHABETS = {
    "char": ["ab", "abc", "a\0\x7f", "あいa", "aé😀😁", "abcdefgh"],
    "word": [["a ", "b ", "ab ", "あ\n", "い  "], ["cat ", "category ", "categorical\t", " ", "a"]],
    "line": [["a\n", "a b\n", "\n", "a\r\n", "a much longer line\n", "あ"]],
    "dna": ["ACGT", "AT"],
}


def corpus(seed, kind="char", documents=8, pieces=5):
    """Documents spliced from shared passages, periodic stretches and noise; some null or empty."""
    chance = random.Random(seed)
    alphabet = chance.choice(ALPHABETS[kind])

    def noise(longest):
        return chance.choices(alphabet, k=chance.randint(1, longest))

    passages = [noise(40), noise(20), noise(3) * chance.randint(2, 15)]

    def piece():
        passage = chance.choice([*passages, noise(8)])
        start = chance.choice([0, 0, chance.randrange(len(passage))])
        return "".join(passage[start : chance.choice([None, chance.randint(start, len(passage))])])

    made = []
    for _ in range(chance.randint(1, documents)):
        fresh = "".join(piece() for _ in range(chance.randint(1, pieces)))
        made.append(chance.choice([fresh] * 7 + [None, "", *made[-2:]]))
    return made
