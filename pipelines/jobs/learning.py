"""What `classify`, `cluster` and `outliers` share: choosing columns, and applying a saved model."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from motherlode.pipelines.modes.folded import empty_is_null
from motherlode.pipelines.options.base import Names, column_names, flag_name, option, path
from motherlode.pipelines.options.streams import LiveOptions
from motherlode.sketches.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from motherlode.pipelines.readers.source import Source
    from motherlode.pipelines.runs.run import Run
    from motherlode.sketches import Predictor


def columns_option(help: str) -> Any:
    return option((), help, "A,B", column_names, repeats=True)


def categorical_option() -> Any:
    return columns_option("columns whose numbers are names, such as ports")


@dataclass(kw_only=True)
class ModelOptions(LiveOptions):
    unused: ClassVar[tuple[str, ...]] = ("seed",)
    for_learning: ClassVar[tuple[str, ...]] = ("columns", "ignore", "save")
    columns: Names = columns_option("learn from these (default: all that fit)")
    ignore: Names = columns_option("or from all but these")
    keep: Names = columns_option("columns to carry into each record's row")
    model: str | None = option(None, "apply this saved model, and learn nothing", "SAVED", path)
    null: Names = empty_is_null()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.for_learning if self.model else ():
            if getattr(self, name) != getattr(type(self), name):
                raise InputError(f"--model learns nothing, so it takes no {flag_name(name)}")


class Chosen(NamedTuple):
    source: Source
    columns: list[str]
    categorical: list[str]


def choose_columns(run: Run, label: Sequence[str] = (), are_numeric: bool = False) -> Chosen:
    """The columns to learn from. One is numeric if most of its first values are numbers."""
    from motherlode.pipelines.readers.layout import loosely
    from motherlode.sketches.measures import CATEGORICAL, NUMERIC, likely_kind
    from motherlode.sketches.models.predictor import numeric_in

    options: Any = run.options
    named, given = [*options.columns], getattr(options, "categorical", ())
    besides = [*label, *options.by, *options.ignore]
    source = run.open([*named, *besides, *options.keep, *given], wants_all=not named)
    if run.stored:
        first = innermost(run.stored).parameters
        numeric = first["columns"] if are_numeric else numeric_in(run.stored)
        parse_while_reading(run, source, numeric)
        return Chosen(source, first["columns"], first.get("categorical") or [])
    if not source.first.columns:
        return Chosen(source, named or ["value"], [])
    source.schema([*named, *besides, *given])
    if clash := [name for name in named if loosely(name) in map(loosely, [*label, *options.by])]:
        raise InputError(f'"{clash[0]}" is the label or a key, so it cannot be among --columns')
    left_out = set(map(loosely, [*besides, *filter(None, [None if named else options.time])]))
    columns = [name for name in named or _named_columns(source) if loosely(name) not in left_out]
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
    parse_while_reading(run, source, [n for n in columns if are_numeric or kinds[n] == NUMERIC])
    return Chosen(source, columns, [name for name in columns if kinds[name] == CATEGORICAL])


def _unfit(
    run: Run, source: Source, values: dict[str, pa.Array], kinds: dict[str, str], are_numeric: bool
) -> list[str]:
    """The columns that would mislead: later records have other times and identifiers."""
    from motherlode.pipelines.inputs.column_roles import holds_times, is_identifier
    from motherlode.pipelines.readers.time_column import likely_times
    from motherlode.sketches.measures import NUMERIC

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


def _named_columns(source: Source) -> list[str]:
    """A file of bare numbers would silently lose its first record to the header."""
    import pyarrow as pa

    from motherlode.pipelines.readers.text.delimited import Csv
    from motherlode.sketches.measures import NUMERIC, likely_kind

    # A folder's value is that of a whole file, so it says where a record is, not what it is like.
    names = [name for name in source.plain_columns() if name not in source.listed_folders]
    are_places = any(names[:2] == [str(first), str(first + 1)] for first in (0, 1))
    is_header = isinstance(source.first, Csv) and not source.hints.names and not are_places
    if is_header and likely_kind(pa.array(" ".join(names).split(), pa.string())) == NUMERIC:
        raise InputError(
            f"the first line of {source.first.file.name} holds numbers; if it is a record, give "
            "--names"
            + " and --delimiter space" * (len(names) == 1 and " " in names[0])
            + ", or else --columns"
        )
    return names


def parse_while_reading(run: Run, source: Source, numeric: Iterable[str]) -> None:
    """So that all workers share the parsing, and text among numbers is named by its line."""
    options: Any = run.options
    measures = tuple(name for name in numeric if name != options.time)
    source.hints = dataclasses.replace(source.hints, measures=measures, kept=tuple(options.keep))


def innermost(summary: Any) -> Any:
    """A model without its keys and windows."""
    return innermost(summary.blank) if hasattr(summary, "blank") else summary


class Applied(NamedTuple):
    rows: pa.Table
    predictor: Predictor


def apply_model(run: Run, kind: type, noun: str) -> Applied:
    """Each record's row by `--model`, which must be of this kind."""
    from motherlode.pipelines.modes.ordered import scan_input
    from motherlode.pipelines.readers.layout import loosely
    from motherlode.pipelines.writers.parts import write_by_row
    from motherlode.sketches import Predictor
    from motherlode.sketches.models.features import lacking

    options: Any = run.options
    model = run.evidence.summary = _saved_model(run, kind, noun)
    needs, label = Predictor(model).needs, getattr(innermost(model), "label", "")
    source = run.open([*needs, *options.keep])
    known, first = set(map(loosely, source.first.columns)), source.first
    if (
        known
        and first.has_fixed_columns
        and (missing := [n for n in needs if loosely(n) not in known])
    ):
        raise InputError(lacking(missing, first.file.name))
    if (asked := getattr(options, "label", None)) and loosely(asked) != loosely(label):
        raise InputError(f'the label of {options.model} is "{label}", not "{asked}"')
    is_labelled = bool(asked or (label and loosely(label) in known))
    if run.stored:
        is_labelled = run.stored.parameters["labelled"]
    predictor = Predictor(model, options.keep, is_labelled, getattr(options, "min_score", None))
    parse_while_reading(run, source, predictor.numeric)
    if run.is_live or options.state:
        if run.continuation and run.continuation.state and run.stored:
            run.continuation.state.summary = predictor.after(run.stored)  # it may be newly trained
        return Applied(
            *scan_input(run, source, predictor, gives_rows=not getattr(options, "top", 0))
        )
    batches = run.read(source, predictor.reads, first_row=0)
    if run.workers_write and not getattr(options, "top", None):
        rows, counts = write_by_row(
            run, batches.map(lambda batch: [len(batch), predictor.rows(batch)])
        )
        predictor.records = sum(counts)
        return Applied(rows, predictor)
    rows, predictor.records = in_order(
        batches.map(lambda batch: [(len(batch), predictor.rows(batch))]).collect()
    )
    for batch in rows.to_batches() if is_labelled else ():
        predictor.tally.add_rows(batch)
    return Applied(rows, predictor)


def in_order(parts: Iterable[tuple[int, pa.RecordBatch]]) -> tuple[pa.Table, int]:
    """The rows of batches that came in any order, and how many records those had."""
    import pyarrow as pa

    from motherlode.pipelines.writers.spool import spooled
    from motherlode.sketches.ordered import ROW

    counts: list[int] = []

    def batches() -> Iterable[pa.RecordBatch]:
        for count, batch in parts:
            counts.append(count)
            yield batch

    rows = spooled(batches())
    ordered = sorted(filter(len, rows.to_batches()), key=lambda batch: batch[ROW][0].as_py())
    return pa.Table.from_batches(ordered, rows.schema), sum(counts)


def _saved_model(run: Run, kind: type, noun: str) -> Any:
    from motherlode.pipelines.inputs.summaries import load
    from motherlode.pipelines.readers.files import find_files
    from motherlode.sketches import Fading, Windowed

    options: Any = run.options
    file, *others = find_files([options.model])
    if others:
        raise InputError("--model takes one file")
    if run.is_taken(file.path):
        raise InputError(f"{options.model} is the model, so it cannot be an input or an output too")
    model: Any = load(file)
    if isinstance(model, Windowed):
        raise InputError(
            f"{file.name} has a model for each window; join them with merge --window all"
        )
    model = model.current() if isinstance(model, Fading) else model
    if not isinstance(innermost(model), kind):
        raise InputError(f"{file.name} holds a {innermost(model).kind}, not {noun}")
    if not model.records:
        raise InputError(f"{file.name} has learnt from no record")
    if options.by and list(options.by) != model.by:
        raise InputError(f"{file.name} is by {', '.join(model.by) or 'no column'}; leave out --by")
    return model
