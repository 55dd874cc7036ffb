"""Input past a limit of docs/input-output.md is refused, however far past it is.

Each refusal runs in a process whose memory and time are capped. The archives inflate to 16 GB.
"""

import gzip
import json
import resource
import subprocess
import sys
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

MEMORY, SECONDS = 4 << 30, 60
FILLER = gzip.compress(b"a" * (1 << 24)) * 1024


def endless(start):
    return lambda: gzip.compress(start.encode()) + FILLER


def endless_member():
    (member := tarfile.TarInfo("a.txt")).size = 1 << 34
    return gzip.compress(member.tobuf()) + FILLER


def nested_parquet():
    column = pa.array([1])
    for _ in range(101):
        column = pa.StructArray.from_arrays([column], ["a"])
    pq.write_table(pa.table({"a": column}), sink := pa.BufferOutputStream(), store_schema=False)
    return sink.getvalue().to_pybytes()


def text(start, repeated="", times=10**6):
    return lambda: (start + repeated * times).encode()


LONG = "a record is longer than 256 MB"
TOKEN = "line 1: a tag or value is cut off, or longer than 64 MB"
PAST_A_LIMIT = {
    "a.csv.gz": ("frequent --item a", endless("a,b\n" + "1,2\n" * 9), f"line 11: {LONG}"),
    "a.jsonl.gz": ("frequent --item a", endless('{"a": "'), f"line 1: {LONG}"),
    "a.fasta.gz": ("ngrams", endless(">one\n"), f"line 1: {LONG}"),
    "a.dat.gz": ("itemsets", endless("1 2\n"), f"line 2: {LONG}"),
    "a.xml.gz": ("trees", endless('<a b="'), TOKEN),
    "text.xml.gz": ("trees", endless("<a><!--"), TOKEN),
    "a.json.gz": ("trees", endless('{"a": "'), TOKEN),
    "a.html.gz": ("ngrams", endless("<p>"), "a.html.gz is over 1 GB"),
    "a.tar.gz": ("ngrams", endless_member, "a.tar.gz/a.txt is over 1 GB"),
    "header.csv.gz": ("frequent --item a", endless(""), "no header in its first 4 MB"),
    "cell.csv": ("frequent --item a", text('a,b\n1,"', "2\n", 9 * 10**6), "line 2: a quoted cell"),
    "deep.jsonl": ("frequent --item a", text('{"a": 1}\n{"a": ', "["), "nested more than 256"),
    "deep.json": ("trees", text("", '{"a": '), "nested more than 1,000"),
    "deep.xml": ("trees", text("", "<a>"), "nested more than 1,000"),
    "deep.parquet": ("trees", nested_parquet, "too deeply nested"),
    "deep.toml": ("run", text("top = ", "["), "nested more than 16"),
    "long.toml": ("run", text("", "# a remark\n", 2 * 10**6), "over 16 MB"),
    "wide.jsonl": (
        "profile",
        text("".join(f"{json.dumps({n: 1})}\n" for n in range(2001))),
        "fields to over 2,000",
    ),
}


def refusal(folder, words, prelude="", **more):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))

    program = f"{prelude}\nfrom motherlode.pipelines.command import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, *words],
        cwd=folder,
        preexec_fn=cap,
        capture_output=True,
        text=True,
        timeout=10 * SECONDS,
        **more,
    )
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(tmp_path, name):
    words, content, reason = PAST_A_LIMIT[name]
    (tmp_path / name).write_bytes(content())
    said = refusal(tmp_path, [*words.split(), name])
    assert name in said and reason in said


def test_a_live_pipe_that_never_ends_its_first_line_is_refused(tmp_path):
    with open("/dev/zero", "rb") as zeros:
        assert f"line 1: {LONG}" in refusal(tmp_path, ["frequent", "-", "--follow"], stdin=zeros)


@pytest.mark.parametrize(
    "job, limit, reason",
    [
        ("frequent --item=x", "index.MOST_ENTRIES", "more than 1,024 distinct values"),
        ("outliers", "per_key.MOST_KEYS", "key has over 1,024 values"),
    ],
)
def test_too_many_keys_are_refused(tmp_path, job, limit, reason):
    """The real limits would take more memory than a test may."""
    (tmp_path / "a.csv").write_text("key,x\n" + "".join(f"{n},{n % 7}\n" for n in range(5000)))
    lowered = f"from motherlode.sketches import index, per_key; {limit} = 1024"
    assert reason in refusal(tmp_path, [*job.split(), "a.csv", "--by=key"], lowered)
