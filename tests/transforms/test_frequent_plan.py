import pytest

from motherlode.sketches import FrequentItems, InputError
from motherlode.transforms.engines import start_engine
from motherlode.transforms.local import LocalEngine
from motherlode.transforms.plans.frequent import frequent_items
from motherlode.transforms.plans.summaries import merged
from tests.sketches.streams import pieces, stream, true_counts


def exact_answer(batches, blank):
    (summary,) = merged(frequent_items(batches, blank, is_exact=True).collect())
    rows = summary.result().to_pylist()
    assert all(row["lower"] == row["estimate"] == row["upper"] for row in rows)
    assert all(row.get("certain", True) for row in rows)
    return sorted((*(row[name] for name in blank.by), row["item"], row["estimate"]) for row in rows)


def slow_answer(table, blank):
    weight = blank.weight[0] if blank.weight else None
    truth, rows = true_counts(table, [*blank.by, "item"], weight), []
    for key, total in true_counts(table, blank.by, weight).items():
        own = sorted((-count, item) for item, count in truth.items() if item[:-1] == key)
        chosen = own[: blank.top] if blank.top else [row for row in own if -100 * row[0] >= total]
        rows += [(*item, -count) for count, item in chosen]
    return sorted(rows)


def batches_of(engine, table):
    return engine.spread(pieces(table, 5)).map(lambda rows: rows.to_batches())


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("asked", [{"support": 0.01}, {"top": 15}, {"top": 4, "method": "lossy"}])
@pytest.mark.parametrize("more", [{}, {"weight": "weight"}, {"by": "key"}])
def test_an_exact_answer_is_that_of_a_full_table(seed, asked, more):
    table = stream(seed, skew=[0.0, 0.8, 1.3][seed % 3])
    blank = FrequentItems(**asked, **more, error=0.01, item="item")
    with LocalEngine(2, memory=10**6) as engine:
        assert exact_answer(batches_of(engine, table), blank) == slow_answer(table, blank)


@pytest.mark.parametrize(
    ("skew", "asked"),
    [(1.0, {"support": 0.01}), (0.0, {"top": 10}), (1.0, {"top": 2, "by": "key"})],
    ids=["second pass", "regroup", "per key"],
)
def test_every_engine_gives_the_exact_answer(engine, skew, asked):
    table, blank = stream(1, skew=skew), FrequentItems(**asked, error=0.01, item="item")
    with start_engine(engine, 2, 10**9) as started:
        assert exact_answer(batches_of(started, table), blank) == slow_answer(table, blank)


@pytest.mark.parametrize(("seed", "passes"), [(0, 1), (1, 2)])
def test_the_input_is_read_again_only_if_a_frequent_item_lost_its_counter(seed, passes):
    reads, table = [], stream(seed, rows=50_000, skew=1.2, distinct=30_000)
    batches = LocalEngine(1).spread([table]).map(lambda rows: reads.append(1) or rows.to_batches())
    blank = FrequentItems(0.01, item="item")
    assert exact_answer(batches, blank) == slow_answer(table, blank)
    assert len(reads) == passes


def test_input_that_changes_between_the_passes_is_refused():
    tables = [stream(1, rows=10_000), stream(1)]
    batches = LocalEngine(1).spread([0]).map(lambda _: tables.pop().to_batches())
    with pytest.raises(InputError, match="changed between the two passes"):
        exact_answer(batches, FrequentItems(0.01, error=0.01, item="item"))


def test_an_exact_count_of_a_sample_is_refused_before_any_pass():
    unreadable = LocalEngine(1).spread([0]).map(lambda zero: [1 / zero])
    with pytest.raises(InputError, match="cannot be exact"):
        frequent_items(unreadable, FrequentItems(method="sample"), is_exact=True)
