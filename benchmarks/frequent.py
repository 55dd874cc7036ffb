"""Frequent items on one machine."""

from collections import Counter
from typing import Any

import datasketches
import duckdb
import numpy as np
import pyarrow as pa

from benchmarks import datasets
from benchmarks.harness import (
    benchmark,
    check,
    duckdb_process,
    motherlode,
    python,
    race,
    report,
    row,
)
from motherlode.sketches import FrequentItems
from motherlode.sketches.frequency import exact

TOP = 100  # of the peers' hot lists. Ours keeps 10,000 counters, for a support of 0.1%


def item_sql(columns: list[str]) -> str:
    return f"({', '.join(columns)})" if len(columns) > 1 else columns[0]


def true_frequent(source: Any, columns: list[str]) -> dict[tuple[Any, ...], int]:
    rows = (
        duckdb.from_arrow(source)
        if isinstance(source, pa.Table)
        else duckdb.sql(f"from '{source}'")
    )
    query = f"select {', '.join(columns)}, count(*) n from rows group by all"
    total = rows.count("*").fetchall()[0][0]
    found = rows.query("rows", f"{query} having 1000 * n >= {total} order by n desc").fetchall()
    return {tuple(each[:-1]): each[-1] for each in found}


def check_ours(rows: list[dict[str, Any]], truth: dict[tuple[Any, ...], int]) -> None:
    bounds = {tuple(each.values())[:-3]: (each["lower"], each["upper"]) for each in rows}
    holds = (
        item in bounds and bounds[item][0] <= n <= bounds[item][1] for item, n in truth.items()
    )
    check(truth and all(holds), "we list every frequent item, within its bounds")


def check_peer(listed: list[Any], truth: dict[tuple[Any, ...], int]) -> None:
    found = {tuple(item) if isinstance(item, list | tuple) else (item,) for item in listed}
    check(next(iter(truth)) in found, "the peer lists the most frequent item")


@benchmark
def memory() -> None:
    shapes = [datasets.skewed, datasets.flat, datasets.long_text, datasets.integers, datasets.flows]
    for shape in shapes:
        _from_memory(shape)


def _from_memory(shape: datasets.Shape) -> None:
    table, one_core = datasets.table(shape, 10_000_000), duckdb.connect(config={"threads": 1})
    one_core.from_arrow(table).create("rows")
    query = f"select approx_top_k({item_sql(table.column_names)}, {TOP}) from rows"
    ours, duck = race(
        lambda: FrequentItems().update(table).result(), lambda: one_core.sql(query).fetchall()
    )
    truth, work = (
        true_frequent(table, table.column_names),
        f"memory, one core, 10M {shape.__name__}",
    )
    check_ours(ours.answer.to_pylist(), truth)
    check_peer(duck.answer[0][0], truth)
    is_text = table.schema.types == [pa.string()]
    report(work, "DuckDB `approx_top_k`", ours, duck, 3 if is_text else None)
    if is_text:
        strings = table[0].to_pylist()
        (sketch,) = race(lambda: _datasketches(strings), rounds=2)
        check_peer(sketch.answer, truth)
        report(work, "DataSketches", ours, sketch, 8)


def _datasketches(strings: list[str]) -> list[str]:
    sketch = datasketches.frequent_strings_sketch(14)  # 12,288 counters
    update = sketch.update
    for string in strings:
        update(string)
    kind = datasketches.frequent_items_error_type.NO_FALSE_NEGATIVES
    return [found[0] for found in sketch.get_frequent_items(kind, len(strings) // 1000)]


@benchmark
def command() -> None:
    _whole_command(datasets.flows, 100_000_000, "parquet")
    _whole_command(datasets.flows, 100_000_000, "csv")
    _whole_command(datasets.flows, 10_000_000, "csv")
    _whole_command(datasets.flows, 10_000_000, "csv.gz")


@benchmark
def high_cardinality() -> None:
    _whole_command(datasets.skewed, 100_000_000, "parquet")
    _whole_command(datasets.flat, 50_000_000, "parquet")
    _whole_command(datasets.long_text, 30_000_000, "parquet")
    _whole_command(datasets.integers, 100_000_000, "parquet")


def _whole_command(shape: datasets.Shape, rows: int, suffix: str) -> None:
    path, columns = datasets.file(shape, rows, suffix), datasets.table(shape, 1).column_names
    ours, duck = race(
        lambda: motherlode("frequent", path, "--item", ",".join(columns), "--json"),
        lambda: duckdb_process(f"select approx_top_k({item_sql(columns)}, {TOP}) from '{path}'"),
    )
    truth = true_frequent(path, columns)
    check_ours(ours.answer, truth)
    check_peer(duck.answer[0][0], truth)
    report(
        f"command, {rows // 10**6}M {shape.__name__}, {suffix}",
        "DuckDB `approx_top_k`",
        ours,
        duck,
        2,
    )


@benchmark
def exact_counts() -> None:
    for shape, passes in [(datasets.flat, "one pass"), (datasets.late, "two passes")]:
        path = datasets.file(shape, 50_000_000)
        query = f"select ip, count(*) n from '{path}' group by ip having n >= 50000"
        ours, duck = race(
            lambda path=path: motherlode("frequent", path, "--exact", "--json"),
            lambda query=query: duckdb_process(query),
        )
        check(
            {r["ip"]: r["estimate"] for r in ours.answer} == dict(duck.answer),
            "the counts are equal",
        )
        report(f"`--exact`, 50M {shape.__name__}, {passes}", "DuckDB `GROUP BY`", ours, duck, 1)


@benchmark
def start_up() -> None:
    path = datasets.file(datasets.flows, 1000, "csv")
    floor = datasets.FOLDER / "one_kernel.py"
    floor.write_text("import numba, pyarrow\nnumba.njit(cache=True)(lambda x: x + 1)(1)\n")
    script = f"import sys; sys.path[0] = {str(datasets.FOLDER)!r}; import one_kernel"
    ours, least = race(
        lambda: motherlode("frequent", path, "--item", "src", "--json"),
        lambda: python(script),
        rounds=6,
    )
    check_ours(ours.answer, true_frequent(path, ["src"]))
    report("command, 1,000 rows", "import Numba and pyarrow, load a kernel", ours, least, 0.5)


@benchmark
def peak_memory() -> None:
    for shape, rows, suffix in [
        (datasets.skewed, 10**8, "parquet"),
        (datasets.flows, 10**8, "csv"),
    ]:
        item = ",".join(datasets.table(shape, 1).column_names)
        paths = [datasets.file(shape, count, suffix) for count in (rows, rows // 10)]
        large, small = race(
            *(
                lambda p=path, i=item: motherlode("frequent", p, "--item", i, "--json")
                for path in paths
            )
        )
        peaks = [f"{timed.peak_bytes / 1e6:.0f} MB" for timed in (large, small)]
        ratio = large.peak_bytes / small.peak_bytes
        verdict = f"1.2x at most, {'met' if ratio <= 1.2 else 'MISSED'}"
        row(
            f"peak memory, {rows // 10**6}M {shape.__name__}, {suffix}",
            "a tenth of the rows",
            *peaks,
            f"{ratio:.2f}x",
            verdict,
        )


@benchmark
def lecture() -> None:
    """A full table against two passes with the least memory that finds every frequent item."""
    table = datasets.table(datasets.flows, datasets.LECTURE_ROWS)
    first = FrequentItems(0.001, error=0.001, item=table.column_names)

    def two_passes() -> tuple[pa.Table, int]:
        summary, counts = first.empty().update(table), exact.full_table(first, of_counts=True)
        candidates = summary.narrowed()
        for batch in table.to_batches():
            counts.update(exact.recount(candidates, batch))
        return exact.settle(candidates, counts).result(), summary.counters.most_entries

    def full_table() -> tuple[pa.Table, int]:
        summary = FrequentItems(0.001, method="full").update(table)
        return summary.result(), summary.counters.most_entries

    twice, full = race(two_passes, full_table, rounds=5)
    truth = Counter(true_frequent(table, table.column_names))
    check(twice.answer[0] == full.answer[0], "both give the same rows")
    check(np.array_equal(full.answer[0]["estimate"], list(truth.values())), "the counts are exact")
    costs = [f"{timed.seconds:.3g} s, {timed.answer[1]:,} entries" for timed in (twice, full)]
    row(
        f"two passes, {len(table):,} flows, {len(truth)} answers",
        "a full table",
        *costs,
        f"{full.seconds / twice.seconds:.2f}x",
        "",
    )
