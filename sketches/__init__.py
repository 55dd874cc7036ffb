"""The algorithms: Arrow or NumPy in, Arrow out. Nothing here knows of engines, files or threads."""

import importlib
from typing import TYPE_CHECKING, Any

from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    from motherlode.sketches.frequency.frequent_items import FrequentItems
    from motherlode.sketches.itemsets.episodes import SerialEpisodes
    from motherlode.sketches.itemsets.frequent_itemsets import FrequentItemsets
    from motherlode.sketches.itemsets.rules import AssociationRules
    from motherlode.sketches.models.birch import Birch
    from motherlode.sketches.models.hoeffding import HoeffdingTree, TreeEnsemble
    from motherlode.sketches.models.predictor import Predictor
    from motherlode.sketches.models.sharded import ShardedTrees
    from motherlode.sketches.models.sifter import SmartSifter
    from motherlode.sketches.models.traffic import TrafficFeatures
    from motherlode.sketches.moments.morris import MorrisCounter
    from motherlode.sketches.moments.profile import Profile
    from motherlode.sketches.moments.single import DistinctCount, SelfJoin
    from motherlode.sketches.monitoring.protocol import Coordinator, Site
    from motherlode.sketches.monitoring.replay import TopMonitor
    from motherlode.sketches.per_key import PerKey
    from motherlode.sketches.signals.bursts import Bursts
    from motherlode.sketches.signals.correlations import Correlations
    from motherlode.sketches.summary import Summary
    from motherlode.sketches.text.suffixes import SuffixIndex
    from motherlode.sketches.trees.frequent_trees import FrequentTrees
    from motherlode.sketches.windows.fading import Fading
    from motherlode.sketches.windows.trends import Trends
    from motherlode.sketches.windows.windowed import Windowed

# Imported on first use, so that `--help` loads neither Numba nor pyarrow.
_MODULES = {
    "AssociationRules": "itemsets.rules",
    "Birch": "models.birch",
    "Bursts": "signals.bursts",
    "Coordinator": "monitoring.protocol",
    "Correlations": "signals.correlations",
    "DistinctCount": "moments.single",
    "Fading": "windows.fading",
    "FrequentItems": "frequency.frequent_items",
    "FrequentItemsets": "itemsets.frequent_itemsets",
    "FrequentTrees": "trees.frequent_trees",
    "HoeffdingTree": "models.hoeffding",
    "MorrisCounter": "moments.morris",
    "PerKey": "per_key",
    "Predictor": "models.predictor",
    "Profile": "moments.profile",
    "SelfJoin": "moments.single",
    "SerialEpisodes": "itemsets.episodes",
    "ShardedTrees": "models.sharded",
    "Site": "monitoring.protocol",
    "SmartSifter": "models.sifter",
    "SuffixIndex": "text.suffixes",
    "Summary": "summary",
    "TopMonitor": "monitoring.replay",
    "TrafficFeatures": "models.traffic",
    "TreeEnsemble": "models.hoeffding",
    "Trends": "windows.trends",
    "Windowed": "windows.windowed",
}

__all__ = [
    "AssociationRules",
    "Birch",
    "Bursts",
    "Coordinator",
    "Correlations",
    "DistinctCount",
    "Fading",
    "FrequentItems",
    "FrequentItemsets",
    "FrequentTrees",
    "HoeffdingTree",
    "InputError",
    "MorrisCounter",
    "PerKey",
    "Predictor",
    "Profile",
    "SelfJoin",
    "SerialEpisodes",
    "ShardedTrees",
    "Site",
    "SmartSifter",
    "SuffixIndex",
    "Summary",
    "TopMonitor",
    "TrafficFeatures",
    "TreeEnsemble",
    "Trends",
    "Windowed",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
