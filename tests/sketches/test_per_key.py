import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import FrequentItems, InputError, PerKey
from motherlode.sketches.ordered import RECORD_NUMBER
from tests.sketches.running import Previous, known_kind, previous_rows  # noqa: F401
from tests.sketches.streams import pieces, stream

ROWS = stream(2, rows=3000, distinct=40).append_column("side", pa.array([None, "l", "r"] * 1000))
VALUES = ROWS.rename_columns({"weight": "value"})


def counts(summary):
    return sorted(summary.result().to_pylist(), key=str)


@pytest.mark.parametrize("by", [["key", "side"], ["side"], []])
def test_merged_and_rolled_up_it_answers_as_a_summary_with_keys_of_its_own(by):
    whole = PerKey(FrequentItems(0.02, item="item"), ["key", "side"])
    for rows in pieces(ROWS, 3):
        whole.merge(whole.empty().update(rows))
    expected = FrequentItems(0.02, item="item", by=by).update(ROWS)
    assert counts(whole.rolled_up(by)) == counts(expected)


def test_the_wrapped_parameters_are_named_when_they_differ():
    with pytest.raises(InputError, match=r"support differs: 0.1 and 0.2"):
        PerKey(FrequentItems(0.1), "key").merge(PerKey(FrequentItems(0.2), "key"))


def test_each_key_decays_with_its_own_weights():
    class Mass(Previous):
        decays = True

        def scale(self, factor):
            self.last *= factor

        def add_weighed(self, batch, weights):
            self.last += batch["value"].to_numpy() @ weights

    summary = PerKey(Mass(), "key")
    summary.add_weighed(
        pa.record_batch({"key": [1, 0, 1], "value": [8, 4, 2]}), np.array([0.5, 0.25, 1])
    )
    summary.scale(0.5)
    assert summary.result()["last"].to_pylist() == [0, 2.5]


@pytest.mark.parametrize("by", [[], ["side"], ["key", "side"]])
def test_rows_come_in_order_however_the_stream_is_cut_and_stored(by):
    summary, produced = PerKey(Previous(), by) if by else Previous(), []
    for rows in [VALUES.slice(0, 0), *pieces(VALUES, 7)]:
        made = summary.advance(rows)
        assert made.column_names == [*by, "row", "before"]
        produced += made.to_pylist()
        summary = summary.copy()
    assert produced == previous_rows(VALUES, by)
    assert (summary.records, len(summary.finish())) == (len(VALUES), 0)


def test_given_record_numbers_are_kept():
    rows = {"key": [0, 1, 0], "value": [5, 6, 7], RECORD_NUMBER: [10, 20, 30]}
    for summary in (Previous(), PerKey(Previous(), "key")):
        assert summary.advance(rows)["row"].to_pylist() == [10, 20, 30]


def test_ordered_parts_join_but_never_merge():
    summary = PerKey(Previous(), ["key", "side"]).update(VALUES)
    whole = summary.empty()
    for _, part in summary.split(4):
        whole.join(part)
    assert (whole.result(), whole.records) == (summary.result(), len(VALUES))
    for refused in (whole.merge, whole.join, lambda _: whole.rolled_up("key")):
        with pytest.raises(InputError, match="depends on the order"):
            refused(summary)
