import doctest
from collections import Counter

import pytest

from motherlode.sketches import InputError, SuffixIndex
from motherlode.sketches.text import intervals, suffixes
from tests import text_reference as reference


@pytest.mark.parametrize("unit", ["char", "word", "line"])
def test_every_substring_is_counted_and_located(unit):
    for seed in range(10):
        documents = reference.corpus(seed, unit, documents=4, pieces=3)
        index = SuffixIndex(documents, unit)
        for pieces, places in reference.occurrences(documents, unit, longest=3).items():
            wanted = "".join(piece + reference.JOINERS[unit] for piece in pieces)
            assert index.count(wanted) == len(places)
            located = [tuple(row.values()) for row in index.locate(wanted).to_pylist()]
            assert located == [place[:2] for place in places]


def test_a_motif_is_located_on_both_strands():
    index = SuffixIndex(["AACGGT", "ACCG"], both_strands=True)
    assert index.locate("CGG").to_pylist() == [
        {"row": 0, "offset": 2, "strand": "+"},
        {"row": 1, "offset": 1, "strand": "-"},
    ]


def test_what_spans_two_documents_or_is_absent_has_no_occurrence():
    assert SuffixIndex(["ab", "cd"]).count("bc") == 0
    assert SuffixIndex([None, ""]).count("a") == SuffixIndex([]).count("a") == 0
    assert len(SuffixIndex(["ab"]).locate("x")) == 0


def test_an_empty_substring_and_documents_that_are_not_text_are_refused():
    with pytest.raises(InputError, match="is empty"):
        SuffixIndex(["ab"]).count("")
    with pytest.raises(InputError, match="must be text"):
        SuffixIndex([1, 2])
    with pytest.raises(InputError, match="in a list"):
        SuffixIndex("one document")


def test_the_walk_meets_each_repeated_substring_once_however_it_is_chunked(monkeypatch):
    monkeypatch.setattr(intervals, "_CHUNK", 1)
    for seed in range(20):
        documents, found = reference.corpus(seed), Counter()
        for chunk in SuffixIndex(documents).intervals():
            for first, stop, depth, parent, _ in zip(*chunk, strict=True):
                found[stop - first] += depth - parent
        expected = reference.spectrum(documents)
        del expected[1]
        assert found == expected


def test_the_example_runs():
    assert doctest.testmod(suffixes) == (0, 3)
