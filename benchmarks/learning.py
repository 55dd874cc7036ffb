"""Classifiers, clusters and outliers against river, scikit-learn and Spark's k-means.

The real data sets are read from ../shared/data, beside the checkout. A peer that takes records one
by one gets them as ready-made dicts, and we get an Arrow table.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks import datasets
from benchmarks.clusters import spark_session
from benchmarks.harness import benchmark, check, motherlode, python, race, report
from motherlode import pipelines
from motherlode.sketches import Birch, HoeffdingTree, SmartSifter, TreeEnsemble

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
KDD = (ROOT / "configs/intrusion/kdd-header.csv").read_text().strip().split(",")
_READINGS = 2_000_000


def _csv(path: str, names: list[str] | None = None) -> pa.Table:
    return pa.csv.read_csv(DATA / path, pa.csv.ReadOptions(column_names=names)).combine_chunks()


def _matrix(points: str, labels: str, delimiter: str | None = None) -> pa.Table:
    columns = np.loadtxt(DATA / "learning" / points, delimiter=delimiter).T
    named = {f"x{place}": column for place, column in enumerate(columns)}
    return pa.table(named | {"label": np.loadtxt(DATA / "learning" / labels, int)})


def _kdd() -> pa.Table:
    return _csv("network/kdd99/kddcup.data_10_percent.gz", KDD)


def _labelled() -> Iterator[tuple[str, pa.Table]]:
    yield "Elec2", _csv("learning/drift/elec.csv.gz").rename_columns({"class": "label"})
    yield "SEA", _matrix("drift/SEA_training_data.csv.gz", "drift/SEA_training_class.csv", ",")
    yield "Outdoor", _matrix("drift/outdoorStream.data.gz", "drift/outdoorStream.labels")
    cover = _csv("learning/covertype_sample.csv.gz").drop_columns("Id")
    yield "Covertype", cover.rename_columns({"Cover_Type": "label"})
    yield "NSL-KDD", _csv("network/nsl-kdd/KDDTrain+_20Percent.txt.gz", [*KDD, "level"]).select(KDD)


def _against_river(
    name: str, table: pa.Table, ours: Any, theirs: Callable[..., Any], target: float, rounds: int
) -> tuple[float, float]:
    records, labels = table.drop_columns("label").to_pylist(), table["label"].to_pylist()
    nominal = [f.name for f in table.schema if f.type == pa.string() and f.name != "label"]

    def run_ours() -> float:
        return ours().update(table).hits.model / len(table)

    def run_theirs() -> float:
        model, right = theirs(nominal_attributes=nominal or None), 0
        for record, label in zip(records, labels, strict=True):
            right += model.predict_one(record) == label
            model.learn_one(record, label)
        return right / len(table)

    (own,), (peer,) = race(run_ours), race(run_theirs, rounds=rounds)
    report(
        f"{ours.__name__}, {name}: {own.answer:.1%}", f"river: {peer.answer:.1%}", own, peer, target
    )
    return own.answer, peer.answer


@benchmark
def tree() -> None:
    from river.tree import HoeffdingTreeClassifier

    for name, table in [*_labelled(), ("KDD'99", _kdd())]:
        rounds = 1 if "KDD" in name else 5
        ours, theirs = _against_river(
            name, table, HoeffdingTree, HoeffdingTreeClassifier, 3, rounds
        )
        check(ours > theirs - 0.01, "the accuracy is within a point of the peer's")


@benchmark
def ensemble() -> None:
    from river.tree import HoeffdingAdaptiveTreeClassifier

    for name, table in _labelled():
        peer = partial(HoeffdingAdaptiveTreeClassifier, seed=0)
        ours, _ = _against_river(name, table, TreeEnsemble, peer, 20, 2)
        check(ours > HoeffdingTree().update(table).hits.model / len(table), "it beats one tree")


@benchmark
def birch() -> None:
    """The peer gets the best of three thresholds, taken from the true clusters' radius."""
    from sklearn import cluster
    from sklearn.metrics import adjusted_rand_score

    def run_ours(points: Any, count: int) -> Any:
        return Birch(count).update(points).predict(points)

    for name, least in (("s1", 0.97), ("s2", 0), ("s3", 0), ("s4", 0), ("d31", 0), ("birch1", 0.9)):
        table = _matrix(f"clusters/{name}.data.gz", f"clusters/{name}.labels0.gz")
        points, truth = np.column_stack(table.columns[:2]), table["label"].to_numpy()
        count = len(set(truth))
        radius = np.mean([points[truth == each].var(axis=0).sum() for each in set(truth)]) ** 0.5
        peers = [
            cluster.Birch(threshold=share * radius, n_clusters=count) for share in (0.3, 0.5, 0.8)
        ]
        ours, *theirs = race(
            partial(run_ours, points, count), *(partial(each.fit_predict, points) for each in peers)
        )
        index = adjusted_rand_score(truth, ours.answer)
        best = max(theirs, key=lambda timed: adjusted_rand_score(truth, timed.answer))
        check(index >= least, f"the adjusted Rand index is {least} or more")
        guess = len(Birch().update(points).result())
        work = f"Birch, {name}: {index:.3f}; finds {guess} of {count} clusters unaided"
        report(
            work,
            f"scikit-learn: {adjusted_rand_score(truth, best.answer):.3f}",
            ours,
            best,
            20 if least else None,
        )


@benchmark
def outliers() -> None:
    """All normal connections, and attacks at random to make up 1%. The peer takes the numeric
    columns, scaled for it beforehand."""
    from river.anomaly import HalfSpaceTrees
    from sklearn.metrics import roc_auc_score
    from sklearn.preprocessing import minmax_scale

    def run_ours(table: pa.Table) -> Any:
        return SmartSifter().advance(table)["score"].to_numpy()

    def run_theirs(records: list[dict[str, float]]) -> list[float]:
        model, scores = HalfSpaceTrees(seed=0), []
        for record in records:
            scores.append(model.score_one(record))
            model.learn_one(record)
        return scores

    whole, random = _kdd(), np.random.default_rng(7)
    is_attack = whole["label"].to_numpy() != "normal."
    share = 0.01 * (~is_attack).sum() / is_attack.sum()
    kept = np.flatnonzero(~is_attack | (random.random(len(whole)) < share))
    for order, rows in (("in order", kept), ("shuffled", random.permutation(kept))):
        table = whole.drop_columns("label").take(rows)
        numeric = table.select([f.name for f in table.schema if f.type != pa.string()])
        scaled = minmax_scale(np.column_stack(numeric.columns)).tolist()
        records = [dict(zip(numeric.column_names, each, strict=True)) for each in scaled]
        runs = race(
            partial(run_ours, table), partial(run_ours, numeric), partial(run_theirs, records)
        )
        areas = [roc_auc_score(is_attack[rows], timed.answer) for timed in runs]
        check(areas[0] >= areas[2], "the area under the ROC curve is at least the peer's")
        for columns, timed, area in zip(("all", "numeric"), runs, areas, strict=False):
            work = f"SmartSifter, {order}, {columns} columns: {area:.3f}"
            report(work, f"river: {areas[2]:.3f}", timed, runs[2], 10)


@benchmark
def commands() -> None:
    path = datasets.file(datasets.readings, _READINGS, "csv")
    output = str(datasets.FOLDER / "learnt.parquet")
    reading = (
        "from river import anomaly, preprocessing, stream, tree\n"
        "floats = dict.fromkeys(['celsius', 'rpm', 'bar'], float)\n"
        f"records = stream.iter_csv({path!r}, target='state', converters=floats)\n"
    )
    peers = {
        ("classify", "--label", "state"): reading + "model = tree.HoeffdingTreeClassifier()\n"
        "for x, y in records: model.predict_one(x); model.learn_one(x, y)",
        ("outliers", "--ignore", "state"): reading
        + "model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees()\n"
        "for x, _ in records: model.score_one(x); model.learn_one(x)",
        (
            "cluster",
            "--clusters",
            "6",
        ): "import pandas; from sklearn import cluster, preprocessing\n"
        f"points = preprocessing.scale(pandas.read_csv({path!r}, usecols=[0, 1, 2]))\n"
        "cluster.Birch(n_clusters=6).fit(points)",
    }
    for (job, *options), script in peers.items():
        (ours,) = race(partial(motherlode, job, path, *options, "--output", output))
        peer = "scikit-learn" if job == "cluster" else "river"
        report(f"command {job}, {_READINGS:,} readings, CSV", peer, ours, python(script), 2)


@benchmark
def engines() -> None:
    """Spark's own learners, which read their input many times, against our jobs on Spark."""
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import StandardScaler, StringIndexer, VectorAssembler

    path, spark = datasets.file(datasets.readings, _READINGS), spark_session()
    vectors = VectorAssembler(inputCols=["celsius", "rpm", "bar"], outputCol="raw")
    means = [vectors, StandardScaler(inputCol="raw", outputCol="features"), KMeans(k=6)]
    classes = StringIndexer(inputCol="state", outputCol="label")
    trees = [vectors, classes, DecisionTreeClassifier(featuresCol="raw")]

    def fit(stages: list[Any]) -> Any:
        return Pipeline(stages=stages).fit(spark.read.parquet(path))

    for job, options, stages in (
        (pipelines.cluster, {"columns": "celsius,rpm,bar", "clusters": 6}, means),
        (pipelines.classify, {"label": "state"}, trees),
        (pipelines.classify, {"label": "state", "method": "sharded"}, trees),
    ):
        ours, theirs = race(
            partial(job, path, engine="spark", **options), partial(fit, stages), rounds=2
        )
        work = f"{job.name} {options.get('method', '')}".strip()
        report(f"{work} on Spark, {_READINGS:,} readings", type(stages[-1]).__name__, ours, theirs)
