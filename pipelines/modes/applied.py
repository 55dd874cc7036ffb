"""`--model`: a saved model is applied to each record, and learns nothing."""

from typing import Any, NamedTuple

import pyarrow as pa

from motherlode.pipelines.inputs.columns import parse_measures
from motherlode.pipelines.inputs.summaries import load
from motherlode.pipelines.modes.by_record import by_record
from motherlode.pipelines.modes.ordered import scan_input
from motherlode.pipelines.readers.files import find_files
from motherlode.pipelines.readers.layout import loosely
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.wrappers import innermost
from motherlode.sketches import Fading, Predictor, Windowed
from motherlode.sketches.errors import InputError
from motherlode.sketches.models.features import lacking


class Applied(NamedTuple):
    rows: pa.Table
    predictor: Predictor


def apply_model(run: Run, kind: type, noun: str) -> Applied:
    """Each record's row by `--model`, which must be of this kind."""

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
    parse_measures(run, source, predictor.numeric)
    if run.is_live or options.state:
        if run.state and run.stored:
            run.state.summary = predictor.after(run.stored)  # it may be newly trained
        return Applied(
            *scan_input(run, source, predictor, gives_rows=not getattr(options, "top", 0))
        )
    batches = run.read(source, predictor.reads, first_row=0)
    scored = batches.map(lambda batch: [len(batch), predictor.rows(batch)])
    rows, counts = by_record(run, scored, is_answer=not getattr(options, "top", None))
    predictor.records = sum(counts)
    for batch in rows.to_batches() if is_labelled else ():
        predictor.tally.add_rows(batch)
    return Applied(rows, predictor)


def _saved_model(run: Run, kind: type, noun: str) -> Any:

    options: Any = run.options
    file, *others = find_files([options.model])
    if others:
        raise InputError("--model takes one file")
    if run.outputs.is_taken(file.path):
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
