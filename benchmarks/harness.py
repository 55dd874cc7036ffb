"""Timing ours and a peer in turns, and printing the ratio."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

ROUNDS = 3
BENCHMARKS: dict[str, Callable[[], None]] = {}

# A child's peak memory starts at its parent's, so a small launcher starts and measures it.
_LAUNCHER = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - started, peak)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Timed(NamedTuple):
    seconds: float
    answer: Any
    peak_bytes: int = 0


def benchmark(function: Callable[[], None]) -> Callable[[], None]:
    BENCHMARKS[f"{function.__module__.rpartition('.')[2]}.{function.__name__}"] = function
    return function


def race(*runners: Callable[[], Any], rounds: int = ROUNDS) -> list[Timed]:
    """Each runner's best of several rounds, run in turns. The first round warms caches."""
    results = [[_timed(runner) for runner in runners] for _ in range(rounds)]
    return [min(runs, key=lambda timed: timed.seconds) for runs in zip(*results, strict=True)]


def _timed(runner: Callable[[], Any]) -> Timed:
    started = time.perf_counter()
    answer = runner()
    return answer if isinstance(answer, Timed) else Timed(time.perf_counter() - started, answer)


def process(*command: Any) -> Timed:
    """A whole process that prints JSON Lines, start-up included."""
    done = subprocess.run(
        [sys.executable, "-Sc", _LAUNCHER, *map(str, command)], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    *lines, measured = done.stdout.split("\n")[:-1]
    seconds, peak = measured.split()
    return Timed(float(seconds), [json.loads(line) for line in lines], int(peak))


def motherlode(*arguments: Any) -> Timed:
    return process(Path(sys.executable).with_name("motherlode"), *arguments)


def python(script: str) -> Timed:
    return process(sys.executable, "-c", script)


def duckdb_process(query: str) -> Timed:
    return python(
        "import duckdb, json\nduckdb.execute('set enable_progress_bar = false')\n"
        f"for row in duckdb.execute({query!r}).fetchall(): print(json.dumps(row, default=str))"
    )


def check(holds: Any, claim: str) -> None:
    if not holds:
        raise AssertionError(f"wrong answer; expected that {claim}")


def report(work: str, peer: str, ours: Timed, theirs: Timed, target: float | None = None) -> None:
    """A row of a Markdown table. The ratio is how many times as fast ours is."""
    ratio = theirs.seconds / ours.seconds
    verdict = "" if target is None else f"{target:.2g}x, {'met' if ratio >= target else 'MISSED'}"
    row(work, peer, _cost(ours), _cost(theirs), f"{ratio:.2f}x", verdict)


def _cost(timed: Timed) -> str:
    return f"{timed.seconds:.3g} s" + (
        f", {timed.peak_bytes / 1e6:,.0f} MB" if timed.peak_bytes else ""
    )


def row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
