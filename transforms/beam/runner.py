"""A job's pipeline: its options, starting it, and how it ended."""

import logging
from collections.abc import Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options import pipeline_options

from motherlode.sketches.errors import InputError
from motherlode.transforms.dataflow import NotRun
from motherlode.transforms.engines import input_errors_unwrapped
from motherlode.transforms.local.engine import usable_cores

# Beam's default runner first tries to download another one, with no timeout.
_DEFAULT_RUNNERS = ("direct", "directrunner", "switchingdirectrunner")
_USUAL_MACHINES, _CORES_PER_MACHINE = 8, 4  # a guess, for cutting work; Dataflow scales by itself


def job_pipeline(arguments: Sequence[str], workers: int | None) -> beam.Pipeline:
    options = pipeline_options.PipelineOptions(list(arguments))
    standard = options.view_as(pipeline_options.StandardOptions)
    if (standard.runner or "direct").lower() in _DEFAULT_RUNNERS:
        standard.runner = "FnApiRunner"
    if "--direct_num_workers" not in " ".join(arguments):
        options.view_as(pipeline_options.DirectOptions).direct_num_workers = (
            workers or usable_cores()
        )
    # It warns that workers in one process gain nothing, but our kernels release the GIL.
    logging.getLogger("apache_beam.runners.portability.fn_api_runner.fn_runner").setLevel(
        logging.ERROR
    )
    try:
        return beam.Pipeline(options=options)
    except ValueError as error:
        raise InputError(f"Beam refused its options: {' '.join(str(error).split())}") from error


def workers_of(pipeline: beam.Pipeline, asked: int | None) -> int:
    if not _is_on_dataflow(pipeline):
        direct = pipeline.options.view_as(pipeline_options.DirectOptions)
        return direct.direct_num_workers or usable_cores()
    pool = pipeline.options.view_as(pipeline_options.WorkerOptions)
    return asked or _CORES_PER_MACHINE * (
        pool.max_num_workers or pool.num_workers or _USUAL_MACHINES
    )


def is_dry(pipeline: beam.Pipeline) -> bool:
    """Whether Dataflow's runner will build the job and not submit it. Others ignore the option."""
    is_asked = pipeline.options.view_as(pipeline_options.TestOptions).dry_run
    return bool(is_asked) and _is_on_dataflow(pipeline)


def start(pipeline: beam.Pipeline) -> Any:
    """Its result. A dry run has none, and raises `NotRun`."""
    logging.getLogger("apache_beam.runners.common").addFilter(_is_not_our_error)
    with input_errors_unwrapped():
        result = pipeline.run()
    if is_dry(pipeline):
        graph = result.job.proto_pipeline
        raise NotRun(
            f"a dry run built the graph, of {len(graph.components.transforms):,} transforms and "
            f"{graph.ByteSize():,} bytes, and submitted nothing"
        )
    return result


def wait(result: Any) -> None:
    with input_errors_unwrapped():
        state = result.wait_until_finish()
    if state not in (None, "DONE"):  # a cancelled job raises nothing
        raise InputError(f"the job ended as {state}, and nothing is written")


def count(name: str, amount: int) -> None:
    """Add to a counter in the runner's console."""
    beam.metrics.Metrics.counter("motherlode", name).inc(amount)


def _is_on_dataflow(pipeline: beam.Pipeline) -> bool:
    return "Dataflow" in type(pipeline.runner).__name__


def _is_not_our_error(record: logging.LogRecord) -> bool:
    """Beam logs a traceback for each failed element; ours is about to be said in one line."""
    return not (record.exc_info and isinstance(record.exc_info[1], InputError))
