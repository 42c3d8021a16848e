"""Lets the report's page tell a command that is quiet from one that has been killed."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from ..errors import StorageError
from .atomic import write_atomically
from .formats import Document

# A script, because a page that was opened from `file://` may read nothing else.
HEARTBEAT = ".heartbeat.js"
BEAT_SECONDS = 2.0


def identity_of(driver: Document) -> str:
    return f"{driver['pid']} {driver['started']}"


@contextmanager
def beating(report: Path, driver: Document) -> Iterator[None]:
    """Rewrites a file in the `report` folder every few seconds, once that folder exists."""

    def beat() -> None:
        while True:
            news = json.dumps({"driver": identity_of(driver), "time": time.time()})
            with suppress(StorageError):  # The runs matter more.
                if report.is_dir():
                    write_atomically(report / HEARTBEAT, f"self.heartbeat = {news};\n".encode())
            if has_ended.wait(BEAT_SECONDS):
                return

    has_ended, thread = Event(), Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
        with suppress(OSError):
            (report / HEARTBEAT).unlink()
