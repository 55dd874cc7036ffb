"""An answer that forgets, kept safe from records that are dated in the future."""

from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa

from motherlode.sketches.windows.watermark import Watermark
from motherlode.transforms.live.answer import FUTURE, LiveAnswer, Refused, without


class LiveFading(LiveAnswer):
    def __init__(self, summary: Any) -> None:
        super().__init__(summary)
        self.watermark = Watermark(0)

    def take(
        self, batch: pa.RecordBatch, source: str, behind: Collection[str]
    ) -> Sequence[Refused]:
        refused = [
            Refused(self.watermark.judge(self.summary.times(batch), source, ()).future, FUTURE)
        ]
        super().take(without(batch, refused), source, behind)
        return refused

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {"watermark": self.watermark.to_state()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.watermark.restore(state["watermark"])
