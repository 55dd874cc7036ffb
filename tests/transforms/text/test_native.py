import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.display import DisplayData

from motherlode import pipelines
from motherlode.sketches import InputError
from motherlode.transforms import beam as ml_beam
from motherlode.transforms import spark as ml_spark
from tests import text_reference as reference

FRAME = "<html><head><title>A page of our site: {}</title></head><body class='plain wide'>{}"
TEXTS = [
    *reference.corpus(3, documents=20),
    *(
        FRAME.format(n * 7919, chr(0x4E00 + n) * 3) + "<footer>All rights reserved"
        for n in range(30)
    ),
]
ROWS = [{"n": n, "text": text, "tags": [n, 1]} for n, text in enumerate(TEXTS)]
TABLE = pa.Table.from_pylist(ROWS)
SHUFFLED = ROWS[1::2] + ROWS[::2]
OTHER = ["a <footer>All rights reserved", "nothing"]
JOBS = {
    "repeats": {"min_length": 8, "top": 0},
    "spectrum": {},
    "templates": {},
    "ngrams": {"n": "2-4", "top": 30},
    "strip": {"min_length": 10},
}


def from_the_job(name, **options):
    rows = getattr(pipelines, name)(TABLE, id="n", **JOBS[name], **options).to_pylist()
    assert rows
    return rows


@pytest.mark.parametrize("name", JOBS)
def test_a_beam_transform_gives_the_rows_of_its_job(pipeline, name):
    transform = getattr(ml_beam, name.title())(id="n", shards=3, **JOBS[name])
    with pipeline:
        assert_that(pipeline | beam.Create(SHUFFLED) | transform, equal_to(from_the_job(name)))


def test_beam_strips_plain_strings_against_batches(pipeline):
    texts = [text for text in TEXTS if text]
    expected = pipelines.strip({"text": texts}, min_length=10, against={"text": OTHER})
    with pipeline:
        other = pipeline | "Other" >> beam.Create([pa.table({"text": OTHER})])
        found = pipeline | beam.Create(texts) | ml_beam.Strip(min_length=10, against=other)
        assert_that(found, equal_to(expected.to_pylist()))


def test_beam_takes_an_empty_collection(pipeline):
    with pipeline:
        assert_that(pipeline | beam.Create([]) | ml_beam.Repeats(), equal_to([]))


def test_a_beam_transform_shows_its_options_and_refuses_windows(pipeline):
    shown = DisplayData.create_from(ml_beam.Strip(min_length=80)).items
    assert {item.key: item.value for item in shown}["min_length"] == "80"
    windowed = pipeline | beam.Create(["a"]) | beam.WindowInto(beam.window.FixedWindows(1))
    with pytest.raises(InputError, match="not windowed"):
        windowed | ml_beam.Repeats()


@pytest.mark.parametrize("name", ["repeats", "templates", "ngrams", "spectrum"])
def test_a_spark_function_gives_the_rows_of_its_job(spark, name):
    frame = spark.createDataFrame(pa.Table.from_pylist(SHUFFLED))
    found = getattr(ml_spark, name)(frame, id="n", **JOBS[name]).toArrow().to_pylist()
    assert sorted(found, key=repr) == sorted(from_the_job(name), key=repr)


def test_spark_strips_in_the_order_of_the_dataframe_and_keeps_its_columns(spark):
    found = ml_spark.strip(spark.createDataFrame(TABLE), **JOBS["strip"])
    assert found.columns == ["n", "text", "tags", "removed"]
    assert found.toArrow().sort_by("n").to_pylist() == from_the_job("strip")


def test_spark_strips_against_another_dataframe(spark):
    frame, other = spark.createDataFrame(TABLE), spark.createDataFrame(pa.table({"text": OTHER}))
    found = ml_spark.strip(frame, id="n", against=other, **JOBS["strip"])
    assert found.toArrow().sort_by("n").to_pylist() == from_the_job(
        "strip", against={"text": OTHER}
    )


def test_spark_refuses_a_column_that_is_not_text(spark):
    with pytest.raises(InputError, match="holds bigint, not text"):
        ml_spark.repeats(spark.createDataFrame(TABLE), text="n")


BACKGROUND = [" ".join(text[::-1]) for text in TEXTS if text] + ["<", "a", "e", "t"] * 2000
UNUSUAL = {
    "complexity": {"threshold": 1.0, "explain": True},
    "surprise": {"order": 1, "min_count": 5, "min_z": 3},
    "peculiar": {"theta_background": 1.1, "min_count": 2, "top": 20},
}


def with_background(name, convert):
    """The job's rows, and the options for a native form."""
    given = {"background": pa.table({"text": BACKGROUND})} if name == "peculiar" else {}
    rows = getattr(pipelines, name)(TABLE, id="n", **UNUSUAL[name], **given).to_pylist()
    assert rows
    return rows, UNUSUAL[name] | {key: convert(table) for key, table in given.items()}


@pytest.mark.parametrize("name", UNUSUAL)
def test_a_beam_transform_counts_as_its_job_does(pipeline, name):
    with pipeline:
        rows, options = with_background(name, lambda table: pipeline | "B" >> beam.Create([table]))
        transform = getattr(ml_beam, name.title())(id="n", shards=2, **options)
        assert_that(pipeline | beam.Create(SHUFFLED) | transform, equal_to(rows))


@pytest.mark.parametrize("name", UNUSUAL)
def test_a_spark_function_counts_as_its_job_does(spark, name):
    rows, options = with_background(name, spark.createDataFrame)
    frame = spark.createDataFrame(pa.Table.from_pylist(SHUFFLED))
    found = getattr(ml_spark, name)(frame, id="n", **options).toArrow().to_pylist()
    assert sorted(found, key=repr) == sorted(rows, key=repr)


def test_beam_names_similar_texts_by_themselves_if_they_have_no_id(pipeline):
    with pipeline:
        other = pipeline | "Other" >> beam.Create(["なつのきて", "ふゆ"])
        found = pipeline | beam.Create(["なつきにけらし"]) | ml_beam.Similar(against=other)
        pairs = found | beam.Map(lambda row: tuple(row.values())[:4])
        assert_that(pairs, equal_to([("なつきにけらし", "なつのきて", 1.2, "なつ*き*")]))


@pytest.mark.parametrize("id", ["n", None])
def test_spark_pairs_two_dataframes_as_the_job_does(spark, id):
    sides = TABLE.slice(0, 30), TABLE.slice(30)
    left, right = map(spark.createDataFrame, sides)
    found = ml_spark.similar(left, top=5, id=id, against=right).toArrow().to_pylist()
    assert found == pipelines.similar(sides[0], top=5, id=id, against=sides[1]).to_pylist() != []
