"""Live runs of the command, each in a process of its own."""

import gzip
import json
import os
import pty
import random
import signal
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.csv
import pytest

from motherlode import pipelines
from tests.pipelines.live.running import final, total, until, written
from tests.pipelines.live.test_files import append

MINUTES = "--item", "item", "--window", "1m"


def brief(rows):
    return [
        (row["window_start"][11:16], row["revision"], row["item"], row["estimate"]) for row in rows
    ]


def test_a_window_is_written_as_it_closes_revised_when_late_and_nothing_is_dropped(start, tmp_path):
    run = start("frequent", "-", *MINUTES, "--lateness=10m", "--json", "--bad-records=aside.jsonl")
    run.send("ts,item\n0,a\n1,a\n61,b\n")
    assert brief(run.until(lambda: run.rows))[0] == ("00:00", 0, "a", 2)
    run.send("2099-01-01,future\nbroken\n2,a\n")
    run.until(lambda: ("00:00", 1, "a", 3) in brief(run.rows))
    run.send("700,c\n3,too late\n62,b\n")
    run.end(None)
    assert [(row["item"], row["estimate"]) for row in final(run.rows)] == [
        ("a", 3),
        ("b", 2),
        ("c", 1),
    ]
    aside = {
        each["line"]: each["reason"] for each in map(json.loads, (tmp_path / "aside.jsonl").open())
    }
    assert sorted(aside) == [5, 6, 9] and "future" in aside[5] and "over 10m after" in aside[9]
    assert "2 late or misdated records set aside" in run.err and "1 unreadable record" in run.err


def test_a_window_closes_though_the_source_goes_quiet(start, tmp_path):
    (log := tmp_path / "a.csv").write_text(f"ts,item\n{time.time()},a\n")
    run = start("frequent", log, "--window=1s", "--follow", "--output=out/")
    assert total(run.until(lambda: written(tmp_path / "out"))) == 1
    run.process.send_signal(signal.SIGTERM)  # `timeout` sends two
    run.end(signal.SIGINT)
    assert len(written(tmp_path / "out")) == 1


def test_the_zeek_logs_replayed_give_the_windows_of_the_files(start, real_data, tmp_path):
    logs = sorted(real_data.glob("network/zeek/conn_2024*"))
    run = start("frequent", "-", "--item=id.resp_p", "--window=5m", "--output=out/")
    for log in logs:
        text = gzip.decompress(log.read_bytes())
        for at in range(0, len(text), 300_000):
            run.send(text[at : at + 300_000])
            time.sleep(0.05)
    run.end(None)
    assert (
        final(written(tmp_path / "out"))
        == pipelines.frequent(logs, item="id.resp_p", window="5m").to_pylist()
    )
    assert "set aside" not in run.err


def test_without_windows_a_file_holds_the_answer_so_far_and_a_signal_saves(start, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    answer = logs / "answer.csv"
    run = start("frequent", logs, "--follow", "--output", answer, "--save=saved", "--json")
    for count in (1, 2):
        (logs / f"{count}.txt").write_text("a\n")
        run.until(
            lambda count=count: (
                answer.exists() and pa.csv.read_csv(answer)["estimate"].to_pylist() == [count]
            )
        )
    run.end()
    assert pipelines.show(tmp_path / "saved")["estimate"].to_pylist() == [2]
    assert [row["estimate"] for row in run.rows] == [1, 2] and run.rows[0]["revision"] < run.rows[
        1
    ]["revision"]


def test_a_terminal_shows_a_live_table(tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "motherlode.pipelines", "frequent", "-", "--follow"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        process.stdin.write(b"\x1b]0;owned\x07\n")
        process.stdin.flush()
        os.set_blocking(ours, False)
        shown, terminal = bytearray(), open(ours, "rb", 0)  # noqa: SIM115
        until(lambda: shown.extend(terminal.read() or b"") or b"1 record so far" in shown)
    assert b"owned" in shown and b"\x1b]0;" not in shown
    terminal.close()
    os.close(theirs)


def test_kills_at_any_moment_lose_and_repeat_nothing(start, tmp_path):
    chance, log, lines = random.Random(0), tmp_path / "a.csv", ["ts,item\n"]
    log.write_text(lines[0])
    command = (
        "frequent",
        log,
        *MINUTES,
        "--slide=30s",
        "--lateness=5m",
        "--state=state",
        "--output=out/",
    )
    for _ in range(4):
        parts, run = len(list(tmp_path.glob("out/part*"))), start(*command, "--follow")

        def feed(parts=parts):
            new = [
                f"{len(lines) + n - chance.randrange(200)},{chance.randrange(5)}\n"
                for n in range(50)
            ]
            lines.extend([*new, "broken\n"])
            append(log, "".join(lines[-51:]))
            return len(list(tmp_path.glob("out/part*"))) > parts

        run.until(feed)
        for _ in range(chance.randrange(12)):
            time.sleep(0.05 * feed())
        run.kill()
    start(*command).end(None)
    rows = written(tmp_path / "out")
    expected = pipelines.frequent(
        log, item="item", window="1m", slide="30s", bad_records=tmp_path / "bad"
    )
    assert final(rows) == expected.to_pylist()
    assert len({(row["window_start"], row["revision"], row["item"]) for row in rows}) == len(rows)
    assert (tmp_path / "state" / "set-aside.jsonl").read_text() == (tmp_path / "bad").read_text()


def test_files_that_span_the_same_hours_make_none_of_each_other_late(start, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for host in "abc":
        (logs / f"{host}.csv").write_text(
            "ts,item\n" + "".join(f"{60 * n},x\n" for n in range(600))
        )
    run = start("frequent", logs, "--window=1h", "--lateness=0", "--follow", "--output=out/")
    run.until(lambda: total(written(tmp_path / "out")) >= 1500)
    run.end()
    assert total(written(tmp_path / "out")) == 1800


def test_forgetting_sets_records_from_the_future_aside(start):
    run = start("frequent", "-", "--item=item", "--half-life=1h", "--follow", "--json")
    run.send("ts,item\n" + "0,a\n2099-01-01,z\n" * 20)
    run.end(None)
    assert (run.rows[-1]["item"], run.rows[-1]["estimate"]) == ("a", 20)
    assert "20 late or misdated records set aside" in run.err


@pytest.mark.parametrize("first", ['{"other": 1}', "{}"])
def test_a_first_record_without_the_field_is_left_out_like_any_other(start, first):
    run = start("frequent", "-", "--item=item", "--follow", "--json")
    run.send(f"{first}\n")
    run.until(lambda: 'so far there is no field "item" in standard input' in run.err)
    run.send('{"item": "a"}\n{"other": 2}\n')
    run.end(None)
    assert (run.rows[-1]["item"], run.rows[-1]["estimate"]) == ("a", 1)
    assert "2 records with a null item left out" in run.err


def test_lines_without_a_time_get_that_of_their_arrival(start):
    run = start("frequent", "-", "--window=1d", "--json")
    days = {time.strftime("%F", time.gmtime())}
    run.send("a\na\n")
    run.end(None)
    (row,) = run.rows
    assert (
        row["window_start"][:10] in {*days, time.strftime("%F", time.gmtime())}
        and row["estimate"] == 2
    )


@pytest.mark.parametrize(
    ("output", "cause"), [("a.parquet", "takes a folder"), ("out/", "parts of another run")]
)
def test_an_output_that_would_lose_or_double_rows_is_refused(tmp_path, motherlode, output, cause):
    (log := tmp_path / "a.csv").write_text("ts,item\n0,a\n")
    pipelines.frequent(log, window="1m", output=f"{tmp_path}/out/")
    assert (
        cause
        in motherlode(
            "frequent", log, "--window=1m", "--follow", "--output", f"{tmp_path}/{output}"
        ).refusal
    )
