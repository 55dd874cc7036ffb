"""Ctrl-C and SIGTERM ask a live run to finish its work and stop."""

import signal
import sys
import threading
import time
from contextlib import ExitStack
from typing import Any

_SAME_SIGNAL = 2.0  # seconds; `timeout` sends two together


def stop_on_signals(scope: ExitStack, stop: threading.Event) -> None:
    """Until the scope ends. A later signal ends the run at once, and its state stays whole."""
    first = 0.0

    def on_signal(number: int, _: Any) -> None:
        nonlocal first
        first = first or time.monotonic()
        if time.monotonic() > first + _SAME_SIGNAL:
            sys.exit(128 + number)
        stop.set()

    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            scope.callback(signal.signal, number, signal.signal(number, on_signal))
