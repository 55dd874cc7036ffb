import pyarrow as pa
import pytest

from motherlode.sketches.numbers import not_a_weight, parse_numbers


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        ("1707,61 5 -0,5", [1707.61, 5, -0.5]),
        ("1.707,61 1,707 1.500", [1707.61, 1.707, 1500]),
        ("1,707.61 1,707 1.500", [1707.61, 1707, 1.5]),
        ("1,707,000 1,707 12", [1_707_000, 1707, 12]),
        ("0,125 1,125", [0.125, 1.125]),
        ("1,707 12", [None, 12]),
        ("1,5 2.5", [None, 2.5]),
        ("1,2,3 4", [None, 4]),
    ],
)
def test_a_comma_is_read_where_the_column_shows_what_it_marks(written, numbers):
    assert parse_numbers(pa.array(written.split()), "n").numbers.to_pylist() == numbers


def test_a_comma_that_may_mark_either_is_named_as_the_cause():
    assert "decimals or thousands" in not_a_weight("n", "1,707")
