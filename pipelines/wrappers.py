"""A summary, whether or not it has been given keys and windows."""

from typing import Any


def innermost(summary: Any) -> Any:
    """Without them, for its kind and its parameters."""
    return innermost(summary.blank) if hasattr(summary, "blank") else summary


def each_of(summary: Any) -> list[Any]:
    """Each key's summary, or the only one."""
    return getattr(summary, "summaries", [summary])
