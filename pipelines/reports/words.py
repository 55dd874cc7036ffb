"""Values and numbers as a page spells them: short, and with nothing invisible in them."""

import datetime as dt
import math
from typing import Any

from motherlode.pipelines.writers.printable import printable, quantity

# Unicode's isolates. `spelled` escapes those in the data, so these always mark a name of ours.
NAME_START, NAME_END = "\u2068", "\u2069"
_LONGEST_NAME, _LONGEST_LIST = 60, 20


def spelled(value: Any, longest: int = 120) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dt.datetime):
        return moment(value)
    if isinstance(value, list):
        value = ", ".join(spelled(each, longest) for each in value[:_LONGEST_LIST]) + ", …" * (
            len(value) > _LONGEST_LIST
        )
    text = printable(str(value)[: longest + 1])
    return (text if len(text) <= longest else f"{text[: longest - 1]}…") or '""'


def named(value: Any) -> str:
    """A value from the data, set apart within a sentence."""
    return f"{NAME_START}{spelled(value, _LONGEST_NAME)}{NAME_END}"


def document(name: Any) -> str:
    """A long path keeps its end."""
    text = str(name)
    return f"document {named(text if len(text) <= 40 else f'…{text[-39:]}')}"


def times(count: int) -> str:
    return {0: "never", 1: "once", 2: "twice"}.get(count, f"{count:,} times")


def moment(time: dt.datetime) -> str:
    clock = " %H:%M:%S" if time.second else " %H:%M"
    return f"{time.day} {time:%b %Y{clock} %Z}".strip()


def figure(value: float) -> str:
    """Whole from 100 up, and else to three digits."""
    if not math.isfinite(value) or abs(value) >= 1e15:
        return f"{value:.3g}"
    return quantity(round(value) if abs(value) >= 100 else float(f"{value:.3g}"))


def percent(share: float) -> str:
    """Never 0% or 100% for a share that is neither."""
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{100 * share:.{3 if abs(share) >= 0.1 else 2}g}%"


def bounded(estimate: float, lower: float | None, upper: float | None) -> str:
    """For a sentence, which must not pass off an estimate as a count."""
    return "about " * (lower != upper or lower is None) + figure(estimate)
