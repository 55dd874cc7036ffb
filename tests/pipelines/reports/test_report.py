"""When a page is written, what it says of its run, and how large it gets."""

import shlex
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motherlode import pipelines
from motherlode.pipelines.cli.arguments import parse
from motherlode.pipelines.cli.job_file import load_job_file
from motherlode.pipelines.reports import latest
from motherlode.pipelines.reports.call import command_line
from motherlode.pipelines.reports.result import groups, leading
from motherlode.pipelines.reports.trace import Trace
from tests.conftest import ROOT
from tests.pipelines.live.running import Running

JOBS = {job.name: job for job in pipelines.JOBS}
LARGEST_PAGE = 400_000


def test_no_charting_library_is_imported_without_a_report(saved):
    script = (
        "import sys; from motherlode.pipelines.command import run; run(sys.argv[1:]); "
        "print([name for name in sys.modules if name.endswith(('matplotlib', 'jinja2', 'reports'))])"
    )
    call = [sys.executable, "-c", script, "frequent", saved("x.csv", "x\na\n")]
    assert subprocess.check_output(call, text=True).endswith("[]\n")


def test_a_report_that_cannot_be_written_is_refused_before_any_work(motherlode, saved, tmp_path):
    page, other = saved("site/a.html", "<p>one</p>"), saved("b.html", "<p>two</p>")
    assert "is also an input" in motherlode("repeats", page, "--report", page).refusal
    assert (
        "is also an input"
        in motherlode("repeats", other, "--against", page, "--report", page).refusal
    )
    assert "ends in .html" in motherlode("repeats", page, "--report", tmp_path / "r.pdf").refusal
    assert page.read_text() == "<p>one</p>"


def test_a_job_that_fails_leaves_the_last_report(motherlode, saved):
    page = saved("r.html", "the last one")
    assert motherlode(
        "frequent", saved("x.csv", "x,y\n1,2\n1,2,3\n"), "--item", "x", "--report", page
    ).refusal
    assert page.read_text() == "the last one"


@pytest.mark.parametrize(
    "job", ["frequent", "profile", "outliers", "spectrum", "strip", "complexity", "similar"]
)
def test_an_empty_input_gets_a_page(job, saved, tmp_path, caplog):
    JOBS[job](saved("empty.csv", "text\n"), report=tmp_path / "r.html")
    assert "<h1>0 " in (tmp_path / "r.html").read_text() and "no picture" not in caplog.text


def test_the_command_makes_the_same_call_again():
    calls = [
        [
            "frequent",
            "a b.csv",
            "./-x",
            "--item",
            '"a,b",c',
            "--where",
            "n>=-1",
            "--where",
            "s in 1,2",
            "--exact",
        ],
        [
            "profile",
            "a.csv",
            "--item",
            "a,b",
            "--item",
            "c",
            "--null=-",
            "--moment",
            "4",
            "--memory",
            "1GiB",
        ],
        [
            "similar",
            "a.txt",
            "--phrases",
            " ",
            "--against",
            "b",
            "--against",
            "c",
            "--delimiter",
            "tab",
        ],
        ["show", "s", "--by", "", "--window", "all"],
        ["overlap", "a", "b", "--engine", "spark", "--", "--master", "local[2]"],
    ]
    runs = [parse(call)[0][0] for call in calls]
    for path in sorted((ROOT / "configs").rglob("*.toml")):
        runs += load_job_file(str(path), JOBS, [], "2024-04-19")
    for job, sides, options in runs:
        ((again, its_sides, its_options),) = parse(
            shlex.split(command_line(job.name, sides, options))[1:]
        )[0]
        if job.name != "overlap":  # most of an engine's settings are hidden
            its_options.engine_arguments = options.engine_arguments
        assert (again, its_sides, its_options) == (job, sides, options)


def test_the_command_holds_no_credential(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2-of-the-cloud")
    options = pipelines.frequent.options(
        where=["api_token=hunter2", "note=hunter2-of-the-cloud"],
        engine="spark",
        engine_arguments=["--conf", "spark.x.y=hunter2", "--pass", "hunter2", "--master=yarn"],
    )
    line = command_line("frequent", [["kafka://me:hunter2@broker/topic"]], options)
    assert "hunter2" not in line and "broker/topic" in line and "--master=yarn" in line


def test_a_page_stays_small_however_large_the_answer(tmp_path, caplog):
    chance, page = np.random.default_rng(0), tmp_path / "r.html"
    long = ["<\x00" * 3000 + str(n) for n in range(300)]
    calls = [
        (pipelines.frequent, {"x": np.arange(200_000) % 7}, {"window": 20, "top": 7}),
        (
            pipelines.frequent,
            dict.fromkeys("abcdefghijklmnopqrst", long),
            {"item": list("abcdefghijklmnopqrst")},
        ),
        (pipelines.profile, {f"{n}{'&' * 200}": [1, None, n] for n in range(300)}, {}),
        (
            pipelines.rules,
            {name: chance.integers(3, size=300) for name in "abcdefgh"},
            {"confidence": 0.3},
        ),
        (pipelines.strip, {"text": [f"{n} ".join(long[:20]) for n in range(9)]}, {}),
        (pipelines.complexity, {"text": ["<" * 200_000, "<" * 200_000, "a"]}, {"unit": "word"}),
    ]
    for job, columns, options in calls:
        job(columns, **options, report=page)
        assert page.stat().st_size < LARGEST_PAGE and "no picture" not in caplog.text


def test_a_callers_own_plot_settings_neither_matter_nor_change(tmp_path):
    import matplotlib

    def made():
        pipelines.frequent({"x": np.arange(500) % 50}, report=tmp_path / "r.html")
        return (tmp_path / "r.html").read_text()

    usual = made()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert made() == usual and "<svg" in usual
        assert matplotlib.rcParams["font.size"] == 30


def test_a_live_run_reports_its_windows_when_it_ends(tmp_path):
    lines = "time,x\n" + "".join(
        f"2024-04-19T0{hour}:00:00,{x}\n" for hour, x in zip("11222", "abbbb", strict=True)
    )
    call = f"-m motherlode.pipelines frequent - --item x --window 1h --report {tmp_path}/r.html"
    subprocess.run(
        [sys.executable, *call.split()], input=lines.encode(), check=True, capture_output=True
    )
    page = (tmp_path / "r.html").read_text()
    assert (
        "The highest count is 3, for x = <bdi>b</bdi>" in page
        and "5 records: 3 rows written" in page
    )


def test_a_signal_ends_a_run_with_a_report_of_its_records_and_its_state_shows_one_too(tmp_path):
    (tmp_path / "load.csv").write_text("load\n" + "1\n2\n" * 500 + "90\n")
    call = "outliers", "load.csv", "--follow", "--json", "--state", "state", "--report", "r.html"
    run = Running(call, tmp_path)
    try:
        run.until(lambda: len(run.rows) == 1001)
        run.end()
    finally:
        run.kill()
    pipelines.show(tmp_path / "state", report=tmp_path / "shown.html")
    for name, reason in (("r.html", "read only once"), ("shown.html", "does not hold them")):
        page = (tmp_path / name).read_text()
        assert "The oddest record is row 1,000" in page and reason in page


def test_a_live_job_on_a_cluster_refuses_a_report(motherlode, saved, tmp_path):
    call = "frequent", saved("in/x.csv", "x\na\n").parent, "--follow", "--engine", "spark"
    assert "takes no --report" in motherlode(*call, "--report", tmp_path / "r.html").refusal


def test_a_live_run_keeps_a_bounded_tail_and_each_windows_last_revision(monkeypatch):
    monkeypatch.setattr(latest, "MOST_ROWS", 5)
    kept, names = latest.LatestRows(), ["window_start", "window_end", "revision", "x"]
    for start, revision, items in [
        (0, 0, "ab"),
        (1, 0, "c"),
        (2, 0, "d"),
        (1, 1, "ef"),
        (2, 1, [None]),
    ]:
        kept.add(
            pa.table(
                [
                    *([each] * len(items) for each in (start, start + 1, revision)),
                    pa.array(list(items), pa.string()),
                ],
                names,
            )
        )
    assert kept.rows().to_pydict() == {
        "window_start": [1, 1],
        "window_end": [2, 2],
        "x": ["e", "f"],
    }
    assert (kept.seen, kept.is_whole) == (7, False)
    kept = latest.LatestRows()
    kept.add(pa.table({"row": range(100)}))
    assert kept.rows()["row"].to_pylist() == [95, 96, 97, 98, 99]


@given(st.lists(st.lists(st.tuples(st.integers(-(10**6), 10**6), st.integers(-9, 9)), max_size=9)))
def test_a_trace_holds_each_value_in_its_bin_in_whatever_order_they_come(parts):
    trace, points = Trace(most=4), [point for part in parts for point in part]
    for part in parts:
        trace.add(*np.array(part, float).reshape(-1, 2).T)
    assert len(trace.x) <= 5 and trace.bins.counts.sum() == len(points)
    for start, *figures in zip(trace.x, *trace.bins[1:], strict=True):
        own = [value for x, value in points if start <= x < start + trace.width]
        assert figures == [len(own), sum(own), min(own), max(own)]


@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(0, 3), st.lists(st.sampled_from(["a", "", "a,"]), max_size=2)
        ),
        min_size=1,
    )
)
def test_rows_are_ranked_and_grouped_as_python_would(pairs):
    kinds = pa.schema({"n": pa.int64(), "items": pa.list_(pa.string()), "row": pa.int64()})
    listed = [{"n": n, "items": items, "row": row} for row, (n, items) in enumerate(pairs)]
    rows = pa.Table.from_batches(pa.Table.from_pylist(listed, kinds).to_batches(3))
    known = [row for row in listed if row["n"] is not None]
    assert leading(rows, "n", 2).to_pylist() == sorted(known, key=lambda row: -row["n"])[:2]
    codes = groups(rows, ["n", "items"]).tolist()
    assert [codes.index(code) for code in codes] == [pairs.index(pair) for pair in pairs]
