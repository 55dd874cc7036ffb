"""`--state` in scheduled runs."""

import gzip
import json
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from motherlode import pipelines
from motherlode.pipelines.live.state import State
from motherlode.sketches import InputError
from tests.conftest import ROOT
from tests.pipelines.live.running import written
from tests.pipelines.live.test_files import append, rest


def counts(rows):
    return dict(zip(rows["item"].to_pylist(), rows["estimate"].to_pylist(), strict=True))


def test_each_run_takes_only_what_is_new_on_every_engine(tmp_path, engine):
    (logs := tmp_path / "logs").mkdir()
    (logs / "a.csv").write_text('item,note\na,"two\nlines"\nb,hal')

    def run():
        return counts(pipelines.frequent(logs, item="item", state=logs / "state", engine=engine))

    assert run() == {"a": 1}
    append(logs / "a.csv", "f\na,\n")
    (logs / "b.csv.gz").write_bytes(gzip.compress(b"item,note\nc,\n"))
    pq.write_table(pa.table({"item": ["c"], "note": [""]}), logs / "c.parquet")
    assert run() == {"a": 2, "b": 1, "c": 2}
    with (logs / "b.csv.gz").open("ab") as packed:
        packed.write(gzip.compress(b"b,\n"))
    assert run() == counts(pipelines.show(logs / "state")) == {"a": 2, "b": 2, "c": 2}


@pytest.mark.parametrize(
    "time", [{"window": "1m"}, {"window": 7, "slide": 1}, {"half_life": "1m"}, {"half_life": 9}]
)
def test_runs_on_a_file_at_a_time_add_up_to_one_on_all(tmp_path, time):
    days = [tmp_path / f"{day}.csv" for day in range(3)]
    for day, path in enumerate(days):
        path.write_text(
            "ts,item\n" + "".join(f"{(n * 37 - day * 50) % 200},{n % 3}\n" for n in range(20))
        )
        rows = pipelines.frequent(path, item="item", **time, state=tmp_path / "state")
    again = pipelines.frequent(days[0], item="item", **time, state=tmp_path / "state")
    expected = pipelines.frequent(days, item="item", **time).to_pylist()
    expected = list(map(pytest.approx, expected)) if "half_life" in time else expected
    assert rows.to_pylist() == again.to_pylist() == expected


def test_a_large_file_is_read_in_parts_and_bad_lines_keep_their_numbers_and_stay(tmp_path):
    path, bad = tmp_path / "a.csv", tmp_path / "bad.jsonl"
    path.write_text("item,note\nbad\n")
    options = {"item": "item", "state": tmp_path / "state", "bad_records": bad}
    append(path, "a,\n")
    pipelines.frequent(path, **options)
    append(path, f"a,{'x' * 97}\n" * 250_000 + "bad\n")
    assert counts(pipelines.frequent(path, **options)) == {"a": 250_001}
    assert [json.loads(line)["line"] for line in bad.open()] == [2, 250_004]


def test_a_run_that_fails_leaves_the_state_as_it_was(tmp_path):
    (path := tmp_path / "a.csv").write_text("item,note\na,\n")
    pipelines.frequent(path, item="item", state=tmp_path / "state")
    before = (tmp_path / "state" / "state.summary").read_bytes()
    append(path, "b,\nbad\n")
    with pytest.raises(InputError, match="line 4"):
        pipelines.frequent(path, item="item", state=tmp_path / "state")
    assert (tmp_path / "state" / "state.summary").read_bytes() == before


def test_other_options_other_jobs_rewritten_input_and_a_second_run_are_refused(
    tmp_path, motherlode
):
    (path := tmp_path / "a.csv").write_text("item\na\nb\n")
    state = "--state", tmp_path / "state"
    assert motherlode("frequent", path, "--top=5", *state).status == 0
    assert (
        "made with --top 5, and this run has --top 6"
        in motherlode("frequent", path, "--top=6", *state).refusal
    )
    assert (
        "the default --where"
        in motherlode("frequent", path, "--top=5", "--where=item=a", *state).refusal
    )
    assert "made with the job frequent" in motherlode("profile", path, *state).refusal
    running = State(str(tmp_path / "state"), "frequent", {"top": 5})
    assert "another run is using" in motherlode("frequent", path, "--top=5", *state).refusal
    running.close()
    for text in ("item\nz\nb\nc\n", "item\na\n"):
        path.write_text(text)
        assert "a.csv was rewritten" in motherlode("frequent", path, "--top=5", *state).refusal
    (tmp_path / "state" / "state.summary").write_bytes(b"\x89MLD")
    assert "cut short" in motherlode("frequent", path, "--top=5", *state).refusal


def test_a_file_fetched_anew_with_more_lines_goes_on_where_it_was(tmp_path):
    (path := tmp_path / "a.txt").write_text("a\n")
    pipelines.frequent(path, state=tmp_path / "state")
    (fetched := tmp_path / "fetched").write_text("a\nb")
    rest(fetched)
    os.replace(fetched, path)
    assert pipelines.frequent(path, state=tmp_path / "state")["estimate"].to_pylist() == [1, 1]


def test_a_field_that_came_after_the_state_began_is_told_of(tmp_path, motherlode):
    for text in ('{"a": 1}\n', '{"a": 1, "b": 2}\n'):
        append(tmp_path / "a.jsonl", text)
        outcome = motherlode("profile", tmp_path / "a.jsonl", "--state", tmp_path / "state")
    assert "the state began without b" in outcome.err


def test_two_saves_of_one_state_do_not_merge(tmp_path):
    for name in "ab":
        pipelines.frequent({"item": [name]}, state=tmp_path / "state", save=tmp_path / name)
    assert counts(pipelines.show(tmp_path / "b")) == {"a": 1, "b": 1}
    with pytest.raises(InputError, match="count it twice"):
        pipelines.merge([tmp_path / "a", tmp_path / "b"])


def test_a_state_of_a_released_format_goes_on(tmp_path):
    """It has read /var/log/app.csv live: three records of "a" in the first minute, and one in the 20th."""
    for number, fixture in enumerate(sorted(ROOT.glob("tests/fixtures/format-*/state"))):
        shutil.copytree(fixture, state := tmp_path / str(number))
        (path := tmp_path / "more.csv").write_text("ts,item\n1,a\n-9000,too late\n")
        (row,) = pipelines.frequent(path, item="item", window="1m", state=state).to_pylist()
        assert (row["revision"], row["estimate"]) == (1, 4)
        assert "too late" in (state / "set-aside.jsonl").read_text()
    assert (tmp_path / "0").exists()


def test_rows_for_each_record_add_up_in_a_folder_and_never_replace_earlier_ones(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n")

    def run(name, output):
        pipelines.classify(path, label="y", state=tmp_path / name, output=f"{tmp_path}/{output}")

    append(path, "1,a\n2,b\n")
    for _ in range(2):  # the second finds nothing new
        run("parts", "out/"), run("file", "out.csv")
    append(path, "3,a\n")
    run("parts", "out/")
    with pytest.raises(InputError, match="would be lost"):
        run("file", "out.csv")
    assert [row["row"] for row in written(tmp_path / "out")] == [0, 1, 2]
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 3
