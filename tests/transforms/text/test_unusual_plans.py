import random

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches.text import counts, valley
from motherlode.sketches.text.complexity import ESTIMATES
from motherlode.transforms.plans.text.complexity import Complexity
from motherlode.transforms.plans.text.unusual import Peculiar, Surprise
from tests import text_reference
from tests import unusual_reference as reference
from tests.transforms.text.running import KINDS, reading, rows_of, run

SEEDS = range(24)


def corpus(seed, kind, documents=12):
    """At least two documents with text. DNA is partly in lower case, and has unknown bases."""
    made = text_reference.corpus(seed, kind, documents) + ["AT A\nT"] * 2
    if kind == "dna":
        made = [text and text[:9].lower() + text[9:].replace("TAT", "TNnT", 2) for text in made]
    return made


def scored(analysis, *arguments):
    parts = sorted(run(analysis, *arguments), key=lambda part: part.first_row)
    return pa.Table.from_batches(part.rows for part in parts).to_pydict()


def assert_same(rows, keys, expected, seed):
    found = {tuple(row.values())[:keys]: tuple(row.values())[keys:] for row in rows}
    assert len(found) == len(rows) and found.keys() == expected.keys(), seed
    assert np.allclose([found[key] for key in expected], list(expected.values())), seed


@pytest.mark.parametrize("kind", KINDS)
def test_complexity_equals_the_definition(kind):
    for seed in SEEDS:
        documents, context = corpus(seed, kind), [23, 0, 1, 5, 70][seed % 5]
        estimate = ESTIMATES[seed // 2 % 4 * (seed % 2)]
        expected = reference.complexities(documents, context, estimate, **reading(kind))
        found = scored(Complexity(context, estimate=estimate), documents, seed, kind)
        assert found["complexity"] == pytest.approx(expected), seed
        assert found["id"] == list(range(len(documents)))


@pytest.mark.parametrize("kind", KINDS)
def test_complexity_against_a_reference_counts_only_the_reference(kind):
    for seed in SEEDS:
        documents, context, estimate = corpus(seed, kind), 1 + seed, ESTIMATES[seed % 4]
        ours, theirs = documents[::2], documents[1::2]
        expected = reference.complexities(ours, context, estimate, theirs, **reading(kind))
        found = scored(Complexity(context, estimate=estimate), ours, seed, kind, theirs)
        assert found["complexity"] == pytest.approx(expected), seed


@pytest.mark.parametrize("kind", ["char", "word"])
def test_the_predicted_stretches_are_those_that_long_matches_cover(kind):
    shortest, seen = {"char": 16, "word": 3}[kind], 0
    for seed in SEEDS:
        documents = corpus(seed, kind)
        found = scored(Complexity(threshold=1.5, explain=True), documents, seed, kind)
        for row, (flagged, stretches) in enumerate(
            zip(found["flagged"], found["predicted"], strict=True)
        ):
            assert (stretches is not None) == flagged
            others = reference.substrings(
                documents[:row] + documents[row + 1 :], shortest, unit=kind
            )
            pieces = text_reference.split(documents[row], kind)
            units, offsets = tuple(unit for unit, _ in pieces), [offset for _, offset in pieces]
            starts = [
                at for at in range(len(units) - shortest + 1) if others[units[at : at + shortest]]
            ]
            covered = []
            for stretch in stretches or ():
                first, seen = offsets.index(stretch["offset"]), seen + 1
                covered += range(first, stop := first + stretch["length"])
                assert stretch["text"] == text_reference.JOINERS[kind].join(units[first:stop])
            assert not flagged or covered == sorted(
                {at + n for at in starts for n in range(shortest)}
            )
    assert seen > 40


@pytest.mark.parametrize("kind", KINDS)
def test_z_scores_equal_brute_force(kind):
    for seed in SEEDS:
        documents, order, rare = corpus(seed, kind), seed % 4, seed % 5 == 0
        min_z, least, longest = 0.123, 1 + seed % 3, order + 2 + seed % 7
        expected = reference.surprises(
            documents, min_z, least, longest, order, 1 - 2 * rare, **reading(kind)
        )
        limits = {"min_count": least, "max_length": longest}
        rows = rows_of(Surprise(min_z, order, rare, **limits), documents, seed, kind)
        assert_same(rows, 1, {(text,): row for text, row in expected.items()}, seed)
        assert (
            rows_of(Surprise(min_z, order, rare, **limits, top=3), documents, seed + 1, kind)
            == rows[:3]
        )


@pytest.mark.parametrize("kind", KINDS)
def test_compositions_equal_brute_force(kind):
    seen = 0
    for seed in SEEDS:
        documents, thetas = corpus(seed, kind, 20), (1.25 + seed % 2, 1.0625 + seed % 3 / 8)
        ours, theirs, least, longest = documents[::2], documents[1::2], 1 + seed % 2, 2 + seed
        expected = reference.compositions(ours, theirs, thetas, least, longest, **reading(kind))
        limits, seen = {"min_count": least, "max_length": longest}, seen + len(expected)
        rows = rows_of(Peculiar(*thetas, **limits), ours, seed, kind, theirs)
        assert_same(rows, 2, expected, seed)
        assert rows_of(Peculiar(*thetas, **limits, top=3), ours, seed + 1, kind, theirs) == rows[:3]
    assert seen > 100


def test_counts_past_32_bits_keep_their_value():
    common, leaves = np.array([0, 1], np.uint8), np.array([2, 2], np.int32)
    totals = np.array([0, 2**32, 2**33 + 5])
    nodes = counts.tally(
        common, leaves, counts.Wanted(2, 2), totals, None, counts.count_type(2**33)
    )
    assert nodes.inputs.tolist() == [2**33 + 5, 2**32, 2**32 + 5]


def hills(*shapes):
    chance = np.random.default_rng(0)
    scores = np.abs(np.concatenate([chance.normal(*shape) for shape in shapes]))
    return [valley.histogram(part) for part in np.array_split(scores, 3)]


@pytest.mark.parametrize("size", [100, 2_000, 1_000_000])
def test_the_threshold_parts_a_low_hill_from_the_rest(size):
    assert 0.6 < valley.valley(hills((0.4, 0.08, size // 5), (2, 0.3, size))) < 1.3


def test_one_hill_has_no_valley_and_nor_has_a_small_one_above_the_rest():
    for seed in range(200):
        chance = random.Random(seed)
        scores = np.array([chance.gammavariate(8, 0.2) for _ in range(2 + seed * 9)])
        assert valley.valley([valley.histogram(scores)]) is None, seed
    assert valley.valley(hills((1, 0.1, 5000), (5, 0.1, 200))) is None
    assert valley.valley(hills((1, 0, 50))) is None


@pytest.mark.parametrize("seed", range(3))
def test_strings_of_the_greatest_length_are_counted(seed):
    longest, ours, theirs = counts.LONGEST, ["a" * 300, "b" + "a" * 270, "cb"], ["a" * 260, "b" * 5]
    for order in (0, longest - 2):
        expected = reference.surprises(ours, 0.001, 1, longest, order)
        rows = rows_of(Surprise(0.001, order, min_count=1, max_length=longest), ours, seed, "char")
        assert_same(rows, 1, {(text,): row for text, row in expected.items()}, seed)
    for against in (None, theirs):
        found = scored(Complexity(longest - 1), ours, seed, "char", against)
        expected = reference.complexities(ours, longest - 1, against=against)
        assert found["complexity"] == pytest.approx(expected)
    ours, theirs = ["b" + "a" * 260, "c" * 900], ["a" * 300, "b" * 5]
    expected = reference.compositions(ours, theirs, (2, 1.2), 1, longest)
    job = Peculiar(2, 1.2, min_count=1, max_length=longest)
    assert_same(rows_of(job, ours, seed, "char", theirs), 2, expected, seed)
    assert max(len(x + y) for x, y in expected) == longest
