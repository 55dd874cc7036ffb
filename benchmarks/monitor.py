"""The messages of top-K monitoring, as a share of forwarding every record."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import datasets
from benchmarks.harness import benchmark, check, race, row
from motherlode.sketches import TopMonitor

ZEEK = Path(__file__).parents[2] / "shared" / "data" / "network" / "zeek"
SETTINGS = [{"error": 0}, {"error": 0.001}, {"error": 0.005}]


def _zeek(*names: str) -> pa.Table:
    lines = [
        line
        for name in names
        for line in gzip.decompress((ZEEK / name).read_bytes()).decode().splitlines()
    ]
    fields = next(line for line in lines if line.startswith("#fields")).split("\t")[1:]
    records = [line.split("\t") for line in lines if not line.startswith("#")]
    return pa.table(list(zip(*records, strict=True)), fields)


def _dealt(table: pa.Table, sites: int) -> pa.Table:
    return table.append_column(
        "site", pa.array(np.random.default_rng(0).integers(0, sites, len(table)))
    )


def _is_always_right(column: pa.ChunkedArray, changes: pa.Table, error: float) -> bool:
    """Whether no record takes its item further past the weakest of the top 10 than is allowed."""
    numbered = column.combine_chunks().dictionary_encode()
    items, counts, top = numbered.indices.to_numpy(), np.zeros(len(numbered.dictionary)), set()
    moved = pc.index_in(changes[2], numbered.dictionary).to_pylist()
    moves = list(zip(changes["row"].to_pylist(), moved, strict=True))[::-1]
    weakest = 0
    for number, item in enumerate(items.tolist()):
        counts[item] += 1
        suspects = [item]
        while moves and moves[-1][0] == number:
            suspects = range(len(counts))
            top ^= {moves.pop()[1]}
        if item in top or len(suspects) > 1:
            weakest = min(counts[each] for each in top) * (len(top) == 10)
        if any(
            counts[each] > weakest + error * (number + 1) and each not in top for each in suspects
        ):
            return False
    return True


@benchmark
def messages() -> None:
    conn = _zeek("conn_2024-04-19.log.gz", "conn_2024-04-20.log.gz")
    flows = datasets.table(datasets.flows, datasets.LECTURE_ROWS)
    flows = pa.table({"flow": pc.binary_join_element_wise(*flows.columns, " ")})
    for work, table, item, site in [
        ("Zeek's sources, by protocol", conn, "id.orig_h", "proto"),
        ("Zeek's ports, dealt to 8 sites", _dealt(conn, 8), "id.resp_p", "site"),
        ("Zeek's sources, dealt to 8 sites", _dealt(conn, 8), "id.orig_h", "site"),
        ("Zeek's sources, by destination", conn, "id.orig_h", "id.resp_h"),
        ("Zeek's DNS queries, by client", _zeek("wrccdc_dns.log.gz"), "query", "id.orig_h"),
        ("flows, dealt to 10 sites", _dealt(flows, 10), "flow", "site"),
        ("flows, dealt to 100 sites", _dealt(flows, 100), "flow", "site"),
    ]:
        shares = []
        for settings in SETTINGS:
            monitor = TopMonitor(item, site, **settings)
            (timed,) = race(lambda: monitor.advance(table), rounds=1)  # noqa: B023
            check(
                _is_always_right(table[item], timed.answer, settings["error"]), "the top is right"
            )
            shares.append(f"{monitor.messages / len(table):.1%} at an error of {settings['error']}")
        row(
            f"{work}: {len(table):,} records, {monitor.sites} sites",
            *shares,
            f"{timed.seconds:.2g} s",
        )
