"""An estimate with its bounds."""

from typing import Any, NamedTuple

import numpy as np

Z_95 = 1.96


class Interval(NamedTuple):
    """Numbers, or arrays of them."""

    estimate: Any
    lower: Any
    upper: Any

    @classmethod
    def exact(cls, value: Any) -> "Interval":
        return cls(value, value, value)

    def within(self, least: Any, most: Any) -> "Interval":
        """Moved into what is known for certain."""
        return Interval(*(np.minimum(np.maximum(value, least), most) for value in self))

    def whole(self) -> "Interval":
        """For a truth that is a whole number."""
        return Interval(np.round(self.estimate), np.floor(self.lower), np.ceil(self.upper))
