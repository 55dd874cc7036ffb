import datetime as dt
import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from motherlode.pipelines import strip
from motherlode.sketches import InputError

PASSAGE = "A passage that is long enough to count as a repeat, and then some."


def unpacked(path):
    with pa.input_stream(path) as source:
        return source.read().decode()


def test_a_folder_of_compressed_json_lines_is_mirrored(engine, saved, tmp_path):
    files = {
        "a.jsonl.zst": [{"id": n, "text": f"{n} {PASSAGE}"} for n in range(200)],
        "empty.jsonl.zst": [],
        "year/b.jsonl.gz": [{"text": PASSAGE, "late": {"field": [1.5]}}, {"id": "x"}],
    }
    for name, rows in files.items():
        with pa.output_stream(saved(f"in/{name}", "")) as sink:
            sink.write("".join(json.dumps(row) + "\n" for row in rows).encode())
    written = strip(
        tmp_path / "in", min_length=60, shards=5, engine=engine, output=f"{tmp_path}/out/"
    )
    found = {
        name: [json.loads(line) for line in unpacked(tmp_path / "out" / name).splitlines()]
        for name in files
    }
    assert found == {
        "a.jsonl.zst": [files["a.jsonl.zst"][0] | {"removed": 0}]
        + [{"id": n, "text": str(n), "removed": 67} for n in range(1, 200)],
        "empty.jsonl.zst": [],
        "year/b.jsonl.gz": [
            {"text": "", "late": {"field": [1.5]}, "removed": 66},
            {"id": "x", "removed": 0},
        ],
    }
    assert (tmp_path / "out/a.jsonl.zst").read_bytes().count(b"\x28\xb5\x2f\xfd") == 1  # one frame
    assert written["rows"].to_pylist() == [200, 0, 2]
    assert sorted(path.name for path in tmp_path.rglob("*") if path.is_dir()) == [
        "in",
        "out",
        "year",
        "year",
    ]


def test_a_json_line_keeps_every_byte_outside_its_text(saved, tmp_path, cuts):
    lines = [
        f'{{"n": 1.10, "big": 123456789012345678901234567890, "text": "{PASSAGE}" }}',
        f'{{"meta":{{"text":"\\u00e9"}},"text":"\\"é\\n{PASSAGE}","n":"mixed"}}',
        '{"text": null}',
        '{"text": 5}',
        "{}",
    ]
    strip(saved("in.jsonl", "\r\n".join(lines)), min_length=60, output=tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text().splitlines() == [
        lines[0][:-1] + ',"removed":0}',
        '{"meta":{"text":"\\u00e9"},"text":"\\"é\\n","n":"mixed","removed":66}',
        '{"text": null,"removed":0}',
        '{"text": 5,"removed":0}',
        '{"removed":0}',
    ]


def test_json_lines_become_a_typed_table_or_say_why_not(saved, tmp_path):
    rows = [{"day": "2024-01-02", "text": "a", "removed": 7}] * 50 + [{"text": "b", "n": 1}]
    path = saved("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    strip(path, shards=4, output=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet") == strip(path)
    assert strip(path).to_pylist()[::50] == [
        {"day": "2024-01-02", "text": "a", "item_removed": 7, "n": None, "removed": 0},
        {"day": None, "text": "b", "item_removed": None, "n": 1, "removed": 0},
    ]
    with pytest.raises(InputError, match=r"--output NAME\.jsonl keeps them"):
        strip(saved("mixed.jsonl", '{"text":"a","n":1}\n{"text":"b","n":"x"}\n'))


def test_parquet_is_mirrored_with_its_types_and_compression(tmp_path):
    table = pa.table(
        {
            "meta": [{"url": "a", "seen": dt.date(2024, 1, 2)}, None, {"url": None, "seen": None}]
            * 99,
            "body": [PASSAGE, PASSAGE, None] * 99,
            "kind": pa.array(["x", "y", "x"] * 99).dictionary_encode(),
            "small": pa.array([1, 2, None] * 99, pa.int8()),
            "tags": [["a"], [], None] * 99,
        }
    )
    (tmp_path / "in").mkdir()
    pq.write_table(table, tmp_path / "in/a.parquet", row_group_size=50, compression="gzip")
    pq.write_table(table.slice(0, 0), tmp_path / "in/b.parquet")
    strip(tmp_path / "in", text="body", min_length=60, shards=3, output=f"{tmp_path}/out/")
    found, before = (pq.read_table(tmp_path / folder / "a.parquet") for folder in ("out", "in"))
    assert (
        found.schema.remove(5)
        == before.schema
        == pq.read_schema(tmp_path / "out/b.parquet").remove(5)
    )
    assert (
        found.drop_columns(["body", "removed"]).to_pylist()
        == table.drop_columns("body").to_pylist()
    )
    assert found["body"].to_pylist() == [PASSAGE, "", None] + ["", "", None] * 98
    assert pq.read_metadata(tmp_path / "out/a.parquet").row_group(0).column(0).compression == "GZIP"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", f"{PASSAGE}\r\n\r\n  \nx {PASSAGE}\rend", f"{PASSAGE}\r\n\r\n  \nx \rend"),
        ("a.fa", f">a b\n{'ACGTT' * 26}\n>c\n", ">a b\n" + "ACGTT" * 12 + "\n>c\n"),
        (
            "a.tsv",
            f"n\ttext\n007\t{PASSAGE}\n8\t{PASSAGE}\n",
            f'"n"\t"text"\t"removed"\n"007"\t"{PASSAGE}"\t0\n"8"\t""\t66\n',
        ),
    ],
)
def test_text_formats_are_mirrored(name, content, expected, saved, tmp_path, cuts):
    path = saved(f"in/{name}.gz", gzip.compress(content.encode()))
    strip(path, min_length=60, output=f"{tmp_path}/out/")
    assert unpacked(tmp_path / "out" / path.name) == expected
    if not name.endswith(".csv"):  # which always has commas
        strip(path, min_length=60, output=tmp_path / name)
        assert (tmp_path / name).read_bytes().decode() == expected
    with pytest.raises(InputError, match="cannot tell the format"):
        strip(path, output=tmp_path / "a.xlsx")


def test_a_dropped_file_is_not_written(saved, tmp_path):
    for name in ("a.html", "b.html"):
        saved(f"in/site/{name}", PASSAGE)
    strip(tmp_path / "in", min_length=60, drop_above=0.5, output=f"{tmp_path}/out/")
    assert list((tmp_path / "out").rglob("*.html")) == [tmp_path / "out/site/a.html"]


def test_inputs_are_never_overwritten(saved, tmp_path, motherlode):
    path = saved("in/a.jsonl", '{"text":"a"}\n')
    other = saved("other/a.jsonl", '{"text":"b"}\n')
    (tmp_path / "link").symlink_to(path.parent)
    for output in (f"{path.parent}/", f"{tmp_path}/link/", path, f"{other.parent}/", other):
        assert (
            "an input" in motherlode("strip", path, "--against", other, "--output", output).refusal
        )
    assert (path.read_text(), other.read_text()) == ('{"text":"a"}\n', '{"text":"b"}\n')


def test_files_of_two_formats_are_refused(saved, motherlode):
    paths = saved("a.jsonl", '{"text":"a"}\n'), saved("b.csv", "text\nb\n")
    assert "b.csv" in motherlode("strip", *paths).refusal
    assert "b.csv" in motherlode("strip", *reversed(paths)).refusal


def test_a_table_in_memory_keeps_its_rows_in_order_in_a_file(tmp_path):
    table = pa.table({"n": range(5000), "text": [f"{n % 1000:04} {PASSAGE}" for n in range(5000)]})
    strip(table, min_length=71, memory="1MB", output=tmp_path / "out.parquet")
    found = pq.read_table(tmp_path / "out.parquet")
    assert found["n"] == table["n"]
    assert found["removed"].to_pylist() == [0] * 1000 + [71] * 4000
