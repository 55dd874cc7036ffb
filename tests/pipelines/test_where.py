import datetime as dt
import ipaddress

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motherlode.pipelines import frequent
from motherlode.pipelines.readers.addresses import in_networks
from motherlode.sketches import InputError
from tests.pipelines.reading import read

TYPED = pa.table(
    {
        "id": ["a", "b", "c", "d"],
        "status": pa.array([200, 404, 1000, None], "int16"),
        "path": pa.array(["/x=1", "/in y", None, ""]).dictionary_encode(),
        "ip": ["10.0.0.1", "192.168.1.9", "2001:db8::1", "host"],
        "at": [dt.datetime(2024, 4, day, 12) for day in (18, 19, 20, 21)],
    }
)
AS_TEXT = pa.table({name: TYPED[name].cast(pa.string()) for name in TYPED.column_names})


@pytest.mark.parametrize("table", [TYPED, AS_TEXT], ids=["typed", "text"])
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("status=404", "b"),
        ("Status == 404", "b"),
        ("status!=404", "acd"),
        ("status=99999", ""),
        ("status=", "d"),
        ("status<404", "a"),
        ("status >= 404", "bc"),
        ("status>403.5", "bc"),
        ("status in 200, 1000", "ac"),
        ("status~^.0.$", "ab"),
        ("path=/x=1", "a"),
        ("path='/in y'", "b"),
        ("path=", "cd"),
        ("path~y$", "b"),
        ("id>b", "cd"),
        ("ip in 10.0.0.0/8,2001:db8::/32,host", "acd"),
        ("at>=2024-04-20", "cd"),
        ("at<2024-04-19T13:30+02:00", "a"),
        (["status>200", "ip~^1"], "b"),
    ],
)
def test_a_condition_keeps_the_rows_that_match(table, where, kept):
    assert "".join(name for (name,) in read(table, ["id"], where=where)) == kept


def test_times_in_logs_compare_as_times():
    table = pa.table(
        {"at": ["19/Apr/2024:01:00:00 +0200", "1713484800.5", "2024-04-19 00:00:00,25", None]}
    )
    assert read(table, where="at>2024-04-19T00:00:00.3Z") == [("1713484800.5",)]


@pytest.mark.parametrize(
    ("where", "reason"),
    [
        ("status", "cannot read the condition"),
        ("status<>3", "cannot read the condition"),
        ("status=1 and id>a", "more than one condition"),
        ("ip in 192.168/16", "not an IP network"),
        ("stats=1", 'did you mean "status"'),
        ("status=abc", 'cannot test "status = abc"'),
        ("path~(", "cannot test"),
        ("ip in 10.0.0.0/99", "not an IP network"),
        ("at>03/04/2024", "a time like 2024-04-19"),
        ("ip>5", "row 1: \"ip\" holds '10.0.0.1', which cannot be compared"),
    ],
)
def test_a_condition_that_cannot_be_tested_says_why(where, reason):
    with pytest.raises(InputError, match=reason):
        read(TYPED, ["id"], where=where)


@given(
    st.ip_addresses(),
    st.integers(0, 32),
    st.lists(st.ip_addresses().map(str) | st.text("01f:.", max_size=12)),
)
def test_networks_hold_what_the_ipaddress_module_says(address, prefix, others):
    network = ipaddress.ip_network(
        (address, prefix * (1 if address.version == 4 else 4)), strict=False
    )

    def slow(text):
        try:
            parsed = ipaddress.ip_address(text)
        except ValueError:
            return False
        mapped = (
            ipaddress.ip_address(f"::ffff:{parsed}") if parsed.version == 4 else parsed.ipv4_mapped
        )
        return parsed in network or (mapped is not None and mapped in network)

    texts = [str(address), str(network.broadcast_address), *others]
    assert in_networks(pa.array(texts), [network]).tolist() == list(map(slow, texts))


@pytest.mark.parametrize(
    ("values", "kind", "where", "kept"),
    [
        ([0.1, 0.2], "float32", "x<=0.1", 1),
        ([0.1, 0.2], "float32", "x=0.1", 1),
        ([-0.0, 0.0, 1], "float64", "x=0", 2),
        ([2**64 - 1, 2**64 - 2], "uint64", f"x>{2**64 - 2}", 1),
        ([2**62 + 1, 2**62], "int64", f"x>{2**62}", 1),
        ([2**62 + 1, 1], "int64", "x>1.5", 1),
        (["10.1.2.3", "11.0.0.0", None], "string", "x=10.0.0.0/8", 1),
    ],
)
def test_a_value_is_compared_as_the_column_holds_it(values, kind, where, kept):
    assert len(read(pa.table({"x": pa.array(values, kind)}), where=where)) == kept


@pytest.mark.parametrize("value", ["1,500", "1k", "2 MB", "1_000", "$300", "2,5", "1.000,5"])
def test_numbers_are_never_compared_as_text(value):
    with pytest.raises(InputError, match="give a plain number"):
        read(AS_TEXT, ["id"], where=f"status>{value}")


def test_a_month_is_compared_only_with_text_that_starts_with_its_year():
    assert len(read(AS_TEXT, ["id"], where="at>=2024-04")) == 4
    for time in ("1713513600.5", "19.04.2024"):
        with pytest.raises(InputError, match="a whole date, like 2024-04-01"):
            read({"at": [time]}, where="at>=2024-04")


def test_dates_are_read_in_the_order_that_is_given_or_shown(saved, cuts):
    days = "day\n" + "".join(f"04/{day:02}/2024\n" for day in range(1, 13))
    path, where = saved("a.csv", days), "day>=2024-04-11"
    with pytest.raises(InputError, match="give --date-order"):
        read(path, ["day"], where=where)
    assert read(path, ["day"], where=where, date_order="mdy") == [("04/11/2024",), ("04/12/2024",)]
    assert len(read(path, ["day"], where="day>=2024-11-04", date_order="dmy")) == 2
    assert len(read(saved("b.csv", days + "04/13/2024\n"), ["day"], where=where)) == 3


def test_local_times_meet_a_value_with_an_offset_in_their_zone():
    local = {"at": ["2024-04-19 08:30", "2024-04-19 09:30"], "id": ["a", "b"]}
    for value in ("2024-04-19T09:00+09:00", "2024-04-19T09:00"):
        found = frequent(local, item="id", where=f"at>={value}", timezone="Asia/Tokyo")
        assert found["id"].to_pylist() == ["b"]
