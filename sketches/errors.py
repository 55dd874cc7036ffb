"""The one error that is the user's to fix."""

import difflib
from collections.abc import Iterable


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
