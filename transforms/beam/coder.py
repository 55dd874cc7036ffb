"""How our elements travel between Beam's workers."""

from typing import Any

import apache_beam as beam

from motherlode.transforms import wire


class Element:
    """The type hint of a batch, split or summary. It only selects `ElementCoder`."""


class ElementCoder(beam.coders.Coder):
    """Sends only the slice of a batch, and does not encode an element just to measure it."""

    def encode(self, value: Any) -> bytes:
        return wire.dumps(value)

    def decode(self, encoded: bytes) -> Any:
        return wire.loads(encoded)

    def estimate_size(self, value: Any) -> int:
        return getattr(value, "nbytes", 0)

    def to_type_hint(self) -> type:
        return Element


beam.coders.registry.register_coder(Element, ElementCoder)
