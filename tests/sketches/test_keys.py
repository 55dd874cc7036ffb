import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import FrequentItemsets, HoeffdingTree, SmartSifter
from motherlode.sketches.keys import distinct

RANDOM = np.random.default_rng(0)
WORDS = pa.array(["unused", "b", None, "a", "b", "c"])
CODED = pa.DictionaryArray.from_arrays(
    pa.array(RANDOM.integers(1, 6, 9000), pa.int8(), mask=RANDOM.random(9000) < 0.1), WORDS
)


@pytest.mark.parametrize("column", [CODED, CODED.dictionary_decode(), CODED.indices, CODED[:50]])
def test_distinct_values_spread_back_to_their_rows(column):
    values, spread = distinct(column)
    assert spread(values).to_pylist() == column.to_pylist()
    if len(column) > 50:
        assert values.to_pylist() == list(dict.fromkeys(column.to_pylist()))


@pytest.mark.parametrize(
    "blank", [HoeffdingTree(), SmartSifter(), FrequentItemsets(0.01)], ids=repr
)
def test_a_long_coded_batch_gives_what_short_plain_ones_do(blank):
    coded = pa.table({"kind": CODED, "n": RANDOM.integers(0, 3, 9000), "label": CODED[::-1]})
    plain = pa.table(coded.to_pydict())
    in_pieces = blank.empty()
    for batch in plain.to_batches(1000):
        in_pieces.update(batch)
    assert blank.empty().update(coded).result() == in_pieces.result()
