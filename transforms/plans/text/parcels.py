"""Text is compressed on its way through a regroup: it halves the bytes at little cost in time."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from motherlode.transforms import wire

Parcel = tuple[int, Any]  # a partition's number, and what is sent there


class Packed(NamedTuple):
    size: int
    data: bytes


def packed(content: Any) -> Packed:
    data = wire.dumps(content)
    return Packed(len(data), pa.compress(data, "lz4_raw", asbytes=True))


def opened(contents: Iterable[Any]) -> Iterator[Any]:
    for content in contents:
        if isinstance(content, Packed):
            content = wire.loads(memoryview(pa.decompress(content.data, content.size, "lz4_raw")))
        yield content
