"""Reading files as a job does."""

import json

import pyarrow as pa

from motherlode.pipelines.job import Answer
from motherlode.pipelines.options.base import Options
from motherlode.pipelines.runs.run import Run


def read(path, columns=None, **options):
    """The rows as tuples, in order."""
    with Run(path, Options(workers=1, **options)) as run:
        source = run.open(columns or [])
        batches = list(run.read(source, columns or source.first.columns).collect())
        run.commit(Answer(pa.table({}), 0, ""))
    return [row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True)]


def read_past_faults(path, columns=None, **options):
    """The rows, and the records that were set aside."""
    aside = path.with_name("aside.jsonl")
    rows = read(path, columns, bad_records=aside, **options)
    return rows, [json.loads(line) for line in aside.read_text().splitlines()]
