import time

import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import FrequentItems, InputError, Summary, Trends, Windowed, encoding
from motherlode.sketches.windows.spans import Span
from motherlode.transforms.live.answer import Moment
from motherlode.transforms.live.windows import LiveWindows
from tests.pipelines.live.running import final
from tests.sketches.windows.reference import START, timed_stream

HOT, YEAR = FrequentItems(0.001, item="item"), 365 * 86400


def replay(blank, table, lateness="1m", step=500):
    """The rows written, the places of the records refused, and the most panes held."""
    live, rows, refused, most = LiveWindows(blank.empty(), Span.parse(lateness, 0)), [], [], 0
    for first in range(0, len(table), step):
        (batch,) = table.slice(first, step).combine_chunks().to_batches()
        refused += [first + row for some, _ in live.take(batch, "", ()) for row in some.tolist()]
        due = live.due(Moment(quiet=0.01, is_last=first + step >= len(table)))
        rows += due.to_pylist() if due else []
        stored = encoding.decode(data := live.summary.to_bytes(live=live.to_state()))
        live = LiveWindows(Summary.from_bytes(data), Span.parse(lateness, 0))
        live.restore(stored["live"])
        most = max(most, len(live.summary.panes.numbers))
    return rows, sorted(refused), most


def at(seconds):
    return pa.table({"at": [START + second for second in seconds], "item": ["x"] * len(seconds)})


@pytest.mark.parametrize("kind", [Windowed, Trends])
@pytest.mark.parametrize(("window", "slide"), [("20s", None), ("1m", "20s"), (700, 350)])
@pytest.mark.parametrize("lateness", [0, 45])
def test_the_last_revisions_are_the_windows_of_all_that_was_not_too_late(
    kind, window, slide, lateness
):
    table = timed_stream(0, 5000, seconds=1000, distinct=9)
    delays = np.random.default_rng(0).exponential(15, len(table)).astype(int)
    times = table["at"].to_numpy() - delays
    table, blank = (
        table.set_column(3, "at", pa.array(times)),
        kind(HOT, window, slide=slide, time="at"),
    )
    rows, refused, most = replay(blank, table, f"{lateness}s")
    is_late = ((times // 20 + 1) * 20 + lateness <= np.maximum.accumulate(times)) & (window != 700)
    assert refused == np.flatnonzero(is_late).tolist() and (refused or window == 700)
    assert final(rows) == blank.update(table.filter(~is_late)).result().to_pylist()
    assert most <= blank.reach + 4


@pytest.mark.parametrize("place", [0, 1, 50])
@pytest.mark.parametrize(
    ("ahead", "strays"), [(3 * 3600, 1), (YEAR, 1), (YEAR, 15), (50 * YEAR, 100)]
)
@pytest.mark.parametrize("step", [7, 500])
def test_records_far_ahead_make_nothing_late(place, ahead, strays, step):
    strays = strays if place > 1 else min(strays, 3)
    seconds = [*range(place), *[ahead] * strays, *range(place, 200)]
    rows, refused, _ = replay(Windowed(HOT, "10s", time="at"), at(seconds), "0s", step)
    assert [row["estimate"] for row in final(rows)][:20] == [10] * 20
    assert len(refused) == strays * (ahead > YEAR)
    assert sum(row["estimate"] for row in final(rows)) + len(refused) == len(seconds)


@pytest.mark.parametrize("gap", [3 * 3600, YEAR])
def test_a_stream_that_resumes_after_a_gap_is_followed(gap):
    seconds = [*range(20), *range(gap, gap + 20), 5]
    assert replay(Windowed(HOT, "10s", time="at"), at(seconds))[1] == [40]


def test_quiet_closes_windows_but_makes_no_record_late():
    live = LiveWindows(Windowed(HOT, "1m", time="at"), Span.parse("0s", 0))
    now = int(time.time()) // 60 * 60 + 120 - START
    for revision in range(2):
        assert not any(len(rows) for rows, _ in live.take(at([now, now]).to_batches()[0], "", ()))
        assert live.due(Moment(quiet=30)) is None
        assert live.due(Moment(["another"], quiet=9999)) is None
        assert live.due(Moment(quiet=9999))["revision"].to_pylist() == [revision]


def test_a_revision_that_leaves_no_row_says_so():
    blank = Windowed(FrequentItems(0.9, item="item"), "10s", time="at")
    table = at([0, 0, 11, 0]).set_column(1, "item", pa.array(list("aaab")))
    rows = replay(blank, table, step=3)[0]
    assert [row["item"] for row in final(rows)] == [None, "a"]


def test_a_state_that_has_forgotten_windows_is_not_rolled_up_as_if_whole():
    live = LiveWindows(Windowed(HOT, "10s", time="at"), Span.parse("0s", 0))
    live.take(at(range(100)).to_batches()[0], "", ())
    live.due(Moment())
    state, other = live.summary, Windowed(HOT, "10s", time="at").update(at([0]))
    for refused in (
        state.whole,
        lambda: state.coarsened("1h"),
        lambda: other.merge(state),
        lambda: state.merge(other),
    ):
        with pytest.raises(InputError, match="forgotten its earlier windows"):
            refused()
