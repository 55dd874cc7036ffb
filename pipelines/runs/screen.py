"""Where rows and notes go as a job runs: the command's standard streams, or Python's log."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from motherlode.pipelines.job import LOG, Answer, counted
from motherlode.pipelines.writers.printable import MOST_ROWS, printable
from motherlode.sketches.redaction import redacted

if TYPE_CHECKING:
    import pyarrow as pa


class Screen:
    """That of a caller in Python, who gets the rows when the job returns."""

    def __init__(self, has_output: bool) -> None:
        self.has_output = self.is_watched = has_output  # whether a live answer has a reader
        self.wants_rows = True  # though they go to an output too

    def note(self, text: str) -> None:
        LOG.warning("%s", text)

    def add(self, answer: Answer) -> bool:
        """Show rows after those shown before. Returns whether they were."""
        return False

    def replace(self, answer: Answer, revised: pa.Table, is_final: bool = False) -> None:
        """Show the whole answer anew. `revised` is its rows after a column that tells them apart.

        If it `is_final`, the job will not show it again at its end.
        """


class Console(Screen):
    def __init__(self, has_output: bool, as_json: bool) -> None:
        super().__init__(has_output)
        self._as_json, self._is_drawn = as_json, sys.stdout.isatty() and not (as_json or has_output)
        self.is_watched = has_output or as_json or self._is_drawn
        self.wants_rows = as_json
        self._live: Any = None
        self._has_revisions = False

    def note(self, text: str) -> None:
        say(f"Note: {text}.")

    def add(self, answer: Answer) -> bool:
        self.close()
        if self._as_json and not self._has_revisions:
            _print_json(answer.rows)
        elif not (self._as_json or self.has_output):
            from motherlode.pipelines.writers.terminal import print_table

            table = _for_people(answer)
            print_table(table, answer.labels)
            if len(table) > MOST_ROWS:
                say(
                    f"These are the first {MOST_ROWS:,} of {len(table):,} rows; --output or --json gives all."
                )
        sys.stdout.flush()
        return True

    def replace(self, answer: Answer, revised: pa.Table, is_final: bool = False) -> None:
        if self._as_json:
            _print_json(revised)
            self._has_revisions = True
        elif is_final:
            self.add(answer)
        elif self._is_drawn:
            from rich.console import Group
            from rich.live import Live
            from rich.text import Text

            from motherlode.pipelines.writers.terminal import drawn_table

            if not self._live:
                self._live = Live(auto_refresh=False, transient=True)
                self._live.start()
            table = _for_people(answer)[: max(self._live.console.height - 4, 1)]
            footer = Text(f"{counted(answer.records, 'record')} so far; Ctrl-C ends")
            self._live.update(Group(drawn_table(table, answer.labels)[0], footer), refresh=True)

    def close(self) -> None:
        if self._live:
            self._live.stop()
        self._live = None


def say(line: str) -> None:
    sys.stdout.flush()
    print(printable(redacted(line)), file=sys.stderr)


def _for_people(answer: Answer) -> pa.Table:
    return answer.for_people(answer.rows) if answer.for_people else answer.rows


def _print_json(rows: pa.Table) -> None:
    from motherlode.pipelines.writers.json_lines import write_json_lines

    write_json_lines(rows.to_batches(1 << 16), sys.stdout.buffer)
    sys.stdout.flush()
