import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motherlode.sketches import InputError
from tests.pipelines.reading import read, read_past_faults

KEYS = st.sampled_from(["a", "b", "ab", "é", ""])
PLAIN = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
VALUES = st.recursive(
    PLAIN, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)
FIELDS = ["a", "b.a", "b.é.ab", "é"]
FIRST = {"a": 1, "b": {"a": 1, "é": {"ab": 1}}, "é": 1}


def slow_field(record, name, dump):
    for key in name.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record if record is None or isinstance(record, str) else dump(record)


@given(
    st.lists(st.dictionaries(KEYS, VALUES), max_size=8),
    st.booleans(),
    st.sampled_from([(",", ":"), (" , ", " :\t")]),
)
def test_fields_are_the_text_that_the_json_module_wrote(saved, cuts, records, is_ascii, separators):
    def dump(value):
        return json.dumps(value, ensure_ascii=is_ascii, separators=separators)

    records = [FIRST, *records]
    path = saved("t.jsonl", "\n".join(map(dump, records)))
    assert read(path, FIELDS) == [
        tuple(slow_field(r, name, dump) for name in FIELDS) for r in records
    ]


@given(st.dictionaries(KEYS, VALUES, min_size=1), st.data())
def test_a_damaged_line_is_set_aside_if_the_json_module_refuses_it(saved, record, data):
    line = json.dumps(record)
    at = data.draw(st.integers(0, len(line) - 1))
    line = line[:at] + data.draw(st.sampled_from(["", *'{}[]",:\\x'])) + line[at + 1 :]
    try:
        is_valid = isinstance(json.loads(line), dict)
    except ValueError:
        is_valid = False
    rows, aside = read_past_faults(saved("t.jsonl", f'{{"a": 1}}\n{line}\n{{"a": 3}}\n'), ["a"])
    assert (rows[0], rows[-1]) == (("1",), ("3",))
    assert [bad["line"] for bad in aside] == ([] if is_valid else [2])


def test_a_dotted_name_finds_flat_and_nested_keys_of_any_type(saved):
    path = saved(
        "t.log",
        '\ufeff{"id.p": 007}\r\n\r\n{"id": {"p": "a\\ud83d\\ude00\\ud83d"}}\n{"x": [{"id.p": 1}]}',
    )
    assert read(path, ["id.p"]) == [("007",), ("a😀\ufffd",), (None,)]


def test_a_field_that_first_occurs_late_is_found_and_one_that_never_does_is_refused(saved):
    path = saved("t.jsonl", '{"status": 1}\n' * 9000 + '{"error": "x"}\n')
    assert read(path, ["error"])[-2:] == [(None,), ("x",)]
    with pytest.raises(InputError, match=r'no field "statis" in .*; did you mean "status"'):
        read(path, ["statis"])


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ('[\n{"a": 1}\n]', "is JSON, but not JSON Lines"),
        ('{\n"a": 1\n}', "is JSON, but not JSON Lines"),
    ],
    ids=["a list", "indented"],
)
def test_other_json_is_refused_with_the_reason(saved, content, reason):
    with pytest.raises(InputError, match=reason):
        read(saved("t.json", content), ["a"])
