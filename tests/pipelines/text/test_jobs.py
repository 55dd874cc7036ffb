import errno
import gzip
import json
import resource
import subprocess
import sys
import tarfile

import pyarrow as pa
import pytest

from motherlode import pipelines
from motherlode.pipelines import ngrams, repeats, spectrum, strip
from motherlode.sketches import InputError
from motherlode.transforms.local import spill
from tests import text_reference as reference

PASSAGE = "A passage that is long enough to count as a repeat, and then some."
FRAME = "<html><head><title>A page of our site: {}</title></head><body class='plain wide'>"
JOBS = {
    "repeats": {"min_length": 6, "top": 0},
    "spectrum": {},
    "templates": {},
    "ngrams": {"n": "1-9", "min_count": 2},
    "strip": {"min_length": 10},
}


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def texts(table):
    return table["text"].to_pylist()


@pytest.mark.parametrize("name", JOBS)
def test_every_engine_and_shard_count_gives_the_same_rows(engine, name, saved):
    documents = [text for seed in range(6) for text in reference.corpus(seed)]
    documents += [FRAME.format(n * 7919) for n in range(30)]
    path = saved("documents.jsonl", as_lines({"text": text} for text in documents))
    job = getattr(pipelines, name)
    expected = job(path, shards=1, workers=1, **JOBS[name])
    assert len(expected)
    for shards in {"local": (None, 2, 16), "beam": (2, 16), "spark": (16,)}[engine]:
        assert job(path, engine=engine, shards=shards, **JOBS[name]) == expected


def test_no_repeat_starts_or_ends_inside_a_character():
    assert texts(repeats({"text": ["あかきい", "いかきあ"]}, min_length=2)) == ["かき"]
    assert texts(repeats({"text": ["あ", "い"]}, min_length=1)) == []


def test_the_end_of_one_document_and_the_start_of_the_next_are_no_repeat():
    documents = {"text": ["12abc", "def34", "abcdef"]}
    assert texts(repeats(documents, min_length=4)) == []
    assert texts(strip(documents, min_length=4)) == documents["text"]


def test_nul_and_every_other_character_are_ordinary_text():
    odd = "".join(map(chr, range(256))) + "\uffff\U0010ffff"
    assert texts(repeats({"text": [f"x{odd}y", odd]})) == [odd]


def test_copies_that_each_lie_in_another_shard_get_their_full_count():
    (found,) = repeats({"text": [f"{n}{PASSAGE}{n}" for n in range(8)]}, shards=16).to_pylist()
    assert (found["text"], found["count"], found["documents"]) == (PASSAGE, 8, 8)


def test_the_first_copy_stays_unless_none_is_kept():
    documents = {"text": [f"{n} {PASSAGE} {n}" for n in range(3)]}
    assert texts(strip(documents, min_length=50)) == [f"0 {PASSAGE} 0", "1 1", "2 2"]
    assert texts(strip(documents, min_length=50, keep="none")) == ["0 0", "1 1", "2 2"]
    assert texts(strip(documents, min_length=50, min_count=4)) == documents["text"]


def test_several_cuts_use_the_original_offsets_and_spare_words():
    other = "Another sentence which has also been seen somewhere else."
    documents = [
        f"unseen {PASSAGE} stopped",
        f"one {other} two",
        f"Né foreseen {PASSAGE} stopping {other} end",
    ]
    found = strip({"text": documents}, min_length=50).to_pylist()[2]
    assert found["text"] == "Né foreseen stopping end"
    assert found["removed"] == len(documents[2]) - len(found["text"])


def test_text_without_spaces_is_cut_to_the_character():
    passage = "吾輩は猫である。名前はまだ無い。\nどこで生れたかとんと見当がつかぬ。"
    assert texts(strip({"text": [passage, f"前 置{passage}後"]}, min_length=20))[1] == "前 置後"
    assert texts(strip({"text": ["ACGTTGCAAC", "TACGTTGCAACG"]}, min_length=8))[1] == "TG"


def test_a_sequence_is_cut_if_an_earlier_one_has_it_on_the_other_strand():
    found = strip({"text": ["AACCGTAGGA", "GGTCCTACGGTTGG"]}, min_length=10, both_strands=True)
    assert texts(found) == ["AACCGTAGGA", "GGGG"]


def test_null_and_empty_documents_pass_through_and_rows_may_be_dropped():
    documents = {"text": [None, PASSAGE, "", PASSAGE, PASSAGE + " Then a lot more follows." * 2]}
    assert texts(strip(documents, min_length=50))[:4] == [None, PASSAGE, "", ""]
    assert strip(documents, min_length=50, drop_above=0.9)["removed"].to_pylist() == [0, 0, 0, 66]


def test_a_benchmark_is_found_in_a_training_set(saved, motherlode):
    train = saved(
        "train.jsonl",
        as_lines({"id": n, "text": t} for n, t in enumerate(["x" * 99] * 2 + [f"Q: {PASSAGE}"])),
    )
    test = saved("test.csv", f'question,answer\nWhy?,a\n"{PASSAGE}",b\n')
    options = train, "--against", test, "--against-text", "question", "--json"
    (found,) = motherlode("repeats", *options, "--id", "id").rows
    assert (found["text"], found["count"], found["against_count"]) == (PASSAGE, 2, 1)
    assert found["places"] == [{"id": "2", "row": 2, "offset": 3}]
    assert found["against_places"] == [{"id": "1", "row": 1, "offset": 0}]
    left = motherlode("strip", *options, "--min-length", 50).rows
    assert [row["text"] for row in left] == ["x" * 99, "x" * 99, "Q: "]


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("file", ["empty.jsonl", "empty.txt", "empty.csv", "empty.fasta"])
def test_empty_input_gives_no_rows_and_the_columns(name, file, saved, motherlode):
    path = saved(file, "")
    assert getattr(pipelines, name)(path).column_names
    assert motherlode(name, path, "--json").rows == []
    assert motherlode(name, path).status == 0


def test_a_folder_is_read_by_file_and_a_single_text_by_line(saved):
    first = saved("notes/a.txt", f"\ufeff{PASSAGE}\r\n\r\n{PASSAGE}")
    saved("notes/sub/b.md.gz", gzip.compress(f"é{PASSAGE}".encode()))
    by_file, by_line = (repeats(path)["places"][0].as_py() for path in (first.parent, first))
    assert [(place["id"].rpartition("notes/")[2], place["offset"]) for place in by_file] == [
        ("a.txt", 0),
        ("a.txt", len(PASSAGE) + 4),
        ("sub/b.md.gz", 1),
    ]
    assert [(place["id"], place["offset"]) for place in by_line] == [("0", 0), ("2", 0)]


def test_each_member_of_an_archive_is_a_document(saved, tmp_path):
    with tarfile.open(tmp_path / "site.tar.gz", "w:gz") as archive:
        for name in ("a.html", "b.html"):
            archive.add(saved(name, name + PASSAGE), name)
    assert repeats(tmp_path / "site.tar.gz")["documents"].to_pylist() == [2]


def test_fasta_records_lose_their_line_breaks(saved, cuts):
    path = saved("reads.fa", "\ufeff>a one > two\r\nACGT\r\nAC\r\n\r\n>b\n>c\tthree\nGG TT\nA")
    assert strip(path).drop_columns("removed").to_pylist() == [
        {"id": "a", "description": "one > two", "text": "ACGTAC"},
        {"id": "b", "description": "", "text": ""},
        {"id": "c", "description": "three", "text": "GGTTA"},
    ]


def test_where_chooses_the_documents(saved):
    path = saved("posts.csv", f'kind,body\na,"{PASSAGE}"\nb,"{PASSAGE}"\na,"{PASSAGE}"\n')
    assert repeats(path, text="body", where="kind=a")["count"].to_pylist() == [2]


def test_standard_input_is_read_though_the_job_needs_several_passes():
    command = [sys.executable, "-m", "motherlode.pipelines", "repeats", "-", "--json"]
    done = subprocess.run(command, input=f"{PASSAGE}\n" * 3, capture_output=True, text=True)
    assert json.loads(done.stdout)["count"] == 3


def test_many_small_files_share_shards_and_few_are_open_at_once(saved, tmp_path):
    for n in range(3000):
        saved(f"in/{n % 7}/{n}.txt", f"{n:04}: {PASSAGE}")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, limits[1]))
    try:
        written = strip(tmp_path / "in", min_length=60, output=f"{tmp_path}/out/")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert len(written) == 3000
    assert (tmp_path / "out/3/2999.txt").read_text() == "2999:"


def test_a_corpus_larger_than_the_memory_gives_the_same_answer(engine, real_data):
    path = real_data / "text/spam/spamassassin_1.jsonl.gz"
    options = {"min_length": 200, "id": "id", "where": "label=ham"}
    assert repeats(path, memory="12MB", engine=engine, **options) == repeats(path, **options)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.html", b"fine\ncaf\xe9", "a.html, line 2: the text is not utf-8; give its --encoding"),
        ("a.txt", b"fine\n\ncaf\xe9", "a.txt, line 3: the text is not utf-8; give its --encoding"),
        ("a.fa", b">a\nAC\n>b\n\xe9", "a.fa, line 3: the text is not utf-8; give its --encoding"),
        ("a.fa", b"ACGT\n", "a.fa, line 1: a FASTA file starts with a > line"),
        ("a.html.gz", gzip.compress(b"x" * 999)[:-9], "a.html.gz is cut short or damaged"),
        ("a.jsonl", b'{"text":"a"}\n{"text":', "a.jsonl, line 2: the line is cut off"),
        ("a.csv", b"title,body\na,b\n", "say which column holds the text with --text"),
    ],
)
def test_bad_input_is_refused_with_its_place(name, content, message, saved, motherlode):
    assert message in motherlode("repeats", saved(name, content)).refusal


def test_an_undecodable_file_is_refused_on_every_engine_and_nothing_is_written(
    engine, saved, motherlode, tmp_path
):
    saved("in/a.txt", PASSAGE)
    saved("in/b.txt", "日本語".encode("cp932"))
    outcome = motherlode(
        "strip", tmp_path / "in", "--engine", engine, "--output", f"{tmp_path}/out/"
    )
    assert "b.txt, line 1: the text is not utf-8; give its --encoding" in outcome.refusal
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("flag", ["--output", "--bad-records", "--run-record"])
def test_no_output_replaces_a_reference(saved, motherlode, flag):
    reference = saved("old.jsonl", content := '{"text": "kept"}\n')
    done = motherlode("repeats", saved("a.txt", PASSAGE), "--against", reference, flag, reference)
    assert "is also an input" in done.refusal and reference.read_text() == content


def test_a_document_too_large_for_the_memory_is_refused(saved, motherlode):
    refusal = motherlode("repeats", saved("big.html", "ab" * 10**6), "--memory", "8MB").refusal
    assert "big.html' is too large for one worker (2,000,001 bytes); raise --memory" in refusal


def test_a_full_spill_disk_is_named_and_leaves_nothing(saved, motherlode, tmp_path, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spill.tempfile, "TemporaryFile", full)
    path = saved("in.txt", "".join(f"{n**9}\n" for n in range(20_000)))
    options = "--min-length", 10, "--memory", "1MB", "--output", tmp_path / "out.jsonl"
    assert "No space left on device; set TMPDIR" in motherlode("strip", path, *options).refusal
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("job", "options", "message"),
    [
        (ngrams, {"n": "5-2"}, "a range such as 2-5"),
        (repeats, {"min_count": 1}, "min-count must be at least 2"),
        (strip, {"drop_above": 5}, "a share from 0 to 1"),
        (spectrum, {"unit": "word", "both_strands": True}, "by character"),
        (spectrum, {"both_strands": True}, "need DNA"),
        (repeats, {"text": "n"}, "holds int64, not text"),
        (repeats, {"text": "txet"}, 'did you mean "text"'),
    ],
)
def test_a_wrong_call_is_refused(job, options, message):
    with pytest.raises(InputError, match=message):
        job(pa.table({"n": [1], "text": ["é"]}), **options)
