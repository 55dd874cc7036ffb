import random

import pyarrow as pa
import pytest

from motherlode import pipelines
from motherlode.sketches import InputError
from tests import unusual_reference as reference

CHANCE = random.Random(0)
WORDS = ["".join(CHANCE.choices("abcdefghijklmnop", k=CHANCE.randint(2, 8))) for _ in range(3000)]
PROSE = [" ".join(CHANCE.choices(WORDS, k=12)) for _ in range(200)]
SALAD = [f"Buy the finest {word} today, and we send you a second one free" for word in WORDS[:40]]
POSTS = {"text": PROSE + SALAD, "post": [f"p{n}" for n in range(240)]}
ESSAYS = ["we discuss about it"] * 3 + PROSE[:20]
EDITED = ["we discuss it", "it is about us", "they discuss us", "about them"] * 9 + PROSE[20:30]


def test_salad_is_flagged_alike_on_every_engine(engine):
    found = pipelines.complexity(POSTS, id="post", explain=True, shards=3, engine=engine)
    assert found["id"].to_pylist() == POSTS["post"]
    assert found["flagged"].to_pylist() == [False] * 200 + [True] * 40
    assert (
        found["predicted"][-1][-1]["text"]
        .as_py()
        .endswith(" today, and we send you a second one free")
    )
    assert found == pipelines.complexity(POSTS, id="post", explain=True)


def test_a_planted_phrase_is_peculiar_on_every_engine(engine):
    found = pipelines.peculiar(
        {"text": ESSAYS}, background={"text": EDITED}, unit="word", min_count=3, engine=engine
    )
    rows = {(x, y): tuple(rest) for x, y, *rest in map(dict.values, found.to_pylist())}
    assert rows["discuss", "about"][:6] == (3, 0, 3, 18, 3, 18)
    assert rows == reference.compositions(ESSAYS, EDITED, (2, 1.2), 3, 8, unit="word")


def test_a_given_threshold_flags_and_empty_documents_have_no_score():
    found = pipelines.complexity({"text": ["abab", None, "abab", "", "xyz"]}, threshold=1)
    assert found["flagged"].to_pylist() == [True, False, True, False, False]
    assert found["complexity"].is_null().to_pylist() == [False, True, False, True, False]
    assert found["threshold"].to_pylist() == [1] * 5


def test_one_new_document_is_scored_against_a_corpus(motherlode, tmp_path):
    (tmp_path / "new.txt").write_text(SALAD[0])
    (tmp_path / "old.txt").write_text("\n".join(SALAD[1:]))
    outcome = motherlode(
        "complexity", tmp_path / "new.txt", "--against", tmp_path / "old.txt", "--json"
    )
    (expected,) = reference.complexities(SALAD[:1], against=SALAD[1:])
    assert [row["complexity"] for row in outcome.rows] == [pytest.approx(expected)]
    assert "no valley" in outcome.err


def test_the_terminal_shows_the_lowest_first_with_what_is_predicted(motherlode, tmp_path):
    (tmp_path / "posts.txt").write_text("\n".join(POSTS["text"]))
    outcome = motherlode("complexity", tmp_path / "posts.txt", "--explain")
    assert "send you a second one free" in outcome.out.splitlines()[2]
    assert "40 documents flagged" in outcome.err


@pytest.mark.parametrize("job", ["complexity", "surprise"])
def test_empty_input_gives_an_empty_answer_with_its_columns(job):
    found = getattr(pipelines, job)({"text": pa.array([], pa.string())})
    assert len(found) == 0 and found.num_columns == 5


def counts_in(tmp_path, fasta, **options):
    (tmp_path / "a.fasta").write_text(fasta)
    found = pipelines.surprise(
        tmp_path / "a.fasta", min_z=-99, min_count=1, max_length=2, **options
    )
    return {row["text"]: (row["count"], row["expected"]) for row in found.to_pylist()}


def test_dna_ignores_case_and_stops_at_unknown_bases(tmp_path):
    found = counts_in(tmp_path, ">one file\nACNNNN\nnnacRgu\n")
    assert found == {"AC": (2, pytest.approx(3 / 9)), "GT": (1, pytest.approx(3 / 36))}
    assert "NN" in counts_in(tmp_path, ">one\nACNNNN\n", alphabet="text")


def test_in_a_protein_n_is_a_residue_and_x_is_unknown(tmp_path):
    assert set(counts_in(tmp_path, ">p\nMNlXEF*\n")) == {"MN", "NL", "EF"}


@pytest.mark.parametrize(
    ("job", "documents", "options", "message"),
    [
        ("complexity", ["alone", "", None], {}, "only one document"),
        ("complexity", ["a", "b"], {"against": {"text": [""]}}, "against is empty"),
        ("complexity", ["a", "b"], {"threshold": 0}, "above 0"),
        ("complexity", ["a", "b"], {"max_context": 255}, "at most 254"),
        ("peculiar", ["a"], {}, "needs a --background"),
        ("peculiar", ["a"], {"background": {"text": [None, ""]}}, "background is empty"),
        ("peculiar", ["a"], {"theta_target": 1}, "theta-target must be above 1"),
        ("peculiar", ["a"], {"theta_background": "nan"}, "theta-background takes a number"),
        ("peculiar", ["a"], {"background": {"a": ["x"], "b": ["y"]}}, "--background-text"),
        ("surprise", ["a"], {"order": 3, "max_length": 4}, "lower the order"),
        ("surprise", ["a"], {"alphabet": "dna", "unit": "word"}, "by character"),
        ("surprise", PROSE, {"min_count": 1, "memory": "2MB"}, "fewer rows with --top"),
    ],
)
def test_bad_input_is_refused_with_its_reason(job, documents, options, message):
    with pytest.raises(InputError, match=message):
        getattr(pipelines, job)({"text": documents}, **options)


def test_an_enormous_list_of_pairs_is_refused_and_its_top_is_not():
    background = {"text": [text[at : at + 12] for text in PROSE for at in range(0, 60, 2)]}
    options = {"background": background, "min_count": 1, "theta_background": 1.1, "memory": "2MB"}
    with pytest.raises(InputError, match="fewer rows with --top"):
        pipelines.peculiar({"text": PROSE + ["z" * 5000] * 3}, **options)
    assert len(pipelines.peculiar({"text": PROSE + ["z" * 5000] * 3}, top=5, **options)) == 5


def test_one_letter_a_million_times_takes_no_longer_than_other_text():
    found = pipelines.complexity({"text": ["a" * 500_000] * 2 + ["ab"]}, shards=3)
    assert found["complexity"][0].as_py() == pytest.approx(0, abs=1e-4)


def test_a_background_that_the_shell_expanded_does_not_join_the_input(motherlode, tmp_path):
    ours, *theirs = paths = [tmp_path / f"{name}.txt" for name in "abc"]
    for path in paths:
        path.write_text("some text")
    assert "quote a glob" in motherlode("peculiar", ours, "--background", *theirs).refusal
    assert motherlode("peculiar", "--background", ours, *theirs).status == 0


@pytest.mark.parametrize("shards", [1, 2])
def test_the_longest_length_that_is_allowed_works(shards):
    documents = ["ab" * 140, "ab" * 135 + "c"]
    found = pipelines.surprise({"text": documents}, max_length=255, shards=shards)
    expected = reference.surprises(documents, 10, 10, 255, 0)
    assert set(found["text"].to_pylist()) == expected.keys() and max(map(len, expected)) == 255
    scores = pipelines.complexity({"text": documents}, max_context=254, shards=shards)["complexity"]
    assert scores.to_pylist() == pytest.approx(reference.complexities(documents, 254))
