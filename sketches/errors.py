"""The one error that is the user's to fix."""

import difflib
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """A wrong call or bad input. The message is one line: what is wrong, and what to do."""


def suggestion(wanted: str, known: Iterable[str], noun: str = "columns") -> str:
    """The end of a message about an unknown name: the nearest known one, or what there is."""
    names = {name.casefold(): name for name in known}
    if nearest := difflib.get_close_matches(wanted.casefold(), names, n=1):
        return f'did you mean "{names[nearest[0]]}"?'
    listed = ", ".join(name[:40] for name in list(names.values())[:30])
    return (
        f"the {noun} are {listed}{', ...' if len(names) > 30 else ''}" if names else "it has none"
    )


def whole_number(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    if not (isinstance(value, int) and least <= value <= (value if most is None else most)):
        end = "up" if most is None else f"to {most:,}"
        raise InputError(f"{name} is a whole number from {least:,} {end}, not {value!r}")
    return value


def check_limits(**limits: Any) -> None:
    """Each is None, or a whole number from 1 up."""
    for name, value in limits.items():
        if value is not None:
            whole_number(name, value)


def check_seed(seed: Any) -> None:
    whole_number("the seed", seed, 0, 2**64 - 1)
