"""A classifier by the name of its method."""

from typing import Any

from motherlode.sketches.errors import InputError
from motherlode.sketches.models.classifier import Classifier
from motherlode.sketches.models.hoeffding import HoeffdingTree, TreeEnsemble
from motherlode.sketches.models.sharded import ShardedTrees

_METHODS = {"vfdt": HoeffdingTree, "ensemble": TreeEnsemble, "sharded": ShardedTrees}


def classifier(label: str, method: str, **parameters: Any) -> Classifier:
    if method not in _METHODS:
        raise InputError(f"the method is one of {', '.join(_METHODS)}, not {method!r}")
    return _METHODS[method](label, **parameters)
