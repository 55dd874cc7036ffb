"""Running a text plan on documents that come in any order and any number of shards."""

import random

import pyarrow as pa

from motherlode.transforms.local import LocalEngine
from motherlode.transforms.plans.text.shards import Documents, Texts, shard

KINDS = ["char", "word", "line", "dna"]


def reading(kind):
    return {"both_strands": True} if kind == "dna" else {"unit": kind}


def run(analysis, documents, seed, kind, against=None):
    """The plan's elements, with the documents in shuffled pieces and a random number of shards."""
    chance, pieces = random.Random(seed), []
    for is_reference, rows in ((True, against or []), (False, documents)):
        batch, step = pa.record_batch({"text": pa.array(rows, pa.string())}), chance.randint(1, 5)
        for start in range(0, len(rows), step):
            pieces.append(Documents((start,), batch.slice(start, step), is_reference))
    chance.shuffle(pieces)
    shards = chance.choice([None, 1, 2, 3, 16])
    texts = Texts(
        reading=analysis.reading(reading(kind).get("unit", "char"), kind == "dna", None),
        shards=shards,
        against=against is not None,
    )
    with LocalEngine(workers=1) as engine:
        return list(analysis.plan(shard(engine.spread(pieces), texts, analysis)).collect())


def rows_of(analysis, *arguments):
    batches = run(analysis, *arguments)
    return (
        pa.Table.from_batches(batches).sort_by(analysis.sort_keys()).to_pylist() if batches else []
    )
