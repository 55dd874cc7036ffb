"""Which inputs a summary covers, so that a merge never counts one twice."""

from collections.abc import Sequence
from typing import NamedTuple

from motherlode.sketches.errors import InputError


class OverlapError(InputError):
    """Two summaries cover one input."""


class Covered(NamedTuple):
    name: str
    marks: Sequence[str]  # digests by which this input is known
    starts: Sequence[str] = ()  # and those of what it begins with: itself before it grew


def refuse_overlap(left: Sequence[Covered], right: Sequence[Covered]) -> None:
    for ours, theirs in (left, right), (right, left):
        known = {
            mark: covered.name for covered in ours for mark in (*covered.marks, *covered.starts)
        }
        for name, marks, _ in theirs:
            if same := next((known[mark] for mark in marks if mark in known), None):
                what = name if name == same else f"{name}, which looks the same as {same}"
                raise OverlapError(f"two summaries cover {what}; merging them would count it twice")
