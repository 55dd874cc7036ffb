import pytest

from motherlode.sketches import HoeffdingTree, Predictor, ShardedTrees

X = [0, 9] * 50
SPELLINGS = [
    [["0", "1"], ["0.0", "1.0"], [" 0", "1.00 "], [0, 1], [0.0, 1.0]],
    [["False", "True"], ["FALSE", "true"], [False, True]],
]


@pytest.mark.parametrize(
    ("learnt", "given"), [(one, other) for each in SPELLINGS for one in each for other in each]
)
def test_a_model_knows_its_classes_in_any_spelling(learnt, given):
    model = HoeffdingTree().update({"x": X, "label": learnt * 50})
    records = {"x": X, "label": given * 50}
    assert Predictor(model, labelled=True).update(records).hits.model == 100
    assert model.update(records).classes.to_pylist() == learnt


@pytest.mark.parametrize("step", [1, 3, 20])
def test_missing_labels_are_no_class_however_the_stream_is_cut(step):
    labels = ["NA", "1.0", "?", "1", "none", " n/a", "-", "3.1", "3.10", "", None, "NaN"]
    model = HoeffdingTree()
    for start in range(0, len(labels), step):
        part = labels[start : start + step]
        model.update({"x": X[: len(part)], "label": part})
    assert model.classes.to_pylist() == ["1.0", "none", "-", "3.1", "3.10"]
    assert model.hits.labelled == 6


def test_shards_that_spell_a_class_differently_agree():
    one, other = (ShardedTrees().update({"x": X, "label": s * 50}) for s in SPELLINGS[0][:2])
    model = one.merge(other)
    assert len(model.classes) == 2
    assert Predictor(model, labelled=True).update({"x": X, "label": [0, 1] * 50}).hits.model == 100
