"""Itemsets against pyfim and MLlib, and trees against parsing alone."""

import tempfile
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmarks import pattern_data as data
from benchmarks.harness import Timed, benchmark, check, motherlode, python, race, report
from motherlode import pipelines

BASKETS = 1_000_000
SUPPORTS = {data.sparse: 0.001, data.dense: 0.2}
_PYFIM = """
import fim, gc
gc.disable()
with open({path!r}) as lines:
    found = fim.{method}([line.split() for line in lines], supp=-{least})
print([len(found), sum(count for _, count in found)])
"""
_ITERPARSE = """
from lxml import etree
nodes = 0
for _, element in etree.iterparse({path!r}):
    nodes += 1
    element.clear()
print(nodes)
"""


def command(*arguments: Any) -> Timed:
    """A whole run that writes Parquet. Its answer is the bounds of each pattern."""
    with tempfile.TemporaryDirectory() as folder:
        timed = motherlode(*arguments, "--output", output := Path(folder, "rows.parquet"))
        rows = pq.read_table(output).to_pylist()
    bounds = {str(row.get("items") or row["pattern"]): (row["lower"], row["upper"]) for row in rows}
    return timed._replace(answer=bounds)


def check_one_pass(found: Timed, exact: Timed) -> None:
    for pattern, (count, _) in exact.answer.items():
        lower, upper = found.answer.get(pattern, (0, 0))
        check(lower <= count <= upper, f"one pass finds {pattern} within its bounds")


def _itemsets(shape: data.Text) -> None:
    support = SUPPORTS[shape]
    path = data.file(shape, BASKETS, "dat")
    job, least = ("itemsets", path, "--support", support), round(support * BASKETS)
    scripts = {
        method: _PYFIM.format(path=path, method=method, least=least)
        for method in ("eclat", "fpgrowth")
    }
    exact, alone, one_pass, *peers = race(
        lambda: command(*job, "--exact"),
        lambda: command(*job, "--exact", "--workers", 1),
        lambda: command(*job),
        *(lambda script=script: python(script) for script in scripts.values()),
        rounds=2,
    )
    peer, method = min(zip(peers, scripts, strict=True), key=lambda pair: pair[0].seconds)
    totals = [len(exact.answer), sum(count for count, _ in exact.answer.values())]
    check(peer.answer == [totals] and alone.answer == exact.answer, "pyfim counts as we do")
    check_one_pass(one_pass, exact)
    work = f"1M {shape.__name__} baskets, {len(exact.answer):,} itemsets"
    report(f"exact, {work}", f"pyfim `{method}`", exact, peer, 2)
    report("the same on one core", f"pyfim `{method}`", alone, peer, 1)
    report("the same in one pass", "our exact job", one_pass, exact, 1 / 3)


@benchmark
def itemsets_sparse() -> None:
    _itemsets(data.sparse)


@benchmark
def itemsets_dense() -> None:
    _itemsets(data.dense)


@benchmark
def itemsets_growth() -> None:
    for shape, support in SUPPORTS.items():
        paths = [data.file(shape, baskets, "dat") for baskets in (10 * BASKETS, BASKETS)]
        large, small = (
            command("itemsets", path, "--support", support, "--exact") for path in paths
        )
        report(f"exact, 10M {shape.__name__} baskets", "ours on 1M", large, small)


def _spark_itemsets(shape: data.Text) -> None:
    from pyspark.ml.fpm import FPGrowth

    from motherlode.transforms import spark as ml_spark
    from motherlode.transforms.spark.session import job_session

    session, support = job_session(["--driver-memory", "8g"], None), SUPPORTS[shape]
    options = {"support": support, "exact": True}

    def raced(baskets: int) -> list[Timed]:
        path = data.file(shape, baskets, "dat")
        frame = session.read.text(path).selectExpr("split(value, ' ') as items")
        return race(
            lambda: len(pipelines.itemsets(path, engine="spark", **options)),
            lambda: ml_spark.frequent_itemsets(frame, **options).count(),
            lambda: FPGrowth(minSupport=support).fit(frame).freqItemsets.count(),
            rounds=1,
        )

    raced(BASKETS // 50)  # to warm both; a second round of MLlib would take minutes
    from_files, from_frame, peer = raced(BASKETS)
    check(from_files.answer == from_frame.answer == peer.answer, "MLlib finds as many")
    work = f"Spark, warm, 1M {shape.__name__} baskets"
    report(f"{work}, from files", "MLlib `FPGrowth`", from_files, peer, 3)
    report(f"{work}, a DataFrame", "MLlib `FPGrowth`", from_frame, peer, 3)


@benchmark
def spark_itemsets_sparse() -> None:
    _spark_itemsets(data.sparse)


@benchmark
def spark_itemsets_dense() -> None:
    _spark_itemsets(data.dense)


def _trees(path: str, method: str) -> Timed:
    size = 4 if method == "treeminer" else 5
    return command("trees", path, "--support", 0.002, "--max-size", size, "--method", method)


@benchmark
def trees() -> None:
    path = data.file(data.movies, data.LECTURE_NODES, "xml")
    streamt, freqt, treeminer, peer = race(
        *(lambda m=method: _trees(path, m) for method in ("streamt", "freqt", "treeminer")),
        lambda: python(_ITERPARSE.format(path=path)),
        rounds=2,
    )
    check_one_pass(streamt, freqt)
    size = f"{Path(path).stat().st_size / 1e6:.0f} MB, {peer.answer[0]:,} nodes"
    report(
        f"StreamT, {size}, {len(streamt.answer):,} patterns",
        "lxml `iterparse`",
        streamt,
        peer,
        1 / 3,
    )
    report(f"FREQT, {len(freqt.answer):,} patterns", "lxml `iterparse`", freqt, peer, 1 / 3)
    report(
        f"TreeMiner, up to 4 nodes, {len(treeminer.answer):,} patterns",
        "lxml `iterparse`",
        treeminer,
        peer,
    )


@benchmark
def trees_growth() -> None:
    paths = [data.file(data.movies, times * data.LECTURE_NODES, "xml") for times in (10, 1)]
    large, small = (_trees(path, "streamt") for path in paths)
    report("StreamT, ten times the nodes", "ours on 3.2M", large, small)
