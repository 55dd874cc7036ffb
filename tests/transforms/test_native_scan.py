"""An ordered summary on a user's own rows, bounded and live."""

import json
import pickle
import uuid
from unittest.mock import call, patch

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from apache_beam.testing import test_stream
from apache_beam.testing.util import assert_that, equal_to

from motherlode.sketches import DistinctCount, InputError, Summary
from motherlode.transforms import beam as ml_beam
from motherlode.transforms import spark as ml_spark
from tests.sketches.running import Previous, known_kind  # noqa: F401

RANDOM = np.random.default_rng(0)
START = 1_700_000_000
ROWS = [
    {"key": f"k{key}", "value": n, "time": START + n // 2, "id": n}
    for n, key in enumerate(RANDOM.integers(0, 4, 120))
]
SHUFFLED = [ROWS[n] for n in np.argsort(np.arange(120) + RANDOM.uniform(0, 16, 120))]
LATE = {"key": "k0", "value": 777, "time": START, "id": 777}
AHEAD = {"key": "k0", "value": 888, "time": START + 10**7, "id": 888}


def expected(records):
    seen, rows = {}, []
    for record in records:
        earlier = seen.setdefault(record["key"], [-1])
        carried = {name: record[name] for name in ("key", "time", "id")}
        rows.append(carried | {"row": len(earlier) - 1, "before": earlier[-1]})
        earlier.append(record["value"])
    return rows


def written(elements, folder):
    """`assert_that` would miss what a timer gives: this runner's watermark does not wait for it."""
    folder.mkdir()
    elements | folder.name >> beam.Map(
        lambda each: (folder / uuid.uuid4().hex).write_bytes(pickle.dumps(each))
    )
    return lambda: [pickle.loads(file.read_bytes()) for file in folder.iterdir()]


def drain(stream, folder):
    """Run a streaming DataFrame over what has arrived, into `out`."""
    conf, name = stream.sparkSession.conf, "spark.sql.shuffle.partitions"
    partitions = conf.get(name)
    conf.set(name, 2)
    try:
        sink = stream.writeStream.option("checkpointLocation", str(folder / "state"))
        sink.trigger(availableNow=True).start(str(folder / "out")).awaitTermination()
    finally:
        conf.set(name, partitions)


def last_value(row):
    return row["key"], Summary.from_bytes(row["summary"]).last


def test_beam_scans_bounded_rows_by_a_field(pipeline):
    scan = ml_beam.Scan(Previous(), by="key", time="time", keep="id").with_outputs()
    with pipeline:
        made = pipeline | beam.Create(SHUFFLED) | scan
        assert_that(made.rows, equal_to(expected(ROWS)))
        last = {row["key"]: row["value"] for row in ROWS}
        assert_that(made.summaries | beam.Map(last_value), equal_to(last.items()), label="last")


def test_beam_refuses_what_has_no_order(pipeline):
    with pytest.raises(InputError, match="does not depend on order"):
        ml_beam.Scan(DistinctCount())
    with pytest.raises(Exception, match="no timestamps"), pipeline:
        pipeline | beam.Create(ROWS) | ml_beam.Scan(Previous())


@pytest.mark.parametrize("time", ["time", None])
def test_beam_holds_records_until_the_watermark_and_gives_out_the_late(time, tmp_path):
    def stamped(records):
        return [beam.window.TimestampedValue(record, record["time"]) for record in records]

    events = test_stream.TestStream().add_elements(stamped([AHEAD]))
    for start in range(0, 120, 20):
        events.add_elements(stamped(SHUFFLED[start : start + 20]))
        events.advance_watermark_to(START + start // 2 + 10)
    events.add_elements(stamped([LATE])).advance_watermark_to_infinity()
    pipeline = beam.Pipeline("BundleBasedDirectRunner", argv=["--streaming"])
    scan = ml_beam.Scan(Previous(), by="key", time=time, keep=["id", "time"], lateness=9)
    made = pipeline | events | beam.WindowInto(beam.window.FixedWindows(7)) | scan.with_outputs()
    rows, late, summaries = [
        written(each, tmp_path / name) for name, each in made._asdict().items()
    ]
    with patch("apache_beam.metrics.Metrics.counter") as counter:  # this runner loses counts
        pipeline.run().wait_until_finish()
    assert sorted(rows(), key=lambda row: row["id"]) == expected([*ROWS, AHEAD])
    assert late() == [LATE]
    assert dict(map(last_value, summaries())) == {r["key"]: r["value"] for r in [*ROWS, AHEAD]}
    assert counter.mock_calls == [call("motherlode", "late_records"), call().inc(1)]


def test_spark_scans_a_frame_by_a_column_or_in_its_own_order(spark):
    shuffled, ordered = (spark.createDataFrame(pa.Table.from_pylist(r)) for r in (SHUFFLED, ROWS))
    for frame, time in (shuffled.repartition(3), "time"), (ordered, None):
        found = ml_spark.scan(frame, Previous(), by="key", time=time, keep=["time", "id"])
        assert found.toArrow().sort_by("id").to_pylist() == expected(ROWS)
    (stored,) = ml_spark.scan_summaries(ordered, Previous()).collect()
    assert Summary.from_bytes(stored.summary).last == 119


def test_spark_keeps_summaries_across_restarts_and_gives_out_the_late(spark, tmp_path):
    (tmp_path / "in").mkdir()
    source = spark.readStream.schema("key string, value long, time long, id long")
    found = ml_spark.scan(
        source.parquet(str(tmp_path / "in")),
        Previous(),
        by="key",
        time="time",
        keep="id",
        lateness=9,
    )
    for number, records in enumerate([[AHEAD, *SHUFFLED[:60]], [*SHUFFLED[60:], LATE]]):
        pq.write_table(pa.Table.from_pylist(records), tmp_path / "in" / f"{number}.parquet")
        drain(found, tmp_path)
    rows = pq.read_table(tmp_path / "out").sort_by("id").to_pylist()
    assert [json.loads(late) for row in rows if (late := row.pop("late"))] == [LATE]
    assert rows[:-1] == expected([row for row in ROWS if row["time"] <= START + 59 - 9])
