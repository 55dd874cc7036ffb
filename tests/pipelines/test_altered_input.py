"""Whatever bytes a parser of ours is given, it answers or refuses. It never crashes.

Run these with NUMBA_BOUNDSCHECK=1 after changing a kernel that reads input.
"""

import gzip
import json
import random
import shutil
import struct
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from motherlode import pipelines
from motherlode.sketches import InputError, Summary
from tests.conftest import ROOT
from tests.pipelines.reading import read

FIXTURES = ROOT / "tests" / "fixtures"
SIGNS = b'019-\xff\x80\x7f\0"\\,\t\n\r[]{}<>&#: '
ROWS = [{"ts": 1_713_484_800 + 7 * n, "path": f'/a "{n % 3}"\n é'} for n in range(12)]


def parquet(**options):
    pq.write_table(pa.Table.from_pylist(ROWS), sink := pa.BufferOutputStream(), **options)
    return sink.getvalue().to_pybytes()


def windows(path):
    return pipelines.frequent(path, item="path", window="1m")


CSV = b"ts,path\n" + b'1713484800,"/a ""b""\nc"\n2024-04-19 08:00,/d\n' * 6
SAMPLES = {
    "a.csv": (CSV, windows),
    "a.csv.gz": (gzip.compress(CSV, mtime=0), windows),
    "a.jsonl": (
        "".join(f"{json.dumps(row | {'in': {'x': [1, {}]}})}\n" for row in ROWS).encode(),
        windows,
    ),
    "zeek.log": (
        b"#separator \\x09\n#fields\tts\tpath\n" + b"1713484800.5\t/a\n1713484801\t-\n" * 6,
        windows,
    ),
    "access.log": (
        b'1.2.3.4 - - [19/Apr/2024:08:00:00 +0000] "GET /a?b HTTP/1.1" 200 5 "-" "x \\"y\\""\n' * 4,
        windows,
    ),
    "plain.parquet": (parquet(use_dictionary=False, compression=None), windows),
    "coded.parquet": (parquet(data_page_version="2.0"), windows),
    "a.tsv": (b"A title\n\nts\tpath\n" + b'1713484800\t"/a\n1713484801\t"/b""c"\n' * 6, windows),
    "lists.jsonl": (
        b'{"items": ["a", "b\\"", 1]}\n{"items": [null, {"x": [2]}, "a"]}\n' * 3,
        lambda path: pipelines.itemsets(path, support=0.3),
    ),
    "a.fasta": (
        b">one first\nACGTN\nacgt\n>two\nACGTACGT\n",
        lambda path: pipelines.ngrams(path, n=2),
    ),
    "a.dat": (b"1 2 3\n2 3\n\n1 3 4 \n" * 3, lambda path: pipelines.itemsets(path, support=0.3)),
    "a.xml": (
        b'<?xml version="1.0"?><a x="1"><b>&amp;</b><!-- c --><b><![CDATA[<]]><c/></b></a>',
        lambda path: pipelines.trees(path, min_count=1, max_size=2),
    ),
    "tree.json": (
        b'{"a": [{"b": "\\u00e9"}, {"b": [1.5, null]}], "c": {}}',
        lambda path: pipelines.trees(path, min_count=1, max_size=2),
    ),
}


def altered(data, chance, start=0, stop=None, may_move=True):
    changed = bytearray(data)
    for _ in range(chance.choice([1, 1, 4])):
        at = chance.randrange(start, min(stop or len(changed), len(changed)))
        width = chance.choice([0, 1, 1, 9]) if may_move else 1
        changed[at : at + width] = [chance.choice(SIGNS)]
    return bytes(
        changed[: chance.randrange(len(changed))] if may_move and chance.random() < 0.1 else changed
    )


def sealed(data, chance):
    """Altered under a right checksum, in the header as often as anywhere."""
    header_end = 10 + struct.unpack_from("<I", data, 6)[0]
    body = altered(data[:-4], chance, 10, chance.choice([header_end, None]), may_move=False)
    return body + struct.pack("<I", zlib.crc32(body))


def refusals(trials, attempt):
    count = 0
    for seed in range(trials):
        try:
            attempt(random.Random(seed))
        except InputError:
            count += 1
    return count


@pytest.mark.parametrize("name", SAMPLES)
def test_an_altered_file_is_read_or_refused(tmp_path, name):
    (data, job), path = SAMPLES[name], tmp_path / name

    def attempt(chance):
        path.write_bytes(altered(data, chance, may_move="parquet" not in name))
        job(path)

    path.write_bytes(data)
    assert len(job(path)) and refusals(100, attempt)


def test_a_parquet_footer_that_would_abort_pyarrow_is_refused(tmp_path):
    """Every byte of it is tried with the values that name another type, depth or codec."""
    data, path = parquet(store_schema=False, write_statistics=False), tmp_path / "a.parquet"
    refused = 0
    for at in range(len(data) - 8 - struct.unpack("<I", data[-8:-4])[0], len(data) - 8):
        for byte in 0, 0x7F:
            path.write_bytes(data[:at] + bytes([byte]) + data[at + 1 :])
            refused += refusals(1, lambda _: read(path, ["ts", "path"]))
    assert refused > 100


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/*.summary")), ids=lambda path: path.stem)
def test_an_altered_summary_of_any_kind_works_or_is_refused(path):
    def attempt(chance):
        opened = Summary.from_bytes(sealed(path.read_bytes(), chance))
        (opened.merge(opened.copy().empty()) if opened.merges else opened).result()

    assert refusals(100, attempt) > 20


def test_an_altered_state_works_or_is_refused(tmp_path):
    (path := tmp_path / "more.csv").write_text("ts,item\n1,a\n")

    def attempt(chance):
        shutil.copytree(FIXTURES / "format-1" / "state", state := tmp_path / str(chance.random()))
        (state / "state.summary").write_bytes(
            sealed((state / "state.summary").read_bytes(), chance)
        )
        pipelines.frequent(path, item="item", window="1m", state=state)

    assert refusals(300, attempt) > 100
