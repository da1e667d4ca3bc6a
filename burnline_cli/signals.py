"""Ending a command that runs until it is stopped."""

import signal
import threading


def stop_on_signals() -> threading.Event:
    """Ctrl-C finishes the batch in hand, then exits."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
