"""A job's options, declared once for the command, the Python function and job files."""

import csv
import dataclasses
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from motherlode.pipelines.stores import checked
from motherlode.sketches.errors import InputError
from motherlode.sketches.redaction import redacted

Names = str | Sequence[str]
WRITTEN = ("output", "save", "state", "report", "bad_records", "run_record")  # options
FORMATS = (
    "csv",
    "tsv",
    "jsonl",
    "parquet",
    "arrow",
    "lines",
    "access-log",
    "zeek",
    "baskets",
    "xml",
    "json",
    "files",
    "fasta",
)


@dataclass(frozen=True)
class Option:
    help: str
    metavar: str | None  # None for a flag
    parse: Callable[[Any], Any]  # from the command's text or a Python value; may raise ValueError
    repeats: bool
    choices: Sequence[str]

    def explained(self, default: Any) -> str:
        """The help, with the choices and the default where they do not show otherwise."""
        listed = f"{', '.join(self.choices)}; " * bool(
            self.choices and "|" not in (self.metavar or "")
        )
        return (
            listed
            + self.help
            + f" (default: {default})" * bool(default and self.metavar and not self.repeats)
        )


def option(
    default: Any,
    help: str,
    metavar: str | None = None,
    parse: Callable[[Any], Any] = str,
    *,
    repeats: bool = False,
    choices: Sequence[str] = (),
) -> Any:
    """A field of an options class. One that `repeats` may be given several times, or as a list."""
    metavar = metavar or "|".join(choices) or None
    declared = Option(help, metavar, parse if metavar else _flag, repeats, choices)
    return dataclasses.field(default=default, metadata={"option": declared})


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def texts(value: Names) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(map(str, value))


def column_names(value: Names) -> tuple[str, ...]:
    """Text is split at commas outside double quotes; the names in a list are whole."""
    names = (
        tuple(name.strip() for name in next(csv.reader([value], skipinitialspace=True)))
        if isinstance(value, str)
        else texts(value)
    )
    if value == "" or not all(names):
        raise ValueError("column names with commas between them")
    return names


def columns_option(help: str, metavar: str = "A,B") -> Any:
    return option((), help, metavar, column_names, repeats=True)


def item_option() -> Any:
    return columns_option("the column, or several for a tuple", "A,B,C")


def weight_option() -> Any:
    return columns_option("count these columns' sum instead of rows")


def empty_is_null() -> Any:
    """`--null` for a job in which a blank cell would mislead if it were an item."""
    return option(
        ("",),
        "a CSV cell that means no value; repeatable (default: an empty one)",
        "TEXT",
        texts,
        repeats=True,
    )


def whole_number(value: Any) -> int:
    if not re.fullmatch(r"\d[\d_]*", str(value)):
        raise ValueError("a whole number")
    return int(value)


def count(value: Any) -> int:
    if not re.fullmatch(r"0*[1-9][\d_]{0,14}", str(value)):
        raise ValueError("a whole number from 1 up, of at most 15 digits")
    return int(value)


def number(value: Any) -> float:
    with suppress(ValueError):
        if math.isfinite(parsed := float(value)):
            return parsed
    raise ValueError("a number like 12 or 1.5")


def amount(value: Any) -> float:
    with suppress(ValueError):
        if (parsed := number(value)) >= 0:
            return parsed
    raise ValueError("a number from 0 up, like 8 or 2.5")


def share(value: Any) -> float:
    try:
        return float(f"{value[:-1]}e-2") if str(value).endswith("%") else float(value)
    except ValueError:
        raise ValueError("a number like 0.001 or 0.1%") from None


def byte_size(value: Any) -> int:
    size = re.fullmatch(r"(\d+\.?\d*) *(?:([kmgt])(i?))?b?", str(value).lower())
    if size:
        unit = (1024 if size[3] else 1000) ** " kmgt".index(size[2] or " ")
        if (total := int(float(size[1]) * unit)) >= 10**6:
            return total
    raise ValueError("a size from 1MB up, like 512MB or 2GB")


def _separator(value: Any) -> str:
    sign = {"\\t": "\t", "tab": "\t", "space": " "}.get(value, value)
    if len(sign) != 1 or not sign.isascii() or sign in '"\r\n':
        raise ValueError("one ASCII character, or tab")
    return sign


def path(value: Any) -> str:
    return checked(os.fspath(value))


def _page(value: Any) -> str:
    if not path(value).lower().endswith((".html", ".htm")):
        raise ValueError("a path that ends in .html")
    return path(value)


@dataclass(frozen=True)
class Origin:
    """What a job file knows of a call, beyond its options."""

    job_file: str | None = None
    in_dated_folders: frozenset[str] = frozenset()  # written paths whose folders the run makes
    adds_bad_records: bool = False  # to those of an earlier day of the range


@dataclass(kw_only=True)
class Options:
    """What every job takes."""

    origin = Origin()  # no field, since no user gives it
    unused: ClassVar[tuple[str, ...]] = ()  # but for these, which mean nothing to this job
    mirrors: ClassVar[bool] = False  # whether the output may be in the input's own format
    format: str | None = option(
        None, "by suffix or first line unless given", "FORMAT", choices=FORMATS
    )
    where: Names = option(
        (),
        "keep the rows that match, such as 'status=404'; repeatable. Also != < <= > >=, ~ for a "
        "regular expression, and 'in' for a list or IP networks",
        "CONDITION",
        texts,
        repeats=True,
    )
    encoding: str = option("utf-8", "of text files", "NAME")
    delimiter: str | None = option(
        None, "of CSV; found from the file unless given", "CHAR", _separator
    )
    names: Names = option((), "column names for a file without a header", "A,B,C", column_names)
    null: Names = option(
        (), "a CSV cell that means no value; repeatable", "TEXT", texts, repeats=True
    )
    date_order: str | None = option(
        None,
        "how to read dates like 03/04/2024, or 45385",
        choices=("dmy", "mdy", "serial", "seconds"),
    )
    mixed_columns: bool = option(False, "read files that share only the needed columns")
    bad_records: str | None = option(
        None, "set unreadable records aside in this JSON Lines file, and go on", "PATH", path
    )
    engine: str = option(
        "local", "what follows -- goes to the engine", choices=("local", "beam", "spark")
    )
    workers: int | None = option(None, "threads on this machine (default: all cores)", "N", count)
    memory: int | str = option("2GB", "working memory per worker", "SIZE", byte_size)
    output: str | None = option(
        None, "a .parquet, .csv or .jsonl file, or DIR/ for parts", "PATH", path
    )
    run_record: str | None = option(
        None, "note in this JSON file what the run read, set aside and wrote", "PATH", path
    )
    report: str | None = option(
        None, "a page that shows what was found, in one file", "PATH.html", _page
    )
    engine_arguments: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in self.unused:
            if getattr(self, name) != getattr(type(self), name):
                raise InputError(f"this job has no option {flag_name(name)}")
        for name, declared, _ in declared_options(type(self)):
            if (value := getattr(self, name)) is not None:
                setattr(self, name, parsed_option(name, declared, value))


def declared_options(options: type[Options]) -> Iterable[tuple[str, Option, Any]]:
    """(name, declaration, default) for each option."""
    fields = dataclasses.fields(options)
    return [
        (f.name, f.metadata["option"], f.default)
        for f in fields
        if f.metadata and f.name not in options.unused
    ]


def parsed_option(name: str, declared: Option, value: Any) -> Any:
    try:
        if declared.choices and value not in declared.choices:
            raise ValueError(f"one of {', '.join(declared.choices)}")
        return declared.parse(value)
    except (ValueError, TypeError) as error:
        wanted = error if isinstance(error, ValueError) else declared.metavar
        raise InputError(f"{flag_name(name)} takes {wanted}, not {redacted(repr(value))}") from None
