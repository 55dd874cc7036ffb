from dataclasses import dataclass
from typing import NamedTuple

import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.testing import test_stream
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import trigger
from apache_beam.transforms.display import DisplayData

from motherlode.sketches import FrequentItems, InputError
from motherlode.transforms import beam as ml_beam
from motherlode.transforms.beam.rows import to_batches
from tests.sketches.streams import stream, true_counts

WORDS = ["a", "b", "a", None, "a", "c", "b"]


class Named(NamedTuple):
    src: str | None
    port: int


@dataclass
class Data:
    src: str | None
    port: int


def exact(item, count, name="src"):
    return {name: item, "estimate": count, "lower": count, "upper": count}


def listed(summary):
    return [tuple(row.values())[:-2] for row in summary.result().to_pylist()]


@pytest.mark.parametrize(
    "element",
    [
        lambda word: word,
        lambda word: {"src": word, "other": object},
        lambda word: Named(word, 80),
        lambda word: Data(word, 80),
        lambda word: beam.Row(src=word, port=80),
        lambda word: (word,),
        lambda word: pa.record_batch({"src": pa.array([word], "string"), "port": [80]}),
        lambda word: pa.array([word], "string"),
    ],
    ids=["value", "dict", "named tuple", "dataclass", "Row", "tuple", "batch", "array"],
)
def test_the_transform_and_the_combine_fn_take_every_kind_of_element(pipeline, element):
    with pipeline:
        elements = pipeline | beam.Create(WORDS) | beam.Map(element)
        found = elements | ml_beam.FrequentItems(item="src", support=0.3)
        assert_that(found, equal_to([exact("a", 3), exact("b", 2)]))
        summary = elements | beam.CombineGlobally(ml_beam.SummaryFn(FrequentItems(0.3, item="src")))
        assert_that(summary | beam.Map(listed), equal_to([[("a", 3), ("b", 2)]]), label="combined")


def test_the_combine_fn_works_per_key_with_fanout_and_on_its_own_output(pipeline):
    combine = ml_beam.SummaryFn(FrequentItems(0.4))
    with pipeline:
        pairs = (
            pipeline | beam.Create(range(30_000)) | beam.Map(lambda n: (n % 2, n if n % 3 else 0))
        )
        summaries = pairs | beam.CombinePerKey(combine).with_hot_key_fanout(3)
        assert_that(
            summaries | beam.MapTuple(lambda key, s: (key, s.total)),
            equal_to([(0, 15_000), (1, 15_000)]),
        )
        whole = summaries | beam.Values() | beam.CombineGlobally(combine)
        assert_that(whole | beam.Map(lambda s: s.total), equal_to([30_000]), label="whole")


def test_a_merge_changes_only_its_first_accumulator_and_an_output_is_final():
    combine = ml_beam.SummaryFn(FrequentItems())
    first, second = combine.create_accumulator(), combine.create_accumulator()
    combine.add_inputs(second, [pa.array(["a"]), "a"])
    early = combine.extract_output(combine.merge_accumulators([first, second]))
    combine.add_input(first, pa.array(["a"]))
    assert listed(early) == listed(combine.extract_output(second)) == [("a", 2)]
    assert listed(combine.extract_output(first)) == [("a", 3)]


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"by": "key"}], ids=str)
def test_each_window_has_its_own_answer(pipeline, options):
    timed = [("a", 1), ("a", 2), ("b", 3), ("b", 61), ("b", 62), ("a", 63), ("c", 200)]
    with pipeline:
        found = (
            pipeline
            | beam.Create(timed)
            | beam.MapTuple(
                lambda src, time: beam.window.TimestampedValue({"src": src, "key": 1}, time)
            )
            | beam.WindowInto(beam.window.FixedWindows(60))
            | ml_beam.FrequentItems(item="src", top=1, **options)
            | beam.Map(
                lambda row, w=beam.DoFn.WindowParam: (int(w.start), row["src"], row["upper"])
            )
        )
        assert_that(found, equal_to([(0, "a", 2), (60, "b", 2), (180, "c", 1)]))


def test_a_row_counts_in_each_sliding_window_that_holds_it(pipeline):
    with pipeline:
        found = (
            pipeline
            | beam.Create([("a", 1), ("a", 31), ("b", 61), ("a", 2), ("b", 62)], reshuffle=False)
            | beam.MapTuple(beam.window.TimestampedValue)
            | beam.WindowInto(beam.window.SlidingWindows(60, 30))
            | ml_beam.FrequentItems(top=1)
            | beam.Map(lambda row, w=beam.DoFn.WindowParam: (int(w.start), row["upper"]))
        )
        assert_that(found, equal_to([(-30, 2), (0, 3), (30, 2), (60, 2)]))


def test_an_exact_transform_counts_rows_twice_where_it_must(pipeline):
    table = stream(1)
    expected = [exact(item, n, "item") for (item,), n in true_counts(table).items() if n >= 200]
    with pipeline:
        rows = pipeline | beam.Create(table.to_pylist(), reshuffle=False)
        assert_that(
            rows | ml_beam.FrequentItems(0.01, error=0.01, item="item", exact=True),
            equal_to(expected),
        )


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"by": "key"}], ids=str)
def test_empty_input_gives_no_rows(pipeline, options):
    with pipeline:
        assert_that(
            pipeline | beam.Create([]) | ml_beam.FrequentItems(item="src", **options), equal_to([])
        )


def test_a_dict_may_lack_a_field_and_a_typo_is_refused(pipeline):
    rows = [{"n": 1}, {"id": {"src": "a"}}, {"id": None}, {"id": {"port": 1}}, {"id": {"src": "a"}}]
    with pipeline:
        assert_that(
            pipeline | beam.Create(rows) | ml_beam.FrequentItems(item="id.src"),
            equal_to([exact("a", 2, "id.src")]),
        )
    with pytest.raises(InputError, match='did you mean "source"'):
        list(to_batches([{"source": 1}], ["sourc"]))


def triggered(pipeline, mode):
    """Two bundles of five rows in one window, which fires early on every three."""
    rows = [beam.window.TimestampedValue({"key": 1, "src": "a"}, 1)] * 5
    events = (
        test_stream.TestStream()
        .add_elements(rows)
        .advance_watermark_to(2)
        .add_elements(rows)
        .advance_watermark_to_infinity()
    )
    early = trigger.AfterWatermark(early=trigger.AfterCount(3))
    return pipeline | events | beam.WindowInto(beam.window.FixedWindows(10), early, mode)


@pytest.mark.parametrize("by", [None, "key"])
def test_a_trigger_counts_rows_and_accumulating_panes_count_each_once(by):
    with beam.Pipeline(
        "BundleBasedDirectRunner", argv=["--streaming", "--allow_unsafe_triggers"]
    ) as streaming:
        found = triggered(streaming, trigger.AccumulationMode.ACCUMULATING) | ml_beam.FrequentItems(
            item="src", by=by
        )
        assert_that(
            found
            | beam.Map(lambda row: row["upper"])
            | "panes" >> beam.WindowInto(beam.window.GlobalWindows()),
            equal_to([5, 10, 10]),
        )


def test_a_second_pass_over_panes_is_refused(pipeline):
    rows = triggered(pipeline, trigger.AccumulationMode.ACCUMULATING)
    with pytest.raises(InputError, match="accumulating"):
        rows | ml_beam.Summarize(FrequentItems())
    with pytest.raises(InputError, match="triggers"):
        (rows, rows) | ml_beam.Overlap("src", top=1)


def test_a_transform_shows_its_settings_and_output_type(pipeline):
    transform = ml_beam.FrequentItems(item=["a", "b"], support=0.01)
    shown = {item.key: item.value for item in DisplayData.create_from(transform).items}
    assert (shown["item"], shown["support"], shown["exact"]) == ("a, b", 0.01, False)
    assert "Dict[" in str((pipeline | beam.Create([{}]) | transform).element_type)
    with pytest.raises(InputError, match="support"):
        ml_beam.FrequentItems(support=2)
