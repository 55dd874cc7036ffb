"""The embedded engine: threads over kernels that release the GIL."""

from motherlode.transforms.local.engine import LocalEngine

__all__ = ["LocalEngine"]
