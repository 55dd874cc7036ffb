"""Published figures, and known findings, on public data."""

import csv
import gzip
import json
import random

import numpy as np
import pytest

from benchmarks.salad import auc, salads
from motherlode import pipelines

# x, y, f(xy), f(x) and f(y) in B. subtilis and in E. coli, and z: the table of Ikeda's 2010 lecture,
# with the counts of the later revision of B. subtilis.
PAIRS = {
    (1.1, 5, 10, 14): [
        ("CGGCGTGG", "ACTACCAG", 10, 7, 65, 450, 19, 154, 357),
        ("CTGGTAGT", "CCACGCCG", 10, 7, 19, 154, 65, 450, 357),
        ("GCGTGG", "ACTACCAG", 10, 7, 527, 3845, 19, 154, 77.6),
        ("GGCGTGG", "ACTACCAG", 10, 7, 161, 1407, 19, 154, 167),
    ],
    (10, 2, 15, 12): [
        ("CAGCG", "GCGCC", 17, 0, 9827, 24161, 6754, 17014, 8.924),
        ("GGCGC", "CGCTG", 17, 0, 6754, 17014, 9827, 24161, 8.924),
        ("CGCG", "GCGCC", 16, 1, 16952, 56436, 6754, 17014, 2.235),
        ("GGCGC", "CGCG", 16, 1, 6754, 17014, 16952, 56436, 2.235),
    ],
}
SUBTILIS, COLI = "genomes/bsubtilis_168_NC_000964.3.fna.gz", "genomes/ecoli_k12_mg1655.fasta.gz"


@pytest.fixture(scope="module")
def articles(real_data):
    with gzip.open(real_data / "text/reuters21578/articles.jsonl.gz") as lines:
        return [json.loads(line)["text"] for line in lines]


@pytest.mark.parametrize(("setting", "shards"), list(zip(PAIRS, (None, 2), strict=True)))
def test_the_genomes_give_the_published_compositions(real_data, setting, shards):
    options = dict(zip(("theta_target", "theta_background", "min_count"), setting, strict=False))
    found = pipelines.peculiar(
        real_data / SUBTILIS,
        background=real_data / COLI,
        both_strands=True,
        shards=shards,
        **options,
    )
    z_scores = {tuple(row.values())[:-1]: row["z"] for row in found.to_pylist()}
    assert len(found) == setting[-1]
    for *pair, z in PAIRS[setting]:
        assert z_scores[tuple(pair)] == pytest.approx(z, rel=0.01)


def test_as_many_short_strings_have_a_z_of_ten_as_published(real_data):
    found = pipelines.surprise(real_data / SUBTILIS, both_strands=True, max_length=6)
    assert np.bincount(found["length"]).tolist() == [0, 0, 9, 30, 108, 352, 1090]


def test_a_phrase_planted_in_earnings_reports_is_found_against_other_news(articles):
    reports = [text for text in articles if " cts" in text]
    for n in range(10):
        reports[100 * n] += " The board will discuss about it."
    others = [text for text in articles if " cts" not in text]
    found = pipelines.peculiar({"text": reports}, background={"text": others}, unit="word")
    assert tuple(found.to_pylist()[0].values())[:4] == ("discuss", "about", 10, 0)


def test_salad_among_news_is_flagged_without_labels(articles):
    shuffled = random.Random(0).sample(articles, len(articles))
    documents, is_salad = shuffled[:2000] + salads(shuffled[2000:], 200), np.arange(2200) >= 2000
    found = pipelines.complexity({"text": documents})
    assert auc(found["complexity"].to_numpy(), is_salad) >= 0.95
    flagged = found["flagged"].to_numpy()
    assert flagged[is_salad].mean() > 0.95 and flagged[~is_salad].mean() < 0.06


def test_text_messages_score_as_the_slow_definition_does_and_novelty_does_better(real_data):
    with gzip.open(path := real_data / "text/spam/sms_spam.csv.gz", "rt", newline="") as lines:
        is_spam = np.array([row["type"] == "spam" for row in csv.DictReader(lines)])
    scores = pipelines.complexity(path)["complexity"].to_numpy()
    assert auc(scores, is_spam) == pytest.approx(0.725, abs=0.0005)
    assert [np.median(scores[side]).round(2) for side in (is_spam, ~is_spam)] == [0.56, 1.77]
    assert (
        auc(pipelines.complexity(path, estimate="novelty")["complexity"].to_numpy(), is_spam) > 0.77
    )


def test_the_poems_that_one_anthology_took_from_the_other_are_the_closest(real_data):
    found = pipelines.similar(
        real_data / "text/waka/hyakunin_isshu.csv",
        text=",".join(f"verse_{n}_hiragana" for n in range(1, 6)),
        id="number",
        against=real_data / "text/waka/manyoshu.jsonl.gz",
        against_text="kana",
        against_id="id",
        phrases=" ",
        top=3,
    )
    pairs = [tuple(row.values())[:3] for row in found.to_pylist()]
    assert pairs == [("4", "0318", 22.5), ("2", "0028", 18.7), ("3", "2802", 18.6)]
