import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from motherlode.sketches import HoeffdingTree, InputError, ShardedTrees, TreeEnsemble
from motherlode.sketches.ordered import joined_rows
from tests.sketches.models.reference import SlowTree, cut_anywhere, mixed


def accuracy(rows):
    return pc.mean(pc.equal(rows["prediction"], rows["label"]).fill_null(False)).as_py()


def accuracy_on(model, table):
    return model.score(table.drop_columns("label"), table["label"])


@pytest.mark.parametrize("missing", [0, 0.15])
def test_a_tree_predicts_what_the_slow_one_does(missing):
    table, slow = mixed(1, 1200, missing), SlowTree(["x", "y", "same"], ["colour"], 50, 0.25)
    tree = HoeffdingTree(grace=50, tie=0.25)
    rows = tree.advance(table).to_pylist()
    assert len(tree.result()) > 3
    for row, record in zip(rows, table.to_pylist(), strict=True):
        chances = slow.step(record)
        assert row["probability"] == pytest.approx(max(chances.values(), default=None), abs=1e-5)
        assert chances.get(row["prediction"]) == pytest.approx(row["probability"], abs=1e-5)


def test_the_baselines_are_those_of_a_plain_count():
    table, tree = mixed(2, 3000, 0.1), HoeffdingTree()
    rows = [row for row in tree.advance(table).to_pylist() if row["label"] is not None]
    labels, counts, leader, by_majority = [row["label"] for row in rows], [0, 0, 0], None, 0
    for label in labels:
        by_majority += label == leader
        counts[label] += 1
        leader = label if leader is None or counts[label] > counts[leader] else leader
    assert tree.hits == (
        len(rows),
        sum(row["prediction"] == row["label"] for row in rows),
        by_majority,
        sum(map(int.__eq__, labels, labels[1:])),
    )


def test_rules_send_each_record_to_one_leaf_and_to_its_class():
    tree, records = HoeffdingTree().update(mixed(3, 20_000)), mixed(4, 500).to_pylist()
    rules = [
        (
            re.sub(r"(red|green|blue|grey)", r"'\1'", row["rule"]).replace(" = ", " == "),
            row["prediction"],
        )
        for row in tree.result().to_pylist()
    ]
    matches = [[guess for rule, guess in rules if eval(rule, dict(record))] for record in records]
    assert set(map(len, matches)) == {1}
    assert (
        np.mean([[record["label"]] == each for record, each in zip(records, matches, strict=True)])
        > 0.9
    )


def test_noise_grows_no_tree_and_memory_caps_one():
    random = np.random.default_rng(0)
    noise = HoeffdingTree().fit(random.random((50_000, 4)), random.integers(0, 2, 50_000))
    assert len(noise.result()) <= 2
    capped = HoeffdingTree(memory=4000).update(mixed(5, 50_000))
    assert 2 < len(capped.result()) < 7 < len(HoeffdingTree().update(mixed(5, 50_000)).result())
    assert accuracy_on(capped, mixed(6, 1000)) > 0.8


def test_an_ensemble_recovers_from_drift_where_a_tree_does_not():
    after = mixed(8, 5000)
    after = after.set_column(4, "label", pa.array((after["label"].to_numpy() + 1) % 3))
    stream = pa.concat_tables([mixed(7, 30_000), after])
    tree, ensemble = (kind().advance(stream) for kind in (HoeffdingTree, TreeEnsemble))
    assert accuracy(tree.slice(32_000)) < 0.7 < 0.85 < accuracy(ensemble.slice(32_000))
    assert accuracy(ensemble.slice(0, 30_000)) > accuracy(tree.slice(0, 30_000)) - 0.01


def test_shards_that_met_classes_in_other_orders_combine_and_a_bad_one_has_no_vote():
    wrong = mixed(9, 4000)
    wrong = wrong.set_column(4, "label", pa.array((wrong["label"].to_numpy() + 1) % 3))
    whole, capped = ShardedTrees(), ShardedTrees(trees=3)
    for shard in (wrong, *(mixed(seed, 4000) for seed in range(10, 14))):
        whole.merge(whole.empty().update(shard))
        capped.merge(capped.empty().update(shard))
    assert whole.weights()[0] == 0 < min(whole.weights()[1:])
    assert (len(capped.weights()), capped.hits) == (3, whole.hits)
    assert min(accuracy_on(model.copy(), mixed(14, 2000)) for model in (whole, capped)) > 0.9


@pytest.mark.parametrize("kind", [HoeffdingTree, TreeEnsemble, ShardedTrees])
def test_predicting_changes_nothing_and_agrees_with_an_unlabelled_record(kind):
    model, fresh = kind().update(mixed(15, 3000, 0.1)), mixed(16, 300, 0.1)
    fresh = fresh.set_column(2, "colour", pa.array(["mauve", "red", None] * 100))
    before = model.to_bytes()
    predicted, chances = model.predict(fresh), model.predict_proba(fresh)
    assert model.to_bytes() == before
    assert chances.sum(axis=1) == pytest.approx(1)
    assert model.classes_[chances.argmax(axis=1)].tolist() == predicted.tolist()
    unlabelled = fresh.set_column(4, "label", pa.nulls(300))
    assert model.advance(unlabelled)["prediction"].to_pylist() == predicted.tolist()


def test_text_is_read_as_the_typed_table_is_whenever_its_first_value_comes():
    table = mixed(17, 3000, 0.1)
    late = np.arange(3000) < 700
    table = table.set_column(0, "x", pc.if_else(late, None, table["x"]))
    table = table.set_column(2, "colour", pc.if_else(late, None, table["colour"]))
    text = table.set_column(0, "x", table["x"].cast(pa.string()).fill_null("N/A"))
    tree = HoeffdingTree()
    assert joined_rows(map(tree.advance, cut_anywhere(text))) == HoeffdingTree().advance(table)


def test_huge_tiny_and_infinite_values_and_countless_categories_are_ordinary():
    table = mixed(18, 6000)
    odd = np.resize([1e308, -1e308, np.inf, 5e-324, 0, np.nan, 1], 6000)
    table = table.append_column("odd", pa.array(odd))
    table = table.append_column("id", pa.array([f"n{n}" for n in range(6000)]))
    table = table.append_column("bytes", pa.array([b"\xff", None, b"1"] * 2000))
    for kind in (pa.time32("s"), pa.date32(), pa.timestamp("ms"), pa.duration("s")):
        table = table.append_column(str(kind), pa.array([1, 2, None] * 2000, kind))
    rows = HoeffdingTree().advance(table)
    assert accuracy(rows.slice(3000)) > 0.88
    assert pc.all(pc.is_finite(rows["probability"].slice(1))).as_py()


def test_bad_input_is_named_and_changes_nothing():
    tree = HoeffdingTree().update({"a": ["1", "2"], "b": ["x", "y"], "label": [0, 1]})
    before = tree.to_bytes()
    for table, message in [
        (
            {"a": ["3", "four"], "b": ["z", "z"], "label": [5, 5]},
            "row 3: the numeric column \"a\" holds 'four'",
        ),
        ({"a": ["1,500"], "b": ["z"], "label": [5]}, "write numbers like 1234.5"),
        ({"c": [1], "label": [5]}, 'lacks the model\'s columns "a", "b"'),
        ({"a": [1], "b": ["z"], "label": ["cat"]}, 'type of "label" differs: integer and text'),
        ({"a": [1] * 2000, "b": ["z"] * 2000, "label": range(2000)}, "so it is no class label"),
    ]:
        with pytest.raises(InputError, match=message):
            tree.update(table)
        assert tree.to_bytes() == before


def test_scikit_learn_can_clone_score_and_tune_a_classifier():
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    points = np.random.default_rng(0).normal(size=(3000, 3))
    names = np.where(points[:, 0] * points[:, 0] > 1, "out", "in")
    steps = make_pipeline(StandardScaler(), HoeffdingTree())
    search = GridSearchCV(steps, {"hoeffdingtree__grace": [100, 300]}, cv=2, scoring="roc_auc")
    assert search.fit(points, names).best_score_ > 0.9
    learner = TreeEnsemble().partial_fit(points.tolist(), names, classes=["in", "out"])
    assert learner.predict([[0, 0, 0], [3, 0, 0]]).tolist() == ["in", "out"]
