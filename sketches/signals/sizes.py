"""The sizes of window in which bursts are sought, as users give them."""

import math
import re
from collections.abc import Iterable
from typing import Any

from motherlode.sketches.errors import InputError
from motherlode.sketches.windows.grid import span
from motherlode.sketches.windows.spans import MICROSECONDS, RECORDS, Length, Span

MOST_SIZES = 10_000
USUAL_SIZES = (1, 2, 4, 8, 16, 32, 64)
_RANGE = re.compile(r" *([1-9]\d{0,17}) *(?:(?:-|\.\.) *(\d{1,18}) *)?")


def needs_time(value: str | None, sizes: Any, step: Length | None) -> bool:
    return bool(sizes_and_step(value, sizes, step)[1])


def sizes_and_step(value: str | None, sizes: Any, step: Length | None) -> tuple[list[Span], Any]:
    spans = _spans(
        sizes if sizes is not None else USUAL_SIZES + (128, 256, 512, 1024) * (not value)
    )
    return spans, step or _common_step(spans) or (None if value else "1s")


def _spans(sizes: Length | Iterable[Length]) -> list[Span]:
    listed: Any = sizes.split(",") if isinstance(sizes, str) else sizes
    spans: list[Span] = []
    for size in (
        listed if isinstance(listed, Iterable) and not isinstance(listed, Span) else [listed]
    ):
        ends = _RANGE.fullmatch(str(size))
        some = range(int(ends[1]), int(ends[2] or ends[1]) + 1)[: MOST_SIZES + 1] if ends else ()
        spans += [Span(each, RECORDS) for each in some] or [span("size", size)]
        if len(spans) > MOST_SIZES:
            break
    if not 1 <= len(spans) <= MOST_SIZES:
        raise InputError(f"give from 1 to {MOST_SIZES:,} sizes")
    if len({each.unit == RECORDS for each in spans}) > 1:
        raise InputError("give the sizes all as times, like 5m,1h, or all as plain numbers")
    return spans


def _common_step(sizes: list[Span]) -> Span | None:
    if sizes[0].unit == RECORDS:
        return None
    if len({size.unit for size in sizes}) == 1:
        return Span(math.gcd(*(size.amount for size in sizes)), sizes[0].unit)
    return Span(math.gcd(*(size.usual_size for size in sizes)), MICROSECONDS)
