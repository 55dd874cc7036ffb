"""Passages in a table for a person: short, and without near-identical variants."""

import re

_SHOWN = 100
_PROBES, _PROBE_LENGTH = 24, 12


def shortened(text: str) -> str:
    """The start and the end of a passage, with each run of white space as one space."""
    if len(text) > 40 * _SHOWN:
        text = f"{text[: 20 * _SHOWN]} … {text[-20 * _SHOWN :]}"
    text = re.sub(r"\s+", " ", text) if text.strip() else f"({len(text):,} blanks)"
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN - 33]} … {text[-30:]}"


def variants(passages: list[str], most: int) -> dict[int, int]:
    """The first so many passages that are mostly new, each with how many later ones repeat it."""
    shown: dict[int, int] = {}
    for row, passage in enumerate(passages):
        room = max(len(passage) - _PROBE_LENGTH, 0)
        starts = {room * probe // (_PROBES - 1) for probe in range(_PROBES)}
        probes = [passage[start : start + _PROBE_LENGTH] for start in starts]
        shared = {earlier: sum(probe in passages[earlier] for probe in probes) for earlier in shown}
        nearest = max(shared, key=shared.__getitem__, default=None)
        if nearest is not None and 2 * shared[nearest] >= len(probes):
            shown[nearest] += 1
        elif len(shown) < most:
            shown[row] = 0
    return shown
