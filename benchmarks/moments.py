"""Distinct counts, F2 and profiles on one machine."""

from typing import Any

import datasketches
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa

from benchmarks import datasets, trials
from benchmarks.harness import benchmark, check, duckdb_process, motherlode, race, report, row
from motherlode.sketches import DistinctCount, SelfJoin


def true_distinct(path: str, column: str) -> int:
    return duckdb.sql(f"select count(distinct {column}) from '{path}'").fetchall()[0][0]


def check_distinct(truth: int, ours: float, *peers: float) -> None:
    check(abs(ours / truth - 1) < 0.04, "our distinct count is within four standard errors")
    check(all(abs(peer / truth - 1) < 0.5 for peer in peers), "the peers' are within a half")


def _one_core(table: pa.Table) -> Any:
    connection = duckdb.connect(config={"threads": 1})
    connection.from_arrow(table).create("rows")
    return lambda query: connection.sql(query).fetchall()


@benchmark
def distinct() -> None:
    for shape in (datasets.skewed, datasets.flat, datasets.long_text, datasets.integers):
        _distinct(shape)


def _distinct(shape: datasets.Shape) -> None:
    table = datasets.table(shape, 10_000_000)
    query, series, name = _one_core(table), pl.Series(table[0]), table.column_names[0]
    ours, polars, duck = race(
        lambda: DistinctCount().update(table).result()["estimate"][0].as_py(),
        series.approx_n_unique,
        lambda: query(f"select approx_count_distinct({name}) from rows")[0][0],
        rounds=7,
    )
    check_distinct(series.n_unique(), ours.answer, polars.answer, duck.answer)
    work = f"distinct, memory, one core, 10M {shape.__name__}"
    report(work, "Polars `approx_n_unique`", ours, polars, 1.2)
    report(work, "DuckDB `approx_count_distinct`", ours, duck, 2)


@benchmark
def self_join() -> None:
    for shape in (datasets.skewed, datasets.flat, datasets.integers):
        _self_join(shape)


def _self_join(shape: datasets.Shape) -> None:
    table = datasets.table(shape, 20_000_000)
    query, counts = (
        _one_core(table),
        f"select count(*) n from rows group by {table.column_names[0]}",
    )
    ours, duck = race(
        lambda: SelfJoin().update(table).result(),
        lambda: query(f"select sum(n * n) from ({counts})"),
    )
    check(
        abs(ours.answer["estimate"][0].as_py() / duck.answer[0][0] - 1) < 0.04,
        "our F2 is near the exact one",
    )
    report(f"F2, memory, one core, 20M {shape.__name__}", "DuckDB, exact", ours, duck, 5)


@benchmark
def wide_profile() -> None:
    path = datasets.file(datasets.wide, 5_000_000)
    ours, duck = race(
        lambda: motherlode("profile", path, "--json"),
        lambda: duckdb_process(f"summarize from '{path}'"),
    )
    found = {
        each["item"]: each["estimate"] for each in ours.answer if each["statistic"] == "distinct"
    }
    check(len(found) == len(duck.answer) == 40, "both describe every column")
    for name, *_, unique in (each[:5] for each in duck.answer[::5]):
        check_distinct(true_distinct(path, name), found[name], unique)
    report("`profile`, 5M rows of 40 columns, parquet", "DuckDB `SUMMARIZE`", ours, duck, 2)


@benchmark
def per_key() -> None:
    for rows in (10_000_000, 100_000_000):
        _per_key(rows)


def _per_key(rows: int) -> None:
    path = datasets.file(datasets.scans, rows)
    ranked = f"select src, {{}} n from '{path}' group by src order by n desc limit 50"
    asked = "--by", "src", "--item", "port", "--statistic", "distinct", "--top", 50, "--json"
    ours, duck = race(
        lambda: motherlode("profile", path, *asked),
        lambda: duckdb_process(ranked.format("approx_count_distinct(port)")),
    )
    truth, theirs = (
        dict(duckdb.sql(ranked.format("count(distinct port)")).fetchall()),
        dict(duck.answer),
    )
    for each in ours.answer:
        check_distinct(truth[each["src"]], each["estimate"], theirs[each["src"]])
    report(
        f"distinct per key, 1M keys, {rows // 10**6}M scans",
        "DuckDB `approx_count_distinct`",
        ours,
        duck,
        1,
    )


@benchmark
def stored_size() -> None:
    """Stored bits × relative variance, after a merge of two overlapping halves. Less is better."""
    distinct, measured = 200_000, {"ours": [], "CPC": [], "HLL": []}
    for trial in range(2000):
        numbers = np.arange(distinct) + trial * distinct
        halves = numbers[: distinct * 2 // 3], numbers[distinct // 3 :]
        merged = DistinctCount().update(halves[0]).merge(DistinctCount().update(halves[1]))
        measured["ours"].append((len(merged.to_bytes()), merged.result()["estimate"][0].as_py()))
        cpc, hll = datasketches.cpc_union(12), datasketches.hll_union(13)
        for half in halves:
            cpc.update(_filled(datasketches.cpc_sketch(12), half))
            hll.update(_filled(datasketches.hll_sketch(13), half))
        compact = hll.get_result(datasketches.tgt_hll_type.HLL_4)
        measured["CPC"].append((len(cpc.get_result().serialize()), cpc.get_result().get_estimate()))
        measured["HLL"].append((len(compact.serialize_compact()), compact.get_estimate()))
    products, cells = {}, {}
    for name, runs in measured.items():
        size, variance = (
            np.mean(runs, axis=0)[0],
            np.mean((np.array(runs)[:, 1] / distinct - 1) ** 2),
        )
        products[name] = 8 * size * variance
        cells[name] = f"{products[name]:.2f} ({size:,.0f} bytes, {variance**0.5:.2%})"
    for peer, least in (("CPC", 1), ("HLL", 2)):
        ratio = products[peer] / products["ours"]
        verdict = (
            f"2.3 and {least}x, {'met' if products['ours'] <= 2.3 and ratio >= least else 'MISSED'}"
        )
        row(
            "stored bits × relative variance",
            f"DataSketches {peer}",
            cells["ours"],
            cells[peer],
            f"{ratio:.2f}x",
            verdict,
        )


def _filled(sketch: Any, numbers: np.ndarray) -> Any:
    update = sketch.update
    for number in numbers.tolist():
        update(number)
    return sketch


@benchmark
def intervals() -> None:
    """In 1,000 trials at the default error: coverage, and width over the least that would cover 95%."""
    for case in trials.cases(60_000):
        measured = trials.measure(case, error=0.01, count=1000)
        cells = [
            f"{name} {coverage:.1%} ({width:.2g})" for name, (coverage, width) in measured.items()
        ]
        is_met = min(coverage for coverage, _ in measured.values()) >= 0.93
        row(
            f"intervals, {case.name}",
            "",
            ", ".join(cells),
            "",
            "",
            f"93%, {'met' if is_met else 'MISSED'}",
        )
