"""Seeded synthetic baskets and XML."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.datasets import FOLDER, zipf

LECTURE_NODES, LECTURE_LABELS = 3_185_138, 72
_PART = 100_000

Text = Callable[[int], Iterator[bytes]]


def _lines(items: np.ndarray) -> bytes:
    """A line for each row, with its distinct items from 0 up."""
    items = np.sort(items, axis=1)
    is_kept = (items >= 0) & (np.diff(items, axis=1, prepend=-1) != 0)
    offsets = np.append(0, is_kept.sum(axis=1).cumsum())
    lists = pa.LargeListArray.from_arrays(offsets, pa.array(items[is_kept]).cast(pa.string()))
    return "\n".join([*pc.binary_join(lists, " ").to_pylist(), ""]).encode()


def sparse(baskets: int) -> Iterator[bytes]:
    """About 10 of 20,000 items, after IBM's Quest: parts of two of 2,000 planted sets, and noise."""
    random = np.random.default_rng(0)
    planted = zipf(random, 2000 * 7, 20_000, 0.8).reshape(-1, 7)
    planted[np.arange(7) >= random.integers(2, 8, (2000, 1))] = -1
    for start in range(0, baskets, _PART):
        rows = min(_PART, baskets - start)
        chosen = planted[zipf(random, 2 * rows, 2000, 0.6, 10)].reshape(rows, -1)
        chosen[random.random(chosen.shape) < 0.2] = -1
        yield _lines(np.hstack([chosen, zipf(random, 3 * rows, 20_000, 1.0).reshape(rows, 3)]))


def dense(baskets: int) -> Iterator[bytes]:
    """One of five values for each of 23 attributes, as in the mushroom set: 20 kinds, and noise."""
    random = np.random.default_rng(0)
    kinds = np.column_stack([zipf(random, 20, 5, skew) for skew in np.linspace(0.5, 4, 23)])
    for start in range(0, baskets, _PART):
        values = kinds[zipf(random, min(_PART, baskets - start), 20, 0.7)]
        noise = random.integers(0, 5, values.shape)
        yield _lines(
            np.where(random.random(values.shape) < 0.05, noise, values) + 5 * np.arange(23)
        )


def movies(nodes: int) -> Iterator[bytes]:
    """One document in the shape of Asai's: 72 labels and 41 bytes a node, drawn from 30,000 records.

    A record has up to 14 kinds of fields, some repeated, and eight of those have fields of their own.
    """
    random = np.random.default_rng(0)
    names = [f"field_{number}" for number in range(LECTURE_LABELS - 2)]
    inner = dict(zip(names[6:14], np.reshape(names[14:], (8, 7)).tolist(), strict=True))
    children = {"movie": names[:14], **inner}
    chances = dict(zip(names, random.uniform(0.1, 1, len(names)), strict=True))

    def element(name: str) -> str:
        inside = [
            element(child)
            for child in children.get(name, ())
            if random.random() < chances[child]
            for _ in range(random.geometric(0.6) if child in inner else 1)
        ]
        return f"<{name}>{''.join(inside) or 'text ' * random.integers(1, 9)}</{name}>\n"

    records = [element("movie").encode() for _ in range(30_000)]
    sizes = np.array([record.count(b"</") for record in records])
    drawn = random.integers(0, len(records), int(nodes / sizes.mean()))
    yield b"<movies>\n"
    for part in np.array_split(drawn, len(drawn) // 10_000 + 1):
        yield b"".join(records[number] for number in part)
    yield b"</movies>\n"


def file(text: Text, size: int, suffix: str) -> str:
    """The path of a data file, made on first use."""
    path = FOLDER / f"{text.__name__}-{size}.{suffix}"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        with (draft := path.with_name(f"draft-{path.name}")).open("wb") as sink:
            sink.writelines(text(size))
        draft.replace(path)
    return str(path)
