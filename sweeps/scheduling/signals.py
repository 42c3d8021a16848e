"""Turns Ctrl-C and a scheduler's signals into a request to save and stop."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cnicgan.errors import Interrupted

# Whatever hangs, the process is gone by then. Every write is atomic, so that does no harm.
LAST_RESORT_SECONDS = 18


class StopRequest:
    def __init__(self) -> None:
        self.time: float | None = None
        self.is_signalled = False

    def __bool__(self) -> bool:
        return self.time is not None

    def make(self) -> None:
        self.time = self.time or time.monotonic()


@contextmanager
def stop_on_signals(last_words: Callable[[], None]) -> Iterator[StopRequest]:
    def give_up() -> None:
        try:
            last_words()
        finally:
            os._exit(Interrupted.exit_status)

    def handle(number: int, frame: object) -> None:
        if not request.is_signalled:
            request.is_signalled = True
            request.make()
            timer.start()

    request, timer = StopRequest(), threading.Timer(LAST_RESORT_SECONDS, give_up)
    timer.daemon = True
    heeded = [signal.SIGINT, signal.SIGTERM]
    # Windows has no hang-up, and under `nohup` it stays ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        heeded.append(signal.SIGHUP)
    before = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield request
    finally:
        timer.cancel()
        for number, handler in before.items():
            signal.signal(number, handler)
