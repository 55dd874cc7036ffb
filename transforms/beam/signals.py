"""Bursts and correlations as Beam transforms."""

from typing import Any

from motherlode import sketches
from motherlode.sketches.items import Columns
from motherlode.transforms.beam.ordered import Scan
from motherlode.transforms.sequencer import Lateness


class Bursts(Scan):
    """A dict for each burst of each key. Takes the arguments of `sketches.Bursts` and of `Scan`."""

    def __init__(
        self,
        value: str | None = None,
        sizes: Any = None,
        *,
        by: Columns = None,
        time: str | None = None,
        lateness: Lateness = 0,
        **parameters: Any,
    ) -> None:
        summary = sketches.Bursts(value, sizes, time=time, **parameters)
        super().__init__(summary, by=by, time=time, lateness=lateness)


class Correlations(Scan):
    """A dict for each pair in each window. Takes the arguments of `sketches.Correlations` and of `Scan`.

    The streams of one key are compared on one worker.
    """

    def __init__(
        self,
        columns: Columns = None,
        *,
        by: Columns = None,
        time: str | None = None,
        lateness: Lateness = 0,
        **parameters: Any,
    ) -> None:
        summary = sketches.Correlations(columns, time=time, **parameters)
        super().__init__(summary, by=by, time=time, lateness=lateness)
        self._has_windows = bool(parameters.get("window"))

    def expand(self, elements: Any) -> Any:
        if not (elements.is_bounded or self._has_windows):
            raise sketches.InputError("a stream never ends, so give a window")
        return super().expand(elements)
