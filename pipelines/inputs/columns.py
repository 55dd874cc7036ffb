"""Which columns a job learns from or compares, unless the user names them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from motherlode.pipelines.inputs.column_roles import holds_times, is_identifier
from motherlode.pipelines.job import counted
from motherlode.pipelines.readers.layout import loosely
from motherlode.pipelines.readers.source import Source
from motherlode.pipelines.readers.time_column import likely_times
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.wrappers import innermost
from motherlode.sketches.errors import InputError
from motherlode.sketches.measures import CATEGORICAL, NUMERIC, likely_kind
from motherlode.sketches.models.predictor import numeric_in


class Chosen(NamedTuple):
    source: Source
    columns: list[str]
    categorical: list[str]


def choose_columns(run: Run, label: Sequence[str] = (), are_numeric: bool = False) -> Chosen:
    """The columns to learn from. One is numeric if most of its first values are numbers."""

    options: Any = run.options
    named, given = [*options.columns], getattr(options, "categorical", ())
    besides = [*label, *options.by, *options.ignore]
    source = run.open([*named, *besides, *options.keep, *given], wants_all=not named)
    if run.stored:
        first = innermost(run.stored).parameters
        numeric = first["columns"] if are_numeric else numeric_in(run.stored)
        parse_measures(run, source, numeric)
        return Chosen(source, first["columns"], first.get("categorical") or [])
    if not source.first.columns:
        return Chosen(source, named or ["value"], [])
    source.schema([*named, *besides, *given])
    if clash := [name for name in named if loosely(name) in map(loosely, [*label, *options.by])]:
        raise InputError(f'"{clash[0]}" is the label or a key, so it cannot be among --columns')
    left_out = set(map(loosely, [*besides, *filter(None, [None if named else options.time])]))
    # A folder's value is that of a whole file, so it says where a record is, not what it is like.
    own = [name for name in source.plain_columns() if name not in source.listed_folders]
    columns = [name for name in named or own if loosely(name) not in left_out]
    sample = (
        source.first.sample([source.first.spelling(name) for name in columns]) if columns else {}
    )
    values = {name: sample[source.first.spelling(name)] for name in columns}
    is_given = {name: loosely(name) in map(loosely, given) for name in columns}
    kinds = {name: CATEGORICAL if is_given[name] else likely_kind(values[name]) for name in columns}
    if not named:
        others = {name: column for name, column in values.items() if not is_given[name]}
        unfit = _unfit(run, source, others, kinds, are_numeric)
        columns = [name for name in columns if name not in unfit]
    if stray := [name for name in given if loosely(name) not in map(loosely, columns)]:
        raise InputError(f'"{stray[0]}" is --categorical, but is not learnt from')
    if not columns:
        wanted = "numbers" if are_numeric else "numbers or categories"
        advice = "; for a table, give its --format" * (source.first.columns == ["line"])
        raise InputError(
            f"{source.first.file.name} has no column of {wanted} to learn from{advice}"
        )
    parse_measures(run, source, [n for n in columns if are_numeric or kinds[n] == NUMERIC])
    return Chosen(source, columns, [name for name in columns if kinds[name] == CATEGORICAL])


def _unfit(
    run: Run, source: Source, values: dict[str, pa.Array], kinds: dict[str, str], are_numeric: bool
) -> list[str]:
    """The columns that would mislead: later records have other times and identifiers."""

    likely = likely_times(source.first)
    reasons = {
        "a time": [name for name in values if name in likely or holds_times(name, values[name])],
        "an identifier": [name for name in values if is_identifier(name, values[name])],
        "no numbers": [n for n in values if are_numeric and kinds[n] != NUMERIC and len(values[n])],
    }
    unfit = {name: why for why, names in reversed(reasons.items()) for name in names}
    if unfit:
        listed = [f"{name} ({unfit[name]})" for name in values if name in unfit]
        tell = run.say if run.is_live else run.note
        tell(f"not learnt from, unless among --columns: {', '.join(listed)}")
    return list(unfit)


def numeric_columns(run: Run, source: Source, time: str | None) -> list[str]:
    """The columns whose first values are mostly numbers, but for times and identifiers."""

    if run.stored:
        return run.stored.columns
    if not source.first.columns:
        return ["left", "right"]
    others = {*map(loosely, [*likely_times(source.first), time or ""])}
    names = [name for name in source.plain_columns() if loosely(name) not in others]
    sample = source.first.sample(names) if names else {}
    words = [name for name in names if likely_kind(sample[name]) == CATEGORICAL]
    numbers = [name for name in names if name not in words]
    dates = [name for name in numbers if holds_times(name, sample[name])]
    identifiers = [name for name in numbers if is_identifier(name, sample[name])]
    unfit = {*words, *dates, *identifiers}
    numeric = [name for name in names if name not in unfit]
    if len(numeric) < 2:
        besides = f" besides the identifiers {', '.join(identifiers[:30])}" * bool(identifiers)
        raise InputError(
            f"{source.first.file.name} has {counted(len(numeric), 'numeric column')}{besides}; if a record "
            "is one stream's value, name the stream with --by and the number with --value"
        )
    if words:
        run.note(f"left out, since they hold no numbers: {', '.join(words[:30])}")
    if dates:
        run.note(f"left out as times, unless among --columns: {', '.join(dates[:30])}")
    if identifiers:
        run.note(f"left out as identifiers, unless among --columns: {', '.join(identifiers[:30])}")
    return numeric


def parse_measures(run: Run, source: Source, numeric: Iterable[str]) -> None:
    options: Any = run.options
    source.parse_while_reading((name for name in numeric if name != options.time), options.keep)
