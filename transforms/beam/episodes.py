"""Serial episodes as a Beam transform."""

from typing import Any

from motherlode import sketches
from motherlode.sketches.itemsets.episodes import DEFAULT_SUPPORT
from motherlode.transforms.beam.patterns import PatternTransform
from motherlode.transforms.dataflow import Flow
from motherlode.transforms.plans.episodes import serial_episodes


class SerialEpisodes(PatternTransform):
    """A dict for each frequent episode in each window: `events`, its count and its `support`.

    Takes rows or Arrow batches in any order, and the arguments of `sketches.SerialEpisodes`. Counts are
    exact. One worker holds a window's events, unless `sharded`, which needs bounded input.
    """

    def __init__(
        self,
        support: float = DEFAULT_SUPPORT,
        *,
        time: str,
        sharded: bool = False,
        **parameters: Any,
    ) -> None:
        super().__init__(
            sketches.SerialEpisodes(support, time=time, lateness=None, **parameters), sharded
        )

    def _exactly(self, batches: Flow[Any]) -> Flow[Any]:
        return serial_episodes(batches, self._summary)
