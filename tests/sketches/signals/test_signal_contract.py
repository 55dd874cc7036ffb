"""The promises of every summary, as far as they apply to one that depends on order."""

import struct
import zlib

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import Bursts, Correlations, InputError, Summary, TopMonitor
from tests.sketches import test_contract as contract

ROWS = contract.ROWS.append_column("time", pa.array(np.arange(6000) // 7))
BLANKS = [
    Bursts("weight", sigmas=2),
    Correlations(["key", "weight"], window=20, slide=7, min_correlation=0.01, negative=True),
    TopMonitor("item", "key", 3, weight="weight"),
]
TIMED = [
    Bursts(sizes="1s,5s", time="time", threshold=7),
    Correlations(stream="key", value="weight", time="time", window="20s", min_correlation=0.1),
]


@pytest.mark.parametrize("blank", BLANKS, ids=lambda blank: blank.kind)
@pytest.mark.parametrize(
    "promise",
    [
        contract.test_bytes_and_pickle_give_back_the_same_summary,
        contract.test_empty_input_has_an_answer_with_the_usual_columns,
        contract.test_reading_a_summary_neither_changes_nor_ends_it,
        contract.test_the_answer_does_not_depend_on_the_arrow_layout,
        contract.test_the_caller_may_reuse_its_buffers,
        contract.test_the_example_in_the_docstring_runs,
    ],
)
def test_it_keeps_the_promise_of_every_summary(promise, blank):
    promise(blank)


@pytest.mark.parametrize("blank", BLANKS + TIMED, ids=lambda blank: blank.kind)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_bytes_altered_under_a_right_checksum_are_refused_or_work(blank):
    body, random = blank.empty().update(ROWS[:1500]).to_bytes()[:-4], np.random.default_rng(0)
    header_end, refused = 10 + struct.unpack_from("<I", body, 6)[0], 0
    for trial in range(300):
        altered = bytearray(body)
        at = random.integers(6, header_end if trial % 2 else len(body))
        altered[at] = random.choice(list(b"0199-\xff\x80\x7f"))
        try:
            opened = Summary.from_bytes(bytes(altered) + struct.pack("<I", zlib.crc32(altered)))
            opened.update(ROWS[1500:1800]).result()
        except InputError:
            refused += 1
    assert refused > 80
