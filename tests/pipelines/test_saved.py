import gzip
import os

import pytest

from motherlode.pipelines import frequent, merge, profile, show
from motherlode.sketches import DistinctCount, MorrisCounter, Summary


def log(day, rows=9000):
    return "site,user\n" + "".join(f"s{n % 3},u{(n * n + day) % 7001}\n" for n in range(rows))


@pytest.fixture
def days(saved, tmp_path, monkeypatch):
    """1.csv and 2.csv, and their summaries 1.s and 2.s, in the working folder."""
    monkeypatch.chdir(tmp_path)
    for day in (1, 2):
        frequent(saved(f"{day}.csv", log(day)).name, item="user", save=f"{day}.s")


def test_summaries_saved_by_any_engine_merge_into_the_answer_of_one_run(saved, tmp_path, engine):
    files, asked = (
        [saved(f"{day}.csv", log(day)) for day in (1, 2)],
        {"by": "site", "statistic": "distinct,self_join", "error": 0.02},
    )
    first = profile(files[0], **asked, save=tmp_path / "1.s", engine=engine)
    profile(files[1], **asked, save=tmp_path / "2.s")
    assert show(tmp_path / "1.s") == first
    assert merge(f"{tmp_path}/*.s", engine=engine) == profile(files, **asked)
    assert merge(f"{tmp_path}/*.s", by="") == profile(files, **asked | {"by": (), "item": "user"})


def test_an_exact_run_saves_every_counter_not_just_its_answer(saved, tmp_path, engine):
    first, second = saved("1.csv", "x\n" + "a\n" * 9 + "b\n"), saved("2.csv", "x\n" + "b\n" * 10)
    assert frequent(first, support=0.5, exact=True, save=tmp_path / "1.s", engine=engine)[
        "x"
    ].to_pylist() == ["a"]
    frequent(second, support=0.5, save=tmp_path / "2.s")
    assert merge(f"{tmp_path}/*.s").to_pylist() == [
        {"x": "b", "estimate": 11, "lower": 11, "upper": 11}
    ]


def test_a_running_total_may_replace_itself_and_then_holds_its_days(motherlode, days):
    assert "18,000 records" in motherlode("merge", "1.s", "2.s", "--save", "1.s").err
    assert (
        "cannot merge 2.s with 1.s: two summaries cover 2.csv"
        in motherlode("merge", "1.s", "2.s").refusal
    )
    assert "27,000 records" in motherlode("merge", "1.s", "2.s", "--allow-overlap").err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("1.csv", log(1)),
        ("copy.csv", log(1)),
        ("1.csv", log(1, 9500)),
        ("1.csv", log(1, 50)),
        ("1.csv.gz", gzip.compress(log(1).encode())),
    ],
    ids=["again", "a copy", "grown", "before it grew", "compressed"],
)
def test_two_summaries_of_one_input_are_refused(motherlode, days, saved, name, content):
    frequent(saved(name, content).name, item="user", save="again.s")
    assert "two summaries cover" in motherlode("merge", "2.s", "1.s", "again.s").refusal


def test_a_short_file_is_known_when_compressed(motherlode, days, saved):
    for name, content in [
        ("s.csv", log(4, 9).encode()),
        ("t.csv.gz", gzip.compress(log(4, 9).encode())),
    ]:
        frequent(saved(name, content), item="user", save=f"short-{name}.s")
    assert "--allow-overlap" in motherlode("merge", "short-*.s").refusal


def test_profiles_merge_though_columns_moved_or_a_day_was_empty(saved, tmp_path):
    files = [
        saved("0.csv", ""),
        saved("1.csv", "a,b\n1,x\n"),
        saved("2.csv", "b,a\ny,1\n"),
        saved("3.csv", ""),
    ]
    for file in files:
        profile(file, save=file.with_suffix(".s"))
    assert merge(f"{tmp_path}/*.s") == profile(files)


def test_one_summary_given_twice_is_refused_wherever_it_came_from(motherlode, days, saved):
    saved("python.s", DistinctCount().update([1]).to_bytes())
    for name in ("1.s", "python.s"):
        assert "count it twice" in motherlode("merge", name, name).refusal


def test_a_path_that_is_reused_and_days_without_records_are_no_overlap(motherlode, days, saved):
    for number, content in enumerate([log(3), "site,user\n", "site,user\n"]):
        frequent(saved("1.csv", content).name, item="user", save=f"more{number}.s")
    assert "18,000 records" in motherlode("merge", "1.s", "more*.s").err


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (
            lambda: frequent("2.csv", item="user", support=0.5, save="x.s"),
            "support differs: 0.001 and 0.5",
        ),
        (lambda: frequent("2.csv", item="user", seed=3, save="x.s"), "seed differs: 0 and 3"),
        (lambda: frequent("2.csv", item="site", save="x.s"), "item differs"),
        (
            lambda: frequent({"user": [1]}, save="x.s"),
            'the type of "user" differs: text and integer',
        ),
        (
            lambda: profile("2.csv", save="x.s"),
            "kind of summary differs: FrequentItems and Profile",
        ),
        (lambda: os.rename("2.csv", "x.s"), "x.s: not a Motherlode summary"),
        (
            lambda: (os.rename("2.s", "x.s"), os.truncate("x.s", 999)),
            "x.s: the summary is cut short",
        ),
    ],
)
def test_summaries_that_do_not_belong_together_are_refused_with_the_reason(
    motherlode, days, make, reason
):
    make()
    assert reason in motherlode("merge", "1.s", "x.s", "--save", "out.s").refusal
    assert not os.path.exists("out.s")


def test_a_failed_run_or_save_leaves_the_old_summary_whole(
    motherlode, days, saved, tmp_path, monkeypatch
):
    old = (tmp_path / "1.s").read_bytes()
    assert (
        "line 3"
        in motherlode(
            "frequent", saved("bad.csv", "a,b\n1,2\n3\n4,5\n"), "--item", "a", "--save", "1.s"
        ).refusal
    )

    def fill_the_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_the_disk)
    assert "cannot write 1.s: No space left" in motherlode("merge", "2.s", "--save", "1.s").refusal
    assert (tmp_path / "1.s").read_bytes() == old
    assert not list(tmp_path.glob(".*"))


def test_show_opens_any_kind_and_a_job_saves_what_python_opens(motherlode, days, saved, tmp_path):
    assert (
        motherlode("show", saved("m.s", MorrisCounter().add(1).to_bytes()), "--json").rows[0][
            "estimate"
        ]
        == 1
    )
    assert Summary.from_bytes((tmp_path / "1.s").read_bytes()).result() == show("1.s")
    assert "no option --where" in motherlode("show", "1.s", "--where", "a=1").refusal
