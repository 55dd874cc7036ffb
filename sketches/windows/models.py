"""Choosing a model of time from the arguments that every interface takes."""

from collections.abc import Callable
from typing import Any

from motherlode.sketches.errors import InputError
from motherlode.sketches.windows.fading import Fading
from motherlode.sketches.windows.spans import Length
from motherlode.sketches.windows.windowed import Windowed

TIME_ARGUMENTS = ("window", "slide", "half_life", "time", "timezone")


def in_time(
    summary: Any,
    window: Length | None = None,
    slide: Length | None = None,
    half_life: Length | None = None,
    time: str | None = None,
    timezone: str | None = None,
    windows: Callable[..., Windowed] = Windowed,
) -> Any:
    """The summary by window, or with a half-life, or as it is."""
    if window and half_life:
        raise InputError("give a window or a half-life, not both")
    if window:
        return windows(summary, window, slide=slide, time=time, timezone=timezone)
    if slide or (time and not half_life):
        raise InputError(f"{'a slide' if slide else 'a time'} needs a window")
    return Fading(summary, half_life, time=time, timezone=timezone) if half_life else summary


def split_time_arguments(arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those for `in_time` that are given, and the others."""
    timely = {name: arguments[name] for name in TIME_ARGUMENTS if arguments.get(name)}
    return timely, {name: value for name, value in arguments.items() if name not in TIME_ARGUMENTS}
