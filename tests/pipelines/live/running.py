"""A live run seen from outside."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

PATIENCE = 120  # seconds; only a failing test waits so long


def until(holds):
    deadline = time.monotonic() + PATIENCE
    while not (found := holds()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


class Running:
    def __init__(self, arguments, folder, env=None):
        self._out, self._err = (Path(tempfile.mkstemp(dir=folder, prefix=".said")[1]) for _ in "12")
        command = [sys.executable, "-m", "motherlode.pipelines", *map(str, arguments)]
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                cwd=folder,
                env={**os.environ, "TMPDIR": str(folder), **(env or {})},
                start_new_session=True,
            )

    @property
    def rows(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    @property
    def err(self):
        return self._err.read_text()

    def send(self, text):
        self.process.stdin.write(text.encode() if isinstance(text, str) else text)
        self.process.stdin.flush()

    def until(self, holds):
        """Wait for something that this run is to bring about."""

        def holds_or_fails():
            has_ended = self.process.poll() is not None
            found = holds()
            assert found or not has_ended, self.err
            return found

        return until(holds_or_fails)

    def end(self, number=signal.SIGTERM):
        """By a signal, or with None by the end of standard input."""
        self.process.send_signal(number) if number else self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0, self.err

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def written(folder):
    """The rows of all the parts in a folder."""
    return [
        row
        for part in sorted(Path(folder).glob("[!._]*.parquet"))
        for row in pq.read_table(part).to_pylist()
    ]


def final(rows):
    """Each window's last revision."""
    last = {}
    for row in rows:
        last[row["window_start"]] = max(row["revision"], last.get(row["window_start"], 0))
    kept = [row for row in rows if row["revision"] == last[row["window_start"]]]
    kept.sort(key=lambda row: row["window_start"])
    return [{name: value for name, value in row.items() if name != "revision"} for row in kept]


def total(rows):
    return sum(row["estimate"] for row in final(rows))
