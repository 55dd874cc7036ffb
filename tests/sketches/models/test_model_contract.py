"""The promises of every summary, as far as they apply to one that depends on order."""

import struct
import zlib

import numpy as np
import pytest

from motherlode.sketches import (
    Birch,
    HoeffdingTree,
    InputError,
    Predictor,
    ShardedTrees,
    SmartSifter,
    Summary,
    TrafficFeatures,
    TreeEnsemble,
)
from motherlode.sketches.ordered import joined_rows
from tests.sketches import test_contract as contract
from tests.sketches.models.reference import cut_anywhere
from tests.sketches.test_contract import ROWS, filled

COLUMNS = {"columns": ["item", "weight"], "categorical": "item"}
MERGING = [Birch(3, columns=["weight", "item"], entries=50), ShardedTrees("key", **COLUMNS)]
ORDERED = [
    HoeffdingTree("key", **COLUMNS),
    TreeEnsemble("key", chunk=300, **COLUMNS),
    SmartSifter(["item", "key", "weight"], categorical=["item", "key"], keep="key", top=5),
]


@pytest.mark.parametrize("blank", MERGING + ORDERED, ids=lambda blank: blank.kind)
@pytest.mark.parametrize(
    "promise",
    [
        contract.test_bytes_and_pickle_give_back_the_same_summary,
        contract.test_reading_a_summary_neither_changes_nor_ends_it,
        contract.test_the_answer_does_not_depend_on_the_arrow_layout,
        contract.test_the_caller_may_reuse_its_buffers,
        contract.test_the_example_in_the_docstring_runs,
    ],
)
def test_a_model_keeps_the_promise_of_every_summary(promise, blank):
    promise(blank)


@pytest.mark.parametrize("blank", MERGING, ids=lambda blank: blank.kind)
@pytest.mark.parametrize(
    "promise",
    [
        contract.test_an_empty_summary_is_the_identity_of_merge,
        contract.test_merge_leaves_its_argument_alone_then_and_later,
        contract.test_a_summary_merged_with_itself_counts_twice,
    ],
)
def test_a_model_that_merges_keeps_the_promise(promise, blank):
    promise(blank)


@pytest.mark.parametrize(
    "blank", [Predictor(Birch()), TrafficFeatures()], ids=lambda blank: blank.kind
)
def test_the_other_examples_run(blank):
    contract.test_the_example_in_the_docstring_runs(blank)


@pytest.mark.parametrize("blank", MERGING + ORDERED, ids=lambda blank: blank.kind)
def test_empty_input_has_an_answer_with_the_usual_columns(blank):
    usual = filled(blank).result().schema.names
    assert filled(blank, ROWS.slice(0, 0)).copy().result().schema.names == usual
    assert blank.copy().result().schema.names == usual


@pytest.mark.parametrize("blank", ORDERED, ids=lambda blank: blank.kind)
def test_neither_batches_nor_a_trip_through_bytes_change_a_thing(blank):
    whole, resumed, rows = blank.empty(), blank.empty(), []
    for batch in cut_anywhere(ROWS):
        rows.append(resumed.advance(batch))
        resumed = resumed.copy()
    assert joined_rows(rows) == whole.advance(ROWS)
    assert resumed.result() == whole.result()
    with pytest.raises(InputError, match="depends on the order"):
        whole.merge(resumed)


@pytest.mark.parametrize("blank", MERGING + ORDERED, ids=lambda blank: blank.kind)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_bytes_altered_under_a_right_checksum_are_refused_or_work(blank):
    body, random = filled(blank, ROWS.slice(0, 1500)).to_bytes()[:-4], np.random.default_rng(0)
    header_end, refused = 10 + struct.unpack_from("<I", body, 6)[0], 0
    for trial in range(300):
        altered = bytearray(body)
        at = random.integers(6, header_end if trial % 2 else len(body))
        altered[at] = random.choice(list(b"0199-\xff\x80\x7f"))
        try:
            opened = Summary.from_bytes(bytes(altered) + struct.pack("<I", zlib.crc32(altered)))
            opened.update(ROWS.slice(0, 500)).result()
        except InputError:
            refused += 1
    assert refused > 80
