"""What a reference shares with the input, and FASTA that no suffix announces."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from motherlode import pipelines

TEXTS = ["the cat sat", "the dog"]
PLAIN = "the cat sat\nthe dog\n"
INPUTS = {
    "delimiter": ("id;text\n1;the cat sat\n2;the dog\n", {"delimiter": ";"}),
    "names": ("1,the cat sat\n2,the dog\n", {"names": ["id", "text"]}),
    "both": ("1~the cat sat\n2~the dog\n", {"delimiter": "~", "names": ["id", "text"]}),
    "one name": (PLAIN, {"names": ["text"]}),
    "one column": ("said\n" + PLAIN, {"format": "csv"}),
    "csv": ("id,text\n1,the cat sat\n2,the dog\n", {"format": "csv"}),
    "where": ("at,text\n1,the cat sat\n2,the dog\n", {"format": "csv", "where": "at>0"}),
    "jsonl": ('{"text": "the cat sat"}\n{"text": "the dog"}\n', {"format": "jsonl"}),
}
REFERENCES = {
    "lines": {"ref.txt": PLAIN},
    "folder": {"ref/a.txt": TEXTS[0], "ref/b.txt": TEXTS[1]},
    "commas": {"ref.csv": "id,text\n7,the cat sat\n8,the dog\n"},
    "wider": {"ref.tsv": "text\tid\tyear\nthe cat sat\t7\t1\nthe dog\t8\t2\n"},
    "json": {"ref.jsonl": INPUTS["jsonl"][0]},
}


def assert_read_as_texts(tmp_path, form, files):
    content, options = INPUTS[form]
    for name, text in {"in.dat": content, **files}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    against = tmp_path / next(iter(files)).split("/")[0]
    found = pipelines.complexity(tmp_path / "in.dat", against=against, threshold=1, **options)
    expected = pipelines.complexity({"text": TEXTS}, against={"text": TEXTS}, threshold=1)
    assert found["complexity"] == expected["complexity"]


@pytest.mark.parametrize("reference", REFERENCES)
@pytest.mark.parametrize("form", INPUTS)
def test_a_reference_is_read_as_what_it_is(tmp_path, form, reference):
    assert_read_as_texts(tmp_path, form, REFERENCES[reference])


@pytest.mark.parametrize("form", INPUTS)
def test_a_reference_in_the_inputs_form_shares_its_options(tmp_path, form):
    assert_read_as_texts(tmp_path, form, {"ref.dat": INPUTS[form][0]})


@pytest.mark.parametrize("name", ["ref", "ref.txt", "ref.csv", "ref/part-0"])
@pytest.mark.parametrize("form", ["delimiter", "names", "both"])
def test_a_table_in_the_inputs_form_may_have_any_name(tmp_path, form, name):
    assert_read_as_texts(tmp_path, form, {name: INPUTS[form][0]})


def test_a_reference_of_very_long_rows_keeps_the_inputs_names(tmp_path):
    rows = "".join(f"{'ab' * 20_000}{n};{n}\n" for n in range(3))
    for name in ("in", "ref"):
        (tmp_path / name).write_text(rows)
    options = {"names": ["text", "id"], "delimiter": ";", "threshold": 1}
    found = pipelines.complexity(tmp_path / "in", against=tmp_path / "ref", **options)
    texts = {"text": [row[:-2] for row in rows.split()]}
    assert found == pipelines.complexity(texts, against=texts, threshold=1)


def test_default_ids_count_the_rows_that_match():
    rows = {"text": ["no", *TEXTS], "kept": [0, 1, 1]}
    assert pipelines.complexity(rows, where="kept=1", threshold=1)["id"].to_pylist() == [0, 1]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (">a one\nACGT\nAC\n>b\nGGTA\n", ["a", "b"]),
        ("\ufeff\r\n> a\r\nacgtnnacgt\r\n>b\r\nacgt\r\n", ["", "b"]),
        (">p\nMKVLAAGIEF*\n>q\nMKV\n", ["p", "q"]),
        (">p\nmkvlaagiefmkvlaagiefpq\n>q\nmkv\n", ["p", "q"]),
        ("> Here it is\nThanks\n", [0, 1]),
        (">Which pet?\ncat\n", [0, 1]),
        ("> Will you come?\nABSOLUTELY\n", [0, 1]),
        (">Which gene?\nGATTACA\nI think so\n", [0, 1, 2]),
        (">one\n>two\n", [0, 1]),
    ],
)
def test_fasta_is_told_from_quoted_mail(tmp_path, text, ids):
    (tmp_path / "text").write_bytes(text.encode())
    assert pipelines.complexity(tmp_path / "text", threshold=1)["id"].to_pylist() == ids


def test_piped_fasta_gives_the_files_answer(motherlode, tmp_path):
    text = ">a\n" + "ACGGTCA\n" * 30 + ">b\nTTGACA\n"
    (tmp_path / "s.fa").write_text(text)
    options = ["--both-strands", "--min-z", "3", "--json"]
    expected = motherlode("surprise", tmp_path / "s.fa", *options)
    command = [Path(sys.executable).with_name("motherlode"), "surprise", "-", *options]
    piped = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    assert expected.rows and piped.stdout == expected.out


@pytest.mark.parametrize(
    "rows",
    [
        '{"source": "the very same site", "text": "one"}\n{"source": "the very same site", "text": "two"}\n',
        "source,text\nthe very same site,one\nthe very same site,two\n",
    ],
    ids=["jsonl", "csv"],
)
def test_piped_rows_are_not_cut_as_lines(rows):
    command = [
        sys.executable,
        "-m",
        "motherlode.pipelines",
        "strip",
        "-",
        "--min-length",
        "9",
        "--json",
    ]
    done = subprocess.run(command, input=rows, capture_output=True, text=True, check=True)
    assert list(map(json.loads, done.stdout.splitlines())) == [
        {"source": "the very same site", "text": text, "removed": 0} for text in ("one", "two")
    ]
