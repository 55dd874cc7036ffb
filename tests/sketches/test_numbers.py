import random

import pyarrow as pa
import pytest

from motherlode.sketches import InputError
from motherlode.sketches.numbers import not_a_weight, parse_numbers, parse_weights


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        ("1707,61 5 -0,5", [1707.61, 5, -0.5]),
        ("1.707,61 1,707 1.500", [1707.61, 1.707, 1500]),
        ("1,707.61 1,707 1.500", [1707.61, 1707, 1.5]),
        ("1,707,000 1,707 12", [1_707_000, 1707, 12]),
        ("0,125 1,125", [0.125, 1.125]),
        ("1,5E+3 1E+2", [1500, 100]),
        ("1\u202f757,64 2\xa0000 12'500", [1757.64, 2000, 12500]),
        ("1’757.64 1'75", [1757.64, None]),
        ("1,707 12", [None, 12]),
        ("1,5 2.5", [None, 2.5]),
        ("1,2,3 4", [None, 4]),
    ],
)
def test_a_comma_is_read_where_the_column_shows_what_it_marks(written, numbers):
    assert parse_numbers(pa.array(written.split(" ")), "n").numbers.to_pylist() == numbers


def test_a_cell_that_is_no_number_changes_no_other():
    """Without it, most columns are read a quicker way."""
    chance = random.Random(0)
    cells = ["1,5", "-12,25", "1,500", "7", "", ",5", "5,", "1,2,3", "2.5", "1e3", "2,5e1", "nan"]
    for _ in range(500):
        some = chance.choices([*cells, None], k=chance.randint(0, 4))
        whole = pa.array(["9.9", *some, "?"])
        quick, careful = (parse_numbers(each, "n").numbers for each in (whole[1:-1], whole[1:]))
        assert str(quick.to_pylist()) == str(careful.to_pylist()[:-1]), some


def test_a_comma_that_may_mark_either_is_named_as_the_cause():
    assert "decimals or thousands" in not_a_weight("n", "1,707")


def test_a_whole_weight_is_never_rounded():
    with pytest.raises(InputError, match="2\\^63 or more"):
        parse_weights(pa.array([2**64 - 1, 1], pa.uint64()), "w")
