import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from motherlode.pipelines.writers import parts
from motherlode.transforms import wire

ROWS = 3000
LEARNT = ["--columns", "x,y", "--keep", "key"]
PER_ROW = {
    "outliers": ["outliers", *LEARNT, "--by", "key"],
    "outliers by a model": ["outliers", "--model", "sifter"],
    "classify": ["classify", *LEARNT, "--label", "class", "--time", "time"],
    "cluster": ["cluster", *LEARNT, "--clusters", "3", "--assign"],
    "complexity": ["complexity", "--text", "text", "--shards", "3", "--threshold", "1"],
}
PER_KEY = {
    "frequent": ["frequent", "--item", "class", "--by", "key"],
    "profile": ["profile", "--item", "x", "--by", "key", "--statistic", "rows,distinct"],
    "profile's top keys": [
        "profile",
        "--item",
        "x",
        "--by",
        "key",
        "--statistic",
        "rows",
        "--top",
        "3",
    ],
    "windows": ["frequent", "--item", "class", "--by", "key", "--window", "5m"],
    "itemsets": ["itemsets", "--item", "class,text", "--by", "key", "--support", "0.3"],
}


@pytest.fixture(autouse=True)
def _input(_in_a_folder, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, ROWS))
    table = pa.table(
        {
            "x": x,
            "y": y,
            "class": np.where(x > 0, "up", "down"),
            "key": pa.array(random.integers(0, 40, ROWS)).cast(pa.string()),
            "time": pa.array(1_713_484_800 + random.permutation(ROWS), pa.timestamp("s")),
            "text": [f"{n % 7} bottles of beer, {n % 11} on the wall" for n in range(ROWS)],
        }
    )
    (tmp_path / "in").mkdir()
    for number in range(3):
        pq.write_table(table.slice(number * 1000, 1000), f"in/{number}.parquet")
    monkeypatch.setattr(parts, "RECORDS_PER_PART", 700)


def both(motherlode, engine, words):
    """What this machine writes, and what the engine's workers do."""
    if "--model" in words:
        motherlode(
            "outliers", "in", "--columns", "x,y", "--save", "sifter", "--output", "unused.csv"
        )
    done = [
        motherlode(words[0], "in", *words[1:], "--engine", e, "--output", f"{e}/")
        for e in ("local", engine)
    ]
    assert [each.status for each in done] == [0, 0], done
    assert all(f"{ROWS:,} records" in each.err for each in done)
    return pq.read_table("local"), pq.read_table(engine)


@pytest.mark.parametrize("name", PER_ROW)
def test_workers_write_a_row_for_each_record_in_order(motherlode, tmp_path, name):
    here, there = both(motherlode, "beam", PER_ROW[name])
    assert len(list(tmp_path.glob("beam/part-*"))) > 1 and (tmp_path / "beam/_SUCCESS").exists()
    assert len(there) == ROWS
    if name == "cluster":  # its tree depends on the order of merges
        here, there = (
            each.drop_columns(set(each.column_names) - {"row", "key"}) for each in (here, there)
        )
    assert here.equals(there)


@pytest.mark.parametrize("name", PER_KEY)
def test_workers_write_the_answers_of_their_keys(motherlode, tmp_path, name):
    here, there = both(motherlode, "beam", PER_KEY[name])
    assert (len(list(tmp_path.glob("beam/part-*"))) > 1) == (name != "profile's top keys")
    assert here.schema == there.schema
    assert sorted(map(str, here.to_pylist())) == sorted(map(str, there.to_pylist())) != []


@pytest.mark.parametrize("words", [PER_ROW["outliers"], PER_KEY["frequent"]], ids=["rows", "keys"])
def test_no_record_gives_one_part_with_the_columns(motherlode, words):
    for engine in "local", "beam":
        motherlode(
            words[0],
            "in",
            *words[1:],
            "--where",
            "key=none",
            "--engine",
            engine,
            "--output",
            f"{engine}/",
        )
    assert pq.read_table("beam").equals(pq.read_table("local"))


def test_sparks_driver_receives_no_row(motherlode, spark, monkeypatch):
    received, loads = [], wire.loads
    monkeypatch.setattr(wire, "loads", lambda data: received.append(loads(data)) or received[-1])
    here, there = both(motherlode, "spark", PER_ROW["outliers by a model"])
    assert here.equals(there)
    assert any(isinstance(each, parts.Part) for each in received)
    assert sum(len(wire.dumps(each)) for each in received) < there.nbytes / 4


def test_who_asks_for_the_rows_gets_them(motherlode):
    done = motherlode(
        "frequent", "in", *PER_KEY["frequent"][1:], "--engine", "beam", "--output", "out/", "--json"
    )
    assert done.rows == pq.read_table("out").to_pylist() != []
