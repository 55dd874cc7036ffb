import gzip

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from motherlode.pipelines.readers.files import find_files
from motherlode.pipelines.readers.layout import Hints
from motherlode.pipelines.readers.source import Source
from motherlode.sketches import InputError
from tests.pipelines.reading import read

NESTED = pa.table(
    {
        "id": [{"host": f"h{n % 3}", "port": n} for n in range(100)],
        "a.b": range(100),
        "tags": [[1]] * 100,
    }
)


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, 7)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.parquet", lambda table, path: pq.write_table(table, path, row_group_size=7)),
        ("t.feather", lambda table, path: pa.feather.write_feather(table, path, chunksize=7)),
        ("t.arrow", write_stream),
    ],
)
def test_typed_files_give_nested_and_dotted_columns_and_are_refused_if_cut(
    tmp_path, cuts, name, write
):
    path = tmp_path / name
    write(NESTED, path)
    assert read(path, ["a.b", "ID.host"]) == [(n, f"h{n % 3}") for n in range(100)]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=f"{name} is cut short"):
        read(path, ["a.b"])


@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "t.jsonl"])
def test_a_large_file_is_split_among_workers(tmp_path, monkeypatch, name):
    from motherlode.pipelines.writers.output import write_file

    monkeypatch.setattr("motherlode.pipelines.readers.source._SMALLEST_SPLIT", 100)
    table = pa.table({"x": [f"line\n{n}" for n in range(1000)], "y": range(1000)})
    write_file(table.schema, table.to_batches(50), str(tmp_path / name))
    assert len(Source(find_files([str(tmp_path / name)]), Hints()).splits(["x"], 2)) >= 6
    assert read(tmp_path / name, ["x"]) == [(x,) for x in table["x"].to_pylist()]


def test_folders_and_globs_give_each_file_once_and_no_markers(saved, tmp_path):
    saved("logs/a.csv", "x\n1\n"), saved("logs/empty.csv", ""), saved("logs/_SUCCESS", "done")
    saved("logs/deep/b.CSV.gz", gzip.compress(b"X\n2\n")), saved("logs/.a.csv.crc", "junk")
    (tmp_path / "logs/deep/up").symlink_to(tmp_path / "logs")
    assert read([tmp_path / "logs", f"{tmp_path}/logs/*.csv"], ["x"]) == [("1",), ("2",)]


def test_columns_may_change_places_but_not_names_unless_asked(saved):
    first, swapped, other = (
        saved("a.csv", "x,y\n1,2\n"),
        saved("b.csv", "y,x\n4,3\n"),
        saved("c.csv", "x,z\n5,6\n"),
    )
    assert read([first, swapped], ["x"]) == [("1",), ("3",)]
    with pytest.raises(
        InputError, match=r'columns of .*c\.csv differ from those of .*a\.csv: it lacks "y"'
    ):
        read([first, other], ["x"])
    assert read([first, other], ["x"], mixed_columns=True) == [("1",), ("5",)]


def test_files_whose_types_differ_are_both_named(saved, tmp_path):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "b.parquet")
    with pytest.raises(
        InputError, match=r'a\.csv and .*b\.parquet, the type of "x" differs: text and integer'
    ):
        read([saved("a.csv", "x\n1\n"), tmp_path / "b.parquet"], ["x"])


def test_two_columns_of_one_name_are_refused_only_when_asked_for(saved):
    path = saved("a.csv", "x,x,y\n1,2,3\n")
    assert read(path, ["y"]) == [("3",)]
    with pytest.raises(InputError, match=r'2 columns of .* are named "x"'):
        read(path, ["x"])


def test_every_small_arrow_file_of_a_folder_is_read(motherlode, tmp_path):
    for name in "abc":
        pyarrow.feather.write_feather(pa.table({"x": [name]}), tmp_path / f"{name}.arrow")
    assert [row["x"] for row in motherlode("frequent", tmp_path, "--json").rows] == list("abc")
