"""Windows, forgetting, trends and rollups on bounded input."""

import json

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from motherlode import pipelines
from motherlode.sketches import InputError
from tests.sketches.windows.reference import check_frequent, timed_stream, true_windows
from tests.sketches.windows.test_fading import faded_counts

TABLE = timed_stream(1, 12_000, order="shuffled")
HOT = {"item": "item", "support": 0.02}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timed")
    for number in range(3):
        pyarrow.csv.write_csv(TABLE.slice(4000 * number, 4000), folder / f"{number}.csv")
    return folder


def test_every_engine_gives_the_windows_of_time(files, engine):
    for slide in (120, 40):
        rows = pipelines.frequent(
            files, **HOT, time="at", window="2m", slide=f"{slide}s", engine=engine
        )
        check_frequent(rows.to_pylist(), true_windows(TABLE, 120, slide), 0.02)


def test_every_engine_numbers_the_records_that_match_in_the_inputs_order(files, engine):
    rows = pipelines.frequent(files, **HOT, window=3000, where="key>0", engine=engine)
    kept = TABLE.filter(pa.compute.greater(TABLE["key"], 0))
    check_frequent(rows.to_pylist(), true_windows(kept, 3000, clock=range(len(kept))), 0.02)


def test_every_engine_forgets_alike(files, engine):
    rows = pipelines.frequent(files, item="item", top=3, time="at", half_life="1m", engine=engine)
    expected = faded_counts(TABLE, 60).most_common(3)
    assert list(zip(*rows.select(["item", "lower"]).to_pydict().values(), strict=True)) == [
        (item, pytest.approx(count)) for item, count in expected
    ]


def test_windows_that_outgrow_the_memory_are_spilled_and_stay_right(files):
    rows = pipelines.frequent(files, **HOT, time="at", window="5s", memory="1MB")
    assert rows == pipelines.frequent(files, **HOT, time="at", window="5s")
    check_frequent(rows.to_pylist(), true_windows(TABLE, 5), 0.02)


def test_exact_windows_have_no_doubt():
    table = timed_stream(2, 30_000, seconds=100, skew=0.7)
    rows = pipelines.frequent(
        table, item="item", support=0.01, error=0.01, exact=True, window="1m", time="at"
    )
    assert len(rows) and rows["lower"] == rows["upper"]
    check_frequent(rows.to_pylist(), true_windows(table, 60), 0.01)


def test_the_time_is_found_by_its_name_or_type_or_asked_for(tmp_path, motherlode):
    (tmp_path / "a.csv").write_text("Timestamp,path\n2024-04-19 23:30,/a\n")
    (row,) = motherlode(
        "frequent", tmp_path / "a.csv", "--window=1d", "--timezone=Asia/Tokyo", "--json"
    ).rows
    assert (row["window_start"], row["path"]) == ("2024-04-19T00:00:00+09:00", "/a")
    typed = pa.table({"seen": pa.array([0], pa.timestamp("s")), "path": ["/a"]})
    assert pipelines.profile(typed, window="1h", statistic="rows")["item"].to_pylist() == ["path"]
    with pytest.raises(InputError, match="with --time"):
        pipelines.frequent({"seen": [0], "path": ["/a"]}, item="path", window="1h")


def test_an_ambiguous_date_is_refused_unless_another_or_the_user_settles_it(tmp_path, motherlode):
    path = tmp_path / "a.csv"
    path.write_text("date,item\n03/04/2024,a\n")
    command = "frequent", path, "--window=1mo", "--json"
    for more in ([], ["--bad-records", tmp_path / "bad.jsonl"], ["--follow"]):
        assert (
            "line 2: \"date\" holds '03/04/2024', which may have its day or its month first"
            in motherlode(*command, *more).refusal
        )
    assert motherlode(*command, "--date-order=mdy").rows[0]["window_start"].startswith("2024-03")
    path.write_text("date,item\n" + "03/04/2024,a\n" * 10_000 + "13/04/2024,a\n")
    assert [(row["window_start"][:7], row["estimate"]) for row in motherlode(*command).rows] == [
        ("2024-04", 10_001)
    ]


def test_a_spreadsheets_serial_dates_are_not_taken_for_seconds(tmp_path, motherlode):
    (path := tmp_path / "a.csv").write_text("date,item\n45401.75,a\n")
    command = "frequent", path, "--window=1h", "--json"
    assert "spreadsheet's days or seconds" in motherlode(*command).refusal
    starts = [
        motherlode(*command, "--date-order", way).rows[0]["window_start"]
        for way in ("serial", "seconds")
    ]
    assert starts == ["2024-04-19T18:00:00+00:00", "1970-01-01T12:00:00+00:00"]


def test_a_record_without_a_time_is_a_bad_record(tmp_path, motherlode):
    (path := tmp_path / "a.csv").write_text("ts,item\n0,a\n,b\nsoon,c\n")
    assert "line 3: the record has no time" in motherlode("frequent", path, "--window=1h").refusal
    assert len(pipelines.frequent(path, window="1h", bad_records=tmp_path / "bad.jsonl")) == 1
    assert [json.loads(line)["line"] for line in (tmp_path / "bad.jsonl").open()] == [3, 4]


def test_a_fading_profile_says_what_it_leaves_out_and_holds_back(tmp_path, motherlode):
    (path := tmp_path / "a.csv").write_text("ts,item\n" + "0,1\n" * 20 + "2030-01-01,2\n")
    outcome = motherlode("profile", path, "--half-life=1h", "--json")
    found = {row["statistic"]: row["estimate"] for row in outcome.rows}
    assert "distinct" not in found and (found["rows"], found["p99"]) == (20, 1)
    assert (
        "distinct counts cannot forget" in outcome.err
        and "1 record from 2030-01-01 on" in outcome.err
    )


def test_trends_find_what_took_over(tmp_path, motherlode, engine):
    lines = [f"{second},{'old' if second < 90 or second % 3 else 'new'}\n" for second in range(120)]
    (path := tmp_path / "a.csv").write_text("ts,item\n" + "".join(lines))
    rows = motherlode("trends", path, "--window=30s", "--engine", engine, "--json").rows
    assert [
        (row["window_start"][14:19], row["item"], row["before"], row["change"]) for row in rows
    ] == [
        ("01:30", "new", 0, pytest.approx(1 / 3)),
        ("01:30", "old", 1, pytest.approx(-1 / 3)),
    ]


def test_saved_windows_roll_up_into_months_and_into_one(tmp_path):
    table = timed_stream(3, 6000, seconds=40 * 86400)
    for number, window in enumerate(["1d", "6h"]):
        pq.write_table(table.slice(3000 * number, 3000), tmp_path / f"{number}.parquet")
        pipelines.frequent(
            tmp_path / f"{number}.parquet",
            **HOT,
            by="key",
            time="at",
            window=window,
            save=tmp_path / f"{number}.summary",
        )
    saved = str(tmp_path / "*.summary")
    monthly = pipelines.merge(saved, window="1mo", by="", save=tmp_path / "month")
    assert monthly == pipelines.show(tmp_path / "month")
    may = 1_714_521_600
    clock = [0 if at < may else 1 for at in table["at"].to_pylist()]
    rows = [row | {"window_start": row["window_start"].month - 4} for row in monthly.to_pylist()]
    check_frequent(rows, true_windows(table, 1, clock=clock), 0.02)
    rows = [row | {"window_start": 0} for row in pipelines.merge(saved, window="all").to_pylist()]
    check_frequent(rows, true_windows(table, 10**10, by=["key"]), 0.02, ["key"])
    for options, cause in [
        ({}, "window differs"),
        ({"window": "1h"}, "would cut"),
        ({"window": "1mo", "timezone": "+09:00"}, "would cut"),
    ]:
        with pytest.raises(InputError, match=cause):
            pipelines.merge(saved, **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--window 1h --half-life 1h", "not both"),
        ("--slide 1m", "needs --window"),
        ("--time at --window 60", "a plain number counts records"),
        ("--time at", "--time needs"),
        ("--window soon", "a time like 90s"),
        ("--window 1h --time at --timezone Mars", "unknown time zone"),
        ("--window 1h --time when", 'no column "when"'),
        ("--window 1h --lateness 5", "a time like 0s"),
        ("--half-life 5 --method sample", "cannot forget"),
        ("--start end", "needs --follow"),
    ],
)
def test_options_that_make_no_sense_are_refused(files, motherlode, options, cause):
    assert cause in motherlode("frequent", files, "--item=item", *options.split()).refusal


@pytest.mark.parametrize("write", [pyarrow.csv.write_csv, pq.write_table])
def test_a_folders_column_may_be_the_time_or_the_label_and_is_not_learnt_from(tmp_path, write):
    suffix = "parquet" if write is pq.write_table else "csv"
    for day in (1, 2):
        (folder := tmp_path / f"date=2024-04-0{day}").mkdir()
        write(
            pa.table({"x": [day + n % 3 / 9 for n in range(150)], "y": [0.5, 1.5] * 75}),
            folder / f"a.{suffix}",
        )
    rows = pipelines.frequent(tmp_path, item="y", time="date", window="1d").to_pylist()
    assert [(row["window_start"].day, row["estimate"]) for row in rows] == [(1, 75)] * 2 + [
        (2, 75)
    ] * 2
    assert pipelines.classify(tmp_path, label="date")["prediction"][-1].as_py() == "2024-04-02"
    assert "date" not in str(pipelines.outliers(tmp_path, top=300)["reason"].to_pylist())
    assert pipelines.cluster(tmp_path, clusters=2)["size"].to_pylist() == [150, 150]
    assert not len(pipelines.correlate(tmp_path))
