"""What every summary promises. A new summary joins by adding itself to `BLANKS`."""

import doctest
import json
import os
import pickle
import struct
import subprocess
import sys
import zlib

import numpy as np
import pyarrow as pa
import pytest

from motherlode import sketches
from motherlode.sketches import (
    AssociationRules,
    DistinctCount,
    FrequentItems,
    FrequentItemsets,
    FrequentTrees,
    InputError,
    PerKey,
    Profile,
    SelfJoin,
    SerialEpisodes,
    Summary,
)
from tests.conftest import ROOT
from tests.sketches.streams import pieces, stream

BLANKS = [
    FrequentItems(0.05, item="item"),
    FrequentItems(0.05, method="lossy", item=["item", "key"]),
    FrequentItems(top=3, error=0.01, item="item", weight="weight"),
    FrequentItems(0.05, item="item", by="key"),
    FrequentItems(0.05, method="sample", item="item"),
    DistinctCount(item="item"),
    DistinctCount(0.05, item="item", by="key", top=2),
    SelfJoin(0.05, item=["item", "key"], weight="weight"),
    Profile(["item", "weight", ["item", "key"]], error=0.05),
    Profile(["item", "weight"], error=0.05, by="key"),
    FrequentItemsets(0.02, item=["item", "key", "weight"]),
    AssociationRules(0.02, confidence=0.3, item=["item", "key"]),
    SerialEpisodes(0.05, within=3, item="item", time="weight"),
    FrequentTrees(0.01, item="item", values=True),
    PerKey(FrequentItems(0.05, item="item"), by="key"),
]
ROWS = stream(1, rows=6000)

pytestmark = pytest.mark.parametrize("blank", BLANKS, ids=repr)


def filled(blank, rows=ROWS):
    return blank.empty().update(rows)


def test_bytes_and_pickle_give_back_the_same_summary(blank):
    summary = filled(blank)
    for copy in (Summary.from_bytes(summary.to_bytes()), pickle.loads(pickle.dumps(summary))):
        assert type(copy) is type(blank)
        assert copy.result() == summary.result()
        assert copy.to_bytes() == summary.to_bytes()
        assert copy.update(ROWS).records == 2 * len(ROWS)


def test_an_empty_summary_is_the_identity_of_merge(blank):
    expected = filled(blank).result()
    for empty in (blank.empty(), filled(blank, ROWS.slice(0, 0)).copy()):
        assert filled(blank).merge(empty).result() == expected
        assert empty.merge(filled(blank)).result() == expected


def test_empty_input_has_an_answer_with_the_usual_columns(blank):
    usual = filled(blank).result().schema
    assert filled(blank, ROWS.slice(0, 0)).result().schema == usual
    assert blank.copy().result().schema.names == usual.names


def test_merge_leaves_its_argument_alone_then_and_later(blank):
    left, right = (filled(blank, rows) for rows in pieces(ROWS, 2))
    before = right.to_bytes()
    for summary in (left, blank.empty()):
        summary.merge(right).update(ROWS)
    assert right.to_bytes() == before
    assert left.records == 2 * len(ROWS)


def test_a_summary_merged_with_itself_counts_twice(blank):
    summary = filled(blank)
    assert summary.merge(summary).records == 2 * len(ROWS)


def test_reading_a_summary_neither_changes_nor_ends_it(blank):
    summary = filled(blank)
    before = summary.to_bytes()
    assert summary.result() == summary.narrowed().result() == summary.result()
    assert summary.to_bytes() == before
    assert summary.update(ROWS).records == 2 * len(ROWS)


def test_the_answer_does_not_depend_on_the_arrow_layout(blank):
    other = pa.table(
        {
            "weight": ROWS["weight"].cast(pa.uint16()),
            "key": ROWS["key"].cast(pa.int8()),
            "item": ROWS["item"].cast(pa.large_string()).dictionary_encode(),
        }
    )
    assert filled(blank, other.slice(7)).result() == filled(blank, ROWS.slice(7)).result()


def test_the_caller_may_reuse_its_buffers(blank):
    arrays = {name: np.arange(50) % 7 for name in ROWS.column_names}
    summary = filled(blank, pa.table(arrays))
    before = summary.to_bytes()
    for array in arrays.values():
        array[:] = 99
    assert summary.to_bytes() == before


def test_other_seeds_and_item_types_refuse_to_merge(blank):
    summary = filled(blank)
    before = summary.to_bytes()
    with pytest.raises(InputError, match="seed differs: 0 and 7"):
        summary.merge(type(blank)(**{**blank.parameters, "seed": 7}))
    numbered = ROWS.set_column(0, "item", ROWS["item"].cast(pa.int64()))
    for refused in (
        lambda: summary.merge(filled(blank, numbered)),
        lambda: summary.update(numbered),
    ):
        with pytest.raises(InputError, match='type of "item" differs: text and integer'):
            refused()
    assert summary.to_bytes() == before


def test_parts_by_key_add_up_to_the_whole(blank):
    summary, whole = filled(blank), blank.empty()
    for _, part in summary.split(2):
        whole.merge(part.copy())
    assert whole.result() == summary.result()
    assert whole.records == len(ROWS)


def test_another_process_writes_the_same_bytes(blank):
    script = (
        "import sys; from motherlode.sketches import Summary; from tests.sketches.streams import *;"
        "blank = Summary.from_bytes(sys.stdin.buffer.read());"
        "sys.stdout.buffer.write(blank.update(stream(1, rows=6000)).to_bytes())"
    )
    expected = filled(blank).to_bytes()
    environment = {**os.environ, "PYTHONHASHSEED": "123"}
    written = subprocess.check_output(
        [sys.executable, "-c", script], input=blank.to_bytes(), env=environment, cwd=ROOT
    )
    assert written == expected


def test_cut_altered_and_newer_bytes_are_refused(blank):
    data = filled(blank).to_bytes()
    for at in [*range(16), *range(16, len(data), 97)]:
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 0x20]) + data[at + 1 :]):
            with pytest.raises(InputError):
                Summary.from_bytes(damaged)
    with pytest.raises(InputError, match=r"format 2.*upgrade"):
        Summary.from_bytes(data[:4] + b"\2" + data[5:])


def test_bytes_altered_under_a_right_checksum_are_refused_or_work(blank):
    body, random = filled(blank, ROWS.slice(0, 3000)).to_bytes()[:-4], np.random.default_rng(0)
    header_end, refused = 10 + struct.unpack_from("<I", body, 6)[0], 0
    assert json.loads(body[10:header_end])["kind"] == blank.kind
    for trial in range(400):
        altered = bytearray(body)
        at = random.integers(6, header_end if trial % 2 else len(body))
        altered[at] = random.choice(list(b"0199-\xff\x80\x7f"))
        try:
            opened = Summary.from_bytes(bytes(altered) + struct.pack("<I", zlib.crc32(altered)))
            opened.merge(opened).result()
        except InputError:
            refused += 1
    assert refused > 150


def test_the_example_in_the_docstring_runs(blank):
    (example,) = doctest.DocTestFinder(recurse=False).find(type(blank))
    outcome = doctest.DocTestRunner().run(example)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)
    assert getattr(sketches, blank.kind) is type(blank)
