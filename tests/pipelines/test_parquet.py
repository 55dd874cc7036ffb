"""Text columns are decoded by our own kernels, so pyarrow is the reference."""

import datetime as dt

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motherlode.pipelines.readers.tables import parquet
from motherlode.sketches import InputError
from tests.pipelines.reading import read

COLUMNS = ["many", "number", "few", "inner.text", "required", "list"]


def table(seed, rows, nulls):
    random = np.random.default_rng(seed)

    def text(distinct, share):
        values = (
            np.sort(random.integers(0, distinct, rows))
            if seed % 2
            else random.integers(0, distinct, rows)
        )
        return pa.array(
            ["é" * (n % 23) + str(n or "") for n in values],
            "string",
            mask=random.random(rows) < share,
        )

    columns = [
        text(10**6, nulls),
        pa.array(np.arange(rows)),
        text(1 + seed % 300, nulls),
        pa.StructArray.from_arrays([text(9, nulls)], ["text"]),
        text(50, 0),
        pa.array([["a", "b"]] * rows, pa.list_(pa.string())),
    ]
    names = [name.partition(".")[0] for name in COLUMNS]
    return pa.table(
        columns,
        schema=pa.schema(
            pa.field(n, c.type, n != "required") for n, c in zip(names, columns, strict=True)
        ),
    )


def rows_of(written):
    return list(zip(*written.flatten().select(COLUMNS).to_pydict().values(), strict=True))


@given(
    st.builds(table, st.integers(0, 999), st.integers(0, 700), st.sampled_from([0, 0.3, 1])),
    st.fixed_dictionaries(
        {
            "compression": st.sampled_from(["snappy", "zstd", "gzip", "none", "lz4"]),
            "data_page_version": st.sampled_from(["1.0", "2.0"]),
            "version": st.sampled_from(["1.0", "2.6"]),
            "use_dictionary": st.booleans(),
            "dictionary_pagesize_limit": st.sampled_from([500, 1 << 20]),
            "row_group_size": st.sampled_from([250, 1000]),
            "write_page_checksum": st.booleans(),
        }
    ),
    st.sampled_from([37, 1000]),
)
def test_what_pyarrow_writes_is_read_back(tmp_path, monkeypatch, written, options, batch_rows):
    monkeypatch.setattr(parquet, "MOST_ROWS", batch_rows)
    pq.write_table(
        written, tmp_path / "t.parquet", data_page_size=300, write_batch_size=50, **options
    )
    assert read(tmp_path / "t.parquet", COLUMNS) == rows_of(written)
    assert read(tmp_path / "t.parquet", ["few"]) == [(row[2],) for row in rows_of(written)]


def test_what_polars_and_spark_write_is_read_back(tmp_path, spark):
    written = table(4, 30_000, 0.2)
    pl.from_arrow(written).write_parquet(tmp_path / "polars.parquet")
    frame = spark.read.parquet(str(tmp_path / "polars.parquet"))
    frame.write.parquet(str(tmp_path / "v1"))
    frame.write.option("parquet.writer.version", "v2").parquet(str(tmp_path / "v2"))
    for name in ("polars.parquet", "v1", "v2"):
        assert read(tmp_path / name, COLUMNS) == rows_of(written)


@pytest.mark.parametrize(
    "options", [{"compression": "none"}, {"data_page_version": "2.0"}], ids=str
)
def test_an_altered_page_is_refused_or_read_and_a_checksum_always_tells(tmp_path, options):
    path, random = tmp_path / "t.parquet", np.random.default_rng(0)
    written = table(2, 200, 0.2).select(["many", "few"])
    for has_checksums in (False, True):
        pq.write_table(
            written,
            path,
            dictionary_pagesize_limit=500,
            write_batch_size=50,
            write_page_checksum=has_checksums,
            **options,
        )
        data, refused = path.read_bytes(), 0
        pages_end = len(data) - pq.read_metadata(path).serialized_size - 8
        for at in random.integers(4, pages_end, 300):
            path.write_bytes(
                data[:at] + bytes([data[at] ^ random.integers(1, 256)]) + data[at + 1 :]
            )
            try:
                assert len(read(path)) == 200
            except InputError:
                refused += 1
        assert refused > (240 if has_checksums else 20)


@pytest.mark.parametrize("has_dictionary", [False, True])
def test_text_that_is_not_utf8_is_refused(tmp_path, has_dictionary):
    path, written = tmp_path / "t.parquet", pa.table({"text": ["first", "spoilt", "last"]})
    pq.write_table(written, path, compression="none", use_dictionary=has_dictionary)
    path.write_bytes(path.read_bytes().replace(b"spoilt", b"spoil\xe9"))
    with pytest.raises(InputError, match="UTF8"):
        read(path)


def test_rows_far_longer_than_the_usual_are_read_whole(tmp_path):
    """As codes they take no room in the file, so the reader's first buffer is too small."""
    texts = ["x" * 3000] * 2000 + [None, *map(str, range(3000))]
    pq.write_table(
        pa.table({"text": texts}), tmp_path / "t.parquet", dictionary_pagesize_limit=5000
    )
    assert read(tmp_path / "t.parquet") == [(text,) for text in texts]


def test_sparks_old_timestamps_do_not_wrap(tmp_path):
    never = dt.datetime(9999, 12, 31)
    pq.write_table(
        pa.table({"at": [never]}), tmp_path / "t.parquet", use_deprecated_int96_timestamps=True
    )
    assert read(tmp_path / "t.parquet") == [(never,)]
