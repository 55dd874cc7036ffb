import numpy as np
import pyarrow as pa
import pytest

from motherlode.sketches import Birch, InputError
from motherlode.sketches.models import grouping
from motherlode.sketches.models.cf_tree import points as as_entries
from tests.sketches.models.reference import blobs, rand_index, ward

GRID = [(12 * x, 12 * y) for x in range(4) for y in range(3)]


def centres(birch):
    return np.array(birch.result()["center"].to_pylist(), float)


@pytest.mark.parametrize("seed", range(5))
def test_the_hierarchy_is_that_of_the_slow_ward(seed):
    random = np.random.default_rng(seed)
    points, weights = random.normal(size=(18, 3)), random.integers(1, 9, 18).astype(float)
    merges = grouping._hierarchy(as_entries(points, weights), np.ones(3))
    for count in (1, 3, 10):
        groups = grouping._cut(merges, count)
        found = {frozenset(np.flatnonzero(groups == each).tolist()) for each in range(count)}
        assert found == ward(points, weights, count)


@pytest.mark.parametrize("order", ["shuffled", "sorted", "merged"])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_sizes_centres_and_radii_are_those_of_the_true_clusters(order, offset):
    points, truth = blobs(0, 20_000, GRID)
    if order != "shuffled":
        points, truth = points[np.argsort(truth)], np.sort(truth)
    birch = Birch(12, entries=200)
    for part in np.array_split(points + offset, 7 if order == "merged" else 1):
        birch.merge(birch.empty().update(part).copy())
    assert len(birch.to_bytes()) < 200 * 5 * 8 + 1000
    assert rand_index(birch.predict(points + offset), truth) == 1
    for row in birch.result().to_pylist():
        own = points[birch.predict(points + offset) == row["cluster"]]
        assert row["size"] == len(own)
        assert np.subtract(row["center"], offset) == pytest.approx(own.mean(axis=0), abs=1e-4)
        assert row["radius"] == pytest.approx(own.var(axis=0).sum() ** 0.5, rel=1e-4)


@pytest.mark.parametrize("layout", [GRID, [(0,), (15,), (40,)], [(10 * x, 0) for x in range(20)]])
def test_the_number_of_clusters_is_found(layout):
    points, truth = blobs(1, 5000, layout)
    assert rand_index(Birch().update(points).predict(points), truth) > 0.99


def test_a_column_of_noise_in_a_large_unit_hides_nothing_unless_scaling_is_off():
    points, truth = blobs(2, 5000, [(0, 0, 0), (10, 10, 0), (20, 0, 0)])
    points *= [1, 1e-6, 1e6]
    assert rand_index(Birch(3).update(points).predict(points), truth) > 0.99
    assert rand_index(Birch(3, scale=False).update(points).predict(points), truth) < 0.1


def test_missing_values_and_constant_empty_and_text_columns_are_ordinary():
    points, truth = blobs(3, 6000, [(0, 0, 0), (12, 12, 12), (24, -12, 24)])
    points[np.random.default_rng(0).random(points.shape) < 0.2] = np.nan
    table = dict(zip("xyz", points.T, strict=True))
    table |= {"same": [0.1] * 6000, "none": [None] * 6000, "name": ["n"] * 6000}
    birch, is_blank = Birch(3).update(table), np.isnan(points).all(axis=1)
    assert birch.features.names == ["x", "y", "z", "same", "none"]
    assert rand_index(birch.predict(table)[~is_blank], truth[~is_blank]) > 0.99
    assert sorted(centres(birch)[:, 0]) == pytest.approx([0, 12, 24], abs=0.4)
    assert birch.result()["center"][0].as_py()[3:] == [0.1, None]
    bare = Birch(3).update(points)
    assert bare.nulls == is_blank.sum() == (bare.predict(points) < 0).sum()
    assert sum(bare.result()["size"].to_pylist()) == 6000 - bare.nulls


@pytest.mark.parametrize(
    "values",
    [np.zeros(5000), np.arange(5000) % 2, 1.1 ** np.arange(5000), np.arange(5000) * 1e-320, [4]],
    ids=["one value", "two", "ever larger", "tiny", "one record"],
)
def test_odd_streams_keep_every_record(values):
    rows = Birch(3, entries=20).update({"x": values}).copy().result()
    assert sum(rows["size"].to_pylist()) == len(values)
    assert 0 < len(rows) <= min(3, len(set(values)))


def test_forgotten_records_give_way():
    birch = Birch(2, entries=50).update(blobs(4, 3000, [(0, 0), (50, 0)])[0])
    birch.scale(1e-6)
    recent = blobs(5, 2000, [(20, 20), (20, 35)])[0]
    birch.add_weighed(pa.record_batch(list(recent.T), ["x0", "x1"]), np.full(2000, 0.5))
    assert sorted(centres(birch)[:, 1]) == pytest.approx([20, 35], abs=0.2)
    assert sum(birch.result()["size"].to_pylist()) == pytest.approx(1000.003)
    birch.scale(0)
    assert len(birch.copy().result()) == 0
    assert birch.update(recent).result()["size"].to_numpy().sum() == 2000


def test_text_and_other_columns_are_refused():
    birch = Birch(columns=["x"]).update({"x": ["1", "2"]})
    with pytest.raises(InputError, match="row 3: the numeric column \"x\" holds 'tall'"):
        birch.update({"x": ["", "tall"]})
    with pytest.raises(InputError, match="the columns differ: x and y"):
        Birch().update({"x": [1]}).merge(Birch().update({"y": [1]}))


def test_a_few_wild_values_get_clusters_of_their_own_and_blur_no_other():
    points, truth = blobs(6, 20_000, GRID)
    points[[50, 9000], 0] = 1e9, -1e6
    is_usual = np.abs(points[:, 0]) < 1000
    for birch in (Birch(14), Birch()):
        assert rand_index(birch.update(points).predict(points[is_usual]), truth[is_usual]) == 1
