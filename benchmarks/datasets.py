"""Seeded synthetic data. `python -m benchmarks.datasets PATH` writes the samples of flows and readings."""

import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

FOLDER = Path(__file__).with_name("data")
LECTURE_ROWS, LECTURE_FLOWS = 3_013_862, 64_636
_GROUP_ROWS = 1 << 20

Shape = Callable[[np.random.Generator, int], pa.Table]


def addresses(numbers: np.ndarray) -> pa.Array:
    """A different IPv4 address for each number below 2^32."""
    scrambled = (numbers.astype(np.uint64) + 1) * 2654435761
    octets = [pa.array(scrambled >> shift & 255).cast(pa.string()) for shift in (24, 16, 8, 0)]
    return pc.binary_join_element_wise(*octets, ".")


@cache
def _zipf_steps(distinct: int, skew: float, shift: int) -> np.ndarray:
    return np.cumsum(np.arange(1.0 + shift, distinct + 1 + shift) ** -skew)


def zipf(
    random: np.random.Generator, rows: int, distinct: int, skew: float, shift: int = 0
) -> np.ndarray:
    steps = _zipf_steps(distinct, skew, shift)
    return random.permutation(np.searchsorted(steps, np.sort(random.random(rows)) * steps[-1]))


@cache
def _flow_table() -> pa.Table:
    random = np.random.default_rng(0)
    services = pa.array(["http", "dns", "ssl", "smtp", "ssh", "ntp", "ftp", "imap"])
    pairs = random.choice(3000 * 6000, LECTURE_FLOWS, replace=False)
    service = services.take(zipf(random, LECTURE_FLOWS, len(services), 1.0))
    return pa.table(
        {"service": service, "src": addresses(pairs % 3000), "dst": addresses(3000 + pairs // 3000)}
    )


def flows(random: np.random.Generator, rows: int) -> pa.Table:
    """(service, src, dst) in the shape of Arimura's trace: 64,636 triples, about 24 above 0.1%."""
    return _flow_table().take(zipf(random, rows, LECTURE_FLOWS, 0.65))


def skewed(random: np.random.Generator, rows: int) -> pa.Table:
    """Addresses, Zipf 1.05: about 1.9 million distinct in 20 million."""
    return pa.table({"ip": addresses(zipf(random, rows, 4_000_000, 1.05))})


def flat(random: np.random.Generator, rows: int) -> pa.Table:
    """Addresses, nearly all different, and twenty that together make up a tenth."""
    numbers = np.where(
        random.random(rows) < 0.1, random.integers(0, 20, rows), random.integers(0, 2**32, rows)
    )
    return pa.table({"ip": addresses(numbers)})


def long_text(random: np.random.Generator, rows: int) -> pa.Table:
    """URLs of about 90 bytes, Zipf 1.05."""
    parts = "https://static.example.org/assets/catalogue/products", "thumbnail.png?width=200"
    return pa.table(
        {"url": pc.binary_join_element_wise(parts[0], skewed(random, rows)[0], parts[1], "/")}
    )


def integers(random: np.random.Generator, rows: int) -> pa.Table:
    """64-bit numbers, Zipf 1.05."""
    return pa.table({"id": zipf(random, rows, 4_000_000, 1.05) * 0x9E3779B97F4A7})


def late(random: np.random.Generator, rows: int) -> pa.Table:
    """`flat`, but each million rows has its own heavy items, so an exact count needs two passes."""
    table, heavy = flat(random, rows), addresses(random.integers(0, 2**32, 1))[0]
    return pa.table({"ip": pc.if_else(random.random(rows) < 0.1, heavy, table[0])})


def wide(random: np.random.Generator, rows: int) -> pa.Table:
    """Forty columns: five each of eight usual kinds."""
    kinds = {
        "id": lambda: integers(random, rows)[0],
        "code": lambda: pa.array(random.integers(0, 500, rows)),
        "size": lambda: pa.array(random.lognormal(8, 2, rows).astype(np.int64)),
        "price": lambda: pa.array(random.lognormal(3, 1, rows), mask=random.random(rows) < 0.2),
        "ip": lambda: skewed(random, rows)[0],
        "service": lambda: flows(random, rows)[0],
        "host": lambda: flows(random, rows)[1],
        "time": lambda: pa.array(
            1_713_484_800_000 + random.integers(0, 10**9, rows), pa.timestamp("ms")
        ),
    }
    return pa.table({f"{name}_{copy}": make() for name, make in kinds.items() for copy in range(5)})


def scans(random: np.random.Generator, rows: int) -> pa.Table:
    """A million sources that each use a few ports, and fifty that scan them all."""
    is_scan = random.random(rows) < 0.05
    sources = np.where(is_scan, random.integers(0, 50, rows), random.integers(0, 10**6, rows))
    ports = np.where(is_scan, random.integers(0, 2**16, rows), zipf(random, rows, 1000, 2.0))
    return pa.table({"src": addresses(sources), "port": ports})


def readings(random: np.random.Generator, rows: int) -> pa.Table:
    """Machines in six states, each with its own readings in their own units; a few are wild."""
    state = random.integers(0, 6, rows)
    usual = np.array([[0, 0, 0], [6, 0, 2], [0, 7, 4], [7, 7, 0], [14, 2, 6], [14, 10, 3]])
    spread = np.where(random.random((rows, 1)) < 1e-4, 10, 1)
    values = (usual[state] + spread * random.normal(size=(rows, 3))) * [2, 150, 0.01] + [40, 900, 1]
    names = pa.array(["idle", "warm", "spin", "work", "load", "peak"])
    columns = dict(zip(("celsius", "rpm", "bar"), values.round(4).T, strict=True))
    return pa.table(columns | {"state": names.take(state)})


def parts(shape: Shape, rows: int) -> Iterator[pa.Table]:
    random = np.random.default_rng(1)
    return (shape(random, min(_GROUP_ROWS, rows - start)) for start in range(0, rows, _GROUP_ROWS))


def table(shape: Shape, rows: int) -> pa.Table:
    return pa.concat_tables(parts(shape, rows))


def file(shape: Shape, rows: int, suffix: str = "parquet") -> str:
    """The path of a data file, made on first use with pyarrow's defaults."""
    path = FOLDER / f"{shape.__name__}-{rows}.{suffix}"
    if not path.exists():
        write(shape, rows, path)
    return str(path)


def write(shape: Shape, rows: int, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    draft, schema = path.with_name(f"draft-{path.name}"), table(shape, 1).schema
    with pa.output_stream(str(draft)) as sink:
        if path.suffix == ".parquet":
            writer = pq.ParquetWriter(sink, schema)
        else:
            writer = pa.csv.CSVWriter(
                sink, schema, write_options=pa.csv.WriteOptions(quoting_style="none")
            )
        with writer:
            for part in parts(shape, rows):
                writer.write_table(part)
    draft.replace(path)


if __name__ == "__main__":
    write(flows, LECTURE_ROWS, Path(sys.argv[1]))
    write(readings, 200_000, Path(sys.argv[1]).with_name("readings.csv.gz"))
