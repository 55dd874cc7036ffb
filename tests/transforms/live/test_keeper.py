import base64
import json

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import FrequentItems, InputError, Summary, Windowed
from motherlode.sketches.windows.spans import Span
from motherlode.transforms import wire
from motherlode.transforms.live.keeper import Keeper
from tests.pipelines.live.running import final
from tests.sketches.windows.reference import START, check_frequent, timed_stream, true_windows
from tests.transforms.live.test_windows import at

HOT = FrequentItems(0.02, item="item")


def steps(keeper, *tables, limit=None):
    state = None
    for table in tables:
        parcels = [
            wire.loads(wire.dumps(each))
            for batch in table.to_batches(9000)
            for each in keeper.pack([batch])
        ]
        state, outcome = keeper.step(state, parcels[::-1], limit)
        yield outcome


@pytest.mark.parametrize("slide", [60, 20])
def test_steps_give_the_windows_of_all_their_records_in_whatever_order_parcels_come(slide):
    table = timed_stream(0, 60_000, order="jittered")
    keeper = Keeper.of(Windowed(HOT, "1m", slide=f"{slide}s", time="at"), Span.parse("10s"))
    outcomes = list(
        steps(keeper, *(table.slice(start, 25_000) for start in range(0, 60_000, 25_000)))
    )
    assert [(each.number, each.aside) for each in outcomes] == [(0, []), (1, []), (2, [])]
    rows = final([row for each in outcomes for row in each.rows.to_pylist()])
    check_frequent(rows, true_windows(table, 60, slide), 0.02)


def test_late_records_are_set_aside_one_by_one_or_if_many_as_a_summary():
    keeper = Keeper.of(Windowed(HOT, "1m", time="at"), Span.parse("10s"))
    untimed = pa.table({"at": ["soon"], "item": ["x"]})
    _, few, many, bad = steps(
        keeper, at(range(600)), at([*[590] * 2000, 5]), at([5] * 2000), untimed
    )
    assert (few.records, few.late, json.loads(few.aside[0])["record"]["at"]) == (2000, 1, START + 5)
    stored = Summary.from_bytes(base64.b64decode(json.loads(many.aside[0])["summary"]))
    assert (many.records, many.late, many.rows, stored.result()["estimate"].to_pylist()) == (
        0,
        2000,
        None,
        [2000],
    )
    assert (bad.unreadable, bad.aside_start) == (1, len(few.aside[0]) + len(many.aside[0]) + 2)


@pytest.mark.parametrize("count", [100, 5000])
def test_neither_a_stray_nor_records_past_the_engines_watermark_make_others_late(count):
    keeper = Keeper.of(Windowed(HOT, "1m", time="at"), Span.parse("10s"))
    usual = np.linspace(0, 50, count).astype(int).tolist()
    assert [each.late for each in steps(keeper, at([*usual, 365 * 86400]), at(usual))] == [0, 0]
    assert [
        each.late for each in steps(keeper, at([600] * count), at(usual), limit=START * 10**6)
    ] == [0, 0]
    assert [each.late for each in steps(keeper, at([600] * count), at(usual))] == [0, count]


def test_the_state_of_another_summary_is_refused():
    state, _ = Keeper.of(HOT, Span.parse("1s")).step(None, [])
    with pytest.raises(InputError, match="another summary: support differs"):
        Keeper.of(FrequentItems(0.5, item="item"), Span.parse("1s")).step(state, [])
