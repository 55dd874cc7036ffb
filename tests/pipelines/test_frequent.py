import gzip
import json
import os
import subprocess
import sys
from collections import Counter

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from motherlode.pipelines import frequent

FLOW = ["service", "id.orig_h", "id.resp_h"]
PAGES = "page,status,bytes\n/a,200,10\n/b,404,\n/a,404,5\n/b,404,2\n/c,200,100\n"


def test_the_zeek_logs_give_the_rows_of_a_full_table_on_every_engine(motherlode, real_data, engine):
    logs, truth = sorted(real_data.glob("network/zeek/conn_2024-04-*.log.gz")), Counter()
    for line in (
        line for log in logs for line in gzip.decompress(log.read_bytes()).decode().splitlines()
    ):
        if not line.startswith("#"):
            cells = line.split("\t")
            truth[None if cells[8] == "-" else cells[8], cells[3], cells[5]] += 1
    done = motherlode(
        "frequent",
        *logs,
        "--item",
        ",".join(FLOW),
        "--support",
        "0.001",
        "--exact",
        "--json",
        "--engine",
        engine,
    )
    assert (truth.total(), len(truth), len(done.rows), done.rows[0]["estimate"]) == (
        70_440,
        12_487,
        54,
        10_882,
    )
    expected = sorted(
        truth.most_common(54), key=lambda r: (-r[1], r[0][0] is None, r[0][0] or "", r[0][1:])
    )
    assert [tuple(row.values()) for row in done.rows] == [(*item, n, n, n) for item, n in expected]
    assert "70,440 records" in done.err


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (PAGES + "/d,200\n", "b.csv, line 7: the row has 2 cells, but there are 3 columns"),
        (PAGES + "/d,200,-1\n", "b.csv, line 7: \"bytes\" holds '-1', but a weight is"),
        ("page,bytes\n/a,1\n", 'it lacks "status"'),
    ],
    ids=["ragged", "weight", "columns"],
)
def test_bad_input_is_one_message_and_no_output_on_every_engine(
    motherlode, saved, tmp_path, engine, content, reason
):
    files, old = [saved("a.csv", PAGES), saved("b.csv", content)], saved("out.csv", "old")
    done = motherlode(
        "frequent",
        *files,
        "--item",
        "page",
        "--weight",
        "bytes",
        "--output",
        old,
        "--engine",
        engine,
    )
    assert reason in done.refusal
    assert (old.read_text(), len(list(tmp_path.iterdir()))) == ("old", 3)


def test_bad_records_are_set_aside_once_on_every_engine(motherlode, saved, tmp_path, engine):
    rows = [f"{n},x" for n in range(3000)] + ["ragged"] + ["late,x"] * 500
    path, aside = saved("a.csv", "\n".join(["item,more", *rows])), tmp_path / "aside.jsonl"
    options = ["--support", "0.1", "--exact", "--json", "--bad-records", aside, "--engine", engine]
    done = motherlode("frequent", path, "--item", "item", *options)
    assert done.rows == [{"item": "late", "estimate": 500, "lower": 500, "upper": 500}]
    assert [
        (bad["line"], bad["record"]) for bad in map(json.loads, aside.read_text().splitlines())
    ] == [(3002, "ragged")]
    assert "1 unreadable record set aside" in done.err
    assert len(list(tmp_path.iterdir())) == 2


def test_a_table_in_memory_runs_on_every_engine_and_an_empty_one_keeps_its_types(engine):
    table = pa.table({"port": pa.array([80, 80, 22], "int32")})
    assert frequent(table, top=1, engine=engine).to_pylist()[0]["port"] == 80
    assert frequent(table.slice(0, 0), engine=engine).schema.types == [pa.int64()] * 4


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_the_function_takes_data_frames(make):
    found = frequent(
        make({"x": ["a", "b", "a"], "n": [1, 5, 2]}), item="x", weight="n", where="n<5"
    )
    assert found.to_pylist() == [{"x": "a", "estimate": 3, "lower": 3, "upper": 3}]


def test_categories_a_named_index_and_an_unused_mixed_column_are_no_obstacle():
    for kind in (pl.Categorical, pl.Enum(["a"])):
        assert frequent(pl.DataFrame({"x": pl.Series(["a"], dtype=kind)}))["x"].to_pylist() == ["a"]
    frame = pd.DataFrame(
        {"mixed": [1, "a"], "band": pd.cut([1, 2], 2)}, pd.Index(["u", "u"], name="user")
    )
    assert frequent(frame, item="user")["upper"].to_pylist() == [2]


def test_a_name_with_a_comma_is_quoted_and_passing_over_a_title_is_said(motherlode, saved):
    done = motherlode(
        "frequent",
        saved("a.csv", 'My sales\n"Amount, USD",x\n5,1\n'),
        "--item",
        '"Amount, USD"',
        "--json",
    )
    assert done.rows[0]["Amount, USD"] == "5"
    assert "is on line 2" in done.err


def test_the_table_and_the_closing_line_read_well(motherlode, saved):
    done = motherlode(
        "frequent",
        saved("a.csv", PAGES),
        "--item",
        "page",
        "--weight",
        "bytes",
        "--where",
        "status=404",
    )
    assert [line.split() for line in done.out.splitlines()[::2]] == [
        ["page", "estimate", "lower", "upper"],
        ["/a", "5", "5", "5"],
    ]
    assert "1 null weight added nothing" in done.err
    assert "3 matching records" in done.err


def test_output_goes_to_the_file_alone(motherlode, saved, tmp_path):
    done = motherlode(
        "frequent",
        saved("a.csv", PAGES),
        "--item",
        "status",
        "--item",
        "page",
        "--top",
        "1",
        "--output",
        tmp_path / "o.parquet",
    )
    assert (done.status, done.out) == (0, "")
    assert pq.read_table(tmp_path / "o.parquet").select([0, 1, 2]).to_pylist() == [
        {"status": "404", "page": "/b", "estimate": 2}
    ]


@pytest.mark.parametrize("content", ["", "page,status\n"])
def test_a_file_without_rows_has_an_empty_answer(saved, content):
    found = frequent(saved("a.csv", content), item="page", exact=True)
    assert (len(found), found.column_names) == (0, ["page", "estimate", "lower", "upper"])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("a.csv --item pgae", 'no column "pgae" in a.csv; did you mean "page"?'),
        ("a.csv", "say which columns to count with --item"),
        ("*.tsv --item page", "no file matches *.tsv"),
        ("a.csv --item page --support 0", "the support is a share above 0 and at most 1"),
        ("a.csv --item page --support 101%", "not 1.01"),
        ("a.csv --item page --support many", "--support takes a number like 0.001"),
        ("a.csv --item page --top 0", "--top takes a whole number from 1 up"),
        ("a.csv --item page --suport 0.1", 'did you mean "--support"'),
        ("a.csv --item page --memory lots", "--memory takes a size"),
        ("a.csv --item page --encoding rot13", 'unknown encoding "rot13"'),
        ("a.csv --item page --output a.csv", "also an input"),
        ("a.csv --item page --output out.xlsx", "cannot tell the format"),
        ("a.csv --item page --output no/out.csv", "the folder no does not exist"),
        ("a.csv --item page -- --runner=X", "takes no arguments"),
        ("- --item page --exact", "standard input can be read only once"),
        ("- --item page --engine spark", "standard input can be read only once"),
    ],
)
def test_a_wrong_call_says_what_to_do(motherlode, saved, tmp_path, monkeypatch, arguments, reason):
    saved("a.csv", PAGES), monkeypatch.chdir(tmp_path)
    assert reason in motherlode("frequent", *arguments.split()).refusal


def command(*arguments, given=b""):
    started = [sys.executable, "-X", "importtime", "-m", "motherlode.pipelines", *arguments]
    done = subprocess.run(started, input=given, capture_output=True, check=True)
    return done.stdout.decode(), {
        line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()
    }


def test_standard_input_is_read_and_no_engine_is_imported():
    out, imported = command(
        "frequent", "-", "--item", "status", "--json", given=(PAGES + PAGES[18:] * 9999).encode()
    )
    assert json.loads(out.splitlines()[0]) == {
        "status": "404",
        "estimate": 30_000,
        "lower": 30_000,
        "upper": 30_000,
    }
    assert "numba" in imported and not imported & {"apache_beam", "pyspark", "pandas.core"}


@pytest.mark.parametrize("arguments", [["--help"], ["frequent", "--help"]])
def test_help_has_an_example_and_loads_nothing_heavy(arguments):
    out, imported = command(*arguments)
    assert "motherlode frequent conn.log.gz" in out
    assert "argparse" in imported and not imported & {"numba", "pyarrow", "numpy"}


def test_kernels_are_compiled_once_with_a_line_that_says_so(saved, tmp_path):
    started = [
        sys.executable,
        "-m",
        "motherlode.pipelines",
        "frequent",
        saved("a.csv", PAGES),
        "--item",
        "page",
    ]
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    runs = [
        subprocess.run(started, env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    ]
    assert [run.stderr.count("Compiling") for run in runs] == [1, 0]
    compiled = {path.name.partition(".")[0] for path in (tmp_path / "cache").rglob("*.nbi")}
    assert "delimited_scan" in compiled and not compiled & {"json_scan", "parquet_scan", "ams"}
