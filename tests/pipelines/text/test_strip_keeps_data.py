"""Whatever `strip` does not cut comes out as it went in, or the job is refused."""

import json

import apache_beam as beam
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from apache_beam.testing.util import assert_that, equal_to

from motherlode.pipelines import repeats, strip
from motherlode.sketches import InputError
from motherlode.transforms import beam as ml_beam


def test_later_files_keep_values_that_the_first_files_types_cannot_hold(tmp_path):
    def kinds(start):
        return (
            pa.array([str(n) for n in range(start, start + 100)])
            .dictionary_encode()
            .cast(pa.dictionary(pa.int8(), pa.string()))
        )

    first = {
        "text": [None] * 100,
        "terms": [None] * 100,
        "score": pa.array([0.5] * 100, "float32"),
        "kind": kinds(0),
    }
    second = {
        "text": ["b"] * 100,
        "terms": ["MIT"] * 100,
        "score": [0.123456789012] * 100,
        "kind": kinds(100),
    }
    for number, columns in enumerate([first, second]):
        pq.write_table(pa.table(columns), tmp_path / f"{number}.parquet")
    assert strip(tmp_path).to_pylist()[-1] == {
        "text": "b",
        "terms": "MIT",
        "score": 0.123456789012,
        "kind": "199",
        "removed": 0,
    }


def test_an_arrow_file_with_a_dictionary_is_mirrored_from_several_shards(tmp_path):
    texts = [f"text {n}" for n in range(30)]
    pa.feather.write_feather(
        pa.table(
            {
                "text": pa.array(texts).dictionary_encode(),
                "kind": pa.array(texts).dictionary_encode(),
            }
        ),
        tmp_path / "a.arrow",
    )
    strip(tmp_path / "a.arrow", shards=3, output=f"{tmp_path}/out/")
    assert pa.feather.read_table(tmp_path / "out/a.arrow").to_pydict() == {
        "text": texts,
        "kind": texts,
        "removed": [0] * 30,
    }


def test_uuids_are_mirrored_as_uuids_and_tested_as_text(tmp_path):
    ids = pa.array([bytes(16), bytes(15) + b"\1"], pa.uuid())
    pq.write_table(pa.table({"id": ids, "text": ["a", "b"]}), tmp_path / "a.parquet")
    strip(tmp_path / "a.parquet", where="id~1$", output=f"{tmp_path}/out/")
    assert pq.read_table(tmp_path / "out/a.parquet")["id"].combine_chunks() == ids[1:]
    (found,) = repeats(pa.table({"id": ids, "text": ["abc", "abc"]}), id="id", min_length=3)[
        "places"
    ]
    assert found[1]["id"].as_py() == "00000000-0000-0000-0000-000000000001"


def test_only_a_top_level_removed_is_renamed_on_whichever_line_it_is(saved, tmp_path):
    rows = [
        {"text": "a"},
        {"removed": "removed", "text": 'é "removed": 1'},
        {"m": {"removed": 1}, "removed": None, "text": None},
        {"text": "b", "removed": {"removed": 2}},
        {"text": "c", "m": {"removed": 1}},
    ]
    saved("in/a.jsonl", '{"text": "first"}'), saved("in/b.jsonl", "\n".join(map(json.dumps, rows)))
    strip(tmp_path / "in", output=f"{tmp_path}/out/")
    renamed = [
        {"item_removed" if key == "removed" else key: value for key, value in row.items()}
        for row in rows
    ]
    assert list(map(json.loads, (tmp_path / "out/b.jsonl").read_text().splitlines())) == [
        row | {"removed": 0} for row in renamed
    ]


@pytest.mark.parametrize("field", ['"n": [12345678901234567891]', '"m": {}'])
def test_json_that_parquet_cannot_hold_is_refused(saved, tmp_path, field):
    with pytest.raises(InputError, match=r"NAME\.jsonl keeps them"):
        strip(saved("a.jsonl", f'{{"text": "a", {field}}}'), output=tmp_path / "out.parquet")


def test_a_json_file_without_the_text_is_refused_but_null_text_passes(saved):
    files = [
        saved("a.jsonl", '{"text": "a"}'),
        saved("b.jsonl", '{"text": null}'),
        saved("c.jsonl", '{"body": "a"}'),
    ]
    assert strip(files[:2])["text"].to_pylist() == ["a", None]
    with pytest.raises(InputError, match=r'no line of .*c\.jsonl has the field "text"'):
        strip(files)


def test_naming_the_text_column_does_not_change_how_the_reference_is_read(saved):
    passage = "the quick brown\nfox jumps over"
    against = saved("reference/a.txt", passage).parent
    assert strip({"body": [passage]}, text="body", against=against, min_length=20)[
        "removed"
    ].to_pylist() == [30]


def test_a_mirror_keeps_an_empty_file_and_yields_to_no_other_output(saved, tmp_path):
    strip(saved("in/e.txt", ""), output=f"{tmp_path}/out/")
    assert (tmp_path / "out/e.txt").read_text() == ""
    with pytest.raises(InputError, match="another output"):
        strip(saved("in/a.txt", "a"), output=f"{tmp_path}/out/", bad_records=tmp_path / "out/a.txt")


def test_beam_keeps_a_field_that_only_some_rows_have(pipeline):
    rows = [{"id": 1, "text": "a"}, {"id": 2, "text": "b"}, {"id": 3, "text": "c", "url": "kept"}]
    with pipeline:
        found = pipeline | beam.Create(rows, reshuffle=False) | ml_beam.Strip(id="id")
        assert_that(found | beam.Map(lambda row: row.get("url")), equal_to([None, None, "kept"]))
