import re

import pytest

from motherlode import pipelines
from motherlode.sketches import InputError

POEMS = [
    "はるすぎて なつきにけらし しろたへの ころもほすてふ あまのかぐやま",
    "しろたへの ころもほすてふ なつのきて かきねもたわに さけるうのはな",
    "ひ",
]


def pairs(found):
    return [tuple(row.values())[:4] for row in found.to_pylist()]


def test_two_phrases_score_as_published():
    found = pipelines.similar({"text": ["なつきにけらし", "なつのきて", "あなつよ"]})
    assert pairs(found) == [(0, 1, 1.2, "なつ*き*"), (0, 2, 1.1, "*なつ*"), (1, 2, 1.1, "*なつ*")]


def test_two_poems_score_as_published_on_every_engine(engine):
    found = pipelines.similar({"text": POEMS}, phrases=" ", shards=3, engine=engine)
    ((*pair, pattern),) = pairs(found)
    assert pair == [0, 1, 11.6]
    assert re.fullmatch(
        r"\*.\* なつ\*き\* しろたへの ころもほすてふ \*.\*", pattern
    )  # those two tie


def test_a_poem_may_have_a_column_for_each_phrase_and_each_side_its_own_ids(motherlode, tmp_path):
    (tmp_path / "a.csv").write_text("name,one,two\nfirst,abc,xyz\nsecond,,abc\n")
    (tmp_path / "b.jsonl").write_text('{"number": "7", "verse": "xyz / abc"}')
    sides = tmp_path / "a.csv", "--against", tmp_path / "b.jsonl", "--against-text", "verse"
    options = "--text", "one,two", "--phrases", "/", "--against-id", "number", "--json"
    rows = motherlode("similar", *sides, *options, "--id", "name").rows
    assert [tuple(row.values()) for row in rows] == [
        ("first", "7", 4.2, "abc/xyz", 0, 0),
        ("second", "7", 2.1, "abc", 1, 0),
    ]
    assert motherlode("similar", *sides, *options, "--id", "one").rows[0]["left"] == "abc"


@pytest.mark.parametrize(("separator", "typed"), [("\u3000", " "), ("\t", "\\t"), ("\r\n", "\\n")])
def test_separators_are_understood_as_they_are_typed(separator, typed):
    poems = [poem.replace(" ", separator) for poem in POEMS]
    assert pipelines.similar({"text": poems}, phrases=typed)["score"].to_pylist() == [11.6]


def test_long_texts_are_refused_by_name_or_left_out_on_request():
    table = {"text": ["ab" * 1001, "abc", "abd"], "name": ["long", "c", "d"]}
    with pytest.raises(InputError, match=r"'long' has 2,002 characters.*--skip-longer"):
        pipelines.similar(table, id="name")
    assert pairs(pipelines.similar(table, id="name", skip_longer=9)) == [("c", "d", 1.1, "ab*")]


def test_a_text_that_stands_100_000_times_gives_its_first_pairs():
    found = pipelines.similar({"text": ["the same again"] * 100_000}, top=3)
    assert pairs(found) == [(0, right, 13.1, "the same again") for right in (1, 2, 3)]


@pytest.mark.parametrize("documents", [[], ["a", "b"]])
def test_no_pair_is_an_empty_answer_with_its_columns(documents):
    found = pipelines.similar({"text": documents})
    assert len(found) == 0 and found.column_names[:4] == ["left", "right", "score", "pattern"]


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        (["alone", "", None], {}, "only one document"),
        (["a"], {"against": {"text": [""]}}, "no text to compare against"),
        (["a", "b"], {"penalty": -1}, "penalty is from 0"),
        (["a", "b"], {"penalty": 0.12345}, "four decimals"),
        (["a", "b"], {"phrases": ""}, "not empty"),
        (["a", "b"], {"both_strands": True}, "no option --both-strands"),
        (list(map(str, range(9000))), {"top": 10**9}, "too many to hold"),
    ],
)
def test_bad_input_is_refused_with_its_reason(documents, options, message):
    with pytest.raises(InputError, match=message):
        pipelines.similar({"text": documents}, **options)
