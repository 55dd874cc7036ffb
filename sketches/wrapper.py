"""Summaries that are built around another."""

import base64
from typing import Any

from motherlode.sketches.summary import Summary


class Wrapper(Summary):
    """`blank` is an empty summary of the wrapped kind. Among the parameters it is Base64."""

    def __init__(self, summary: Summary | str, **parameters: Any) -> None:
        if isinstance(summary, str):
            self.blank: Any = Summary.from_bytes(base64.b64decode(summary))
        else:
            self.blank = summary.empty()
            summary = base64.b64encode(self.blank.to_bytes()).decode()
        super().__init__(summary=summary, **parameters)

    def check_like(self, other: Summary) -> None:
        if isinstance(other, type(self)):
            self.blank.check_like(other.blank)
        super().check_like(other)

    def _compared_parameters(self) -> dict[str, Any]:
        return {name: value for name, value in self.parameters.items() if name != "summary"}

    def __repr__(self) -> str:
        given = (
            f"{name}={value!r}" for name, value in self._compared_parameters().items() if value
        )
        return f"{self.kind}({', '.join([repr(self.blank), *given])})"
