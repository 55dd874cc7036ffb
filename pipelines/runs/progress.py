"""What a person sees on standard error while a job runs."""

import logging
import sys
import threading
from typing import Any

_PATIENCE = 1.0  # seconds; shorter work gets no bar


class Progress(logging.Handler):
    """A bar on a terminal, once work has taken a while, and one line when kernels compile."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title, self._done = title, 0
        self._total: int | None = None
        self._bar: Any = None
        self._timer = threading.Timer(_PATIENCE, self._show)
        self._compiling = logging.getLogger("motherlode.compiling")
        self._has_said = self._is_over = False
        self._state = threading.Lock()

    def __enter__(self) -> "Progress":
        self._compiling.setLevel(logging.INFO)
        self._compiling.propagate = False
        self._compiling.addHandler(self)
        if sys.stderr.isatty():
            self._timer.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._compiling.removeHandler(self)
        self.hide()

    def hide(self) -> None:
        """For good, as in a run that has no end."""
        self._timer.cancel()
        with self._state:
            self._is_over = True
            if self._bar:
                self._bar.stop()

    def expect(self, stored_bytes: int | None) -> None:
        """The size of a pass. Without one the bar only shows that work goes on."""
        self._total = stored_bytes and stored_bytes + (self._total or 0)

    def advance(self, stored_bytes: int) -> None:
        with self._state:
            self._done += stored_bytes
            self._refresh()

    def emit(self, record: logging.LogRecord) -> None:
        if not self._has_said:
            self._has_said = True
            print(
                "Compiling kernels for this kind of input; later runs reuse them.", file=sys.stderr
            )

    def _show(self) -> None:
        from rich import console, progress

        with self._state:
            if not self._is_over:
                columns = (
                    progress.BarColumn(),
                    progress.TaskProgressColumn(),
                    progress.TimeElapsedColumn(),
                )
                self._bar = progress.Progress(
                    "{task.description}",
                    *columns,
                    console=console.Console(stderr=True),
                    transient=True,
                )
                self._bar.add_task(self._title, total=None)
                self._refresh()
                self._bar.start()

    def _refresh(self) -> None:
        if self._bar and self._total:
            passes, done = divmod(max(self._done - 1, 0), self._total)
            title = f"{self._title}, pass {passes + 1}" if passes else self._title
            self._bar.update(0, description=title, completed=done, total=self._total)
