import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import SmartSifter
from motherlode.sketches.models import gaussians
from motherlode.sketches.ordered import joined_rows
from tests.sketches.models.reference import area_under_curve, blobs, cut_anywhere, mixed


def all_rows(table, **parameters):
    sifter = SmartSifter(**parameters)
    return joined_rows([sifter.advance(table), sifter.finish()])


def top(table, count, **parameters):
    rows = SmartSifter(top=count, **parameters).update(table).result()
    return dict(zip(rows["row"].to_pylist(), rows["reason"].to_pylist(), strict=True))


def traffic(rows=5000):
    """Each service has its own size, in which the time taken grows."""
    random = np.random.default_rng(0)
    service = random.choice(["web", "mail"], rows)
    size = np.where(service == "web", 200, 300) + 8 * random.normal(size=rows)
    seconds = 1e9 + size + random.normal(size=rows)
    return {"service": service.astype(object), "size": size, "seconds": seconds, "same": [1] * rows}


def test_a_gaussian_follows_the_plain_update_of_its_covariance():
    points = np.random.default_rng(0).normal(size=(300, 3)) @ [[1, 2, 0], [0, 1, 0], [0, 3, 0.1]]
    model = gaussians.Gaussians(np.zeros((1, 3)), np.zeros((1, 3)), np.zeros((1, 3, 3)))
    gaussians.start(model, 0)
    learn, distance = (
        gaussians.kernel(step.py_func) for step in (gaussians.learn, gaussians.distance)
    )
    mean, covariance = np.zeros(3), gaussians.FIRST_VARIANCE * np.eye(3)
    for count, point in enumerate(points, 1):
        gap, (gaps, pulls) = point - mean, np.zeros((2, 3))
        squared = distance(model, 0, point, gaps, pulls)
        assert squared == pytest.approx(gap @ np.linalg.solve(covariance, gap))
        learn(model, 0, point, gaps, pulls, squared, 1.0)
        step, mean = 2 / (count + 2 * gaussians.PRIOR), points[:count].mean(axis=0)
        covariance = (1 - step) * covariance + step * np.outer(gap, point - mean)
        covariance[(count - 1) % 3, (count - 1) % 3] += (1 - step) * step * 3 * gaussians.FLOOR
    assert model.tallies[0, gaussians.LOG_VOLUME] == pytest.approx(
        np.linalg.slogdet(covariance)[1] / 2
    )
    gap = np.array([2, np.nan, -1])
    marginal = gap[::2] @ np.linalg.solve(covariance[::2, ::2], gap[::2])
    assert distance(model, 0, mean + gap, gaps, pulls) == pytest.approx(marginal)


@pytest.mark.parametrize("score", ["hellinger", "log-loss"])
def test_each_kind_of_outlier_is_found_with_its_reason(score):
    table = traffic()
    table["size"][40] = 1e7  # among the records that are held at first
    table["service"][2000] = "telnet"
    table["service"][3000], table["size"][3000], table["seconds"][3000] = "web", 300, 1e9 + 300
    table["same"][4000] = 2
    table["service"][4500], table["size"][4500], table["seconds"][4500] = "web", 185, 1e9 + 215
    found = top(table, 5, score=score)
    assert sorted(found) == [40, 2000, 3000, 4000, 4500]
    assert [found[40], found[2000], found[4000]] == ["size", "service", "same"]


def test_missing_values_and_identifiers_raise_no_alarm():
    table, random = traffic(), np.random.default_rng(1)
    table["size"][3000] += 60
    for name in ("size", "seconds"):
        table[name][(random.random(5000) < 0.2) & (np.arange(5000) != 3000)] = np.nan
    table["id"] = [f"c{n}" for n in range(5000)]
    table["host"] = [f"h{n}" for n in random.zipf(1.3, 5000)]
    assert list(top(table, 1)) == [3000]


def test_units_change_no_score():
    table = traffic(2000)
    other = table | {"size": table["size"] * 1e-9, "seconds": (table["seconds"] - 1e9) * 1e12}
    assert all_rows(other)["score"].to_numpy() == pytest.approx(
        all_rows(table)["score"].to_numpy(), abs=1e-3
    )


def test_points_between_clusters_stand_out_and_a_new_regime_becomes_usual():
    points, random = blobs(0, 20_000, [(0, 0), (12, 12), (0, 30)])[0], np.random.default_rng(1)
    is_odd = random.random(20_000) < 0.002
    points[is_odd] = random.uniform(-10, 40, (is_odd.sum(), 2))
    assert area_under_curve(is_odd, all_rows(points)["score"].to_numpy()) > 0.98
    moved = blobs(2, 20_000, [(0, 0)])[0] + 50 * (np.arange(20_000) >= 10_000)[:, None]
    moved[19_000, 1] += 12
    scores = all_rows(moved, half_life=1000)["score"].to_numpy()
    assert (scores.argmax(), scores[12_000:].argmax()) == (10_000, 7000)


@pytest.mark.parametrize("rows", [1, 30, 100, 101])
def test_a_short_stream_gets_every_score_once(rows):
    values = np.random.default_rng(0).normal(size=rows)
    values[rows // 2] = 500
    scored = all_rows({"x": values})
    assert scored["row"].to_pylist() == list(range(rows))
    assert scored["score"].to_numpy().argmax() == rows // 2


def test_columns_that_start_late_do_not_depend_on_batches():
    table = mixed(0, 2000, 0.1)
    late = [
        pa.concat_arrays([pa.nulls(500, each.type), each.chunk(0)[500:]])
        for each in table.columns[1:]
    ]
    table, sifter = pa.table([table["x"], *late], table.column_names), SmartSifter()
    assert joined_rows(map(sifter.advance, cut_anywhere(table))) == all_rows(table)


def test_a_short_half_life_and_countless_cells_stay_finite_and_small():
    random = np.random.default_rng(0)
    kinds = ["a"] * 100 + [f"k{n}" for n in random.integers(0, 5000, 20_000)]
    values = np.resize([1e308, -1e308, 0, 5e-324, 3], len(kinds))
    sifter = SmartSifter(half_life=10)
    assert np.isfinite(sifter.advance({"kind": kinds, "x": values})["score"].to_numpy()).all()
    assert len(sifter.copy().to_bytes()) < 100_000


def test_applying_a_model_teaches_it_nothing():
    sifter = SmartSifter().update(traffic())
    before = sifter.to_bytes()
    fresh = {"service": ["web", "ftp"] * 50, "size": [200] * 100, "seconds": [1e9 + 200] * 100}
    scores = sifter.apply(pa.record_batch(fresh | {"same": [1, 5] * 50}))["score"].to_pylist()
    assert scores == scores[:2] * 50
    assert scores[1] > scores[0] + 8
    assert sifter.to_bytes() == before


@pytest.mark.parametrize("rows", [40, 3000])
def test_the_only_value_that_differs_stands_out_though_it_comes_early(rows):
    table = {"x": np.random.default_rng(0).normal(size=rows), "errors": np.arange(rows) == 7}
    assert top(table | {"errors": table["errors"] * 1e6}, 1) == {7: "errors"}
