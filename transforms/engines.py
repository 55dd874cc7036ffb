"""Starting an engine by name, and getting our own error back out of its exceptions."""

import importlib.util
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from motherlode.sketches.errors import InputError
from motherlode.transforms.dataflow import Engine

# A worker's error reaches the driver as the text of its traceback.
_OUR_ERROR = re.compile(r"errors\.InputError: (.*?)(?: \[while running '.*)?$", re.MULTILINE)


def start_engine(
    name: str, workers: int | None, memory: int, arguments: Sequence[str] = ()
) -> Engine:
    """`arguments` are Beam's pipeline options, or spark-submit's."""
    if name == "local":
        from motherlode.transforms.local import LocalEngine

        if arguments:
            raise InputError(f"the local engine takes no arguments, but got {' '.join(arguments)}")
        return LocalEngine(workers, memory)
    if not importlib.util.find_spec("apache_beam" if name == "beam" else "pyspark"):
        raise InputError(
            f'the {name} engine is not installed; in the checkout: pip install ".[{name}]"'
        )
    if name == "beam":
        from motherlode.transforms.beam.engine import BeamEngine

        return BeamEngine.for_job(arguments, workers, memory)
    from motherlode.transforms.spark.engine import SparkEngine

    return SparkEngine.for_job(arguments, workers, memory)


@contextmanager
def input_errors_unwrapped() -> Iterator[None]:
    """Raise a worker's InputError as itself."""
    try:
        yield
    except Exception as error:
        text = f"errors.InputError: {error}" if isinstance(error, InputError) else str(error)
        if found := _OUR_ERROR.search(text):
            raise InputError(found[1]) from error
        raise
