import gzip
import json
import random
import tarfile

import pytest

from motherlode.pipelines import ngrams, repeats, spectrum, strip, templates


@pytest.fixture(scope="module")
def pages(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    with tarfile.open(real_data / "text/html/python311_library.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def articles(real_data):
    with gzip.open(real_data / "text/reuters21578/articles.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def read(folder):
    return [path.read_bytes().decode() for path in sorted(folder.rglob("*.html"))]


def holds_in_order(text, parts):
    at = -1
    return all((at := text.find(part, at + 1)) >= 0 for part in parts)


@pytest.mark.parametrize("shards", [None, 16])
def test_the_pages_have_the_known_spectrum_with_its_top_spike_at_fifty(pages, shards):
    found = spectrum(pages, shards=shards).to_pydict()
    substrings = dict(zip(found["frequency"], found["substrings"], strict=True))
    assert [substrings[f] for f in (2, 50, 100)] == [1_339_391_982, 3_678_590, 386_694]
    assert found["frequency"][0] == 50


def test_the_pages_have_the_known_number_of_repeats_in_any_number_of_shards(pages):
    one, two, sixteen = (repeats(pages, top=0, shards=shards) for shards in (1, 2, 16))
    assert len(one) == 49_122
    assert one == two == sixteen


def test_the_first_template_is_the_page_frame_and_strip_removes_it(pages, tmp_path):
    found = templates(pages).to_pylist()
    frame = found[0]["parts"]
    assert (found[0]["frequency"], found[0]["documents"]) == (50, 50)
    assert "<!DOCTYPE html>" in frame[0] and frame[-1].endswith("</html>")
    assert all(holds_in_order(page, frame) for page in read(pages))
    assert (100, 50) not in [(row["frequency"], row["documents"]) for row in found]  # its echo

    strip(pages, keep="none", min_length=50, output=f"{tmp_path}/")
    left = read(tmp_path)
    assert len(left) == 50
    pieces = {part[n : n + 50] for part in frame for n in range(len(part) - 49)}
    assert not any(page[n : n + 50] in pieces for page in left for n in range(len(page)))


def test_the_table_of_repeats_folds_variants_and_says_where(pages, motherlode):
    shown = motherlode("repeats", pages).out.splitlines()[2:]
    assert 5 < len(shown) < 50
    assert "2to3.html:8305" in shown[0]


@pytest.mark.parametrize("sizes", [(40, 25), (30, 30)])
def test_two_templates_among_unrelated_articles_are_found_and_kept_apart(articles, sizes):
    forms = [
        ["Dear customer, thank you for shopping with us. Your order ", " will ship within three "
         "working days. A note from the shop: ", " Please do not reply to this message."],
        ["<div class='post'><span class='author'>Posted by member ", "</span><p class='body text "
         "serif'>", "</p><a href='/report'>Report this post to a moderator</a></div>"],
    ]  # fmt: skip
    chance, texts = random.Random(0), [article["text"] for article in articles[:600]]
    for (opening, middle, closing), size in zip(forms, sizes, strict=True):
        for n in range(size):
            filling = f"{chance.choice('ABCDEFG')}{texts.pop()[:300]}{n}"
            texts.insert(0, f"{opening}{chance.randrange(10**6)}{middle}{filling}{closing}")
    chance.shuffle(texts)
    found = {
        tuple(row["parts"]): row["documents"] for row in templates({"text": texts}).to_pylist()
    }
    assert found == dict(zip(map(tuple, forms), sizes, strict=True))


def test_a_passage_planted_eight_times_in_japanese_novels_is_found(real_data, tmp_path):
    passage = (
        "この文章は試験のために八回だけ埋め込まれた。区切りも辞書もなしに見つかるはずである。"
        + ("春の雨が古い港町の石段を静かに濡らし、灯台守の娘は届かぬ手紙を今日も書き続けていた。")
    )
    for path in sorted((real_data / "text/japanese").glob("soseki*")):
        text = gzip.decompress(path.read_bytes()).decode("cp932")
        for place in (20_000, 60_000, 100_000, 140_000):
            text = text[:place] + passage + text[place:]
        (tmp_path / path.stem).write_bytes(text.encode("cp932"))
    best = repeats(tmp_path, encoding="cp932", min_length=60).to_pylist()[0]
    assert (best["text"], best["count"], best["documents"]) == (passage, 8, 2)
    assert best["places"][0]["offset"] == 20_000
    assert spectrum(tmp_path, encoding="cp932", min_length=20)["frequency"][0].as_py() == 8


def test_reissued_stories_are_found_and_only_their_later_copies_are_cut(real_data, articles):
    path, first_with = real_data / "text/reuters21578/articles.jsonl.gz", {}
    reissued = [
        row
        for row, article in enumerate(articles)
        if first_with.setdefault(article["text"], row) != row and len(article["text"]) >= 200
    ]
    assert len(reissued) > 100
    found = set(repeats(path, min_length=200, top=0)["text"].to_pylist())
    assert {articles[row]["text"] for row in reissued} <= found
    left = strip(path).to_pylist()
    assert all(left[row]["text"] == "" for row in reissued)
    for before, after in zip(articles, left, strict=True):
        assert after == before | {"text": after["text"], "removed": after["removed"]}
        assert len(after["text"]) + after["removed"] == len(before["text"])
        assert set(after["text"].split()) <= set(before["text"].split())


def test_motifs_have_their_published_counts_on_both_strands(real_data):
    path = real_data / "genomes/bsubtilis_168_NC_000964.3.fna.gz"
    found = ngrams(path, n="4-8", both_strands=True).to_pydict()
    counts = dict(zip(found["text"], found["count"], strict=True))
    known = {"CGCG": 16_952, "CAGCG": 9827, "GCGTGG": 527, "GGCGTGG": 161, "ACTACCAG": 19}
    assert {motif: counts[motif] for motif in known} == known
