"""Following files: every line once, however they are written and rotated."""

import gzip
import os
import random
import shutil
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from motherlode.pipelines.live.files import FileFeed
from motherlode.pipelines.readers.layout import Hints
from motherlode.sketches import InputError
from tests.pipelines.live.running import until


class Follower:
    def __init__(self, path, column="line", **options):
        self.path, self.column, self.options = str(path), column, options
        self.read, self.notes, self.feed = [], [], None
        self.restart()

    def restart(self):
        position = self.feed and self.feed.position()
        if self.feed:
            self.feed.close()
        self.feed = FileFeed(
            [self.path],
            position,
            self.notes.append,
            is_live=True,
            is_ours=lambda _: False,
            **self.options,
        )
        self.feed.hints = Hints(wanted=(self.column,))

    def poll(self):
        before = len(self.read)
        for arrival in self.feed.arrivals():
            for block in arrival.layout.blocks(None, [self.column]):
                self.read += block.decode().batch[0].to_pylist()
        return self.read[before:]


def append(path, text):
    with open(path, "ab") as file:
        file.write(text.encode())


def rest(*paths, seconds=60):
    """As if they had lain unchanged for so long."""
    for path in paths:
        os.utime(path, (changed := os.stat(path).st_mtime - seconds, changed))


def test_a_half_written_line_waits_for_its_end_however_long(tmp_path):
    (path := tmp_path / "a.csv").write_text("item,no")
    follower = Follower(path, "item")
    assert follower.poll() == []
    append(path, 'te\na,"x"\nb,"two\nli')
    assert follower.poll() == ["a"]
    append(path, 'nes"\nc,cut')
    assert follower.poll() == ["b"]
    rest(path)
    follower.restart()
    assert follower.poll() == []
    assert "a.csv, line 5, may be half written" in follower.feed.loose_ends()[0]
    append(path, " short\n")
    assert follower.poll() == ["c"]


def test_a_file_saved_without_a_last_line_end_is_whole_once_it_has_rested(tmp_path):
    (path := tmp_path / "a.txt").write_text("a\nb")
    follower = Follower(tmp_path)
    assert follower.poll() == ["a"]
    rest(path)
    assert follower.poll() == ["b"]
    append(path, "\nc\n")
    assert follower.poll() == ["c"]


def test_an_unclosed_quote_does_not_hold_the_stream_up(tmp_path):
    (path := tmp_path / "a.csv").write_text('item,note\na,"open\nb,x\n')
    rest(path)
    assert Follower(path, "item").poll() == [None, "b"]


def renamed(log):
    for number in (3, 2, 1):
        for suffix in ("", ".gz"):
            if os.path.exists(older := f"{log}.{number}{suffix}"):
                os.rename(older, f"{log}.{number + 1}{suffix}")
    os.rename(log, f"{log}.1")
    log.touch()
    yield


def copied_and_emptied(log):
    kept = log.with_name("kept")
    os.link(log, kept)
    next(renamed(log))
    os.unlink(f"{log}.1")
    os.replace(kept, log)
    shutil.copy2(log, f"{log}.1")
    yield
    log.write_bytes(b"")
    yield


def compressed(log):
    next(renamed(log))
    with gzip.open(f"{log}.1.gz", "wb") as packed, open(f"{log}.1", "rb") as plain:
        packed.write(plain.read())
    shutil.copystat(f"{log}.1", f"{log}.1.gz")
    yield
    os.unlink(f"{log}.1")
    yield


@pytest.mark.parametrize("rotate", [renamed, copied_and_emptied, compressed])
@pytest.mark.parametrize("watched", ["app.log", "", "app.log*"])
@pytest.mark.parametrize("seed", [0, 1, 7, 23])
def test_rotation_and_restarts_lose_and_repeat_no_line(
    tmp_path, monkeypatch, rotate, watched, seed
):
    monkeypatch.setattr("motherlode.pipelines.live.files._SETTLING", 0)
    chance, log, lines = random.Random(seed), tmp_path / "app.log", ["first"]
    log.write_text("first\n")
    follower = Follower(tmp_path / watched)
    follower.poll()

    def perhaps_look():
        if chance.random() < 0.3:
            follower.restart()
        if chance.random() < 0.5:
            follower.poll()

    for _ in range(4):
        for _ in range(chance.randint(1, 3)):
            time.sleep(0.01)  # past a tick of the file system's clock
            lines += (new := [f"line {len(lines) + n}" for n in range(chance.choice([1, 600]))])
            append(log, "".join(f"{line}\n" for line in new))
            perhaps_look()
        for _ in rotate(log):
            perhaps_look()
    follower.poll()
    assert sorted(follower.read) == sorted(lines)


def test_a_log_that_is_moved_away_or_deleted_is_read_to_its_end(tmp_path):
    (log := tmp_path / "app.log").write_text("a\n")
    (tmp_path / "old").mkdir()
    follower = Follower(log)
    for leave in (lambda: log.rename(tmp_path / "old" / "x"), log.unlink):
        assert follower.poll() == ["a"]
        append(log, "b\n")
        leave()
        assert follower.poll() == ["b"]
        log.write_text("a\n" if follower.read == ["a", "b"] else "c\n")
    assert follower.poll() == ["c"]


def test_a_file_emptied_in_place_is_read_from_its_start_and_that_is_said(tmp_path):
    (log := tmp_path / "app.log").write_text("a\nb\n")
    follower = Follower(log)
    follower.poll()
    log.write_text("c\nd\ne\n")
    assert follower.poll() == ["c", "d", "e"]
    assert "was emptied" in follower.notes[0]
    follower.restart()
    assert follower.poll() == []


def test_a_file_rewritten_between_runs_is_refused(tmp_path):
    (log := tmp_path / "app.log").write_text("same\n" * 5000)
    follower = Follower(log)
    follower.poll()
    log.write_text("same\n" * 2500 + "diff\n" + "same\n" * 2600)
    follower.restart()
    with pytest.raises(InputError, match="was rewritten"):
        follower.poll()


def test_files_with_the_same_content_all_count(tmp_path):
    follower = Follower(tmp_path)
    for name in ("a.txt", "b.txt", "part-0001", "part-0002"):
        (tmp_path / name).write_text("x\n")
        assert follower.poll() == ["x"]
        if name == "a.txt":
            (tmp_path / name).unlink()


def test_a_table_is_read_once_it_is_whole_and_a_broken_one_is_told_of(tmp_path):
    follower, path = Follower(tmp_path, "item"), tmp_path / "a.parquet"
    pq.write_table(pa.table({"item": [1, 2]}), path)
    whole = path.read_bytes()
    path.write_bytes(whole[:20])
    assert (follower.poll(), follower.notes) == ([], [])
    rest(path)
    assert (follower.poll(), follower.poll(), len(follower.notes)) == ([], [], 1)
    path.write_bytes(whole)
    rest(path)
    assert follower.poll() == [1, 2]
    follower.restart()
    assert follower.poll() == []


def test_a_start_at_the_end_keeps_the_header_and_reads_new_files_whole(tmp_path):
    (old := tmp_path / "a.csv").write_text("note,item\n1,old\n")
    follower = Follower(tmp_path, "item", skips=True)
    append(old, "2,new\n")
    (tmp_path / "b.csv").write_text("item,note\nother,3\n")
    assert sorted(follower.poll() + follower.poll()) == ["new", "other"]


def test_a_log_that_was_last_seen_empty_is_not_lost_to_rotation(tmp_path):
    (log := tmp_path / "app.log").write_text("a\n")
    follower = Follower(log)
    for day, text in enumerate(["", "b\n"]):
        follower.poll()
        follower.restart()
        time.sleep(0.01)
        append(log, text)
        log.rename(f"{log}-2024041{day}")
        log.touch()
    until(lambda: follower.poll() and follower.read == ["a", "b"])


def test_rows_after_a_header_was_emptied_away_keep_its_columns(tmp_path):
    (log := tmp_path / "a.csv").write_text("note;item\n1;a\n")
    follower = Follower(log, "item")
    follower.poll()
    log.write_text("2;b\n")
    assert follower.poll() == ["b"]
    follower.restart()
    append(log, "3;c\n")
    assert follower.poll() == ["c"]
    log.write_text("note;item\n4;d\n")
    assert follower.poll() == ["d"]


def test_a_file_that_must_rest_holds_the_clock_back(tmp_path):
    follower = Follower(tmp_path)
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"a\n"))
    (tmp_path / "b.txt").write_text("b\n")
    assert [list(each.behind) for each in follower.feed.arrivals()] == [
        [str(tmp_path / "a.txt.gz")]
    ]
