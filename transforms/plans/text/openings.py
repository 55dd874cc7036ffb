"""The places where long repeats start, each with as much text as can matter: two more regroups."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from motherlode.sketches.text import runs
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.text.marks import Marked, mark
from motherlode.transforms.plans.text.parcels import Packed, Parcel, opened, packed
from motherlode.transforms.plans.text.shards import Layout, Shard, Sharded, Texts


class Opened(NamedTuple):
    shard: Shard  # with no column but the ids
    openings: runs.Openings


def find_openings(corpus: Sharded, length: int, min_count: int) -> Flow[Opened]:
    # One chain, so that the local engine can drop each regroup's spill as soon as it is read.
    return (
        mark(corpus, length, min_count)
        .map(partial(_send_rungs, corpus.texts, length), corpus.layout)
        .regroup(_answer_rungs)
        .regroup(partial(_shorten, length))
    )


def _send_rungs(
    texts: Texts, length: int, marked: Marked, layouts: list[Layout]
) -> Iterator[Parcel]:
    shard, partitions = marked.shard, layouts[0].partitions
    found = runs.openings(marked.corpus, marked.marks, length)
    if not len(found.starts):
        return
    numbers, dealt = runs.ladder(found, length, partitions)
    for partition, rungs in dealt:
        yield partition, (shard.number, rungs)
    # The openings ride along on their way back to their shard, which spares finding them again.
    ids = shard.rows.select([texts.id] if texts.id in shard.rows.schema.names else [])
    own = packed((Opened(shard._replace(rows=ids), found), numbers))
    yield shard.number % partitions, (shard.number, own)


def _answer_rungs(_partition: int, contents: Iterable[tuple[int, Any]]) -> Iterator[Parcel]:
    numbers, received = [], []
    for number, content in contents:
        if isinstance(content, runs.Rungs):
            numbers.append(number)
            received.append(content)
        else:
            yield number, content
    if received:
        answers = zip(numbers, runs.mixed_rungs(received), strict=True)
        yield from ((number, mixed) for number, mixed in answers if len(mixed))


def _shorten(length: int, _number: int, contents: Iterable[Any]) -> Iterator[Opened]:
    received = list(contents)
    (((shard, found), numbers),) = opened(part for part in received if isinstance(part, Packed))
    mixed = [part for part in received if not isinstance(part, Packed)]
    yield Opened(shard, runs.shorten(found, length, numbers, mixed))
