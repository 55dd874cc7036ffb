"""Lengths of time as users write them. Nothing heavy is imported, so options can use this."""

import datetime
import re
from fractions import Fraction
from typing import NamedTuple

from motherlode.sketches.errors import InputError

RECORDS, MICROSECONDS, WEEKS, MONTHS = "records", "microseconds", "weeks", "months"
_MICROS = {"d": 86400 * 10**6, "h": 3600 * 10**6, "m": 60 * 10**6, "s": 10**6, "ms": 1000, "us": 1}
_SIZES = {
    **{name: (size, MICROSECONDS) for name, size in _MICROS.items()},
    "w": (1, WEEKS),
    "mo": (1, MONTHS),
    "y": (12, MONTHS),
    "": (1, RECORDS),
}
_LONG_NAMES = {
    "sec": "s",
    "second": "s",
    "min": "m",
    "minute": "m",
    "hr": "h",
    "hour": "h",
    "day": "d",
    "week": "w",
    "month": "mo",
    "year": "y",
    "record": "",
    "row": "",
}
_USUAL_MICROS = {MICROSECONDS: 1, WEEKS: 7 * _MICROS["d"], MONTHS: 2_629_746 * 10**6}
_PART = r"(\d[\d_]*(?:\.\d+)?) *([A-Za-z]*) *"
_WANTED = "a time like 90s, 5m, 1h, 1d, 1w or 1mo, or a number of records"


class Span(NamedTuple):
    amount: int
    unit: str

    @classmethod
    def parse(cls, value: "Length", least: int = 1) -> "Span":
        """Raises ValueError with what it takes."""
        if isinstance(value, datetime.timedelta):
            value = f"{value // datetime.timedelta(microseconds=1)}us"
        text = str(value).strip()
        if not re.fullmatch(f"(?:{_PART.replace('[A-Za-z]*', '[A-Za-z]+')})+|[\\d_]+", text):
            raise ValueError(_WANTED)
        amount, units = Fraction(0), set()
        for number, name in re.findall(_PART, text):
            short = _LONG_NAMES.get(name.lower().removesuffix("s"), name.lower())
            if name == "M" or short not in _SIZES:  # minutes, months or a million
                raise ValueError(_WANTED)
            amount += Fraction(number.replace("_", "")) * _SIZES[short][0]
            units.add(_SIZES[short][1])
        if len(units) != 1 or amount.denominator > 1 or amount < least:
            raise ValueError(_WANTED)
        span = cls(int(amount), units.pop())
        if span.usual_size > 1200 * _USUAL_MICROS[MONTHS]:
            raise ValueError("100 years at most")
        return span

    @property
    def usual_size(self) -> int:
        """In records or microseconds; a month is a twelfth of a year."""
        return self.amount * _USUAL_MICROS.get(self.unit, 1)

    def __str__(self) -> str:
        fitting = [
            (size, name)
            for name, (size, unit) in _SIZES.items()
            if unit == self.unit and not self.amount % size
        ]
        return f"{self.amount // max(fitting)[0]}{max(fitting)[1]}"


Length = Span | str | int | datetime.timedelta


def lateness_of(value: Length) -> Span:
    try:
        span = Span.parse("0s" if str(value) == "0" else value, least=0)
    except ValueError:
        span = None
    if not span or span.unit == RECORDS:
        raise InputError(f"the lateness is a time like 0s, 10m or 2h, not {value!r}")
    return span
