import pytest

from motherlode.sketches.text import sorting
from motherlode.transforms.plans.text.ngrams import Ngrams
from motherlode.transforms.plans.text.repeats import Repeats
from motherlode.transforms.plans.text.spectrum import Spectrum
from motherlode.transforms.plans.text.strip import Strip
from tests import text_reference as reference
from tests.transforms.text.running import KINDS, reading, rows_of, run

SEEDS = range(40)


@pytest.fixture(params=["merge sort", "suffix array"])
def either_sort(request, monkeypatch):
    if request.param == "suffix array":
        monkeypatch.setattr(sorting, "_COMPARED_PER_SORTED", 0)


@pytest.mark.parametrize("kind", KINDS)
def test_repeats_equal_brute_force(kind, either_sort):
    for seed in SEEDS:
        documents, length, count = reference.corpus(seed, kind), 1 + seed % 11, 2 + seed % 3
        top = [0, 0, 3][seed % 3 - 1] if seed % 2 else 0
        expected = reference.repeats(documents, length, count, **reading(kind))
        found = rows_of(Repeats(length, count, top), documents, seed, kind)
        assert found == expected[: top or None], seed


@pytest.mark.parametrize("kind", KINDS)
def test_repeats_against_a_reference_equal_brute_force(kind):
    for seed in SEEDS:
        documents, length = reference.corpus(seed, kind, documents=12), 1 + seed % 9
        ours, theirs = documents[::2], documents[1::2]
        expected = reference.repeats(ours, length, against=theirs, **reading(kind))
        assert rows_of(Repeats(length, top=0), ours, seed, kind, theirs) == expected, seed


@pytest.mark.parametrize("kind", KINDS)
def test_the_spectrum_equals_brute_force(kind, either_sort):
    for seed in SEEDS:
        documents, length = reference.corpus(seed, kind), [1, 1, 1, 2, 5, 9, 33][seed % 7]
        rows = rows_of(Spectrum(length), documents, seed, kind)
        found = {row["frequency"]: row["substrings"] for row in rows}
        assert found == reference.spectrum(documents, length, **reading(kind)), seed


@pytest.mark.parametrize("kind", KINDS)
def test_ngrams_equal_brute_force(kind):
    for seed in SEEDS:
        documents, count, top = reference.corpus(seed, kind), 1 + seed % 3, [0, 7][seed % 2]
        lengths = [(1, 1), (3, 3), (2, 5), (1, 12), (9, 20)][seed % 5]
        expected = reference.ngrams(documents, *lengths, count, **reading(kind))
        found = rows_of(Ngrams(lengths, count, top), documents, seed, kind)
        assert found == expected[: top or None], seed


@pytest.mark.parametrize("kind", ["char", "word", "line"])
@pytest.mark.parametrize("keep", ["first", "none", "against"])
def test_strip_equals_brute_force(kind, keep):
    for seed in SEEDS:
        documents, length, count = reference.corpus(seed, kind), 1 + seed % 17, 2 + seed % 3 // 2
        ours, theirs = (documents[::2], documents[1::2]) if keep == "against" else (documents, None)
        options = length, count, keep.replace("against", "first")
        parts = sorted(run(Strip(*options), ours, seed, kind, theirs), key=lambda p: p.first_row)
        rows = [row for part in parts for row in part.rows.to_pylist()]
        expected = reference.strip(ours, *options, kind, theirs)
        assert [row["text"] for row in rows] == expected, seed
        lost = [len(old or "") - len(new or "") for old, new in zip(ours, expected, strict=True)]
        assert [row["removed"] for row in rows] == lost, seed
