"""What a run writes. Each path is claimed before any work, and filled only on commit."""

from collections.abc import Callable, Iterable
from typing import Any

from motherlode.pipelines.job import Answer
from motherlode.pipelines.options.base import Options
from motherlode.pipelines.stores import real_path
from motherlode.pipelines.stores.disk import is_device
from motherlode.pipelines.writers.atomic import atomic_file, check_writable
from motherlode.pipelines.writers.output import check_output, is_folder, parts_in, write_output
from motherlode.sketches.errors import InputError


class Outputs:
    def __init__(self, options: Options) -> None:
        self._output, self._to_be_made = options.output, options.origin.in_dated_folders
        self._read, self._claimed = set[str](), dict[str, str]()  # by their real paths
        self._deliveries: list[Callable[[], object]] = []
        self._on_commit: list[Callable[[], object]] = []
        self.is_written = False  # whether `--output` has been seen to
        self.outcome: dict[str, Any] = {}  # what the answer lacks, since its rows went out already
        self.wrote: list[dict[str, Any]] = []  # for the run's record, as is the next
        self.set_aside: dict[str, Any] = {"records": 0}

    def protect(self, real_paths: Iterable[str]) -> None:
        """Inputs, which no output may replace, whichever of the two is known first."""
        self._read.update(real_paths)
        for real, path in self._claimed.items():
            _refuse_replacing(path, real, self._read)

    def is_taken(self, path: str) -> bool:
        """Whether a path is an input or an output of this run."""
        return real_path(path) in self._read or real_path(path) in self._claimed

    def claim_output(self, may_mirror: bool) -> None:
        if self._output:
            self._reserve(self._output, self._read)
            check_output(self._output, self._to_be_made, may_mirror)

    def claim(self, path: str, replaceable: Iterable[str] = ()) -> None:
        """Check that one more file can be written. It may be one of the `replaceable` inputs."""
        self._reserve(path, self._read.difference(replaceable))
        check_writable(path, self._to_be_made)

    def write_on_commit(self, path: str, content: bytes) -> None:
        def write() -> None:
            with atomic_file(path) as sink:
                sink.write(content)
            self.wrote.append({"file": path, "bytes": len(content)})

        self.call_on_commit(write)

    def call_on_commit(self, action: Callable[[], object]) -> None:
        """After the output is written, so that a run that failed can be repeated."""
        self._on_commit.append(action)

    def deliver(self, publish: Callable[[], object], rows: int) -> None:
        """Have what workers wrote put in place as the output."""
        self._deliveries.append(publish)
        self.wrote.append({"file": self._output, "rows": rows})
        self.is_written = True

    def streamed(self, records: int, finding: str) -> None:
        """A live run has given out its rows as it went."""
        self.outcome = {"records": records, "finding": finding, "is_shown": True}
        self.wrote += [{"file": self._output}] * bool(self._output)
        self.is_written = True

    def commit(self, answer: Answer) -> None:
        if self._output and not self.is_written:
            write_output(answer.rows, self._output)
            self.wrote.append({"file": self._output, "rows": len(answer.rows)})
        for action in (*self._deliveries, *self._on_commit):
            action()

    def _reserve(self, path: str, inputs: set[str]) -> None:
        _refuse_replacing(path, real := real_path(path), inputs | self._claimed.keys())
        self._claimed[real] = path


def _refuse_replacing(path: str, real: str, taken: set[str]) -> None:
    if is_folder(path):
        if any(real_path(part) in taken for part in parts_in(path)):
            raise InputError(f"the parts in {path} are also inputs; write to another folder")
    elif real in taken and not is_device(path):
        raise InputError(f"{path} is also an input or another output; write to another path")
