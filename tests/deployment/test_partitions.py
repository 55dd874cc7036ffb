import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

ROWS = pa.table(
    {
        "day": ["2024-04-19"] * 3 + ["2024-04-20"] * 3,
        "site": ["a/b c", "007", None, "007", "007", "a/b c"],
        "src": list("xxyxzz"),
    }
)


def counts(outcome):
    return {tuple(row.values())[:-3]: row["estimate"] for row in outcome.rows}


@pytest.fixture(params=["parquet", "csv", "arrow"])
def lake(request, tmp_path):
    ds.write_dataset(
        ROWS, "lake", format=request.param, partitioning=["day", "site"], partitioning_flavor="hive"
    )
    return tmp_path / "lake"


def test_folders_give_the_columns_that_arrow_took_out(motherlode, lake):
    pq.write_table(ROWS, "whole.parquet")
    for asked in (["--item", "site,src", "--by", "DAY"], ["--item", "site"], ["--item", "day"]):
        parts, whole = (
            motherlode("frequent", path, *asked, "--json") for path in (lake, "whole.parquet")
        )
        assert counts(parts) == counts(whole) != {}


def test_a_file_that_a_condition_rules_out_is_never_opened_or_covered(motherlode, lake, saved):
    saved(f"lake/day=2024-04-21/site=x/broken{next(lake.rglob('part-*')).suffix}", b"\x1f\x8b")
    for day in "19", "20":
        done = motherlode("frequent", lake, "--where", f"day=2024-04-{day}", "--save", day)
        assert "3 matching records" in done.err
    assert counts(motherlode("merge", "19", "20", "--json")) == {("x",): 3, ("z",): 2, ("y",): 1}
    assert motherlode("frequent", lake, "--where", "day>=2025-01-01", "--json").rows == []


def test_profile_lists_the_folders_below_its_input(motherlode, lake):
    def items(path):
        return {row["item"] for row in motherlode("profile", path, "--json").rows}

    assert items(lake) == {"day", "site", "src"}
    assert items(lake / "day=2024-04-19") == {"site", "src"}


@pytest.mark.parametrize(("name", "text"), [("a.jsonl", '{"line":"x"}\n'), ("a.log", "x\n")])
def test_text_formats_have_them_too(motherlode, saved, name, text):
    saved(f"in/host=web1/{name}", text * 2), saved(f"in/host=web2/{name}", text)
    done = motherlode("frequent", "in", "--item", "host,line", "--json")
    assert counts(done) == {("web1", "x"): 2, ("web2", "x"): 1}


def test_a_files_own_column_comes_first(motherlode, saved):
    saved("in/host=folder/a.csv", "Host\nfile\n")
    assert counts(
        motherlode("frequent", "in", "--item", "host", "--where", "host=file", "--json")
    ) == {("file",): 1}


def test_a_wrong_name_or_a_file_outside_the_folders_is_refused(motherlode, saved):
    saved("in/host=a/a.csv", "x\n1\n"), saved("in/other/a.csv", "x\n1\n")
    assert 'did you mean "host"' in motherlode("frequent", "in", "--item", "hots").refusal
    assert (
        'no column "host" in in/other/a.csv'
        in motherlode("frequent", "in", "--item", "host").refusal
    )


def test_strip_keeps_them_in_one_file_and_as_folders_in_a_mirror(motherlode, saved, tmp_path):
    saved("in/lang=en/a.csv", "text\nhello\n"), saved("in/lang=fr/a.csv", "text\nsalut\n")
    assert [row["lang"] for row in motherlode("strip", "in", "--json").rows] == ["en", "fr"]
    motherlode("strip", "in", "--output", "out/")
    assert (tmp_path / "out/lang=fr/a.csv").read_text().split()[0].replace(
        '"', ""
    ) == "text,removed"
