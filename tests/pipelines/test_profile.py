import pyarrow as pa
import pytest

from motherlode.pipelines import overlap, profile
from motherlode.sketches import InputError
from tests.sketches.streams import stream, true_counts

FLOW = "service,id.orig_h,id.resp_h"


@pytest.fixture
def days(real_data):
    return sorted(real_data.glob("network/zeek/conn_2024-04-*.log.gz"))


def by_statistic(table):
    return {
        row["statistic"]: (row["estimate"], row["lower"], row["upper"]) for row in table.to_pylist()
    }


def test_the_zeek_moments_lie_in_their_bounds_and_do_not_depend_on_the_engine(days, engine):
    found, alone = (
        by_statistic(profile(days, item=FLOW, **how))
        for how in ({"engine": engine}, {"workers": 1})
    )
    for statistic, truth in {
        "distinct": 12_487,
        "rows": 70_440,
        "self_join": 132_537_276,
        "max_count": 10_882,
    }.items():
        assert found[statistic][1] <= truth <= found[statistic][2] <= 1.04 * truth
        assert found[statistic] == alone[statistic]


def test_the_busiest_port_scanner_is_found_on_every_engine(motherlode, days, engine):
    asked = ["--by", "id.orig_h", "--item", "id.resp_p", "--statistic", "distinct", "--top", 2]
    done = motherlode("profile", *days, *asked, "--json", "--engine", engine)
    assert [(row["id.orig_h"], row["lower"], row["upper"]) for row in done.rows] == [
        ("165.154.254.36", 1966, 1966),
        ("80.66.66.145", 612, 612),
    ]
    assert "70,440 records" in done.err


def test_the_table_has_a_line_per_column_and_an_empty_cell_is_null(motherlode, saved):
    rows = "".join(f"u{n},{n % 4 or ''}\n" for n in range(10_000))
    head, _, users, sizes = (
        line.split()
        for line in motherlode("profile", saved("a.csv", "user,size\n" + rows)).out.splitlines()
    )
    assert head == ["item", "rows", "nulls", "distinct", "max_count", "gini", "p50", "p90", "p99"]
    assert (users[:3], users[3][0], len(users)) == (["user", "10,000", "0"], "≈", 6)
    assert sizes == ["size", "7,500", "2,500", "3", "2,500", "0.667", "2", "3", "3"]


def test_items_statistics_and_moments_are_those_asked_for(motherlode, saved):
    path = saved("a.csv", "a,b\n1,x\n1,x\n2,x\n")
    done = motherlode(
        "profile",
        path,
        "--item",
        "b",
        "--item",
        "a,b",
        "--statistic",
        "P50,distinct",
        "--moment",
        4,
        "--json",
    )
    assert [tuple(row.values())[:3] for row in done.rows] == [
        ("b", "distinct", 1),
        ("b", "f4", 81),
        ("a,b", "distinct", 2),
        ("a,b", "f4", 17),
    ]


def test_typed_columns_of_every_kind_are_profiled_and_empty_input_has_zeros(engine):
    table = pa.table(
        {"at": pa.array([1, 1], pa.timestamp("s")), "id": [{"n": 2.5}, None], "tags": [[1], []]}
    )
    found = profile(table, statistic="distinct,p50", engine=engine)
    assert [tuple(row.values())[:3] for row in found.to_pylist()] == [
        ("at", "distinct", 1),
        ("id.n", "distinct", 1),
        ("id.n", "p50", 2.5),
    ]
    assert set(profile(table.slice(0, 0), engine=engine)["upper"].to_pylist()) == {0}


def test_every_field_of_json_is_profiled_however_late_it_comes(saved):
    files = [
        saved("a.jsonl", '{"a": "{x:"}\n' * 9000 + '\n{"b": {"c": 1}}\n'),
        saved("b.jsonl", '{"a": 1, "d" : 2}'),
    ]
    found = profile(files, statistic="rows")
    assert dict(zip(found["item"].to_pylist(), found["estimate"].to_pylist(), strict=True)) == {
        "a": 9001,
        "b.c": 1,
        "d": 1,
    }


def test_a_file_without_a_suffix_is_profiled_by_column_and_missing_quantiles_are_explained(
    motherlode, saved
):
    done = motherlode(
        "profile", saved("export", "a,b\n1,2\n3,N/A\n"), "--statistic", "p50", "--json"
    )
    assert [row["item"] for row in done.rows] == ["a"]
    assert "no quantiles for b" in done.err


def test_empty_cells_do_not_join(saved):
    sides = [saved(f"{n}.csv", f"id,n\n{n},a\n,b\n") for n in (1, 2)]
    assert overlap(*sides, item="id")["estimate"].to_pylist() == [0, 2, 0, 0]


def test_an_overlap_matches_integers_with_text_and_is_the_same_on_every_engine(saved, engine):
    left = saved("left.csv", "user\n" + "".join(f"{n}\n" for n in range(9000)) + "007\n")
    right = pa.table({"id": [*range(6000, 20_000), 7, 7]})
    found = overlap(left, right, right_item="id", engine=engine)
    assert found == overlap(left, right, right_item="id", workers=1)
    for statistic, truth in {"join_size": 3002, "union": 20_001, "intersection": 3001}.items():
        assert by_statistic(found)[statistic][1] <= truth <= by_statistic(found)[statistic][2]


def test_the_keys_of_a_join_are_those_of_two_full_tables(engine):
    left, right = (
        stream(0, rows=90_000, distinct=10**6),
        stream(1, rows=70_000, skew=0.9, distinct=10**6),
    )
    right = pa.concat_tables(
        [
            right,
            pa.table(
                {"item": [left["item"][-1].as_py()] * 9000, "key": [0] * 9000, "weight": [0] * 9000}
            ),
        ]
    )
    ours, theirs = true_counts(left), true_counts(right)
    joined = sorted((-n * theirs[item], item[0], n, theirs[item]) for item, n in ours.items())
    found = overlap(left, right, item="item", top=30, engine=engine)
    assert [tuple(row.values()) for row in found.to_pylist()] == [
        (*row[1:], -row[0]) for row in joined[:30]
    ]


def test_the_bad_records_of_both_sides_are_kept(motherlode, saved, tmp_path):
    sides = [saved(name, f"x,y\n1,2\n{name}\n") for name in ("a.csv", "b.csv")]
    assert (
        "2 unreadable records"
        in motherlode("overlap", *sides, "--item", "x", "--bad-records", tmp_path / "bad").err
    )


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: overlap({"x": [1]}, {"x": [1.0]}), "integer and float"),
        (
            lambda: overlap({"x": [1], "y": [1]}, {"x": [1]}, item="x,y", right_item="x"),
            "differ in length",
        ),
        (lambda: overlap({"x": [1]}), "takes 2 inputs, not 1"),
        (lambda: profile({"x": [1]}, top=3), "needs key columns"),
        (lambda: profile({"x": [1]}, moment=30), "f3 to f8"),
    ],
)
def test_a_wrong_call_says_why(call, reason):
    with pytest.raises(InputError, match=reason):
        call()


def test_commas_in_every_row_do_not_outvote_a_headers_own_separator(motherlode, saved):
    path = saved("a.tsv", "id\ttext\n1\ta,b,c\n2\td,e,f\n")
    rows = motherlode("profile", path, "--statistic=rows", "--json").rows
    assert [(row["item"], row["estimate"]) for row in rows] == [("id", 2), ("text", 2)]
