import datetime

import numpy as np
import pyarrow as pa
import pytest

from motherlode.pipelines.inputs.column_roles import holds_times, is_identifier
from tests.sketches.models.reference import blobs

DAYS = [datetime.datetime(2020, 1, 1) + datetime.timedelta(n // 10) for n in range(300)]
SERIAL, REPEATED = list(range(500, 550)), [n % 5 for n in range(50)]


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y%m%d"),
        *("%Y-%m", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M CET", "%b %d %H:%M:%S", "%Y%m%d%H%M%S"),
    ],
)
def test_dates_are_known_by_their_values(spelling):
    assert holds_times("shipped", pa.array([None, "NA", *(d.strftime(spelling) for d in DAYS)]))


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("created_at", [1_700_000_000 + n for n in SERIAL], True),
        ("startTime", [1_700_000_000_000 + n for n in SERIAL], True),
        ("bytes", [1_700_000_000 + n for n in SERIAL], False),
        ("response_time", SERIAL, False),
        ("price", [20_000_000 + 977 * n for n in SERIAL], False),
        ("version", ["1.2.10", "2.11.12"], False),
        ("address", ["10.1.2.3", "10.1.2.4"], False),
        ("size", ["S", "M", "L", "40"], False),
        ("due_date", [None, None], False),
        ("flag", [True, False], False),
        ("payload", [b"\xff", b"\xfe"], False),
    ],
)
def test_other_values_are_times_only_as_seconds_under_such_a_name(name, values, expected):
    assert holds_times(name, pa.array(values)) is expected


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        *((name, SERIAL, True) for name in ("CustomerID", "order_no", "userid", "id_user", "row")),
        ("Order No.", [f"{n}.0" for n in SERIAL] + ["", ""], True),
        ("store_id", REPEATED, True),
        ("order_id", [f"o{n}" for n in SERIAL], True),
        ("device_id", [f"d{n}" for n in REPEATED], False),
        ("NO", [n / 7 for n in SERIAL], False),
        ("index", [n / 7 for n in SERIAL], False),
        ("floor_number", REPEATED, False),
        ("paid", [n * 37 % 101 for n in SERIAL], False),
        ("valid", [True, False] * 20, False),
        ("x", SERIAL, False),
    ],
)
def test_identifiers(name, values, expected):
    assert is_identifier(name, pa.array(values)) is expected


@pytest.mark.parametrize("job", ["classify", "cluster", "outliers", "correlate"])
def test_dates_and_identifiers_change_no_answer(motherlode, saved, job):
    points, truth = blobs(0, 300, [(0, 0), (12, 12), (24, 24)])
    clean = ["x,z,y", *(f"{x},{z},{y}" for (x, z), y in zip(points, truth, strict=True))]
    extra = [f"{n},{900 + n},{day:%Y-%m-%d},{day:%Y%m%d}" for n, day in enumerate(DAYS)]
    full = map(
        ",".join, zip(["CustomerID,order_no,order_date,paid_on", *extra], clean, strict=True)
    )
    own = ["--json", *["--label", "y"] * (job == "classify")]
    done = motherlode(job, saved("full.csv", "\n".join(full)), *own)
    assert done.rows == motherlode(job, saved("clean.csv", "\n".join(clean)), *own).rows != []
    assert all(name in done.err for name in ("CustomerID", "order_no", "order_date", "paid_on"))


def test_a_wild_value_and_decimal_commas_hide_no_cluster(motherlode, saved):
    points, truth = blobs(0, 900, [(0, 0), (12, 0), (0, 12)])
    points[0, 0] = 99_999
    lines = [f"{x:.4f};{z:.4f}".replace(".", ",") for x, z in points]
    rows = motherlode("cluster", saved("a.csv", "\n".join(["x;z", *lines])), "--json").rows
    assert sorted(row["size"] for row in rows) == sorted([1, *np.bincount(truth[1:])])
