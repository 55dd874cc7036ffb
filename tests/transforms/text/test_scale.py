"""Inputs that would overload a partition or take quadratic work. Bytes are counted, not timed."""

import json
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import InputError
from motherlode.sketches.text import branches, ngrams
from motherlode.sketches.text.corpus import Corpus, Reading
from motherlode.sketches.text.trie import Trie
from motherlode.transforms import wire
from motherlode.transforms.local import LocalEngine
from motherlode.transforms.local.spill import Spill
from motherlode.transforms.plans.text.ngrams import Ngrams
from motherlode.transforms.plans.text.repeats import Repeats
from motherlode.transforms.plans.text.shards import Documents, Texts, shard
from motherlode.transforms.plans.text.spectrum import Spectrum
from motherlode.transforms.plans.text.strip import Strip


@pytest.fixture
def sent(monkeypatch):
    """The bytes that each partition of each regroup receives."""
    sizes, add = Counter(), Spill.add

    def count_and_add(spill, side, partition, element):
        sizes[spill, partition] += len(wire.dumps(element))
        add(spill, side, partition, element)

    monkeypatch.setattr(Spill, "add", count_and_add)
    return sizes


def noise(length, seed=0):
    return np.random.default_rng(seed).integers(97, 123, length, np.uint8).tobytes().decode()


def run(analysis, documents, pieces=1, memory=2 * 10**9):
    """Each piece is at least one shard."""
    rows, step = pa.record_batch({"text": documents}), -(-len(documents) // pieces)
    parts = [Documents((n,), rows.slice(n, step)) for n in range(0, len(documents), step)]
    texts = Texts(is_collected=True)
    with LocalEngine(2, memory) as engine:
        if isinstance(analysis, Strip):
            corpus = shard(engine.spread(parts), texts, analysis)
            shards = sorted(analysis.plan(corpus).collect(), key=lambda part: part.first_row)
            return pa.Table.from_batches([part.rows for part in shards])
        return analysis.collect(engine.spread(parts), texts)[0]


def test_one_letter_a_million_times_gives_its_top_repeats_in_linear_space(sent):
    found = run(Repeats(top=3), ["a" * 10**6])
    assert found.select(["length", "count"]).to_pylist() == [
        {"length": 500_000, "count": 500_001},
        {"length": 500_001, "count": 500_000},
        {"length": 499_999, "count": 500_002},
    ]
    assert sent.total() < 150 * 10**6
    assert run(Strip(), ["a" * 10**6])["text"].to_pylist() == ["a" * 200]


def test_all_repeats_of_one_letter_a_million_times_are_refused():
    with pytest.raises(InputError, match="too large to hold"):
        run(Repeats(top=0), ["a" * 10**6])


def test_the_spectrum_of_a_periodic_text_is_exact_in_shards():
    found = run(
        Spectrum(min_length=40), ["ab" * 50_000, "x", "ab" * 50_000], pieces=3, memory=10**7
    )
    assert set(found["frequency"].to_pylist()) == set(range(2, 2 * (50_000 - 19) + 1, 2))
    assert sum(found["occurrences"].to_pylist()) == (100_000 - 39) * (100_000 - 38)


def test_a_copied_document_with_a_long_periodic_run_is_not_sent_once_for_each_place(sent):
    document = "0" * 20_000 + noise(200_000)
    found = run(Repeats(top=0), [document, document], pieces=2)
    assert max(found["length"].to_pylist()) == len(document)
    assert sent.total() < 20 * 10**6  # all the places' text would be 2,000 million


def test_one_document_a_hundred_thousand_times_is_one_repeat_and_little_is_sent(sent):
    document = noise(300)
    (found,) = run(Repeats(top=0), [document] * 100_000, pieces=8).to_pylist()
    assert (found["text"], found["count"], found["documents"]) == (document, 100_000, 100_000)
    assert [place["row"] for place in found["places"]] == [0, 1, 2, 3, 4]
    assert max(sent.values()) < 300 * 100_000 / 5
    kept = run(Strip(), [document] * 100_000, pieces=8)["text"].to_pylist()
    assert kept == [document] + [""] * 99_999


def test_a_passage_in_many_surroundings_overloads_no_partition(sent):
    passage, around = noise(250, seed=1), noise(8_000_000)
    documents = [
        f"{around[n : n + 100]}{passage}{around[n + 100 : n + 200]}"
        for n in range(0, 8_000_000, 200)
    ]
    found = run(Strip(), documents, pieces=20, memory=64 * 10**6)
    assert min(found["removed"].to_pylist()[1:]) >= 250
    first = [size for (spill, _), size in sent.items() if spill == next(iter(sent))[0]]
    assert len(first) >= 16
    assert max(first) < 2 * np.mean(first)


def test_blanks_before_many_different_words_overload_no_partition(sent):
    chance, words = random.Random(0), [noise(60, seed) for seed in range(300)]
    lines = (" " * chance.randrange(60, 120) + chance.choice(words) for _ in range(20_000))
    run(Repeats(), ["".join(next(lines) for _ in range(100)) for _ in range(200)], 16, 16 * 10**6)
    last = [size for (spill, _), size in sent.items() if spill == list(sent)[-1][0]]
    assert len(last) >= 8
    assert max(last) < sum(last) / 2


@pytest.mark.parametrize(("length", "most"), [(200, 3), (50, 6)])
@pytest.mark.parametrize("pieces", [1, 32])
def test_strip_shuffles_a_small_multiple_of_real_text(real_data, sent, length, most, pieces):
    with pa.input_stream(real_data / "text/reuters21578/articles.jsonl.gz") as source:
        documents = [json.loads(line)["text"] for line in source.read().splitlines()]
    run(Strip(length), documents, pieces)
    assert sent.total() < most * sum(map(len, documents))


def test_a_long_copy_with_many_inner_repeats_is_not_sent_once_for_each_of_them(sent):
    chance, phrases = random.Random(0), [noise(60, seed) for seed in range(50)]
    document = "".join(noise(20, 100 + n) + chance.choice(phrases) for n in range(5000))
    found = run(Repeats(top=1), [document, document], pieces=2)
    assert found["text"].to_pylist() == [document]
    assert sent.total() < 25 * len(document)  # each to the copy's end would be 5,000 times


def test_more_than_two_gigabytes_get_shards_that_follow_the_memory():
    rows = pa.record_batch({"text": ["x" * (10**6 - 1)] * 100})
    with LocalEngine(2, memory=512 * 10**6) as engine:
        pieces = engine.spread([Documents((n,), rows) for n in range(30)])
        corpus = shard(pieces, Texts(), Ngrams())
        shards = sorted(corpus.shards.collect(), key=lambda part: part.number)
        assert next(corpus.layout.collect()).size == 3 * 10**9
        assert [part.first_row for part in shards] == list(range(0, 3000, 4))
        with pytest.raises(InputError, match="a shard holds at most 1 GB"):
            shard(pieces, Texts(shards=2), Ngrams())


def test_counts_from_many_shards_add_up_past_32_bits():
    ((_, _, sent),) = branches.of_substrings(Corpus(["ab"], Reading()), [(2, 2)], 1, True)
    sent.columns["count"][:] = 2**30
    found = ngrams.ngrams(Trie([sent] * 5, 0), 2, min_count=2, top=0, budget=10**6)
    assert found["count"].to_pylist() == [5 * 2**30]
