"""One XML or JSON stream that has not ended: its windows as they close, or its answer as it changes.

A document has no records to resume at, so this keeps no state, and runs on this machine alone.
"""

import os
import select
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from motherlode.pipelines.job import Answer
from motherlode.pipelines.live.outlet import Outlet
from motherlode.pipelines.live.stopping import stop_on_signals
from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.text.stream import CHUNK_BYTES
from motherlode.pipelines.readers.trees import Stopped
from motherlode.pipelines.runs.run import Run
from motherlode.sketches.errors import InputError

_PATIENCE, _PACE = 0.2, 0.5  # seconds between looks at the input, and between answers
_WORK_PER_ANSWER = 8  # a costly answer is given less often


def arriving(run: Run, file: File) -> Iterator[tuple[bytes, int]]:
    """A pipe's bytes to its end, or a file's as it grows. Empty ones mark time; a signal stops them."""
    stop = threading.Event()
    stop_on_signals(run, stop)
    with file.open() as source:
        while not stop.is_set():
            is_ready = select.select([source], [], [], _PATIENCE)[0]
            data = os.read(source.fileno(), CHUNK_BYTES) if is_ready else b""
            if is_ready and not data:
                if file.size is None:
                    return
                if os.fstat(source.fileno()).st_size < os.lseek(source.fileno(), 0, os.SEEK_CUR):
                    raise InputError(f"{file.name} became shorter, so its document cannot go on")
                stop.wait(_PATIENCE)
            yield data, len(data)
    raise Stopped


def write_windows(run: Run, layout: Answer, windows: Iterable[tuple[int, pa.Table]]) -> Answer:
    """Each window comes with the number of nodes up to its end."""
    outlet, nodes = Outlet(run, layout, adds_rows=True), 0
    for number, (nodes, rows) in enumerate(windows):  # noqa: B007
        outlet.add(number, rows)
    run.outputs.streamed(nodes, outlet.finding)
    return replace(layout, rows=outlet.returned())


def shown_meanwhile(
    run: Run, nodes: Iterable[pa.RecordBatch], answer: Callable[[], Answer]
) -> Iterator[pa.RecordBatch]:
    """The nodes. Between batches, and after the last, the answer so far is shown and written."""
    revision, due, has_changed = 0, 0.0, True

    def show() -> None:
        nonlocal revision, due, has_changed
        started, now = time.monotonic(), answer()
        Outlet(run, now, adds_rows=False).replace(now.rows, now.records, revision)
        due = started + max(_PACE, _WORK_PER_ANSWER * (time.monotonic() - started))
        revision, has_changed = revision + 1, False

    for batch in nodes:
        yield batch
        has_changed |= bool(len(batch))
        if has_changed and run.screen.is_watched and time.monotonic() > due:
            show()
    if has_changed and run.screen.is_watched:
        show()
