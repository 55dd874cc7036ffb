import csv
import datetime as dt
import gzip
import io
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motherlode.pipelines.writers import output
from motherlode.pipelines.writers.atomic import atomic_file
from motherlode.pipelines.writers.json_lines import write_json_lines
from motherlode.pipelines.writers.terminal import print_table


def through_json(table):
    sink = io.BytesIO()
    write_json_lines(table.to_batches(), sink)
    return [json.loads(line) for line in sink.getvalue().splitlines()]


TEXT = st.none() | st.text(max_size=6)


@given(
    st.lists(
        st.fixed_dictionaries(
            {
                'a"b': TEXT,
                "number": st.none() | st.floats(allow_nan=False, allow_infinity=False),
                "list": st.none() | st.lists(TEXT, max_size=2),
                "struct": st.none() | st.fixed_dictionaries({"flag": st.none() | st.booleans()}),
            }
        ),
        min_size=2,
    )
)
def test_json_lines_are_verbatim(rows):
    assert through_json(pa.Table.from_pylist(rows).slice(1)) == rows[1:]


def test_values_that_json_lacks_are_spelled_out():
    at = dt.datetime(2024, 4, 19, 1, 2, 3, tzinfo=dt.UTC)
    table = pa.table(
        {
            "f": [float("nan")],
            "b": [b"\xff"],
            "d": [Decimal("1.5")],
            "at": pa.array([at], pa.timestamp("s", "UTC")),
        }
    )
    assert through_json(table) == [
        {"f": "nan", "b": "/w==", "d": 1.5, "at": "2024-04-19T01:02:03+00:00"}
    ]


def test_a_csv_cell_cannot_run_as_a_formula(tmp_path):
    cells = ["=1+1", " @x", "+a", "-a", "\tb", "-5", "a=b", 'q"\n']
    output.write_output(pa.table({"=name": cells}), str(tmp_path / "out.csv.gz"))
    with gzip.open(tmp_path / "out.csv.gz", "rt", newline="") as written:
        assert [cell for (cell,) in csv.reader(written)] == [
            "'=name",
            *("'" + c for c in cells[:5]),
            *cells[5:],
        ]


def test_the_data_cannot_drive_the_terminal(capsys):
    print_table(
        pa.table({"\x1b[1m": ["\x1b[2J[red]\u202e\n:smile:"], "port": [8080], "upper": [8080]}),
        labels=2,
    )
    head, _, row = capsys.readouterr().out.splitlines()
    assert head.split() == ["\\x1b[1m", "port", "upper"]
    assert row.split() == ["\\x1b[2J[red]\\u202e\\n:smile:", "8080", "8,080"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, tmp_path):
    path = saved("out.csv", "old")
    with pytest.raises(KeyboardInterrupt), atomic_file(path) as sink:
        sink.write(b"half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_rerun_into_a_folder_replaces_its_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "_ROWS_PER_PART", 2)
    for rows in (7, 3):
        output.write_output(pa.table({"n": range(rows)}), f"{tmp_path}/parts/")
        assert pq.read_table(tmp_path / "parts")["n"].to_pylist() == list(range(rows))
