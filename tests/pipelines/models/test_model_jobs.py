import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from motherlode import pipelines
from motherlode.pipelines.readers.text import stream
from motherlode.sketches import HoeffdingTree, SmartSifter, TreeEnsemble
from tests.sketches.models.reference import blobs, mixed, rand_index

TABLE = mixed(0, 3000, 0.05)
POINTS, TRUTH = blobs(0, 3000, [(0, 0), (3, 0), (30, 30), (0, 30)])
PLACES = pa.table({"x": POINTS[:, 0], "y": POINTS[:, 1], "side": TRUTH // 2})


@pytest.fixture
def csv(tmp_path):
    def write(table, name="input.csv"):
        pyarrow.csv.write_csv(table, tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def days(csv):
    return [csv(TABLE.slice(0, 1700), "1.csv"), csv(TABLE.slice(1700), "2.csv")]


def as_text(rows):
    return rows.cast(
        pa.schema(
            [
                (f.name, pa.string() if f.type == pa.int64() and f.name != "row" else f.type)
                for f in rows.schema
            ]
        )
    )


def test_an_ensemble_gives_the_rows_of_the_python_class_on_every_engine(engine, days, tmp_path):
    model, saved = TreeEnsemble(), tmp_path / "model"
    rows = pipelines.classify(days, label="label", method="ensemble", engine=engine, save=saved)
    assert rows == as_text(model.advance(TABLE))
    assert pipelines.show(saved)["rule"] == model.result()["rule"]
    applied = pipelines.classify(days, model=saved, engine=engine)
    assert applied["prediction"].to_pylist() == list(map(str, model.predict(TABLE)))
    assert applied["row"].to_pylist() == list(range(3000))


def test_shards_each_learn_every_other_record_on_every_engine(engine, days, tmp_path):
    saved = tmp_path / "model"
    rows = pipelines.classify(
        days, label="label", method="sharded", trees=2, engine=engine, save=saved
    )
    odd = HoeffdingTree().advance(TABLE.take(list(range(1, 3000, 2))))
    assert rows["probability"].to_pylist()[1::2] == odd["probability"].to_pylist()
    assert set(pipelines.show(saved)["tree"].to_pylist()) == {0, 1}


def test_outliers_per_key_are_those_of_the_python_class_on_every_engine(engine, days):
    rows = pipelines.outliers(days, columns="x,y", by="colour", top=2, engine=engine)
    numbered = TABLE.append_column("__row__", pa.array(range(3000)))
    red = SmartSifter(["x", "y"], top=2).update(numbered.filter(pc.field("colour") == "red"))
    assert rows.filter(pc.field("colour") == "red").drop_columns("colour") == red.result()
    assert len(rows) == 10


def test_refined_clusters_describe_the_records_nearest_to_the_saved_centres(engine, csv, tmp_path):
    path, saved = csv(PLACES), tmp_path / "model"
    rows = pipelines.cluster(path, by="side", clusters=2, entries=20, engine=engine, save=saved)
    assigned = pipelines.cluster(path, model=saved)
    for row in rows.to_pylist():
        is_own = pc.and_(*(pc.equal(assigned[name], row[name]) for name in ("side", "cluster")))
        own = POINTS[is_own.to_numpy()]
        assert (row["size"], row["center"]) == (len(own), pytest.approx(own.mean(axis=0)))
        assert row["radius"] == pytest.approx(own.var(axis=0).sum() ** 0.5)
    assert len(rows) == 4
    assert rows["size"] != pipelines.show(saved)["size"]


def test_assigning_keeps_the_order_of_the_input_on_every_engine(engine, csv, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 20_000)
    rows = pipelines.cluster(csv(PLACES), columns="x,y", assign=True, keep="x", engine=engine)
    assert rows["row"].to_pylist() == list(range(3000))
    assert rows["x"].cast(pa.float64()) == PLACES["x"]
    assert rand_index(rows["cluster"].to_pylist(), TRUTH.clip(1)) == 1


def test_the_closing_line_gives_the_accuracy_beside_the_baselines(motherlode, saved):
    path = saved("a.csv", "x,kind\n1,a\n1,a\n9,b\n1,a\n9,b\n9,\n")
    outcome = motherlode("classify", path, "--label", "kind", "--json")
    assert [row["prediction"] for row in outcome.rows] == [None, "a", "a", "a", "b", "b"]
    assert "accuracy 60.00% (majority 40.00%, same as last 20.00%)" in outcome.err
    assert "1 record without a label" in outcome.err


def test_a_model_from_text_fits_typed_columns_and_passes_over_an_unknown_key(csv, tmp_path):
    saved = tmp_path / "model"
    pipelines.classify(csv(TABLE), label="label", by="colour", save=saved)
    fresh = TABLE.slice(0, 50).set_column(2, "colour", pa.array(["red", "mauve"] * 25))
    pq.write_table(fresh.drop_columns("label").rename_columns({"x": "X"}), tmp_path / "new.parquet")
    rows = pipelines.classify(tmp_path / "new.parquet", model=saved)
    assert rows.column_names == ["colour", "row", "prediction", "probability"]
    assert rows["prediction"].to_pylist() == ["2", None] * 25
    assert pipelines.classify(fresh, model=saved)["prediction"] == rows["prediction"]


@pytest.mark.parametrize("job", ["classify", "cluster", "outliers"])
def test_bad_input_is_named(motherlode, saved, tmp_path, job):
    own = ["--label", "k"] if job == "classify" else ["--ignore", "k"]
    clean = "".join(f"{n},{n % 5 or 'N/A'},{n % 2}\n" for n in range(20))
    bad, model = saved("bad.csv", f"a,b,k\ntall,1,0\n{clean}"), tmp_path / "model"
    assert (
        "bad.csv, line 2: the numeric column \"a\" holds 'tall'"
        in motherlode(job, bad, *own).refusal
    )
    kept = motherlode(
        job, bad, *own, "--bad-records", tmp_path / "aside", "--json", "--save", model
    )
    assert kept.rows == motherlode(job, saved("good.csv", f"a,b,k\n{clean}"), *own, "--json").rows
    carried = ["--keep", "a", "--assign"][: 2 + (job == "cluster")]
    assert "bad.csv, line 2" in motherlode(job, bad, *own, *carried).refusal
    other = saved("other.csv", "c,k\n1,0\n")
    assert (
        'other.csv lacks the model\'s columns "a", "b"'
        in motherlode(job, other, "--model", model).refusal
    )
    assert "learns nothing" in motherlode(job, bad, "--model", model, "--columns", "a").refusal
    assert "is the model" in motherlode(job, bad, "--model", model, "--bad-records", model).refusal
    commas, points = (
        saved(f"{n}.csv", f"a;k\n1{mark}5;0\n2{mark}5;1\n") for n, mark in enumerate(",.")
    )
    assert (
        motherlode(job, commas, *own, "--json").rows == motherlode(job, points, *own, "--json").rows
    )
    assert (
        "write numbers like 1234.5"
        in motherlode(job, saved("2.csv", "a;k\n1,500;0\n"), *own).refusal
    )
    for spelled in ("$5", "12%"):
        assert (
            "write numbers" in motherlode(job, saved("3.csv", f"a;k\n{spelled};0\n"), *own).refusal
        )
    assert motherlode(job, saved("header.csv", "a,b,k\n"), *own, "--json").rows == []
    assert motherlode(job, saved("empty.csv", ""), *own, "--json").rows == []


def test_times_identifiers_and_a_record_taken_for_a_header_are_not_learnt(motherlode, saved):
    lines = "".join(f"{n},{1e9 + n},c{n},{n % 2 * 50}\n" for n in range(200))
    outcome = motherlode("cluster", saved("a.csv", f"Id,ts,code,x\n{lines}"), "--json")
    assert sorted(row["center"] for row in outcome.rows) == [[0], [50]]
    assert "Id (an identifier), ts (a time), code (an identifier)" in outcome.err
    assert "give --names" in motherlode("cluster", saved("bare.csv", "1.5,2\n3,4\n")).refusal


def test_a_saved_model_of_outliers_scores_other_records(csv, tmp_path):
    pipelines.outliers(csv(PLACES), columns="x,y", save=tmp_path / "model")
    fresh = {"x": [0, 15, 30, 900], "y": [0, 15, 30, 0]}
    assert pipelines.outliers(fresh, model=tmp_path / "model", top=2)["row"].to_pylist() == [3, 1]
    assert pipelines.outliers(fresh, model=tmp_path / "model", min_score=6)["row"].to_pylist() == [
        1,
        3,
    ]


@pytest.mark.parametrize(
    ("job", "options"),
    [(pipelines.classify, {"label": "label", "by": "same"}), (pipelines.outliers, {})],
    ids=["classify", "outliers"],
)
def test_runs_that_share_a_state_give_the_rows_of_one_run(days, tmp_path, job, options):
    parts = [job(days[:count], state=tmp_path / "state", **options) for count in (1, 2)]
    assert pa.concat_tables(parts) == job(days, **options)


def test_a_state_goes_on_with_shards_and_with_a_newly_trained_model(days, tmp_path):
    model, rows = tmp_path / "model", []
    for count in (1, 2):
        pipelines.classify(
            days[:count], label="label", method="sharded", state=tmp_path / "learnt", save=model
        )
        rows.append(pipelines.classify(days[:count], model=model, state=tmp_path / "applied"))
    assert rows[1] == pipelines.classify(days, model=model).slice(1700)
    assert pipelines.show.run([model], pipelines.show.options()).records == 3000


def test_clusters_come_by_window_fade_and_merge(csv, tmp_path):
    early, late = csv(PLACES.filter(TRUTH < 2), "1.csv"), csv(PLACES.filter(TRUTH >= 2), "2.csv")
    options = {"columns": "x,y", "clusters": 2}
    windows = pipelines.cluster([early, late], window=1000, **options)
    assert (
        windows.group_by("window_start").aggregate([("size", "sum")])[1].to_pylist() == [1000] * 3
    )
    faded = pipelines.cluster([early, late], half_life=50, **options)
    assert [round(center[1]) for center in faded["center"].to_pylist()] == [30, 30]
    for path in (early, late):
        pipelines.cluster(path, save=path.with_suffix(".model"), **options)
    assert pc.sum(pipelines.merge(tmp_path / "*.model")["size"]).as_py() == 3000


def test_columns_may_be_aligned_by_spaces_unless_two_spaces_leave_a_cell_out(saved):
    for text, center in (
        ("    x  y\n    1  20\n  301   4\n", [151, 12]),
        ("x y z\n1  3\n3 5 5\n", [2, 5, 4]),
    ):
        rows = pipelines.cluster(saved("a.csv", text), delimiter="space", clusters=1)
        assert rows["center"].to_pylist() == [center]
