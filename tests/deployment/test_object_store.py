import gzip
import io
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

from benchmarks import datasets
from motherlode.pipelines import frequent
from motherlode.pipelines.readers import source
from motherlode.pipelines.readers.files import find_files
from motherlode.pipelines.stores import bucket as buckets
from motherlode.pipelines.stores import lease
from motherlode.pipelines.writers.atomic import atomic_file
from motherlode.pipelines.writers.output import write_output
from motherlode.sketches import InputError
from tests import object_store

PASSAGE = "A passage that is long enough to be cut when it comes again. " * 5


def counts(outcome):
    return {row["x"]: row["estimate"] for row in outcome.rows}


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl.zst", "a.parquet", "a.arrow"])
def test_an_object_gives_the_answer_of_its_file(motherlode, bucket, tmp_path, monkeypatch, name):
    monkeypatch.setattr(source, "_SMALLEST_SPLIT", 100_000)
    datasets.write(datasets.flows, 30_000, tmp_path / "flows.parquet")
    table = pq.read_table("flows.parquet")
    if name == "a.arrow":
        pyarrow.feather.write_feather(table, name, chunksize=4000)
    elif name == "a.parquet":
        pq.write_table(table, name, row_group_size=4000)
    else:
        write_output(table, name)
    asked = ["--item", "src,dst", "--top", "20", "--exact", "--json"]
    address = bucket.put(name, (tmp_path / name).read_bytes())
    assert motherlode("frequent", address, *asked).rows == motherlode("frequent", name, *asked).rows


def test_folders_and_globs_find_what_they_find_on_a_disk(bucket, saved, tmp_path):
    names = "z.csv a/1.csv a/b/2.csv a-b/3.csv d=1/4.csv d=2/5.txt é x/6.csv a/_SUCCESS .h/7.csv a/.8.csv"
    for name in names.replace("é x", "é\0x").split():
        saved("in/" + name.replace("\0", " "), "x\n1\n")
    base = bucket.put_all(tmp_path / "in", "in")
    for pattern in [
        "",
        "/",
        "/a",
        "/*",
        "/*.csv",
        "/*/*.csv",
        "/d=[12]/*",
        "/**/*.csv",
        "/a/**",
        "/?/b",
    ]:
        there = [file.name.removeprefix(base) for file in find_files([base + pattern])]
        assert there == [file.name.removeprefix("in") for file in find_files(["in" + pattern])], (
            pattern
        )


def test_summaries_are_saved_merged_and_never_counted_twice(motherlode, bucket):
    for day, text in ("1", "x\na\nb\n"), ("2", "x\na\n"):
        bucket.put(f"logs/day={day}/a.csv", text)
        motherlode(
            "frequent", bucket / "logs", "--where", f"day={day}", "--save", bucket / f"s/{day}"
        )
    merged = motherlode("merge", bucket / "s/*", "--save", bucket / "all", "--json")
    assert (
        counts(merged) == counts(motherlode("show", bucket / "all", "--json")) == {"a": 2, "b": 1}
    )
    assert "count it twice" in motherlode("merge", bucket / "all", bucket / "s/2").refusal


def test_outputs_replace_the_last_and_leave_nothing_else(motherlode, bucket):
    address = bucket.put("a.csv", "x,y\na,1\nb,2,3\na,1\n")
    bucket.put("out/parts/part-00007.parquet", "of a longer run")
    runs = []
    for _ in range(2):
        for output in "parts/", "rows.csv.gz":
            more = ["--output", bucket / f"out/{output}", "--bad-records", bucket / "out/bad.jsonl"]
            assert motherlode("frequent", address, "--item", "x", *more).status == 0
        runs.append(written := bucket.objects("out"))
    assert runs[0] == written
    assert set(written) == {
        "parts/part-00000.parquet",
        "parts/_SUCCESS",
        "rows.csv.gz",
        "bad.jsonl",
    }
    assert (
        pq.read_table(io.BytesIO(written["parts/part-00000.parquet"]))["estimate"][0].as_py() == 2
    )
    assert b"estimate" in gzip.decompress(written["rows.csv.gz"])
    assert json.loads(written["bad.jsonl"])["line"] == 3


@pytest.mark.parametrize("engine", ["local", "beam"])
def test_strip_mirrors_objects_as_it_does_files(motherlode, bucket, saved, tmp_path, engine):
    for name in "d=1/a.jsonl.gz", "d=2/b.jsonl.gz":
        saved(f"in/{name}", gzip.compress(json.dumps({"text": name + PASSAGE}).encode()))
    motherlode("strip", "in", "--output", "out/")
    inputs = bucket.put_all(tmp_path / "in", "in")
    assert motherlode("strip", inputs, "--output", bucket / "out/", "--engine", engine).status == 0
    files = filter(lambda path: path.is_file(), (tmp_path / "out").rglob("*"))
    assert bucket.objects("out") == {
        str(f.relative_to(tmp_path / "out")): f.read_bytes() for f in files
    }
    assert "is an input" in motherlode("strip", inputs, "--output", f"{inputs}/").refusal


def test_a_write_that_fails_half_way_leaves_the_old_object(bucket):
    address = bucket.put("a", "old")
    with pytest.raises(KeyboardInterrupt), atomic_file(address) as sink:
        sink.write(b"half")
        raise KeyboardInterrupt
    assert bucket.objects() == {"a": b"old"}


def test_a_failed_job_leaves_output_and_state_untouched(motherlode, bucket):
    bucket.put("in/1.csv", "x\na\n")
    call = ["frequent", bucket / "in", "--state", bucket / "o/state", "--output", bucket / "o/out/"]
    assert motherlode(*call).status == 0
    before = bucket.objects("o")
    bucket.put("in/2.csv", 'x\nb\n"b"c\n')
    assert "in/2.csv, line 3" in motherlode(*call).refusal
    assert bucket.objects("o") == before


@pytest.mark.parametrize("where", ["disk", "bucket"])
def test_a_commit_that_is_cut_off_is_never_read_and_a_rerun_mends_it(
    motherlode, bucket, saved, monkeypatch, where
):
    from motherlode.pipelines.stores.disk import Disk

    output, store = ("out/", Disk) if where == "disk" else (bucket / "out/", buckets.Bucket)
    call = ["frequent", saved("a.csv", "x\na\n"), "--output", output]
    motherlode(*call)
    with monkeypatch.context() as patch:
        patch.setattr(store, "move", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            motherlode(*call)
    assert "is being replaced" in motherlode("frequent", output, "--item", "x").refusal
    motherlode(*call)
    assert counts(motherlode("frequent", output, "--item", "x", "--json")) == {"a": 1}


@pytest.mark.parametrize(
    ("words", "settings", "reason"),
    [
        (["s3://no-such-bucket/a.csv"], {}, "there is no bucket no-such-bucket"),
        (["{}a.csv", "--output", "s3://no-such-bucket/out/"], {}, "there is no bucket"),
        (["{}a.csv", "--state", "s3://no-such-bucket/state"], {}, "there is no bucket"),
        (["{}b.csv"], {}, "no file matches s3://"),
        (["{}a.csv"], {"AWS_SECRET_ACCESS_KEY": "a-wrong-secret"}, "the login was refused"),
        (["{}a.csv"], {"AWS_ACCESS_KEY_ID": "ANUNKNOWNKEY"}, "the login was refused"),
        (
            ["{}a.csv", "--save", "{}s"],
            {"AWS_ACCESS_KEY_ID": object_store.READER_KEY},
            "cannot write",
        ),
        (["{}a.csv", "--output", "{}a.csv"], {}, "is also an input"),
        (
            ["s3://me:a-wrong-secret@tests/a.csv"],
            {},
            "with the login and endpoint in the environment",
        ),
        (["{}a.csv", "--save", "s3://me:a-wrong-secret@tests/s"], {}, "--save takes an address"),
        (["{}a.csv", "--follow"], {}, "schedule runs with --state"),
    ],
)
def test_what_cannot_work_is_refused_before_any_record_is_read(
    motherlode, bucket, monkeypatch, words, settings, reason
):
    bucket.put("a.csv", 'x\na\n"an" unreadable record\n')
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    refusal = motherlode("frequent", *(word.format(bucket / "") for word in words)).refusal
    assert reason in refusal
    assert not any(secret in refusal for secret in (object_store.SECRET, "a-wrong-secret"))
    assert list(bucket.objects()) == ["a.csv"]


def test_a_store_that_does_not_answer_is_named():
    with pytest.raises(
        InputError, match=r"cannot read s3://tests/a\.csv: the store does not answer"
    ):
        frequent("s3://tests/a.csv")


def test_gs_addresses_go_to_googles_file_system(motherlode, saved, tmp_path, monkeypatch):
    saved("cloud/lake/in/d=1/a.csv", "x\na\n"), (tmp_path / "cloud/lake/out").mkdir()
    stand_in = fs.SubTreeFileSystem(str(tmp_path / "cloud"), fs.LocalFileSystem())
    monkeypatch.setattr(fs, "GcsFileSystem", lambda **_: stand_in)
    assert motherlode("frequent", "gs://lake/in/", "--save", "gs://lake/out/s").status == 0
    assert counts(motherlode("show", "cloud/lake/out/s", "--json")) == {"a": 1}


class TestState:
    @pytest.fixture
    def run(self, motherlode, bucket):
        return lambda *more: motherlode(
            "frequent", bucket / "in/", "--state", bucket / "state", "--json", *more
        )

    def test_each_record_counts_once_however_objects_come(self, run, bucket):
        bucket.put("in/1.csv", "x\na\n")
        assert counts(run()) == counts(run()) == {"a": 1}
        bucket.put("in/0.csv.gz", gzip.compress(b"x\nb\n"))
        assert counts(run()) == {"a": 1, "b": 1}
        time.sleep(1)  # the store's clock counts seconds
        (
            bucket.put("in/0.csv.gz", bucket.objects()["in/0.csv.gz"]),
            bucket.put("in/1.csv", "x\na\nc\n"),
        )
        assert counts(run()) == {"a": 1, "b": 1, "c": 1}
        bucket.client.move(f"{bucket.key}/in/1.csv", f"{bucket.key}/in/old/1.csv")
        assert counts(run()) == {"a": 1, "b": 1, "c": 1}
        bucket.put("in/old/1.csv", "x\nz\na\nc\n")
        assert "has changed since the state read it" in run().refusal
        ((name, state),) = bucket.objects("state").items()
        assert name == "state.summary"
        assert object_store.SECRET.encode() not in state and object_store.KEY.encode() not in state

    def test_a_run_that_fails_at_its_commit_doubles_nothing(self, run, bucket, monkeypatch):
        from motherlode.pipelines.live.state import State

        more = ["--bad-records", bucket / "bad.jsonl"]
        bucket.put("in/1.csv", "x\na\n"), run(*more), bucket.put("in/2.csv", 'x\na\n"b"c\n')
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(State, "commit", lambda *_, **__: 1 / 0)
            run(*more)
        assert counts(run(*more)) == {"a": 2}
        assert bucket.objects()["bad.jsonl"].count(b"\n") == 1

    def test_rows_for_each_record_add_up_as_parts(self, motherlode, bucket):
        call = ["outliers", bucket / "in", "--state", bucket / "state", "--output", bucket / "out/"]
        for day in range(2):
            bucket.put(f"in/{day}.csv", "x\n" + "".join(f"{n % 17}\n" for n in range(300)))
            assert motherlode(*call).status == motherlode(*call).status == 0
        parts = [
            pq.read_table(io.BytesIO(data)) for _, data in sorted(bucket.objects("out").items())
        ]
        assert pa.concat_tables(parts)["row"].to_pylist() == list(range(600))

    def test_a_second_run_is_kept_out_until_the_firsts_lock_lapses(self, run, bucket, monkeypatch):
        bucket.put("in/1.csv", "x\na\n")
        held = lease.Lease(bucket / "state")
        assert "another run is using the state" in run().refusal
        time.sleep(3)  # its renewal is not yet due
        monkeypatch.setattr(lease, "TERM", 1.5)
        assert counts(run()) == {"a": 1}
        with pytest.raises(BlockingIOError):
            held.renew()
        held.close()

    def test_a_run_whose_lock_was_taken_writes_nothing(self, run, bucket, monkeypatch):
        from motherlode.pipelines.runs.run import Run

        def late(self, answer, commit=Run.commit):
            bucket.client.delete_dir(f"{bucket.key}/state")
            return commit(self, answer)

        bucket.put("in/1.csv", "x\na\n")
        monkeypatch.setattr(Run, "commit", late)
        assert "lapsed" in run("--output", bucket / "out.csv").refusal
        assert list(bucket.objects()) == ["in/1.csv"]

    def test_of_runs_that_start_together_at_most_one_gets_the_lock(self, bucket):
        def attempt(folder):
            try:
                return lease.Lease(folder)
            except BlockingIOError:
                return None

        with ThreadPoolExecutor(4) as pool:
            for turn in range(10):
                won = list(filter(None, pool.map(attempt, [bucket / f"{turn}"] * 4)))
                assert len(won) <= 1
                for each in won:
                    each.close()
        assert attempt(bucket / "0").close() is None
