"""One XML or JSON stream that has not ended: its windows as they close, or its answer as it changes.

A document has no records to resume at, so this keeps no state, and runs on this machine alone.
"""

import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from motherlode.pipelines.job import Answer, counted
from motherlode.pipelines.live.outlet import Parts, check_adding_output
from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.text.stream import CHUNK_BYTES
from motherlode.pipelines.readers.trees import Stopped
from motherlode.pipelines.runs.run import Run
from motherlode.pipelines.writers.output import write_output
from motherlode.sketches.errors import InputError
from motherlode.sketches.ordered import joined_rows
from motherlode.transforms.live.answer import with_revision

_PATIENCE, _PACE = 0.2, 0.5  # seconds between looks at the input, and between answers
_WORK_PER_ANSWER = 8  # a costly answer is given less often


def arriving(run: Run, file: File) -> Iterator[tuple[bytes, int]]:
    """A pipe's bytes to its end, or a file's as it grows. Empty ones mark time; a signal stops them."""
    stop = threading.Event()
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            run.callback(signal.signal, number, signal.signal(number, lambda *_: stop.set()))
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
    output, nodes, written, returned = run.options.output, 0, 0, [layout.rows]
    check_adding_output(output, adds_rows=True)
    parts = Parts(output, 0) if output else None
    for number, (nodes, rows) in enumerate(windows):  # noqa: B007
        written += len(rows)
        if parts:
            parts.write(number, rows)
        if not run.screen.add(replace(layout, rows=rows)) and not parts:
            returned.append(rows)
    run.is_written, run.streamed = True, (nodes, f"{counted(written, 'row')} written")
    return replace(layout, rows=joined_rows(returned))


def shown_meanwhile(
    run: Run, nodes: Iterable[pa.RecordBatch], answer: Callable[[], Answer]
) -> Iterator[pa.RecordBatch]:
    """The nodes. Between batches, and after the last, the answer so far is shown and written."""
    revision, due, has_changed = 0, 0.0, True

    def show() -> None:
        nonlocal revision, due, has_changed
        started, now = time.monotonic(), answer()
        if run.options.output:
            write_output(now.rows, run.options.output)
        run.screen.replace(now, with_revision(now.rows, revision))
        due = started + max(_PACE, _WORK_PER_ANSWER * (time.monotonic() - started))
        revision, has_changed = revision + 1, False

    for batch in nodes:
        yield batch
        has_changed |= bool(len(batch))
        if has_changed and run.screen.is_watched and time.monotonic() > due:
            show()
    if has_changed and run.screen.is_watched:
        show()
